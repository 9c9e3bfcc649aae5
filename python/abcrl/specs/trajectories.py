"""The actions of an episode, without its observations."""

import hashlib
from typing import NamedTuple

import numpy as np
from mlagents_envs.base_env import ActionSpec


class ActionTrajectory(NamedTuple):
    continuous: np.ndarray  # [decisions, n] float32
    discrete: np.ndarray  # [decisions, branches] int
    recording: str = ""  # the name of the file that it came from
    persona: str = ""
    recorded_actions: ActionSpec | None = None  # the part that was recorded; None: all of them
    episode_index: int | None = None  # among the episodes of the recordings that were just read

    @property
    def decision_count(self) -> int:
        return len(self.discrete)

    def compute_digest(self) -> str:
        """A short hash that identifies the actions without revealing them."""
        actions = np.hstack([self.continuous, self.discrete]).astype("<f4")
        return hashlib.blake2b(actions.tobytes(), digest_size=6).hexdigest()


def concatenate_trajectories(
    trajectories: list[ActionTrajectory],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The continuous actions, the discrete actions, and each row's index in its trajectory."""
    continuous = np.concatenate([trajectory.continuous for trajectory in trajectories])
    discrete = np.concatenate([trajectory.discrete for trajectory in trajectories])
    return (
        continuous,
        discrete,
        np.concatenate([np.arange(trajectory.decision_count) for trajectory in trajectories]),
    )
