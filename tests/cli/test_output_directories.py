import errno
import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError
from abcrl.files import lock_directory
from onnx_models.toy_brains import make_toy_brain, save_model

SWEEP = "{base: {behaviors: {L: {}}}, envs: 'abcrl:lava', variants: {A: }, seeds: 1}"


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES])
@pytest.mark.parametrize(
    ("command", "failing"),
    [
        ("sweep sweep.yaml", "filelock.BaseFileLock.acquire"),
        ("evolve evolve.yaml", "abcrl.evolution.run.EventFileWriter"),
        ("export Toy.onnx --to Assets", "pathlib.Path.exists"),
        ("demo", "pathlib.Path.exists"),
    ],
)
def test_command_disk_error_gives_one_message(tmp_path, monkeypatch, command, failing, code):
    monkeypatch.chdir(tmp_path)
    Path("sweep.yaml").write_text(SWEEP)
    Path("evolve.yaml").write_text("{env: 'gym:CartPole-v1', iterations: 1, population: 1}")
    save_model(make_toy_brain(), tmp_path / "Toy.onnx")

    def raise_os_error(*_, **__):
        raise OSError(code, os.strerror(code))

    with pytest.raises(InputError, match=os.strerror(code)), monkeypatch.context() as patch:
        patch.setattr(failing, raise_os_error)
        CliRunner().invoke(app, command.split(), catch_exceptions=False)


def test_evolve_refuses_locked_run(tmp_path):
    (tmp_path / "evolve.yaml").write_text("{env: 'gym:CartPole-v1', iterations: 1, population: 1}")
    arguments = ["evolve", str(tmp_path / "evolve.yaml"), f"--results-dir={tmp_path}", "--force"]
    with lock_directory(tmp_path / "evolved"), pytest.raises(InputError, match="Another process"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
