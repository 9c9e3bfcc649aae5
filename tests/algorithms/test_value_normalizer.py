import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from abcrl.algorithms.value_normalizer import ValueNormalizer

STEP_COUNT = 20_000
FIRST_STEPS = np.zeros(STEP_COUNT, np.int64)


def compute_values(normalizer, heads):
    """The values [STEP_COUNT, heads] of a fixed batch of inputs."""
    inputs = torch.linspace(-1, 1, STEP_COUNT)[:, None]
    outputs = torch.cat([head(inputs) for head in heads], dim=1)
    return normalizer.denormalize_outputs(outputs.detach().numpy(), FIRST_STEPS)


def make_noise(std):
    """[STEP_COUNT, 1], with a mean of exactly 0 and a standard deviation of exactly `std`."""
    return np.resize([std, -std], (STEP_COUNT, 1))


@pytest.mark.parametrize(("mean", "std"), [(0, 1), (-100, 0.5), (0.01, 0.002), (4000, 300)])
def test_update_statistics_standardizes_first_returns(mean, std):
    normalizer, heads = ValueNormalizer(["extrinsic"]), [torch.nn.Linear(1, 1)]
    values, returns = compute_values(normalizer, heads), mean + make_noise(std)
    assert not values.any()
    weight = heads[0].weight.item()
    normalizer.update_statistics(returns, values, FIRST_STEPS, heads)
    assert_allclose(normalizer.normalize_returns(returns, FIRST_STEPS), make_noise(1), atol=1e-4)
    assert heads[0].weight.item() == weight


def test_update_statistics_shifts_trained_values_by_mean_error_only():
    normalizer, heads = ValueNormalizer(["extrinsic"]), [torch.nn.Linear(1, 1)]
    normalizer.load_state_dict({}, ["extrinsic"])
    values = compute_values(normalizer, heads)
    normalizer.update_statistics(values + 7 + make_noise(100), values, FIRST_STEPS, heads)
    assert normalizer.scales == pytest.approx([100], rel=1e-3)
    assert_allclose(compute_values(normalizer, heads), values + 7, atol=1e-4)


def test_update_statistics_averages_variance_without_drift_of_mean():
    normalizer, heads = ValueNormalizer(["extrinsic"]), [torch.nn.Linear(1, 1)]
    for mean, std in [(0, 1), (1000, 3)]:
        values = compute_values(normalizer, heads)
        normalizer.update_statistics(mean + make_noise(std), values, FIRST_STEPS, heads)
    decay = np.exp(-20_000 / 50_000)
    assert normalizer.scales**2 == pytest.approx([(decay * 1 + 9) / (decay + 1)])


def test_update_statistics_keeps_scale_for_constant_returns():
    normalizer, heads = ValueNormalizer(["extrinsic"]), [torch.nn.Linear(1, 1)]
    returns = np.full((STEP_COUNT, 1), 5.0)
    normalizer.update_statistics(returns, compute_values(normalizer, heads), FIRST_STEPS, heads)
    assert normalizer.scales.tolist() == [1]
    assert_allclose(compute_values(normalizer, heads), returns)


def test_update_statistics_leaves_raw_values_when_disabled():
    normalizer, heads = ValueNormalizer(["extrinsic"], is_enabled=False), [torch.nn.Linear(1, 1)]
    values, returns = compute_values(normalizer, heads), 50 + make_noise(9)
    normalizer.update_statistics(returns, values, FIRST_STEPS, heads)
    assert values.any()
    assert (compute_values(normalizer, heads) == values).all()
    assert (normalizer.normalize_returns(returns, FIRST_STEPS) == returns).all()


def test_load_state_dict_restores_only_loaded_heads():
    names, heads = ["loaded", "new"], [torch.nn.Linear(1, 1), torch.nn.Linear(1, 1)]
    saved, restored = ValueNormalizer(names), ValueNormalizer(names)
    saved.update_statistics(
        make_noise(2) + np.array([3, 4]), compute_values(saved, heads), FIRST_STEPS, heads
    )
    restored.load_state_dict(saved.state_dict(), ["loaded"])
    assert restored.state_dict()["loaded"] == saved.state_dict()["loaded"]
    assert_allclose(compute_values(restored, heads), compute_values(saved, heads) * [1, 0])


def test_update_statistics_shrinks_step_means_by_sample_count():
    normalizer = ValueNormalizer(["extrinsic"])
    # The errors have a mean of 10. The steps have 48, 16 and 16 samples.
    episode_step = np.repeat([0, 1, 5000], [48, 16, 16])
    returns = np.repeat([10.0, 14.0, 6.0], [48, 16, 16])[:, None]
    normalizer.update_statistics(returns, 0 * returns, episode_step, [torch.nn.Linear(1, 1)])
    values = normalizer.denormalize_outputs(np.zeros((4, 1)), np.array([0, 1, 2, 9000]))
    assert_allclose(values[:, 0], [10, 12, 10, 8])
