"""Counting full rotations of the heading within a sliding time window."""

import numba
import numpy as np

from abcrl.costs.turning import FULL_CIRCLE
from abcrl.specs.agent_state import grow_to_fit

CIRCLE_SECONDS = 4.0

# Columns of an agent's state: the decisions since its episode began or its last circle, then a ring
# buffer of its latest turns in degrees.
_STEP_COUNT, _RING = range(2)


class CircleCounter:
    """A circle is a net turn of 360° within `CIRCLE_SECONDS`. No turn counts towards two."""

    def __init__(self, decisions_per_second: float) -> None:
        self._state = np.zeros((0, _RING + max(1, round(CIRCLE_SECONDS * decisions_per_second))))

    def count_circles(
        self, agent: np.ndarray, episode_start: np.ndarray, degrees: np.ndarray
    ) -> np.ndarray:
        """1 for each decision that completes a circle. All arrays are [rows]."""
        self._state = grow_to_fit(self._state, agent)
        return _count_circles(self._state, agent, episode_start, degrees)


@numba.njit(cache=True)
def _count_circles(
    states: np.ndarray, agent: np.ndarray, episode_start: np.ndarray, degrees: np.ndarray
) -> np.ndarray:
    ring_size = states.shape[1] - _RING
    circles = np.zeros(len(agent))
    for row in range(len(agent)):
        state = states[agent[row]]
        step = 0 if episode_start[row] else int(state[_STEP_COUNT])
        state[_RING + step % ring_size], state[_STEP_COUNT] = degrees[row], step + 1
        net_degrees, index = 0.0, step % ring_size
        for _ in range(min(step + 1, ring_size)):
            net_degrees += state[_RING + index]
            index = index - 1 if index else ring_size - 1
            if abs(net_degrees) >= FULL_CIRCLE - 1e-6:
                circles[row], state[_STEP_COUNT] = 1, 0
                break
    return circles
