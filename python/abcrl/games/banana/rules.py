"""Banana Collector: Table 1 of the ABC-RL paper, with the sizes and speeds of Unity's example."""

import numba
import numpy as np

from abcrl.games.arena.physics import (
    AGENT_RADIUS,
    STEPS_PER_DECISION,
    is_within_distance,
    move_agent,
    randomize_position,
    spawn_agent,
)

AGENT_COUNT = 4
BANANA_COUNT = 25  # of each colour
EPISODE_LENGTH = 500  # 2,000 steps
WALL = 50.0
SPAWN_EXTENT = 45.0  # agents and bananas spawn within this distance of the centre on both axes
THRUST = 2.0
BANANA_RADIUS = 1.0

AGENT, YELLOW, BLUE = range(3)
TAGS = np.repeat([AGENT, YELLOW, BLUE], [AGENT_COUNT, BANANA_COUNT, BANANA_COUNT])
RADII = np.where(TAGS == AGENT, AGENT_RADIUS, BANANA_RADIUS)


@numba.njit(cache=True)
def reset_arena(arena: np.ndarray, random_state: np.ndarray) -> None:
    for agent in range(AGENT_COUNT):
        spawn_agent(arena[agent], SPAWN_EXTENT, random_state)
    for banana in range(AGENT_COUNT, len(arena)):
        randomize_position(arena[banana], SPAWN_EXTENT, random_state)


@numba.njit(cache=True)
def step_arenas(arenas: np.ndarray, random_states: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Simulate one decision from `axes` (move, turn) [agents, 2]; return rewards [agents].

    An eaten banana respawns at once. Agents do not collide.
    """
    rewards = np.zeros(len(axes), np.float32)
    for area in range(len(arenas)):
        arena = arenas[area]
        for _ in range(STEPS_PER_DECISION):
            for agent in range(AGENT_COUNT):
                row = area * AGENT_COUNT + agent
                move_agent(arena[agent], axes[row, 0], axes[row, 1], THRUST, WALL)
                for banana in range(AGENT_COUNT, len(arena)):
                    if is_within_distance(arena, agent, banana, AGENT_RADIUS + BANANA_RADIUS):
                        rewards[row] += 1 if TAGS[banana] == YELLOW else -1
                        randomize_position(arena[banana], SPAWN_EXTENT, random_states[area])
    return rewards
