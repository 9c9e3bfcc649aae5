"""The costs of turning: the ABC-RL paper's two, and others that a brief reversal cannot reset."""

import attr
import numpy as np

from abcrl.config.human_like import Turn
from abcrl.costs.cost import ActionBatch, Cost
from abcrl.costs.turning import FULL_CIRCLE, compute_turn_degrees
from abcrl.specs.controls import compute_heading_decay

FREE_HEADING_DEGREES = 150.0  # degrees of recent net turn that cost nothing


@attr.s(auto_attribs=True, kw_only=True)
class _TurnCost(Cost):
    turn: Turn

    def get_source_control(self) -> Turn:
        return self.turn


@attr.s(auto_attribs=True, kw_only=True)
class Shaking(_TurnCost):
    """C_sh: pairs of opposite turns in the window, with only no-ops between, over w - 1."""

    dead_zone: float

    def measure(self, moves: ActionBatch) -> np.ndarray:
        return moves.track_turns(self.turn, self.dead_zone).shaking

    def compute_training_cost(self, moves: ActionBatch) -> np.ndarray:
        """The cost of a reversal at the decision that makes it, not spread over the window."""
        return moves.track_turns(self.turn, self.dead_zone).reversal_cost


@attr.s(auto_attribs=True, kw_only=True)
class Spinning(_TurnCost):
    """C_sp: 1 for each 360° with no turn in the opposite direction."""

    dead_zone: float

    def measure(self, moves: ActionBatch) -> np.ndarray:
        return moves.track_turns(self.turn, self.dead_zone).spins

    def compute_training_cost(self, moves: ActionBatch) -> np.ndarray:
        """The excess of the decayed net turn over `FREE_HEADING_DEGREES`, in circles.

        A brief opposite turn resets C_sp, but lowers this only by the angle that it turns.
        """
        degrees = compute_turn_degrees(self.turn, moves.continuous, moves.discrete)
        heading = moves.accumulate_values("heading", degrees, compute_heading_decay(moves.rate))
        return np.maximum(np.abs(heading) - FREE_HEADING_DEGREES, 0) / FULL_CIRCLE


class NetRotation(_TurnCost):
    """The increase in the episode's |net turn|, in circles. It sums to |net turn| / 360°."""

    def measure(self, moves: ActionBatch) -> np.ndarray:
        circles = compute_turn_degrees(self.turn, moves.continuous, moves.discrete) / FULL_CIRCLE
        net_circles = moves.accumulate_values("net rotation", circles)
        return np.abs(net_circles) - np.abs(net_circles - circles)


class Circles(_TurnCost):
    """1 each time that the net turn reaches 360° within 4 s, regardless of reversals."""

    in_profiles = False

    def measure(self, moves: ActionBatch) -> np.ndarray:
        return moves.count_circles(self.turn)


@attr.s(auto_attribs=True, kw_only=True)
class Turns(_TurnCost):
    """1 for a decision that turns by more than 0 and less than `max_degrees`."""

    in_profiles = False
    max_degrees: float = np.inf

    def measure(self, moves: ActionBatch) -> np.ndarray:
        degrees = np.abs(compute_turn_degrees(self.turn, moves.continuous, moves.discrete))
        return (degrees > 0) & (degrees < self.max_degrees)
