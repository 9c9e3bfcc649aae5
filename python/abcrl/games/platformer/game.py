"""The platformer as an ML-Agents environment."""

from typing import ClassVar

import numba
import numpy as np
from mlagents_envs.base_env import ActionSpec, ActionTuple, BehaviorSpec

from abcrl.config.human_like import HumanLike
from abcrl.errors import InputError
from abcrl.games.built_in import BuiltInGame, Key, Scene
from abcrl.games.lockstep import LockstepGame, make_sensor_spec
from abcrl.games.platformer import rendering, sensors
from abcrl.games.platformer import world as w
from abcrl.games.platformer.levels import generate_level
from abcrl.games.platformer.rules import EVENTS, compute_score, step_world

MAX_LEVELS = 1000
_KEYS = {"left": w.LEFT, "right": w.RIGHT, "up": w.UP, "down": w.DOWN, "space": w.JUMP, "x": w.FIRE}


class Platformer(LockstepGame, BuiltInGame):
    """Run right to the finish. Arenas cycle through `levels` levels, numbered from `level`.

    The game is deterministic: a level is generated from its number, and `seed` is unused.
    """

    behavior = "Platformer"
    agents_per_area: ClassVar[int] = 1

    def __init__(self, areas: int = 1, seed: int = 0, *, level: int = 1, levels: int = 1) -> None:
        if level < 0:
            raise InputError(f"platformer's option 'level' is {level}. Give 0 or more.")
        if not 1 <= levels <= MAX_LEVELS:
            raise InputError(f"platformer's option 'levels' is {levels}. Give 1 to {MAX_LEVELS}.")
        observation = make_sensor_spec(f"VectorSensor_size{sensors.SIZE}", sensors.SIZE)
        spec = BehaviorSpec([observation], ActionSpec.create_discrete((2,) * len(_KEYS)))
        super().__init__(self.behavior, spec, areas)
        # The paper's "useless and conflicted actions": there is nothing to climb.
        illegal = [{w.UP: 1}, {w.LEFT: 1, w.RIGHT: 1}]
        illegal += [{w.DOWN: 1, direction: 1} for direction in (w.LEFT, w.RIGHT)]
        self.human_like = HumanLike(decisions_per_second=w.FRAMES_PER_SECOND, illegal=illegal)
        self.keys = {name: Key(True, branch, 1) for name, branch in _KEYS.items()}
        self.initial_worlds = np.concatenate(
            [generate_level(level + offset) for offset in range(levels)], dtype=w.WORLD
        )
        self._level_indices: np.ndarray = np.arange(areas) % levels
        self._worlds = self.initial_worlds[self._level_indices]
        self._events = np.zeros((len(EVENTS), areas))

    def get_scene(self, area: int = 0) -> Scene:
        return rendering.build_scene(self.initial_worlds[self._level_indices[area]])

    def get_poses(self, area: int = 0) -> np.ndarray:
        return rendering.compute_poses(
            self._worlds[area], self.initial_worlds[self._level_indices[area]]
        )

    def get_events(self) -> dict[str, np.ndarray]:
        return label_events(self._events)

    def _reset_episodes(self) -> None:
        self._level_indices = self._agent_ids % len(self.initial_worlds)
        self._worlds = self.initial_worlds[self._level_indices]
        self._events = np.zeros_like(self._events)
        self._request_decisions([_observe_worlds(self._worlds)])

    def _apply_actions(self, actions: ActionTuple) -> None:
        rewards, self._events = _step_worlds(self._worlds, (actions.discrete != 0).view(np.uint8))
        outcomes = self._worlds["outcome"]
        if (done := outcomes != w.PLAYING).any():
            final_observations = _observe_worlds(self._worlds[done])
            self._end_episodes(done, [final_observations], rewards, outcomes == w.OUT_OF_TIME)
            self._level_indices[done] = (self._level_indices[done] + 1) % len(self.initial_worlds)
            self._worlds[done] = self.initial_worlds[self._level_indices[done]]
        self._request_decisions([_observe_worlds(self._worlds)], rewards)


def label_events(events: np.ndarray) -> dict[str, np.ndarray]:
    """Split `events` [EVENTS, rows] into the dictionary that `get_events` returns."""
    events_by_name = dict(zip(EVENTS, events, strict=True))
    return events_by_name | {"on_ground": events_by_name["on_ground"] > 0}


@numba.njit(cache=True)
def _step_worlds(worlds: np.ndarray, buttons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rewards, events = np.empty(len(worlds), np.float32), np.empty((len(EVENTS), len(worlds)))
    for area, world in enumerate(worlds):
        previous_score = compute_score(world)
        for event, value in enumerate(step_world(world, buttons[area])):
            events[event, area] = value
        rewards[area] = compute_score(world) - previous_score
    return rewards, events


@numba.njit(cache=True)
def _observe_worlds(worlds: np.ndarray) -> np.ndarray:
    observations = np.empty((len(worlds), sensors.SIZE), np.float32)
    for area, world in enumerate(worlds):
        sensors.write_observation(world, observations[area])
    return observations
