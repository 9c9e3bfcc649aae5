import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError

CONFIG = Path(__file__).parents[2] / "trainer_configs" / "platformer-evolve.yaml"
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from abcrl.cli import main; main()"


def run_abcrl(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_evolve_run_works_with_other_commands(tmp_path):
    process_result = run_abcrl("evolve", CONFIG, "--iterations", 10, "--results-dir", tmp_path)
    assert "Iteration 10: score" in process_result.stderr
    assert "0.081 ± 0.057" in process_result.stdout
    options = "--iterations", 10, "--results-dir", tmp_path, "--resume", "--json"
    result = json.loads(run_abcrl("evolve", CONFIG, *options).stdout)
    run = tmp_path / "evolved"
    assert {"links", "hidden_nodes", "figures", "bands", "episodes", "penalty"} <= result.keys()
    assert (result["brain"], result["iteration"]) == (str(run / "Platformer.onnx"), 10)

    options = "--env", "abcrl:platformer", "--episodes", 1, "--num-areas", 1, "--json"
    (brain,) = json.loads(run_abcrl("evaluate", run, *options).stdout)["brains"]
    assert brain["score"]["mean"] == pytest.approx(result["score"], abs=0.05)
    run_abcrl("export", run, "--to", tmp_path / "Assets")
    assert (tmp_path / "Assets" / "Platformer.onnx.meta").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
def test_evolve_resumes_exactly_after_signals(tmp_path):
    arguments = ["evolve", CONFIG, "--iterations", "120", "--results-dir", tmp_path]
    for signal_number, extra, status in [
        (signal.SIGTERM, [], 130),
        (signal.SIGKILL, ["--resume"], -9),
    ]:
        command = [sys.executable, "-c", WITHOUT_TORCH, *arguments, *extra]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr.readline().startswith("Iteration")
            process.send_signal(signal_number)
            assert process.wait() == status
    run_abcrl(*arguments, "--resume")
    run_abcrl(*arguments, "--run-id", "whole")
    resumed, uninterrupted = (tmp_path / run / "Platformer.onnx" for run in ("evolved", "whole"))
    assert resumed.read_bytes() == uninterrupted.read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("populaton: 5", "Did you mean population"),
        ("mutation_chance: 1.5", "mutation_chance"),
        ("population: 1e9", "over the limit"),
        ("human_like: {W: 0.1}", "penalty_scale"),
    ],
)
def test_evolve_invalid_settings(line, message, tmp_path):
    config = tmp_path / "bad.yaml"
    config.write_text(f"env: abcrl:platformer\n{line}\n")
    with pytest.raises(InputError, match=f"bad.yaml.*{message}"):
        run_abcrl("evolve", config, "--results-dir", tmp_path)
