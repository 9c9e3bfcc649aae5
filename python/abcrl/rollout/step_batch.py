"""The observations, actions and rewards of a batch of agent steps, as arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class StepBatch(NamedTuple):
    """One row per decision and one per episode end, in order of arrival.

    A row's rewards and events result from the action in the same agent's previous row. A `done`
    row has no action. Fields are [rows] unless a shape is given.
    """

    agent: np.ndarray  # the agent's slot, a small integer that is reused after the episode
    episode_step: np.ndarray  # the number of earlier decisions in the episode
    done: np.ndarray  # bool: the episode terminated or was truncated
    truncated: np.ndarray  # bool: the value is bootstrapped from this row
    group: np.ndarray  # the group id, or 0 for none
    batch_id: np.ndarray  # shared by one worker's decisions at a step, or by its terminal steps
    reward: np.ndarray
    group_reward: np.ndarray
    events: np.ndarray  # [rows, events]
    conditioning: np.ndarray  # [rows, ConditioningSpec.SIZE]
    action_history: np.ndarray  # [rows, size]: the action head's state before the decision
    lstm_state: np.ndarray  # [rows, size]: the LSTM's state before the decision
    lapse_steps: np.ndarray  # [rows, 1 or 0]: decisions since an attention lapse began
    action_mask: np.ndarray  # [rows, options of all branches]: 1 if allowed, else 0
    actor_outputs: np.ndarray  # [rows, outputs]: the update recomputes old log_probs from these
    sampled: np.ndarray  # [rows, continuous actions]: as sampled from the policy
    continuous: np.ndarray  # [rows, continuous actions]: as sent to the game
    discrete: np.ndarray  # [rows, branches]
    obs: list[np.ndarray]  # [rows, ...] per sensor; camera frames are uint8

    @classmethod
    def from_columns(cls, columns: Sequence[np.ndarray]) -> "StepBatch":
        """The inverse of `get_columns`."""
        obs_index = len(cls._fields) - 1
        return cls._make([*columns[:obs_index], list(columns[obs_index:])])

    @classmethod
    def concatenate(cls, batches: Sequence["StepBatch"]) -> "StepBatch":
        columns = zip(*(batch.get_columns() for batch in batches), strict=True)
        return cls.from_columns([np.concatenate(column) for column in columns])

    def get_columns(self) -> list[np.ndarray]:
        """The fields as a flat list, with one entry per sensor in place of `obs`."""
        return [*self[:-1], *self.obs]

    @property
    def transition_end_rows(self) -> np.ndarray:
        """The rows that complete a transition."""
        return np.flatnonzero(self.episode_step)

    @property
    def steps(self) -> np.ndarray:
        """`transition_end_rows`, under the name that ML-Agents' GhostTrainer reads."""
        return self.transition_end_rows
