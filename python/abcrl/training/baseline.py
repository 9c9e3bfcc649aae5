"""Reads V_0 and V_max from the run that `human_like.baseline` names."""

from pathlib import Path

import numpy as np

from abcrl.errors import InputError
from abcrl.metrics.curves import get_score_curve, read_curves
from abcrl.onnx_models.contract import validate_brain
from abcrl.penalties.penalty_method import Baseline

_SMOOTHING_FRACTION = 0.1  # V_max is the highest moving average over this fraction of the run
_SCORE_TAG, _LENGTH_TAG = "Environment/Score", "Environment/Episode Length"


def read_baseline(run_directory: Path, behavior_name: str) -> Baseline:
    """The untrained and the best score in a run's TensorBoard files, with their units."""
    curves = read_curves(run_directory / behavior_name)
    brain_path = run_directory / f"{behavior_name}.onnx"
    card = validate_brain(brain_path).card if brain_path.is_file() else None
    score_window = card.score_window if card else 0
    # In an episodic run, the first points of _SCORE_TAG are windows, so it is not used.
    score_curve = get_score_curve(
        {tag: curve for tag, curve in curves.items() if score_window or tag != _SCORE_TAG}
    )
    if score_curve is None:
        raise InputError(
            f"human_like.baseline: {run_directory} has no scores of {behavior_name}. Give the "
            "directory of a finished run, such as results/ppo."
        )
    scores = score_curve.values
    width = max(1, round(_SMOOTHING_FRACTION * len(scores)))
    best_score = float(np.convolve(scores, np.ones(width) / width, "valid").max())
    lengths = curves[_LENGTH_TAG].values[-width:] if _LENGTH_TAG in curves else [1]
    decision_count = score_window or float(np.mean(lengths))
    return Baseline(float(scores[0]), best_score, decision_count, not score_window)
