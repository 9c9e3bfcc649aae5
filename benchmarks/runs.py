"""Shared by the benchmarks: training runs cached on disk, and the metrics of their brains."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import yaml

from abcrl.config.overrides import merge_sections
from abcrl.metrics.metric_specs import build_metric_specs, compute_metric_values
from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.reports.intervals import estimate_mean

ROOT = Path(__file__).parents[1]
SEEDS = [21, 22, 23]  # not used in tuning
NO_PENALTY_OVERRIDE = {"hyperparameters": {"human_like": {"method": "none"}}}


def make_human_like_override(**settings):
    return {"hyperparameters": {"human_like": settings}}


class Experiment:
    """A trainer config and a game, with the seeds to train and the episodes to evaluate."""

    def __init__(self, config, env=None, areas=None, episodes=256, seeds=SEEDS):
        self.config = yaml.safe_load((ROOT / config).read_text())
        env_settings = self.config.get("env_settings", {})
        self.env, self.areas = env or env_settings["env_path"], areas or env_settings["num_areas"]
        self.episodes, self.seeds = episodes, seeds

    def train(self, directory, overrides=None, seeds=None, flags=(), patch_flags=()):
        """Train each seed, and return the run directories. A completed run is reused.

        `overrides` are merged into the behavior's settings. `flags` go to `mlagents-learn`, and
        `patch_flags` to `benchmarks.patched_learn`. Seeds train in parallel, one per CPU unless the
        environment variable WORKERS gives the count.
        """
        [(behavior, settings)] = self.config["behaviors"].items()
        config = self.config | {"behaviors": {behavior: merge_sections(settings, overrides or {})}}
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "config.yaml").write_text(yaml.safe_dump(config))

        def train_seed(seed):
            if not (marker := directory / f"{seed}.done").exists():
                module = "benchmarks.patched_learn" if patch_flags else "mlagents.trainers.learn"
                command = [sys.executable, "-m", module, *patch_flags]
                command += [directory / "config.yaml", f"--env={self.env}", f"--seed={seed}"]
                command += [f"--num-areas={self.areas}", f"--results-dir={directory}"]
                command += [f"--run-id={seed}", *(flags or ["--force"])]
                with (directory / f"{seed}.log").open("w") as log:
                    subprocess.run(command, stdout=log, stderr=log, check=True, cwd=ROOT)
                marker.touch()
            return directory / str(seed)

        with ThreadPoolExecutor(int(os.environ.get("WORKERS", 0)) or os.cpu_count()) as pool:
            return list(pool.map(train_seed, seeds or self.seeds))

    def evaluate(self, runs, **options):
        """Return the score and each metric as arrays [runs], evaluated on held-out seeds."""
        areas = self.episodes // 4 if "abcrl:banana" in self.env else self.episodes
        areas = self.areas if self.env.startswith("gym:abcrl/") else areas  # one engine per area
        rows = []
        for index, run in enumerate(runs):
            episodes = evaluate_brain(
                run, self.env, seed=5000 + index, episodes=self.episodes, areas=areas, **options
            )
            names = [measure.name for measure in build_metric_specs(episodes.feature_extractor)]
            values = compute_metric_values(episodes.feature_extractor, episodes.totals.sum(axis=0))
            rows.append({"score": episodes.scores.mean(), **dict(zip(names, values, strict=True))})
        return stack_seed_metrics(rows)


def stack_seed_metrics(rows):
    """Convert one dict of metrics per seed into one array [seeds] per metric."""
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def print_table(title, rows):
    """Print means over the seeds, with Student's 95% intervals."""
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    print(f"\n## {title}\n\n| | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, row in rows.items():
        cells = [
            estimate_mean(row[column]).format_interval(None) if column in row else ""
            for column in columns
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def run_reports(description, games, report):
    """Parse the command line, and call `report(name, output_directory)` for each game in it."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("games", nargs="*", default=list(games))
    parser.add_argument("--output", type=Path, default=Path("results/defaults"))
    options = parser.parse_args()
    for name in options.games:
        report(name, options.output.absolute())
