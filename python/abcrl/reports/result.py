"""The evaluation result of one brain, for one behavior, at one dial and skill."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attr

from abcrl.metrics.bands import Profile
from abcrl.metrics.curves import Curve
from abcrl.metrics.metric_specs import build_metric_specs
from abcrl.onnx_models.contract import ValidatedBrain
from abcrl.play.episodes import Episodes
from abcrl.reports.curves import read_brain_curves, rescale_to_window
from abcrl.reports.human_figures import (
    ObservationComparison,
    PersonaComparison,
    compute_mean_figures,
    serialize_differences,
)
from abcrl.reports.metric_estimates import (
    FeatureComparison,
    MetricEstimate,
    compare_features,
    compute_mean_and_sd,
    estimate_metrics,
    get_rate_unit,
)

if TYPE_CHECKING:
    from abcrl.humans.people_clips import ClipComparison


@attr.s(auto_attribs=True, kw_only=True, eq=False)
class BrainResult:
    """`results_by_dial` and `results_by_skill` hold the same brain's results at grid values."""

    name: str
    behavior: str
    brain: ValidatedBrain
    episodes: Episodes
    conditioning: dict[str, float]  # dial, or W, h and V_th; and skill. Empty with no dial.
    persona: str = ""  # the one that it played throughout, if any
    results_by_dial: dict[float, "BrainResult"] = attr.Factory(dict)
    results_by_skill: dict[float, "BrainResult"] = attr.Factory(dict)
    profile: Profile | None = None
    statistics: dict[str, float] = attr.Factory(dict)  # from the game's StatsRecorder

    # With --humans. Keys and names are those of the recordings' personas.
    results_by_persona: dict[str, "BrainResult"] = attr.Factory(dict)  # of those that it can play
    compared_personas: list[str] = attr.Factory(list)  # the people in the next two fields
    clip_comparison: "ClipComparison | None" = None
    observations: ObservationComparison | None = None
    personas: dict[str, PersonaComparison] = attr.Factory(dict)

    @property
    def persona_means(self) -> dict[str, float]:
        return compute_mean_figures([entry.bot for entry in self.personas.values()])

    @property
    def means(self) -> dict[str, float]:
        return self.statistics | {
            name: estimate["mean"] for name, estimate in self._serialize_estimates().items()
        }

    @property
    def grid_results(self) -> list["BrainResult"]:
        """This result, then the other distinct results on the dial and skill grids."""
        return list(
            dict.fromkeys([self, *self.results_by_dial.values(), *self.results_by_skill.values()])
        )

    @property
    def curves(self) -> dict[str, Curve]:
        """The brain's training curves, with scores in this evaluation's units."""
        curves = read_brain_curves(Path(self.brain.source))
        return rescale_to_window(curves, self.brain.card, self.episodes.score_window)

    @cached_property
    def metrics(self) -> dict[str, MetricEstimate]:
        return estimate_metrics(self.episodes)

    @property
    def feature_comparisons(self) -> dict[str, FeatureComparison]:
        return compare_features(self.episodes, self.profile) if self.profile else {}

    def as_dict(self) -> dict[str, Any]:
        rate = self.episodes.settings.decisions_per_second
        features = self.episodes.features()
        fields: dict[str, Any] = self._serialize_estimates() | {
            "measures": [
                {"name": spec.name, "title": spec.title, "control": spec.control}
                for spec in build_metric_specs(self.episodes.feature_extractor)
            ],
            "name": self.name,
            "path": self.brain.source,
            "behavior": self.behavior,
            "episodes": len(self.episodes),
            "decisions": int(self.episodes.lengths.sum()),
            "decisions_per_second": rate,
            "rate_unit": get_rate_unit(rate)[0],
            "score_window": self.episodes.score_window or None,
            "statistics": self.statistics,
            "features": {
                name: attr.asdict(compute_mean_and_sd(values)) for name, values in features.items()
            },
        }
        if self.conditioning:
            fields["setting"] = self.conditioning | (
                {"persona": self.persona} if self.persona else {}
            )
        for key, name, results_by_value in (
            ("dial", "dial", self.results_by_dial),
            ("skills", "skill", self.results_by_skill),
        ):
            if results_by_value:
                fields[key] = [
                    {name: value} | result._serialize_estimates()
                    for value, result in results_by_value.items()
                ]
        if self.profile:
            bands = {
                name: {
                    "bot": attr.asdict(comparison.bot),
                    "human": attr.asdict(comparison.human),
                    "in_band": comparison.is_in_band,
                }
                for name, comparison in self.feature_comparisons.items()
            }
            fields["humans"] = {"source": self.profile.source, "features": bands}
        if self.personas:
            fields |= serialize_differences(self.observations)
            fields["personas"] = [
                {"name": name} | entry.as_dict() for name, entry in self.personas.items()
            ]
            fields["persona_means"] = self.persona_means
        return fields

    def _serialize_estimates(self) -> dict[str, Any]:
        estimates: dict[str, Any] = {
            name: metric.value.as_dict() for name, metric in self.metrics.items()
        }
        return estimates | (self.clip_comparison.as_dict() if self.clip_comparison else {})
