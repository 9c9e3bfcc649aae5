import numpy as np
import pytest
from scipy import stats

from abcrl.reports.intervals import Estimate, estimate_mean, is_significantly_greater


def test_estimate_mean_matches_students_interval():
    values = [3.0, 9.0, 4.0, 7.5, 1.0]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate_mean(values).as_dict() == pytest.approx({"mean": 4.9, "low": low, "high": high})


def test_estimate_mean_coverage_with_correlated_groups():
    rng, arenas = np.random.default_rng(0), np.repeat(np.arange(12), 4)
    covered = []
    for _ in range(600):
        lengths = rng.integers(50, 150, 48)
        rates = 1 + rng.normal(0, 0.2, 12)[arenas] + rng.normal(0, 0.05, 48)
        mean, margin = estimate_mean(rates * lengths, lengths, arenas)
        covered.append(abs(mean - 1) < margin)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_estimate_mean_single_group_has_no_margin():
    assert estimate_mean([1, 3], groups=[0, 0]) == (2, None)


@pytest.mark.parametrize(
    ("value", "text"),
    [((5123.4, 88.8), "5,123 ± 89"), ((0.012345, 0.002), "0.0123 ± 0.0020"), ((0, None), "0.00")],
)
def test_format_interval_uses_three_significant_digits(value, text):
    assert Estimate(*value).format_interval() == text


# Two samples of two values, each with variance 2, have a standard error of √2 and 2 degrees of
# freedom. The critical difference is 4.303 * √2 = 6.085.
@pytest.mark.parametrize(
    ("sample", "other_sample", "expected"),
    [
        ([6.1, 8.1], [0, 2], True),
        ([6.0, 8.0], [0, 2], False),
        ([0, 2], [6.1, 8.1], False),
        ([2, 2], [1, 1], True),
        ([1, 1], [1, 1], False),
        ([9], [0, 0.1], False),
    ],
)
def test_is_significantly_greater_at_welch_threshold(sample, other_sample, expected):
    assert is_significantly_greater(np.array(sample), np.array(other_sample)) is expected
