"""The cost of changing any action."""

import numpy as np

from abcrl.costs.cost import ANALOGUE_TOLERANCE, ActionBatch, Cost


class ActionChanges(Cost):
    """1 for a decision whose actions differ from those of the previous decision."""

    def measure(self, moves: ActionBatch) -> np.ndarray:
        discrete_changed = moves.discrete != moves.previous("discrete", moves.discrete)
        continuous_change = np.abs(
            moves.continuous - moves.previous("continuous", moves.continuous)
        )
        return discrete_changed.any(axis=1) | (continuous_change > ANALOGUE_TOLERANCE).any(axis=1)
