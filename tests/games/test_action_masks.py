from pathlib import Path

import numpy as np
import pytest
import yaml
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.vector import AutoresetMode
from mlagents_envs.base_env import ActionTuple

from abcrl.config.evolution import EvolutionConfig
from abcrl.errors import InputError
from abcrl.evolution.run import evolve_brain
from abcrl.games.catalog import open_game
from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.sweeps.sweep import run_sweep
from abcrl.validation.findings import inspect_game
from games.masked_games import register_constant_mask

NAME = "Gym?team=0"


def make_mask(*values):
    return np.array(values, np.int8)


def read_allowed_actions(space, mask):
    """The allowed action indices of each branch, which must be the same for both agents."""
    game = open_game(register_constant_mask(space, mask), areas=2)
    game.reset()
    masks = game.get_steps(NAME)[0].action_mask
    assert all(np.array_equal(*branch_mask) for branch_mask in masks)
    return [np.flatnonzero(~branch_mask[0]).tolist() for branch_mask in masks]


@pytest.mark.parametrize("mode", [mode.value for mode in AutoresetMode])
def test_action_mask_matches_observation_across_episodes(mode):
    game = open_game(f"gym:games.masked_games:Strict{mode}-v0", areas=3)
    game.reset()
    episode_count = 0
    for _ in range(20):
        decision_steps, terminal_steps = game.get_steps(NAME)
        (mask,) = decision_steps.action_mask
        np.testing.assert_array_equal(mask, decision_steps.obs[0] == 0)
        game.set_actions(NAME, ActionTuple(discrete=mask.argmin(axis=1)[:, None]))
        game.step()
        episode_count += len(terminal_steps)
    assert episode_count > 6


@pytest.mark.parametrize(
    ("space", "mask", "expected"),
    [
        (Discrete(3, start=5), make_mask(1, 0, 1), [[0, 2]]),
        (Discrete(3), [False, True, False], [[1]]),
        (Discrete(2), None, [[0, 1]]),
        (MultiDiscrete([2, 3]), (make_mask(0, 1), make_mask(1, 1, 0)), [[1], [0, 1]]),
        (MultiDiscrete([2, 3]), make_mask(0, 1, 1, 1, 0), [[1], [0, 1]]),
        (MultiDiscrete([[2, 2]]), ((make_mask(0, 1), make_mask(1, 0)),), [[1], [0]]),
        (MultiBinary(3), make_mask(0, 1, 2), [[0], [1], [0, 1]]),
        (MultiBinary(2), make_mask(1, 0, 1, 1), [[0], [0, 1]]),
        (Tuple([Box(-1, 1), Discrete(2)]), (None, make_mask(0, 1)), [[1]]),
        (Tuple([Box(-1, 1), Discrete(2)]), make_mask(0, 1), [[1]]),
        (Dict(a=Discrete(2), b=Discrete(3)), {"b": make_mask(0, 0, 1)}, [[0, 1], [2]]),
    ],
)
def test_action_mask_formats(space, mask, expected):
    assert read_allowed_actions(space, mask) == expected


def test_action_mask_absent_for_one_agent_allows_all():
    game = open_game("gym:games.masked_games:PartlyMasked-v0", areas=2)
    game.reset()
    assert game.get_steps(NAME)[0].action_mask[0].tolist() == [[True, False], [False, False]]


@pytest.mark.parametrize(
    ("space", "mask", "message"),
    [
        (Discrete(3), make_mask(1, 0), "2 entries for 3 actions"),
        (Discrete(2), np.array([0, -np.inf]), "contains -inf"),
        (MultiBinary(2), make_mask(2, 5), "contains 5"),
        (Discrete(2), "left", "does not fit the action space"),
        (Dict(a=Discrete(2)), {"b": make_mask(1, 0)}, "no key 'b'"),
        (MultiDiscrete([2, 2]), make_mask(1, 0, 0, 0), "allows no action in branch 1"),
    ],
)
def test_check_rejects_invalid_action_mask(space, mask, message):
    with pytest.raises(InputError, match=message):
        inspect_game(register_constant_mask(space, mask))


def test_training_and_evaluation_obey_action_mask(tmp_path, monkeypatch):
    """The game raises on a masked action. A sweep trains, then plays the brain and at random."""
    monkeypatch.chdir(Path(__file__).parents[1])  # where the workers import the game from
    base = yaml.safe_load("""
        behaviors:
          Gym:
            trainer_type: abc_ppo
            max_steps: 300
            hyperparameters: {batch_size: 32, buffer_size: 128}
            network_settings: {hidden_units: 8, num_layers: 1}
    """)
    variants = {"stock": {"trainer_type": "ppo"}, "skill": {"human_like.skill": True}}
    env = "gym:games.masked_games:StrictDisabled-v0"
    config = {"base": base, "envs": env, "variants": variants, "seeds": 1, "episodes": 8}
    assert run_sweep(config, tmp_path).failures == []


def test_evolution_obeys_action_mask(tmp_path):
    env = "gym:games.masked_games:StrictNextStep-v0"
    evolve_brain(EvolutionConfig(env=env, iterations=2, population=2, mutants=2), tmp_path / "run")
    assert evaluate_brain(tmp_path / "run", env, episodes=8).scores.mean() > 0
