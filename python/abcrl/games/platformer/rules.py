"""One frame of the game, and its score. Speeds are in pixels per frame."""

import math

import numba
import numpy as np

from abcrl.games.platformer import world as w

WALK, RUN = 0.6, 1.2  # accelerations
INERTIA, VERTICAL_INERTIA = 0.89, 0.85
GRAVITY = 3.0
JUMP_TICKS, JUMP_SPEED = 7, 1.9  # a held jump rises by JUMP_SPEED for each tick that it has left
INVULNERABLE_TICKS = 32  # after a wound
HALF_WIDTH, SHORT, TALL = 4.0, 12.0, 24.0
ENEMY_SIZE = 14.0
HOP_TICKS, HOP_HEIGHT = 24, 32.0
SPARK_SPEED, SPARK_BOUNCE, SPARK_GRAVITY = 12.0, 6.0, 1.5

WIN_SCORE, COIN_SCORE, KILL_SCORE, STATE_SCORE, SECOND_SCORE = 1024, 16, 42, 32, 8
EVENTS = ("on_ground", "coins", "kills", "finished")

_SKIN = 0.01  # collision margin that keeps a touching body outside the tile


@numba.njit(cache=True)
def step_world(world: np.void, buttons: np.ndarray) -> tuple[float, float, float, float]:
    """Simulate one frame with `buttons` [6] held, and return its EVENTS.

    Coins and kills are fractions of the level's totals.
    """
    coins, kills = world["coins"], world["kills"]
    trail = world["trail"]
    slot = world["frame"] % w.FRAMES_PER_SECOND
    trail[slot, 0], trail[slot, 1] = world["x"], world["y"]
    previous_y = world["y"]

    _apply_steering(world, buttons[w.LEFT], buttons[w.RIGHT], buttons[w.DOWN], buttons[w.FIRE])
    _apply_jump(world, buttons[w.JUMP])
    _fire_spark(world, buttons[w.FIRE])
    _move_horizontally(world)
    _move_vertically(world)
    _collect_items(world)
    _step_enemies(world, previous_y)
    _step_sparks(world)

    world["may_jump"] = world["on_ground"] and not buttons[w.JUMP]
    world["frame"] += 1
    if world["outcome"] == w.DEAD or world["y"] < -TALL:
        world["outcome"] = w.DEAD
    elif world["x"] >= w.FINISH_X:
        world["outcome"] = w.FINISHED
    elif world["frame"] == w.MAX_FRAMES:
        world["outcome"] = w.OUT_OF_TIME
    return (
        1.0 * world["on_ground"],
        (world["coins"] - coins) / max(world["all_coins"], 1),
        (world["kills"] - kills) / max(world["all_enemies"], 1),
        1.0 * (world["outcome"] == w.FINISHED),
    )


@numba.njit(cache=True)
def compute_score(world: np.void) -> float:
    """The episode's score so far. States count once it is over, and time left only in a win."""
    total = world["x"] - w.START_X + COIN_SCORE * world["coins"] + KILL_SCORE * world["kills"]
    if world["outcome"] != w.PLAYING:
        total += STATE_SCORE * world["state"]
    if world["outcome"] == w.FINISHED:
        total += WIN_SCORE + SECOND_SCORE * ((w.MAX_FRAMES - world["frame"]) // w.FRAMES_PER_SECOND)
    return total


@numba.njit(cache=True)
def to_tile_index(position: float) -> int:
    return math.floor(position / w.TILE)


@numba.njit(cache=True)
def is_solid(world: np.void, column: int, row: int) -> bool:
    """Walls close both ends of a level. Its top and bottom rows extend indefinitely."""
    if not 0 <= column < w.COLUMNS:
        return True
    return world["tiles"][column, min(max(row, 0), w.ROWS - 1)] >= w.EARTH


@numba.njit(cache=True)
def get_active_enemies(world: np.void) -> range:
    """The indices of the enemies that can be within SIGHT of the player."""
    column = to_tile_index(world["x"])
    return range(np.int64(world["awake"][column, 0]), np.int64(world["awake"][column, 1]))


@numba.njit(cache=True)
def _apply_steering(world: np.void, left: int, right: int, down: int, run: int) -> None:
    ducking = down and world["on_ground"] and world["state"] != w.SMALL
    world["height"] = SHORT if ducking or world["state"] == w.SMALL else TALL
    if left != right and not ducking:
        world["facing"] = 1 if right else -1
        world["vx"] += world["facing"] * (RUN if run else WALK)
    if abs(world["vx"]) < 0.5:
        world["vx"] = 0


@numba.njit(cache=True)
def _apply_jump(world: np.void, held: int) -> None:
    if not held:
        world["jump_ticks"] = 0
    elif world["may_jump"]:
        world["jump_ticks"] = JUMP_TICKS
        world["vy"] = JUMP_TICKS * JUMP_SPEED
    elif world["jump_ticks"]:
        world["vy"] = world["jump_ticks"] * JUMP_SPEED
        world["jump_ticks"] -= 1


@numba.njit(cache=True)
def _fire_spark(world: np.void, held: int) -> None:
    if held and world["may_shoot"] and world["state"] == w.FIERY:
        spark = world["sparks"][1 if world["sparks"][0]["alive"] else 0]
        if not spark["alive"]:
            spark["x"], spark["y"] = world["x"], world["y"] + world["height"] / 2
            spark["vx"], spark["vy"], spark["alive"] = world["facing"] * SPARK_SPEED, 0, 1
    world["may_shoot"] = not held


@numba.njit(cache=True)
def _move_horizontally(world: np.void) -> None:
    side = 1 if world["vx"] > 0 else -1
    world["x"] += world["vx"]
    world["vx"] *= INERTIA
    column = to_tile_index(world["x"] + side * HALF_WIDTH)
    for row in range(
        to_tile_index(world["y"]), to_tile_index(world["y"] + world["height"] - _SKIN) + 1
    ):
        if is_solid(world, column, row):
            world["x"] = (column + 0.5) * w.TILE - side * (w.TILE / 2 + HALF_WIDTH + _SKIN)
            world["vx"] = 0


@numba.njit(cache=True)
def _move_vertically(world: np.void) -> None:
    rising = world["vy"] > 0
    side, edge = (1, world["y"] + world["height"] - _SKIN) if rising else (-1, world["y"])
    left, right = to_tile_index(world["x"] - HALF_WIDTH), to_tile_index(world["x"] + HALF_WIDTH)
    world["y"] += world["vy"]
    world["on_ground"] = False
    row, last_row = to_tile_index(edge), to_tile_index(edge + world["vy"])
    while row != last_row:
        row += side
        if is_solid(world, left, row) or is_solid(world, right, row):
            world["y"] = row * w.TILE + (-world["height"] if rising else w.TILE)
            world["vy"], world["jump_ticks"], world["on_ground"] = 0, 0, not rising
            break
    world["vy"] = world["vy"] * VERTICAL_INERTIA - GRAVITY


@numba.njit(cache=True)
def _collect_items(world: np.void) -> None:
    tiles, column = world["tiles"], to_tile_index(world["x"])
    top = to_tile_index(world["y"] + world["height"] - _SKIN)
    for row in range(max(to_tile_index(world["y"]), 0), min(top + 1, w.ROWS)):
        if tiles[column, row] == w.COIN:
            tiles[column, row] = w.AIR
            world["coins"] += 1
        elif tiles[column, row] == w.EMBER:
            tiles[column, row] = w.AIR
            world["state"] = min(world["state"] + 1, w.FIERY)


@numba.njit(cache=True)
def _step_enemies(world: np.void, previous_y: float) -> None:
    world["safe_ticks"] = max(world["safe_ticks"] - 1, 0)
    for index in get_active_enemies(world):
        enemy = world["enemies"][index]
        if not enemy["alive"]:
            continue
        _move_enemy(enemy)
        if not _is_colliding(enemy, world["x"], world["y"], HALF_WIDTH, world["height"]):
            continue
        is_stomp = previous_y > max(world["y"], enemy["y"] + ENEMY_SIZE / 2)
        if is_stomp and enemy["kind"] != w.BURR:
            enemy["alive"] = 0
            world["kills"] += 1
            world["vy"], world["jump_ticks"] = JUMP_TICKS * JUMP_SPEED, JUMP_TICKS
        elif not world["safe_ticks"]:
            world["safe_ticks"] = INVULNERABLE_TICKS
            if world["state"] == w.SMALL:
                world["outcome"] = w.DEAD
            else:
                world["state"] -= 1


@numba.njit(cache=True)
def _move_enemy(enemy: np.void) -> None:
    if not enemy["left"] <= enemy["x"] + enemy["vx"] <= enemy["right"]:
        enemy["vx"] = -enemy["vx"]
    enemy["x"] += enemy["vx"]
    if enemy["kind"] == w.HOPPER:
        enemy["age"] += 1
        phase = enemy["age"] % HOP_TICKS / HOP_TICKS
        enemy["y"] = enemy["floor"] + 4 * HOP_HEIGHT * phase * (1 - phase)


@numba.njit(cache=True)
def _is_colliding(enemy: np.void, x: float, y: float, half_width: float, height: float) -> bool:
    overlaps_x = abs(enemy["x"] - x) < half_width + ENEMY_SIZE / 2
    return overlaps_x and -ENEMY_SIZE < enemy["y"] - y < height


@numba.njit(cache=True)
def _step_sparks(world: np.void) -> None:
    for slot in range(len(world["sparks"])):
        spark = world["sparks"][slot]
        if not spark["alive"]:
            continue
        spark["x"] += spark["vx"]
        column = to_tile_index(spark["x"])
        if (
            is_solid(world, column, to_tile_index(spark["y"]))
            or abs(spark["x"] - world["x"]) > w.SIGHT
        ):
            spark["alive"] = 0
            continue
        if is_solid(world, column, to_tile_index(spark["y"] + spark["vy"])):
            spark["vy"] = SPARK_BOUNCE if spark["vy"] < 0 else 0
        else:
            spark["y"] += spark["vy"]
            spark["vy"] -= SPARK_GRAVITY
        for index in get_active_enemies(world):
            enemy = world["enemies"][index]
            if enemy["alive"] and _is_colliding(enemy, spark["x"], spark["y"], 2.0, 4.0):
                enemy["alive"] = spark["alive"] = 0
                world["kills"] += 1
                break
