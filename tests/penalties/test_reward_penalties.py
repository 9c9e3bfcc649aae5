"""The weight Λ and the penalty of the paper's methods."""

import numpy as np
import pytest
from scipy import stats

from abcrl.config.human_like import Method
from abcrl.metrics.bands import Band, Profile
from abcrl.penalties.penalty_method import Baseline
from penalties.method_factory import make_feature_row, make_penalty_method, record_episodes


def compute_weight_after(scores, **settings):
    method = make_penalty_method(**settings)
    record_episodes(method, scores)
    return method.compute_weight()


@pytest.mark.parametrize("score", [-1e9, 4, 10, 12, 1e9])
def test_abc_weight_is_logistic_in_score(score):
    fraction = compute_weight_after([score] * 10, W=0.5, h=2, V_th=10) / 0.5
    assert fraction == pytest.approx(stats.logistic(loc=10, scale=2).cdf(score))


def test_abc_weight_uses_mean_of_last_ten_scores():
    settings = {"W": 0.5, "h": 2, "V_th": 10}
    assert make_penalty_method(**settings).compute_weight() == 0
    reference = compute_weight_after([12] * 10, **settings)
    assert compute_weight_after([-1000] + [11, 13] * 5, **settings) == reference
    assert compute_weight_after([-1000] + [12] * 9, **settings) < reference / 100


def test_step_penalty_is_shaking_plus_alpha_spinning():
    method = make_penalty_method(method=Method.CONSTANT, W=2, alpha=3)

    def compute_penalty(**features):
        return method.compute_step_penalty(make_feature_row(method, **features), np.zeros(1)).item()

    assert (
        compute_penalty(shaking=1),
        compute_penalty(spinning=1),
        compute_penalty(jitter=1, still=1),
    ) == (2, 6, 0)
    assert compute_penalty(shaking=0.25, spinning=1) == compute_penalty(
        shaking=0.25
    ) + compute_penalty(spinning=1)


def test_step_penalty_scales_with_square_of_sampled_dial():
    sampled, fixed = (
        make_penalty_method(has_component=True, W=2, V_th=-1e9),
        make_penalty_method(has_component=True, method=Method.CONSTANT, W=2),
    )
    record_episodes(sampled, [0])
    assert sampled.compute_step_penalty(
        make_feature_row(sampled, shaking=1), np.array([0.5])
    ) == pytest.approx([0.5])
    assert fixed.compute_step_penalty(
        make_feature_row(fixed, shaking=1), np.array([0.5])
    ) == pytest.approx([2])
    assert fixed.select_default_dial() == 1


AB_CPO = {"method": Method.AB_CPO, "V_th": 10, "mu": 2, "lambda_0": 20, "delta": 4}


@pytest.mark.parametrize(("score", "weight"), [(0, 0.025), (10, 0.05), (15, 0.1), (99, 0.25)])
def test_ab_cpo_weight_rises_with_score_up_to_cap(score, weight):
    assert compute_weight_after([score] * 10, **AB_CPO) == pytest.approx(weight)


def test_ab_cpo_multiplier_needs_stable_loss_and_new_episode():
    method = make_penalty_method(**AB_CPO)
    record_episodes(method, [7] * 10)
    initial_weight = method.compute_weight()
    method.update_multipliers(policy_loss=-0.5)
    assert method.compute_weight() == initial_weight
    record_episodes(method, [7])
    method.update_multipliers(policy_loss=0.0)
    reduced_weight = method.compute_weight()
    assert reduced_weight < initial_weight
    method.update_multipliers(policy_loss=0.0)  # no episode has ended since
    assert method.compute_weight() == reduced_weight


def test_ab_cpo_multiplier_is_clipped_at_zero():
    def compute_weight_after_loss(win_count):
        method = make_penalty_method(**AB_CPO)
        for _ in range(win_count):
            record_episodes(method, [99] * 10)
            method.update_multipliers(policy_loss=0.0)
        record_episodes(method, [0] * 10)
        return method.compute_weight()

    # The maximum weight is 1 / delta = 0.25.
    assert (
        compute_weight_after_loss(0)
        < compute_weight_after_loss(1)
        == compute_weight_after_loss(20)
        < 0.25
    )


def test_episode_penalty_applies_only_outside_band():
    profile = Profile(source="test", features={"shaking": Band(0.05, 0.01)})

    def compute_penalty(W, shaking):
        method = make_penalty_method(profile, method=Method.CONSTANT, W=W)
        assert method.compute_step_penalty(make_feature_row(method, shaking=1), np.zeros(1)) == [0]
        return method.compute_episode_penalty(record_episodes(method, [0], shaking=shaking)).item()

    assert compute_penalty(100, 0.045) == 0
    assert compute_penalty(100, 0.01) == pytest.approx(100 * compute_penalty(1, 0.01))
    assert compute_penalty(1, 0.01) > 0


def test_baseline_threshold_is_relative_to_untrained_score():
    method = make_penalty_method(baseline=Baseline(-100, -20, 10, episodic=True), W=1, keep=0.75)
    assert method.compute_sigmoid_parameters().V_th == -40


def test_baseline_is_rescaled_to_score_window():
    method = make_penalty_method(baseline=Baseline(0, 50, 100, episodic=False), W=1, keep=0.8)
    method.scores.set_score_window(20)
    assert method.compute_sigmoid_parameters().V_th == pytest.approx(8)
    method.scores.set_score_window(0)
    record_episodes(method, [0], time_spent=300)
    assert method.compute_sigmoid_parameters().V_th == pytest.approx(120)
