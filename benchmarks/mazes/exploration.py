"""Observations and rewards. They depend on poses alone, so people and bots get the same."""

import math

import numba
import numpy as np
from benchmarks.mazes.walls import read_walls

EPISODE_LENGTH = 240  # an episode: 27 s, of which every replay holds ten or eleven
CELL = 64.0  # the side of a square of ground, in map units; the player is 32 wide
GRID = 64  # cells a side, which is wider than any maze, so cells are numbered modulo this
RAYS = np.radians([0, 10, -10, 22, -22, 45, -45, 67, -67, 90, -90, 135, -135, 180])
NEAR = 96.0  # the depth at which closeness is a half
LOOK_CELLS = 8  # how far along a ray unvisited cells are counted
OBSERVATION_SIZE = 3 * len(RAYS) + 3


class ExplorationTracker:
    """Tracks one agent's visited cells per maze. A pose is x, y and degrees anticlockwise."""

    def __init__(self, mazes: list[str]) -> None:
        walls = {maze: read_walls(maze) for maze in set(mazes)}
        # Shorter arrays are padded by repeating their walls.
        max_wall_count = max(map(len, walls.values()))
        self.walls = np.array([np.resize(walls[maze], (max_wall_count, 4)) for maze in mazes])

    def reset(self, poses: np.ndarray) -> None:
        self._visited = np.zeros((len(poses), GRID, GRID), bool)
        self._poses = poses
        self.update_poses(poses)

    def update_poses(self, poses: np.ndarray) -> np.ndarray:
        """Return the rewards: 1 for ending a decision in a cell for the first time this episode."""
        self._previous_poses, self._poses = self._poses, poses
        cells = np.arange(len(poses)), *(poses[:, :2] // CELL % GRID).astype(int).T
        is_unvisited = ~self._visited[cells]
        self._visited[cells] = True
        return is_unvisited.astype(np.float32)

    def get_observations(self) -> np.ndarray:
        """float32 [agents, OBSERVATION_SIZE].

        Each ray gives the wall's closeness, whether the next cell's length along it ends in an
        unvisited cell, and how many unvisited cells lie before the wall. The last three values are
        the last decision's movement forward and to the left, and its turn.
        """
        return _compute_observations(self.walls, self._visited, self._poses, self._previous_poses)


@numba.njit(cache=True)
def _compute_observations(
    walls: np.ndarray, visited: np.ndarray, poses: np.ndarray, previous_poses: np.ndarray
) -> np.ndarray:
    observations = np.zeros((len(poses), OBSERVATION_SIZE), np.float32)
    for row in range(len(poses)):
        x, y, facing = poses[row, 0], poses[row, 1], math.radians(poses[row, 2])
        for ray in range(len(RAYS)):
            direction_x, direction_y = math.cos(facing + RAYS[ray]), math.sin(facing + RAYS[ray])
            depth, _ = cast_ray(walls[row], x, y, direction_x, direction_y)
            observations[row, 3 * ray] = NEAR / (NEAR + depth)
            for step in range(1, int(min(depth / CELL, LOOK_CELLS)) + 1):
                cell_x = math.floor(x / CELL + step * direction_x) % GRID
                cell_y = math.floor(y / CELL + step * direction_y) % GRID
                if not visited[row, cell_x, cell_y]:
                    observations[row, 3 * ray + 1] += step == 1
                    observations[row, 3 * ray + 2] += 1 / LOOK_CELLS
        moved = (
            complex(x - previous_poses[row, 0], y - previous_poses[row, 1])
            * np.exp(-1j * facing)
            / CELL
        )
        observations[row, -3], observations[row, -2] = moved.real, moved.imag
        observations[row, -1] = ((poses[row, 2] - previous_poses[row, 2] + 180) % 360 - 180) / 30
    return observations


@numba.njit(cache=True)
def cast_ray(
    walls: np.ndarray, x: float, y: float, direction_x: float, direction_y: float
) -> tuple[float, int]:
    """Return the distance to the first wall, in multiples of the direction, and its index."""
    nearest, hit = math.inf, -1
    for wall in range(len(walls)):
        start_x, start_y = walls[wall, 0] - x, walls[wall, 1] - y
        end_x, end_y = walls[wall, 2] - x, walls[wall, 3] - y
        start_side, end_side = (
            direction_x * start_y - direction_y * start_x,
            direction_x * end_y - direction_y * end_x,
        )
        if (start_side > 0) != (end_side > 0):
            distance = (start_x * end_y - start_y * end_x) / (end_side - start_side)
            if 0 <= distance < nearest:
                nearest, hit = distance, wall
    return nearest, hit
