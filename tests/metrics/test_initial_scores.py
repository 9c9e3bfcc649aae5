import numpy as np
import pytest

from abcrl.metrics.initial_scores import InitialScores


def test_initial_scores_are_not_biased_towards_short_episodes():
    """Each score is its episode's length, with a mean of 20, and they arrive as episodes end."""
    lengths = np.random.default_rng(0).exponential(20, (1000, 20))
    order = np.argsort(lengths.cumsum(axis=1), axis=None)
    agents, scores = order // lengths.shape[1], lengths.ravel()[order]
    initial = InitialScores()
    initial.record_scores(agents, scores, np.zeros(len(scores)))
    assert scores[:1000].mean() < 10
    assert initial.estimate_mean(0).mean == pytest.approx(20, abs=1.5)


def test_initial_scores_exclude_mixed_first_episodes_from_dial_0():
    initial = InitialScores(is_first_dial_mixed=True)
    initial.record_scores(np.array([0, 1, 0, 1]), np.arange(4.0), np.array([0, 0, 0, 1]))
    assert initial.scores == [0, 1, 2, 3]
    assert initial.unpenalized_scores == [2]
