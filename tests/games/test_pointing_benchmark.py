"""The recordings and the measures of benchmarks/pointing."""

from pathlib import Path

import numpy as np
import pytest

from abcrl.games.pointing import rules
from abcrl.humans.recordings import read_recordings

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.pointing import classifiers, demos, features, people


def test_split_folds_separates_neighbouring_clips():
    folds = classifiers.split_folds(53)
    assert np.concatenate([test for _, test in folds]).tolist() == list(range(53))
    assert all(abs(train[:, None] - test).min() == 2 for train, test in folds)


@pytest.mark.parametrize(("shift", "expected"), [(0, 0.5), (3, 1)])
def test_told_apart_with_unequal_clip_counts(shift, expected):
    clips = np.random.default_rng(0).normal(size=(600, 4))
    accuracy = classifiers.compute_told_apart(clips[:100] + shift, clips[100:])
    assert accuracy == pytest.approx(expected, abs=0.08)


def test_clip_features_of_idle_bot_are_finite():
    observations = np.zeros((250, rules.OBSERVATION_SIZE), np.float32)
    observations[:, rules.RADIUS] = 1
    idle = people.Trajectory(observations, np.zeros((250, 2)), np.zeros(250, bool))
    clips = features.compute_clip_features([idle, idle])
    assert len(clips) == 4
    assert np.isfinite(clips).all()


@pytest.mark.usefixtures("reference_data")
def test_clip_features_ignore_subpixel_motion():
    trajectory = people.read_blocks(1, (2,))[0].trajectory
    perturbed = trajectory._replace(axes=trajectory.axes * (1 - 0.3 / rules.MAX_MOVE))
    np.testing.assert_array_equal(
        features.compute_clip_features([perturbed]), features.compute_clip_features([trajectory])
    )


@pytest.mark.usefixtures("reference_data")
def test_game_step_reproduces_people():
    blocks = [block for person in people.PEOPLE for block in people.read_blocks(person, (1, 2))]
    agreement = demos.replay_blocks(blocks)
    assert agreement["same outcome %"] > 97
    assert agreement["cursor within 1 px %"] > 99.9
    assert agreement["target within 5 px %"] > 96


@pytest.mark.usefixtures("reference_data")
def test_write_demo_aligns_actions_and_rewards(tmp_path):
    [block] = people.read_blocks(5, (1,))
    demos.write_demo(block, tmp_path / "block1.demo")
    [recording] = read_recordings(tmp_path)
    assert [len(episode.rewards) for episode in recording.episodes] == [600] * 4
    episode, steps = recording.episodes[1], slice(600, 1200)
    np.testing.assert_array_equal(episode.continuous, block.trajectory.axes[steps])
    np.testing.assert_array_equal(episode.rewards != 0, episode.discrete[:, 0] == 1)
    np.testing.assert_array_equal(episode.rewards == 1, block.hits[steps])
