"""A random game that exercises the whole protocol, and helpers for protocol tests."""

import contextlib
import threading

import numpy as np
from mlagents_envs.base_env import (
    ActionSpec,
    BaseEnv,
    BehaviorSpec,
    DecisionSteps,
    ObservationType,
    TerminalSteps,
)

from abcrl.games.lockstep import make_sensor_spec
from abcrl.games.protocol.ports import find_free_port
from abcrl.games.trainer_client import play_for_trainer

GOAL = make_sensor_spec("Goal", 2)._replace(observation_type=ObservationType.GOAL_SIGNAL)
SPECS = {
    "Striker?team=0": BehaviorSpec(
        [make_sensor_spec("Buffer", 5, 8), GOAL], ActionSpec(2, (3, 200))
    ),
    "Striker?team=1": BehaviorSpec([make_sensor_spec("Grid", 2, 4, 5)], ActionSpec(40, ())),
    "Gardién?team=1": BehaviorSpec(
        [
            make_sensor_spec("Camera", 3, 6, 7),
            make_sensor_spec("CameraGrey", 1, 6, 7),
            make_sensor_spec("CameraStack", 4, 6, 7),
        ],
        ActionSpec(0, (2,)),
    ),
}


class RandomGame(BaseEnv):
    """Agents of several behaviors decide and finish at random steps. Records steps and actions."""

    behavior_specs = SPECS

    def __init__(self):
        self.generator = np.random.default_rng(0)
        self.sent, self.actions, self.closed = [], [], False

    def reset(self):
        self.step()

    def step(self):
        self.steps = {name: self._sample_steps(spec) for name, spec in SPECS.items()}
        if any(len(steps) for pair in self.steps.values() for steps in pair):
            self.sent.append(self.steps)

    def get_steps(self, name):
        return self.steps[name]

    def set_actions(self, name, action):
        self.actions.append((len(self.sent), name, action))

    def set_action_for_agent(self, name, agent_id, action):
        raise NotImplementedError

    def close(self):
        self.closed = True

    def _sample_steps(self, spec):
        random = self.generator.random
        decision_count, terminal_count = self.generator.choice([0, 0, 0, 1, 5], 2)
        masks = [
            random((decision_count, size)) < 0.3 for size in spec.action_spec.discrete_branches
        ]
        return (
            DecisionSteps(
                action_mask=masks or None, **self._sample_agent_fields(spec, decision_count)
            ),
            TerminalSteps(
                interrupted=random(terminal_count) < 0.5,
                **self._sample_agent_fields(spec, terminal_count),
            ),
        )

    def _sample_agent_fields(self, spec, agent_count):
        def sample_floats(*shape):
            return self.generator.integers(-2, 3, (agent_count, *shape)).astype(np.float32) / 3

        return {
            "obs": [
                self.generator.integers(256, size=(agent_count, *sensor.shape), dtype=np.uint8)
                if sensor.name.startswith("Camera")
                else sample_floats(*sensor.shape)
                for sensor in spec.observation_specs
            ],
            "reward": sample_floats(),
            "agent_id": self.generator.permutation([0, 1, 300, 2**31 - 1, -7])[:agent_count],
            "group_id": self.generator.integers(3, size=agent_count),
            "group_reward": sample_floats(),
        }


@contextlib.contextmanager
def run_game_client(open_game):
    """Yield the port that a game connects to from a thread. The game must have quit on exit."""
    port = find_free_port()
    thread = threading.Thread(target=play_for_trainer, args=(open_game, port, 60), daemon=True)
    thread.start()
    yield port
    thread.join(20)
    assert not thread.is_alive()


def assert_same_steps(actual, expected):
    """Images may be uint8 on one side and floats in [0, 1] on the other."""
    for actual_steps, expected_steps in zip(actual, expected, strict=True):
        for key in ("reward", "agent_id", "group_id", "group_reward", "interrupted"):
            np.testing.assert_array_equal(
                getattr(actual_steps, key, None), getattr(expected_steps, key, None)
            )
        for actual_array, expected_array in zip(actual_steps.obs, expected_steps.obs, strict=True):
            actual_array, expected_array = (
                array / np.float32(255) if array.dtype == np.uint8 else array
                for array in (actual_array, expected_array)
            )
            np.testing.assert_array_equal(actual_array, expected_array)
    if len(actual[0]):
        for actual_array, expected_array in zip(
            actual[0].action_mask or [], expected[0].action_mask or [], strict=True
        ):
            np.testing.assert_array_equal(actual_array, expected_array)
