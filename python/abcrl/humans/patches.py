"""Reads recordings from before a patch that added or removed actions at the end."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike
from abcrl.errors import InputError
from abcrl.humans.episodes import Episode
from abcrl.humans.recordings import Recording, describe_actions, describe_recordings
from abcrl.metrics.bands import Profile
from abcrl.specs.action_changes import (
    convert_action_masks,
    convert_actions,
    describe_action_changes,
    intersect_action_specs,
    is_plausible_patch,
)
from abcrl.specs.controls import Control, build_controls, get_rest_actions
from abcrl.specs.sensor_matching import Sensor, match_sensors

_WHOLE_ACTION_FEATURES = ("still", "action_changes", "share_")

logger = logging.getLogger(__name__)


class GameSignature(NamedTuple):
    """What is known of the game that recordings are read for."""

    action_spec: ActionSpec
    sensors: Sequence[Sensor] = ()  # without the component's; empty if unknown
    behavior: str | None = None


def convert_recordings(
    recordings: Sequence[Recording], game: GameSignature, settings: HumanLike
) -> list[list[Episode]]:
    """Each recording's episodes with the actions of `game`. Logs one line per earlier version.

    Raises `InputError` for a recording of another game.
    """
    outdated = defaultdict(list)
    for recording in recordings:
        if recording.is_compatible(game.action_spec):
            continue
        if cause := find_unrelated_cause(recording, game):
            raise InputError(
                f"{recording.path}: was recorded with {describe_actions(recording.action_spec)}, "
                f"but the game has {describe_actions(game.action_spec)}. {cause} "
                "Use recordings of this game."
            )
        outdated[recording.resolve_actions(game.action_spec)].append(recording)
    controls = build_controls(settings if outdated else HumanLike(), game.action_spec)
    for recorded, group in outdated.items():
        _log_action_changes(describe_recordings(group), recorded, game.action_spec, controls)
    rest_actions = get_rest_actions(controls)
    return [_convert_episodes(item, game.action_spec, rest_actions) for item in recordings]


def patch_profile(
    profile: Profile, settings: HumanLike, action_spec: ActionSpec, origin: str
) -> tuple[Profile, dict[str, str]]:
    """Give the tracks of `profile` the actions `action_spec`, and log the changes.

    Also returns the features whose bands a removed action invalidates, each with the reason.
    """
    controls = build_controls(settings, action_spec)
    _log_action_changes(origin, profile.action_spec, action_spec, controls)
    rest_actions = get_rest_actions(controls)
    tracks = []
    for track in profile.tracks:
        continuous, discrete = convert_actions(*track[:2], action_spec, rest_actions)
        shared = intersect_action_specs(track.recorded_actions or profile.action_spec, action_spec)
        tracks.append(
            track._replace(continuous=continuous, discrete=discrete, recorded_actions=shared)
        )
    sizes = dict(enumerate(action_spec.discrete_branches))
    removed = {
        f"share_{branch}_{action}"
        for branch, size in enumerate(profile.branches)
        for action in range(sizes.get(branch, 0), size)
    }
    recorded_rest = profile.rest or [0] * len(profile.branches)
    patched = attr.evolve(
        profile,
        features={name: band for name, band in profile.features.items() if name not in removed},
        continuous=action_spec.continuous_size,
        branches=list(action_spec.discrete_branches),
        rest=(recorded_rest + rest_actions[len(recorded_rest) :])[: len(rest_actions)],
        illegal=[
            combination
            for combination in profile.illegal
            if all(action < sizes.get(branch, 0) for branch, action in combination.items())
        ],
        tracks=tracks,
    )
    if intersect_action_specs(profile.action_spec, action_spec) == profile.action_spec:
        return patched, {}
    stale = [name for name in patched.features if name.startswith(_WHOLE_ACTION_FEATURES)]
    return patched, dict.fromkeys(stale, "it counts actions that the game no longer has")


def find_unrelated_cause(recording: Recording, game: GameSignature) -> str | None:
    """Why `recording`, whose actions differ from the game's, is not of another version of it.

    Under another behavior name the game must still have all of its sensors, and under an unknown
    name at least one.
    """
    if not is_plausible_patch(recording.resolve_actions(game.action_spec), game.action_spec):
        return "Too few of its controls are unchanged for it to be from before a patch."
    if recording.behavior == game.behavior or not (recording.sensors and game.sensors):
        return None
    # Most games have a VectorSensor, so one that has more than doubled is no evidence.
    matches = match_sensors(recording.sensors, game.sensors)
    shared_count = sum(
        match.old_index is not None and 2 * match.padding * match.stack_count <= sensor.shape[0]
        for match, sensor in zip(matches, game.sensors, strict=True)
    )
    if shared_count >= (len(recording.sensors) if game.behavior else 1):
        return None
    other_name = f", not {game.behavior!r}," if game.behavior else ","
    return (
        f"It is of the behavior {recording.behavior!r}{other_name} and the game has {shared_count} "
        f"of its {len(recording.sensors)} sensors, so it is not from before a patch."
    )


def _log_action_changes(
    origin: str, recorded: ActionSpec, current: ActionSpec, controls: list[Control]
) -> None:
    shared = intersect_action_specs(recorded, current)
    effects = ["What is new is taken to be last, and is read as never used."] * (shared != current)
    effects += ["What is gone is taken to have been last, and is ignored."] * (shared != recorded)
    changes = "; ".join(describe_action_changes(recorded, current, controls))
    logger.warning(f"{origin}: recorded before a patch: {changes}. {' '.join(effects)}")


def _convert_episodes(
    recording: Recording, action_spec: ActionSpec, rest_actions: list[int]
) -> list[Episode]:
    recorded = recording.resolve_actions(action_spec)
    converted = []
    for episode in recording.get_episodes(recorded):
        continuous, discrete = convert_actions(
            episode.continuous, episode.discrete, action_spec, rest_actions
        )
        masks = episode.action_masks
        converted.append(
            episode._replace(
                continuous=continuous,
                discrete=discrete,
                action_masks=_convert_masks(masks, recorded, action_spec),
                recorded_actions=intersect_action_specs(recorded, action_spec),
            )
        )
    return converted


def _convert_masks(
    masks: np.ndarray | None, recorded: ActionSpec, current: ActionSpec
) -> np.ndarray | None:
    """None if `masks` do not fit `recorded`, as when the header lacks an actuator's branches."""
    if masks is None or masks.shape[1] != sum(recorded.discrete_branches):
        return None
    return convert_action_masks(masks, recorded, current)
