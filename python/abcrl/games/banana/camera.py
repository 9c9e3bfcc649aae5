"""Banana Collector's first-person view: sky, floor, walls, and a ball for each agent and banana."""

import math

import numba
import numpy as np

from abcrl.errors import InputError
from abcrl.games.arena.physics import X, Y, compute_wall_distance, to_local, to_world
from abcrl.games.banana.rules import AGENT_COUNT, RADII, TAGS, WALL

PAPER_SIZE = (90, 160)  # height, width
MIN_SIDE, MAX_SIDE = 20, 256  # ML-Agents' default encoder needs 20
HALF_VIEW = 1.0  # the tangent of half the horizontal field of view, which is 90 degrees
EYE_HEIGHT = 2.0
WALL_HEIGHT = 5.0
NEAR_PLANE = 0.5  # nothing closer is drawn

SKY = np.array([150, 190, 225], np.uint8)
FLOOR = np.array([58, 84, 66], np.uint8)
WALL_COLOURS = np.array([[150, 140, 130], [120, 112, 104]], np.uint8)  # east-west, north-south
COLOURS = np.array([[244, 241, 234], [255, 210, 40], [30, 70, 255]], np.uint8)  # by tag


def get_image_size(camera: bool | int) -> tuple[int, int]:
    """The (height, width) selected by the `camera` option."""
    if camera is True:
        return PAPER_SIZE
    if not MIN_SIDE <= camera <= MAX_SIDE:
        raise InputError(f"camera={camera}: give a size of {MIN_SIDE} to {MAX_SIDE} pixels.")
    return camera, camera


@numba.njit(cache=True)
def render_cameras(arenas: np.ndarray, height: int, width: int) -> np.ndarray:
    """Every agent's camera image: uint8 [agents, 3, height, width]."""
    images = np.empty((len(arenas) * AGENT_COUNT, 3, height, width), np.uint8)
    focal_length = width / 2 / HALF_VIEW
    for image_index in range(len(images)):
        arena, agent_index = arenas[image_index // AGENT_COUNT], image_index % AGENT_COUNT
        _draw_background(images[image_index], arena[agent_index], focal_length)
        _draw_entities(images[image_index], arena, agent_index, focal_length)
    return images


@numba.njit(cache=True)
def _draw_background(image: np.ndarray, agent: np.ndarray, focal_length: float) -> None:
    _, height, width = image.shape
    tops, bottoms = np.empty(width, np.int16), np.empty(width, np.int16)
    colours = np.empty((3, width), np.uint8)
    for column in range(width):
        x, y = to_world(agent, 1.0, (width / 2 - column - 0.5) / focal_length)
        distance_x = compute_wall_distance(agent[X], x, WALL)
        distance_y = compute_wall_distance(agent[Y], y, WALL)
        scale = focal_length / min(distance_x, distance_y)
        tops[column] = _to_pixel_index(height / 2 - (WALL_HEIGHT - EYE_HEIGHT) * scale, height)
        bottoms[column] = _to_pixel_index(height / 2 + EYE_HEIGHT * scale, height)
        for channel in range(3):
            colours[channel, column] = WALL_COLOURS[int(distance_y < distance_x), channel]
    for channel in range(3):
        sky, floor, walls = SKY[channel], FLOOR[channel], colours[channel]
        for row in range(height):
            pixels, row_int16 = image[channel, row], np.int16(row)
            for column in range(width):
                wall = walls[column]
                below_sky = wall if row_int16 < bottoms[column] else floor
                pixels[column] = sky if row_int16 < tops[column] else below_sky


@numba.njit(cache=True)
def _draw_entities(
    image: np.ndarray, arena: np.ndarray, agent_index: int, focal_length: float
) -> None:
    """Draw from far to near (painter's algorithm), so that near entities occlude far ones."""
    _, height, width = image.shape
    agent, forward, left = arena[agent_index], np.empty(len(arena)), np.empty(len(arena))
    for entity in range(len(arena)):
        x, y = arena[entity, X] - agent[X], arena[entity, Y] - agent[Y]
        forward[entity], left[entity] = to_local(agent, x, y)
    visible = np.flatnonzero((forward > NEAR_PLANE) & (np.abs(left) < forward * HALF_VIEW + RADII))
    for entity in visible[np.argsort(-forward[visible])]:
        scale = focal_length / forward[entity]
        x, y = width / 2 - left[entity] * scale, height / 2 + (EYE_HEIGHT - RADII[entity]) * scale
        radius = RADII[entity] * scale
        for row in range(_to_pixel_index(y - radius, height), _to_pixel_index(y + radius, height)):
            half_chord = math.sqrt(max(0.0, radius * radius - (row + 0.5 - y) ** 2))
            start = _to_pixel_index(x - half_chord, width)
            end = _to_pixel_index(x + half_chord, width)
            for channel in range(3):
                image[channel, row, start:end] = COLOURS[TAGS[entity], channel]


@numba.njit(cache=True, inline="always")
def _to_pixel_index(position: float, size: int) -> int:
    """The first pixel whose centre lies beyond a position, from 0 to `size`."""
    return min(max(int(position + 0.5), 0), size)
