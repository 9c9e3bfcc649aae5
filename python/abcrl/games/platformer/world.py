"""The state of one episode, as one numpy record. Lengths are in pixels, with y upwards."""

import numpy as np

TILE = 16
COLUMNS, ROWS = 256, 15
FRAMES_PER_SECOND = 24
MAX_FRAMES = 3000
START_X = 2.0 * TILE
FINISH_X = (COLUMNS - 1.0) * TILE
SIGHT = 10 * TILE  # half a screen; enemies that cannot come this close are not simulated
MAX_ENEMIES = 64

LEFT, RIGHT, UP, DOWN, JUMP, FIRE = range(6)  # the branches; FIRE also runs
AIR, COIN, EMBER, EARTH, STONE = range(5)  # tiles; solid from EARTH on
SMALL, BIG, FIERY = range(3)  # the player's states
BEETLE, HOPPER, BURR = range(3)  # enemies; a burr cannot be stamped on
PLAYING, FINISHED, DEAD, OUT_OF_TIME = range(4)

ENEMY = np.dtype(
    [(name, np.float64) for name in ("x", "y", "vx", "left", "right", "floor")]
    + [(name, np.int32) for name in ("kind", "alive", "age")],
    align=True,
)
SPARK = np.dtype([(name, np.float64) for name in ("x", "y", "vx", "vy", "alive")], align=True)

WORLD = np.dtype(
    [
        # The player. (x, y) is the point between the feet.
        *[(name, np.float64) for name in ("x", "y", "vx", "vy", "height")],
        *[(name, np.int32) for name in ("facing", "state", "jump_ticks", "safe_ticks")],
        *[(name, np.bool_) for name in ("on_ground", "may_jump", "may_shoot")],
        ("trail", np.float64, (FRAMES_PER_SECOND, 2)),  # ring buffer of the last second's positions
        # The episode
        *[(name, np.int32) for name in ("frame", "outcome", "coins", "kills")],
        # The level
        *[(name, np.int32) for name in ("all_coins", "all_enemies")],
        ("tiles", np.uint8, (COLUMNS, ROWS)),
        ("awake", np.uint8, (COLUMNS, 2)),  # the range of enemies in sight of each column
        ("enemies", ENEMY, (MAX_ENEMIES,)),
        ("sparks", SPARK, (2,)),
    ],
    align=True,
)
