import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import batch_space
from mlagents_envs.base_env import ActionSpec, ActionTuple

from abcrl.errors import InputError
from abcrl.games.catalog import open_game
from abcrl.games.gym.spaces import ActionAdapter, ObservationAdapter

NAME = "Gym?team=0"


class Counter(gymnasium.Env):
    """Sums its actions in a reused array. Terminates at a total of 4, truncates at step 3."""

    observation_space = Dict(total=Box(0, 9, (1,)))
    action_space = Discrete(3)

    def __init__(self, reward=1.0):
        self.total, self.reward = np.zeros(1, np.float32), reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.total[0] = self.step_count = 0
        return {"total": self.get_observation()}, {}

    def step(self, action):
        self.total += action
        self.step_count += 1
        return (
            {"total": self.get_observation()},
            self.reward,
            bool(self.total >= 4),
            self.step_count == 3,
            {},
        )

    def get_observation(self):
        return self.total


class CopyingCounter(Counter):
    def get_observation(self):
        return self.total.copy()


@pytest.fixture
def register_counter():
    yield lambda **options: gymnasium.register("Counter-v0", disable_env_checker=True, **options)
    del gymnasium.registry["Counter-v0"]


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_gym_episodes_match_across_autoreset_modes(register_counter, mode):
    def make_vector_env(num_envs):
        return SyncVectorEnv([CopyingCounter] * num_envs, autoreset_mode=mode)

    register_counter(entry_point=Counter, vector_entry_point=mode and make_vector_env)
    game, history = open_game("gym:Counter-v0", areas=3), {0: [], 1: [], 2: []}
    for _ in range(8):
        game.step()
        decision_steps, terminal_steps = game.get_steps(NAME)
        for step in terminal_steps.values():
            cause = "time" if step.interrupted else "death"
            history[step.agent_id].append((step.obs[0][0], step.reward, cause))
        for step in decision_steps.values():
            history[step.agent_id].append((step.obs[0][0], step.reward))
        game.set_actions(NAME, ActionTuple(discrete=decision_steps.agent_id[:, None]))
    assert history[1][:8] == [(0, 0), (1, 1), (2, 1), (3, 1, "time")] * 2
    assert history[2][:6] == [(0, 0), (2, 1), (4, 1, "death")] * 2


def test_gym_nan_reward_names_agent(register_counter):
    register_counter(entry_point=Counter, kwargs={"reward": np.nan})
    game = open_game("gym:Counter-v0")
    game.reset()
    with pytest.raises(InputError, match="agent 0: its reward is nan"):
        game.step()


def test_gym_unversioned_id_selects_latest():
    assert open_game("gym:CartPole")._envs.spec.id == "CartPole-v1"


def test_gym_imports_module_from_working_directory(tmp_path, monkeypatch):
    (tmp_path / "my_pendulum.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Mine-v0', 'gymnasium.envs.classic_control:PendulumEnv')\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    game = open_game("gym:my_pendulum:Mine-v0")
    assert game.behavior_specs[NAME].action_spec == ActionSpec(1, ())


def test_gym_seeds_are_reproducible_and_disjoint():
    def get_initial_states(seed):
        game = open_game("gym:Pendulum-v1", areas=3, seed=seed)
        game.reset()
        return set(game.get_steps(NAME)[0].obs[0][:, 0])

    assert get_initial_states(0) == get_initial_states(0)
    assert len(get_initial_states(0) | get_initial_states(1)) == 6


@pytest.mark.parametrize(
    ("space", "shape", "dtype"),
    [
        (Box(0, 255, (24, 32, 3), np.uint8), (3, 24, 32), np.uint8),
        (Box(0, 255, (3, 24, 32), np.uint8), (3, 24, 32), np.uint8),
        (Box(0, 255, (24, 32), np.uint8), (1, 24, 32), np.uint8),
        (Box(0, 255, (4, 24, 32, 3), np.uint8), (12, 24, 32), np.uint8),
        (Box(0, 1, (24, 32, 2), np.uint8), (2, 24, 32), np.float32),
        (Box(0, 255, (128,), np.uint8), (128,), np.float32),
        (Box(-1, 1, (2, 3), np.float64), (6,), np.float32),
        (Box(-1, 1, ()), (1,), np.float32),
        (MultiBinary(4), (4,), np.float32),
    ],
)
def test_observation_adapter_shape_and_dtype(space, shape, dtype):
    adapter = ObservationAdapter(space)
    (observation,) = adapter.convert_observations(batch_space(space, 2).sample())
    assert (adapter.specs[0].shape, observation.shape, observation.dtype) == (
        shape,
        (2, *shape),
        dtype,
    )


def test_observation_adapter_image_and_one_hot_values():
    image = Box(0, 255, (24, 32, 3), np.uint8)
    space = Dict(eye=image, parts=Tuple([Discrete(3, start=-1), MultiDiscrete([2, 3])]))
    batch = {"eye": batch_space(image, 1).sample(), "parts": ([1], [[1, 0]])}
    adapter = ObservationAdapter(space)
    eye, choice, choices = adapter.convert_observations(batch)
    assert [sensor.name for sensor in adapter.specs] == ["eye", "parts.0", "parts.1"]
    np.testing.assert_array_equal(eye[0, :, 5, 7], batch["eye"][0, 5, 7])
    assert (choice.tolist(), choices.tolist()) == ([[0, 0, 1]], [[0, 1, 1, 0, 0]])


def test_action_adapter_rescales_and_splits():
    stick = Box(np.float32([0, -np.inf, 2]), np.float32([10, np.inf, 4]))
    space = Dict(a=Discrete(3, start=5), b=stick, c=MultiDiscrete([2, 4]), d=Box(0, 4, (), int))
    adapter = ActionAdapter(space)
    actions = adapter.convert_actions(
        ActionTuple(np.array([[0.5, -0.5, 9, 0.4]]), np.array([[2, 0, 3]]))
    )
    assert adapter.spec == ActionSpec(4, (3, 2, 4))
    assert actions in batch_space(space, 1)
    assert [part[0].tolist() for part in actions.values()] == [7, [7.5, -0.5, 4], [0, 3], 3]


def test_observation_adapter_rejects_text_space():
    with pytest.raises(InputError, match="Text space"):
        ObservationAdapter(Dict(chat=Text(5)))
