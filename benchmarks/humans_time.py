"""How much longer a run takes with `humans:` than without, in the mazes.

    python -m benchmarks.humans_time

Times are of the whole command, with reading the recordings and fitting the prior. The two variants
alternate, one seed at a time.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from benchmarks.mazes import demos
from benchmarks.mazes.players import PLAYERS
from benchmarks.runs import SEEDS, Experiment, make_human_like_override


def time_training(experiment, directory, overrides, seed):
    start_time = time.perf_counter()
    experiment.train(directory, overrides, [seed])
    return time.perf_counter() - start_time


def main():
    argparse.ArgumentParser(description=__doc__.splitlines()[0]).parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        demos.main(Path(temporary_directory))
        print(f"\n| Player | Without, s | With | Ratio |\n{'|---' * 4}|")
        for player in PLAYERS:
            experiment = Experiment(f"benchmarks/mazes/{player}.yaml")
            directory = Path(temporary_directory, player)
            variants = {
                "without": {},
                "with": make_human_like_override(humans=str(directory / "train")),
            }
            times = [
                [
                    time_training(experiment, directory / name, variants[name], seed)
                    for name in variants
                ]
                for seed in SEEDS
            ]
            time_without, time_with = np.median(times, axis=0)
            ratio = time_with / time_without
            print(f"| {player} | {time_without:.0f} | {time_with:.0f} | {ratio:.2f}× |")


if __name__ == "__main__":
    main()
