"""The pooled profile of a `humans` value, converted for a game."""

import logging
from collections import defaultdict
from typing import NamedTuple

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike
from abcrl.config.precedence import merge_human_like
from abcrl.errors import InputError
from abcrl.humans.action_checks import validate_not_idle
from abcrl.humans.conversion import convert_profile, get_rate_ratio
from abcrl.humans.episodes import Episode
from abcrl.humans.human_data import HumanData, read_human_data
from abcrl.humans.measuring import measure_trajectories
from abcrl.humans.patches import GameSignature
from abcrl.humans.profiling import measure_recordings
from abcrl.humans.recordings import describe_recordings
from abcrl.humans.resampling import limit_trajectories
from abcrl.humans.sources import HumanSource, is_shipped_name
from abcrl.metrics.bands import PersonaSummary, Profile
from abcrl.specs.controls import build_controls

logger = logging.getLogger(__name__)


class ConvertedData(NamedTuple):
    profile: Profile
    episode_lists: list[list[Episode]]  # per recording: the game's actions, at the recorded rate
    rate_ratio: float  # the game's decision rate divided by that of the recordings


def load_profile(source: HumanSource, settings: HumanLike, action_spec: ActionSpec) -> Profile:
    """Load recordings, saved profiles or `abcrl:NAME` for this game, with all personas pooled."""
    return convert_human_data(read_human_data(source), settings, GameSignature(action_spec)).profile


def convert_human_data(data: HumanData, settings: HumanLike, game: GameSignature) -> ConvertedData:
    """Convert the recordings and each profile of `data` for `game`, and pool them."""
    parts, recorded, rate_ratio = dict(data.profiles), None, 1.0
    episode_lists: list[list[Episode]] = []
    if data.recordings:
        recorded, episode_lists = measure_recordings(data.recordings, settings, game)
        rate_ratio = get_rate_ratio(recorded, settings)
        parts = {describe_recordings(data.recordings): recorded} | parts
    converted = []
    for origin, profile in parts.items():
        part_settings = settings
        if profile is recorded or is_shipped_name(origin):
            # Recordings and shipped profiles are of this game, so their rate is the default.
            rate = settings.decisions_per_second or profile.decisions_per_second
            part_settings = attr.evolve(settings, decisions_per_second=rate)
        else:
            _warn_about_missing_fields(profile, settings, origin)
        profile = convert_profile(profile, part_settings, game.action_spec, origin)
        if len(parts) > 1 and not profile.tracks:
            raise InputError(
                f"{origin}: is not of this game's actions and turn, so it cannot be combined with "
                "other play. Remove it from `humans`."
            )
        _validate_personas_not_idle(profile, settings, origin)
        converted.append(profile)
    pooled = converted[0] if len(parts) == 1 else _pool_profiles(converted, settings)
    return ConvertedData(pooled, episode_lists, rate_ratio)


def _validate_personas_not_idle(profile: Profile, settings: HumanLike, origin: str) -> None:
    controls = build_controls(settings, profile.action_spec) if profile.tracks else []
    tracks_by_persona = defaultdict(list)
    for track in profile.tracks:
        tracks_by_persona[track.persona].append(track)
    for name, tracks in tracks_by_persona.items():
        label = f"The persona {name!r}" if len(tracks_by_persona) > 1 else origin
        validate_not_idle(label, tracks, controls)


def _pool_profiles(profiles: list[Profile], settings: HumanLike) -> Profile:
    """Combine converted `profiles`. The bands are recomputed from all of their tracks."""
    rates = sorted(set(filter(None, (profile.decisions_per_second for profile in profiles))))
    if len(rates) > 1:
        raise InputError(
            f"`humans` has play at {rates[0]:g} and at {rates[-1]:g} decisions a second. "
            "Give the game's rate as human_like.decisions_per_second."
        )
    summaries = defaultdict(list)
    for profile in profiles:
        for name, summary in profile.personas.items():
            summaries[name].append(summary)
    total = pool_summaries([summary for parts in summaries.values() for summary in parts])
    pooled = attr.evolve(
        profiles[0],
        source=", ".join(dict.fromkeys(profile.source for profile in profiles)),
        decisions_per_second=next(iter(rates), None),
        personas={name: pool_summaries(summaries[name]) for name in sorted(summaries)},
        tracks=[track for profile in profiles for track in profile.tracks],
        fingerprints=[digest for profile in profiles for digest in profile.fingerprints],
        **attr.asdict(total),
    )
    settings = attr.evolve(
        merge_human_like(settings, profile=pooled), decisions_per_second=pooled.decisions_per_second
    )
    features = measure_trajectories(pooled, settings, pooled.action_spec)
    return limit_trajectories(attr.evolve(pooled, features=features))


def pool_summaries(summaries: list[PersonaSummary]) -> PersonaSummary:
    scores = [summary.score for summary in summaries if summary.score is not None]
    weights = [max(1, summary.episodes) for summary in summaries if summary.score is not None]
    return PersonaSummary(
        sum(summary.decisions for summary in summaries),
        sum(summary.episodes for summary in summaries),
        float(np.average(scores, weights=weights)) if scores else None,
    )


def _warn_about_missing_fields(profile: Profile, settings: HumanLike, origin: str) -> None:
    remedy = "Make it again with `abcrl profile --config`."
    if settings.decisions_per_second and not profile.decisions_per_second:
        logger.warning(f"{origin}: gives no decision rate, so the game's is assumed. {remedy}")
    if settings.turn and not profile.turn and not profile.tracks:
        logger.warning(f"{origin}: gives no turn, so it has no shaking or spinning band. {remedy}")
