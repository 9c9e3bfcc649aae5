"""A simulator of Doom's player movement, for training many times faster than the engine."""

import math

import numba
import numpy as np
from benchmarks.mazes.exploration import cast_ray
from benchmarks.mazes.players import FORWARD, MOUSE, STRAFE, TURN_KEY
from benchmarks.mazes.walls import RADIUS

from abcrl.games.doom.tasks import TICS_PER_DECISION

THRUST = 1 / 32  # the speed that a tic adds for each unit of a command
FRICTION = 0.90625
STOP_SPEED = 1 / 16
SLOW_TICS, SLOW_TURN, FAST_TURN = 5, 360 * 320 / 65536, 360 * 1280 / 65536  # of a held turn key
MARGIN = 1 / 32  # the fraction of a move by which the player stops short of a wall


class MovementSimulator:
    """Has the interface of `Engines`, for mazes with `walls` [num_envs, n, 4]."""

    def __init__(self, walls: np.ndarray) -> None:
        self._walls = walls

    def reset_poses(self, poses: np.ndarray) -> np.ndarray:
        self._poses = poses.copy()
        self._velocities, self._held_tics = np.zeros(len(poses), complex), np.zeros(len(poses), int)
        return poses

    def apply_commands(self, commands: np.ndarray) -> np.ndarray:
        _apply_commands(self._walls, self._poses, self._velocities, self._held_tics, commands)
        return self._poses.copy()

    def close(self) -> None:
        pass


@numba.njit(cache=True)
def _apply_commands(
    walls: np.ndarray,
    poses: np.ndarray,
    velocities: np.ndarray,
    held_tics: np.ndarray,
    commands: np.ndarray,
) -> None:
    for row, command in enumerate(commands):
        position, velocity = complex(poses[row, 0], poses[row, 1]), velocities[row]
        thrust = complex(command[FORWARD], command[STRAFE]) * THRUST
        for _ in range(TICS_PER_DECISION):
            held_tics[row] = held_tics[row] + 1 if command[TURN_KEY] else 0
            key_turn = command[TURN_KEY] * (SLOW_TURN if held_tics[row] <= SLOW_TICS else FAST_TURN)
            poses[row, 2] = (poses[row, 2] + command[MOUSE] + key_turn) % 360
            velocity += thrust * np.exp(1j * math.radians(poses[row, 2]))
            if _is_free(walls[row], position + velocity):
                position += velocity
            else:
                position, velocity = _slide_along_wall(walls[row], position, velocity)
            is_stopping = thrust == 0 and max(abs(velocity.real), abs(velocity.imag)) < STOP_SPEED
            velocity *= 0 if is_stopping else FRICTION
        poses[row, 0], poses[row, 1], velocities[row] = position.real, position.imag, velocity


@numba.njit(cache=True)
def _is_free(walls: np.ndarray, position: complex) -> bool:
    """Whether the player, a square that never rotates, touches no wall there."""
    for wall in range(len(walls)):
        x0, y0 = walls[wall, 0] - position.real, walls[wall, 1] - position.imag
        x1, y1 = walls[wall, 2] - position.real, walls[wall, 3] - position.imag
        near = max(min(x0, x1), min(y0, y1), -max(x0, x1), -max(y0, y1)) < RADIUS
        if near and abs(x0 * y1 - y0 * x1) < RADIUS * (abs(x1 - x0) + abs(y1 - y0)):
            return False
    return True


@numba.njit(cache=True)
def _slide_along_wall(
    walls: np.ndarray, position: complex, velocity: complex
) -> tuple[complex, complex]:
    """Go up to the wall that a leading corner meets, and along it; failing that, along an axis."""
    for _ in range(2):
        lead = complex(math.copysign(RADIUS, velocity.real), math.copysign(RADIUS, velocity.imag))
        fraction, wall = 1.0, -1
        for corner in (position + lead, position + lead.conjugate(), position - lead.conjugate()):
            hit = cast_ray(walls, corner.real, corner.imag, velocity.real, velocity.imag)
            if hit[0] < fraction:
                fraction, wall = hit
        approach = position + velocity * max(fraction - MARGIN, 0.0)
        if wall < 0 or not _is_free(walls, approach):
            break
        tangent = complex(walls[wall, 2] - walls[wall, 0], walls[wall, 3] - walls[wall, 1])
        position, velocity = approach, tangent * (velocity / tangent).real * (1 - fraction)
        if _is_free(walls, position + velocity):
            return position + velocity, velocity
    for move in (1j * velocity.imag, complex(velocity.real)):
        if _is_free(walls, position + move):
            return position + move, velocity
    return position, velocity
