"""Reading and writing saved profiles."""

import json
from pathlib import Path
from typing import Any

import attr
import yaml

from abcrl.config.converter import unstructure
from abcrl.config.formats import validate_format_version
from abcrl.config.loading import parse_yaml, read_yaml, structure
from abcrl.errors import InputError
from abcrl.files import write_atomically
from abcrl.humans.trajectory_block import (
    MAX_BLOCK_BYTES,
    decode_trajectory_block,
    encode_trajectory_block,
    split_trajectory_block,
)
from abcrl.metrics.bands import PROFILE_FORMAT, Profile


def read_profile(path: Path) -> Profile:
    """Read a saved profile without converting it."""
    fields, block = _read_parts(path)
    version = next((value for key, value in fields.items() if key.lower() == "format"), None)
    if version is None:
        raise InputError(
            f"{path}: is not a profile: it has no 'format'. `abcrl profile` makes one."
        )
    validate_format_version(path, structure(version, int, f"{path}: format"), PROFILE_FORMAT)
    if any(value for key, value in fields.items() if key.lower() == "tracks"):
        raise InputError(f"{path}: 'tracks' is not as `abcrl profile` wrote it. Remove that key.")
    profile = structure(fields, Profile, path)
    if not profile.features:
        raise InputError(f"{path}: has no features. Make it again with `abcrl profile`.")
    if not profile.continuous and not profile.branches:
        raise InputError(f"{path}: gives no 'continuous' or 'branches'. Add the game's actions.")
    for key in ("span", "per", "decisions_per_second"):
        if (value := getattr(profile, key)) is not None and value <= 0:
            raise InputError(f"{path}: '{key}' is {value}. Give a number above 0, or leave it out.")
    if not block.strip():
        return attr.evolve(profile, personas={})
    return decode_trajectory_block(profile, block, path)


def save_profile(profile: Profile, path: Path) -> None:
    """Write `profile`. Features follow the measurement fields, so truncation cannot alter them."""
    readable = attr.evolve(profile, format=PROFILE_FORMAT, tracks=[], fingerprints=[])
    fields = {
        key: value for key, value in unstructure(readable).items() if value not in (None, [], {})
    }
    if profile.turn:
        fields["turn"] = {key: value for key, value in fields["turn"].items() if value is not None}
    if not profile.tracks:
        fields.pop("personas", None)
    fields["features"] = fields.pop("features")
    text = yaml.safe_dump(fields, sort_keys=False, default_flow_style=None, allow_unicode=True)
    write_atomically(path, (text + encode_trajectory_block(profile)).encode())


def _read_parts(path: Path) -> tuple[dict[str, Any], str]:
    """Return the YAML fields and the trajectory block, which exceeds the YAML size limit."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BLOCK_BYTES)
        text, block = split_trajectory_block(
            content.decode(json.detect_encoding(content), "surrogateescape")
        )
    except (OSError, UnicodeError):
        block = ""
    if not block:
        return read_yaml(path), ""
    return parse_yaml(text.encode(errors="surrogateescape"), path), block
