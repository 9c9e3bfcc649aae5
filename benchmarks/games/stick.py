"""A game seen from above, played with one two-axis stick: gather coins, and evade a chaser."""

import numpy as np
from benchmarks.games.fixed_horizon_env import FixedHorizonEnv, clip_positions, split_complex
from gymnasium.spaces import Box

WALL = 10.0
COINS = 6
OBSERVED_COINS = 2  # the nearest coins
PLAYER_SPEED, CHASER_SPEED = 0.7, 0.25  # per decision, at 10 decisions a second
VELOCITY_SMOOTHING = 0.4  # the fraction of the velocity error removed per decision
COIN_RADIUS, CHASER_RADIUS = 1.5, 1.0


class Stick(FixedHorizonEnv):
    """A coin gives 1 and respawns. Being caught costs ½, and respawns the chaser."""

    episode_length = 300
    single_action_space = Box(-1, 1, (2,))

    def reset_state(self) -> None:
        self.player, self.chaser = self.sample_positions(WALL, 2, self.num_envs)
        self.velocity = np.zeros(self.num_envs, complex)
        self.coins = self.sample_positions(WALL - 1, self.num_envs, COINS)

    def apply_actions(self, actions: np.ndarray) -> np.ndarray:
        stick = actions[:, 0] + 1j * actions[:, 1]
        self.velocity += VELOCITY_SMOOTHING * (
            PLAYER_SPEED * stick / np.maximum(np.abs(stick), 1) - self.velocity
        )
        self.player = clip_positions(self.player + self.velocity, WALL)
        self.chaser += CHASER_SPEED * np.exp(1j * np.angle(self.player - self.chaser))
        collected = np.abs(self.coins - self.player[:, None]) < COIN_RADIUS
        self.coins[collected] = self.sample_positions(WALL - 1, np.count_nonzero(collected))
        caught = np.abs(self.chaser - self.player) < CHASER_RADIUS
        self.chaser[caught] = -WALL * np.exp(1j * np.angle(self.player[caught]))
        return collected.sum(axis=1) - caught / 2

    def get_observation_parts(self) -> list[np.ndarray]:
        coins = self.coins - self.player[:, None]
        nearest_first = np.take_along_axis(
            coins, np.abs(coins).argsort(axis=1)[:, :OBSERVED_COINS], axis=1
        )
        offsets = np.column_stack([nearest_first, self.chaser - self.player])
        return split_complex(
            offsets / (np.abs(offsets) + 2), self.velocity / PLAYER_SPEED, self.player / WALL
        )
