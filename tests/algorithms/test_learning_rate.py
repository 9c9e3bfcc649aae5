"""The adaptive schedule, against an update whose divergence is the square of its size."""

import pytest

from abcrl.algorithms.learning_rate import (
    IMITATION_STEP_COUNT,
    MAX_EPOCH_FACTOR,
    MAX_FACTOR,
    MAX_INITIAL_CLONE_RATE,
    MAX_KL,
    MAX_LEARNING_RATE,
    TARGET_KL,
    TARGET_STEP_COUNT,
    AdaptiveLearningRate,
)


def simulate_updates(kl_ratio, rate=1e-5, step_count=TARGET_STEP_COUNT, remaining_fraction=1):
    """At the config's `rate`, an update's divergence is `kl_ratio` times TARGET_KL."""
    schedule = AdaptiveLearningRate(rate)
    for _ in range(20):
        kl_divergence = kl_ratio * TARGET_KL * (schedule.factor * remaining_fraction) ** 2
        schedule.update_factor(kl_divergence, step_count, remaining_fraction)
    return schedule


@pytest.mark.parametrize("remaining_fraction", [1, 0.1])
def test_factor_rises_until_divergence_is_on_target(remaining_fraction):
    schedule = simulate_updates(1 / 25, remaining_fraction=remaining_fraction)
    assert (schedule.rate_factor, schedule.epoch_factor) == pytest.approx((5, 1))


@pytest.mark.parametrize("step_count", [TARGET_STEP_COUNT, 100])
@pytest.mark.parametrize(
    ("kl_ratio", "expected"), [(0.9 * MAX_KL / TARGET_KL, 1), (9 * MAX_KL / TARGET_KL, 1 / 3)]
)
def test_rate_falls_below_config_only_far_above_target(kl_ratio, expected, step_count):
    assert simulate_updates(kl_ratio, step_count=step_count).rate_factor == pytest.approx(expected)


def test_small_buffer_has_smaller_target():
    schedule = simulate_updates(1 / 100, step_count=TARGET_STEP_COUNT // 4)
    assert schedule.rate_factor == pytest.approx(5)


@pytest.mark.parametrize(
    ("rate", "expected"),
    [(1e-6, MAX_FACTOR), (MAX_LEARNING_RATE / 2, 2), (MAX_LEARNING_RATE * 2, 1), (0, 1)],
)
def test_epochs_rise_once_rate_is_at_its_limit(rate, expected):
    schedule = simulate_updates(0, rate)
    assert (schedule.rate_factor, schedule.epoch_factor) == (expected, MAX_EPOCH_FACTOR)


@pytest.mark.parametrize(("kl_divergence", "expected"), [(0, 2), (1e9, 0.5)])
def test_one_update_at_most_doubles_or_halves_factor(kl_divergence, expected):
    schedule = AdaptiveLearningRate(1e-4)
    schedule.update_factor(kl_divergence, TARGET_STEP_COUNT, 1)
    assert schedule.factor == expected


@pytest.mark.parametrize("rate", [3e-4, 1e-2])
def test_clone_starts_slowly_and_stays_on_target_below_config_rate(rate):
    schedule = AdaptiveLearningRate(rate, is_imitating=True)
    assert schedule.rate_factor * rate == pytest.approx(MAX_INITIAL_CLONE_RATE, rel=0.1)
    for _ in range(20):
        schedule.update_factor(4 * TARGET_KL * schedule.factor**2, IMITATION_STEP_COUNT, 1)
    assert schedule.rate_factor == pytest.approx(0.5)
