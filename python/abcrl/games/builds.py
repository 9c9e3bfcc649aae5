"""Finding, starting and stopping a Unity build."""

import logging
import os
import signal
import subprocess
import sys
from pathlib import Path

from mlagents_envs import env_utils

from abcrl.console import NEW_PROCESS_GROUP_OPTIONS
from abcrl.errors import InputError

_SUFFIXES = (".x86_64", ".x86", ".app", ".exe")
_NATIVE_SUFFIXES = {"darwin": [".app"], "win32": [".exe"]}


def find_executable(env: str, platform: str = sys.platform) -> Path:
    """The executable for `env`: a build with any platform's suffix or none, or its directory."""
    path = Path(env.strip()).expanduser().absolute()
    stem = path.with_suffix("") if path.suffix in _SUFFIXES else path
    suffixes = _NATIVE_SUFFIXES.get(platform, [".x86_64", ".x86"])
    native_paths = [Path(f"{stem}{suffix}") for suffix in suffixes]
    candidates = (
        [path, *native_paths, stem] if path in native_paths else [*native_paths, stem, path]
    )
    contained_paths = [
        candidate for suffix in suffixes for candidate in sorted(stem.glob(f"*{suffix}"))
    ]
    contained_paths = [
        candidate
        for candidate in contained_paths
        if not candidate.name.startswith("UnityCrashHandler")
    ]
    for candidate in candidates + (contained_paths if len(contained_paths) == 1 else []):
        bundle = candidate / "Contents" / "MacOS"
        for executable in [candidate, bundle / candidate.stem, *sorted(bundle.glob("*"))]:
            if executable.is_file():
                return executable
    raise InputError(
        f"There is no Unity build at '{env}' (looked for {native_paths[0]}). "
        "Give the path of a build, a built-in game such as abcrl:banana, or gym:ID."
    )


def launch_build(executable: Path, arguments: list[str]) -> subprocess.Popen:
    """Start a build in its own process group, so that Ctrl-C leaves shutdown to the trainer."""
    output = None if env_utils.logger.isEnabledFor(logging.DEBUG) else subprocess.DEVNULL
    try:
        return subprocess.Popen(
            [executable, *arguments], stdout=output, stderr=output, **NEW_PROCESS_GROUP_OPTIONS
        )
    except OSError as error:
        raise InputError(
            f"Cannot start {executable}: {error.strerror}. "
            "Check that it is built for this system and is executable (chmod +x)."
        ) from error


def stop_build(process: subprocess.Popen, timeout_seconds: float) -> None:
    """Wait `timeout_seconds`, then kill `process` and (except on Windows) its children."""
    try:
        process.wait(timeout_seconds)
    except subprocess.TimeoutExpired:
        pass
    finally:
        if process.poll() is None:
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
