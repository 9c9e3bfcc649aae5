"""The game steps in which the default method reaches plain PPO's final score.

    python -m benchmarks.game_steps [GAME...]

Both use ML-Agents' default hyperparameters, and the game's `max_steps`. The default method exports
a brain at every tenth of its run. The result is the first of those, at its card's dial, that scores
at least the mean of plain PPO's final brains.
"""

import numpy as np
from benchmarks.defaults import GAMES
from benchmarks.runs import NO_PENALTY_OVERRIDE, print_table, run_reports

from abcrl.config.overrides import merge_sections

CHECKPOINT_COUNT = 10
STOCK_HYPERPARAMETERS = {
    "batch_size": 1024,
    "buffer_size": 10240,
    "learning_rate": 3e-4,
    "beta": 5e-3,
    "lambd": 0.95,
}


def make_overrides(experiment):
    [settings] = experiment.config["behaviors"].values()
    return {
        "hyperparameters": STOCK_HYPERPARAMETERS,
        "checkpoint_interval": settings["max_steps"] // CHECKPOINT_COUNT,
        "keep_checkpoints": 2 * CHECKPOINT_COUNT,
    }


def find_checkpoint_brains(run):
    """The brain at every tenth of the run, in order."""
    brains = sorted(run.glob("*/*-*.onnx"), key=lambda path: int(path.stem.rpartition("-")[2]))
    return [*brains[: CHECKPOINT_COUNT - 1], brains[-1]]


def report_game(name, output_directory):
    experiment, directory = GAMES[name], output_directory / name
    overrides = make_overrides(experiment)
    baseline_runs = experiment.train(
        directory / "stock_none", merge_sections(overrides, NO_PENALTY_OVERRIDE)
    )
    brains = map(find_checkpoint_brains, experiment.train(directory / "stock_auto", overrides))
    curve = [experiment.evaluate(checkpoints) for checkpoints in zip(*brains, strict=True)]
    baseline = experiment.evaluate(baseline_runs)
    print_table(name, {"PPO": baseline, "Default": curve[-1]})
    scores = np.array([row["score"] for row in curve])
    is_reached = scores >= baseline["score"].mean()
    shares = np.where(is_reached.any(0), (is_reached.argmax(0) + 1) / CHECKPOINT_COUNT, np.inf)
    print(f"\nMean score at every tenth of the run: {scores.mean(1).round(2)}")
    print(f"Share of the steps in which each seed reaches PPO's final score: {shares}")


if __name__ == "__main__":
    run_reports(__doc__, GAMES, report_game)
