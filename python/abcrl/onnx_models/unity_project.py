"""Which release of ML-Agents a Unity project has."""

import json
import re
from pathlib import Path
from typing import Any

from abcrl.config.overrides import get_nested
from abcrl.errors import InputError

_PACKAGE = "com.unity.ml-agents"
_BY_INFERENCE_PACKAGE = {
    "com.unity.ai.inference": 4,
    "com.unity.sentis": 3,
    "com.unity.barracuda": 2,
}


def detect_ml_agents_version(directory: Path) -> int | None:
    """The major version (2, 3 or 4) in the project that contains `directory`, if it is known."""
    directory = directory.resolve()
    candidates = (parent / "Packages" for parent in (directory, *directory.parents))
    packages = next(
        (candidate for candidate in candidates if (candidate / "manifest.json").is_file()), None
    )
    if packages is None:
        return None
    requested = str(get_nested(_read_json(packages / "manifest.json"), "dependencies", _PACKAGE))
    # As in Unity, a package embedded in Packages/ overrides the manifest.
    package_files = sorted(packages.glob("*/package.json"))
    if requested.startswith("file:"):
        package_files.append(packages / requested.removeprefix("file:") / "package.json")
    entries = [
        entry for entry in map(_read_json, package_files) if get_nested(entry, "name") == _PACKAGE
    ]
    entries.append({"version": requested})
    entries.append(
        get_nested(_read_json(packages / "packages-lock.json"), "dependencies", _PACKAGE)
    )
    return next(filter(None, map(_get_major_version, entries)), None)


def _get_major_version(package: Any) -> int | None:
    """A git package has a URL for its version, so it is identified by its dependencies."""
    if major := re.match(r"(\d+)\.\d+\.", str(get_nested(package, "version"))):
        return min(max(int(major[1]), 2), 4)
    majors = _BY_INFERENCE_PACKAGE.items()
    return next(
        (major for name, major in majors if get_nested(package, "dependencies", name)), None
    )


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} ({error}). Repair it, or give --ml-agents 2, 3 or 4."
        ) from error
