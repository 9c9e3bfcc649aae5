"""Features that describe a style of play, from section III-A of the statistical penalties paper.

Training does not minimise these features: it only constrains them to a human band.
"""

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.costs.cost import ANALOGUE_TOLERANCE, ActionBatch, Cost
from abcrl.errors import InputError
from abcrl.specs.controls import Control


@attr.s(auto_attribs=True, kw_only=True)
class Still(Cost):
    """1 for a no-op decision: every branch at its rest action, and continuous actions near zero."""

    rest_actions: list[int]  # one for each branch

    def measure(self, moves: ActionBatch) -> np.ndarray:
        is_moving = (np.abs(moves.continuous) > ANALOGUE_TOLERANCE).any(axis=1)
        return ~(is_moving | (moves.discrete != self.rest_actions).any(axis=1))


@attr.s(auto_attribs=True, kw_only=True)
class Share(Cost):
    """1 for a decision that takes `action` in `branch`."""

    branch: int
    action: int

    def measure(self, moves: ActionBatch) -> np.ndarray:
        return moves.discrete[:, self.branch] == self.action

    def get_source_control(self) -> Control:
        return Control(name="", branch=self.branch)


@attr.s(auto_attribs=True, kw_only=True)
class Illegal(Cost):
    """1 for a decision that matches any of the `combinations`, each {branch: action}."""

    combinations: list[dict[int, int]]

    def check_fits(self, actions: ActionSpec, key: str) -> None:
        sizes = dict(enumerate(actions.discrete_branches))
        for combination in self.combinations:
            if not combination or any(
                action not in range(sizes.get(branch, 0)) for branch, action in combination.items()
            ):
                raise InputError(
                    f"{key} has {combination}, but the game's branches and their sizes are {sizes}."
                )

    def measure(self, moves: ActionBatch) -> np.ndarray:
        matches = [
            (moves.discrete[:, list(combination)] == list(combination.values())).all(axis=1)
            for combination in self.combinations
        ]
        return np.any(matches, axis=0)


class TimeSpent(Cost):
    """1 for every decision, so that an episode's sum is its length."""

    is_episode_total = True

    def measure(self, moves: ActionBatch) -> np.ndarray:
        return np.ones(len(moves.agent))


@attr.s(auto_attribs=True, kw_only=True)
class State(Cost):
    """The game's boolean event `name` after each decision, such as being on the ground."""

    name: str

    def measure(self, moves: ActionBatch) -> np.ndarray:
        return moves.events[self.name]


class Amount(State):
    """The game's numeric event `name`, such as the fraction of a level's coins just collected."""

    is_episode_total = True
