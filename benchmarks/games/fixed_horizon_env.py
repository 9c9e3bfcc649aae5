"""The base class of the small games, which step all environments as arrays."""

from abc import abstractmethod
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space


class FixedHorizonEnv(VectorEnv):
    """Every episode is truncated at `episode_length`, so all environments reset together."""

    episode_length: int
    single_action_space: Space

    def __init__(self, num_envs: int) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.DISABLED}
        self.num_envs = num_envs
        size = self.reset(seed=0)[0].shape[1]
        self.single_observation_space = Box(-np.inf, np.inf, (size,), np.float32)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    @abstractmethod
    def reset_state(self) -> None:
        """Start an episode in every environment."""

    @abstractmethod
    def apply_actions(self, actions: Any) -> np.ndarray:
        """Simulate one decision, and return the rewards [num_envs]."""

    @abstractmethod
    def get_observation_parts(self) -> list[np.ndarray]:
        """The observation's parts, each [num_envs] or [num_envs, n]."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.episode_step = 0
        self.reset_state()
        return self._get_observations(), {}

    def step(self, actions: Any) -> tuple:
        self.episode_step += 1
        rewards = self.apply_actions(actions)
        truncated = np.full(self.num_envs, self.episode_step >= self.episode_length)
        return self._get_observations(), rewards, np.zeros_like(truncated), truncated, {}

    def sample_positions(self, extent: float, *shape: int) -> np.ndarray:
        """Random points x + iy, within `extent` of the origin on both axes."""
        x, y = self.np_random.uniform(-extent, extent, (2, *shape))
        return x + 1j * y

    def _get_observations(self) -> np.ndarray:
        return np.column_stack(self.get_observation_parts()).astype(np.float32)


def clip_positions(points: np.ndarray, wall: float) -> np.ndarray:
    """Clip points x + iy to ±`wall`."""
    return points.real.clip(-wall, wall) + 1j * points.imag.clip(-wall, wall)


def split_complex(*vectors: np.ndarray) -> list[np.ndarray]:
    """Split vectors x + iy into their real and imaginary parts."""
    return [part for vector in vectors for part in (vector.real, vector.imag)]
