"""`abcrl evolve`: neuroevolution with statistical penalties."""

import json
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from abcrl.errors import InputError

if TYPE_CHECKING:
    from abcrl.config.evolution import EvolutionConfig
    from abcrl.evolution.run import EvolutionResult, Progress


def command(
    config: Annotated[Path, typer.Argument(help="A YAML file; see docs/evolution.md.")],
    env: Annotated[str | None, typer.Option(help="Override the config's game.")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**31 - 1, help="Override the config's seed.")
    ] = None,
    iterations: Annotated[
        int | None, typer.Option(min=1, help="Override the config's number of iterations.")
    ] = None,
    run_id: Annotated[str, typer.Option(help="The name of the run's directory.")] = "evolved",
    results_dir: Annotated[Path, typer.Option(help="Where runs are kept.")] = Path("results"),
    resume: Annotated[bool, typer.Option("--resume", help="Carry on from the checkpoint.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a run of this name.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Evolve a brain that scores well and has people's usual habits."""
    import attr

    from abcrl.config.evolution import EvolutionConfig
    from abcrl.config.loading import read_yaml, structure
    from abcrl.config.precedence import apply_flags
    from abcrl.files import LOCK_FILE, lock_directory, translate_disk_errors

    if resume and force:
        raise InputError("--resume carries a run on, and --force replaces it: give one of them.")
    settings = structure(read_yaml(config), EvolutionConfig, config)
    settings = apply_flags(settings, env=env, seed=seed, iterations=iterations)
    run_directory = results_dir / run_id
    with (
        translate_disk_errors(run_directory),
        lock_directory(run_directory),
        redirect_stdout(sys.stderr),
    ):
        is_empty = all(path.name == LOCK_FILE for path in run_directory.iterdir())
        result = _evolve_with_progress(settings, run_directory, resume, force or is_empty)
    finished = result.progress.iteration >= settings.iterations
    if as_json:
        fields = {
            "brain": str(result.brain),
            "links": result.link_count,
            "hidden_nodes": result.hidden_node_count,
            "figures": result.metric_values,
            "bands": {name: attr.asdict(band) for name, band in result.bands.items()},
        }
        print(json.dumps(fields | result.progress._asdict()))
    else:
        _print_result(result)
    if not finished:
        typer.echo("Stopped and saved. Run the same command with --resume to carry on.", err=True)
        raise typer.Exit(130)


def _evolve_with_progress(
    settings: "EvolutionConfig", run_directory: Path, resume: bool, force: bool
) -> "EvolutionResult":
    """Run with a progress bar. A first Ctrl-C or SIGTERM lets the iteration end, and saves."""
    from mlagents_envs.exception import UnityException
    from rich.console import Console
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bar

    from abcrl.evolution.run import evolve_brain

    console, received_signals = Console(stderr=True), []
    previous_handlers: dict[int, Any] = {}

    def handle_stop(signal_number: int, _: object) -> None:
        received_signals.append(signal_number)
        signal.signal(signal_number, signal.default_int_handler)

    def report_progress(progress: "Progress") -> bool:
        if not previous_handlers:  # until now there was nothing to save
            previous_handlers.update(
                {
                    signal_type: signal.signal(signal_type, handle_stop)
                    for signal_type in (signal.SIGINT, signal.SIGTERM)
                }
            )
        text = f"score {progress.score:,.6g}, penalty {progress.penalty:.4f}"
        bar.update(task, completed=progress.iteration, description=text)
        if not console.is_terminal and progress.iteration % max(1, settings.iterations // 10) == 0:
            console.print(f"Iteration {progress.iteration:,}: {text}")
        return not received_signals

    columns = *Bar.get_default_columns(), MofNCompleteColumn()
    with Bar(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("opening the game", total=settings.iterations)
        try:
            return evolve_brain(
                settings, run_directory, resume=resume, force=force, on_iteration=report_progress
            )
        except UnityException as error:
            raise InputError(f"{settings.env or 'The Unity editor'}: {error}") from error
        finally:
            for signal_type, handler in previous_handlers.items():
                signal.signal(signal_type, handler)


def _print_result(result: "EvolutionResult") -> None:
    progress = result.progress
    print(
        f"{result.brain}: score {progress.score:,.6g} with {result.link_count} links and "
        f"{result.hidden_node_count} hidden nodes, after {progress.iteration:,} iterations "
        f"({progress.episodes:,} episodes)."
    )
    for name, band in result.bands.items():
        if (value := result.metric_values.get(name)) is not None:
            relation = "inside" if band.low <= value <= band.high else "OUTSIDE"
            print(f"  {name:<16}{value:7.3f}  {relation} {band.mean:.3f} ± {band.sd:.3f}")
