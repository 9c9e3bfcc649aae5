"""The version check shared by all stored formats."""

from pathlib import Path

from abcrl.errors import InputError


def validate_format_version(
    source: str | Path, version: int, max_version: int, name: str = "format"
) -> None:
    """Raise `InputError` if `version` exceeds `max_version`. `name` labels it in the message."""
    if version > max_version:
        raise InputError(
            f"{source}: has {name} {version}, and this abcrl reads up to {max_version}. "
            "Upgrade abcrl."
        )
