"""The platformer's sprites, scene and poses."""

import numpy as np

from abcrl.games.built_in import Scene, Sprite
from abcrl.games.platformer import world as w
from abcrl.games.platformer.rules import ENEMY_SIZE, SHORT, TALL

_SPRITES = {
    "short": Sprite("box", "#f4f1e8", 10, SHORT),
    "tall": Sprite("box", "#f4f1e8", 10, TALL),
    "fiery short": Sprite("box", "#ff9a3c", 10, SHORT),
    "fiery tall": Sprite("box", "#ff9a3c", 10, TALL),
    "nose": Sprite("arrow", "#f4f1e8", 6, 5),
    "beetle": Sprite("circle", "#b06ce0", ENEMY_SIZE, ENEMY_SIZE),
    "hopper": Sprite("circle", "#55d6c2", ENEMY_SIZE, ENEMY_SIZE),
    "burr": Sprite("arrow", "#ef4d6b", ENEMY_SIZE, ENEMY_SIZE),
    "spark": Sprite("circle", "#ffe2b0", 5, 5),
    "coin": Sprite("circle", "#ffd447", 9, 9),
    "ember": Sprite("arrow", "#ff9a3c", 12, 12),
    "stone": Sprite("box", "#8891ab", w.TILE, w.TILE),
    "turf": Sprite("box", "#6fae6a", w.TILE, 4),
    "finish": Sprite("box", "#f4f1e8", 3, w.ROWS * w.TILE),
    **{f"earth {rows}": Sprite("box", "#54453f", w.TILE, rows * w.TILE) for rows in range(1, 8)},
}
_INDEX = {name: index for index, name in enumerate(_SPRITES)}
_UPRIGHT = 90


def build_scene(initial_world: np.void) -> Scene:
    """The static scene of the level whose first frame is `initial_world`."""
    fixed = [(_INDEX["finish"], w.FINISH_X, w.ROWS * w.TILE / 2, 0)]
    for column, rows in enumerate((initial_world["tiles"] == w.EARTH).sum(axis=1)):
        x, top = (column + 0.5) * w.TILE, rows * w.TILE
        if rows:
            fixed += [(_INDEX[f"earth {rows}"], x, top / 2, 0), (_INDEX["turf"], x, top - 2, 0)]
    stones = (np.argwhere(initial_world["tiles"] == w.STONE) + 0.5) * w.TILE
    fixed += [(_INDEX["stone"], x, y, 0) for x, y in stones]
    bounds = 0, 0, w.COLUMNS * w.TILE, w.ROWS * w.TILE
    sprites = list(_SPRITES.values())
    return Scene(bounds, "#1d2440", sprites, np.array(fixed, np.float32), 2 * w.SIGHT)


def compute_poses(world: np.void, initial_world: np.void) -> np.ndarray:
    """The player and its nose, then enemies, sparks and treasure: [entities, 4]."""
    x, y, height, facing = (world[name] for name in ("x", "y", "height", "facing"))
    body = "fiery " * int(world["state"] == w.FIERY) + ("tall" if height == TALL else "short")
    heading = 0 if facing > 0 else 180
    player = [
        (_INDEX[body], x, y + height / 2, heading),
        (_INDEX["nose"], x + 7 * facing, y + height - 5, heading),
    ]
    enemies, sparks = world["enemies"][: world["all_enemies"]], world["sparks"]
    tile_indices = np.nonzero(
        (initial_world["tiles"] == w.COIN) | (initial_world["tiles"] == w.EMBER)
    )
    treasure = world["tiles"][tile_indices]
    kinds = _INDEX["beetle"] + enemies["kind"]
    entities = [
        _make_upright_poses(kinds, enemies["alive"], enemies["x"], enemies["y"] + ENEMY_SIZE / 2),
        _make_upright_poses(_INDEX["spark"], sparks["alive"], sparks["x"], sparks["y"] + 2),
        _make_upright_poses(
            np.where(treasure == w.COIN, _INDEX["coin"], _INDEX["ember"]),
            treasure != w.AIR,
            *((index + 0.5) * w.TILE for index in tile_indices),
        ),
    ]
    return np.concatenate([player, *entities]).astype(np.float32)


def _make_upright_poses(
    sprite: np.ndarray | int, is_visible: np.ndarray, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    return np.column_stack([np.where(is_visible, sprite, -1), x, y, np.full(len(x), _UPRIGHT)])
