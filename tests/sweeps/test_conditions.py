"""All runs of a sweep are evaluated in the same game and units, and stale runs are retrained."""

import sys
from pathlib import Path

import attr
import pytest
from typer.testing import CliRunner

import abcrl
from abcrl.cli import app
from abcrl.config.loading import structure
from abcrl.config.sweep import Sweep
from abcrl.errors import InputError
from abcrl.play import brain_evaluator
from abcrl.sweeps import local, worker
from abcrl.sweeps.jobs import RunResult
from abcrl.sweeps.plan import plan_jobs
from abcrl.sweeps.report import write_report
from abcrl.sweeps.runner import Run, run_jobs
from abcrl.sweeps.summary import Summary
from onnx_models.toy_brains import TURN, make_toy_brain, make_toy_card, save_model
from play.curricula import PARAMETERS
from play.mock_unity_game import DECISIONS, write_mock_build
from reports.event_files import write_events

BASE = {"behaviors": {"Toy": {"trainer_type": "abc_ppo"}}}
ENDLESS = "gym:sweeps.small_games:Endless-v0"


def make_jobs(env, **keys):
    sweep = {"base": BASE, "envs": [str(env)], "variants": {"A": None}, "seeds": 1} | keys
    return plan_jobs(structure(sweep, Sweep, "s.yaml"))


def evaluate_toy_run(job, directory, card=None):
    save_model(make_toy_brain(card=card), directory / "Toy.onnx")
    result = RunResult(evaluation=job.evaluation, behaviors=worker._evaluate_brains(job, directory))
    return Run(job, directory, result)


def test_evaluation_ignores_card_score_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(brain_evaluator, "MAX_EPISODE_LENGTH", 200)
    monkeypatch.setattr("abcrl.play.behavior_agents.MAX_EPISODE_LENGTH", 200)
    jobs = make_jobs(ENDLESS, variants={"PPO": None, "A": None, "B": None}, episodes=1)
    faster = attr.evolve(TURN, decisions_per_second=50)
    cards = [
        None,
        make_toy_card(score_window=20),
        make_toy_card(score_window=100, human_like=faster),
    ]
    runs = [
        evaluate_toy_run(planned_job, tmp_path / planned_job.name, card)
        for planned_job, card in zip(jobs, cards, strict=True)
    ]
    summary = Summary(runs=runs, baseline="PPO")
    assert [row.relative["score"].mean for row in summary.rows] == [1, 1, 1]
    assert len({row.rate_unit for row in summary.rows}) == 1
    assert "scored every 200 decisions" in summary.markdown()
    assert "none scores clearly more than random actions" in summary.markdown()

    plotted_curves = []
    monkeypatch.setattr(
        "abcrl.sweeps.report.plot_curves", lambda curves, *_: plotted_curves.append(curves) or []
    )
    for run, card in zip(runs[1:], cards[1:], strict=True):
        write_events(
            run.directory / "Toy/events.out.1", ["Environment/Score"], [(9, card.score_window)]
        )
    write_report(summary, tmp_path)
    assert [plotted_curves[0][name][0]["Environment/Score"].values[0] for name in "AB"] == [
        200,
        200,
    ]


def test_evaluation_uses_last_lesson_and_env_args(tmp_path):
    settings = {"environment_parameters": PARAMETERS, "env_settings.env_args": ["--bonus", "1"]}
    (job,) = make_jobs(write_mock_build(tmp_path), settings=settings, episodes=1)
    summary = Summary(runs=[evaluate_toy_run(job, tmp_path)], baseline=None)
    assert summary.rows[0].metrics["score"].mean == (5 + 1) * DECISIONS
    assert "pay = 5 (Hard, lesson 3 of 3)" in summary.markdown()


def test_sweep_cli_options_reach_jobs(write_sweep, monkeypatch, tmp_path):
    planned = []
    monkeypatch.setattr(
        "abcrl.sweeps.sweep.run_jobs",
        lambda planned_job, *_, **__: planned.extend(planned_job) or [],
    )
    arguments = ["sweep", str(write_sweep("variants: {A: }")), f"--output={tmp_path / 'out'}"]
    for extra_arguments in ([], ["--force", "--timeout-wait=99"], ["--force", "--env-args=-x"]):
        CliRunner().invoke(app, arguments + extra_arguments, catch_exceptions=False)
    default_job, timeout_job, env_args_job = planned
    assert timeout_job.config["env_settings"]["timeout_wait"] == 99
    assert env_args_job.config["env_settings"]["env_args"] == ["-x"]
    assert default_job.name == timeout_job.name != env_args_job.name


def modify_and_get_job_name(path, env, content="changed"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(f"\n# {content}\n")
    return make_jobs(env)[0].name


@pytest.mark.parametrize(
    ("env", "program", "data"),
    [
        ("Game.x86_64", "Game.x86_64", "Game_Data"),
        ("Game.exe", "Game.exe", "Game_Data"),
        ("Game.app", "Game.app/Contents/MacOS/Game", "Game.app/Contents"),
    ],
)
def test_job_name_changes_only_with_build_files(tmp_path, env, program, data):
    env, data = tmp_path / env, tmp_path / data
    changed = [tmp_path / program, data / "Managed/Assembly-CSharp.dll", data / "level0"]
    names = [modify_and_get_job_name(path, env) for path in changed]
    assert len(set(names)) == 3
    generated = [data / "ML-Agents/Timers/Main_timers.json", tmp_path / "results/table.md"]
    assert {modify_and_get_job_name(path, env) for path in generated} == {names[-1]}


def test_job_name_changes_with_gym_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "our_rules.py").write_text("from sweeps.small_games import Endless")
    (tmp_path / "our_game.py").write_text(
        "import gymnasium, our_pay\ngymnasium.register('Ours-v0', 'our_rules:Endless')"
    )
    env, files = "gym:our_game:Ours-v0", ["our_pay.py", "our_game.py", "our_rules.py", "our_pay.py"]
    names = [modify_and_get_job_name(tmp_path / file, env) for file in files]
    assert len(set(names)) == 4
    assert modify_and_get_job_name(tmp_path / "notes.py", env) == names[-1]


def test_run_jobs_retrains_and_logs_when_abcrl_changes(tmp_path, monkeypatch):
    script = Path(__file__).with_name("fake_worker.py")
    monkeypatch.setattr(local, "WORKER_COMMAND", [sys.executable, "-S", script])
    monkeypatch.setattr(abcrl, "__file__", str(tmp_path / "abcrl/__init__.py"))
    log_lines = []
    for _ in range(2):
        modify_and_get_job_name(tmp_path / "abcrl/learning/ppo.py", "abcrl:lava")
        run_jobs(make_jobs("abcrl:lava"), tmp_path, log=log_lines.append)
    assert len(list(tmp_path.glob("runs/*/result.json"))) == 2
    assert sum("abcrl has changed" in line for line in log_lines) == 1


def test_plan_jobs_caps_summary_freq():
    def get_trainer_config(**settings):
        return make_jobs("abcrl:lava", settings=settings)[0].config["behaviors"]["Toy"]

    assert get_trainer_config(max_steps=20_000)["summary_freq"] <= 1000
    assert get_trainer_config(max_steps=20_000, summary_freq=100)["summary_freq"] == 100


def test_sweep_cli_keeps_unrelated_report(write_sweep, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    arguments = ["sweep", str(write_sweep("variants: {A: }")), f"--output={tmp_path}"]
    with pytest.raises(InputError, match=r"report\.html exists already.*--force"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
