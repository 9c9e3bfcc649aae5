"""`abcrl demo`: the main job, with no Unity needed."""

from pathlib import Path
from typing import Annotated

import typer

from abcrl.cli._options import SeedOption, check_paths_unused


def command(
    output: Annotated[
        Path, typer.Option(help="The directory for the brains and the report.")
    ] = Path("abcrl-demo"),
    steps: Annotated[
        int, typer.Option(min=1000, help="How many steps to train each of the two bots.")
    ] = 1_000_000,
    seed: SeedOption = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier demo there.")] = False,
) -> None:
    """Train a plain and a human-like bot, and compare them."""
    from rich.progress import Progress

    from abcrl.files import translate_disk_errors
    from abcrl.reports.animation import save_animation
    from abcrl.reports.evaluation import evaluate_brains
    from abcrl.reports.evaluation_page import write_report
    from abcrl.reports.evaluation_tables import print_evaluation
    from abcrl.reports.trajectory_plots import save_trajectory_plot
    from abcrl.sweeps.demo import BOTS, GAME, train_demo_bots

    output_names = [
        *BOTS,
        *(f"{name}.yaml" for name in BOTS),
        "report.html",
        "paths.png",
        "bots.gif",
    ]
    with translate_disk_errors(output):
        check_paths_unused([] if force else [output / name for name in output_names], "--output")
    with Progress() as progress:
        tasks = {name: progress.add_task(f"Training {name}", total=steps) for name in BOTS}
        train_demo_bots(
            output, steps, seed, lambda name, step: progress.update(tasks[name], completed=step)
        )
        evaluation_task = progress.add_task("Playing the brains", total=None)
        runs = {name: output / name for name in BOTS}
        evaluation = evaluate_brains(runs, GAME, seed=seed + 1000, episodes=256, areas=64)
        write_report(evaluation, output / "report.html")
        replays = {result.name: result.episodes.replay for result in evaluation.results}
        save_trajectory_plot(
            {name: replay for name, replay in replays.items() if replay}, output / "paths.png"
        )
        save_animation(evaluation.results, output / "bots.gif")
        progress.update(evaluation_task, total=1, completed=1)
    print_evaluation(evaluation)
    typer.echo(f"Brains: {', '.join(str(run / 'Banana.onnx') for run in runs.values())}")
    typer.echo(f"Animation: {output / 'bots.gif'}")
    typer.echo(f"Report: {output / 'report.html'}")
