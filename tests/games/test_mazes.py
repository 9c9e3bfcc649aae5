"""The benchmark of benchmarks/mazes, which needs the reference data."""

import contextlib
import os
from pathlib import Path

import numpy as np
import pytest

from abcrl.config.run import read_human_like
from abcrl.games.catalog import open_game
from abcrl.humans.demonstrations import read_demonstrations
from abcrl.metrics.feature_extractor import FeatureExtractor

pytest.importorskip("vizdoom")
if not os.environ.get("ABCRL_REFERENCE_DATA"):
    pytest.skip("ABCRL_REFERENCE_DATA is not set", allow_module_level=True)

ROOT = Path(__file__).parents[2]
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT)
    from benchmarks.mazes import demos, exploration
    from benchmarks.mazes.game import Mazes
    from benchmarks.mazes.players import PLAYERS, read_replay

parametrize_players = pytest.mark.parametrize("player", PLAYERS.values(), ids=PLAYERS)


def compute_pose_errors(poses, others):
    """Distances, and degrees to the left."""
    return np.hypot(*(poses - others)[:, :2].T), ((poses - others)[:, 2] + 180) % 360 - 180


def replay_segments(player, fast):
    """Where a second of the person's actions leads from rest, and where the person got to."""
    simulated, recorded = [], []
    with contextlib.closing(Mazes(3, player.name, held_out=False, fast=fast)) as game:
        replays = [[part[:2400] for part in read_replay(player, maze)] for maze in game.mazes]
        poses, turns, keys = (np.stack(parts, axis=1) for parts in zip(*replays, strict=True))
        for start in range(100, 2300, 50):
            game.world.reset_poses(poses[start].round())
            for step in range(start, start + 9):
                game.step((turns[step], keys[step]) if player.has_mouse else keys[step])
            simulated.append(game.path[-1])
            recorded.append(poses[start + 9])
    return np.vstack(simulated), np.vstack(recorded)


@parametrize_players
def test_mazes_replayed_actions_match_recorded_poses(player):
    engine, person = replay_segments(player, fast=False)
    distances, degrees = compute_pose_errors(engine, replay_segments(player, fast=True)[0])
    assert np.percentile(distances, 80) < 2
    assert abs(degrees).max() < 0.1
    distances, degrees = compute_pose_errors(engine, person)
    assert np.median(distances) < 100  # the person had a running start
    assert np.median(abs(degrees)) < (1 if player.has_mouse else 20)


@parametrize_players
def test_mazes_demo_matches_spec_and_cell_scores(player, tmp_path):
    scores, paths = demos.write_demo(player, player.mazes[0], tmp_path / "maze.demo")
    game = open_game(f"gym:benchmarks.mazes:{player.name.title()}Fast-v0")
    [spec] = game.behavior_specs.values()
    FeatureExtractor(
        read_human_like(ROOT / "benchmarks" / "mazes" / f"{player.name}.yaml"), spec.action_spec
    )
    episodes = read_demonstrations(tmp_path, spec)
    cells = [len(np.unique(path[:, :2] // exploration.CELL, axis=0)) - 1 for path in paths]
    assert len(episodes) >= 10
    assert [episode.rewards.sum() for episode in episodes] == scores.tolist() == cells


def test_explorers_rays_report_walls_and_visited_cells():
    explorer = exploration.ExplorationTracker(["branching"])
    explorer.walls = np.array([[[300.0, -999, 300, 999]]])
    explorer.reset(np.array([[32.0, 32, 0]]))
    closeness, next_is_fresh, fresh = explorer.get_observations()[0, :3]
    assert exploration.NEAR / closeness - exploration.NEAR == pytest.approx(268)
    assert (next_is_fresh, fresh * exploration.LOOK_CELLS) == (1, 4)
    assert [explorer.update_poses(np.array([[x, 32.0, 0]]))[0] for x in (96, 100, 32)] == [1, 0, 0]
    _, next_is_fresh, fresh = explorer.get_observations()[0, :3]
    assert (next_is_fresh, fresh * exploration.LOOK_CELLS) == (0, 3)
