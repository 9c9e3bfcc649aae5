"""Recordings as episodes of actions. Observations are decoded only on request, for speed."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.errors import InputError
from abcrl.humans.action_checks import select_usable_recordings
from abcrl.humans.demo_file import open_demo
from abcrl.humans.episodes import Episode, read_episodes
from abcrl.specs.sensor_matching import SensorInfo

if TYPE_CHECKING:
    from abcrl.humans.observations import ObservationDecoder

logger = logging.getLogger(__name__)


class Recording(NamedTuple):
    path: Path
    episodes: list[Episode]
    action_spec: ActionSpec
    has_branch_sizes: bool  # if False, a branch's size is its highest recorded action plus one
    is_truncated: bool
    behavior: str = ""  # without the team
    sensors: Sequence[SensorInfo] = ()  # without the component's
    persona: str = ""

    def resolve_actions(self, action_spec: ActionSpec) -> ActionSpec:
        """The recorded actions, with the game's size for a branch whose own size is unreliable.

        That is a branch that the header lacks, or one that was too small for what the Heuristic
        wrote and has been enlarged since.
        """
        sizes, min_sizes = (
            list(self.action_spec.discrete_branches),
            _get_min_branch_sizes(self.episodes),
        )
        for branch, size in enumerate(action_spec.discrete_branches[: len(sizes)]):
            if not self.has_branch_sizes or min_sizes[branch] > sizes[branch]:
                sizes[branch] = max(sizes[branch], size)
        return ActionSpec(self.action_spec.continuous_size, tuple(sizes))

    def is_compatible(self, action_spec: ActionSpec) -> bool:
        """Whether a game with exactly `action_spec` could have produced this recording."""
        return self.resolve_actions(action_spec) == action_spec

    def get_episodes(self, action_spec: ActionSpec) -> list[Episode]:
        """The episodes for a compatible `action_spec`. An action outside its branch becomes 0."""
        sizes = action_spec.discrete_branches
        discrete = np.concatenate([episode.discrete for episode in self.episodes])
        for branch, (column, size) in enumerate(zip(discrete.T, sizes, strict=True)):
            if len(invalid := column[(column < 0) | (column >= size)]):
                logger.warning(
                    f"{self.path}: branch {branch} has size {size}, but {len(invalid):,} of "
                    f"{len(column):,} decisions hold {', '.join(map(str, np.unique(invalid)[:5]))} "
                    "there. No bot can choose that, so it is read as 0. Make the branch's size in "
                    "Behavior Parameters agree with what Heuristic writes."
                )
        return [episode.zero_invalid_actions(action_spec) for episode in self.episodes]


def describe_actions(action_spec: ActionSpec) -> str:
    return (
        f"{action_spec.continuous_size} continuous actions and "
        f"branches {list(action_spec.discrete_branches)}"
    )


def describe_recordings(recordings: Sequence[Recording]) -> str:
    path, *others = (recording.path for recording in recordings)
    return f"{path} and {len(others):,} more" if others else str(path)


def is_demo_file(path: Path) -> bool:
    return path.suffix.lower() == ".demo"


def is_hidden(name: str) -> bool:
    """Also true for the directory of resource forks that macOS adds to a ZIP archive."""
    return name.startswith(".") or name == "__MACOSX"


def find_demo_files(directory: Path) -> list[Path]:
    """The `.demo` files at any depth, except hidden ones and those in hidden directories."""
    return sorted(
        file
        for file in filter(is_demo_file, directory.rglob("*"))
        if file.is_file() and not any(map(is_hidden, file.relative_to(directory).parts))
    )


def find_recordings(*paths: str | Path) -> list[Path]:
    """The unique files in `paths`, with directories searched recursively for `.demo` files."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        files = find_demo_files(path) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path}: holds no .demo files. Give the recordings' directory.")
        found |= {file.resolve(): file for file in files}
    return list(found.values())


def read_recordings(
    *paths: str | Path, decoder: "ObservationDecoder | None" = None
) -> list[Recording]:
    """Read the files and directories in `paths`, skipping recordings with no nonzero action."""
    recordings = [_read_recording(file, decoder) for file in find_recordings(*paths)]
    usable = select_usable_recordings(
        {str(recording.path): recording.episodes for recording in recordings}
    )
    return [recording for recording in recordings if str(recording.path) in usable]


def _read_recording(path: Path, decoder: "ObservationDecoder | None") -> Recording:
    with open_demo(path) as demo:
        episodes = list(read_episodes(demo, decoder))
    declared = demo.declared_actions
    if not episodes:
        return Recording(path, [], declared, True, demo.is_truncated)
    if len({(episode.continuous.shape[1], episode.discrete.shape[1]) for episode in episodes}) > 1:
        raise demo.make_corruption_error("its episodes differ in their number of actions")

    min_sizes = _get_min_branch_sizes(episodes)
    has_branch_sizes = len(min_sizes) == declared.discrete_size
    sizes = tuple(declared.discrete_branches) if has_branch_sizes else tuple(min_sizes.tolist())
    action_spec = ActionSpec(episodes[0].continuous.shape[1], sizes)
    return Recording(
        path,
        episodes,
        action_spec,
        has_branch_sizes,
        demo.is_truncated,
        demo.behavior,
        demo.sensors,
    )


def _get_min_branch_sizes(episodes: list[Episode]) -> np.ndarray:
    return np.max([episode.discrete.max(axis=0, initial=0) + 1 for episode in episodes], axis=0)
