"""Rejects a huge or non-finite reward before an update, since one would corrupt the networks."""

import numpy as np

from abcrl.errors import InputError
from abcrl.rollout.step_batch import StepBatch

MAX_REWARD = 1e12  # beyond this, squared returns overflow


def validate_rewards(behavior_id: str, batch: StepBatch, agent_ids: list[np.ndarray]) -> None:
    """`agent_ids`, once concatenated, has the game's agent id for each row of `batch`."""
    rewards = np.stack([batch.reward, batch.group_reward])
    is_valid = (np.abs(rewards) <= MAX_REWARD).all(axis=0)
    if not is_valid.all():
        row = is_valid.argmin()
        raise InputError(
            f"{behavior_id}: agent {np.concatenate(agent_ids)[row]} was given a reward of "
            f"{rewards[:, row].sum():g}. Rewards must be numbers within ±{MAX_REWARD:g}."
        )
