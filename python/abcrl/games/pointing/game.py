"""Pointing as an ML-Agents environment."""

from typing import ClassVar

import numpy as np
from mlagents_envs.base_env import ActionSpec, ActionTuple, BehaviorSpec

from abcrl.config.human_like import ControlSettings, HumanLike
from abcrl.games.arena.physics import make_random_states
from abcrl.games.built_in import BuiltInGame, Mouse, Scene, Sprite
from abcrl.games.lockstep import LockstepGame, make_sensor_spec
from abcrl.games.pointing import rules
from abcrl.specs.sensors import add_component_sensors

SPEC = BehaviorSpec(
    [make_sensor_spec(f"VectorSensor_size{rules.OBSERVATION_SIZE}", rules.OBSERVATION_SIZE)],
    ActionSpec(2, (2,)),
)
_WIDTH, _HEIGHT = rules.SCREEN_SIZE
# Sprite 0 is the cursor. A sprite has a fixed size, so the target has one for each radius.
_SPRITES = [
    Sprite("circle", "#f4f1ea", 20, 20),
    *(
        Sprite("circle", "#f2542d", 2 * radius, 2 * radius)
        for radius in range(rules.MIN_RADIUS, rules.MAX_RADIUS + 1)
    ),
]
_SCENE = Scene((0, 0, _WIDTH, _HEIGHT), "#1c2028", _SPRITES, np.zeros((0, 4), np.float32), _WIDTH)


class Pointing(LockstepGame, BuiltInGame):
    """Click each disc. A click, hit or miss, replaces it. All areas share one episode clock."""

    behavior = "Pointing"
    agents_per_area: ClassVar[int] = 1
    mouse = Mouse(axes=(0, 1), max_move=rules.MAX_MOVE, button_branch=0)

    def __init__(self, areas: int = 1, seed: int = 0, *, dial: bool = False) -> None:
        super().__init__(self.behavior, add_component_sensors(SPEC) if dial else SPEC, areas)
        self.human_like = HumanLike(
            decisions_per_second=rules.DECISIONS_PER_SECOND,
            controls={
                "mouse": ControlSettings(continuous=[0, 1]),
                "click": ControlSettings(branch=0),
            },
        )
        self.keys = {}
        self._states = np.zeros((areas, rules.STATE_SIZE))
        self._random_states = make_random_states(seed, areas)
        self._decision_count = 0
        self._clicks = self._hits = np.zeros(areas, bool)

    def get_scene(self, area: int = 0) -> Scene:
        return _SCENE

    def get_poses(self, area: int = 0) -> np.ndarray:
        return _compute_poses(self._states[area])

    def predict_poses(self, actions: ActionTuple) -> np.ndarray:
        states, no_clicks = self._states[:1].copy(), np.zeros(1, bool)
        rules.step_states(states, self._random_states, actions.continuous, no_clicks)
        return _compute_poses(states[0])

    def get_events(self) -> dict[str, np.ndarray]:
        return {
            "hits": self._hits.astype(np.float32),
            "missed": (self._clicks & ~self._hits).astype(np.float32),
        }

    def _reset_episodes(self) -> None:
        self._clicks = self._hits = np.zeros_like(self._hits)
        self._reset_areas()
        self._request_decisions(self._get_observations())

    def _apply_actions(self, actions: ActionTuple) -> None:
        self._clicks = actions.discrete[:, 0] == 1
        self._hits = rules.step_states(
            self._states,
            self._random_states,
            np.ascontiguousarray(actions.continuous),
            self._clicks,
        )
        rewards = rules.compute_rewards(self._clicks, self._hits)
        self._decision_count += 1
        if self._decision_count == rules.EPISODE_LENGTH:
            done = np.ones(len(self._states), bool)
            self._end_episodes(done, self._get_observations(), rewards, interrupted=done)
            self._reset_areas()
        self._request_decisions(self._get_observations(), rewards)

    def _reset_areas(self) -> None:
        self._decision_count = 0
        rules.reset_states(self._states, self._random_states)

    def _get_observations(self) -> list[np.ndarray]:
        zeros = [
            np.zeros((len(self._states), *sensor.shape), np.float32)
            for sensor in self._spec.observation_specs[1:]
        ]
        return [rules.compute_observations(self._states), *zeros]


def _compute_poses(state: np.ndarray) -> np.ndarray:
    """The cursor and the target. A pose's y is upwards, and a state's downwards."""
    cursor_x, cursor_y, target_x, target_y, _, _, radius = state
    poses = [
        (0, cursor_x, _HEIGHT - cursor_y, 0),
        (1 + radius - rules.MIN_RADIUS, target_x, _HEIGHT - target_y, 0),
    ]
    return np.array(poses, np.float32)
