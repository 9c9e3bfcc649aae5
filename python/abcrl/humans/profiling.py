"""Profiles of recordings: their bands, their tracks and their personas."""

from collections import defaultdict
from collections.abc import Sequence

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike
from abcrl.config.precedence import merge_human_like
from abcrl.errors import InputError
from abcrl.humans.episodes import Episode
from abcrl.humans.log_capture import redirect_warnings
from abcrl.humans.measuring import measure_profile, summarize_episodes
from abcrl.humans.patches import GameSignature, convert_recordings, find_unrelated_cause
from abcrl.humans.poses import RecordingMetadata, read_metadata
from abcrl.humans.recordings import Recording, describe_actions
from abcrl.humans.resampling import limit_trajectories
from abcrl.metrics.bands import Profile
from abcrl.specs.trajectories import ActionTrajectory


def profile_recordings(
    recordings: list[Recording],
    settings: HumanLike,
    action_spec: ActionSpec | None = None,
    source: str | None = None,
) -> Profile:
    """Compute the profile of `recordings`, which must be of one game."""
    game = GameSignature(action_spec or _infer_action_spec(recordings))
    profile = measure_recordings(recordings, settings, game)[0]
    return attr.evolve(profile, source=source or profile.source)


def measure_recordings(
    recordings: list[Recording], settings: HumanLike, game: GameSignature
) -> tuple[Profile, list[list[Episode]]]:
    """Return the profile, and each recording's episodes with the actions of `game`.

    A `.demo` has no decision rate or turn mapping, so they come from `settings`. The sidecar file
    of a built-in game's recording overrides the rate, and supplies what `settings` leave out.
    """
    action_spec = game.action_spec
    episode_lists = convert_recordings(recordings, game, settings)
    metadata, events = zip(*map(read_metadata, recordings), strict=True)
    settings = _merge_recorded_settings(settings, recordings, metadata)
    event_names = [name for name in events[0] if all(name in arrays for arrays in events)]
    profile = measure_profile(
        [episode for episodes in episode_lists for episode in episodes],
        settings,
        action_spec,
        source=_format_source(recordings, metadata),
        events={name: np.concatenate([arrays[name] for arrays in events]) for name in event_names},
    )
    episodes_by_persona: dict[str, list[Episode]] = defaultdict(list)
    for name, recording, episodes in zip(
        _get_unique_names(recordings), recordings, episode_lists, strict=True
    ):
        episodes_by_persona[recording.persona] += episodes
        for episode, original in zip(episodes, recording.episodes, strict=True):
            profile.tracks.append(
                ActionTrajectory(
                    *episode[:2],
                    recording=name,
                    persona=recording.persona,
                    recorded_actions=episode.recorded_actions,
                    episode_index=len(profile.tracks),
                )
            )
            profile.fingerprints.append(ActionTrajectory(*original[:2]).compute_digest())
    profile.personas = {
        name: summarize_episodes(episodes) for name, episodes in episodes_by_persona.items() if name
    }
    return limit_trajectories(profile), episode_lists


def profile_each_recording(
    recordings: list[Recording], settings: HumanLike, action_spec: ActionSpec
) -> dict[str, Profile]:
    """One profile per recording, by name."""
    names = _get_unique_names(recordings)
    return _profile_groups(recordings, names, settings, action_spec)


def profile_each_persona(
    recordings: list[Recording], settings: HumanLike, action_spec: ActionSpec
) -> dict[str, Profile]:
    names = [recording.persona for recording in recordings]
    return _profile_groups(recordings, names, settings, action_spec)


def _profile_groups(
    recordings: list[Recording], names: list[str], settings: HumanLike, action_spec: ActionSpec
) -> dict[str, Profile]:
    """One profile for each distinct entry of `names`. Repeats no warning of the pooled profile."""
    groups = defaultdict(list)
    for name, recording in zip(names, recordings, strict=True):
        groups[name].append(recording)
    with redirect_warnings([]):
        return {
            name: profile_recordings(group, settings, action_spec) for name, group in groups.items()
        }


def _infer_action_spec(recordings: list[Recording]) -> ActionSpec:
    """The actions of the version of the game that has the most, or raise `InputError`."""

    def get_rank(recording: Recording) -> tuple[int, bool, int]:
        spec = recording.action_spec
        control_count = spec.continuous_size + spec.discrete_size
        return control_count, recording.has_branch_sizes, sum(spec.discrete_branches)

    reference = max(recordings, key=get_rank)
    action_spec = reference.action_spec
    for recording in recordings:
        sizes = recording.action_spec.discrete_branches
        if len(sizes) == action_spec.discrete_size:
            larger = tuple(map(max, sizes, action_spec.discrete_branches))
            if reference.is_compatible(enlarged := action_spec._replace(discrete_branches=larger)):
                action_spec = enlarged
        game = GameSignature(action_spec, reference.sensors, reference.behavior)
        if not recording.is_compatible(action_spec) and find_unrelated_cause(recording, game):
            raise InputError(
                f"{recording.path}: has {describe_actions(recording.action_spec)}, but "
                f"{reference.path} has {describe_actions(action_spec)}. Profile one game at a time."
            )
    return action_spec


def _merge_recorded_settings(
    settings: HumanLike, recordings: list[Recording], metadata: Sequence[RecordingMetadata | None]
) -> HumanLike:
    games = {
        recording.path: sidecar.human_like
        for recording, sidecar in zip(recordings, metadata, strict=True)
        if sidecar
    }
    if not games:
        return settings
    reference, game = next(iter(games.items()))
    for path, other in games.items():
        if (other.decisions_per_second, other.turn) != (game.decisions_per_second, game.turn):
            raise InputError(
                f"{path}: has another decision rate or turn mapping than {reference}. "
                "Profile one game at a time."
            )
    if settings.decisions_per_second not in (None, game.decisions_per_second):
        # The config describes the bot's game, and `turn.degrees` is specific to its rate.
        settings = attr.evolve(settings, decisions_per_second=None, turn=None)
    return merge_human_like(settings, game=game)


def _get_unique_names(recordings: list[Recording]) -> list[str]:
    """Each file's name, with as many parent directories as make the names unique."""
    paths = [recording.path.absolute().parts for recording in recordings]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(set(paths)):
        depth += 1
    return ["/".join(parts[-depth:]) for parts in paths]


def _format_source(
    recordings: list[Recording], metadata: Sequence[RecordingMetadata | None]
) -> str:
    personas = {recording.persona for recording in recordings}
    names = sorted(
        personas
        if len(personas) > 1
        else {
            sidecar.player if sidecar else recording.path.name
            for recording, sidecar in zip(recordings, metadata, strict=True)
        }
    )
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
