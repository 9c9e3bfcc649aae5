"""Finding the rows of an agent's groupmates, for MA-POCA."""

import numba
import numpy as np

from abcrl.rollout.step_batch import StepBatch


def find_groupmates(batch: StepBatch) -> np.ndarray:
    """For every row, the latest row of every other active agent in its group.

    The result is [rows, max groupmates], padded with -1. Agents that are done in the same
    environment step are still groupmates in that step.
    """
    grouped_rows = np.flatnonzero(batch.group)
    order = grouped_rows[np.argsort(batch.group[grouped_rows], kind="stable")]
    columns = (order, batch.agent, batch.group, batch.batch_id, batch.done)
    column_count = _fill_groupmates(np.empty((len(batch.agent), 0), np.int64), *columns)
    groupmates = np.full((len(batch.agent), column_count), -1)
    _fill_groupmates(groupmates, *columns)
    return groupmates


@numba.njit(cache=True)
def _fill_groupmates(
    groupmates: np.ndarray,
    order: np.ndarray,
    agent: np.ndarray,
    group: np.ndarray,
    batch_id: np.ndarray,
    done: np.ndarray,
) -> int:
    """Fill the columns that `groupmates` has, and return the number of columns required."""
    column_count, start = 0, 0
    active = [0][:0]  # an empty list whose element type numba can infer
    while start < len(order):
        stop, first = start, order[start]
        active = [row for row in active if group[row] == group[first] and not done[row]]
        while stop < len(order) and (group[order[stop]], batch_id[order[stop]]) == (
            group[first],
            batch_id[first],
        ):
            active = [row for row in active if agent[row] != agent[order[stop]]]
            active.append(order[stop])
            stop += 1
        column_count = max(column_count, len(active) - 1)
        for agent_row in order[start:stop]:
            other_rows = [row for row in active if row != agent_row]
            for column, row in enumerate(other_rows[: groupmates.shape[1]]):
                groupmates[agent_row, column] = row
        start = stop
    return column_count
