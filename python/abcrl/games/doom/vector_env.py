"""A vector environment of one ViZDoom task. Each engine is a process, so threads suffice."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from abcrl.games.doom.env import Doom


class DoomVectorEnv(VectorEnv):
    """Autoresets in the same step (`AutoresetMode.SAME_STEP`)."""

    def __init__(self, num_envs: int, task: str, **options: bool) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.num_envs = num_envs
        self._threads = ThreadPoolExecutor(2 * (os.cpu_count() or 1))  # mostly blocked on I/O
        self._envs = [Doom(task, **options) for _ in range(num_envs)]
        self.single_observation_space = self._envs[0].observation_space
        self.single_action_space = self._envs[0].action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        seeds = [None if seed is None else seed + index for index in range(self.num_envs)]
        observations = self._threads.map(
            lambda env, seed: env.reset(seed=seed)[0], self._envs, seeds
        )
        return np.stack(list(observations)), {}

    def step(self, actions: Any) -> tuple:
        results = self._threads.map(
            _step_with_autoreset, self._envs, iterate(self.action_space, actions)
        )
        observations, rewards, terminated, truncated, final_observations = zip(
            *results, strict=True
        )
        info = {"final_obs": final_observations, "_final_obs": np.logical_or(terminated, truncated)}
        return *map(np.array, (observations, rewards, terminated, truncated)), info

    def close_extras(self, **_: Any) -> None:
        list(self._threads.map(Doom.close, self._envs))
        self._threads.shutdown()


def _step_with_autoreset(env: Doom, action: Any) -> tuple:
    observation, reward, terminated, truncated, _ = env.step(action)
    if terminated or truncated:
        return env.reset()[0], reward, terminated, truncated, observation
    return observation, reward, terminated, truncated, None
