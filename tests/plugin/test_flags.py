"""Command-line flags and launch methods of `mlagents-learn`."""

import io
import logging
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from mlagents.trainers import learn

from abcrl.onnx_models.contract import validate_brain
from plugin.conftest import make_behavior_config
from plugin.cue_game import CueGame, Team


@pytest.mark.parametrize("flags", [[], ["--deterministic"]])
def test_deterministic_flag_applies_to_default_settings(run_learn, flags):
    run = run_learn(
        {"default_settings": make_behavior_config(Team(), max_steps=1)}, CueGame(Team()), *flags
    )
    assert run.trainers["Bot"].parameters.network_settings.deterministic == bool(flags)


def test_base_port_flag_warns_for_editor(train, caplog):
    train(Team(), "--base-port", "6000", max_steps=1)
    assert "--base-port applies only to builds" in caplog.text


@pytest.mark.parametrize("script", ["command", "learn.py"])
def test_plugin_loads_under_pdb(tmp_path, script):
    (tmp_path / "command").write_text("from mlagents.trainers.learn import main\nmain()")
    human_like = {"turn": {"branch": 1, "degrees": [0, 24, -24]}}
    settings = {"trainer_type": "abc_ppo", "hyperparameters": {"human_like": human_like}}
    config = {"default_settings": settings | {"max_steps": 1}}
    (tmp_path / "bot.yaml").write_text(yaml.dump(config))
    program = learn.__file__ if script == "learn.py" else script
    command = [sys.executable, "-m", "pdb", program, "bot.yaml", "--env", "abcrl:banana"]
    subprocess.run(command, input=b"continue\nquit\n", cwd=tmp_path, timeout=200)
    assert validate_brain(Path(tmp_path, "results/ppo/Banana.onnx")).card.steps > 0


def test_log_escapes_unencodable_run_id(train, monkeypatch):
    monkeypatch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    monkeypatch.setattr(logging.getLogger(), "handlers", [logging.StreamHandler(output)])
    train(Team(), run_id="é敵", max_steps=1)
    output.seek(0)
    assert "é\\u6575" in output.read()


@pytest.mark.parametrize("trainer_type", ["abc_ppo", "ppo"])
@pytest.mark.parametrize("device", ["cuda:99", "gpu"])
def test_torch_device_unavailable(train, trainer_type, device):
    with pytest.raises(SystemExit, match=f"--torch-device .* is '{device}'") as exit_info:
        train(Team(), "--torch-device", device, trainer_type=trainer_type)
    assert "\n" not in str(exit_info.value)
    assert not Path("results").exists()
