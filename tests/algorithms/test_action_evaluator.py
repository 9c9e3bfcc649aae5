"""The loss must evaluate the same distribution that acting samples from."""

import numpy as np
import pytest
import torch
from mlagents.trainers.torch_entities.agent_action import AgentAction

from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.rollout.acting_policy import ActingPolicy
from abcrl.rollout.step_batch import StepBatch
from abcrl.specs.conditioning import ConditioningSpec
from onnx_models.random_brains import RandomBrain

ROW_COUNT = 20_000
ACTION_MASK = np.tile(np.float32([1, 1, 1, 0, 1]), (ROW_COUNT, 1))


def sample_and_evaluate(brain, dial):
    """Many decisions in one state, and their evaluation."""
    policy = ActingPolicy(brain.actor, brain.spec, 0, deterministic=False)
    obs = np.ones((ROW_COUNT, 4), np.float32)
    conditioning = ConditioningSpec.make_batch([dial] * ROW_COUNT, persona=1)
    memory = np.zeros((ROW_COUNT, policy.memory_size), np.float32)
    step = policy.select_actions([obs], ACTION_MASK, conditioning, memory)
    batch = StepBatch.from_columns([obs] * len(StepBatch._fields))._replace(
        conditioning=conditioning,
        action_history=memory[:, : brain.actor.action_head.history_size],
        action_mask=ACTION_MASK,
        sampled=step.actions.sampled,
        discrete=step.actions.discrete,
    )
    evaluator = ActionEvaluator(brain.actor.action_head, batch)
    return step, evaluator(torch.tensor(step.outputs), np.arange(ROW_COUNT))


def test_unregularized_actions_match_ml_agents_distributions():
    brain = RandomBrain(W=1, output_scale=0.3)
    step, actual = sample_and_evaluate(brain, 0)
    sampled = torch.tensor(step.actions.sampled[:50])
    discrete = torch.tensor(step.actions.discrete[:50])
    taken = AgentAction(sampled, list(discrete.T))
    expected = brain.actor.get_stats([torch.ones(50, 4)], taken, torch.tensor(ACTION_MASK[:50]))
    tolerance = {"atol": 1e-4, "rtol": 1e-4}
    torch.testing.assert_close(actual.log_probs[:50], expected["log_probs"].flatten(), **tolerance)
    torch.testing.assert_close(actual.entropy[:50], expected["entropy"], **tolerance)

    outputs = step.outputs[0]
    assert step.actions.sampled.mean(0) == pytest.approx(outputs[:2], abs=0.04)
    assert step.actions.sampled.std(0) == pytest.approx(np.exp(outputs[2:4]), rel=0.03)
    np.testing.assert_allclose(
        step.actions.continuous, np.clip(step.actions.sampled, -3, 3) / 3, atol=1e-6
    )


@pytest.mark.parametrize("dial", [0, 1])
def test_joint_log_probs_match_sampling_frequencies(dial):
    brain = RandomBrain(output_scale=0.3, personas=["a", "b"], quantization_step=1)
    step, evaluation = sample_and_evaluate(brain, dial)
    actions = np.hstack([step.actions.continuous, step.actions.discrete])
    _, rows, counts = np.unique(actions, axis=0, return_index=True, return_counts=True)
    probs = evaluation.log_probs[rows].sum(1).exp().numpy()
    assert len(probs) > 20
    assert counts / ROW_COUNT == pytest.approx(probs, abs=0.01)
