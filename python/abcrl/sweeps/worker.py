"""One run: `mlagents-learn`, then the evaluation of its brains, in one process."""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import attr
import yaml

from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure
from abcrl.config.overrides import get_nested
from abcrl.errors import InputError
from abcrl.files import write_atomically
from abcrl.games.catalog import is_in_process
from abcrl.games.protocol.ports import find_free_port
from abcrl.metrics.metric_specs import build_metric_specs
from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.loading import find_brains
from abcrl.play.brain_evaluator import BrainEvaluator
from abcrl.play.episodes import Episodes
from abcrl.play.lessons import read_last_lessons
from abcrl.reports.metric_estimates import estimate_metrics, get_rate_unit
from abcrl.sweeps.jobs import JOB_FILE, RESULT_FILE, BehaviorResult, Job, RunResult, save_record


def run_job(directory: Path) -> None:
    job = structure(json.loads((directory / JOB_FILE).read_bytes()), Job, directory / JOB_FILE)
    if not is_trained(job, directory):
        _run_training(job, directory)
    if not is_trained(job, directory):
        raise InputError("Training stopped before max_steps. Run the sweep again to resume it.")
    save_record(
        RunResult(evaluation=job.evaluation, behaviors=_evaluate_brains(job, directory)),
        directory / RESULT_FILE,
    )


def is_trained(job: Job, directory: Path) -> bool:
    """An interrupted run also leaves a brain and exits cleanly, so check its step count."""
    try:
        status = json.loads((directory / "run_logs" / "training_status.json").read_bytes())
    except (OSError, ValueError):
        return False
    behaviors = job.config["behaviors"]
    default_settings = job.config["default_settings"] or next(iter(behaviors.values()))
    is_finished = [
        steps >= behaviors.get(name, default_settings)["max_steps"]
        and (directory / f"{name}.onnx").exists()
        for name in status
        if (steps := get_nested(status, name, "final_checkpoint", "steps")) is not None
    ]
    return bool(is_finished) and all(is_finished)


def _run_training(job: Job, directory: Path) -> None:
    from mlagents.trainers import learn

    config = directory / "trainer.yaml"
    write_atomically(config, yaml.safe_dump(job.config, sort_keys=False).encode())
    mode_flag = "--resume" if any(directory.glob("*/checkpoint.pt")) else "--force"
    sys.argv = ["mlagents-learn", str(config), mode_flag]
    sys.argv += [f"--results-dir={directory.parent}", f"--run-id={directory.name}"]
    if not is_in_process(job.config["env_settings"]["env_path"]):
        sys.argv.append(f"--base-port={find_free_port()}")
    learn.main()


def _evaluate_brains(job: Job, directory: Path) -> dict[str, BehaviorResult]:
    env_settings, measures = job.config["env_settings"], job.evaluation.measures
    default_settings = measures.get("") or next(iter(measures.values()), HumanLike())
    brains = [validate_brain(path) for path in find_brains(directory)]
    unity_options: dict[str, Any] = {
        "base_port": find_free_port(),
        "additional_args": env_settings.get("env_args"),
        "no_graphics": bool(get_nested(job.config, "engine_settings", "no_graphics")),
    }
    if "timeout_wait" in env_settings:
        unity_options["timeout_wait"] = env_settings["timeout_wait"]
    # The config's last lessons, and not the run's, so that every seed is scored in one game.
    lessons = (
        None if is_in_process(env_settings["env_path"]) else read_last_lessons(job.config, str(job))
    )
    with BrainEvaluator(
        env=env_settings["env_path"],
        brains=[],  # their cards' score windows would give each run different units
        seed=job.evaluation.seed,
        episodes=job.evaluation.episodes,
        settings=lambda behavior: measures.get(behavior, default_settings),
        score_window=job.evaluation.score_window,
        lessons=lessons,
        unity_options=unity_options,
    ) as evaluator:
        results = {
            behavior: attr.evolve(
                _summarize_episodes(episodes),
                brain=Path(brain.source).name,
                score_window=episodes.score_window,
                lessons=lessons.values if lessons else "",
                statistics=evaluator.statistics,
            )
            for behavior, (brain, episodes) in evaluator.play_brains(brains).items()
        }
        for behavior, (_, episodes) in evaluator.play_brains(brains, at_random=True).items():
            if result := results.get(behavior):
                score = estimate_metrics(episodes)["score"].value
                result.random_score, result.random_margin = score.mean, score.margin or 0.0
    return results


def _summarize_episodes(episodes: Episodes) -> BehaviorResult:
    estimates = estimate_metrics(episodes)
    means = {name: estimate.value.mean for name, estimate in estimates.items()}
    for name, values in episodes.features().items():
        means.setdefault(name, float(values.mean()))
    titled_names = [
        *(metric.name for metric in build_metric_specs(episodes.feature_extractor)),
        *episodes.settings.costs,
        *episodes.reported,
    ]
    return BehaviorResult(
        figures=means,
        rate_unit=get_rate_unit(episodes.settings.decisions_per_second)[0],
        titles={name: estimates[name].title for name in titled_names},
        score_margin=estimates["score"].value.margin or 0.0,
    )


def _terminate_on_pipe_close(pipe: int) -> None:
    os.read(pipe, 1)  # returns when the sweep closes the pipe, or dies
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    # On Windows, a library or game that touches stdin blocks while another thread reads it.
    pipe = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    threading.Thread(target=_terminate_on_pipe_close, args=[pipe], daemon=True).start()
    try:
        run_job(Path(sys.argv[1]))
    except (InputError, OSError) as error:
        sys.exit(str(error))
