"""The `tracks:` block at the end of a saved profile: a compressed NumPy archive in base64."""

import base64
import io
import json
import re
import textwrap
import zipfile
from pathlib import Path

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.errors import InputError
from abcrl.humans.poses import ARCHIVE_ERRORS
from abcrl.metrics.bands import Profile
from abcrl.specs.trajectories import ActionTrajectory

MAX_BLOCK_BYTES = 100_000_000  # compressed or not; twice the size of the largest profile
_HEADING = "tracks: |  # The players' actions, packed. Edit only above this line.\n"
_LINE_START = r"(?<![^\r\n])"  # for any line ending
_BLOCK = re.compile(
    rf"{_LINE_START}tracks\s*:[^\r\n]*(.*?)(?={_LINE_START}\S|\Z)", re.DOTALL | re.IGNORECASE
)


def encode_trajectory_block(profile: Profile) -> str:
    if not profile.tracks:
        return ""
    continuous, discrete, recordings, personas, specs, _ = zip(*profile.tracks, strict=True)
    compact_discrete = np.concatenate(discrete).astype(
        np.min_scalar_type(max(profile.branches, default=0))
    )
    archive = io.BytesIO()
    np.savez_compressed(
        archive,
        continuous=np.concatenate(continuous).T.copy(),  # transposed, to compress better
        discrete=compact_discrete.T.copy(),
        lengths=[trajectory.decision_count for trajectory in profile.tracks],
        recordings=recordings,
        fingerprints=profile.fingerprints,
        personas=personas,
        recorded_actions=[json.dumps(spec) for spec in specs],
    )
    return _HEADING + textwrap.indent(base64.encodebytes(archive.getvalue()).decode(), "  ")


def split_trajectory_block(text: str) -> tuple[str, str]:
    """Return `text` without the block, and the block's content. Both may be large."""
    match = _BLOCK.search(text)
    return (text[: match.start()] + text[match.end() :], match[1]) if match else (text, "")


def decode_trajectory_block(profile: Profile, block: str, path: Path) -> Profile:
    """Return `profile` with the trajectories in `block`. `path` is for error messages."""
    remedy = "Make it again with `abcrl profile`, or delete `tracks:` and all below it."
    try:
        trajectories, fingerprints = _unpack_archive(block)
    except (*ARCHIVE_ERRORS, RuntimeError, MemoryError):
        raise InputError(f"{path}: its tracks are damaged or cut short. {remedy}") from None
    for continuous, discrete, *_ in trajectories:
        widths = continuous.shape[1], discrete.shape[1]
        if widths != (profile.continuous, len(profile.branches)) or (
            np.any(discrete >= profile.branches)
        ):
            raise InputError(
                f"{path}: its tracks do not fit its 'continuous' and 'branches'. {remedy}"
            )
    names = {trajectory.persona for trajectory in trajectories} - {""}
    if missing := sorted(names - profile.personas.keys()):
        raise InputError(
            f"{path}: its tracks have the persona {missing[0]!r}, which its 'personas' lack. "
            "Restore that entry. To rename a persona, rename its directory and profile it again."
        )
    personas = {name: profile.personas[name] for name in sorted(names)}
    return attr.evolve(profile, personas=personas, tracks=trajectories, fingerprints=fingerprints)


def _unpack_archive(block: str) -> tuple[list[ActionTrajectory], list[str]]:
    content = io.BytesIO(base64.b64decode("".join(block.split())))
    with zipfile.ZipFile(content) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BLOCK_BYTES:
            raise ValueError("too large")
    content.seek(0)
    with np.load(content, allow_pickle=False) as arrays:
        starts = np.cumsum(arrays["lengths"])[:-1]
        count = len(starts) + 1  # format 2 has no personas and no recorded actions
        has_personas = "personas" in arrays
        parts = zip(
            np.split(arrays["continuous"].T.astype(np.float32, order="C"), starts),
            np.split(arrays["discrete"].T.astype(np.int32, order="C"), starts),
            arrays["recordings"].tolist(),
            arrays["personas"].tolist() if has_personas else [""] * count,
            map(_parse_spec, arrays["recorded_actions"]) if has_personas else [None] * count,
            strict=True,
        )
        return [ActionTrajectory(*part) for part in parts], arrays["fingerprints"].tolist()


def _parse_spec(text: str) -> ActionSpec | None:
    fields = json.loads(text)
    return fields and ActionSpec(int(fields[0]), tuple(map(int, fields[1])))
