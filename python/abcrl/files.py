"""Writing files so that a crash, a full disk or a second writer never corrupts one."""

import errno
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from abcrl.errors import InputError

#: In seconds. On Windows a virus scanner briefly holds each new file, which fails a rename.
RENAME_RETRY_DELAYS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
LOCK_FILE = ".run.lock"
_REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some space."),
    **dict.fromkeys(
        (errno.EROFS, errno.EACCES, errno.EPERM), "Choose a directory that you may write."
    ),
}


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content`, or leave it as it was. Missing directories are created."""
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary_path.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _replace_with_retries(temporary_path, path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Lock a run's `directory` against other processes. A kill releases the lock too."""
    lock = FileLock(directory / LOCK_FILE, timeout=0)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another process is writing to {directory}. Stop it, or choose another run id."
        ) from None
    except OSError as error:
        raise _make_write_error(directory, error) from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def translate_disk_errors(directory: Path) -> Iterator[None]:
    """For libraries that write into `directory`: a full or read-only disk gives one message.

    TensorBoard writes in a thread, and raises that thread's error again at its next call.
    """
    previous_hook = threading.excepthook

    def report_other_errors(failure: threading.ExceptHookArgs) -> None:
        if getattr(failure.exc_value, "errno", None) not in _REMEDIES:
            previous_hook(failure)

    threading.excepthook = report_other_errors
    try:
        yield
    except OSError as error:
        if error.errno not in _REMEDIES:
            raise
        raise _make_write_error(error.filename or directory, error) from error
    finally:
        threading.excepthook = previous_hook


def _make_write_error(path: Path, error: OSError) -> InputError:
    remedy = _REMEDIES.get(error.errno or 0, "Check the path.")
    return InputError(f"Cannot write {path}: {error.strerror}. {remedy}")


def _replace_with_retries(temporary_path: Path, path: Path) -> None:
    for delay in RENAME_RETRY_DELAYS:
        with suppress(PermissionError):
            temporary_path.replace(path)
            return
        time.sleep(delay)
    temporary_path.replace(path)
