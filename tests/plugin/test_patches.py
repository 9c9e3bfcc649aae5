"""`--initialize-from`, `--resume` and `abcrl check` after a patch, through their commands."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.games.lockstep import make_sensor_spec
from abcrl.validation import findings
from plugin.cue_game import RAYS, VECTOR, CueGame, Team
from plugin.test_stored import CUE_SENSORS, copy_stored_run

LONGER = make_sensor_spec("vector", 5)
CARRY_FLAGS = "--initialize-from", "run"
NO_TURN = {"turn": None}


def run_check(monkeypatch, team, *arguments):
    monkeypatch.setattr(findings, "open_game", lambda *_, **__: CueGame(team))
    arguments = ["check", "results/run", *arguments, "--env", "abcrl:cue"]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.mark.parametrize("trainer_type", ["abc_ppo", "ppo"])
def test_initialize_from_keeps_score_then_explores(train, caplog, trainer_type):
    train(Team(), "--env", "abcrl:cue", trainer_type=trainer_type, max_steps=2000)
    team = Team((LONGER,), ActionSpec(1, (2, 4, 2)))
    train(team, *CARRY_FLAGS, run_id="patched", max_steps=600, human_like=NO_TURN)
    assert "vector grew from 4 values to 5; the new value is taken to be last" in caplog.text
    assert "branch 1 grew from 3 actions to 4" in caplog.text
    before, after = re.search(r"patch was ([\d.]+)\. .* scores ([\d.]+)", caplog.text).groups()
    assert float(after) > 0.95 * float(before) > 7.5  # random play scores 5
    is_used = np.array(
        [
            [step.continuous[:, 0] != 0, step.discrete[:, 1] == 3, step.discrete[:, 2] == 1]
            for step in team.action_log
        ]
    )
    assert not is_used[:30].any()  # the first buffer
    assert (is_used[40:64].mean((0, 2)) > 0.03).all()


def test_initialize_from_logs_whole_episodes_that_outlast_buffer(train, caplog):
    options = {"episode_length": 150, "reward_function": lambda _: 1.0}
    train(Team(**options), "--env", "abcrl:cue", trainer_type="ppo", max_steps=2600)
    train(Team((LONGER,), **options), *CARRY_FLAGS, run_id="patched", max_steps=1300)
    assert re.search(r"patch was 150\. .* include training, it scores 150 ", caplog.text)


def test_initialize_from_stock_run_asks_about_ambiguous_sensor(train):
    train(Team(), "--env", "abcrl:cue", trainer_type="ppo", max_steps=1)
    team, options = Team((RAYS, LONGER)), {"run_id": "patched", "max_steps": 1}
    with pytest.raises(SystemExit, match=r"rays may be new, or may be the run's sensor 0"):
        train(team, *CARRY_FLAGS, **options)
    train(team, *CARRY_FLAGS, human_like={"changed_sensors": {"vector": {"was": 0}}}, **options)

    for brain in Path("results/run").rglob("*.onnx"):
        brain.unlink()
    with pytest.raises(SystemExit, match=r"only the run's .onnx brain shows which it had"):
        train(team, *CARRY_FLAGS, "--force", **options)
    train(Team((LONGER,)), *CARRY_FLAGS, "--force", **options)


@pytest.mark.parametrize("name", ["2_goal", "2_teams", "2_vtrace"])
def test_initialize_from_format_2_run_keeps_score(run_learn, caplog, name):
    config, _ = copy_stored_run(name)
    config["behaviors"]["Bot"] |= {"max_steps": 250, "summary_freq": 200}
    options = {"sensors": (LONGER, *CUE_SENSORS[name][1:]), "actions": ActionSpec(3, (2, 3, 2))}
    teams = {"Bot?team=0": Team(**options)}
    if name == "2_teams":
        teams = {f"Bot?team={index}": Team(**options, group_size=2) for index in (0, 1)}
    run = run_learn(config, CueGame(teams), *CARRY_FLAGS, run_id="patched")
    assert "vector grew from 4 values to 5" in caplog.text
    assert "critic is reinitialized" not in caplog.text
    assert run.get_curve("Environment/Score")[0] > 9  # each had 9.8 or more, of 10


def test_resume_after_reordering_points_to_initialize_from(train):
    twin = make_sensor_spec("twin", 4)
    train(Team((VECTOR, twin)), max_steps=1)
    files = {path: path.read_bytes() for path in Path("results").rglob("*") if path.is_file()}
    with pytest.raises(SystemExit, match=r"(?s)order twin, vector.*--initialize-from run\."):
        train(Team((twin, VECTOR)), "--resume")
    assert files == {path: path.read_bytes() for path in files}
    train(Team((VECTOR, twin._replace(name="renamed"))), "--resume", max_steps=1)


def test_check_reports_patch(train, monkeypatch):
    train(Team(), max_steps=1)
    assert run_check(monkeypatch, Team()).exit_code == 0

    result = run_check(monkeypatch, Team((LONGER,), ActionSpec(0, (2, 3, 2))))
    assert result.exit_code == 1
    for text in ("vector grew from 4 values to 5", "branch 2 is new", "--initialize-from run."):
        assert text in result.output

    shorter = Team((make_sensor_spec("vector", 3),))
    [entry] = json.loads(run_check(monkeypatch, shorter, "--json").stdout)["files"]
    assert entry["details"]["patch"]["can_carry_over"] is False
    assert "shrank from 4 values to 3" in entry["problems"][0]

    Path("patched.yaml").write_text(
        "behaviors: {Bot: {trainer_type: abc_ppo, network_settings: {hidden_units: 16, num_layers: "
        "1}, hyperparameters: {human_like: {changed_sensors: "
        "{vector: {old_size: 4, removed: 1}}}}}}"
    )
    assert "can be carried over" in run_check(monkeypatch, shorter, "patched.yaml").output
