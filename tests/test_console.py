"""Output that goes to a pipe or a file on Windows is in a code page, which lacks most letters."""

import io
import sys

import pytest
import yaml

from abcrl.cli import main
from onnx_models.toy_brains import make_toy_brain, save_model

NAME, ESCAPED = "é敵", "é\\u6575"


@pytest.mark.parametrize(
    "command",
    [
        f"check {NAME}.onnx",
        f"export {NAME}.onnx --to {NAME}",
        f"evolve {NAME}.yaml --run-id {NAME}",
    ],
)
def test_main_escapes_unencodable_path(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    save_model(make_toy_brain(), tmp_path / f"{NAME}.onnx")
    evolution = {"env": "gym:CartPole-v1", "iterations": 1, "population": 1}
    (tmp_path / f"{NAME}.yaml").write_text(yaml.dump(evolution))
    monkeypatch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    monkeypatch.setattr(sys, "argv", ["abcrl", *command.split()])
    with pytest.raises(SystemExit, match=r"^0$"):
        main()
    output.seek(0)
    assert ESCAPED in output.read()
