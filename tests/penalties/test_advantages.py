"""The default method's combination of advantages, against hand-computed values."""

import copy

import numpy as np
import pytest

from abcrl.config.human_like import ControlSettings
from abcrl.penalties.advantage_penalty import COST_WEIGHTS, KL_COST, MAX_KL_ACTION_COUNT
from abcrl.penalties.advantages import normalize_by_level, subtract_cost_advantages
from abcrl.specs.conditioning import ConditioningSpec
from penalties.method_factory import make_penalty_method


def test_subtract_cost_advantages_masks_and_centers():
    reward = np.array([[1.0], [-1.0]])
    costs = np.array([[4.0, 1.0], [0.0, 3.0]])
    mask = np.array([[1, 0, 0], [1, 1, 0]])
    # Penalties are [[5, 1, 0], [3, 3, 0]], with column means [4, 2, 0].
    assert subtract_cost_advantages(reward, costs, mask).tolist() == [[0, 2, 1], [0, -2, -1]]


@pytest.mark.parametrize(("dials", "personas"), [([0, 1, 1], 0), (1, [2, 1, 1])])
def test_normalize_by_level_scales_only_groups_with_rms_above_1(dials, personas):
    advantages = np.array([[0.5, -0.5], [1, 7], [-7, 1]])  # the groups have RMS 0.5 and 5
    result = normalize_by_level(advantages, ConditioningSpec.make_batch(dials, persona=personas))
    np.testing.assert_allclose(result, [[0.5, -0.5], [0.2, 1.4], [-1.4, 0.2]], rtol=1e-6)


def test_build_cost_action_mask_penalizes_only_the_causing_action():
    controls = {
        "fire": ControlSettings(branch=1, presses_per_minute=6),
        "menu": ControlSettings(branch=2, free=True),
        "strafe": ControlSettings(branch=3, directions=[0, 1, -1]),
    }
    method = make_penalty_method(branches=(3, 2, 2, 3), controls=controls)
    mask = method.build_cost_action_mask(action_indices=[3, 0, 1, 2], regularized_action_count=3)
    names = [*method.feature_cost_names, *method.policy_cost_names]
    assert dict(zip(names, mask.tolist(), strict=True)) == {
        # Columns: strafe, turn, fire, menu.
        "presses_fire": [0, 0, 1, 0],
        "held_fire": [0, 0, 1, 0],
        "shaking": [0, 1, 0, 0],
        "spinning": [0, 1, 0, 0],
        "reversals_strafe": [1, 0, 0, 0],
        "divergence": [1, 1, 1, 0],
    }


def test_compute_cost_weights_is_quadratic_in_dial_and_changes_no_state():
    method = make_penalty_method()
    method.record_reward_std(3.0)
    state = copy.deepcopy(method.state_dict())
    weights = method.compute_cost_weights(ConditioningSpec.make_batch([0, 0.5, 1]))
    at_dial_1 = [COST_WEIGHTS[name] for name in ("shaking", "spinning", KL_COST)]
    np.testing.assert_allclose(weights, np.outer([0, 0.25, 1], at_dial_1))
    method.get_stats()
    assert method.state_dict() == state


def test_record_reward_std_converts_weights_to_reward_units():
    method = make_penalty_method()
    method.record_reward_std(10.0)
    method.record_reward_std(7.0)  # the moving average is 2, then 2 + 0.2 · (7 - 2) = 3
    max_weight = method.compute_sigmoid_parameters().W
    assert max_weight == pytest.approx(2 * COST_WEIGHTS["shaking"] * 3)


def test_divergence_weight_is_shared_by_many_actions():
    method = make_penalty_method(branches=(3,) * 4 * MAX_KL_ACTION_COUNT)
    weights = method.compute_cost_weights(ConditioningSpec.make_batch(1))
    assert weights[0, -1] == pytest.approx(COST_WEIGHTS[KL_COST] / 4)
