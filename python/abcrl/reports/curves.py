"""Finds a brain's training curves, and converts them to an evaluation's dial and units."""

from pathlib import Path

import numpy as np

from abcrl.metrics.curves import SCORE_TAG, Curve, read_curves
from abcrl.onnx_models.card import Card
from abcrl.penalties.adaptive_weight import convert_weight_to_dial

SHAKING_TAG, SPINNING_TAG = "Costs/shaking", "Costs/spinning"
CIRCLES_TAG, DIAL_TAG, LAMBDA_TAG = "Controls/circles", "Weights/dial", "Weights/Lambda"
_DIAL_SCORE_PREFIX = "Dial/Score at "


def select_default_dial_curves(curves: dict[str, Curve]) -> dict[str, Curve]:
    """Describe the brain that the run would have exported at each step.

    A run that samples its dial logs `Environment/` and `Costs/` as means over all levels, which no
    brain plays at. Score and shaking are replaced by their values at the default dial, and the
    other such curves are dropped. The curves of any other run are returned unchanged.
    """
    scores_by_level = {
        float(tag.removeprefix(_DIAL_SCORE_PREFIX)): curve
        for tag, curve in curves.items()
        if tag.startswith(_DIAL_SCORE_PREFIX)
    }
    if not scores_by_level:
        return curves
    selected = {
        tag: curve
        for tag, curve in curves.items()
        if not tag.startswith(("Environment/", "Costs/"))
    }
    if shaking := curves.get("Controls/shaking"):
        selected[SHAKING_TAG] = shaking
    if dial := _get_dial_curve(curves):
        selected |= {DIAL_TAG: dial, SCORE_TAG: _interpolate_scores(scores_by_level, dial)}
    return selected


def rescale_to_window(curves: dict[str, Curve], card: Card | None, window: int) -> dict[str, Curve]:
    """Rescale scores from `card.score_window` to `window` decisions, if both are non-zero."""
    if not (window and card and card.score_window and SCORE_TAG in curves):
        return curves
    steps, scores = curves[SCORE_TAG]
    return curves | {SCORE_TAG: Curve(steps, scores * window / card.score_window)}


def read_brain_curves(brain_path: Path) -> dict[str, Curve]:
    """Read the curves for RUN/BEHAVIOR.onnx or a checkpoint in RUN/BEHAVIOR; otherwise {}."""
    curves = read_curves(brain_path.with_suffix("")) or read_curves(brain_path.parent)
    return select_default_dial_curves(curves)


def _get_dial_curve(curves: dict[str, Curve]) -> Curve | None:
    """The default dial at each step. The papers' methods log only the weight that determines it."""
    weight, max_weight = curves.get(LAMBDA_TAG), curves.get("Weights/lambda_max")
    if DIAL_TAG in curves or not (weight and max_weight):
        return curves.get(DIAL_TAG)
    pairs = zip(weight.values, np.interp(weight.steps, *max_weight), strict=True)
    return Curve(weight.steps, np.array([convert_weight_to_dial(*pair) for pair in pairs]))


def _interpolate_scores(scores_by_level: dict[float, Curve], dial: Curve) -> Curve:
    """The score at `dial`, linear between the levels that were measured at each step."""
    points_by_step: dict[float, list[tuple[float, float]]] = {}
    for level, curve in sorted(scores_by_level.items()):
        for step, score in zip(*curve, strict=True):
            points_by_step.setdefault(step, []).append((level, score))
    steps = np.array(sorted(points_by_step))
    scores = [
        np.interp(step_dial, *np.transpose(points_by_step[step]))
        for step, step_dial in zip(steps, np.interp(steps, *dial), strict=True)
    ]
    return Curve(steps, np.array(scores))
