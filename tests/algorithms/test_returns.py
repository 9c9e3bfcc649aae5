"""GAE and V-trace against the papers' sums, computed term by term."""

import numpy as np
import pytest

from abcrl.algorithms.returns import compute_returns, extend_cut_traces
from abcrl.algorithms.vtrace import compute_centered_vtrace, compute_vtrace

STEP_COUNT = 9


@pytest.fixture
def two_agents():
    """Two agents' rows, interleaved. An agent has STEP_COUNT steps and a bootstrap row."""
    rng = np.random.default_rng(0)
    rewards, values = rng.normal(size=(2, 2 * STEP_COUNT + 2, 2))
    discounts = np.tile([0.99, 0.9], (2 * STEP_COUNT + 2, 1))
    discounts[-3] = 0  # the second agent terminates
    next_index = np.append(np.arange(2, 2 * STEP_COUNT + 2), [-1, -1])
    return rewards, discounts, values, next_index


def test_compute_returns_matches_gae(two_agents):
    ones = np.ones(2 * STEP_COUNT + 2)
    returns = compute_returns(*two_agents, ones, 0.95 * ones)
    for agent in (0, 1):
        r, gamma, V = (array[agent::2] for array in two_agents[:3])
        delta = r[:-1] + gamma[:-1] * V[1:] - V[:-1]
        for s in range(STEP_COUNT):
            terms = [(0.95 * gamma[0]) ** (t - s) * delta[t] for t in range(s, STEP_COUNT)]
            assert returns[agent::2][s] - V[s] == pytest.approx(sum(terms))


@pytest.mark.parametrize(("rho_bar", "c_bar"), [(1, 1), (2, 0.7)])
def test_compute_vtrace_matches_equation_1(two_agents, rho_bar, c_bar):
    ratios = np.random.default_rng(1).lognormal(size=2 * STEP_COUNT + 2)
    targets, advantages = compute_vtrace(*two_agents, ratios, rho_bar, c_bar, 1.0)
    for agent in (0, 1):
        r, gamma, V, ratio = (array[agent::2] for array in (*two_agents[:3], ratios))
        rho, c, v = np.minimum(rho_bar, ratio), np.minimum(c_bar, ratio), V.copy()
        for s in range(STEP_COUNT):
            for t in range(s, STEP_COUNT):
                delta = rho[t] * (r[t] + gamma[t] * V[t + 1] - V[t])
                v[s] += gamma[0] ** (t - s) * np.prod(c[s:t]) * delta
        np.testing.assert_allclose(targets[agent::2], v)
        expected = rho[:-1, None] * (r[:-1] + gamma[:-1] * v[1:] - V[:-1])
        np.testing.assert_allclose(advantages[agent::2][:-1], expected)


def test_extend_cut_traces_makes_reward_offset_uniform(two_agents):
    rewards, discounts, values, next_index = two_agents
    discounts[-3] = discounts[0]  # no termination
    is_cut = np.arange(len(rewards)) == 6

    def compute_advantages(offset):
        extended = extend_cut_traces(rewards + offset, discounts, values, next_index, 0.5, is_cut)
        ones = np.ones(len(rewards))
        returns = compute_returns(extended, discounts, values, next_index, ones, 0.5 * ~is_cut)
        return (returns - values)[:-2]

    expected = 10 / (1 - 0.5 * discounts[:-2])  # the sum of an infinite trace
    np.testing.assert_allclose(compute_advantages(10) - compute_advantages(0), expected)


def test_extend_cut_traces_adds_nothing_at_termination():
    rewards, values = np.array([[1.0], [2.0], [0.0]]), np.zeros((3, 1))
    discounts, next_index = np.array([[0.9], [0.0], [0.0]]), np.array([1, 2, -1])
    assert (extend_cut_traces(rewards, discounts, values, next_index, 0.95) == rewards).all()


def test_compute_centered_vtrace_makes_reward_offset_independent_of_ratios(two_agents):
    rewards, discounts, values, next_index = two_agents
    discounts[-3] = discounts[0]  # no termination
    ratios = np.random.default_rng(1).lognormal(size=len(rewards))
    plain, shifted = (
        compute_centered_vtrace(rewards + offset, discounts, values, next_index, ratios, 1, 1, 0.5)
        for offset in (0, 10)
    )
    for before, after in zip(plain, shifted, strict=True):
        np.testing.assert_allclose((after - before)[:-2], 10 / (1 - 0.5 * discounts[:-2]))


def test_compute_centered_vtrace_equals_extended_gae_on_policy(two_agents):
    ones = np.ones(2 * STEP_COUNT + 2)
    expected = compute_returns(extend_cut_traces(*two_agents, 0.5), *two_agents[1:], ones, ones / 2)
    returns, advantages = compute_centered_vtrace(*two_agents, ones, 1, 1, 0.5)
    np.testing.assert_allclose(returns, expected)
    np.testing.assert_allclose(advantages[:-2], (expected - two_agents[2])[:-2])
