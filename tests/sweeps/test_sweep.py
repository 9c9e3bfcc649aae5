import json

import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.config.sweep import read_sweep
from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.sweeps import worker
from abcrl.sweeps.jobs import save_record
from abcrl.sweeps.plan import plan_jobs
from abcrl.sweeps.sweep import run_sweep


def test_sweep_trains_once_evaluates_and_reports(write_sweep, tmp_path):
    output = tmp_path / "mes résultats"
    config = write_sweep("variants: {ABC: }")
    arguments = ["sweep", str(config), "--output", str(output)]
    first = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)
    assert first.exit_code == 0, first.stderr

    (row,) = json.loads(first.stdout)["rows"]
    (job,) = plan_jobs(read_sweep(config))
    directory = output / "runs" / job.name
    episodes = evaluate_brain(directory, "abcrl:banana", seed=job.evaluation.seed)
    assert row["figures"]["score"]["mean"] == pytest.approx(episodes.scores.mean())
    assert row["figures"]["shaking"]["mean"] == pytest.approx(episodes.features()["shaking"].mean())
    assert (output / "curves-abcrl-banana.png").read_bytes().startswith(b"\x89PNG")
    assert "data:image/svg" in (output / "report.html").read_text("utf-8")

    trained_at = (directory / "Banana.onnx").stat().st_mtime_ns
    second = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "1 are already finished" in second.stderr
    assert second.stdout.startswith("| Game ")

    job.evaluation.seed += 1
    save_record(job, directory / "job.json")
    worker.run_job(directory)
    assert (
        json.loads((directory / "result.json").read_text())["evaluation"]["seed"]
        == job.evaluation.seed
    )
    assert (directory / "Banana.onnx").stat().st_mtime_ns == trained_at

    job.config["behaviors"]["Banana"]["max_steps"] *= 2
    assert not worker.is_trained(job, directory), "a run that stopped early is not finished"


def test_sweep_plots_gym_curves_under_config_behavior_name(tmp_path):
    human_like = {"turn": {"branch": 0, "degrees": [10, -10]}}
    pole = {"trainer_type": "abc_ppo", "hyperparameters": {"human_like": human_like}}
    base = {"behaviors": {"Pole": pole | {"max_steps": 500, "summary_freq": 100}}}
    config = {"base": base, "envs": ["gym:CartPole-v1"], "variants": {"ABC": {}}, "seeds": 1}
    assert not run_sweep(config, tmp_path).failures
    assert (tmp_path / "curves-gym-cartpole-v1.png").exists()
