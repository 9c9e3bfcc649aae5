"""Manually specified bands in the duel, and a limit on its reported cost `missed`.

    python -m benchmarks.limits

An ordinary bot rarely misses, so the limit applies to the brain of `benchmarks.skill`, which is
evaluated at skill 0.
"""

import argparse
from pathlib import Path

import numpy as np
import yaml
from benchmarks import skill
from benchmarks.defaults import GAMES
from benchmarks.runs import make_human_like_override, print_table

from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.play.overrides import ConditioningOverrides

DUEL = GAMES["duel"]
BANDS = {  # forward, left, right, fire and jump
    "share_0_1": {"mean": 0.3, "sd": 0.08},
    "share_1_1": {"mean": 0.15, "sd": 0.05},
    "share_1_2": {"mean": 0.15, "sd": 0.05},
    "share_2_1": {"mean": 0.3, "sd": 0.05},
    "share_3_1": {"mean": 0.05, "sd": 0.02},
}
MISS_LIMIT = 0.05  # per decision


def evaluate_runs(runs, **options):
    results = [
        evaluate_brain(run, DUEL.env, seed=5000, episodes=128, areas=128, **options) for run in runs
    ]
    names = [*BANDS, "missed", "presses_jump"]
    row = {
        name: np.array(
            [episodes.get_total(name).sum() / episodes.lengths.sum() for episodes in results]
        )
        for name in names
    }
    row["presses_jump"] *= 600
    in_band = [abs(row[name] - band["mean"]) <= band["sd"] for name, band in BANDS.items()]
    return {
        "score": np.array([episodes.scores.mean() for episodes in results]),
        "in band": sum(in_band),
        **row,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--output", type=Path, default=Path("results/defaults"))
    directory = parser.parse_args().output.absolute() / "duel"
    runs = {"Default": DUEL.train(directory / "auto")}
    profile = {
        "format": 2,
        "source": "typed",
        "continuous": 2,
        "branches": [3, 3, 2, 2],
        "features": BANDS,
    }
    (directory / "bands.yaml").write_text(yaml.safe_dump(profile))
    runs["Bands"] = DUEL.train(
        directory / "bands", make_human_like_override(humans=str(directory / "bands.yaml"))
    )
    rows = {name: evaluate_runs(variant_runs) for name, variant_runs in runs.items()}
    for name, costs in {"skill": {}, "missed": {"missed": {"limit": MISS_LIMIT}}}.items():
        skill_runs = skill.train_skill_brains("duel", directory / name, costs=costs)
        rows[f"Skill 0, {costs or 'no limit'}"] = evaluate_runs(
            skill_runs, sliders=ConditioningOverrides(skill=0)
        )
    print_table("Bands and limits", rows)
    print({name: row["in band"].tolist() for name, row in rows.items()})


if __name__ == "__main__":
    main()
