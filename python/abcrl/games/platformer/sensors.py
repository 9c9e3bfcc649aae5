"""The observation vector: the inputs of section V-A of the statistical penalties paper."""

import math

import numba
import numpy as np

from abcrl.games.platformer import world as w
from abcrl.games.platformer.rules import get_active_enemies, is_solid, to_tile_index

# The offset of each feature group. Values are in [-1, 1]; "ahead" is the facing direction.
AHEAD = 0  # 4: is it solid? The next column at the feet and at the head, then the column after
BELOW = 4  # 4: is there ground within 1, 2, 3 and 4 tiles of the feet?
GAPS = 8  # 2: is each of the next two columns open down to the bottom?
ENEMIES = 10  # 4: the nearest two's closeness (0 out of sight) and angle (0 ahead, 0.5 above)
STATUS = 14  # 4: able to jump, able to shoot, on the ground, state
POSITION = 18  # 4: x and y, then where the player was a second ago, relative to them
SIZE = 22

_DISPLACEMENT_SCALE_X = 17.0 * w.TILE
_DISPLACEMENT_SCALE_Y = 15.0 * w.TILE


@numba.njit(cache=True)
def write_observation(world: np.void, observation: np.ndarray) -> None:
    """Fill `observation` [SIZE]."""
    column, row = to_tile_index(world["x"]), to_tile_index(world["y"])
    for offset in range(2):
        ahead = column + (offset + 1) * world["facing"]
        observation[AHEAD + 2 * offset] = is_solid(world, ahead, row)
        observation[AHEAD + 2 * offset + 1] = is_solid(world, ahead, row + 1)
        observation[GAPS + offset] = not is_solid(world, ahead, 0)
    has_ground = False
    for depth in range(4):
        has_ground |= is_solid(world, column, row - 1 - depth)
        observation[BELOW + depth] = has_ground

    nearest, second = _find_nearest_enemies(world)
    observation[ENEMIES], observation[ENEMIES + 1] = _compute_closeness_and_angle(world, nearest)
    observation[ENEMIES + 2], observation[ENEMIES + 3] = _compute_closeness_and_angle(world, second)

    observation[STATUS] = world["may_jump"]
    observation[STATUS + 1] = world["may_shoot"] and world["state"] == w.FIERY
    observation[STATUS + 2] = world["on_ground"]
    observation[STATUS + 3] = world["state"] / w.FIERY

    slot = world["frame"] % w.FRAMES_PER_SECOND
    observation[POSITION] = world["x"] / (w.COLUMNS * w.TILE)
    observation[POSITION + 1] = min(world["y"] / (w.ROWS * w.TILE), 1)
    observation[POSITION + 2] = (world["trail"][slot, 0] - world["x"]) / _DISPLACEMENT_SCALE_X
    observation[POSITION + 3] = min(
        (world["trail"][slot, 1] - world["y"]) / _DISPLACEMENT_SCALE_Y, 1
    )


@numba.njit(cache=True)
def _find_nearest_enemies(world: np.void) -> tuple[int, int]:
    """The indices of the nearest two in sight, or -1."""
    nearest = second = -1
    min_squared = second_min_squared = float(w.SIGHT) ** 2
    for index in get_active_enemies(world):
        enemy = world["enemies"][index]
        squared_distance = (enemy["x"] - world["x"]) ** 2 + (enemy["y"] - world["y"]) ** 2
        if enemy["alive"] and squared_distance < min_squared:
            nearest, second, min_squared, second_min_squared = (
                index,
                nearest,
                squared_distance,
                min_squared,
            )
        elif enemy["alive"] and squared_distance < second_min_squared:
            second, second_min_squared = index, squared_distance
    return nearest, second


@numba.njit(cache=True)
def _compute_closeness_and_angle(world: np.void, index: int) -> tuple[float, float]:
    if index < 0:
        return 0.0, 0.0
    enemy = world["enemies"][index]
    ahead, above = (enemy["x"] - world["x"]) * world["facing"], enemy["y"] - world["y"]
    return 1 - math.sqrt(ahead**2 + above**2) / w.SIGHT, math.atan2(above, ahead) / math.pi
