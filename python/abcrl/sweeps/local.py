"""Running a job in a local subprocess."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from filelock import FileLock, Timeout

from abcrl.console import NEW_PROCESS_GROUP_OPTIONS
from abcrl.sweeps.jobs import JOB_FILE, LOG_FILE, Job, load_result, save_record

MAX_ATTEMPTS = 3  # for a worker that is killed; one that reports an error is not retried
WORKER_COMMAND = [sys.executable, "-u", "-X", "utf8", "-m", "abcrl.sweeps.worker"]
_POLL_SECONDS = 0.1


def run_locally(job: Job, directory: Path, stop_event: threading.Event) -> None:
    """Block until the run has a result, has failed, or has saved after `stop_event`."""
    directory.mkdir(parents=True, exist_ok=True)
    while not stop_event.is_set():
        # Another sweep may be executing the same run.
        with contextlib.suppress(Timeout), FileLock(directory / ".lock", timeout=_POLL_SECONDS):
            for _ in range(MAX_ATTEMPTS):
                if (
                    stop_event.is_set()
                    or load_result(job, directory)
                    or _run_worker(job, directory, stop_event)
                ):
                    break
            return


def _run_worker(job: Job, directory: Path, stop_event: threading.Event) -> bool:
    """Run one worker process. Return False if it was killed, so that a retry may succeed."""
    save_record(job, directory / JOB_FILE)
    with (
        (directory / LOG_FILE).open("ab", buffering=0) as log,
        subprocess.Popen(
            [*WORKER_COMMAND, directory.resolve()],
            stdin=subprocess.PIPE,  # the worker stops on EOF, even if this process is killed
            stdout=log,
            stderr=log,
            env={"OMP_NUM_THREADS": "1", **os.environ},
            **NEW_PROCESS_GROUP_OPTIONS,
        ) as worker,
    ):
        while worker.poll() is None and not stop_event.wait(_POLL_SECONDS):
            pass
        worker.communicate()
        if worker.returncode in (0, 1):
            return True
        log.write(f"\nThe worker was stopped (status {worker.returncode}).\n".encode())
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(worker.pid, signal.SIGKILL)  # any process that it left running
    return False
