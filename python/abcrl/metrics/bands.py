"""Profiles of human play, their bands, and the statistical penalty for leaving a band."""

from typing import Any

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.errors import InputError
from abcrl.specs.trajectories import ActionTrajectory

PROFILE_FORMAT = 3
_MIN_MEAN = 0.01  # a lower bound on a band's mean, since its weight is inversely proportional


@attr.s(auto_attribs=True)
class Band:
    """The interval mean ± sd of one feature."""

    mean: float
    sd: float = attr.ib(validator=attr.validators.ge(0))

    @property
    def low(self) -> float:
        return self.mean - self.sd

    @property
    def high(self) -> float:
        return self.mean + self.sd


@attr.s(auto_attribs=True)
class PersonaSummary:
    """One persona's part of the `Profile` fields of the same names."""

    decisions: int = 0
    episodes: int = 0
    score: float | None = None


@attr.s(auto_attribs=True, kw_only=True)
class Profile:
    """Statistics of human play, and the settings needed to measure a bot in the same way."""

    format: int = PROFILE_FORMAT
    source: str  # a description of the players
    features: dict[str, Band]  # in the units of `FeatureExtractor.summarise_episodes`
    decisions: int = 0
    episodes: int = 0
    score: float | None = None  # the mean of whole episodes, where the game gave rewards
    span: int | None = None  # decisions in each sample, where samples are not whole episodes
    per: int | None = None  # see `FeatureExtractor.summarise_episodes`
    decisions_per_second: float | None = None
    continuous: int = 0
    branches: list[int] = attr.Factory(list)
    rest: list[int] | None = None  # the actions that `still` counts, by branch; None: all are 0
    turn: Turn | None = None
    window: int = 8
    dead_zone: float = 3.0
    illegal: list[dict[int, int]] = attr.Factory(list)
    costs: dict[str, dict[str, Any]] = attr.Factory(dict)
    personas: dict[str, PersonaSummary] = attr.Factory(dict)  # by the `persona` of the tracks

    # The recorded actions, if the profile was made from recordings. A card stores only
    # `fingerprints`: one digest for each trajectory, computed before any conversion.
    tracks: list[ActionTrajectory] = attr.ib(factory=list, eq=False, repr=False)
    fingerprints: list[str] = attr.Factory(list)

    @property
    def action_spec(self) -> ActionSpec:
        return ActionSpec(self.continuous, tuple(self.branches))


def select_bands(profile: Profile, settings: HumanLike, measured: list[str]) -> dict[str, Band]:
    """The bands that constrain training: `settings.features`, or else all `measured` features.

    The length of a recording is arbitrary, so `time_spent` is a default only in profiles of
    time-limited levels.
    """
    shared = [name for name in profile.features if name in measured]
    if settings.features is None:
        excluded = {"jitter", "net_rotation"} | (set() if profile.per else {"time_spent"})
        return {name: profile.features[name] for name in shared if name not in excluded}
    by_name = {name.lower(): name for name in shared}
    for name in settings.features:
        if name.lower() not in by_name:
            raise InputError(
                f"human_like.features has '{name}', which the profile or the game lacks. "
                f"Valid choices: {', '.join(shared)}."
            )
    selected = [by_name[name.lower()] for name in settings.features]
    return {name: profile.features[name] for name in selected}


def compute_band_distance(values: np.ndarray, bands: list[Band]) -> np.ndarray:
    """The distance of `values` [..., bands] from mean ± SD; 0 inside the band."""
    clipped = np.clip(values, [band.low for band in bands], [band.high for band in bands])
    return np.abs(values - clipped)


def compute_statistical_penalty(values: np.ndarray, bands: list[Band]) -> np.ndarray:
    """Equations 1 and 2 of the statistical penalties paper, for `values` [..., bands].

    As in its section IV-C, the feature with the largest mean has a weight of 1, and the others
    have larger weights, in inverse proportion to their means.
    """
    means = np.maximum([abs(band.mean) for band in bands], _MIN_MEAN)
    return compute_band_distance(values, bands) ** 2 @ (means.max() / means)
