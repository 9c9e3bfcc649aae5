"""Shaking and spinning, as section 3.2 of the ABC-RL paper defines them."""

from typing import NamedTuple

import numba
import numpy as np

from abcrl.config.human_like import Turn
from abcrl.specs.agent_state import grow_to_fit

FULL_CIRCLE = 360.0

# Columns of an agent's state. The ring buffer holds, for each of the next `window` decisions, the
# number of reversals that leave the window at that decision.
_STEP_COUNT, _DIRECTION, _LAST_TURN_STEP, _SPIN_DEGREES, _REVERSALS, _RING = range(6)


class TurnFeatures(NamedTuple):
    """The features of each decision's turn. Every field is [rows]."""

    shaking: np.ndarray  # reversals inside the last `window` decisions, over window - 1
    reversal_cost: np.ndarray  # the total shaking that a reversal at this decision causes
    spins: np.ndarray  # full circles completed
    last_turn: np.ndarray  # its direction, times the reversal_cost of reversing it next
    spin_progress: np.ndarray  # the signed fraction of a circle turned in one direction


def compute_turn_degrees(turn: Turn, continuous: np.ndarray, discrete: np.ndarray) -> np.ndarray:
    """The turn [rows] in degrees, from actions [rows, n] as the game receives them."""
    if turn.branch is not None:
        return np.array(turn.degrees, np.float64)[discrete[:, turn.branch]]
    return continuous[:, turn.continuous].astype(np.float64) * turn.degrees[0]


class TurnTracker:
    """Tracks each agent's turns over `window` decisions. Up to `dead_zone` degrees is no turn."""

    def __init__(self, window: int, dead_zone: float) -> None:
        self._dead_zone = float(dead_zone)
        self._state = np.zeros((0, _RING + window))

    def track_turns(
        self, agent: np.ndarray, episode_start: np.ndarray, degrees: np.ndarray
    ) -> TurnFeatures:
        """Advance by a batch of decisions. All arrays are [rows]."""
        self._state = grow_to_fit(self._state, agent)
        return TurnFeatures(
            *_track_turns(self._state, agent, episode_start, degrees, self._dead_zone)
        )


@numba.njit(cache=True)
def _track_turns(
    states: np.ndarray,
    agent: np.ndarray,
    episode_start: np.ndarray,
    degrees: np.ndarray,
    dead_zone: float,
) -> np.ndarray:
    window = states.shape[1] - _RING
    features = np.zeros((5, len(agent)))
    shaking, reversal_cost, spins, last_turn, spin_progress = (
        features[0],
        features[1],
        features[2],
        features[3],
        features[4],
    )
    for row in range(len(agent)):
        state = states[agent[row]]
        if episode_start[row]:
            state[:] = 0
        step = int(state[_STEP_COUNT])
        state[_STEP_COUNT] += 1
        state[_REVERSALS] -= state[_RING + step % window]
        state[_RING + step % window] = 0

        if abs(degrees[row]) > dead_zone:
            direction = np.sign(degrees[row])
            if direction == -state[_DIRECTION]:
                state[_SPIN_DEGREES] = 0
                windows_with_both_turns = window - (step - state[_LAST_TURN_STEP])
                if windows_with_both_turns > 0:
                    state[_REVERSALS] += 1
                    state[_RING + int(state[_LAST_TURN_STEP]) % window] += 1
                    reversal_cost[row] = windows_with_both_turns / (window - 1)
            state[_DIRECTION], state[_LAST_TURN_STEP] = direction, step
            spins[row], state[_SPIN_DEGREES] = divmod(
                state[_SPIN_DEGREES] + abs(degrees[row]), FULL_CIRCLE
            )

        shaking[row] = state[_REVERSALS] / (window - 1)
        recency = max(0.0, 1 - (step - state[_LAST_TURN_STEP]) / (window - 1))
        last_turn[row] = state[_DIRECTION] * recency
        spin_progress[row] = state[_DIRECTION] * state[_SPIN_DEGREES] / FULL_CIRCLE
    return features
