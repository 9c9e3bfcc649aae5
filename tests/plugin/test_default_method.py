"""The default method, end to end, in a game where only the first control affects the reward."""

import numpy as np
import pytest

from abcrl.specs.sensors import SLIDER_SENSORS
from plugin.conftest import make_behavior_config
from plugin.cue_game import CONTINUOUS, DISCRETE, VECTOR, CueGame, Team

CONSTANT_CUE = {"needs_memory": True, "is_cue_always_visible": True, "episode_length": 20}


def get_metric_by_dial(card, name):
    """The value of the metric `name` at each dial level."""
    column = [metric.name for metric in card.measures].index(name)
    return [point.figures[column] for point in card.dial]


@pytest.mark.parametrize(
    ("team", "metric_name"),
    [
        (Team(**CONSTANT_CUE), "flickers_branch_1"),
        (Team(actions=CONTINUOUS, **CONSTANT_CUE), "changes_continuous_1"),
    ],
    ids=["discrete", "continuous"],
)
def test_default_method_smooths_every_control_without_config(
    run_learn, train, caplog, team, metric_name
):
    settings = make_behavior_config(team, max_steps=10_000)
    del settings["hyperparameters"]["human_like"]
    card = run_learn({"behaviors": {"Bot": settings}}, CueGame(team)).load_brain().card
    # The idle control earns nothing, so dial 0 has no reason to differ from the other levels.
    plain = train(team, run_id="plain", human_like={"method": "none", "turn": None}, max_steps=2000)
    unpenalized = plain.get_curve(f"Controls/{metric_name}")[-1]
    assert get_metric_by_dial(card, metric_name)[-1] < 0.5 * unpenalized
    assert card.score > 17
    assert card.setting.dial > 0
    assert "is taken to decide 10 times a second" in caplog.text
    assert "of the free score" in caplog.text


def test_default_method_skips_free_control_with_negative_rewards(train):
    actions = DISCRETE._replace(discrete_branches=(2, 3, 3))
    team = Team(
        actions=actions, reward_function=lambda is_correct: is_correct - 2.0, **CONSTANT_CUE
    )
    controls = {"weapon": {"branch": 1, "free": True}}
    run = train(team, human_like={"controls": controls}, max_steps=6000)
    card = run.load_brain().card
    assert [control.free for control in card.controls] == [False, True, False]
    free, regularized = (
        get_metric_by_dial(card, f"flickers_{name}")[-1] for name in ("weapon", "turn")
    )
    assert free > 2 * regularized
    assert card.dial[-1].shaking < 0.3 * run.get_curve("Costs/shaking")[0]
    assert card.score > 20 * team.reward_function(0.85)


def test_default_method_is_invariant_to_reward_scale(train):
    small, large = (
        train(
            Team(reward_function=lambda is_correct, scale=scale: scale * is_correct),
            run_id=str(scale),
            max_steps=3000,
        )
        for scale in (2.0**-7, 2.0**7)
    )
    assert small.get_curve("Costs/shaking") == pytest.approx(
        large.get_curve("Costs/shaking"), abs=0.01
    )
    assert small.get_curve("Weights/gate") == pytest.approx(
        large.get_curve("Weights/gate"), abs=0.05
    )
    for name in ("lambda_max", "h", "V_th", "score"):
        ratio = getattr(large.load_brain().card, name) / getattr(small.load_brain().card, name)
        assert ratio == pytest.approx(2**14, rel=0.1)


def test_endless_game_is_scored_in_windows(train):
    team = Team((VECTOR, *SLIDER_SENSORS), DISCRETE, episode_length=0)
    card = train(team, max_steps=4800).load_brain().card
    assert card.score_window == 20
    assert 14 < card.score <= 20
    assert len(card.dial) == 5
    assert card.W > 0


def test_endless_game_keeps_windows_after_one_termination(train):
    def terminate_once(is_correct):
        team.episode_length = (
            0 if team.episode_step.max() == 0 and len(team.action_log) > 1 else team.episode_length
        )
        return float(is_correct)

    team = Team(reward_function=terminate_once, episode_length=5)
    run = train(team, max_steps=4800)
    assert run.load_brain().card.score_window == 20
    assert run.get_curve("Weights/V_max")[-1] > 14


def test_baseline_sets_threshold(train):
    baseline_run = train(Team(), run_id="plain", human_like={"method": "none"}, max_steps=2500)
    run = train(Team(), human_like={"baseline": "results/plain", "keep": 0.5}, max_steps=600)
    middle = (baseline_run.get_curve()[0] + max(baseline_run.get_curve())) / 2
    assert run.get_curve("Weights/V_th")[0] == pytest.approx(middle)
    assert run.load_brain().card.human_like.baseline is None
    assert np.ptp(baseline_run.get_curve("Weights/Lambda")) == 0


def test_baseline_is_converted_to_score_window(train):
    baseline_run = train(
        Team(episode_length=0), run_id="plain", human_like={"method": "none"}, max_steps=2000
    )
    run = train(
        Team(episode_length=0, agent_count=1),
        human_like={"baseline": "results/plain"},
        max_steps=2400,
    )
    assert (baseline_run.load_brain().card.score_window, run.load_brain().card.score_window) == (
        20,
        40,
    )
    best = max(baseline_run.get_curve("Environment/Score"))
    assert run.get_curve("Weights/V_max")[-1] == pytest.approx(2 * best)
