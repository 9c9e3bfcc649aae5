"""The duel's observations. They do not predict when or where the next opponent spawns."""

import math

import numba
import numpy as np

from abcrl.games.duel import rules
from abcrl.games.duel.rules import clamp_magnitude

HALF_VIEW = 50.0  # degrees. Beyond it, only the opponent's side is observed.
FINE = 8.0  # the scale, in degrees, of the high-resolution aim features

# Indices into the observation vector.
PRESENT, LEFT, UP, FINE_LEFT, FINE_UP, RADIUS, SIDESTEP, ATTACK_PHASE = range(8)
BOLT, WAVE, ATTACK_PROGRESS, BOLT_OFFSET = range(8, 12)
PITCH, HEIGHT, RELOAD, SPEED_AHEAD, SPEED_LEFT, CENTRE_AHEAD, CENTRE_LEFT = range(12, 19)
SIZE = 19


@numba.njit(cache=True)
def compute_observations(worlds: np.ndarray) -> np.ndarray:
    """float32 [areas, SIZE], each number within about ±1."""
    observations = np.zeros((len(worlds), SIZE), np.float32)
    for area, world in enumerate(worlds):
        if not world.pause:
            _observe_opponent(world, observations[area])
        if world.attack != rules.NOTHING:
            _observe_attack(world, observations[area])
        _observe_player(world, observations[area])
    return observations


@numba.njit(cache=True)
def _observe_opponent(world: np.record, observation: np.ndarray) -> None:
    left, up, radius = rules.compute_aim_offset(world)
    observation[PRESENT], observation[LEFT] = 1, clamp_magnitude(left / HALF_VIEW, 1.0)
    if abs(left) < HALF_VIEW:
        observation[UP] = clamp_magnitude(up / HALF_VIEW, 1.0)
        observation[FINE_LEFT], observation[FINE_UP] = math.tanh(left / FINE), math.tanh(up / FINE)
        observation[RADIUS] = min(radius / FINE, 1.0)
        observation[SIDESTEP] = world.sidestep / rules.SIDESTEP
        observation[ATTACK_PHASE] = world.age % rules.ATTACK_INTERVAL / rules.ATTACK_INTERVAL


@numba.njit(cache=True)
def _observe_attack(world: np.record, observation: np.ndarray) -> None:
    observation[BOLT], observation[WAVE] = world.attack == rules.BOLT, world.attack == rules.WAVE
    observation[ATTACK_PROGRESS] = 1 - world.flight / rules.FLIGHT_TIME
    observation[BOLT_OFFSET] = observation[BOLT] * clamp_magnitude(
        rules.compute_bolt_offset(world) / 2, 1.0
    )


@numba.njit(cache=True)
def _observe_player(world: np.record, observation: np.ndarray) -> None:
    observation[PITCH] = world.pitch / rules.MAX_PITCH
    observation[HEIGHT] = rules.JUMP_HEIGHTS[world.airborne]
    observation[RELOAD] = world.reload / rules.RELOAD
    to_local = np.exp(-1j * math.radians(world.yaw))
    speed = complex(world.velocity_x, world.velocity_y) * to_local / rules.RUN_SPEED
    centre = -complex(world.x, world.y) * to_local / rules.ROOF
    observation[SPEED_AHEAD], observation[SPEED_LEFT] = speed.real, speed.imag
    observation[CENTRE_AHEAD], observation[CENTRE_LEFT] = centre.real, centre.imag
