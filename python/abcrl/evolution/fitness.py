"""Fitness = score - total penalty (Equation 3), with the penalty in units of the score."""

import numpy as np

from abcrl.metrics.bands import Band, Profile, compute_statistical_penalty
from abcrl.metrics.feature_extractor import FeatureExtractor

_TARGET_SD_FRACTION = 0.8  # a squared penalty is flat at the edge, so optima lie just outside
_INITIAL_WEIGHT_FRACTION = 0.0003  # of the final penalty weight
_RAMP_FRACTION = 0.4  # of the run, over which the weight rises to its final value


class StatisticalPenalty:
    """The total penalty of Equation 2, normalized to 1 for a bot one SD outside every band."""

    def __init__(
        self, extractor: FeatureExtractor, profile: Profile | None, bands: dict[str, Band]
    ) -> None:
        self._extractor, self._profile = extractor, profile
        self._columns = [extractor.names.index(name) for name in bands]
        self._target_bands = [
            Band(band.mean, _TARGET_SD_FRACTION * band.sd) for band in bands.values()
        ]
        if bands:
            outside = np.array([band.high + band.sd for band in bands.values()])
            self._unit = float(compute_statistical_penalty(outside, list(bands.values()))) or 1.0

    def compute_metric_values(self, totals: np.ndarray) -> np.ndarray:
        """Episode metrics in the profile's units, from feature `totals`; both [..., features]."""
        extractor, profile = self._extractor, self._profile
        rows = totals.reshape(-1, len(extractor.names))
        if profile and profile.span:
            rows = (
                rows * profile.span / np.maximum(rows[:, [extractor.names.index("time_spent")]], 1)
            )
        return extractor.summarise_episodes(rows, profile.per if profile else None).reshape(
            totals.shape
        )

    def __call__(self, totals: np.ndarray) -> np.ndarray:
        """The mean penalty [genomes] of episodes with `totals` [genomes, episodes, features]."""
        if not self._target_bands:
            return np.zeros(len(totals))
        metric_values = self.compute_metric_values(totals)[..., self._columns]
        return (
            compute_statistical_penalty(metric_values, self._target_bands).mean(axis=1) / self._unit
        )


def compute_penalty_weight(scale: float, score_gained: float, progress: float) -> float:
    """The weight of the penalty: `scale` times the score that evolution has gained so far.

    It rises geometrically with `progress` (0 to 1), because early in a run the penalty is most
    easily minimized by not playing.
    """
    return (
        scale
        * (score_gained or 1.0)
        * _INITIAL_WEIGHT_FRACTION ** max(0.0, 1 - progress / _RAMP_FRACTION)
    )
