"""One variant's metrics over its seeds, and the ranking of variants."""

import math
from pathlib import Path
from typing import Any

import attr
import numpy as np

from abcrl.reports.intervals import Estimate, estimate_mean, is_significantly_greater
from abcrl.sweeps.jobs import BehaviorResult
from abcrl.sweeps.runner import Run

RELATIVE_METRICS = ("score", "shaking")


@attr.s(auto_attribs=True, kw_only=True)
class VariantRow:
    """The results of one variant for one behavior of one game."""

    game: str
    behavior: str
    variant: str
    rate_unit: str  # of spins
    runs: list[Run] = attr.Factory(list)
    results_by_seed: dict[int, BehaviorResult] = attr.Factory(dict)
    relative: dict[str, Estimate] = attr.Factory(dict)  # ratios to the baseline's metrics

    @property
    def metrics_by_seed(self) -> dict[int, dict[str, float]]:
        return {seed: result.figures for seed, result in self.results_by_seed.items()}

    @property
    def metrics(self) -> dict[str, Estimate]:
        first, *others = self.metrics_by_seed.values()
        names = [name for name in first if all(name in other for other in others)]
        return {name: estimate_mean(self.get_values(name)) for name in names}

    def get_values(self, metric: str) -> list[float]:
        return [result.figures[metric] for result in self.results_by_seed.values()]

    def get_brain_path(self, run: Run) -> Path:
        return run.directory / (self.results_by_seed[run.job.seed].brain or f"{self.behavior}.onnx")

    @property
    def is_better_than_random(self) -> bool:
        return self.beats_random_policy(list(self.results_by_seed))

    def beats_random_policy(self, seeds: list[int]) -> bool:
        """Whether `seeds` score clearly more than a random policy. True if that is unmeasured."""
        gains, margins = [], []
        for result in (self.results_by_seed[seed] for seed in seeds):
            if result.random_score is None:
                return True
            gains.append(result.figures["score"] - result.random_score)
            margins += [result.score_margin, result.random_margin]
        return _is_clearly_positive(gains, margins)

    def is_above_zero(self, metric: str, seeds: list[int]) -> bool:
        """Whether the mean of `metric` over `seeds` is clearly above 0."""
        results = [self.results_by_seed[seed] for seed in seeds]
        margins = [result.score_margin for result in results] if metric == "score" else []
        return _is_clearly_positive([result.figures[metric] for result in results], margins)

    def compare_with_baseline(self, baseline: "VariantRow") -> None:
        """Fill `relative` over the common seeds.

        A ratio is omitted if its denominator is near 0, or if its margin exceeds both 1 and the
        ratio itself: such an interval excludes nothing of interest.
        """
        seeds = [seed for seed in self.results_by_seed if seed in baseline.results_by_seed]
        for name in self.metrics.keys() & baseline.metrics.keys() & set(RELATIVE_METRICS):
            is_meaningful = (
                name != "score" or baseline.is_better_than_random or self.is_above_zero(name, seeds)
            )
            if is_meaningful and baseline.is_above_zero(name, seeds):
                variant_values, baseline_values = (
                    [row.metrics_by_seed[seed][name] for seed in seeds] for row in (self, baseline)
                )
                ratio = estimate_mean(variant_values, per=baseline_values)
                if (ratio.margin or 0) <= max(1, abs(ratio.mean)):
                    self.relative[name] = ratio

    def as_dict(self) -> dict[str, Any]:
        return {
            **{key: getattr(self, key) for key in ("game", "behavior", "variant", "rate_unit")},
            "figures": {name: value.as_dict() for name, value in self.metrics.items()},
            "relative": {name: value.as_dict() for name, value in sorted(self.relative.items())},
            "runs": [
                {
                    **self.metrics_by_seed[run.job.seed],
                    "seed": run.job.seed,
                    "folder": str(run.directory),
                    "brain": str(self.get_brain_path(run)),
                    "random_score": self.results_by_seed[run.job.seed].random_score,
                    "statistics": self.results_by_seed[run.job.seed].statistics,
                }
                for run in self.runs
            ],
        }


@attr.s(auto_attribs=True, frozen=True)
class Ranking:
    """The variant, if any, that is significantly best on one metric. Fields are JSON keys."""

    figure: str
    leader: str | None
    sentence: str


def rank_variants(rows: list[VariantRow]) -> list[Ranking]:
    """Rank the variants of one game and behavior on score, and on shaking if it is measured."""
    if not any(row.is_better_than_random for row in rows):
        advice = "none scores clearly more than random actions do. Train for longer."
        return [Ranking("score", None, f"No variant leads: {advice}")]
    if len(rows) < 2:
        return []
    if len({result.lessons for row in rows for result in row.results_by_seed.values()}) > 1:
        reason = "their environment_parameters differ, so they were scored in different games."
        return [Ranking("score", None, f"No variant leads: {reason}")]
    common_metrics = [name for name in RELATIVE_METRICS if all(name in row.metrics for row in rows)]
    return [_rank_on_metric(rows, name) for name in common_metrics]


def _rank_on_metric(rows: list[VariantRow], metric: str) -> Ranking:
    sign, superlative = (1, "highest score") if metric == "score" else (-1, f"least {metric}")
    values = {row.variant: sign * np.array(row.get_values(metric)) for row in rows}
    best, *others = sorted(values, key=lambda variant: -values[variant].mean())
    tied_variants = [
        other for other in others if not is_significantly_greater(values[best], values[other])
    ]
    formatted_means = {
        row.variant: Estimate(row.metrics[metric].mean, None).format_interval() for row in rows
    }
    if not next(row for row in rows if row.variant == best).is_better_than_random:
        reason = "it does not score clearly more than random actions"
    elif not tied_variants:
        comparison = f"{formatted_means[best]} against {formatted_means[others[0]]} for {others[0]}"
        return Ranking(metric, best, f"{best} leads with the {superlative}: {comparison}.")
    elif min(len(values[variant]) for variant in (best, *tied_variants)) < 2:
        reason = f"it takes two seeds or more to tell it from {', '.join(tied_variants)}"
    else:
        reason = f"the seeds vary too much to tell it from {', '.join(tied_variants)}"
    return Ranking(
        metric,
        None,
        f"No variant leads on {metric}: {best} has the {superlative}, {formatted_means[best]}, "
        f"but {reason}.",
    )


def _is_clearly_positive(values: list[float], margins: list[float]) -> bool:
    """Whether the sum of `values`, one per seed, exceeds both of its errors.

    One is two standard errors between seeds. The other combines the `margins` of the evaluations.
    """
    seed_margin = 2 * np.std(values, ddof=1) * math.sqrt(len(values)) if len(values) > 1 else 0.0
    return sum(values) > max(float(seed_margin), math.hypot(*margins))
