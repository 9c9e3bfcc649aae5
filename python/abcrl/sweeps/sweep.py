"""The entry point that plans, runs and reports a sweep."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from abcrl.config.loading import structure
from abcrl.config.sweep import Sweep, read_sweep
from abcrl.sweeps.plan import plan_jobs
from abcrl.sweeps.report import write_report
from abcrl.sweeps.runner import run_jobs
from abcrl.sweeps.summary import Summary


def run_sweep(
    config: Path | Mapping[str, Any],
    output: Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    env_settings: Mapping[str, Any] = {},
    log: Callable[[str], None] = lambda _: None,
) -> Summary:
    """Train and evaluate the runs that `output` lacks, and write the report there.

    `config` is a sweep's file, or its content. `log` is called with a line as each run ends.
    `env_settings` are for every run, as in a trainer config.
    """
    source = config if isinstance(config, Path) else "sweep"
    sweep = read_sweep(config) if isinstance(config, Path) else structure(config, Sweep, source)
    sweep.settings |= {f"env_settings.{key}": value for key, value in env_settings.items()}
    runs = run_jobs(plan_jobs(sweep, source), output, workers=workers, ray=ray, log=log)
    summary = Summary(runs=runs, baseline=sweep.baseline)
    write_report(summary, output)
    return summary
