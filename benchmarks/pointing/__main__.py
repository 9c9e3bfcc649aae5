"""Personas against the people, and against ML-Agents' cloning with GAIL. See README.md.

python -m benchmarks.pointing [--people 1-8] [--compare NAME RUN...]
"""

import argparse
from pathlib import Path

import numpy as np
from benchmarks.pointing.bots import ENV, find_dial, find_steps_to_score, play_personas
from benchmarks.pointing.demos import write_demos
from benchmarks.pointing.measure import add_human_columns, add_people_option, print_people_table
from benchmarks.pointing.plots import plot_paths
from benchmarks.pointing.reference import HumanReference
from benchmarks.runs import (
    NO_PENALTY_OVERRIDE,
    SEEDS,
    Experiment,
    make_human_like_override,
    print_table,
    stack_seed_metrics,
)

AREA_COUNT, MAX_STEPS = 32, 1_000_000
CHECKPOINT_OVERRIDE = {"checkpoint_interval": 50_000, "keep_checkpoints": 99}
# The strengths of cloning and of GAIL. The first is that of ML-Agents' imitation examples.
BASELINE_STRENGTHS = ((0.5, 0.01), (1.0, 0.1), (0.1, 0.1))
PERSONAS, CROWD_COLUMN = "Personas", "crowd told apart %"


def make_method_overrides(demo_directory):
    methods = {PERSONAS: make_human_like_override(humans=demo_directory)}
    for cloning_strength, gail_strength in BASELINE_STRENGTHS:
        gail = {"demo_path": demo_directory, "strength": gail_strength, "use_actions": True}
        cloning = {"demo_path": demo_directory, "strength": cloning_strength, "steps": 0}
        methods[f"Cloning {cloning_strength:g}, GAIL {gail_strength:g}"] = NO_PENALTY_OVERRIDE | {
            "reward_signals": {"gail": gail},
            "behavioral_cloning": cloning,
        }
    return methods


def average_people(columns):
    return {name: values.mean() for name, values in columns.items()}


def measure_runs(reference, runs, dials):
    """Return the means over people as arrays [runs], and each person's means over `runs`."""
    run_columns, rows = [], []
    for run, dial in zip(runs, dials, strict=True):
        results = play_personas(run, reference.people, dial)
        run_columns.append(reference.measure_bots(results))
        rows.append(
            average_people(run_columns[-1]) | {CROWD_COLUMN: reference.measure_crowd(results)}
        )
    by_person = {name: values.mean(0) for name, values in stack_seed_metrics(run_columns).items()}
    return stack_seed_metrics(rows), by_person


def measure_people(reference):
    rows = {
        "The people's held-out blocks": average_people(reference.measure_held_out_blocks()),
        "Their training blocks": average_people(reference.measure_train_blocks())
        | {CROWD_COLUMN: reference.measure_train_crowd()},
        "The other people": average_people(reference.measure_other_people()),
    }
    return {name: stack_seed_metrics([row]) for name, row in rows.items()}


def report_likeness(reference, runs_by_method):
    people, runs = reference.people, runs_by_method[PERSONAS]
    rows = measure_people(reference)
    rows[f"{PERSONAS}, dial 1"], by_person = measure_runs(reference, runs, [1] * len(runs))
    dials = [find_dial(run, people, 2 * reference.held_out_scores.mean()) for run in runs]
    row = measure_runs(reference, runs, dials)[0] | {"dial": np.array(dials)}
    rows[f"{PERSONAS}, aiming at twice the people's score"] = row
    for name, method_runs in runs_by_method.items():
        row = measure_runs(reference, method_runs, [None] * len(method_runs))[0]
        rows[f"{name}, as exported"] = row
    print_table(f"Means over {len(people)} people", rows)
    print("\n## Each persona at dial 1\n")
    print_people_table(people, add_human_columns(reference, by_person))


def report_steps(target_score, runs_by_method):
    print(f"\n## Game steps to score {target_score:.1f}\n\n| | Each seed |\n|---|---|")
    for name, runs in runs_by_method.items():
        steps = [find_steps_to_score(run, target_score) for run in runs]
        cells = ["never" if step == np.inf else f"{step:,}" for step in steps]
        print(f"| {name} | {'; '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_people_option(parser)
    parser.add_argument("--output", type=Path, default=Path("results/pointing"))
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--steps", type=int, default=MAX_STEPS, help="of each training run")
    parser.add_argument(
        "--train-only",
        nargs="+",
        metavar="METHOD",
        help="train these methods and measure nothing, as in personas or cloning-0.5-gail-0.01",
    )
    parser.add_argument(
        "--compare",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "RUN"),
        help="add a row for runs that were trained elsewhere, such as by another release",
    )
    options = parser.parse_args()
    if len(options.people) < 2:
        parser.error("--people needs at least two people")
    directory = options.output.absolute() / "-".join(["people", *map(str, options.people)])
    if not (marker := directory / "train.done").exists():
        write_demos(directory / "train", options.people, "train")
        marker.touch()
    experiment = Experiment("trainer_configs/pointing.yaml", ENV, AREA_COUNT, seeds=options.seeds)
    shared_overrides = CHECKPOINT_OVERRIDE | {"max_steps": options.steps}
    runs_by_method = {}
    for name, overrides in make_method_overrides(str(directory / "train")).items():
        directory_name = "-".join(name.lower().replace(",", "").split())
        if directory_name in (options.train_only or [directory_name]):
            runs_by_method[name] = experiment.train(
                directory / f"{directory_name}-{options.steps}", overrides | shared_overrides
            )
    if options.train_only:
        return
    runs_by_method |= {name: list(map(Path, runs)) for name, *runs in options.compare}
    plot_paths(
        play_personas(runs_by_method[PERSONAS][0], options.people, 1), directory / "paths.png"
    )
    reference = HumanReference(options.people)
    report_likeness(reference, runs_by_method)
    report_steps(reference.held_out_scores.mean(), runs_by_method)


if __name__ == "__main__":
    main()
