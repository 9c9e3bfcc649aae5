"""Estimates the reported metrics of evaluation episodes, and compares features with a profile."""

from typing import NamedTuple

import numpy as np

from abcrl.metrics.bands import Band, Profile, select_bands
from abcrl.metrics.metric_specs import MetricSpec, build_metric_specs
from abcrl.play.episodes import Episodes
from abcrl.reports.intervals import Estimate, estimate_mean

_MIN_ARENA_COUNT = 5


class MetricEstimate(NamedTuple):
    title: str
    value: Estimate
    decimals: int | None

    def __str__(self) -> str:
        return self.value.format_interval(self.decimals)


class FeatureComparison(NamedTuple):
    """One feature's mean and SD over a bot's episodes, and its band in the demonstrations."""

    bot: Band
    human: Band

    @property
    def is_in_band(self) -> bool:
        return self.human.low - 1e-9 <= self.bot.mean <= self.human.high + 1e-9


def get_rate_unit(decisions_per_second: float | None) -> tuple[str, float]:
    """Return the unit for rates of rare events: its label, and its length in decisions."""
    if decisions_per_second:
        return "a minute", 60 * decisions_per_second
    return "per 1,000 decisions", 1000


def format_metric_title(spec: MetricSpec) -> str:
    """Prefix the title with the control's name, unless the metric applies only to the turn."""
    if spec.name.endswith(f"_{spec.control}"):
        return f"{spec.control}: {spec.title.lower()}"
    return spec.title


def estimate_metrics(episodes: Episodes) -> dict[str, MetricEstimate]:
    """Return the metrics by JSON key, in display order.

    Costs are pooled over all decisions, so episodes are weighted by their length.
    """
    # Agents in one arena are correlated, so an arena is one sample. With too few arenas, each
    # (arena, round) pair is a sample instead.
    groups = episodes.arenas
    if len(np.unique(groups)) < _MIN_ARENA_COUNT:
        groups = groups + episodes.rounds * (groups.max() + 1)
    unit, decisions_per_unit = get_rate_unit(episodes.settings.decisions_per_second)
    costs = {  # metric name: (feature, title, scale, decimals)
        "shaking": ("shaking", "Shaking", 1, 3),
        "spins": ("spinning", f"Spins {unit}", decisions_per_unit, 2),
        "net_rotation": ("net_rotation", f"Net circles {unit}", decisions_per_unit, 2),
        "jitter": ("jitter", "Shaking, no dead zone", 1, 3),
        "still": ("still", "Share of time still", 1, 3),
    }
    metrics = {
        "score": MetricEstimate("Score", estimate_mean(episodes.scores, groups=groups), None)
    }
    control_metrics = {
        spec.name: MetricEstimate(
            format_metric_title(spec),
            estimate_mean(
                episodes.get_total(spec.feature) * spec.scale, episodes.get_total(spec.per), groups
            ),
            spec.decimals,
        )
        for spec in build_metric_specs(episodes.feature_extractor)
    }
    if "circles" in control_metrics:
        metrics["circles"] = control_metrics["circles"]
    for name, (feature, title, scale, decimals) in costs.items():
        if feature in episodes.feature_extractor.names:
            value = estimate_mean(episodes.get_total(feature) * scale, episodes.lengths, groups)
            metrics[name] = MetricEstimate(title, value, decimals)
    metrics |= {name: metric for name, metric in control_metrics.items() if name not in metrics}
    length = estimate_mean(episodes.lengths, groups=groups)
    metrics["episode_length"] = MetricEstimate("Decisions an episode", length, 0)
    for name in [*episodes.settings.costs, *episodes.reported]:
        value = estimate_mean(episodes.get_total(name), episodes.lengths, groups)
        metrics.setdefault(name, MetricEstimate(f"{name}, a decision", value, None))
    return metrics


def compare_features(episodes: Episodes, profile: Profile) -> dict[str, FeatureComparison]:
    """Compare the features that training would constrain with `profile`, in its units."""
    features = episodes.features(profile.per)
    comparisons = {}
    bands = select_bands(profile, episodes.settings, episodes.feature_extractor.names)
    for name, band in bands.items():
        values = features[name]
        if (
            profile.span
            and name != "time_spent"
            and episodes.feature_extractor.features[name].is_episode_total
        ):
            values = values * profile.span / episodes.lengths
        comparisons[name] = FeatureComparison(compute_mean_and_sd(values), band)
    return comparisons


def compute_mean_and_sd(values: np.ndarray) -> Band:
    return Band(float(values.mean()), float(values.std(ddof=1)) if len(values) > 1 else 0.0)
