"""Running the jobs that have no result yet."""

import contextlib
import json
import os
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

from mlagents.torch_utils.cpu_utils import get_num_threads_to_use

from abcrl.errors import InputError
from abcrl.sweeps.jobs import JOB_FILE, LOG_FILE, Job, RunResult, load_result
from abcrl.sweeps.local import run_locally

_MIN_FREE_BYTES = 2**20
_POLL_SECONDS = 0.1  # on Windows, Ctrl-C does not end a wait


class Run(NamedTuple):
    job: Job
    directory: Path  # ML-Agents' run directory
    result: RunResult | None  # None if it failed

    @property
    def failure_message(self) -> str:
        log_path = self.directory / LOG_FILE
        lines = (
            log_path.read_text("utf-8", "replace").strip().splitlines() if log_path.exists() else []
        )
        if self.directory.exists() and shutil.disk_usage(self.directory).free < _MIN_FREE_BYTES:
            lines.append("the disk is full, so free some space")  # the log write failed too
        return f"{self.job}: {lines[-1] if lines else 'no output'} (see {log_path})"


def run_jobs(
    jobs: Sequence[Job],
    output_directory: Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    log: Callable[[str], None] = lambda _: None,
) -> list[Run]:
    """Run each job in `output_directory`/runs. A failure does not stop the other jobs."""
    runs_directory = output_directory / "runs"
    try:
        runs_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make {runs_directory}: {error.strerror}. Choose another directory."
        ) from None

    def load_run(job: Job) -> Run:
        return Run(job, runs_directory / job.name, load_result(job, runs_directory / job.name))

    pending_jobs = [job for job in jobs if load_run(job).result is None]
    log(
        f"{len(jobs)} runs, of which {len(jobs) - len(pending_jobs)} are already "
        f"finished in {runs_directory}."
    )
    for dependency, count in Counter(
        dependency
        for job in pending_jobs
        for dependency in _find_changed_versions(job, runs_directory)
    ).items():
        log(
            f"Since {count} of them last ran, {dependency} has changed. "
            "The old runs are kept, unused."
        )
    with contextlib.ExitStack() as stack:
        runner, capacity = run_locally, (os.cpu_count() or 1) // (get_num_threads_to_use() or 1)
        if ray and pending_jobs:
            from abcrl.sweeps import cluster

            stack.enter_context(cluster.connect_to_cluster(ray))
            runner, capacity = cluster.run_on_cluster, cluster.get_cluster_capacity()
        pool, stop_event = ThreadPoolExecutor(workers or max(capacity, 1)), threading.Event()
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(stop_event.set)
        futures = {
            pool.submit(runner, job, runs_directory / job.name, stop_event): job
            for job in pending_jobs
        }
        for count, future in enumerate(_iterate_completed(set(futures)), 1):
            future.result()
            run = load_run(futures[future])
            outcome = f"finished {run.job}" if run.result else f"FAILED {run.failure_message}"
            log(f"[{count}/{len(pending_jobs)}] {outcome}")
    return [load_run(job) for job in jobs]


def _iterate_completed(pending: set[Future[None]]) -> Iterator[Future[None]]:
    while pending:
        done, pending = wait(pending, _POLL_SECONDS, FIRST_COMPLETED)
        yield from done


def _find_changed_versions(job: Job, runs_directory: Path) -> list[str]:
    """The keys of `job.versions` that changed since the latest run of its variant and seed."""
    job_files = runs_directory.glob(f"{job.name.rpartition('_')[0]}_*/{JOB_FILE}")
    try:
        latest = max(job_files, key=lambda file: file.stat().st_mtime_ns)
        previous_versions = json.loads(latest.read_bytes()).get("versions") or job.versions | {
            "abcrl": ""
        }
    except (OSError, ValueError):
        return []
    return [
        dependency
        for dependency, version in job.versions.items()
        if previous_versions.get(dependency) != version
    ]
