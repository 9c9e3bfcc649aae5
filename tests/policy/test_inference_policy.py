"""Recovery from observations that are not finite, in acting and in the exported graph."""

import numpy as np
import pytest

from abcrl.rollout.acting_policy import ActingPolicy
from abcrl.specs.conditioning import ConditioningSpec
from onnx_models.random_brains import LSTM, RandomBrain, get_actions, run_graph
from plugin.cue_game import CONTINUOUS

FREE_AXES = {f"axis_{axis}": {"continuous": axis, "free": True} for axis in range(2)}
CONFIGS = {
    "delay and lapses": {"skill": True},
    "lstm": {"skill": True, "memory": LSTM},
    "free turn": {"actions": CONTINUOUS, "controls": FREE_AXES},
}
BAD_VALUES = [np.nan, np.inf, -np.inf, np.finfo(np.float32).max]
BAD_STEP, STEP_COUNT = 5, 30


def make_observations(brain):
    """Agent i observes BAD_VALUES[i] in every column at BAD_STEP."""
    observations = brain.make_observations(STEP_COUNT, agents=len(BAD_VALUES))
    observations[BAD_STEP][0][:] = np.float32(BAD_VALUES)[:, None]
    return observations


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("config", CONFIGS)
def test_exported_graph_stays_finite_after_non_finite_observation(config, normalize):
    brain = RandomBrain(normalize=normalize, **CONFIGS[config])
    outputs = run_graph(brain.export(), make_observations(brain), dial=0.5, skill=0.25)
    assert [name for name, values in outputs.items() if not np.isfinite(values).all()] == []


@pytest.mark.parametrize("config", CONFIGS)
def test_acting_policy_stays_finite_after_non_finite_observation(config):
    brain, agent_count = RandomBrain(normalize=False, **CONFIGS[config]), len(BAD_VALUES)
    policy = ActingPolicy(brain.actor, brain.spec, 0, deterministic=False)
    memory = np.zeros((agent_count, policy.memory_size), np.float32)
    action_mask = np.ones((agent_count, sum(brain.spec.action_spec.discrete_branches)), np.float32)
    conditioning = ConditioningSpec.make_batch([0.5] * agent_count, 0.25)
    for obs in make_observations(brain):
        outputs, _, memory = policy.select_actions(obs, action_mask, conditioning, memory)
        assert np.isfinite(np.hstack([outputs, memory])).all()


def test_non_finite_observation_affects_only_one_delayed_decision():
    """Free axes have no action history, so their actions show which observation was used."""
    skill = {"reaction_ms": [200, 500], "lapses": 0.1}
    brain = RandomBrain(
        actions=CONTINUOUS, turn=None, controls=FREE_AXES, skill=skill, output_scale=0.1
    )
    model, clean = brain.export(), brain.make_observations(STEP_COUNT, agents=len(BAD_VALUES))
    expected, actual = (
        get_actions(run_graph(model, observations, dial=0.5, skill=1))
        for observations in (clean, make_observations(brain))
    )
    assert np.flatnonzero((expected != actual).any(axis=(1, 2))).tolist() == [BAD_STEP + 2]
