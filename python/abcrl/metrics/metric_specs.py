"""The metrics by which cards, TensorBoard and `evaluate` describe every control."""

from typing import NamedTuple

import numpy as np

from abcrl.metrics.feature_extractor import FeatureExtractor


class MetricSpec(NamedTuple):
    """A metric: `scale` times the sum of `feature`, divided by the sum of the feature `per`."""

    name: str
    title: str
    control: str
    feature: str
    per: str = "time_spent"
    scale: float = 1.0
    decimals: int = 2


def build_metric_specs(extractor: FeatureExtractor) -> list[MetricSpec]:
    """The turn's metrics, with circles first, then each control's in the order of the actions."""
    rate, specs = extractor.settings.decision_rate, []

    def add_spec(feature: str, title: str, control: str, **options: str | float) -> None:
        if feature in extractor.features:
            specs.append(MetricSpec(feature, title, control, feature, **options))  # type: ignore[arg-type]

    for name in (control.name for control in extractor.controls if control.is_turn):
        add_spec("circles", "Circles a minute", name, scale=60 * rate)
        add_spec("shaking", "Shaking", name, decimals=3)
        add_spec("fine_turns", "Share of turns that are fine", name, per="turns")
    for control in extractor.controls:
        name = control.name
        if control.axes:
            add_spec(f"changes_{name}", "Mean change a decision", name, decimals=3)
        else:
            add_spec(f"flickers_{name}", "Flickers a second", name, scale=rate)
            add_spec(f"changes_{name}", "Changes a second", name, scale=rate)
        if control.presses_per_minute:
            add_spec(f"presses_{name}", "Presses a minute", name, scale=60 * rate, decimals=1)
        add_spec(f"reversals_{name}", "Reversals a second", name, scale=rate)
        add_spec(f"rest_{name}", "Share of time at rest", name, decimals=3)
    return specs


def compute_metric_values(
    extractor: FeatureExtractor, totals: np.ndarray, errors: np.ndarray | None = None
) -> np.ndarray:
    """The metric values [..., metrics], from the sums of the features `totals` [..., features].

    Given the `errors` of those sums, the result is the metrics' errors.
    """
    specs = build_metric_specs(extractor)
    numerators = (totals if errors is None else errors)[
        ..., [extractor.names.index(spec.feature) for spec in specs]
    ]
    denominators = totals[..., [extractor.names.index(spec.per) for spec in specs]]
    return numerators / np.maximum(denominators, 1e-9) * [spec.scale for spec in specs]
