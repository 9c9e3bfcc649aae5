"""Selecting the default dial of a brain that was trained with the default method."""

import numpy as np

from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.metrics.initial_scores import Estimate
from abcrl.metrics.metric_specs import compute_metric_values
from abcrl.metrics.score_statistics import ScoreStatistics
from abcrl.penalties.human_thresholds import is_within_human_thresholds
from abcrl.specs.conditioning import ConditioningSpec

MIN_PERSONA_DIAL = 0.5  # below it, a bot would hardly follow the recordings that it was given
_DIAL_STEP = 1 / 80


def select_dial(
    scores: ScoreStatistics,
    feature_extractor: FeatureExtractor,
    V_th: float,
    *,
    dial_range: tuple[float, float],
    is_threshold_relative: bool,
    stops_at_human_thresholds: bool,
) -> float:
    """The highest dial in `dial_range` up to which the score stays at or above `V_th`.

    `is_threshold_relative` means that `V_th` was derived from the measured score at dial 0.
    With `stops_at_human_thresholds`, the result is no higher than the first dial at which the
    metrics are within the human thresholds. If no dial qualifies, it is the lowest in the range.
    """
    levels, (min_dial, max_dial) = ConditioningSpec.LEVELS, dial_range
    dials = np.linspace(min_dial, 1, round((1 - min_dial) / _DIAL_STEP) + 1)
    # A quadratic fit has less variance than any one level's mean.
    level_scores, errors = scores.compute_scores_by_dial()
    score_curve = np.polynomial.Polynomial.fit(levels, level_scores, 2, w=1 / (errors + 1e-12))
    if is_threshold_relative:
        V_th += score_curve(0) - float(level_scores[0])
    is_eligible = np.logical_and.accumulate(score_curve(dials) >= V_th) & (dials <= max_dial)
    if stops_at_human_thresholds:
        totals = np.array(
            [scores.interpolate_feature_totals(dial).sum(axis=0) for dial in levels.tolist()]
        )
        is_within = is_within_human_thresholds(
            feature_extractor, compute_metric_values(feature_extractor, totals), dials
        )
        is_eligible[1:] &= ~np.logical_or.accumulate(is_within)[:-1]
    return round(float(dials[is_eligible].max(initial=dials[0])), 4)


def select_persona_dial(scores: ScoreStatistics, V_th: float) -> float:
    """The highest dial from MIN_PERSONA_DIAL whose interpolated score is at least `V_th`.

    A free bot can score many times what people do, so no polynomial fits these scores. The result
    is 1 if no level clearly outscores dial 1.
    """
    dials = np.arange(MIN_PERSONA_DIAL, 1 + _DIAL_STEP / 2, _DIAL_STEP)
    level_scores, errors = scores.compute_scores_by_dial()
    estimates = list(map(Estimate, level_scores, errors))
    if not any(estimate.is_above(estimates[-1]) for estimate in estimates):
        return 1.0
    curve = np.interp(dials, ConditioningSpec.LEVELS, level_scores)
    return round(float(dials[curve >= V_th].max(initial=MIN_PERSONA_DIAL)), 4)
