"""Banana Collector as an ML-Agents environment."""

from typing import ClassVar

import numpy as np

from abcrl.games.arena.game import ArenaGame, make_ray_sensor_spec
from abcrl.games.arena.physics import cast_rays, compute_local_velocities
from abcrl.games.banana import rules
from abcrl.games.banana.camera import get_image_size, render_cameras
from abcrl.games.built_in import Sprite
from abcrl.games.lockstep import make_sensor_spec


class Banana(ArenaGame):
    """Eat yellow bananas and avoid blue ones."""

    behavior = "Banana"
    agents_per_area = rules.AGENT_COUNT
    decisions_per_episode = rules.EPISODE_LENGTH
    wall = rules.WALL
    tags = rules.TAGS
    sprites: ClassVar = [
        Sprite("arrow", "#f4f1ea", 4.0, 3.0),
        Sprite("circle", "#ffd23f", 2 * rules.BANANA_RADIUS, 2 * rules.BANANA_RADIUS),
        Sprite("circle", "#4d8dff", 2 * rules.BANANA_RADIUS, 2 * rules.BANANA_RADIUS),
    ]
    background = "#1f2d27"

    def __init__(
        self,
        areas: int = 1,
        seed: int = 0,
        *,
        continuous: bool = False,
        dial: bool = False,
        camera: bool | int = False,
    ) -> None:
        """`camera` replaces the sensors with the paper's image (True) or a square of that side."""
        self._image_size = None if camera is False else get_image_size(camera)
        if self._image_size:
            sensors = [make_sensor_spec("CameraSensor", 3, *self._image_size)]
        else:
            sensors = [make_ray_sensor_spec(rules.TAGS), make_sensor_spec("VectorSensor_size2", 2)]
        super().__init__(areas, seed, sensors, continuous, dial)
        self._no_deaths = np.zeros(areas, bool)

    def _reset_arena(self, arena: np.ndarray, random_state: np.ndarray) -> None:
        rules.reset_arena(arena, random_state)

    def _step_arenas(self, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return rules.step_arenas(self._arenas, self._random_states, axes), self._no_deaths

    def _read_sensors(self, arenas: np.ndarray) -> list[np.ndarray]:
        if self._image_size:
            return [render_cameras(arenas, *self._image_size)]
        return [
            cast_rays(arenas, rules.AGENT_COUNT, rules.TAGS, rules.RADII, rules.WALL),
            compute_local_velocities(arenas, rules.AGENT_COUNT, rules.THRUST),
        ]
