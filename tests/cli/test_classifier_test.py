import json
import re

import attr
import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.play import brain_evaluator
from onnx_models.toy_brains import make_toy_brain, make_toy_card, save_model
from play.scheduled_game import AgentSchedule, ScheduledGame
from reports.scripted_demonstrations import (
    make_profile,
    make_steady_trajectories,
    save_scripted_profile,
)

TRAJECTORIES = make_steady_trajectories()
SHORT_TRAJECTORY = TRAJECTORIES[2]._replace(
    continuous=TRAJECTORIES[2].continuous[:99], discrete=TRAJECTORIES[2].discrete[:99]
)


@pytest.fixture(autouse=True)
def game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        brain_evaluator, "open_game", lambda *_, **__: ScheduledGame(*[AgentSchedule(300)] * 4)
    )
    save_scripted_profile(tmp_path / "people.yaml", TRAJECTORIES)
    for name, training_set in {"fresh": [], "half": TRAJECTORIES[:2], "all": TRAJECTORIES}.items():
        profile = attr.evolve(make_profile(training_set), tracks=[]) if training_set else None
        save_model(make_toy_brain(card=make_toy_card(profile=profile)), tmp_path / f"{name}.onnx")
    save_model(make_toy_brain(), tmp_path / "stock.onnx")


def run_evaluate(*arguments):
    common = ["evaluate", "--episodes", "4", "--humans", "people.yaml"]
    return CliRunner().invoke(app, [*common, *arguments], catch_exceptions=False)


def evaluate_as_json(*arguments):
    printed = json.loads(run_evaluate("--json", *arguments).stdout)
    return printed["brains"], " ".join(printed["notes"])


def test_told_apart_random_bot_with_reason():
    result = run_evaluate("fresh.onnx", "--require", "told_apart<=0.65")
    assert result.exit_code == 1
    assert "Told apart" in result.stdout.partition("Circles")[0]
    assert re.search(r"The bot changes turn [\d.]+ times as often", result.stdout)


def test_told_apart_uses_only_held_out_recordings():
    (fresh, half, _), notes = evaluate_as_json("fresh.onnx", "half.onnx", "stock.onnx")
    unseen_clips = sum(trajectory.decision_count // 50 for trajectory in TRAJECTORIES[2:])
    for accuracy in (fresh["told_apart"], half["told_apart"]):
        assert accuracy["people_clips"] == unseen_clips
        assert 0.6 < accuracy["low"] < accuracy["mean"] <= accuracy["high"]
        assert accuracy["giveaways"]
    assert "only the 2 of the people's 4" in notes
    assert "which recordings stock was trained on" in notes


@pytest.mark.parametrize(
    ("brain", "trajectories", "reason"),
    [
        ("all", TRAJECTORIES, "trained on all"),
        ("fresh", [], "only their"),
        ("half", [*TRAJECTORIES[:2], SHORT_TRAJECTORY], "a minute"),
    ],
)
def test_told_apart_not_measured(tmp_path, brain, trajectories, reason):
    save_scripted_profile(tmp_path / "people.yaml", trajectories)
    (result,), notes = evaluate_as_json(f"{brain}.onnx")
    assert "told_apart" not in result
    assert reason in notes
