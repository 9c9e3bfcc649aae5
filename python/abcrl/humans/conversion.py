"""Conversion of a profile's bands and trajectories to another game's settings and actions."""

import logging

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.decision_rate import RATE_TOLERANCE
from abcrl.config.human_like import DEFAULT_DECISION_RATE, HumanLike, Turn
from abcrl.config.precedence import merge_human_like
from abcrl.errors import InputError
from abcrl.humans.measuring import get_measurement_fields, measure_trajectories
from abcrl.humans.patches import patch_profile
from abcrl.humans.recordings import describe_actions
from abcrl.humans.resampling import limit_trajectories, resample_trajectories
from abcrl.metrics.bands import Band, Profile, select_bands
from abcrl.specs.action_changes import is_plausible_patch
from abcrl.specs.controls import build_controls, get_rest_actions

_TURN_FEATURES = {"shaking", "jitter", "spinning", "net_rotation"}  # action-space independent

logger = logging.getLogger(__name__)


def convert_profile(
    profile: Profile, settings: HumanLike, action_spec: ActionSpec, origin: str
) -> Profile:
    """Return `profile` as it would have been measured with `settings` and `action_spec`.

    A band that cannot be converted is recomputed from the trajectories. Without trajectories it is
    dropped, or `InputError` is raised if `settings` constrain it. If `settings.illegal` is empty,
    the profile's is used. `origin` identifies the profile in messages.
    """
    stale: dict[str, str] = {}
    if _is_before_patch(profile, settings, action_spec):
        profile, stale = patch_profile(profile, settings, action_spec, origin)
    if _has_same_actions(profile, action_spec):
        settings = merge_human_like(settings, profile=profile)
    if profile.decisions_per_second == DEFAULT_DECISION_RATE:  # the default for a game
        settings = attr.evolve(settings, decisions_per_second=settings.decision_rate)
    rate_ratio = get_rate_ratio(profile, settings)
    unrequested = _find_unrequested_features(profile, settings)
    unconvertible = stale | _find_unconvertible_features(profile, settings, action_spec)
    profile = _convert_trajectories(profile, settings, action_spec, origin)
    recomputed = _recompute_bands(profile, settings, action_spec, set(unconvertible))
    profile = attr.evolve(profile, features=profile.features | recomputed)
    unconvertible = {
        name: reason for name, reason in unconvertible.items() if name not in recomputed
    }
    measured = [name for name in profile.features if name not in unrequested]
    usable = [name for name in measured if name not in unconvertible]
    constrained = select_bands(profile, settings, measured)
    if rejected := [name for name in constrained if name in unconvertible]:
        alternative = (
            f", or set human_like.features to some of: {', '.join(usable)}" if usable else ""
        )
        raise InputError(
            f"{origin}: its '{rejected[0]}' cannot be converted, because "
            f"{unconvertible[rejected[0]]}. "
            f"Profile recordings of this game with this config{alternative}."
        )

    scales = {"spinning": 1 / rate_ratio, "net_rotation": 1 / rate_ratio}
    if not profile.per:
        scales["time_spent"] = rate_ratio
    features = {}
    for name in usable:
        band, scale = profile.features[name], scales.get(name, 1)
        features[name] = recomputed.get(name) or Band(band.mean * scale, band.sd * scale)
    return attr.evolve(
        profile,
        features=features,
        span=profile.span and max(1, round(profile.span * rate_ratio)),
        per=profile.per and max(1, round(profile.per * rate_ratio)),
        decisions_per_second=settings.decisions_per_second or profile.decisions_per_second,
        **get_measurement_fields(settings, action_spec),
    )


def _is_before_patch(profile: Profile, settings: HumanLike, action_spec: ActionSpec) -> bool:
    """Whether the tracks are of a version of the game with other actions, but the same turn."""
    return (
        bool(profile.tracks)
        and not _has_same_actions(profile, action_spec)
        and is_plausible_patch(profile.action_spec, action_spec)
        and _is_same_turn(profile.turn, settings.turn, get_rate_ratio(profile, settings))
    )


def _convert_trajectories(
    profile: Profile, settings: HumanLike, action_spec: ActionSpec, origin: str
) -> Profile:
    """Resample the trajectories, or drop them if the actions have another meaning in the game."""
    if not profile.tracks:
        return profile
    rate_ratio = get_rate_ratio(profile, settings)
    if not _has_same_actions(profile, action_spec) or not _is_same_turn(
        profile.turn, settings.turn, rate_ratio
    ):
        logger.warning(
            f"{origin}: was recorded with other actions or another turn than the game has, so its "
            "tracks are left out. To learn from the play itself, record this game."
        )
        return attr.evolve(profile, tracks=[], fingerprints=[], personas={})
    profile = limit_trajectories(profile, rate_ratio)
    return attr.evolve(profile, tracks=resample_trajectories(profile.tracks, rate_ratio))


def _recompute_bands(
    profile: Profile, settings: HumanLike, action_spec: ActionSpec, unconvertible: set[str]
) -> dict[str, Band]:
    """Recompute the `unconvertible` bands, and compute those that only `settings` request.

    Other bands are not recomputed, because the user may have edited or removed them.
    """
    requested = unconvertible | (set(settings.costs) - set(profile.costs))
    if settings.turn and not profile.turn:
        requested |= _TURN_FEATURES
    if settings.illegal and not profile.illegal:
        requested.add("illegal")
    rate_unknown = profile.decisions_per_second and not settings.decisions_per_second
    if not requested or not profile.tracks or rate_unknown:
        return {}
    bands = measure_trajectories(profile, settings, action_spec)
    return {name: band for name, band in bands.items() if name in requested}


def get_rate_ratio(profile: Profile, settings: HumanLike) -> float:
    """The game's decision rate divided by the profile's; 1 if either is unknown."""
    if not (profile.decisions_per_second and settings.decisions_per_second):
        return 1
    rate_ratio = settings.decisions_per_second / profile.decisions_per_second
    return 1 if abs(rate_ratio - 1) <= RATE_TOLERANCE else rate_ratio


def _find_unrequested_features(profile: Profile, settings: HumanLike) -> set[str]:
    """The features that `settings` do not measure."""
    names = set(profile.costs) - {"action_changes"}
    if not settings.turn:
        names |= _TURN_FEATURES
    if not settings.illegal:
        names.add("illegal")
    return names - set(settings.costs)


def _find_unconvertible_features(
    profile: Profile, settings: HumanLike, action_spec: ActionSpec
) -> dict[str, str]:
    """Map each unconvertible feature to the reason. A later, more fundamental reason wins."""
    reasons: dict[str, str] = {}

    def add_reason(names: set[str], label: str, recorded: object, current: object) -> None:
        reason = f"it was measured with {label}{recorded}, and the game has {current}"
        reasons.update(dict.fromkeys(names, reason))

    for name, options in profile.costs.items():
        if _get_measurement_options(options) != _get_measurement_options(
            settings.costs.get(name, options)
        ):
            add_reason({name}, "the options ", options, settings.costs[name])
    if _normalize_combinations(profile.illegal) != _normalize_combinations(settings.illegal):
        add_reason({"illegal"}, "the combinations ", profile.illegal, settings.illegal)
    recorded_rest = profile.rest or [0] * len(profile.branches)
    current_rest = get_rest_actions(build_controls(settings, action_spec))
    if recorded_rest != current_rest:
        add_reason(
            {"still"} & set(profile.features), "the rest actions ", recorded_rest, current_rest
        )
    if profile.window != settings.window:
        windowed = {"shaking", "jitter", *profile.costs} - {"action_changes", "jerk"}
        add_reason(windowed, "a window of ", profile.window, settings.window)
    has_continuous_turn = profile.turn is not None and profile.turn.continuous is not None
    if (
        has_continuous_turn
        and settings.has_continuous_turn
        and profile.dead_zone != settings.dead_zone
    ):
        add_reason(
            {"shaking", "spinning"}, "a dead zone of ", profile.dead_zone, settings.dead_zone
        )

    rate_ratio, rate = get_rate_ratio(profile, settings), settings.decisions_per_second
    rate_dependent = {"shaking", "jitter", "action_changes", *profile.costs}
    if rate_ratio != 1:
        recorded = f"{profile.decisions_per_second:g} decisions a second"
        add_reason(rate_dependent, "", recorded, f"{rate:g}")
    elif profile.decisions_per_second and not rate:
        recorded = f"{profile.decisions_per_second:g} decisions a second"
        current = "no human_like.decisions_per_second (set it)"
        add_reason(rate_dependent | _TURN_FEATURES | {"time_spent"}, "", recorded, current)

    if not _has_same_actions(profile, action_spec):
        game_specific = set(profile.features) - _TURN_FEATURES
        add_reason(
            game_specific, "", describe_actions(profile.action_spec), describe_actions(action_spec)
        )
    elif (
        profile.turn
        and settings.turn
        and not _is_same_turn(profile.turn, settings.turn, rate_ratio)
    ):
        add_reason(
            set(profile.features),
            "the turn ",
            _turn_to_dict(profile.turn),
            _turn_to_dict(settings.turn),
        )
    return reasons


def _has_same_actions(profile: Profile, action_spec: ActionSpec) -> bool:
    expected = action_spec.continuous_size, list(action_spec.discrete_branches)
    return (profile.continuous, profile.branches) == expected


def _is_same_turn(recorded: Turn | None, current: Turn | None, rate_ratio: float) -> bool:
    """Whether both use the same action and degrees per second. The sign affects no feature."""
    if not recorded or not current:
        return True
    if (recorded.branch, recorded.continuous) != (current.branch, current.continuous):
        return False
    count = min(len(current.degrees), len(recorded.degrees))  # a patch can resize the branch
    degrees = np.array(current.degrees[:count]) * rate_ratio
    return any(
        np.allclose(sign * degrees, recorded.degrees[:count], rtol=RATE_TOLERANCE)
        for sign in (1, -1)
    )


def _turn_to_dict(turn: Turn) -> dict[str, object]:
    return attr.asdict(turn, filter=lambda _, value: value is not None)


def _get_measurement_options(options: dict[str, object] | None) -> dict[str, object]:
    """A cost's `options` without `weight` and `limit`, which do not affect its value."""
    lowered = {str(key).lower(): value for key, value in (options or {}).items()}
    return {key: value for key, value in lowered.items() if key not in ("weight", "limit")}


def _normalize_combinations(illegal: list[dict[int, int]]) -> set[frozenset[tuple[int, int]]]:
    return {frozenset(combination.items()) for combination in illegal}
