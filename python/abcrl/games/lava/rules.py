"""Lava: reach successive beacons among deadly pools. Death has no explicit penalty."""

import math

import numba
import numpy as np

from abcrl.games.arena.physics import (
    AGENT_RADIUS,
    STEPS_PER_DECISION,
    X,
    Y,
    is_within_distance,
    move_agent,
    randomize_position,
    spawn_agent,
    to_local,
)

POOL_COUNT = 10
EPISODE_LENGTH = 400
WALL = 35.0
SPAWN_EXTENT = 30.0  # entities spawn within this distance of the centre on both axes
THRUST = 1.0
BEACON_RADIUS = 2.0
POOL_RADIUS = 3.5  # an agent dies when its centre is over a pool
CLEARANCE = 8.0  # from a pool's centre to a new agent or beacon
MIN_BEACON_DISTANCE = 20.0  # from the agent

AGENT, BEACON, POOL = range(3)  # tags, and also each kind's first entity index
TAGS = np.repeat([AGENT, BEACON, POOL], [1, 1, POOL_COUNT])
RADII = np.array([AGENT_RADIUS, BEACON_RADIUS, POOL_RADIUS])[TAGS]


@numba.njit(cache=True)
def _is_near_pool(arena: np.ndarray, entity: int, distance: float) -> bool:
    is_near = False
    for pool in range(POOL, len(arena)):
        is_near |= is_within_distance(arena, entity, pool, distance)
    return is_near


@numba.njit(cache=True)
def _spawn_beacon(arena: np.ndarray, random_state: np.ndarray) -> None:
    randomize_position(arena[BEACON], SPAWN_EXTENT, random_state)
    while _is_near_pool(arena, BEACON, CLEARANCE) or is_within_distance(
        arena, BEACON, AGENT, MIN_BEACON_DISTANCE
    ):
        randomize_position(arena[BEACON], SPAWN_EXTENT, random_state)


@numba.njit(cache=True)
def reset_arena(arena: np.ndarray, random_state: np.ndarray) -> None:
    """Rejection sampling terminates: the excluded regions cannot cover the whole spawn area."""
    for pool in range(POOL, len(arena)):
        randomize_position(arena[pool], SPAWN_EXTENT, random_state)
    spawn_agent(arena[AGENT], SPAWN_EXTENT, random_state)
    while _is_near_pool(arena, AGENT, CLEARANCE):
        spawn_agent(arena[AGENT], SPAWN_EXTENT, random_state)
    _spawn_beacon(arena, random_state)


@numba.njit(cache=True)
def step_arenas(
    arenas: np.ndarray, random_states: np.ndarray, axes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate one decision from `axes` (move, turn) [areas, 2]; return rewards and deaths."""
    rewards, died = np.zeros(len(arenas), np.float32), np.zeros(len(arenas), np.bool_)
    for area in range(len(arenas)):
        arena = arenas[area]
        for _ in range(STEPS_PER_DECISION):
            move_agent(arena[AGENT], axes[area, 0], axes[area, 1], THRUST, WALL)
            if _is_near_pool(arena, AGENT, POOL_RADIUS):
                died[area] = True
                break
            if is_within_distance(arena, AGENT, BEACON, AGENT_RADIUS + BEACON_RADIUS):
                rewards[area] += 1
                _spawn_beacon(arena, random_states[area])
    return rewards, died


@numba.njit(cache=True)
def compute_compass_readings(arenas: np.ndarray) -> np.ndarray:
    """The beacon's direction (forward, left) and distance in arena widths: float32 [areas, 3]."""
    readings = np.empty((len(arenas), 3), np.float32)
    for area in range(len(arenas)):
        agent, beacon = arenas[area, AGENT], arenas[area, BEACON]
        forward, left = to_local(agent, beacon[X] - agent[X], beacon[Y] - agent[Y])
        distance = math.sqrt(forward * forward + left * left)
        readings[area] = forward / distance, left / distance, distance / (2 * WALL)
    return readings
