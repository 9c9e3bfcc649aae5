"""The costs of a single control: its changes, flickers, presses, reversals and time at rest."""

import attr
import numpy as np

from abcrl.config.human_like import Turn
from abcrl.costs.cost import ANALOGUE_TOLERANCE, ActionBatch, Cost
from abcrl.specs.controls import Control


@attr.s(auto_attribs=True, kw_only=True)
class _ControlCost(Cost):
    in_profiles = False
    control: Control

    def get_source_control(self) -> Control:
        return self.control

    def _detect_changes(self, moves: ActionBatch) -> np.ndarray:
        branch = self.control.branch
        return moves.discrete[:, branch] != moves.previous("discrete", moves.discrete)[:, branch]


class Changes(_ControlCost):
    """1 if a branch's action changed; for continuous actions, the L2 norm of the change."""

    def measure(self, moves: ActionBatch) -> np.ndarray:
        if not self.control.axes:
            return self._detect_changes(moves)
        delta = moves.continuous - moves.previous("continuous", moves.continuous)
        return np.linalg.norm(delta[:, self.control.continuous], axis=1)


class Flickers(_ControlCost):
    """1 when an action, including the rest action, ends after a single decision."""

    def measure(self, moves: ActionBatch) -> np.ndarray:
        changed = self._detect_changes(moves)
        return changed * moves.previous(f"changed {self.control.name}", changed[:, None])[:, 0]


class Presses(_ControlCost):
    """1 for a decision that starts an action other than the rest action."""

    def measure(self, moves: ActionBatch) -> np.ndarray:
        is_pressed = moves.discrete[:, self.control.branch] != self.control.rest
        return is_pressed & (self._detect_changes(moves) | moves.first)


class Held(_ControlCost):
    """1 for a decision whose action is not the rest action."""

    # If holding the key earns reward, the policy saturates before a multiplier can rise from 0, and
    # then never samples a release again.
    initial_multiplier = 1.0

    def measure(self, moves: ActionBatch) -> np.ndarray:
        return moves.discrete[:, self.control.branch] != self.control.rest


class Rest(_ControlCost):
    """1 while a branch has its rest action, or while all of the control's axes are near zero."""

    def measure(self, moves: ActionBatch) -> np.ndarray:
        if not self.control.axes:
            return moves.discrete[:, self.control.branch] == self.control.rest
        magnitudes = np.abs(moves.continuous[:, self.control.continuous])
        return (magnitudes <= ANALOGUE_TOLERANCE).all(axis=1)


class Reversals(_ControlCost):
    """1 for each reversal: opposite `directions` within the window, or a stick turning over 90°."""

    def measure(self, moves: ActionBatch) -> np.ndarray:
        return self.compute_training_cost(moves) > 0

    def compute_training_cost(self, moves: ActionBatch) -> np.ndarray:
        """As in shaking, a branch's reversal costs less the later it follows the opposite move."""
        control = self.control
        if control.branch is not None:
            axis = Turn(branch=control.branch, degrees=list(control.directions))
            return moves.track_turns(axis, 0).reversal_cost
        previous = moves.previous("continuous", moves.continuous)
        dot_product = (moves.continuous * previous)[:, control.continuous].sum(axis=1)
        return dot_product < -(ANALOGUE_TOLERANCE**2)
