"""How often a classifier tells each method's bot from the people, in ViZDoom's mazes.

    python -m benchmarks.likeness [PLAYER...]

Bots train in the simulator of three mazes, with the recordings made there. They are evaluated in
ViZDoom itself, in the other two, against the human recordings of those. ML-Agents' GAIL and cloning
run inside our trainer, which is ten times as fast as stock's.
"""

import argparse
from pathlib import Path

import attr
import numpy as np
from benchmarks.mazes import demos, paths
from benchmarks.mazes.players import PLAYERS
from benchmarks.runs import (
    NO_PENALTY_OVERRIDE,
    ROOT,
    Experiment,
    make_human_like_override,
    print_table,
    stack_seed_metrics,
)
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from abcrl.config.run import read_human_like
from abcrl.humans.classifier_test import run_classifier_test
from abcrl.humans.profile_files import save_profile
from abcrl.humans.profiles import load_profile
from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.play.overrides import ConditioningOverrides
from abcrl.specs.trajectories import ActionTrajectory

EPISODES, ENGINE_COUNT = 48, 6
PLAIN_SCORES = {"keyboard": 140, "mouse": 100}  # about PPO's, for the paper's V_th and h
DIALS = (0, 0.25, 0.375, 0.5, 0.75, 1)
HUMANS_METHOD, HUMANS_STEPS = "humans:", 600_000  # it starts from a clone, so it needs fewer steps


def make_method_overrides(recordings, bands, plain_score):
    sigmoid = {"V_th": round(0.8 * plain_score), "h": round(0.05 * plain_score)}
    abcrl_methods = {
        HUMANS_METHOD: make_human_like_override(humans=recordings) | {"max_steps": HUMANS_STEPS},
        "Default, no recordings": {},
        "Bands alone": make_human_like_override(humans=bands),
        "Paper's ABC-RL": make_human_like_override(W=1, alpha=10, **sigmoid),
    }
    peer_methods = {}
    for strength in (0.1, 1):
        gail = {"demo_path": recordings, "strength": strength, "use_actions": True}
        peer_methods[f"GAIL {strength}"] = {"reward_signals": {"extrinsic": {}, "gail": gail}}
        cloning = {"demo_path": recordings, "strength": strength, "steps": 0}
        peer_methods[f"Cloning {strength}"] = {"behavioral_cloning": cloning}
    return abcrl_methods, {
        name: overrides | NO_PENALTY_OVERRIDE for name, overrides in peer_methods.items()
    }


def evaluate_run(run, env, profile, **options):
    action_batches = []

    def record_actions(policy):
        def select_actions(observations):
            action_batches.append(policy(observations))
            return action_batches[-1]

        return select_actions

    episodes = evaluate_brain(
        run, env, seed=5000, episodes=EPISODES, areas=ENGINE_COUNT, wrap=record_actions, **options
    )
    actions = (
        np.concatenate(
            np.split(
                np.stack([getattr(batch, kind) for batch in action_batches], 1),
                EPISODES // ENGINE_COUNT,
                1,
            )
        )
        for kind in ("continuous", "discrete")
    )
    bot_trajectories = [ActionTrajectory(*columns) for columns in zip(*actions, strict=True)]
    with threadpool_limits(1):  # more threads only slow these small classifiers
        result = run_classifier_test(
            profile.tracks, bot_trajectories, episodes.settings, episodes.action_spec
        )
    return {
        "score": episodes.scores.mean(),
        "% of people's": 100 * episodes.scores.mean() / profile.score,
        "told apart %": 100 * result.told_apart,
        "harsher %": 100 * result.same_sittings,
    }


def evaluate_runs(runs, env, profile, **options):
    return stack_seed_metrics([evaluate_run(run, env, profile, **options) for run in runs])


def report_player(player, output_directory, axes):
    config, directory = f"benchmarks/mazes/{player}.yaml", output_directory / player
    experiment, settings = Experiment(config), read_human_like(ROOT / config)
    actions = demos.ActionAdapter(PLAYERS[player].actions).spec
    train_profile, held_out_profile = (
        load_profile(str(directory / split), settings, actions) for split in ("train", "held_out")
    )
    save_profile(attr.evolve(train_profile, tracks=[], fingerprints=[]), directory / "bands.yaml")
    env = experiment.env.replace("Fast", "HeldOut")

    runs = {"PPO": experiment.train(directory / "PPO", NO_PENALTY_OVERRIDE)}
    abcrl_methods, peer_methods = make_method_overrides(
        str(directory / "train"), str(directory / "bands.yaml"), PLAIN_SCORES[player]
    )
    for name, overrides in (abcrl_methods | peer_methods).items():
        run_directory = directory / "".join(filter(str.isalnum, name))
        runs[name] = experiment.train(run_directory, overrides)
    rows = {
        name: evaluate_runs(method_runs, env, held_out_profile)
        for name, method_runs in runs.items()
    }
    rows[f"{HUMANS_METHOD} in its training mazes"] = evaluate_runs(
        runs[HUMANS_METHOD], experiment.env.replace("Fast", ""), train_profile
    )
    dial_rows = [
        evaluate_runs(
            runs[HUMANS_METHOD], env, held_out_profile, sliders=ConditioningOverrides(dial=level)
        )
        for level in DIALS
    ]
    title = (
        f"{player}: the person scores {held_out_profile.score:.1f}, "
        f"and {train_profile.score:.1f} in training mazes"
    )
    print_table(
        title, rows | {f"dial {level:g}": row for level, row in zip(DIALS, dial_rows, strict=True)}
    )
    plot_tradeoff(axes[0], player, rows, dial_rows, held_out_profile.score)
    plot_paths(axes[1:], player, directory, runs)


def plot_tradeoff(axes, player, rows, dial_rows, human_score):
    curve = np.array(
        [[row[name].mean() for name in ("told apart %", "score")] for row in dial_rows]
    )
    axes.plot(*curve.T, "o-", color="black", label=f"{HUMANS_METHOD} dial 0 to 1")
    for name, row in rows.items():
        if "training mazes" not in name:
            axes.plot(row["told apart %"].mean(), row["score"].mean(), "s", label=name)
    axes.axhline(human_score, color="grey", linestyle=":", label="The person")
    axes.set(title=player.title(), xlabel="Told apart, %", ylabel="Score", xlim=(45, 102))


def plot_paths(row, player, directory, runs):
    maze = PLAYERS[player].get_mazes(True)[0]
    poses_by_name = {"The person": np.load(directory / "paths.npz")[maze]}
    for name in ("PPO", HUMANS_METHOD):
        paths.main(runs[name][0], f"{player.title()}HeldOut-v0", directory / "bot.npz")
        poses_by_name[name] = np.load(directory / "bot.npz")[maze]
    for axes, (name, episodes) in zip(row, poses_by_name.items(), strict=True):
        for poses in episodes[:3]:
            axes.plot(poses[:, 0], poses[:, 1], linewidth=0.9)
        axes.set(title=name, aspect="equal", xticks=[], yticks=[])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("players", nargs="*", default=list(PLAYERS))
    parser.add_argument("--output", type=Path, default=Path("results/mazes"))
    options = parser.parse_args()
    output_directory = options.output.absolute()
    demos.main(output_directory)
    figure = Figure((14, 3.8 * len(options.players)), layout="constrained")
    grid = figure.subplots(len(options.players), 4, squeeze=False)
    for player, axes in zip(options.players, grid, strict=True):
        report_player(player, output_directory, axes)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower left", ncols=6)
    figure.savefig(output_directory / "likeness.png", dpi=90)


if __name__ == "__main__":
    main()
