import numpy as np
import pytest

from abcrl.config.human_like import HumanLike, Turn
from abcrl.errors import InputError
from abcrl.games.catalog import open_game
from abcrl.onnx_models.contract import validate_brain
from abcrl.play import brain_evaluator
from abcrl.play.brain_evaluator import BrainEvaluator, evaluate_brain
from onnx_models.toy_brains import (
    TURN,
    make_behavior_spec,
    make_toy_brain,
    make_toy_card,
    save_model,
)
from play.scheduled_game import AgentSchedule, ScheduledGame


def make_constant_brain(action, name, **options):
    return validate_brain(make_toy_brain(bias=99 * np.eye(3)[action], **options), name)


def run_evaluator(monkeypatch, schedules, brains, **options):
    monkeypatch.setattr(brain_evaluator, "open_game", lambda *_, **__: ScheduledGame(*schedules))
    with BrainEvaluator(env=None, brains=brains, episodes=1, **options) as evaluator:
        return evaluator.play_brains(brains[-2:])


def test_evaluate_brain_is_reproducible_by_seed(tmp_path):
    (spec,) = open_game("abcrl:banana").behavior_specs.values()
    shapes = [observation.shape for observation in spec.observation_specs]
    save_model(make_toy_brain(shapes, spec.action_spec.discrete_branches), tmp_path / "Bot.onnx")
    first, repeated, other = (
        evaluate_brain(tmp_path, "abcrl:banana", seed=seed, episodes=8, areas=2)
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first.totals, repeated.totals)
    assert np.array_equal(first.scores, repeated.scores)
    assert not np.array_equal(first.totals, other.totals)
    shaking = np.mean([result.features()["shaking"] for result in (first, other)])
    assert shaking == pytest.approx(0.311, abs=0.02)  # of random turns


def test_evaluator_matches_names_and_pools_teams(monkeypatch):
    names = ["Goalie?team=0", "Striker?team=0", "Striker?team=1"]
    brains = [
        make_constant_brain(1, "Striker-500.onnx"),
        make_constant_brain(2, "x.onnx", card=make_toy_card(behavior="Goalie")),
    ]
    results = run_evaluator(
        monkeypatch, [AgentSchedule(4, behavior=name) for name in names], brains
    )
    assert results["Goalie"][1].features()["share_0_2"].tolist() == [1]
    assert results["Striker"][1].features()["share_0_1"].tolist() == [1, 1]


def test_evaluator_rejects_ambiguous_brains(monkeypatch):
    with pytest.raises(InputError, match=r"a\.onnx and b\.onnx could each play"):
        run_evaluator(
            monkeypatch,
            [AgentSchedule(4)],
            [make_constant_brain(0, "a.onnx"), make_constant_brain(0, "b.onnx")],
        )


def test_evaluator_reports_spec_mismatch(monkeypatch):
    with pytest.raises(InputError, match=r"wide\.onnx does not fit the game: it observes \[9\]"):
        run_evaluator(
            monkeypatch, [AgentSchedule(4)], [make_constant_brain(0, "wide.onnx", shapes=[(9,)])]
        )


def test_evaluator_measures_stock_brain_with_config_or_other_card(monkeypatch):
    monkeypatch.setattr(
        brain_evaluator,
        "open_game",
        lambda *_, **__: ScheduledGame(AgentSchedule(4), spec=make_behavior_spec()),
    )
    stock, with_card = (
        make_constant_brain(1, "stock.onnx"),
        make_constant_brain(1, "card.onnx", card=make_toy_card()),
    )
    quarter = HumanLike(turn=Turn(branch=0, degrees=[0, 90, -90]))
    for settings, circles in [(None, 1 / 3), (lambda _: quarter, 1)]:
        _, episodes = BrainEvaluator(
            env=None, brains=[stock, with_card], settings=settings
        ).play_brains([stock])["Toy"]
        assert episodes.get_total("net_rotation") == pytest.approx(circles)
        assert episodes.settings.decisions_per_second == TURN.decisions_per_second


@pytest.mark.parametrize(
    ("env", "episodes", "areas"),
    [
        ("abcrl:lava", 256, 16),
        ("abcrl:lava", 1000, 63),
        ("abcrl:lava", 10**5, 256),
        ("gym:X", 1000, 16),
    ],
)
def test_evaluator_scales_areas_only_for_built_in_games(monkeypatch, env, episodes, areas):
    monkeypatch.setattr(brain_evaluator, "open_game", lambda _, **options: options["areas"])
    assert (
        brain_evaluator.BrainEvaluator(env=env, brains=[], episodes=episodes)._open_game(
            in_process=True
        )
        == areas
    )


@pytest.mark.parametrize(
    "files", [("Bot.onnx", "Bot-2.onnx"), ("Bot-500.onnx", "Bot-2-500.onnx"), ("Bot-9", "Bot-2")]
)
def test_evaluator_distinguishes_behavior_suffix_from_checkpoint(monkeypatch, files):
    schedules = [AgentSchedule(4, behavior="Bot?team=0"), AgentSchedule(4, behavior="Bot-2?team=0")]
    results = run_evaluator(
        monkeypatch, schedules, [make_constant_brain(1, name) for name in files]
    )
    assert (results["Bot"][0].source, results["Bot-2"][0].source) == files


def test_evaluator_ignores_card_window_if_episodes_end(monkeypatch):
    short_run = make_toy_card(steps=2000, score_window=20)
    brains = [make_constant_brain(0, "short.onnx", card=short_run), make_constant_brain(0, "b")]
    monkeypatch.setattr(
        brain_evaluator, "open_game", lambda *_, **__: ScheduledGame(AgentSchedule(300))
    )
    with BrainEvaluator(env=None, brains=brains, episodes=1) as evaluator:
        scores = [evaluator.play_brains([brain])["Toy"][1].scores.tolist() for brain in brains]
    assert scores == [[300], [300]]


@pytest.mark.parametrize("steps", [2000, 10**6])
def test_evaluator_selects_window_per_behavior(monkeypatch, steps):
    cards = [
        make_toy_card(behavior="Endless", steps=steps, score_window=20),
        make_toy_card(behavior="Episodic"),
    ]
    brains = [make_constant_brain(0, card.behavior, card=card) for card in cards]
    schedules = [
        AgentSchedule(10**9, behavior="Endless?team=0"),
        AgentSchedule(300, behavior="Episodic?team=0"),
    ]
    results = run_evaluator(monkeypatch, schedules, brains)
    scores = {behavior: episodes.scores.tolist() for behavior, (_, episodes) in results.items()}
    assert scores == {"Endless": [20], "Episodic": [300]}
