"""The small games of benchmarks/games, each opened as its config says."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
import yaml
from mlagents_envs.base_env import ActionTuple

from abcrl.config.run import read_human_like
from abcrl.games.catalog import open_game
from abcrl.metrics.feature_extractor import FeatureExtractor
from games.scripted_players import play_first_episodes

ROOT = Path(__file__).parents[2]


def play_kart(observations):
    wheel = (
        0.2 * observations[:, 4] * observations[:, 3]
        - 0.15 * observations[:, 1]
        - 0.1 * observations[:, 0]
    )
    return ActionTuple(wheel[:, None], np.ones((len(observations), 1)))


def play_stick(observations):
    return ActionTuple(continuous=(3 * observations[:, [0, 3]]).clip(-1, 1))


def play_keys(observations):
    bearing = np.degrees(np.arctan2(observations[:, 3], observations[:, 0]))
    return ActionTuple(discrete=np.select([bearing > 15, bearing < -15], [3, 4], 1)[:, None])


def play_body(observations):
    elbow = observations[:, 9]
    return ActionTuple(continuous=np.column_stack([observations[:, 8] + elbow, elbow]).clip(-1, 1))


def play_cards(observations):
    return ActionTuple(discrete=abs(observations[:, 6:] + 0.3).argmin(axis=1)[:, None])


@pytest.mark.parametrize("policy", [play_kart, play_stick, play_keys, play_body, play_cards])
def test_benchmark_scripted_policy_beats_random_policy(policy, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    config = ROOT / "benchmarks" / "games" / f"{policy.__name__.removeprefix('play_')}.yaml"
    env = yaml.safe_load(config.read_bytes())["env_settings"]["env_path"]
    with contextlib.closing(open_game(env, areas=16)) as game:
        [spec] = game.behavior_specs.values()
        FeatureExtractor(read_human_like(config), spec.action_spec)
        scripted, interrupted = play_first_episodes(
            game, lambda observations: policy(observations[0])
        )
        random, _ = play_first_episodes(game, lambda _: spec.action_spec.random_action(16))
    assert interrupted.all()
    assert scripted.mean() > 2 * max(random.mean(), 2)
