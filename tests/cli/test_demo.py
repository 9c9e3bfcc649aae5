import re

import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError
from abcrl.onnx_models.contract import validate_brain


def test_demo_writes_brains_and_report(tmp_path):
    output_directory = tmp_path / "démo run"
    result = CliRunner().invoke(
        app, ["demo", "--steps", "25000", "--output", str(output_directory)]
    )
    assert result.exit_code == 0, result.output
    assert "Shaking" in result.output
    assert not validate_brain(output_directory / "PPO/Banana.onnx").has_dial
    assert validate_brain(output_directory / "ABC-RL/Banana.onnx").card.dial
    assert (output_directory / "bots.gif").stat().st_size < 1_500_000
    # The page's script composes its headline from the same phrase that the command prints.
    [phrase] = re.findall(r"ABC-RL has (.*? PPO\.)", " ".join(result.output.split()))
    assert phrase in (output_directory / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["PPO/Bot.onnx", "ABC-RL.yaml", "report.html"])
def test_demo_requires_force_to_overwrite(tmp_path, monkeypatch, name):
    def fail_training(*_):
        raise InputError("it would train")

    monkeypatch.setattr("abcrl.sweeps.demo.train_demo_bots", fail_training)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    for flags, message in [([], "exists already.*--force"), (["--force"], "it would train")]:
        with pytest.raises(InputError, match=message):
            CliRunner().invoke(
                app, ["demo", f"--output={tmp_path}", *flags], catch_exceptions=False
            )
