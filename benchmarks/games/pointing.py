"""`abcrl:pointing` as a Gymnasium game, which a patch can extend and play with the same seeds."""

from typing import Any

import numpy as np
from benchmarks.games.fixed_horizon_env import FixedHorizonEnv
from gymnasium.spaces import Box, Dict, MultiDiscrete, Tuple
from gymnasium.vector.utils import batch_space

from abcrl.games.arena.physics import make_random_states
from abcrl.games.pointing import rules


class Pointing(FixedHorizonEnv):
    """Its sensor has the name that Unity would give it, by which runs and recordings find it."""

    episode_length = rules.EPISODE_LENGTH
    single_action_space = Tuple([Box(-1, 1, (2,)), MultiDiscrete([2])])
    _sensor_name = ""  # until the base class has read the size of an observation

    def __init__(self, num_envs: int) -> None:
        super().__init__(num_envs)
        self._sensor_name = f"VectorSensor_size{self.single_observation_space.shape[0]}"
        self.single_observation_space = Dict({self._sensor_name: self.single_observation_space})
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    def reset_state(self) -> None:
        self.states = np.zeros((self.num_envs, rules.STATE_SIZE))
        self.random_states = make_random_states(int(self.np_random.integers(2**32)), self.num_envs)
        rules.reset_states(self.states, self.random_states)

    def apply_actions(self, actions: tuple) -> np.ndarray:
        axes, clicks = np.ascontiguousarray(actions[0]), actions[1][:, 0] == 1
        hits = rules.step_states(self.states, self.random_states, axes, clicks)
        return rules.compute_rewards(clicks, hits)

    def get_observation_parts(self) -> list[np.ndarray]:
        return [rules.compute_observations(self.states)]

    def _get_observations(self) -> Any:
        observations = super()._get_observations()
        return {self._sensor_name: observations} if self._sensor_name else observations
