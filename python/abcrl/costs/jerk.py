"""The jerk of continuous actions."""

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.costs.cost import ActionBatch, Cost
from abcrl.errors import InputError


@attr.s(auto_attribs=True, kw_only=True)
class Jerk(Cost):
    """The mean absolute second difference of the `continuous` actions (by default, all).

    An action sets a velocity, so its second difference is the jerk of the movement.
    """

    continuous: list[int] | None = None

    def check_fits(self, actions: ActionSpec, key: str) -> None:
        valid_indices = list(range(actions.continuous_size))
        if not valid_indices:
            raise InputError(f"{key} needs continuous actions, and the game has none.")
        if not set(self.continuous or valid_indices) <= set(valid_indices):
            raise InputError(
                f"{key}.continuous is {self.continuous}. Valid choices: {valid_indices}."
            )

    def measure(self, moves: ActionBatch) -> np.ndarray:
        change = moves.continuous - moves.previous("continuous", moves.continuous)
        jerk = change - moves.previous("continuous change", change)
        return np.abs(jerk[:, self.continuous or slice(None)]).mean(axis=1)
