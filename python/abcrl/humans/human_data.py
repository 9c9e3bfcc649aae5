"""Reads the recordings and profiles that a `humans` value names, and assigns their personas."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import attr

from abcrl.errors import InputError
from abcrl.humans.action_checks import select_usable_recordings
from abcrl.humans.profile_files import read_profile
from abcrl.humans.recordings import Recording, is_demo_file, read_recordings
from abcrl.humans.sources import (
    SHIPPED_PREFIX,
    HumanSource,
    PersonaFiles,
    find_persona_files,
    is_shipped_name,
)
from abcrl.metrics.bands import PersonaSummary, Profile

if TYPE_CHECKING:
    from abcrl.humans.observations import ObservationDecoder

SHIPPED_DIRECTORY = Path(__file__).with_name("shipped")

logger = logging.getLogger(__name__)


class HumanData(NamedTuple):
    """Unconverted play. Every recording and every track has its `persona`."""

    recordings: list[Recording]
    profiles: dict[str, Profile]  # by path, or by `abcrl:NAME`


def read_human_data(source: HumanSource, decoder: "ObservationDecoder | None" = None) -> HumanData:
    """Read and check what `source` names, as far as is possible without the game."""
    files_by_name = find_persona_files(source)
    names = {file: name for name, files in files_by_name.items() for file in files}
    profiles = {}
    for file, name in names.items():
        if not is_demo_file(file):
            profile = _read_named_profile(file)
            if not profile.tracks and len(names) > 1:
                raise InputError(
                    f"{file}: has bands but no tracks, so it cannot be combined with other play. "
                    "Give it alone, or give the recordings that it was made from."
                )
            has_own_names = isinstance(source, str | Path) and profile.personas
            profiles[str(file)] = profile if has_own_names else _merge_personas(profile, name)
    demo_files = {
        name: demos
        for name, files in files_by_name.items()
        if (demos := list(filter(is_demo_file, files)))
    }
    recordings = read_persona_recordings(demo_files, decoder) if demo_files else []
    usable = {recording.persona for recording in recordings}.union(
        *(profile.personas for profile in profiles.values())
    )
    if isinstance(source, Mapping) and (unusable := sorted(demo_files.keys() - usable)):
        raise InputError(
            f"The persona {unusable[0]!r} has no usable recording: its files hold no action but 0. "
            "Record it again, or remove it from `humans`."
        )
    return HumanData(recordings, profiles)


def read_persona_recordings(
    files_by_name: PersonaFiles, decoder: "ObservationDecoder | None" = None
) -> list[Recording]:
    """Read each persona's files as recordings. Warns about a persona that has no usable one."""
    names = {file: name for name, files in files_by_name.items() for file in files}
    recordings = [
        recording._replace(persona=names[recording.path])
        for recording in read_recordings(*names, decoder=decoder)
    ]
    for name in sorted(files_by_name.keys() - {recording.persona for recording in recordings}):
        logger.warning(f"The persona {name!r} has no usable recording.")
    return recordings


def _read_named_profile(path: Path) -> Profile:
    if not is_shipped_name(path):
        return _drop_unusable_trajectories(read_profile(path), str(path))
    shipped = {
        SHIPPED_PREFIX + file.stem: file for file in sorted(SHIPPED_DIRECTORY.glob("*.yaml"))
    }
    if str(path).lower() not in shipped:
        raise InputError(
            f"{path}: no such profile is shipped. Valid choices: {', '.join(shipped)}."
        )
    return read_profile(shipped[str(path).lower()])


def _merge_personas(profile: Profile, name: str) -> Profile:
    """Return `profile` with all of its tracks in the one persona `name`."""
    summary = PersonaSummary(profile.decisions, profile.episodes, profile.score)
    return attr.evolve(
        profile,
        personas={name: summary} if profile.tracks else {},
        tracks=[trajectory._replace(persona=name) for trajectory in profile.tracks],
    )


def _drop_unusable_trajectories(profile: Profile, origin: str) -> Profile:
    """Profiles saved by 0.4.1 and earlier may contain recordings with only zero actions."""
    if not profile.tracks:
        return profile
    names = [f"{origin}: {trajectory.recording}" for trajectory in profile.tracks]
    recordings = defaultdict(list)
    for name, trajectory in zip(names, profile.tracks, strict=True):
        recordings[name].append(trajectory)
    usable = select_usable_recordings(recordings)
    if len(usable) < len(recordings):
        logger.warning(
            f"{origin}: its bands still include what is left out. Make it again with "
            "`abcrl profile`."
        )
    mask = [name in usable for name in names]
    return attr.evolve(
        profile,
        tracks=list(compress(profile.tracks, mask)),
        fingerprints=list(compress(profile.fingerprints, mask)),
    )
