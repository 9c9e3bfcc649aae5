"""Hides the actions that recordings from before a patch lack, from the clone and the judge."""

import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.policy.action_head import ActionHead
from abcrl.rollout.step_batch import StepBatch
from abcrl.specs.action_changes import allow_actions, make_action_mask, restrict_actions


def restrict_batch(batch: StepBatch, kept: ActionSpec, head: ActionHead) -> StepBatch:
    """`batch` as if the game had only the actions `kept`: the others are masked and at rest."""
    spec, rest_actions = head.action_spec, head.rest_actions
    sampled, discrete = restrict_actions(batch.sampled, batch.discrete, kept, rest_actions)
    action_mask = batch.action_mask * make_action_mask(kept, spec, rest_actions)
    action_mask = allow_actions(action_mask, discrete, spec)  # the game may mask rest
    return batch._replace(sampled=sampled, discrete=discrete, action_mask=action_mask)


def find_kept_actions(
    batch: StepBatch, restricted: StepBatch, kept: ActionSpec, head: ActionHead
) -> np.ndarray:
    """Whether `kept` has each action [rows, actions], in the order of `head.action_indices`."""
    is_kept_axis = np.arange(batch.sampled.shape[1]) < kept.continuous_size
    axes = np.broadcast_to(is_kept_axis, batch.sampled.shape)
    return np.hstack([axes, batch.discrete == restricted.discrete])[:, head.action_indices]
