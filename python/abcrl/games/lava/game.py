"""Lava as an ML-Agents environment."""

from typing import ClassVar

import numpy as np

from abcrl.games.arena.game import ArenaGame, make_ray_sensor_spec
from abcrl.games.arena.physics import cast_rays, compute_local_velocities
from abcrl.games.built_in import Sprite
from abcrl.games.lava import rules
from abcrl.games.lockstep import make_sensor_spec


class Lava(ArenaGame):
    """Reach beacons and keep out of the pools."""

    behavior = "Lava"
    agents_per_area = 1
    decisions_per_episode = rules.EPISODE_LENGTH
    wall = rules.WALL
    tags = rules.TAGS
    sprites: ClassVar = [
        Sprite("arrow", "#f4f1ea", 3.2, 2.4),
        Sprite("circle", "#5ce1c4", 2 * rules.BEACON_RADIUS, 2 * rules.BEACON_RADIUS),
        Sprite("circle", "#f2542d", 2 * rules.POOL_RADIUS, 2 * rules.POOL_RADIUS),
    ]
    background = "#262226"

    def __init__(
        self, areas: int = 1, seed: int = 0, *, continuous: bool = False, dial: bool = False
    ) -> None:
        sensors = [
            make_sensor_spec("Compass", 3),
            make_ray_sensor_spec(rules.TAGS),
            make_sensor_spec("VectorSensor_size2", 2),
        ]
        super().__init__(areas, seed, sensors, continuous, dial)

    def _reset_arena(self, arena: np.ndarray, random_state: np.ndarray) -> None:
        rules.reset_arena(arena, random_state)

    def _step_arenas(self, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return rules.step_arenas(self._arenas, self._random_states, axes)

    def _read_sensors(self, arenas: np.ndarray) -> list[np.ndarray]:
        return [
            rules.compute_compass_readings(arenas),
            cast_rays(arenas, 1, rules.TAGS, rules.RADII, rules.WALL),
            compute_local_velocities(arenas, 1, rules.THRUST),
        ]
