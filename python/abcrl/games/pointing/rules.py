"""Pointing: click a moving disc. Lengths are in pixels, from the screen's top left corner.

The task is that of Moon, Do, Kim, Seo, Chang and Lee, "Speeding up Inference with User Simulators
through Policy Modulation".
"""

import numba
import numpy as np

from abcrl.games.arena.physics import sample_uniform

DECISIONS_PER_SECOND = 20
EPISODE_LENGTH = 30 * DECISIONS_PER_SECOND
SCREEN_SIZE = (1920.0, 1080.0)
MAX_MOVE = 400.0  # on each axis in one decision, at an action of 1
MAX_SPEED = 1312.0  # of the target on each axis, per second
MIN_RADIUS, MAX_RADIUS = 35, 87
HIT_REWARD, MISS_REWARD = 1.0, -0.2

# The columns of a state. CURSOR, TARGET and VELOCITY are each the first of (x, y).
CURSOR, TARGET, VELOCITY, RADIUS, STATE_SIZE = 0, 2, 4, 6, 7
OBSERVATION_SIZE = 7


@numba.njit(cache=True)
def _spawn_target(state: np.ndarray, random_state: np.ndarray) -> None:
    radius = MIN_RADIUS + int(sample_uniform(random_state) * (MAX_RADIUS - MIN_RADIUS + 1))
    state[RADIUS] = radius
    for axis in range(2):
        extent = SCREEN_SIZE[axis] - 2 * radius
        state[TARGET + axis] = radius + sample_uniform(random_state) * extent
        state[VELOCITY + axis] = (2 * sample_uniform(random_state) - 1) * MAX_SPEED


@numba.njit(cache=True)
def _move_target(state: np.ndarray, axis: int) -> None:
    """Advance the target by one decision, and reflect it where its rim crosses an edge."""
    position = state[TARGET + axis] + state[VELOCITY + axis] / DECISIONS_PER_SECOND
    low, high = state[RADIUS], SCREEN_SIZE[axis] - state[RADIUS]
    if position < low:
        position, state[VELOCITY + axis] = 2 * low - position, abs(state[VELOCITY + axis])
    elif position > high:
        position, state[VELOCITY + axis] = 2 * high - position, -abs(state[VELOCITY + axis])
    state[TARGET + axis] = position


@numba.njit(cache=True)
def reset_states(states: np.ndarray, random_states: np.ndarray) -> None:
    """Centre the cursor and spawn a target in each of `states` [areas, STATE_SIZE]."""
    for area in range(len(states)):
        for axis in range(2):
            states[area, CURSOR + axis] = SCREEN_SIZE[axis] / 2
        _spawn_target(states[area], random_states[area])


@numba.njit(cache=True)
def step_states(
    states: np.ndarray, random_states: np.ndarray, axes: np.ndarray, clicks: np.ndarray
) -> np.ndarray:
    """Simulate one decision in place, and return which `clicks` [areas] hit.

    The cursor moves by `axes` [areas, 2] and the target moves, before the click is tested.
    """
    hits = np.zeros(len(states), np.bool_)
    for area in range(len(states)):
        state, squared_distance = states[area], 0.0
        for axis in range(2):
            cursor = state[CURSOR + axis] + MAX_MOVE * min(max(axes[area, axis], -1.0), 1.0)
            state[CURSOR + axis] = min(max(cursor, 0.0), SCREEN_SIZE[axis])
            _move_target(state, axis)
            squared_distance += (state[TARGET + axis] - state[CURSOR + axis]) ** 2
        if clicks[area]:
            hits[area] = squared_distance <= state[RADIUS] ** 2
            _spawn_target(state, random_states[area])
    return hits


def compute_rewards(clicks: np.ndarray, hits: np.ndarray) -> np.ndarray:
    return np.where(hits, HIT_REWARD, np.where(clicks, MISS_REWARD, 0)).astype(np.float32)


@numba.njit(cache=True)
def compute_observations(states: np.ndarray) -> np.ndarray:
    """Return float32 [areas, OBSERVATION_SIZE], in the order of a state's columns.

    They are the cursor from -1 to 1, the target's offset from the cursor in units of MAX_MOVE, its
    velocity in units of MAX_SPEED, and its radius in units of MAX_RADIUS.
    """
    observations = np.empty((len(states), OBSERVATION_SIZE), np.float32)
    for area in range(len(states)):
        state, observation = states[area], observations[area]
        for axis in range(2):
            observation[CURSOR + axis] = 2 * state[CURSOR + axis] / SCREEN_SIZE[axis] - 1
            observation[TARGET + axis] = (state[TARGET + axis] - state[CURSOR + axis]) / MAX_MOVE
            observation[VELOCITY + axis] = state[VELOCITY + axis] / MAX_SPEED
        observation[RADIUS] = state[RADIUS] / MAX_RADIUS
    return observations
