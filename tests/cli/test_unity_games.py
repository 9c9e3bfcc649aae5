"""What `evaluate`, `serve` and `evolve` send to a Unity game, and do with what it sends."""

import json
from pathlib import Path

import pytest
import typer
import yaml
from typer.testing import CliRunner

from abcrl.cli import app, evaluate
from abcrl.errors import InputError
from abcrl.games.protocol.ports import find_free_port
from play.curricula import PARAMETERS, write_curriculum_run
from play.mock_unity_game import (
    CUSTOM_CHANNEL,
    DECISIONS,
    encode_frame,
    encode_statistic,
    run_mock_editor,
    write_mock_build,
)
from sweeps.small_games import Endless


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    write_curriculum_run(1, Path("fair"))
    write_curriculum_run(0, Path("easy"))


def run_abcrl(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def evaluate_in_editor(*arguments, **game):
    port = find_free_port()
    with run_mock_editor(port, **game):
        return run_abcrl("evaluate", *arguments, "--episodes", "2", "--base-port", port)


def get_step_rewards(result):
    return [brain["score"]["mean"] / DECISIONS for brain in json.loads(result.stdout)["brains"]]


@pytest.mark.parametrize("brain", ["fair", "fair/Toy.onnx", "fair/Toy/Toy-500.onnx"])
def test_evaluate_uses_final_lesson(brain):
    result = evaluate_in_editor(brain, "--json")
    assert get_step_rewards(result) == [3]
    assert "pay = 3 (Fair, lesson 2 of 3)" in json.loads(result.stdout)["notes"][0]


def test_evaluate_uses_one_lesson_for_all_runs():
    result = evaluate_in_editor("fair", "easy", "--json")
    assert get_step_rewards(result) == [3, 3]
    assert "end of easy: pay = 2" in json.loads(result.stdout)["notes"][1]


@pytest.mark.parametrize(("parameters", "expected"), [(PARAMETERS, 5), ({}, 1)])
def test_evaluate_config_gives_last_lesson(parameters, expected):
    Path("game.yaml").write_text(yaml.dump({"environment_parameters": parameters}))
    assert get_step_rewards(evaluate_in_editor("easy", "--config", "game.yaml", "--json")) == [
        expected
    ]


def test_evaluate_unknown_lesson():
    Path("fair/run_logs/training_status.json").unlink()
    with pytest.raises(InputError, match=r"which lesson of pay.*--config"):
        run_abcrl("evaluate", "fair", "--env", "Game")


def test_evaluate_reports_game_statistics():
    side_channel_data = encode_statistic("Game/Hits", 2, 0) + encode_statistic("Game/Hits", 4, 0)
    side_channel_data += (
        encode_statistic("Level", 1, 1)
        + encode_statistic("Level", 7, 1)
        + encode_statistic("Steps", 1, 2)
    )
    result = evaluate_in_editor("fair", "easy", "--json", side_channel_data=side_channel_data)
    expected = {"Game/Hits": 3, "Level": 7, "Steps": 2 * DECISIONS + 1}
    assert [brain["statistics"] for brain in json.loads(result.stdout)["brains"]] == [expected] * 2
    assert "Game/Hits" in evaluate_in_editor("fair", side_channel_data=side_channel_data).stdout


def test_evaluate_other_editor_port_names_setting():
    assert "Editor Port to" in " ".join(evaluate_in_editor("fair", "--json").stderr.split())


def test_env_args_take_rest_of_line():
    from abcrl.cli._options import EnvArgsCommand

    single_command_app = typer.Typer()
    single_command_app.command(cls=EnvArgsCommand)(evaluate.command)
    arguments = [
        "fair",
        "--env",
        str(write_mock_build(Path("b"))),
        f"--base-port={find_free_port()}",
        "--json",
    ]
    arguments += ["--episodes=2", "--env-args", "--bonus", "0.5", "--seed", "x"]
    assert get_step_rewards(
        CliRunner().invoke(single_command_app, arguments, catch_exceptions=False)
    ) == [3.5]


@pytest.mark.parametrize("command", ["evaluate", "serve"])
def test_timeout_wait_option(command):
    with pytest.raises(InputError, match=r"No game called on port \d+ for 1 s"):
        run_abcrl(command, "fair", "--base-port", find_free_port(), "--timeout-wait", "1")


@pytest.mark.parametrize("command", ["evaluate", "serve"])
def test_env_args_without_build(command):
    with pytest.raises(InputError, match="--env-args are for a Unity build"):
        run_abcrl(command, "fair", "--env-args=-x")


def test_serve_starts_build_in_final_lesson(monkeypatch):
    from abcrl.serving.live_stats import LiveStats

    scores, read = [], LiveStats.take_snapshot
    monkeypatch.setattr("abcrl.serving.server.SNAPSHOT_SECONDS", 1e-9)
    monkeypatch.setattr(LiveStats, "take_snapshot", lambda *a: scores.append(r := read(*a)) or r)
    arguments = [
        "--env",
        write_mock_build(Path("b")),
        "--env-args=--bonus=1",
        "--env-args=--steps=25",
    ]
    result = run_abcrl("serve", "fair", "--port", find_free_port(), *arguments)
    assert scores[-1].score == (3 + 1) * DECISIONS
    assert "pay = 3 (Fair" in result.stdout


def test_evaluate_unknown_side_channel_logged_once(capfd, caplog):
    result = evaluate_in_editor(
        "fair", "--json", side_channel_data=encode_frame(CUSTOM_CHANNEL, b"hello")
    )
    assert get_step_rewards(result) == [3]
    assert (caplog.text + capfd.readouterr().out).count(str(CUSTOM_CHANNEL)) == 1


def test_evolve_json_excludes_game_statistics(monkeypatch):
    port = find_free_port()
    monkeypatch.setattr("abcrl.games.unity.UnityGame.DEFAULT_EDITOR_PORT", port)
    Path("evolve.yaml").write_text("{iterations: 1, population: 1, mutants: 1}")
    with run_mock_editor(port, side_channel_data=encode_statistic("Game/Hits", 2, 0)):
        result = run_abcrl("evolve", "evolve.yaml", "--json")
    assert json.loads(result.stdout)["score"] == DECISIONS


@pytest.mark.parametrize("command", ["evaluate fair --score-window=3", "evolve evolve.yaml"])
def test_json_excludes_game_output(monkeypatch, command):
    step = Endless.step
    monkeypatch.setattr(Endless, "step", lambda *arguments: print("hit!") or step(*arguments))
    Path("evolve.yaml").write_text("{iterations: 1, population: 1, mutants: 1, max_decisions: 3}")
    result = run_abcrl(*command.split(), "--env=gym:sweeps.small_games:Endless-v0", "--json")
    assert json.loads(result.stdout)
