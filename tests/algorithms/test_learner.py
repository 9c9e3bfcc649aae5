"""Every head's rewards and discounts, and the combined advantage, against hand-computed values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from abcrl.config.human_like import ControlSettings, Method
from abcrl.metrics.bands import Band, Profile
from abcrl.penalties.advantage_penalty import COST_WEIGHTS
from abcrl.rollout.groupmates import find_groupmates
from abcrl.specs.conditioning import ConditioningSpec
from algorithms.learner_factory import make_learner
from rollout.rollout_factory import make_batch, make_rollout

# Two agents, interleaved, with two steps each. Agent 0 terminates, and agent 1 is truncated.
TWO_EPISODES = {
    "agent": [0, 1, 0, 1, 0, 1],
    "episode_step": [0, 0, 1, 1, 2, 2],
    "done": [0, 0, 0, 0, 1, 1],
    "truncated": [0, 0, 0, 0, 0, 1],
    "reward": [0, 0, 1, 2, 3, 4],
}


def compute_step_rewards(learner, rollout, kl_divergence=0.0):
    """Rewards and discounts as [heads, steps]."""
    kl_divergence = np.zeros(len(rollout.next_index)) + kl_divergence
    groupmates = find_groupmates(rollout.batch)
    arrays = learner.compute_rewards_and_discounts(rollout, groupmates, kl_divergence)
    return [array[rollout.transition_start_rows].T for array in arrays]


def test_rewards_subtract_penalty_before_strength():
    learner = make_learner(method=Method.CONSTANT, strength=10)
    rollout = make_rollout(make_batch(**TWO_EPISODES), penalty=[0, 0, 0.5, 0, 0, 1])
    rewards, discounts = compute_step_rewards(learner, rollout)
    assert rewards.tolist() == [[5, 20, 30, 30]]
    assert discounts.tolist() == [[0.5, 0.5, 0, 0.5]]


def test_rewards_center_costs_by_dial_level():
    batch = make_batch(**TWO_EPISODES, dial=[0, 1, 0, 1, 0, 1])
    rollout = make_rollout(batch, costs=[[0, 0, 1, 0, 1, 1], [0, 0, 6, 0, 2, 0]])
    rewards, discounts = compute_step_rewards(make_learner(), rollout, [1, 2, 5, 4, 99, 99])
    assert rewards.tolist() == [
        [1, 2, 3, 4],  # extrinsic
        [0, -0.5, 0, 0.5],  # shaking: the mean is 1 at dial 0, and 0.5 at dial 1
        [2, 0, -2, 0],  # spinning: 4 and 0
        [-2, -1, 2, 1],  # the KL divergence belongs to the step's first row: 3 and 3
    ]
    assert_allclose(discounts, [[0.5, 0.5, 0, 0.5], *[[0.9, 0.9, 0, 0.9]] * 3])


def test_rewards_leave_episode_total_uncentered_with_reward_discount():
    profile = Profile(source="test", features={"time_spent": Band(50, 5)})
    learner = make_learner(profile=profile, humans="profile.json", features=["time_spent"])
    assert learner.penalty_method.feature_cost_names == ["time_spent", "shaking", "spinning"]
    rollout = make_rollout(make_batch(**TWO_EPISODES), costs=[[0, 0, 1, 1, 1, 1]] * 3)
    rewards, discounts = compute_step_rewards(learner, rollout)
    assert rewards[1:3].tolist() == [[1, 1, 1, 1], [0, 0, 0, 0]]
    assert_allclose(discounts[1:3], [[0.5, 0.5, 0, 0.5], [0.9, 0.9, 0, 0.9]])


def test_rewards_sum_over_group_and_bootstrap_while_groupmate_is_active():
    batch = make_batch(
        agent=[0, 1, 0, 1, 1],
        episode_step=[0, 0, 1, 1, 2],
        done=[0, 0, 1, 0, 1],
        group=[7] * 5,
        batch_id=[0, 0, 1, 1, 2],
        reward=[0, 0, 1, 2, 4],
        group_reward=[0, 0, 10, 10, 20],
    )
    rollout = make_rollout(batch, penalty=[0, 0, 0.5, 0.25, 1])
    rewards, discounts = compute_step_rewards(make_learner(method=Method.CONSTANT), rollout)
    assert rewards.tolist() == [[1 + 2 + 10 - 0.75, 1 + 2 + 10 - 0.75, 4 + 20 - 1]]
    assert discounts.tolist() == [[0.5, 0.5, 0]]


def test_combine_advantages_only_normalizes_under_reward_penalty():
    learner = make_learner(method=Method.CONSTANT)
    conditioning = ConditioningSpec.make_batch([1, 1])
    advantages = learner.combine_advantages(conditioning, np.array([[7.0], [1.0]]), [0])
    assert_allclose(advantages, [[1], [-1]])


@pytest.mark.parametrize("reward_scale", [1, 100])
def test_combine_advantages_subtracts_weighted_costs_per_action(reward_scale):
    controls = {"move": ControlSettings(branch=1), "menu": ControlSettings(branch=2, free=True)}
    learner = make_learner(branches=(3, 2, 2), controls=controls)
    weights = [COST_WEIGHTS[name] for name in ("shaking", "spinning", "divergence")]
    costs = np.divide([0.7, 0.6, 0.45], weights)
    # Columns: reward, shaking, spinning, KL divergence. Normalized, the reward's is [1, -1, 1, -1].
    head_advantages = np.array([[5, 9, 9, 9], [1, 9, 9, 9], [5, *costs], [1, *-costs]])
    head_advantages[:, 0] *= reward_scale
    conditioning = ConditioningSpec.make_batch([0, 0, 1, 1])
    advantages = learner.combine_advantages(conditioning, head_advantages, [0, 1, 2])
    # At dial 1, turn: 1 - 0.7 - 0.6 - 0.45 = -0.75; move: 1 - 0.45; menu: 1.
    expected = [[1, 1, 1], [-1, -1, -1], [-0.75, 0.55, 1], [0.75, -0.55, -1]]
    assert_allclose(advantages, expected, rtol=1e-6)
