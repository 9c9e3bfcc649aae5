"""Three games after a patch that only adds: observations at the end, and a control.

Each patch has its own random numbers, so with its control at rest a game unfolds as it did before.
"""

import numpy as np
from benchmarks.games.fixed_horizon_env import split_complex
from benchmarks.games.keys import VELOCITIES, Keys
from benchmarks.games.pointing import Pointing
from benchmarks.games.stick import COIN_RADIUS, WALL, Stick
from gymnasium.spaces import Box, MultiDiscrete, Tuple

GOLDEN_REWARD, PLAIN_REWARD = 2.0, -1.0  # for a claim, on top of the flag's or the hit's reward
GEM_REWARD = 3.0
MAX_BOOST, BOOST_COST = 0.5, 0.01  # the extra share of speed, and its cost per decision


class _GoldenTargets:
    """Half of the targets are golden. Claiming a target pays only if it is."""

    def __init__(self, rng: np.random.Generator, count: int) -> None:
        [self._rng] = rng.spawn(1)
        self.is_golden = self._rng.random(count) < 0.5

    def compute_rewards(self, is_claimed: np.ndarray, is_replaced: np.ndarray) -> np.ndarray:
        rewards = is_claimed * np.where(self.is_golden, GOLDEN_REWARD, PLAIN_REWARD)
        self.is_golden[is_replaced] = self._rng.random(np.count_nonzero(is_replaced)) < 0.5
        return rewards


class PatchedKeys(Keys):
    """A new value shows a golden flag. A new button, if down when a flag is reached, claims it."""

    single_action_space = MultiDiscrete([len(VELOCITIES), 2])

    def reset_state(self) -> None:
        super().reset_state()
        self.targets = _GoldenTargets(self.np_random, self.num_envs)

    def apply_actions(self, actions: np.ndarray) -> np.ndarray:
        flag = self.flag.copy()
        rewards = super().apply_actions(actions[:, 0])
        reached = flag != self.flag
        return rewards + self.targets.compute_rewards(reached & (actions[:, 1] == 1), reached)

    def get_observation_parts(self) -> list[np.ndarray]:
        return [*super().get_observation_parts(), self.targets.is_golden]


class PatchedStick(Stick):
    """Two new values point to a gem, which respawns. A new axis boosts the speed, at a cost."""

    single_action_space = Box(-1, 1, (3,))

    def reset_state(self) -> None:
        super().reset_state()
        [self.gem_rng] = self.np_random.spawn(1)
        self.gem = self._sample_gems(self.num_envs)

    def apply_actions(self, actions: np.ndarray) -> np.ndarray:
        boost = actions[:, 2].clip(0, 1)
        self.player = self.player + MAX_BOOST * boost * self.velocity
        rewards = super().apply_actions(actions)
        collected = np.abs(self.gem - self.player) < COIN_RADIUS
        self.gem[collected] = self._sample_gems(np.count_nonzero(collected))
        return rewards + GEM_REWARD * collected - BOOST_COST * boost

    def get_observation_parts(self) -> list[np.ndarray]:
        offset = self.gem - self.player
        return [*super().get_observation_parts(), *split_complex(offset / (np.abs(offset) + 2))]

    def _sample_gems(self, count: int) -> np.ndarray:
        return self.gem_rng.uniform(1 - WALL, WALL - 1, (count, 2)) @ [1, 1j]


class PatchedPointing(Pointing):
    """A new value shows a golden target. A new button, if down at a hit, claims the target."""

    single_action_space = Tuple([Box(-1, 1, (2,)), MultiDiscrete([2, 2])])

    def reset_state(self) -> None:
        super().reset_state()
        self.targets = _GoldenTargets(self.np_random, self.num_envs)

    def apply_actions(self, actions: tuple) -> np.ndarray:
        rewards, (clicks, claims) = super().apply_actions(actions), actions[1].T == 1
        return rewards + self.targets.compute_rewards((rewards > 0) & claims, clicks)

    def get_observation_parts(self) -> list[np.ndarray]:
        return [*super().get_observation_parts(), self.targets.is_golden]
