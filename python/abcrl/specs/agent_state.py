"""Per-agent state for batches that interleave the decisions of many agents.

`agent` [rows] holds agent slots, which index the state. Rows are in chronological order, and one
agent may occur in any number of them. `episode_start` [rows] resets an agent's state.
"""

import numba
import numpy as np


def grow_to_fit(state: np.ndarray, agent: np.ndarray) -> np.ndarray:
    """`state` [slots, ...], padded with rows of zeros so that `agent` can index it."""
    missing_count = int(agent.max(initial=-1)) + 1 - len(state)
    if missing_count <= 0:
        return state
    return np.concatenate([state, np.zeros((missing_count, *state.shape[1:]), state.dtype)])


class EpisodeAccumulator:
    """Running sums over each agent's episode. A sum is multiplied by `decay` at every row."""

    def __init__(self, column_count: int, decay: float = 1.0) -> None:
        self.totals = np.zeros((0, column_count))  # [slots, columns], as of each agent's last row
        self._decay = decay

    def add_values(
        self, agent: np.ndarray, episode_start: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """The sum of `values` [rows, columns] up to and including each row."""
        self.totals = grow_to_fit(self.totals, agent)
        values = np.ascontiguousarray(values, np.float64)
        return _accumulate_values(self.totals, agent, episode_start, values, self._decay)


@numba.njit(cache=True)
def _accumulate_values(
    totals: np.ndarray,
    agent: np.ndarray,
    episode_start: np.ndarray,
    values: np.ndarray,
    decay: float,
) -> np.ndarray:
    sums = np.empty_like(values)
    for row in range(len(agent)):
        for column in range(values.shape[1]):
            previous = 0.0 if episode_start[row] else decay * totals[agent[row], column]
            totals[agent[row], column] = sums[row, column] = previous + values[row, column]
    return sums


class LagBuffer:
    """Delays values by one row of the same agent."""

    def __init__(self, column_count: int) -> None:
        self._latest = np.zeros((0, column_count), np.float32)

    def shift_values(
        self, agent: np.ndarray, episode_start: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """`values` [rows, columns] at the agent's previous row; unchanged at `episode_start`."""
        self._latest = grow_to_fit(self._latest, agent)
        values = np.ascontiguousarray(values, np.float32)
        return _shift_values(self._latest, agent, episode_start, values)


@numba.njit(cache=True)
def _shift_values(
    latest: np.ndarray, agent: np.ndarray, episode_start: np.ndarray, values: np.ndarray
) -> np.ndarray:
    previous = np.empty_like(values)
    for row in range(len(agent)):
        for column in range(values.shape[1]):
            value = values[row, column]
            previous[row, column] = value if episode_start[row] else latest[agent[row], column]
            latest[agent[row], column] = value
    return previous
