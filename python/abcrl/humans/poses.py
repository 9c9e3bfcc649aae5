"""The `.poses.npz` sidecar file of a built-in game's recording: metadata, events and poses."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import attr
import numpy as np

from abcrl.config.converter import unstructure
from abcrl.config.formats import validate_format_version
from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure
from abcrl.errors import InputError
from abcrl.files import write_atomically
from abcrl.games.built_in import Scene, Sprite
from abcrl.humans.recordings import Recording

POSES_FORMAT = 1
MAX_UNPACKED_BYTES = 2_000_000_000
ARCHIVE_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    TypeError,
    zipfile.BadZipFile,
    zlib.error,
)


@attr.s(auto_attribs=True, kw_only=True)
class RecordingMetadata:
    """The field names are stored keys."""

    format: int = POSES_FORMAT
    env: str  # the value of `--env`
    player: str
    human_like: HumanLike  # the game's turn mapping, decision rate and illegal combinations
    lengths: list[int]  # decisions in each episode


class EpisodePoses(NamedTuple):
    """The data needed to render one episode."""

    scene: Scene
    poses: np.ndarray  # [steps, objects, 4], before each decision


def get_poses_path(recording_path: Path) -> Path:
    return recording_path.with_suffix(".poses.npz")


def write_poses(
    recording_path: Path,
    metadata: RecordingMetadata,
    episodes: list[EpisodePoses],
    events: dict[str, np.ndarray],
) -> None:
    """Write the sidecar file. Every array in `events` is [decisions], over all episodes."""
    arrays: dict[str, Any] = {f"events.{name}": values for name, values in events.items()}
    arrays["notes"] = json.dumps(unstructure(metadata))
    for index, (scene, poses) in enumerate(episodes):
        arrays[f"scene.{index}"] = json.dumps(
            scene._replace(fixed=scene.fixed.tolist()), default=float
        )
        arrays[f"poses.{index}"] = poses
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    write_atomically(get_poses_path(recording_path), content.getvalue())


def read_metadata(recording: Recording) -> tuple[RecordingMetadata | None, dict[str, np.ndarray]]:
    """Return the metadata and events of `recording`, or (None, {}) without a sidecar file."""
    if not get_poses_path(recording.path).exists():
        return None, {}
    with _open_poses(recording) as (metadata, arrays):
        names = [name for name in arrays if name.startswith("events.")]
        events = {name.removeprefix("events."): arrays[name] for name in names}
        if any(values.shape != (sum(metadata.lengths),) for values in events.values()):
            raise ValueError("its events do not match its episodes")
        decision_count = sum(len(episode.rewards) for episode in recording.episodes)
        return metadata, {name: values[:decision_count] for name, values in events.items()}


def read_poses(recording: Recording) -> tuple[RecordingMetadata, list[EpisodePoses]]:
    if not get_poses_path(recording.path).exists():
        raise InputError(
            f"{recording.path}: has no {get_poses_path(recording.path).name} beside it, so it "
            "cannot be replayed. Record with `abcrl play`, or use a video of the play."
        )
    with _open_poses(recording) as (metadata, arrays):
        episodes = []
        for index in range(len(recording.episodes)):
            bounds, background, sprites, fixed, width = json.loads(str(arrays[f"scene.{index}"]))
            sprites = [Sprite(*sprite) for sprite in sprites]
            fixed = np.array(fixed, np.float32).reshape(-1, 4)
            scene = Scene(tuple(bounds), background, sprites, fixed, width)
            episodes.append(EpisodePoses(scene, arrays[f"poses.{index}"]))
        return metadata, episodes


@contextmanager
def _open_poses(recording: Recording) -> Iterator[tuple[RecordingMetadata, Any]]:
    path = get_poses_path(recording.path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path}: unpacks to over {MAX_UNPACKED_BYTES:,} bytes, the limit."
                )
        with np.load(path, allow_pickle=False) as arrays:
            fields = json.loads(str(arrays["notes"]))
            validate_format_version(path, fields["format"], POSES_FORMAT)
            metadata = structure(fields, RecordingMetadata, path)
            if not _matches_recording(metadata, recording):
                raise InputError(
                    f"{path}: is not from the same play as {recording.path.name}. "
                    "Rename or remove it."
                )
            yield metadata, arrays
    except (
        *ARCHIVE_ERRORS,
        RuntimeError,
    ) as error:  # zipfile raises RuntimeError for unknown flags
        raise InputError(f"{path}: is damaged ({error}). Restore or remove it.") from None


def _matches_recording(metadata: RecordingMetadata, recording: Recording) -> bool:
    lengths = [len(episode.rewards) for episode in recording.episodes]
    if not recording.is_truncated:
        return lengths == metadata.lengths
    *complete, last = lengths
    return (
        complete == metadata.lengths[: len(complete)]
        and sum(metadata.lengths[len(complete) :][:1]) >= last
    )
