"""Table I of the statistical penalties paper, rebuilt on abcrl:platformer.

    python benchmarks/table_one.py [--seeds 3] [--iterations 2500] [--output results/table_one]

As in the paper, evolution has a run for each of five levels. abc_ppo has one for all five. Every
exported brain then plays the levels that it learnt, and five that it has never seen. Finished runs
are kept and reused, and unfinished ones are resumed.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import attr
import numpy as np

from abcrl.config.evolution import EvolutionConfig
from abcrl.config.loading import read_yaml, structure
from abcrl.evolution.run import evolve_brain
from abcrl.humans.human_data import SHIPPED_DIRECTORY
from abcrl.humans.profile_files import read_profile
from abcrl.metrics.bands import compute_band_distance
from abcrl.play.brain_evaluator import evaluate_brain

CONFIGS = Path(__file__).parents[1] / "trainer_configs"
LEVEL_COUNT, FIRST_SEEN_LEVEL, FIRST_UNSEEN_LEVEL = 5, 1, 101
PPO_AREAS, PPO_EPISODES = 60, 20  # abc_ppo samples its actions, so it plays each level four times
METHODS = {"ne": "NE", "ne-penalties": "NE + penalties", "ppo": "abc_ppo + penalties"}

HUMAN_PROFILE = read_profile(SHIPPED_DIRECTORY / "platformer-free.yaml")
BANDS = list(HUMAN_PROFILE.features.values())
TITLES = "Stand All-Left OnGround ChangeAction CollectedCoin KilledEnemy IllegalAction TimeSpent"
PAPER = {  # by Luong Huu Phuc, Kanazawa Naoto and Ikeda Kokolo, on Mario AI Benchmark
    "Paper's A*": [0, 0.008, 0.041, 0.120, 0.283, 0.326, 0, 0.142],
    "Paper's NE": [0, 0.012, 0.039, 0.275, 0.306, 0.278, 0.012, 0.332],
    "Paper's NE + penalties": [0, 0.052, 0.061, 0.280, 0.312, 0.278, 0.099, 0.356],
}


def format_env(first: int, count: int) -> str:
    return f"abcrl:platformer+level={first}+levels={count}"


def evolve_run(directory: Path, env: str, seed: int, iterations: int, penalised: bool) -> None:
    config = CONFIGS / "platformer-evolve.yaml"
    settings = structure(read_yaml(config), EvolutionConfig, config)
    scale = settings.penalty_scale * penalised
    settings = attr.evolve(settings, env=env, seed=seed, iterations=iterations, penalty_scale=scale)
    evolve_brain(settings, directory, resume=directory.exists())


def train_ppo_run(directory: Path, env: str, seed: int) -> None:
    marker = directory / "finished"
    if not marker.exists():
        command = [sys.executable, "-m", "mlagents.trainers.learn", CONFIGS / "platformer.yaml"]
        command += ["--env", env, "--num-areas", str(PPO_AREAS), "--seed", str(seed)]
        command += ["--results-dir", directory.parent, "--run-id", directory.name]
        command += ["--resume" if any(directory.glob("*/checkpoint.pt")) else "--force"]
        subprocess.run(command, check=True, stdout=sys.stderr)
        marker.touch()


def evaluate_run(directory: Path, env: str, episodes: int) -> np.ndarray:
    """Return [episodes, 10]: the eight features, `finished` and the score."""
    result = evaluate_brain(directory, env, episodes=episodes, areas=episodes)
    features = result.features(HUMAN_PROFILE.per)
    return np.column_stack(
        [
            *(features[name] for name in [*HUMAN_PROFILE.features, "finished"]),
            result.scores,
        ]
    )


def run_method(method: str, seed: int, options: argparse.Namespace) -> list[np.ndarray]:
    """The episodes on the seen levels, and those on the unseen ones."""
    if method == "ppo":
        directory = options.output / f"ppo-seed{seed}"
        train_ppo_run(directory, format_env(FIRST_SEEN_LEVEL, LEVEL_COUNT), seed)
        return [
            evaluate_run(directory, format_env(first_level, LEVEL_COUNT), PPO_EPISODES)
            for first_level in (FIRST_SEEN_LEVEL, FIRST_UNSEEN_LEVEL)
        ]
    seen, unseen = [], []
    for level in range(FIRST_SEEN_LEVEL, FIRST_SEEN_LEVEL + LEVEL_COUNT):
        directory = options.output / f"{method}-{options.iterations}-level{level}-seed{seed}"
        print(directory, file=sys.stderr)
        evolve_run(directory, format_env(level, 1), seed, options.iterations, method != "ne")
        seen.append(evaluate_run(directory, format_env(level, 1), 1))
        unseen.append(
            evaluate_run(directory, format_env(FIRST_UNSEEN_LEVEL, LEVEL_COUNT), LEVEL_COUNT)
        )
    return [np.concatenate(seen), np.concatenate(unseen)]


def format_result_column(episodes: np.ndarray) -> list[str]:
    """`episodes` is [seeds, episodes, columns of `evaluate_run`]."""
    features, finished, scores = episodes[..., :-2], episodes[..., -2], episodes[..., -1]
    means, sds = features.mean(axis=(0, 1)), features.std(axis=(0, 1))
    seed_distances = compute_band_distance(features.mean(axis=1), BANDS)
    episode_distances = compute_band_distance(features, BANDS)
    return [
        *bold_in_band(
            [f"{mean:.3f} ± {sd:.3f}" for mean, sd in zip(means, sds, strict=True)], means
        ),
        ", ".join(str(count) for count in (seed_distances == 0).sum(axis=1)),
        ", ".join(f"{distance:.3f}" for distance in seed_distances.sum(axis=1)),
        f"{(episode_distances == 0).sum(axis=2).mean():.1f}",
        f"{episode_distances.sum(axis=2).mean():.3f}",
        f"{finished.sum():.0f} of {finished.size}",
        f"{scores.mean():,.0f} ± {scores.std():,.0f}",
    ]


def format_paper_column(means: list[float]) -> list[str]:
    distances = compute_band_distance(np.array(means), BANDS)
    summary = [str((distances == 0).sum()), f"{distances.sum():.3f}"]
    return bold_in_band([f"{mean:.3f}" for mean in means], np.array(means)) + summary + [""] * 4


def bold_in_band(cells: list[str], means: np.ndarray) -> list[str]:
    in_band = compute_band_distance(means, BANDS) == 0
    return [f"**{cell}**" if bold else cell for cell, bold in zip(cells, in_band, strict=True)]


def print_table(title: str, columns: dict[str, list[str]]) -> None:
    rows = [*TITLES.split(), "Means in band, by seed", "Their distance, by seed"]
    rows += ["In band, an episode", "Distance, an episode", "Levels finished", "Score"]
    human_cells = [f"{band.mean:.3f} ± {band.sd:.3f}" for band in BANDS] + [""] * 6
    columns = {title: rows, "People, Free": human_cells} | columns
    lines = [columns, ["---"] + ["--:"] * (len(columns) - 1), *zip(*columns.values(), strict=True)]
    print("".join(f"| {' | '.join(line)} |\n" for line in lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--iterations", type=int, default=2500)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--output", type=Path, default=Path("results/table_one"))
    options = parser.parse_args()

    seen, unseen = {title: format_paper_column(means) for title, means in PAPER.items()}, {}
    for method in options.methods:
        runs = [run_method(method, seed, options) for seed in range(options.seeds)]
        for table, episodes in zip((seen, unseen), zip(*runs, strict=True), strict=True):
            table[METHODS[method]] = format_result_column(np.array(episodes))
    print_table(f"Levels {FIRST_SEEN_LEVEL} to {FIRST_SEEN_LEVEL + LEVEL_COUNT - 1}", seen)
    print_table(
        f"Unseen levels {FIRST_UNSEEN_LEVEL} to {FIRST_UNSEEN_LEVEL + LEVEL_COUNT - 1}", unseen
    )


if __name__ == "__main__":
    main()
