"""Upper bounds on the smoothness metrics, below which a higher dial is not worth any score."""

import numpy as np

from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.metrics.metric_specs import build_metric_specs
from abcrl.specs.conditioning import ConditioningSpec

# The upper ends of the ranges measured on human Doom players.
MAX_CIRCLES_PER_MINUTE, MAX_FLICKERS_PER_SECOND = 2.8, 1.1
_MAX_SHAKING_BY_DECISION_RATE = {5: 0.184, 10: 0.077, 12.5: 0.055, 35: 0.008}
# Some games are smoother than Doom for any player, so a metric must also be at most this fraction
# of its value at dial 0. A flicker rate of _NEGLIGIBLE_FLICKERS per second always passes.
_MAX_FRACTION, _MAX_SHAKING_FRACTION, _NEGLIGIBLE_FLICKERS = 0.5, 0.35, 0.5


def is_within_human_thresholds(
    feature_extractor: FeatureExtractor, metric_values: np.ndarray, dials: np.ndarray
) -> np.ndarray:
    """A boolean for every entry of `dials`, from `metric_values` [dial levels, metrics]."""
    controls = {control.name: control for control in feature_extractor.controls}
    shaking_by_rate = _MAX_SHAKING_BY_DECISION_RATE
    max_shaking = np.interp(
        feature_extractor.settings.decision_rate, [*shaking_by_rate], [*shaking_by_rate.values()]
    )
    is_within = np.ones(len(dials), bool)
    for metric, values in zip(build_metric_specs(feature_extractor), metric_values.T, strict=True):
        control = controls[metric.control]
        upper_bound = {
            "circles": MAX_CIRCLES_PER_MINUTE,
            "shaking": min(max_shaking, _MAX_SHAKING_FRACTION * values[0]),
            f"flickers_{control.name}": np.clip(
                _MAX_FRACTION * values[0], _NEGLIGIBLE_FLICKERS, MAX_FLICKERS_PER_SECOND
            ),
            f"changes_{control.name}": _MAX_FRACTION * values[0] if control.axes else np.inf,
        }.get(metric.name, np.inf)
        interpolated = np.interp(dials, ConditioningSpec.LEVELS, values)
        is_within &= control.free | (interpolated <= upper_bound)
    return is_within
