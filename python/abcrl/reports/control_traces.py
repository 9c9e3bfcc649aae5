"""Serializes control traces and hold-length histograms for templates/evaluation.js."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from abcrl.humans.holds import compute_hold_lengths, get_positions
from abcrl.play.loop import REPLAY_FRAMES
from abcrl.reports.hold_plots import compute_hold_histogram
from abcrl.specs.controls import Control
from abcrl.specs.trajectories import ActionTrajectory


def serialize_traces(trajectory: ActionTrajectory, controls: list[Control]) -> list[dict[str, Any]]:
    """Return each control's name and `lines` [axes or 1, decisions], scaled to [-1, 1].

    For a discrete control with no directions, the rest action maps to -1.
    """
    continuous, discrete = (
        trajectory.continuous[:REPLAY_FRAMES],
        trajectory.discrete[:REPLAY_FRAMES],
    )
    traces = []
    for control in controls:
        if control.axes:
            lines = continuous[:, control.continuous].T
        elif any(control.directions):
            directions = np.array(control.directions) / np.abs(control.directions).max()
            lines = directions[discrete[:, control.branch]][None]
        else:
            lines = (
                get_positions(control, continuous, discrete)[None] * 2 / max(control.size - 1, 1)
                - 1
            )
        traces.append({"name": control.name, "lines": lines.astype(float).round(2).tolist()})
    return traces


def serialize_hold_histograms(
    trajectories: Sequence[ActionTrajectory], controls: list[Control]
) -> list[list[float]]:
    """Return two histograms for each control: of its hold lengths, then of its release lengths."""
    return [
        np.nan_to_num(compute_hold_histogram(lengths)).round(3).tolist()
        for control in controls
        for lengths in compute_hold_lengths(control, list(trajectories))
    ]
