"""The default method's gate, dial selection and training summary."""

import numpy as np
import pytest

from abcrl.config.human_like import ControlSettings
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.training.cards import make_card
from abcrl.training.summary import format_training_summary
from penalties.method_factory import make_penalty_method, record_episodes


def simulate_training(
    get_score, sd=1, scale=1, offset=0, seed=0, round_count=300, get_totals=None, **settings
):
    """A method after a run from score 0. By default no dial is within the human thresholds."""
    method, rng = make_penalty_method(**settings), np.random.default_rng(seed)
    record_episodes(method, [offset] * 10, dial=np.tile(ConditioningSpec.LEVELS, 2))
    method.scores.reset_scores()
    for dial in np.tile(ConditioningSpec.LEVELS, round_count):
        totals = get_totals(dial) if get_totals else {"flickers_turn": 50}
        score = offset + scale * rng.normal(get_score(dial), sd)
        record_episodes(method, [score], dial, time_spent=100, **totals)
    return method


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (100, 0), (0.01, 0), (1, -200)])
def test_penalty_scale_falls_with_score_loss(scale, offset):
    no_loss, large_loss = (
        simulate_training(
            lambda dial, loss=loss: 50 - loss * dial, scale=scale, offset=offset, keep=0.9
        )
        for loss in (0, 50)
    )
    assert no_loss.compute_gate() > 1.2
    assert large_loss.compute_gate() < 0.2
    assert no_loss.select_default_dial() == 1
    assert large_loss.select_default_dial() == pytest.approx(0.1, abs=0.03)


def test_unpenalized_score_tracks_reward_change_after_resume():
    method = make_penalty_method()
    method.load_state_dict(simulate_training(lambda _: 50).state_dict())
    for _ in range(200):
        record_episodes(method, [25] * 5, ConditioningSpec.LEVELS)
    assert method.estimate_unpenalized_score()[0] == pytest.approx(25, rel=0.02)
    assert method.compute_gate() >= 1


def test_cost_weights_are_zero_at_dial_0_and_quadratic():
    method = simulate_training(lambda _: 50, round_count=9)
    conditioning = ConditioningSpec.make_batch([0, 0.5, 1])
    at_zero, at_half, at_one = method.compute_cost_weights(conditioning)
    assert not at_zero.any()
    assert (at_one > 0).all()
    assert at_half == pytest.approx(at_one / 4)


def test_select_default_dial_stops_at_human_thresholds():
    method = simulate_training(
        lambda _: 50, get_totals=lambda dial: {"flickers_turn": 50 * (dial < 0.5)}
    )
    assert 0.25 < method.select_default_dial() <= 0.5


@pytest.mark.parametrize(
    ("presses", "expected_text"),
    [
        (0.5, "Every limit and band was met"),
        (2, "presses_aim is 12 a minute, and should be at most 6"),
    ],
)
def test_summary_reports_score_metrics_and_limits(presses, expected_text):
    method = simulate_training(
        lambda dial: 50 - 2 * dial,
        sd=0,
        get_totals=lambda dial: {"flickers_aim": 50 - 25 * dial, "presses_aim": presses},
        controls={"aim": ControlSettings(branch=0, presses_per_minute=6)},
        keep=0.9,
    )
    text = format_training_summary(make_card("Bot", 1, method), method)
    assert "Bot plays at dial 1.00, and keeps 96% of the free score" in text
    assert "aim, flickers a second 5 to 2.5" in text
    assert expected_text in text


def test_summary_reports_too_few_episodes():
    method = simulate_training(lambda _: 50, round_count=1)
    assert "too few episodes" in format_training_summary(make_card("Bot", 1, method), method)


@pytest.mark.parametrize(
    ("step", "max_steps", "is_pretrained", "expected"),
    [
        (100, 1000, False, 0.25),
        (900, 1000, False, 1),
        (250_000, 10**9, False, 0.5),
        (1, 99, True, 1),
    ],
)
def test_cost_weights_warm_up_only_for_new_policy(step, max_steps, is_pretrained, expected):
    method, conditioning = (
        make_penalty_method(is_pretrained=is_pretrained),
        ConditioningSpec.make_batch(1),
    )
    full_weights = method.compute_cost_weights(conditioning)
    method.record_progress(step, max_steps)
    assert method.compute_cost_weights(conditioning) == pytest.approx(expected * full_weights)
