"""The verdict and the default dial, on synthetic scores."""

import numpy as np
import pytest

from abcrl.metrics.bands import Band, Profile
from abcrl.penalties.penalty_method import Baseline
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.training.cards import make_card
from abcrl.training.summary import format_training_summary
from penalties.method_factory import make_penalty_method, record_episodes

LEVELS = ConditioningSpec.LEVELS


def record_rounds(method, mean, round_count, rng, std=1, **totals):
    for _ in range(round_count):
        scores = rng.normal(mean, std, len(LEVELS))
        record_episodes(method, scores, LEVELS, **{"shaking": 0.3} | totals)


def simulate_run(rise, seed=0, start=1, round_count=8, **options):
    """Ten scores around `start`, then `round_count` scores per dial level higher by `rise`."""
    method, rng = make_penalty_method(**options), np.random.default_rng(seed)
    record_rounds(method, start, 2, rng)
    record_rounds(method, start + rise, round_count, rng)
    return method


def summarize_method(method):
    return format_training_summary(make_card("Bot", 1, method), method)


def summarize_run(*arguments, **options):
    return summarize_method(simulate_run(*arguments, **options))


def test_default_dial_is_capped_without_learning():
    assert sum(simulate_run(0, seed).select_default_dial() > 0.5 for seed in range(40)) <= 3
    assert sum(simulate_run(8, seed).select_default_dial() > 0.5 for seed in range(40)) >= 20


def test_summary_gives_share_only_after_clear_rise():
    assert sum("keeps" in summarize_run(0, seed) for seed in range(40)) <= 3
    assert all("keeps" in summarize_run(4, seed) for seed in range(10))
    assert "has not clearly risen" in summarize_run(0)


def test_summary_gives_share_for_steady_fine_tune():
    assert "of the free score" in summarize_run(0, start=20, is_pretrained=True)


@pytest.mark.parametrize("start", [0.1, -20])
def test_summary_gives_no_share_of_non_positive_fine_tune_score(start):
    texts = [summarize_run(0, seed, start, is_pretrained=True) for seed in range(20)]
    assert not any("%" in text for text in texts)


def test_summary_gives_share_of_gain_for_negative_scores():
    method, rng = make_penalty_method(V_th=-100), np.random.default_rng(0)
    record_rounds(method, -50, 2, rng, std=0)
    record_rounds(method, -10 - 10 * LEVELS, 200, rng, std=0, flickers_turn=0.5)
    assert "keeps 75% of what training gained from -50" in summarize_method(method)


def test_summary_names_baseline_as_reference():
    text = summarize_run(0, start=20, baseline=Baseline(0, 2000, 1, True))
    assert "keeps 1% of the baseline's score" in text
    assert "has not clearly risen" in text


def test_summary_compares_scores_within_one_lesson():
    method, rng = simulate_run(50), np.random.default_rng(0)
    method.scores.begin_lesson()
    record_rounds(method, 20, 10, rng)
    text = summarize_method(method)
    assert "of the free score" in text
    assert "When the current lesson began it scored 20." in text


def test_summary_reports_unmeasured_start_of_older_checkpoint():
    state, method = simulate_run(50).state_dict(), make_penalty_method()
    del state["scores"]["initial"]
    method.load_state_dict(state)
    record_rounds(method, 51, 4, np.random.default_rng(0))
    text = summarize_method(method)
    assert "when training began was not measured" in text
    assert "%" not in text


@pytest.mark.parametrize(
    ("score_window", "expected"),
    [(0, "score 7.5 an episode, against the bot's "), (20, "20 decisions, so not comparable")],
)
def test_summary_gives_human_score(score_window, expected):
    profile = Profile(source="people", features={"shaking": Band(0.3, 0.1)}, score=7.5)
    method = make_penalty_method(profile)
    method.scores.set_score_window(score_window)
    record_rounds(method, 9, 10, np.random.default_rng(0))
    assert expected in summarize_method(method)


def test_summary_gives_measured_skill_scores():
    method = make_penalty_method(skill=True)
    for skill in [*LEVELS, *LEVELS]:
        record_episodes(method, np.full(len(LEVELS), 3 - skill), LEVELS, skill=skill)
    assert "it scores 2 at skill 1 and 3 at skill 0." in summarize_method(method)
