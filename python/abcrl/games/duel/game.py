"""The duel as an ML-Agents environment."""

from typing import ClassVar

import numpy as np
from mlagents_envs.base_env import ActionSpec, ActionTuple, BehaviorSpec

from abcrl.config.human_like import ControlSettings, HumanLike, Turn
from abcrl.games.arena.physics import make_random_states
from abcrl.games.built_in import BuiltInGame, Key, Scene
from abcrl.games.duel import rendering, rules, sensors
from abcrl.games.lockstep import LockstepGame, make_sensor_spec
from abcrl.specs.sensors import add_component_sensors

_KEY_AIM = 4.0  # degrees that an arrow key turns per decision: less than an opponent's width
_KEYS = {
    "left": Key(False, rules.YAW, _KEY_AIM / rules.YAW_DEGREES),
    "right": Key(False, rules.YAW, -_KEY_AIM / rules.YAW_DEGREES),
    "up": Key(False, rules.PITCH, _KEY_AIM / rules.PITCH_DEGREES),
    "down": Key(False, rules.PITCH, -_KEY_AIM / rules.PITCH_DEGREES),
    "w": Key(True, rules.MOVE, 1),
    "s": Key(True, rules.MOVE, 2),
    "a": Key(True, rules.STRAFE, 1),
    "d": Key(True, rules.STRAFE, 2),
    "f": Key(True, rules.FIRE, 1),
    "space": Key(True, rules.JUMP, 1),
}


class Duel(LockstepGame, BuiltInGame):
    """Shoot each opponent before it shoots back, and dodge what it does fire."""

    behavior = "Duel"
    agents_per_area: ClassVar[int] = 1

    def __init__(self, areas: int = 1, seed: int = 0, *, dial: bool = False) -> None:
        observation = make_sensor_spec(f"VectorSensor_size{sensors.SIZE}", sensors.SIZE)
        spec = BehaviorSpec([observation], ActionSpec(2, (3, 3, 2, 2)))
        super().__init__(self.behavior, add_component_sensors(spec) if dial else spec, areas)
        self.human_like = HumanLike(
            turn=Turn(continuous=rules.YAW, degrees=[rules.YAW_DEGREES]),
            decisions_per_second=rules.DECISIONS_PER_SECOND,
            controls={
                "pitch": ControlSettings(continuous=[rules.PITCH]),
                "move": ControlSettings(branch=rules.MOVE),
                "strafe": ControlSettings(branch=rules.STRAFE, directions=list(rules.DIRECTIONS)),
                "fire": ControlSettings(branch=rules.FIRE),
                "jump": ControlSettings(branch=rules.JUMP),
            },
        )
        self.keys = _KEYS
        self._worlds = np.zeros(areas, rules.WORLD)
        self._random_states = make_random_states(seed, areas)
        self._events = np.zeros((len(rules.EVENTS), areas), np.float32)

    def get_scene(self, area: int = 0) -> Scene:
        return rendering.SCENE

    def get_poses(self, area: int = 0) -> np.ndarray:
        return rendering.compute_poses(self._worlds[area])

    def get_events(self) -> dict[str, np.ndarray]:
        """`appeared` belongs to the decision before the first that observes the opponent."""
        return dict(zip(rules.EVENTS, self._events, strict=True))

    def _reset_episodes(self) -> None:
        self._events = np.zeros_like(self._events)
        self._reset_areas(np.ones(len(self._worlds), bool))
        self._request_decisions(self._get_observations(self._worlds))

    def _apply_actions(self, actions: ActionTuple) -> None:
        continuous, discrete = map(np.ascontiguousarray, (actions.continuous, actions.discrete))
        rewards, self._events = rules.step_worlds(
            self._worlds, self._random_states, continuous, discrete
        )
        done = self._worlds["decisions"] == rules.EPISODE_LENGTH
        if np.count_nonzero(done):
            self._end_episodes(
                done, self._get_observations(self._worlds[done]), rewards, interrupted=done
            )
            self._reset_areas(done)
        self._request_decisions(self._get_observations(self._worlds), rewards)

    def _reset_areas(self, area_mask: np.ndarray) -> None:
        self._worlds[area_mask] = 0
        rules.reset_worlds(self._worlds, self._random_states, area_mask)

    def _get_observations(self, worlds: np.ndarray) -> list[np.ndarray]:
        component_sensors = self._spec.observation_specs[1:]
        zeros = [np.zeros((len(worlds), *sensor.shape), np.float32) for sensor in component_sensors]
        return [sensors.compute_observations(worlds), *zeros]
