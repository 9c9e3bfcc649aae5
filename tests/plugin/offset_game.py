"""A Gymnasium game whose rewards have a constant offset: `gym:plugin.offset_game:NAME`."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

OPTION_COUNT, EPISODE_LENGTH = 5, 100


class OffsetGame(VectorEnv):
    """The reward is `offset`, plus 1 for selecting the index of the largest observation."""

    single_observation_space = Box(-1, 1, (OPTION_COUNT,))
    single_action_space = Discrete(OPTION_COUNT)

    def __init__(self, num_envs, offset):
        self.metadata = {"autoreset_mode": AutoresetMode.DISABLED}
        self.num_envs, self._offset = num_envs, offset
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._episode_step = 0  # all episodes end together
        return self._sample_observations(), {}

    def step(self, actions):
        rewards = self._offset + (actions == self._targets).astype(float)
        self._episode_step += 1
        terminated = np.full(self.num_envs, self._episode_step == EPISODE_LENGTH)
        return self._sample_observations(), rewards, terminated, np.zeros_like(terminated), {}

    def _sample_observations(self):
        observations = self.np_random.uniform(-1, 1, self.observation_space.shape)
        self._targets = observations.argmax(axis=1)
        return observations.astype(np.float32)


gymnasium.register("StepCost-v0", vector_entry_point=OffsetGame, kwargs={"offset": -1})
gymnasium.register("SurvivalBonus-v0", vector_entry_point=OffsetGame, kwargs={"offset": 4})
