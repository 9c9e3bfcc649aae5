"""The duel's top-down view, with a gun sight at the side to show elevation."""

import numpy as np

from abcrl.games.built_in import Scene, Sprite
from abcrl.games.duel import rules
from abcrl.games.duel.sensors import HALF_VIEW

EDGE = rules.ROOF + rules.DISTANCES[1] + 2
SIGHT_SIDE = 16.0
SIGHT_X, SIGHT_Y = EDGE + SIGHT_SIDE / 2 + 1, 0.0
SIGHT_SCALE = SIGHT_SIDE / (2 * HALF_VIEW)  # game units per degree

HIDDEN = -1
PLAYER, JUMPER, OPPONENT, BOLT, WAVE, SHOT, ROOF, SIGHT, TARGET, CROSSHAIR = range(10)
SPRITES = [
    Sprite("arrow", "#f4f1ea", 2.0, 1.5),
    Sprite("arrow", "#9fd8ff", 2.8, 2.1),
    Sprite("circle", "#f2542d", 2 * rules.OPPONENT_RADIUS, 2 * rules.OPPONENT_RADIUS),
    Sprite("circle", "#ffd23f", 0.8, 0.8),
    Sprite("circle", "#b78cff", 1.6, 1.6),
    Sprite("circle", "#ffffff", 0.7, 0.7),
    Sprite("box", "#39414f", 2 * rules.ROOF + 2, 2 * rules.ROOF + 2),
    Sprite("box", "#0e1014", SIGHT_SIDE + 1.2, SIGHT_SIDE + 1.2),
    Sprite("circle", "#f2542d", 1.1, 1.1),
    Sprite("circle", "#5ce1c4", 0.35, 0.35),
]
SCENE = Scene(
    bounds=(-EDGE, -EDGE, EDGE + SIGHT_SIDE + 2, EDGE),
    background="#1c2028",
    sprites=SPRITES,
    fixed=np.array([[ROOF, 0, 0, 0], [SIGHT, SIGHT_X, SIGHT_Y, 0]], np.float32),
    view_width=2 * EDGE + SIGHT_SIDE + 2,
)


def compute_poses(world: np.record) -> np.ndarray:
    """The player, the opponent and its attack, then the sight's target and crosshair."""
    left, up, _ = rules.compute_aim_offset(world)
    present = not world["pause"]
    in_view = present and max(abs(left), abs(up)) < HALF_VIEW
    remaining_fraction = world["flight"] / rules.FLIGHT_TIME
    attack = [
        remaining_fraction * world[f"from_{axis}"] + (1 - remaining_fraction) * world[f"to_{axis}"]
        for axis in "xy"
    ]
    target = SIGHT_X - left * SIGHT_SCALE, SIGHT_Y + up * SIGHT_SCALE
    poses = [
        (JUMPER if world["airborne"] else PLAYER, world["x"], world["y"], world["yaw"]),
        (OPPONENT if present else HIDDEN, world["opponent_x"], world["opponent_y"], 0),
        ((HIDDEN, BOLT, WAVE)[world["attack"]], *attack, 0),
        (TARGET if in_view else HIDDEN, *target, 0),
        (SHOT if world["reload"] == rules.RELOAD - 1 else CROSSHAIR, SIGHT_X, SIGHT_Y, 0),
    ]
    return np.array(poses, np.float32)
