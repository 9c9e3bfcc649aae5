"""The mazes as a Gymnasium vector environment."""

from typing import Any

import numpy as np
from benchmarks.games.fixed_horizon_env import FixedHorizonEnv
from benchmarks.mazes.engines import Engines
from benchmarks.mazes.exploration import EPISODE_LENGTH, ExplorationTracker
from benchmarks.mazes.players import PLAYERS, read_replay
from benchmarks.mazes.simulator import MovementSimulator


class Mazes(FixedHorizonEnv):
    """Mazes are assigned round-robin. An episode starts at rest, on the recorded path.

    `path` holds this episode's poses so far, each [num_envs, 3]; `last_path`, the last episode's.
    """

    episode_length = EPISODE_LENGTH

    def __init__(self, num_envs: int, player: str, held_out: bool, fast: bool) -> None:
        self._player = PLAYERS[player]
        self.single_action_space = self._player.actions
        split = self._player.get_mazes(held_out)
        self.mazes = [split[index % len(split)] for index in range(num_envs)]
        # The engine's `warp` takes whole numbers.
        self._starts = {maze: read_replay(self._player, maze).poses.round() for maze in split}
        self._tracker = ExplorationTracker(self.mazes)
        self.world = (
            MovementSimulator(self._tracker.walls) if fast else Engines(self._player, self.mazes)
        )
        self.path: list[np.ndarray] = []
        super().__init__(num_envs)

    def reset_state(self) -> None:
        starts = np.array([self.np_random.choice(self._starts[maze]) for maze in self.mazes])
        self.last_path, self.path = self.path, [self.world.reset_poses(starts)]
        self._tracker.reset(self.path[0])

    def apply_actions(self, actions: Any) -> np.ndarray:
        self.path.append(self.world.apply_commands(self._player.get_commands(actions)))
        return self._tracker.update_poses(self.path[-1])

    def get_observation_parts(self) -> list[np.ndarray]:
        return [self._tracker.get_observations()]

    def close_extras(self, **_: Any) -> None:
        self.world.close()
