"""Combining the advantages of the reward and of the costs into the policy's advantage."""

import numpy as np

from abcrl.specs.conditioning import ConditioningSpec


def subtract_cost_advantages(
    reward_advantages: np.ndarray,
    weighted_cost_advantages: np.ndarray,
    cost_action_mask: np.ndarray,
) -> np.ndarray:
    """The penalized advantage of every action: [steps, actions].

    `reward_advantages` is [steps, 1] and `weighted_cost_advantages` is [steps, costs].
    `cost_action_mask` [costs, actions] is 1 where the action can cause the cost. Only those
    actions are penalized, so a cost on turning cannot teach the policy to stop moving.
    The penalty is centered over the steps.
    """
    penalties = weighted_cost_advantages @ cost_action_mask
    return reward_advantages - penalties + penalties.mean(axis=0)


def normalize_by_level(advantages: np.ndarray, conditioning: np.ndarray) -> np.ndarray:
    """Scale down the steps of every dial level and persona whose advantages have an RMS above 1.

    Otherwise one with large weights would dominate the gradient.
    """
    persona = ConditioningSpec.get_persona(conditioning).astype(np.int64)
    group = persona * ConditioningSpec.LEVEL_COUNT + ConditioningSpec.get_dial_index(conditioning)
    mean_squares = np.bincount(group, np.square(advantages).mean(1)) / np.bincount(group).clip(1)
    return (advantages / np.sqrt(np.maximum(mean_squares, 1))[group, None]).astype(np.float32)
