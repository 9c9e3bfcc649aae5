"""Each feature's mean and SD over episodes, as in Table I of the second paper."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike
from abcrl.costs.action_statistics import Share
from abcrl.costs.cost import Cost, DecisionBatch
from abcrl.humans.episodes import Episode, make_episode
from abcrl.metrics.bands import Band, PersonaSummary, Profile
from abcrl.metrics.episode_returns import compute_episode_score
from abcrl.metrics.feature_extractor import FeatureExtractor, UnknownCostError, create_cost
from abcrl.specs.controls import build_controls, get_rest_actions

MIN_SAMPLE_COUNT = 5  # for a meaningful SD
SPAN_SECONDS = 30
DEFAULT_SPAN = 300  # decisions, if the decision rate is unknown
_CHUNK_SIZE = 1 << 15


class _Samples(NamedTuple):
    """The segments (episodes or windows) over which means and SDs are computed."""

    lengths: np.ndarray  # [samples] decisions; consecutive, and covering all the data
    included: np.ndarray  # [samples] bool: long enough to be included
    complete: np.ndarray  # [samples] bool: also included for features that are sums
    span: int | None


def measure_trajectories(
    profile: Profile, settings: HumanLike, action_spec: ActionSpec
) -> dict[str, Band]:
    """Recompute bands from the trajectories, over episodes or windows as `profile` did."""
    median_length = float(np.median([trajectory.decision_count for trajectory in profile.tracks]))
    episodes = []
    for trajectory in profile.tracks:
        done = not profile.span and 2 * trajectory.decision_count >= median_length
        episodes.append(make_episode(trajectory)._replace(done=done))
    return measure_profile(
        episodes, settings, action_spec, source=profile.source, events={}, per=profile.per
    ).features


def measure_profile(
    episodes: Sequence[Episode],
    settings: HumanLike,
    action_spec: ActionSpec,
    *,
    source: str,
    events: dict[str, np.ndarray],
    per: int | None = None,
) -> Profile:
    """Compute the bands of `episodes`. Every array in `events` is [decisions], over all episodes.

    If `per` is given, counts are divided by it instead of by the episode length.
    """
    lengths = np.array([len(episode.rewards) for episode in episodes])
    done = np.array([episode.done for episode in episodes])
    samples = _choose_samples(lengths, done, settings.decisions_per_second)
    extractor = FeatureExtractor(_remove_unrecorded_costs(settings, events), action_spec, events)
    feature_values = extractor.summarise_episodes(
        _sum_samples(extractor, episodes, events, samples.lengths), per
    )

    features, recorded_specs = {}, {episode.recorded_actions for episode in episodes}
    for values, (name, cost) in zip(feature_values.T, extractor.features.items(), strict=True):
        if not cost.in_profiles or not all(is_recorded(cost, spec) for spec in recorded_specs):
            continue
        if samples.span and name == "time_spent":
            features[name] = _compute_band(lengths[done] if done.any() else lengths)
        elif samples.span and cost.is_episode_total:
            features[name] = _compute_band(
                (values * samples.span / samples.lengths)[samples.complete]
            )
        else:
            features[name] = _compute_band(
                values[samples.complete if cost.is_episode_total or per else samples.included]
            )
    return Profile(
        source=source,
        features=features,
        **attr.asdict(summarize_episodes(episodes)),
        span=samples.span,
        per=per,
        decisions_per_second=settings.decisions_per_second,
        **get_measurement_fields(settings, action_spec),
    )


def summarize_episodes(episodes: Sequence[Episode]) -> PersonaSummary:
    scores = np.array([compute_episode_score(item.rewards) for item in episodes if item.done])
    score = _compute_band(scores).mean if scores.any() else None
    return PersonaSummary(sum(len(episode.rewards) for episode in episodes), len(episodes), score)


def is_recorded(cost: Cost, recorded: ActionSpec | None) -> bool:
    """False if `cost` is of an action that `recorded` lacks: its band would forbid that action."""
    control = cost.get_source_control()
    if recorded is None or control is None:
        return True
    if control.branch is None:
        return bool(np.all(np.less(control.continuous, recorded.continuous_size)))  # type: ignore[arg-type]
    size = dict(enumerate(recorded.discrete_branches)).get(control.branch, 0)
    return (cost.action if isinstance(cost, Share) else 0) < size


def get_measurement_fields(settings: HumanLike, action_spec: ActionSpec) -> dict[str, Any]:
    """The `Profile` fields that define how its features were measured."""
    names = ("turn", "window", "dead_zone", "illegal", "costs")
    rest_actions = get_rest_actions(build_controls(settings, action_spec))
    controls = {
        "rest": rest_actions if any(rest_actions) else None,
        "continuous": action_spec.continuous_size,
        "branches": list(action_spec.discrete_branches),
    }
    return controls | {name: getattr(settings, name) for name in names}


def _remove_unrecorded_costs(settings: HumanLike, events: dict[str, np.ndarray]) -> HumanLike:
    """Return `settings` without the game-reported costs that are missing from `events`."""
    costs = dict(settings.costs)
    for name in set(costs) - set(events):
        try:
            create_cost(name, costs[name])
        except UnknownCostError:
            del costs[name]
    return attr.evolve(settings, costs=costs)


def _choose_samples(lengths: np.ndarray, done: np.ndarray, rate: float | None) -> _Samples:
    """Use episodes if enough are `done`, and otherwise near-equal windows within each episode."""
    if done.sum() >= MIN_SAMPLE_COUNT and 2 * lengths[done].sum() >= lengths.sum():
        return _Samples(lengths, done | (2 * lengths >= np.median(lengths[done])), done, None)
    span = round(SPAN_SECONDS * rate) if rate else DEFAULT_SPAN
    span = int(max(1, min(span, lengths.sum() // MIN_SAMPLE_COUNT, lengths.max())))
    edges = [
        np.linspace(0, length, max(1, round(length / span)) + 1).astype(int) for length in lengths
    ]
    windows = np.concatenate([np.diff(boundaries) for boundaries in edges])
    return _Samples(windows, 2 * windows >= span, 2 * windows >= span, span)


def _sum_samples(
    extractor: FeatureExtractor,
    episodes: Sequence[Episode],
    events: dict[str, np.ndarray],
    lengths: np.ndarray,
) -> np.ndarray:
    """The sum of every feature over every sample: [samples, features]."""
    continuous = np.concatenate([episode.continuous for episode in episodes])
    discrete = np.concatenate([episode.discrete for episode in episodes])
    episode_start = np.concatenate([np.arange(len(episode.rewards)) == 0 for episode in episodes])
    ends = np.cumsum(lengths)
    totals = np.zeros((len(lengths), len(extractor.names)))
    for start in range(0, len(episode_start), _CHUNK_SIZE):
        rows = slice(start, start + _CHUNK_SIZE)
        agent_ids = np.zeros(len(episode_start[rows]), np.int64)
        chunk_events = {name: values[rows] for name, values in events.items()}
        chunk_discrete = discrete[rows].astype(np.int64)
        values = extractor.extract_features(
            DecisionBatch(
                agent_ids, episode_start[rows], continuous[rows], chunk_discrete, chunk_events
            )
        )
        sample = np.searchsorted(ends, start + np.arange(len(values)), side="right")
        samples, starts = np.unique(sample, return_index=True)
        totals[samples] += np.add.reduceat(values, starts)
    return totals


def _compute_band(values: np.ndarray) -> Band:
    sd = values.std(ddof=1) if len(values) > 1 else 0
    return Band(float(f"{values.mean():.6g}"), float(f"{sd:.6g}"))
