"""Tests on `.demo` files written by Unity, and on human Freedoom recordings."""

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.costs.cost import DecisionBatch
from abcrl.humans.recordings import read_recordings
from abcrl.metrics.feature_extractor import FeatureExtractor
from humans import wire

TICS_PER_SECOND = 35


def test_read_recordings_matches_independent_decoder(reference_data):
    recordings = read_recordings(reference_data / "demos")
    assert len(recordings) == len(list((reference_data / "demos").glob("*.demo"))) >= 7
    for recording in recordings:
        decoded = [
            np.hstack([episode.continuous, episode.discrete]).tolist()
            for episode in recording.episodes
        ]
        assert decoded == wire.decode_episodes(recording.path.read_bytes()), recording.path.name
        assert not recording.is_truncated


def read_freedoom_turns(path):
    """Yield each player's turn in degrees per tic, without the idle start and end."""
    content = path.read_bytes()
    players = sum(map(bool, content[9:13]))
    tics = np.frombuffer(content, np.int8, (len(content) - 13) // (4 * players) * 4 * players, 13)
    tics = tics.reshape(-1, players, 4)
    tics = tics[: np.append(np.flatnonzero(tics[:, 0, 0] == -0x80), len(tics))[0]]
    for trajectory in tics.swapaxes(0, 1):
        active = np.flatnonzero(trajectory.any(axis=1))
        if len(active):
            yield trajectory[active[0] : active[-1] + 1, 2] * (360 / 256)


@pytest.fixture(scope="module")
def trajectories(reference_data):
    files = sorted((reference_data / "freedoom").glob("*.lmp"))
    return [trajectory for file in files for trajectory in read_freedoom_turns(file)]


def compute_features(trajectories, rate, dead_zone=0.0):
    """Each trajectory's mean features, with its turns summed into decisions at `rate`."""
    settings = HumanLike(turn=Turn(continuous=0, degrees=[360.0]), dead_zone=dead_zone)
    extractor, means, turning = FeatureExtractor(settings, ActionSpec(1, ())), [], []
    for trajectory in trajectories:
        decision = (np.arange(len(trajectory)) * rate / TICS_PER_SECOND).astype(int)
        degrees = np.bincount(decision, trajectory)
        rows = np.arange(len(degrees))
        no_branches = np.zeros((len(rows), 0), np.int64)
        decisions = DecisionBatch(0 * rows, rows == 0, degrees[:, None] / 360, no_branches)
        means.append(extractor.extract_features(decisions).mean(axis=0))
        turning.append(np.mean(np.bincount(decision, np.abs(trajectory)) > 0))
    return dict(zip(extractor.names, np.transpose(means), strict=True), turning=np.array(turning))


def compute_mean_and_std(values):
    return values.mean(), values.std(ddof=1)


def test_freedoom_trajectory_count_and_duration(trajectories):
    assert len(trajectories) == 26
    assert round(sum(map(len, trajectories)) / TICS_PER_SECOND / 60) == 57


def test_features_match_freedoom_reference_values(trajectories):
    human = compute_features(trajectories, 12.5)
    assert compute_mean_and_std(human["shaking"]) == pytest.approx((0.040, 0.015), abs=0.0005)
    assert compute_mean_and_std(human["spinning"] * 12.5 * 60) == pytest.approx(
        (0.15, 0.28), abs=0.005
    )
    assert compute_mean_and_std(human["turning"]) == pytest.approx((0.49, 0.06), abs=0.005)
    with_dead_zone = compute_features(trajectories, 12.5, dead_zone=3.0)
    assert compute_mean_and_std(with_dead_zone["shaking"]) == pytest.approx(
        (0.015, 0.008), abs=0.0005
    )


@pytest.mark.parametrize(("rate", "shaking"), [(5, 0.134), (10, 0.056), (35, 0.006)])
def test_shaking_depends_on_the_decision_rate(trajectories, rate, shaking):
    assert compute_features(trajectories, rate)["shaking"].mean() == pytest.approx(
        shaking, abs=0.0005
    )


def test_shaking_of_uniform_random_turns():
    turns = np.random.default_rng(0).choice([0, 24, -24], 200_000)
    assert compute_features([turns], TICS_PER_SECOND)["shaking"][0] == pytest.approx(
        0.311, abs=0.002
    )
