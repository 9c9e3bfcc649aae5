"""What `--initialize-from` keeps across a patch, and how soon it learns what the patch added.

    python -m benchmarks.patches [keys] [stick] [pointing]

benchmarks/games/patched.py has the patches. Every figure is from an exported brain at its card's
dial, but pointing's personas are at dial 1. Pointing needs ABCRL_REFERENCE_DATA.
"""

import argparse
import copy
from pathlib import Path

import numpy as np
from benchmarks.pointing import bots
from benchmarks.pointing.demos import write_demos
from benchmarks.pointing.people import PEOPLE, get_persona_name
from benchmarks.pointing.reference import HumanReference
from benchmarks.runs import (
    SEEDS,
    Experiment,
    make_human_like_override,
    print_table,
    stack_seed_metrics,
)

from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.play.overrides import ConditioningOverrides

MAX_STEPS = {"keys": 300_000, "stick": 600_000, "pointing": 100_000}  # after the patch
# The first checkpoint comes before the first buffer of 10,240 steps is full, so it is untrained.
CHECKPOINT_OVERRIDE = {"checkpoint_interval": 10_000, "keep_checkpoints": 999}


def make_patched_experiment(experiment, name):
    patched = copy.copy(experiment)
    patched.env = f"gym:benchmarks.games:Patched{name.title()}-v0"
    return patched


def carry_runs(patched, directory, base_runs, overrides):
    """Train `patched` with each seed, from that seed's run in `base_runs`."""
    return [
        patched.train(directory, overrides, [seed], ["--force", f"--initialize-from={base}"])[0]
        for seed, base in zip(patched.seeds, base_runs, strict=True)
    ]


def record_actions(run, env, persona):
    """The actions [decisions, areas, n], continuous and discrete, of deterministic play."""
    steps = []

    def record_steps(policy):
        def select_actions(policy_input):
            steps.append(actions := policy(policy_input))
            return actions

        return select_actions

    sliders = ConditioningOverrides(persona=persona)
    options = {"seed": 5000, "episodes": 16, "areas": 16, "deterministic": True}
    evaluate_brain(run, env, sliders=sliders, wrap=record_steps, **options)
    return [
        np.array([getattr(step, kind) for step in steps]) for kind in ("continuous", "discrete")
    ]


def compare_actions(experiment, patched, base, carried, persona=None):
    """The percentage of decisions in which the old controls act alike and the new ones rest."""
    is_same = True
    for old, new in zip(
        record_actions(base, experiment.env, persona),
        record_actions(carried, patched.env, persona),
        strict=True,
    ):
        padded = np.pad(old, ((0, 0), (0, 0), (0, new.shape[2] - old.shape[2])))
        is_same = is_same & np.isclose(new, padded, atol=1e-3).all(axis=2)
    return 100 * np.mean(is_same)


def measure_untrained(experiment, patched, base_runs, carried_runs, persona=None):
    before, after = experiment.evaluate(base_runs)["score"], patched.evaluate(carried_runs)["score"]
    pairs = zip(base_runs, carried_runs, strict=True)
    return {
        "score before": before,
        "score after": after,
        "kept %": 100 * after / before,
        "same actions %": np.array(
            [compare_actions(experiment, patched, *p, persona) for p in pairs]
        ),
    }


def find_brains_by_step(run):
    brains = {int(path.stem.rpartition("-")[2]): path for path in run.glob("*/*-*.onnx")}
    return dict(sorted(brains.items()))


def find_untrained_brains(runs):
    return [next(iter(find_brains_by_step(run).values())) for run in runs]


def find_steps_to_score(patched, run, target_score):
    """The first step at which a brain scores `target_score`, of every second checkpoint, or inf."""
    brains = list(find_brains_by_step(run).items())[1::2]
    steps = (step for step, path in brains if patched.evaluate([path])["score"][0] >= target_score)
    return next(steps, np.inf)


def report_game(name, directory, seeds, base_runs):
    """The target is halfway from the untrained carried brains' score to the better final score."""
    experiment = Experiment(f"benchmarks/games/{name}.yaml", episodes=128, seeds=seeds)
    patched, steps = make_patched_experiment(experiment, name), {"max_steps": MAX_STEPS[name]}
    base_runs = base_runs or experiment.train(directory / "base")
    overrides = CHECKPOINT_OVERRIDE | steps
    arms = {
        "Carried over": carry_runs(patched, directory / "carried", base_runs, overrides),
        "Afresh": patched.train(directory / "afresh", overrides),
    }
    untrained_brains = find_untrained_brains(arms["Carried over"])
    untrained = measure_untrained(experiment, patched, base_runs, untrained_brains)
    print_table(f"{name}: straight after the patch", {"Carried over": untrained})

    final_scores = {arm: patched.evaluate(runs)["score"] for arm, runs in arms.items()}
    target = (untrained["score after"].mean() + max(map(np.mean, final_scores.values()))) / 2
    print(f"\n| | Final score | Game steps to score {target:.1f} |\n|---|---|---|")
    for arm, runs in arms.items():
        steps = [find_steps_to_score(patched, run, target) for run in runs]
        print(f"| {arm} | {final_scores[arm].round(1)} | {steps} |", flush=True)


def report_pointing(name, directory, seeds, base_runs):
    if not (marker := directory / "demos.done").exists():
        write_demos(directory / "demos", PEOPLE, "train")
        marker.touch()
    experiment = Experiment("trainer_configs/pointing.yaml", bots.ENV, 32, 128, seeds)
    patched = make_patched_experiment(experiment, name)
    humans = make_human_like_override(humans=str(directory / "demos"))
    base_runs = base_runs or experiment.train(directory / "base", humans)
    experiment.env = "gym:benchmarks.games:Pointing-v0"  # seeded like the patched game
    overrides = humans | CHECKPOINT_OVERRIDE | {"max_steps": MAX_STEPS[name]}
    trained_runs = carry_runs(patched, directory / "carried", base_runs, overrides)
    untrained_runs = find_untrained_brains(trained_runs)
    persona = get_persona_name(PEOPLE[0])
    untrained = measure_untrained(experiment, patched, base_runs, untrained_runs, persona)
    print_table("pointing: straight after the patch", {"Carried over": untrained})

    reference, rows = HumanReference(list(PEOPLE)), {}
    for label, runs, env in (
        ("Before the patch", base_runs, experiment.env),
        ("Straight after it", untrained_runs, patched.env),
        (f"After {overrides['max_steps']:,} steps", trained_runs, patched.env),
    ):
        results = [bots.play_personas(run, reference.people, 1, env) for run in runs]
        rows[label] = stack_seed_metrics(list(map(reference.measure_identity, results)))
    print_table("pointing: the personas at dial 1", rows)
    free = ConditioningOverrides(dial=0)
    scores = [
        game.evaluate(runs, sliders=free)["score"].round(1)
        for game, runs in ((experiment, base_runs), (patched, trained_runs))
    ]
    print(f"\nAt dial 0, it scores {scores[0]} before the patch, and {scores[1]} after training.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", default=list(MAX_STEPS))
    parser.add_argument("--output", type=Path, default=Path("results/patches"))
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument(
        "--base-runs",
        type=Path,
        nargs="+",
        default=[],
        help="with one game: a run from before the patch for each seed, which saves training them",
    )
    options = parser.parse_args()
    if options.base_runs and (
        len(options.games) > 1 or len(options.base_runs) != len(options.seeds)
    ):
        parser.error("--base-runs needs one game, and one run for each seed")
    base_runs = [run.absolute() for run in options.base_runs]
    for name in options.games:
        report = report_pointing if name == "pointing" else report_game
        report(name, options.output.absolute() / name, options.seeds, base_runs)


if __name__ == "__main__":
    main()
