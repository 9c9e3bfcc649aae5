"""`abcrl sweep`: variants x settings x seeds, in one report."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from abcrl.cli._options import EnvArgsOption, JsonOption, TimeoutWaitOption, check_paths_unused


def command(
    config: Annotated[Path, typer.Argument(help="A YAML file; see docs/sweeps.md.")],
    output: Annotated[
        Path | None,
        typer.Option(help="The directory for the runs and the report. [default: results/CONFIG]"),
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="How many runs at once.")] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")
    ] = None,
    as_json: JsonOption = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a report there that is not a sweep's.")
    ] = False,
    timeout_wait: TimeoutWaitOption = None,
    env_args: EnvArgsOption = None,
) -> None:
    """Train and evaluate variants of a config over several seeds. Finished runs are skipped."""
    from abcrl.files import translate_disk_errors
    from abcrl.reports.tables import collapse_whitespace
    from abcrl.sweeps.report import REPORT_FILE, REPORT_FILES
    from abcrl.sweeps.sweep import run_sweep

    def log(line: str) -> None:
        typer.echo(line, err=True)

    output = output or Path("results", config.stem)
    flag_values = {"env_args": env_args, "timeout_wait": timeout_wait}
    env_settings = {key: value for key, value in flag_values.items() if value}
    try:
        # Ray and some games print to the standard output.
        with translate_disk_errors(output), contextlib.redirect_stdout(sys.stderr):
            if not force and not (output / "runs").is_dir():
                check_paths_unused([output / name for name in REPORT_FILES], "--output")
            summary = run_sweep(
                config, output, workers=workers, ray=ray, env_settings=env_settings, log=log
            )
    except KeyboardInterrupt:
        log("Stopped. Run the same command to carry on.")
        raise typer.Exit(130) from None
    print(
        json.dumps(summary.as_dict(), indent=2)
        if as_json
        else summary.markdown(collapse_whitespace)
    )
    log(f"Report: {output / REPORT_FILE}")
    if summary.failures:
        log(f"{len(summary.failures)} of the runs failed. The same command tries them again.")
        raise typer.Exit(1)
