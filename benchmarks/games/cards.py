"""A turn-based solitaire game, in which consecutive optimal actions are independent."""

import numpy as np
from benchmarks.games.fixed_horizon_env import FixedHorizonEnv
from gymnasium.spaces import Discrete

PILES = 5
RANKS = 13
REWARDS = np.array([0.0, 1.0, 0.5] + [0.0] * (RANKS - 3))  # by the gap between two ranks


class Cards(FixedHorizonEnv):
    """Lay each card dealt on a pile. One rank from the pile's top gives 1, and two give ½."""

    episode_length = 52
    single_action_space = Discrete(PILES)

    def reset_state(self) -> None:
        self.tops = self.np_random.integers(RANKS, size=(self.num_envs, PILES))
        self._deal_card()

    def apply_actions(self, actions: np.ndarray) -> np.ndarray:
        indices = np.arange(self.num_envs), actions
        rewards = REWARDS[np.abs(self.tops[indices] - self.card)]
        self.tops[indices] = self.card
        self._deal_card()
        return rewards

    def get_observation_parts(self) -> list[np.ndarray]:
        gaps = np.abs(self.tops - self.card[:, None])
        return [self.card / RANKS, self.tops / RANKS, np.minimum(gaps, 4) / 2 - 1]

    def _deal_card(self) -> None:
        self.card = self.np_random.integers(RANKS, size=self.num_envs)
