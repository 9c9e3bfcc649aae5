"""One axis's mixture, against scipy's logistic distribution and against sampled frequencies."""

import numpy as np
import pytest
import torch
from mlagents_envs.base_env import ActionSpec
from scipy import stats
from scipy.special import logit

from abcrl.policy.axis_history import AxisHistory
from abcrl.policy.distribution import CONTINUOUS_RANGE, ActionOutput, DistributionInputs
from abcrl.policy.logistic_mixture import LogisticMixture

SAMPLE_COUNT = 100_000
PREVIOUS = 0.6
# Rest has probability 0.2, step 0.8 · 0.625 = 0.5, and absolute 0.3. Values are on the scale of ±1.
WEIGHTS, MEANS, SIGMAS = (0.3, 0.5), (-0.4, PREVIOUS + 0.2), (0.7, 0.25)


def make_mixture(quantization_step=0.0):
    history = AxisHistory([0], 10, is_detailed=False)
    return LogisticMixture([0], ActionSpec(1, ()), history, 10, np.array([quantization_step]))


def make_inputs(row_count):
    offsets = np.array([MEANS[0], MEANS[1] - PREVIOUS]) * CONTINUOUS_RANGE
    outputs = [logit(0.2), logit(0.625), *offsets, *np.log(np.multiply(SIGMAS, CONTINUOUS_RANGE))]
    return DistributionInputs(
        torch.tensor(outputs, dtype=torch.float32).repeat(row_count, 1),
        torch.ones(row_count, 0),
        torch.full((row_count, 1), PREVIOUS**0.5),
    )


def sample_values(mixture, is_stochastic=True):
    torch.manual_seed(0)
    parameters = mixture.compute_parameters(make_inputs(SAMPLE_COUNT))
    actions = mixture.sample(parameters, torch.rand(SAMPLE_COUNT, 1), is_stochastic)
    return actions.continuous[:, 0].numpy()


def compute_probs(mixture, values):
    continuous = torch.tensor(values, dtype=torch.float32)[:, None]
    actions = ActionOutput(continuous * CONTINUOUS_RANGE, continuous, continuous[:, :0])
    return mixture.evaluate_actions(make_inputs(len(values)), actions).log_probs[:, 0].exp().numpy()


def compute_expected(function, values):
    """The weighted sum of the two logistic components' `function`, such as their `cdf`."""
    return sum(
        weight * function(values, mean, sigma * 3**0.5 / np.pi)
        for weight, mean, sigma in zip(WEIGHTS, MEANS, SIGMAS, strict=True)
    )


def test_samples_follow_logistic_mixture():
    values, edges = sample_values(make_mixture()), np.linspace(-0.999, 0.999, 20)
    expected = compute_expected(stats.logistic.cdf, edges) + 0.2 * (edges > 0)
    assert (values[:, None] < edges).mean(0) == pytest.approx(expected, abs=0.005)


def test_rest_and_ends_have_their_sampled_probability():
    mixture, atoms = make_mixture(), np.array([-1, 0, 1])
    frequencies = (sample_values(mixture)[:, None] == atoms).mean(0)
    assert frequencies.min() > 0.03
    assert compute_probs(mixture, atoms) == pytest.approx(frequencies, abs=0.005)


def test_interior_probability_is_proportional_to_density():
    values = np.linspace(-0.95, 0.95, 20)
    ratios = compute_probs(make_mixture(), values) / compute_expected(stats.logistic.pdf, values)
    assert ratios == pytest.approx(ratios[0], rel=1e-3)


@pytest.mark.parametrize("step", [1, 0.25, 0.1, 1 / 7, 0.3, 0.35, 0.0999999])
def test_quantized_probabilities_match_frequencies_and_sum_to_1(step):
    """1 is no multiple of the last three steps, so their outermost counts are clipped."""
    mixture = make_mixture(step)
    values, counts = np.unique(sample_values(mixture), return_counts=True)
    assert values[1:-1] / step == pytest.approx(np.rint(values[1:-1] / step), abs=1e-4)
    probs = compute_probs(mixture, values)
    assert probs == pytest.approx(counts / SAMPLE_COUNT, abs=0.005)
    assert probs.sum() == pytest.approx(1, abs=1e-4)


def test_deterministic_action_is_mean_of_drawn_component():
    values, counts = np.unique(sample_values(make_mixture(), False), return_counts=True)
    assert values == pytest.approx([MEANS[0], 0, MEANS[1]], abs=1e-5)
    assert counts / SAMPLE_COUNT == pytest.approx([WEIGHTS[0], 0.2, WEIGHTS[1]], abs=0.005)


@pytest.mark.parametrize("extreme", [-50.0, 50.0])
def test_log_probs_and_gradients_are_finite_at_extreme_outputs(extreme):
    outputs = torch.cat([torch.eye(6), torch.ones(1, 6)]).repeat(4, 1) * extreme
    values = torch.tensor([-1, 0, 0.3, 1]).repeat_interleave(7)[:, None]
    log_probs, entropy = make_mixture().evaluate_actions(
        make_inputs(len(values))._replace(outputs=outputs.requires_grad_()),
        ActionOutput(values * CONTINUOUS_RANGE, values, values[:, :0]),
    )
    (log_probs.sum() + entropy.sum()).backward()
    assert torch.cat([log_probs.ravel(), entropy, outputs.grad.ravel()]).isfinite().all()
