"""How soon the default method reaches the score that stock ML-Agents ends with, over gRPC.

    python benchmarks/time_to_score.py [GAME...]

Both trainers have the hyperparameters of the game's config. Stock trains for its default 500,000
steps. Ours trains for the config's, and its checkpoints are played in turn, at the card's setting
and at dial 0. Times are the trainers' own, from connecting to the game. Needs Linux.
"""

import argparse
import copy
import tempfile
from pathlib import Path

import numpy as np
import yaml
from remote_game import write_build
from training_speed import read_progress, train_with_settings

from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.play.overrides import ConditioningOverrides

CONFIGS = Path(__file__).parents[1] / "trainer_configs"
GAMES = {"banana": (8, 64), "duel": (32, 256)}  # areas in training, and in evaluation
SEEDS, STOCK_STEPS, CHECKPOINT_INTERVAL = (41, 42, 43), 500_000, 50_000
SETTINGS = {
    "At the card's setting": ConditioningOverrides(),
    "At dial 0": ConditioningOverrides(dial=0),
}


def measure_time_to_score(game, seed, directory):
    """Return stock's score and seconds, then abcrl's seconds (or inf) for each of `SETTINGS`."""
    [abcrl_settings] = yaml.safe_load((CONFIGS / f"{game}.yaml").read_text())["behaviors"].values()
    abcrl_settings |= {
        "summary_freq": CHECKPOINT_INTERVAL,
        "checkpoint_interval": CHECKPOINT_INTERVAL,
        "keep_checkpoints": 99,
    }
    stock_settings = copy.deepcopy(abcrl_settings) | {
        "trainer_type": "ppo",
        "max_steps": STOCK_STEPS,
    }
    del stock_settings["hyperparameters"]["human_like"], stock_settings["checkpoint_interval"]
    (areas, evaluation_areas), build = GAMES[game], write_build(directory, game)

    def evaluate_score(brain, sliders=ConditioningOverrides()):  # noqa: B008
        options = {"seed": 5000, "episodes": 256, "areas": evaluation_areas, "sliders": sliders}
        return evaluate_brain(brain, f"abcrl:{game}", **options).scores.mean()

    train_with_settings(directory, stock_settings, build, areas, seed)
    target, seconds = evaluate_score(directory / "results/ppo"), [read_progress(directory)[-1, 1]]
    (directory := directory / "ours").mkdir()
    train_with_settings(directory, abcrl_settings, build, areas, seed)
    brains = {
        int(path.stem.rpartition("-")[2]): path for path in directory.glob("results/ppo/*/*.onnx")
    }
    for sliders in SETTINGS.values():
        passing_steps = (
            step for step in sorted(brains) if evaluate_score(brains[step], sliders) >= target
        )
        step = next(passing_steps, None)
        seconds.append(np.inf if step is None else np.interp(step, *read_progress(directory).T))
    return [target, *seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", default=list(GAMES))
    print(f"| Game | Seed | Stock's score | Its seconds | {' | '.join(SETTINGS)} |\n{'|---' * 6}|")
    for game in parser.parse_args().games:
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as temporary_directory:
                target, stock_seconds, *abcrl_seconds = measure_time_to_score(
                    game, seed, Path(temporary_directory)
                )
            cells = [
                f"{seconds:.0f} s, {stock_seconds / seconds:.1f}×" if seconds < np.inf else "never"
                for seconds in abcrl_seconds
            ]
            print(
                f"| {game} | {seed} | {target:.1f} | {stock_seconds:.0f} | {' | '.join(cells)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
