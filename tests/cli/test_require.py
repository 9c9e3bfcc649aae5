import json
from pathlib import Path

import attr
import numpy as np
import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError
from abcrl.play import brain_evaluator
from abcrl.reports.evaluation import evaluate_brains
from abcrl.reports.requirements import check_requirements, parse_requirements
from onnx_models.toy_brains import make_toy_brain, make_toy_card, save_model
from play.scheduled_game import AgentSchedule, ScheduledGame


@pytest.fixture(autouse=True)
def brains(tmp_path, monkeypatch):
    """`wild` turns at random and `calm` never does. Whichever plays first scores 40, then 36."""
    monkeypatch.chdir(tmp_path)
    rewards = iter([1.0, 0.9])
    monkeypatch.setattr(
        brain_evaluator,
        "open_game",
        lambda *_, **__: ScheduledGame(AgentSchedule(40, reward=next(rewards))),
    )
    save_model(make_toy_brain(card=make_toy_card()), tmp_path / "wild.onnx")
    save_model(make_toy_brain(bias=99 * np.eye(3)[0]), tmp_path / "calm.onnx")


def run_evaluate(names, *requirements):
    arguments = ["evaluate", *(f"{name}.onnx" for name in names.split()), "--json"]
    arguments += [
        "--env=gym:X",
        "--episodes=2",
        *(f"--require={requirement}" for requirement in requirements),
    ]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("names", "requirements", "status"),
    [
        ("wild", ["score>=40"], 0),
        ("wild", ["score>40"], 1),
        ("wild", ["' Score ≥ 3e1 '", "Toy.score<41"], 0),
        ("wild", ["score>=30", "shaking<=0.05"], 1),
        ("wild", ["flickers_turn<=1"], 1),
        ("wild calm", ["score>=38"], 1),
        ("wild calm", ["score>=95%"], 1),
        ("wild calm", ["score>=89%", "shaking<=0.05", "circles<=0", "flickers_turn<=10 %"], 0),
    ],
)
def test_require_exit_status(names, requirements, status):
    assert run_evaluate(names, *requirements).exit_code == status


def test_require_reports_value_and_bound():
    result = run_evaluate("wild calm", "score>=95%")
    (check,) = json.loads(result.stdout)["requirements"]
    assert (check["name"], check["met"]) == ("calm", False)
    assert (check["value"], check["bound"]) == pytest.approx((36, 38))
    assert "NOT MET: score>=95%. calm's score is 36, and the bound is 38." in result.stderr


@pytest.mark.parametrize("figure", ["score", "toy.score"])
def test_require_names_behavior_only_among_several(figure):
    evaluation = evaluate_brains([Path("wild.onnx")], "gym:X", episodes=2, for_report=False)
    requirements = parse_requirements([f"{figure}>=3"], 1)
    assert str(check_requirements(evaluation, requirements)[0]).endswith("wild's score is 40.")
    evaluation.results.append(attr.evolve(evaluation.results[0], behavior="Goalie"))
    assert str(check_requirements(evaluation, requirements)[0]).endswith("wild's Toy.score is 40.")


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ("score", "with quotes"),
        ("score=>3", "a comparison"),
        ("shaking<=0,05", "a number"),
        ("score>=nan", "a number"),
        ("score>=95%", "reference brain first"),
        ("scor>=3", "Valid choices: score, circles"),
    ],
)
def test_require_invalid_expression(requirement, message):
    with pytest.raises(InputError, match=message):
        run_evaluate("wild", requirement)


def test_require_percentage_of_negative_score(monkeypatch):
    monkeypatch.setattr(
        brain_evaluator, "open_game", lambda *_, **__: ScheduledGame(AgentSchedule(4, reward=-1))
    )
    with pytest.raises(InputError, match="has -4, so a share would mean nothing"):
        run_evaluate("wild calm", "score>=95%")
