"""Running jobs on a Ray cluster. Inputs and the run directory are sent with each job."""

import copy
import logging
import os
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath

from abcrl.config.paths import find_config_paths
from abcrl.errors import InputError
from abcrl.files import write_atomically
from abcrl.sweeps.jobs import LOG_FILE, RESULT_FILE, Job, read_files
from abcrl.sweeps.local import MAX_ATTEMPTS, run_locally

# Under `uv run`, Ray would send the whole working directory to each node, and install it there.
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
try:
    import ray
except ModuleNotFoundError:
    raise InputError("--ray needs Ray. Install abcrl's `ray` extra: uv sync --extra ray") from None

Files = dict[str, bytes]


@contextmanager
def connect_to_cluster(address: str) -> Iterator[None]:
    """Connect to Ray at `address`, unless the caller is already connected."""
    if ray.is_initialized():
        yield
        return
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(
            f"Cannot join Ray at {address} ({error}). Check the address, and if the cluster "
            "needs a token, set RAY_AUTH_MODE=token and RAY_AUTH_TOKEN."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def get_cluster_capacity() -> int:
    """The number of jobs that the cluster can run concurrently."""
    return max(1, int(ray.cluster_resources().get("CPU", 1)))


def run_on_cluster(job: Job, directory: Path, stop_event: threading.Event) -> None:
    """Like `run_locally`. Ray retries the job if its process or node fails."""
    inputs = [read_files(named_path.path) for named_path in find_config_paths(job.config)]
    task = ray.remote(max_retries=MAX_ATTEMPTS - 1)(_run_on_node).remote(
        job, inputs, read_files(directory)
    )
    while not ray.wait([task], timeout=0.2)[0]:
        if stop_event.is_set():
            ray.cancel(task, force=True)
            return
    try:
        files = ray.get(task)
    except ray.exceptions.RayError as error:
        files = {f"{job.name}/{LOG_FILE}": str(error).encode()}
    unpack_files(files, directory.parent)


def unpack_files(files: Mapping[str, bytes], directory: Path) -> None:
    """Write `files`, RESULT_FILE last, so that a partial `directory` never counts as finished."""
    for name in sorted(files, key=lambda name: PurePosixPath(name).name == RESULT_FILE):
        path = PureWindowsPath(name)  # parses both separators, and drive letters
        if path.anchor or ".." in path.parts:
            raise InputError(f"A Ray node sent {name!r}, which lies outside {directory}.")
        write_atomically(directory / name, files[name])


def _run_on_node(job: Job, inputs: list[Files], run_files: Files) -> Files:
    job = copy.deepcopy(job)
    with tempfile.TemporaryDirectory() as temporary_directory:
        unpack_files(run_files, Path(temporary_directory))
        for index, (named_path, files) in enumerate(
            zip(find_config_paths(job.config), inputs, strict=True)
        ):
            input_directory = Path(temporary_directory, f"input{index}")
            unpack_files(files, input_directory)
            named_path.section[named_path.name] = str(
                next(input_directory.glob("*"), input_directory)
            )
        run_locally(job, Path(temporary_directory, job.name), threading.Event())
        return read_files(Path(temporary_directory, job.name))
