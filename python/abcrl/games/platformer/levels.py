"""Level generation: segments of flat ground, separated by gaps, pillars and steps."""

from functools import lru_cache

import numpy as np

from abcrl.games.platformer import world as w
from abcrl.games.platformer.rules import TALL

_MARGIN_COLUMNS = 10  # columns of empty ground at the start and at the finish
_MIN_GROUND_ROWS, _MAX_GROUND_ROWS = 2, 6  # rows of ground
_ENEMY_SPEED = 1.75


@lru_cache(maxsize=256)
def generate_level(number: int) -> np.ndarray:
    """The world at the start of a level: read-only, of shape [1]."""
    rng = np.random.default_rng(number)
    start = np.zeros(1, w.WORLD)
    world, tiles = start[0], start["tiles"][0]
    tiles[:_MARGIN_COLUMNS, :_MIN_GROUND_ROWS] = w.EARTH
    column, ground_rows = _MARGIN_COLUMNS, _MIN_GROUND_ROWS
    while (remaining_columns := w.COLUMNS - _MARGIN_COLUMNS - column) > 20:
        end = column + min(int(rng.integers(8, 17)), remaining_columns)
        tiles[column:end, :ground_rows] = w.EARTH
        _add_treasure(tiles[column + 2 : end - 2, ground_rows:], rng)
        _add_enemies(world, column, end, ground_rows, rng)
        column, ground_rows = _add_obstacle(tiles, end, ground_rows, rng)
    tiles[column:, :ground_rows] = w.EARTH

    enemies = world["enemies"][: world["all_enemies"]]
    columns = np.arange(w.COLUMNS) * w.TILE
    world["awake"][:, 0] = np.searchsorted(enemies["right"], columns - w.SIGHT)
    world["awake"][:, 1] = np.searchsorted(enemies["left"], columns + w.TILE + w.SIGHT)
    world["all_coins"] = (tiles == w.COIN).sum()
    world["x"], world["y"] = world["trail"][:] = w.START_X, _MIN_GROUND_ROWS * w.TILE
    world["facing"], world["state"], world["height"] = 1, w.FIERY, TALL
    world["on_ground"] = world["may_jump"] = world["may_shoot"] = True
    start.flags.writeable = False
    return start


def _add_treasure(air_tiles: np.ndarray, rng: np.random.Generator) -> None:
    """Add coins, sometimes on a ledge, to `air_tiles` [columns, rows above the ground]."""
    width = int(rng.integers(3, min(len(air_tiles), 7) + 1))
    first_column = int(rng.integers(len(air_tiles) - width + 1))
    item_tiles = air_tiles[first_column : first_column + width]
    if rng.random() < 0.35:
        item_tiles[:, 3], item_tiles[:, 4] = w.STONE, w.COIN
        if rng.random() < 0.4:
            item_tiles[width // 2, 4] = w.EMBER
    else:
        item_tiles[:, rng.choice([0, 2, 3, 4])] = w.COIN


def _add_enemies(
    world: np.void, first_column: int, end: int, ground_rows: int, rng: np.random.Generator
) -> None:
    """Add up to two enemies, which patrol the columns from `first_column` to `end`."""
    left, right, floor = (first_column + 0.5) * w.TILE, (end - 0.5) * w.TILE, ground_rows * w.TILE
    for _ in range(rng.choice(3, p=[0.2, 0.45, 0.35])):
        kind = rng.choice([w.BEETLE, w.HOPPER, w.BURR], p=[0.65, 0.2, 0.15])
        x = rng.uniform(left + 3 * w.TILE, right)
        enemy = x, floor, -_ENEMY_SPEED, left, right, floor, kind, 1, 0
        world["enemies"][world["all_enemies"]] = enemy
        world["all_enemies"] += 1


def _add_obstacle(
    tiles: np.ndarray, column: int, ground_rows: int, rng: np.random.Generator
) -> tuple[int, int]:
    """End a segment at `column`. Return the next segment's first column and ground rows."""
    kind = rng.choice(["gap", "pillar", "step"], p=[0.3, 0.3, 0.4])
    if kind == "gap":
        width = int(rng.integers(2, 4))
        tiles[column : column + width, ground_rows + 3] = w.COIN
        return column + width, ground_rows
    if kind == "pillar":
        tiles[column : column + 2, :ground_rows] = w.EARTH
        tiles[column : column + 2, ground_rows : ground_rows + rng.integers(2, 4)] = w.STONE
        return column + 2, ground_rows
    choices = [
        ground_rows + rise
        for rise in (-2, -1, 1, 2)
        if _MIN_GROUND_ROWS <= ground_rows + rise <= _MAX_GROUND_ROWS
    ]
    return column, int(rng.choice(choices))
