import numpy as np
import pytest

from abcrl.metrics.episode_returns import (
    EpisodeTracker,
    MovingAverage,
    ReturnAccumulator,
    compute_episode_score,
)


@pytest.mark.parametrize(
    ("window", "expected"), [(0, [15, 60]), (2, [3, 7, 5, 30, 30]), (5, [15, 60]), (1, None)]
)
def test_return_completes_at_done_or_full_window(window, expected):
    rewards = np.array([1, 2, 3, 4, 5, 10, 20, 30])
    episode_step = np.array([1, 2, 3, 4, 5, 1, 2, 3])
    done = np.isin(rewards, [5, 30])
    completed = ReturnAccumulator().add_steps(
        np.zeros(8, int), episode_step, done, [rewards, -2 * rewards], window
    )
    assert completed.individual_return.tolist() == (expected or rewards.tolist())
    assert completed.score.tolist() == (-completed.individual_return).tolist()


def test_returns_of_interleaved_agents_stay_separate():
    rng = np.random.default_rng(0)
    episodes = [rng.normal(size=(length, 3)) for length in (1, 7, 30, 12)]
    agent = rng.permutation(np.repeat(range(4), [*map(len, episodes)]))
    episode_step, done, values = (
        np.zeros_like(agent),
        np.zeros(len(agent), bool),
        np.zeros((len(agent), 3)),
    )
    for slot, episode in enumerate(episodes):
        rows = np.flatnonzero(agent == slot)
        episode_step[rows], done[rows[-1]], values[rows] = range(1, len(rows) + 1), True, episode

    accumulator, actual = ReturnAccumulator(feature_count=1), {}
    for rows in np.split(np.arange(len(agent)), [0, 1, 20, 21, 40]):
        completed = accumulator.add_steps(
            agent[rows], episode_step[rows], done[rows], values[rows].T
        )
        sums = np.column_stack(
            [completed.individual_return, completed.group_return, completed.totals]
        )
        actual |= zip(agent[rows][completed.rows], sums, strict=True)
    np.testing.assert_allclose([actual[n] for n in range(4)], [e.sum(axis=0) for e in episodes])


def test_episode_score_sums_in_float64():
    assert compute_episode_score(np.array([2**24, 1, 1, 1], np.float32)) == 2**24 + 3
    assert compute_episode_score(np.zeros(0)) == 0


def test_episode_tracker_counts_windows_and_episodes():
    tracker, agent, scores = EpisodeTracker(window=3), np.array([0, 2]), []
    tracker.add_slots(agent)
    for step in range(4):
        tracker.record_decisions(agent)
        done = np.array([step == 1, False])
        completed = tracker.record_rewards(agent, done, np.array([1, 10]), np.array([0.5, 0]))
        scores += completed.score.tolist()
    assert scores == [3, 30]
    assert tracker.episode_counts.tolist() == [1, 0, 1]
    assert tracker.lengths.tolist() == [2, 0, 1]


def test_moving_average_keeps_last_scores_in_given_list():
    scores = [1.0]
    average = MovingAverage(3, scores)
    average.add_scores([2, 3, 7])
    assert (average.mean, scores) == (4, [2, 3, 7])
    assert MovingAverage(3).mean is None
