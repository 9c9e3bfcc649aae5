"""The actions, episodes and scene of an arena game."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from mlagents_envs.base_env import ActionSpec, ActionTuple, BehaviorSpec, ObservationSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.games.arena import physics
from abcrl.games.arena.physics import FACING_X, FACING_Y, X, Y
from abcrl.games.built_in import BuiltInGame, Key, Scene, Sprite
from abcrl.games.lockstep import LockstepGame, make_sensor_spec
from abcrl.specs.sensors import SLIDER_SENSORS, add_component_sensors

MOVE, TURN = range(2)  # the branches, or the continuous actions
_AXIS_VALUES = np.array([0, 1, -1], np.float32)  # the continuous equivalent of each branch action
_DEGREES = float(physics.TURN_DEGREES * physics.STEPS_PER_DECISION)
_KEYS = {
    ("up", "w"): (MOVE, 1),
    ("down", "s"): (MOVE, 2),
    ("left", "a"): (TURN, 1),
    ("right", "d"): (TURN, 2),
}


def make_ray_sensor_spec(tags: np.ndarray) -> ObservationSpec:
    """The spec of `physics.cast_rays`' output, for entities with `tags` plus the walls."""
    tag_count = len(set(tags)) + 1
    return make_sensor_spec("RayPerceptionSensor", len(physics.RAYS) * (tag_count + 2))


class ArenaGame(LockstepGame, BuiltInGame):
    """All the agents of an arena start and end their episodes together."""

    decisions_per_episode: ClassVar[int]
    wall: ClassVar[float]
    tags: ClassVar[np.ndarray]  # [entities]; a tag is also the entity's sprite index
    sprites: ClassVar[list[Sprite]]
    background: ClassVar[str]

    def __init__(
        self, areas: int, seed: int, sensors: list[ObservationSpec], continuous: bool, dial: bool
    ) -> None:
        agent_count = areas * self.agents_per_area
        spec = BehaviorSpec(sensors, ActionSpec(2, ()) if continuous else ActionSpec(0, (3, 3)))
        super().__init__(self.behavior, add_component_sensors(spec) if dial else spec, agent_count)
        self.human_like = HumanLike(
            turn=Turn(continuous=TURN, degrees=[_DEGREES])
            if continuous
            else Turn(branch=TURN, degrees=(_AXIS_VALUES * _DEGREES).tolist()),
            decisions_per_second=1 / (physics.STEP_SECONDS * physics.STEPS_PER_DECISION),
        )
        self.keys = {
            name: Key(not continuous, index, float(_AXIS_VALUES[action]) if continuous else action)
            for names, (index, action) in _KEYS.items()
            for name in names
        }
        self._continuous, self._dial = continuous, dial
        self._arenas = np.zeros((areas, len(self.tags), 6))
        self._random_states = physics.make_random_states(seed, areas)
        self._decisions_left = np.zeros(areas, np.int64)

    @abstractmethod
    def _reset_arena(self, arena: np.ndarray, random_state: np.ndarray) -> None:
        """Initialize one arena [entities, 6] in place for a new episode."""

    @abstractmethod
    def _step_arenas(self, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Simulate one decision from `axes` [agents, 2]; return rewards [agents], died [areas]."""

    @abstractmethod
    def _read_sensors(self, arenas: np.ndarray) -> list[np.ndarray]:
        """The observations of the agents in `arenas`, one array per sensor."""

    def get_scene(self, area: int = 0) -> Scene:
        bounds = (-self.wall, -self.wall, self.wall, self.wall)
        static_poses = np.zeros((0, 4), np.float32)
        return Scene(bounds, self.background, self.sprites, static_poses, 2 * self.wall)

    def get_poses(self, area: int = 0) -> np.ndarray:
        arena = self._arenas[area]
        headings = np.degrees(np.arctan2(arena[:, FACING_Y], arena[:, FACING_X]))
        return np.column_stack([self.tags, arena[:, X], arena[:, Y], headings]).astype(np.float32)

    def _reset_episodes(self) -> None:
        self._reset_areas(np.ones(len(self._arenas), bool))
        self._request_decisions(self._get_observations(self._arenas))

    def _apply_actions(self, actions: ActionTuple) -> None:
        axes = actions.continuous if self._continuous else _AXIS_VALUES.take(actions.discrete)
        rewards, died = self._step_arenas(np.ascontiguousarray(axes))
        self._decisions_left -= 1
        done = died | (self._decisions_left == 0)
        if np.count_nonzero(done):
            done_agents, interrupted = np.repeat([done, ~died], self.agents_per_area, axis=1)
            self._end_episodes(
                done_agents, self._get_observations(self._arenas[done]), rewards, interrupted
            )
            self._reset_areas(done)
        self._request_decisions(self._get_observations(self._arenas), rewards)

    def _reset_areas(self, area_mask: np.ndarray) -> None:
        self._decisions_left[area_mask] = self.decisions_per_episode
        for area in np.flatnonzero(area_mask):
            self._reset_arena(self._arenas[area], self._random_states[area])

    def _get_observations(self, arenas: np.ndarray) -> list[np.ndarray]:
        observations = self._read_sensors(arenas)
        if self._dial:
            agent_count = len(observations[0])
            observations += [
                np.zeros((agent_count, *sensor.shape), np.float32) for sensor in SLIDER_SENSORS
            ]
        return observations
