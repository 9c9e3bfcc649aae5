"""Duel: the player holds a roof against opponents that appear around it, one at a time.

Lengths are in metres and angles in degrees, anticlockwise and upwards. Timers count decisions.
"""

import math

import numba
import numpy as np

from abcrl.games.arena.physics import sample_uniform

DECISIONS_PER_SECOND = 10
EPISODE_LENGTH = 600  # one minute
YAW, PITCH = range(2)  # the continuous actions
MOVE, STRAFE, FIRE, JUMP = range(4)  # the branches
DIRECTIONS = (0, 1, -1)  # of MOVE (none, forward, back) and STRAFE (none, left, right)

YAW_DEGREES, PITCH_DEGREES = 30.0, 15.0  # per decision, at an action of 1
MAX_PITCH = 30.0
ROOF = 8.0  # the player stays this far from the centre at most, on both axes
RUN_SPEED = 0.5  # metres per decision
VELOCITY_SMOOTHING = 0.5  # fraction of the gap to the target velocity closed per decision
JUMP_HEIGHTS = (
    0.0,
    0.5,
    0.8,
    0.9,
    0.8,
    0.5,
)  # by decisions left in the air
RELOAD = 3  # decisions between shots
DAMAGE = 0.4  # of an exact hit, as a fraction of the opponent's health
SPREAD = 3.0  # damage falls linearly to 0 at this many opponent radii off centre
AIR_SCATTER = 4.0  # maximum aim error on each axis while airborne

SPAWN_DELAYS = (5, 15)  # range of decisions until the next opponent spawns
BEARINGS = (10.0, 40.0)  # range of spawn angles, to either side of the crosshair
ELEVATIONS = (-15.0, 20.0)
DISTANCES = (10.0, 16.0)
OPPONENT_RADIUS = 0.7
SIDESTEP = 0.2  # metres per decision
REVERSAL_PROBABILITY = 0.1  # per decision, that the opponent's sidestep changes sign
ATTACK_INTERVAL = 6  # decisions between the opponent's attacks
OPPONENT_LIFETIME = 20  # decisions until the opponent escapes

NOTHING, BOLT, WAVE = range(3)  # a bolt is dodged sideways, and a wave along the floor is jumped
FLIGHT_TIME = 6  # decisions from an attack's launch to its impact
BOLT_RADIUS = 0.8
WOUND_PENALTY = 0.2  # subtracted from the reward per hit taken; a kill is worth 1

EVENTS = ("kills", "damage", "missed", "appeared", "wounds", "escaped")
KILLS, DEALT, MISSED, APPEARED, WOUNDS, ESCAPED = range(len(EVENTS))

_PLAYER = ("x", "y", "velocity_x", "velocity_y", "yaw", "pitch")
_OPPONENT = ("opponent_x", "opponent_y", "opponent_z", "sidestep", "health")
_ATTACK = ("from_x", "from_y", "to_x", "to_y")
# `pause` is 0 while an opponent is present, and `age` counts the decisions since it spawned.
_COUNTS = ("decisions", "airborne", "reload", "pause", "age", "attack", "flight")
WORLD = np.dtype(
    [(name, np.float64) for name in _PLAYER + _OPPONENT + _ATTACK]
    + [(name, np.int64) for name in _COUNTS]
)


@numba.njit(cache=True)
def reset_worlds(worlds: np.ndarray, random_states: np.ndarray, area_mask: np.ndarray) -> None:
    """Start an episode in the worlds selected by `area_mask`, which must be all zeros."""
    for area in np.flatnonzero(area_mask):
        worlds[area].yaw = _sample_between((-180.0, 180.0), random_states[area])
        worlds[area].pause = int(_sample_between(SPAWN_DELAYS, random_states[area]))


@numba.njit(cache=True)
def step_worlds(
    worlds: np.ndarray, random_states: np.ndarray, continuous: np.ndarray, discrete: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate one decision from `continuous` [areas, 2] and `discrete` [areas, 4].

    Return the rewards [areas] and the events [EVENTS, areas]. A shot is fired after the decision's
    turn and before any movement. The reward is the damage dealt, so a kill totals 1.
    """
    events = np.zeros((len(EVENTS), len(worlds)), np.float32)
    for area, world in enumerate(worlds):
        random_state, area_events = random_states[area], events[:, area]
        world.decisions += 1
        world.yaw = wrap_degrees(
            world.yaw + clamp_magnitude(continuous[area, YAW], 1.0) * YAW_DEGREES
        )
        world.pitch = clamp_magnitude(
            world.pitch + clamp_magnitude(continuous[area, PITCH], 1.0) * PITCH_DEGREES, MAX_PITCH
        )
        if discrete[area, FIRE] and not world.reload:
            world.reload = RELOAD
            damage = min(_compute_shot_damage(world, random_state), world.health)
            world.health -= damage
            area_events[DEALT], area_events[MISSED] = damage, damage == 0
        world.reload = max(world.reload - 1, 0)
        _move_player(world, discrete[area])
        area_events[WOUNDS] = _step_attack(world)
        _step_opponent(world, random_state, area_events)
    return events[DEALT] - np.float32(WOUND_PENALTY) * events[WOUNDS], events


@numba.njit(cache=True, inline="always")
def clamp_magnitude(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@numba.njit(cache=True, inline="always")
def wrap_degrees(degrees: float) -> float:
    return (degrees + 180) % 360 - 180


@numba.njit(cache=True)
def compute_aim_offset(world: np.record) -> tuple[float, float, float]:
    """The opponent's (left, up) offset from the crosshair and its angular radius, in degrees."""
    x, y = world.opponent_x - world.x, world.opponent_y - world.y
    distance = math.hypot(x, y)
    left = wrap_degrees(math.degrees(math.atan2(y, x)) - world.yaw)
    up = (
        math.degrees(math.atan2(world.opponent_z - JUMP_HEIGHTS[world.airborne], distance))
        - world.pitch
    )
    return left, up, math.degrees(math.atan2(OPPONENT_RADIUS, distance))


@numba.njit(cache=True)
def _sample_between(limits: tuple[float, float], random_state: np.ndarray) -> float:
    return limits[0] + (limits[1] - limits[0]) * sample_uniform(random_state)


@numba.njit(cache=True)
def _compute_shot_damage(world: np.record, random_state: np.ndarray) -> float:
    if world.pause:
        return 0.0
    left, up, radius = compute_aim_offset(world)
    if world.airborne:
        left += _sample_between((-AIR_SCATTER, AIR_SCATTER), random_state)
        up += _sample_between((-AIR_SCATTER, AIR_SCATTER), random_state)
    return DAMAGE * max(1 - math.hypot(left, up) / (SPREAD * radius), 0.0)


@numba.njit(cache=True)
def _move_player(world: np.record, discrete: np.ndarray) -> None:
    """In the air, the player keeps the velocity of the take-off."""
    if world.airborne:
        world.airborne -= 1
    else:
        forward, left = DIRECTIONS[discrete[MOVE]], DIRECTIONS[discrete[STRAFE]]
        speed = RUN_SPEED if forward or left else 0.0
        direction = math.radians(world.yaw) + math.atan2(left, forward)
        world.velocity_x += VELOCITY_SMOOTHING * (speed * math.cos(direction) - world.velocity_x)
        world.velocity_y += VELOCITY_SMOOTHING * (speed * math.sin(direction) - world.velocity_y)
        if discrete[JUMP]:
            world.airborne = len(JUMP_HEIGHTS) - 1
    world.x = clamp_magnitude(world.x + world.velocity_x, ROOF)
    world.y = clamp_magnitude(world.y + world.velocity_y, ROOF)


@numba.njit(cache=True)
def compute_bolt_offset(world: np.record) -> float:
    """The player's signed distance from the attack's trajectory, positive left when facing it."""
    x, y = world.from_x - world.to_x, world.from_y - world.to_y
    return ((world.y - world.to_y) * x - (world.x - world.to_x) * y) / max(math.hypot(x, y), 1e-9)


@numba.njit(cache=True)
def _step_attack(world: np.record) -> bool:
    """Advance the attack, even if its opponent has died; return whether the player is hit."""
    if world.attack == NOTHING:
        return False
    world.flight -= 1
    if world.flight:
        return False
    attack, world.attack = world.attack, NOTHING
    return abs(compute_bolt_offset(world)) < BOLT_RADIUS if attack == BOLT else not world.airborne


@numba.njit(cache=True)
def _step_opponent(world: np.record, random_state: np.ndarray, area_events: np.ndarray) -> None:
    if world.pause:
        world.pause -= 1
        if not world.pause:
            _spawn_opponent(world, random_state)
            area_events[APPEARED] = 1
        return
    world.age += 1
    area_events[KILLS] = world.health == 0
    if area_events[KILLS] or world.age == OPPONENT_LIFETIME:
        area_events[ESCAPED] = 1 - area_events[KILLS]
        world.pause = int(_sample_between(SPAWN_DELAYS, random_state))
        return
    if sample_uniform(random_state) < REVERSAL_PROBABILITY:
        world.sidestep = -world.sidestep
    bearing = math.atan2(world.opponent_y - world.y, world.opponent_x - world.x)
    world.opponent_x -= world.sidestep * math.sin(bearing)
    world.opponent_y += world.sidestep * math.cos(bearing)
    if world.age % ATTACK_INTERVAL == 0:
        world.attack = BOLT if sample_uniform(random_state) < 0.5 else WAVE
        world.flight = FLIGHT_TIME
        world.from_x, world.from_y = world.opponent_x, world.opponent_y
        world.to_x, world.to_y = world.x, world.y


@numba.njit(cache=True)
def _spawn_opponent(world: np.record, random_state: np.ndarray) -> None:
    bearing_offset = math.copysign(
        _sample_between(BEARINGS, random_state), sample_uniform(random_state) - 0.5
    )
    bearing = math.radians(world.yaw + bearing_offset)
    distance = _sample_between(DISTANCES, random_state)
    world.opponent_x = world.x + distance * math.cos(bearing)
    world.opponent_y = world.y + distance * math.sin(bearing)
    world.opponent_z = distance * math.tan(math.radians(_sample_between(ELEVATIONS, random_state)))
    world.sidestep = math.copysign(SIDESTEP, sample_uniform(random_state) - 0.5)
    world.age, world.health = 0, 1.0
