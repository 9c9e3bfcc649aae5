"""Shaking on an axis other than the turn, such as strafe or pitch."""

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import Turn
from abcrl.costs.cost import ANALOGUE_TOLERANCE, ActionBatch, Cost
from abcrl.errors import InputError

_TARGET_RATIO = 0.2  # the default target, as a fraction of the unpenalised policy's cost


@attr.s(auto_attribs=True, kw_only=True)
class AxisShaking(Cost):
    """Shaking on one discrete `branch` or one `continuous` action.

    `directions` gives the sign of each action of the branch. A continuous action of at most
    `dead_zone` in magnitude counts as zero.
    """

    branch: int | None = None
    continuous: int | None = None
    directions: list[float] = attr.Factory(lambda: [0.0, 1.0, -1.0])
    dead_zone: float = attr.ib(default=ANALOGUE_TOLERANCE, validator=attr.validators.ge(0))

    def __attrs_post_init__(self) -> None:
        if not min(self.directions, default=0) < 0 < max(self.directions):
            raise InputError(
                "'directions' needs a number for each action, with both signs, "
                f"but is {self.directions}"
            )
        degrees = [1.0] if self.branch is None else self.directions
        self._axis = Turn(branch=self.branch, continuous=self.continuous, degrees=degrees)

    def check_fits(self, actions: ActionSpec, key: str) -> None:
        self._axis.validate_actions(actions, key, "directions")

    def measure(self, moves: ActionBatch) -> np.ndarray:
        return moves.track_turns(self._axis, self.dead_zone).shaking

    def compute_training_cost(self, moves: ActionBatch) -> np.ndarray:
        return moves.track_turns(self._axis, self.dead_zone).reversal_cost

    def get_source_control(self) -> Turn:
        return self._axis

    def compute_default_limit(self, unpenalised: float, decisions_per_second: float) -> float:
        return _TARGET_RATIO * unpenalised
