"""Holds: runs of consecutive decisions in which a control's position is constant."""

import numpy as np

from abcrl.specs.controls import Control
from abcrl.specs.trajectories import ActionTrajectory

REST = 0
TOLERANCE = 1e-4  # continuous values that differ by less are considered equal


def get_positions(control: Control, continuous: np.ndarray, discrete: np.ndarray) -> np.ndarray:
    """The discretized position [...] of `control`, from actions [..., n].

    A position is `REST`, a key, the sign of an axis or, for a stick, the signed axis with the
    largest magnitude.
    """
    if control.branch is not None:
        return (discrete[..., control.branch].astype(int) - control.rest) % control.size
    values = continuous[..., control.continuous]
    sides = np.concatenate([values, -values], axis=-1)
    return (1 + sides.argmax(axis=-1)) * (sides.max(axis=-1) > TOLERANCE)


def compute_hold_lengths(
    control: Control, trajectories: list[ActionTrajectory]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lengths, in decisions, of the presses and of the pauses between them.

    An episode's first and last holds are excluded, because the episode boundary censors them.
    """
    lengths, hold_positions = [np.zeros(0, int)], [np.zeros(0, int)]
    for trajectory in trajectories:
        position = get_positions(control, trajectory.continuous, trajectory.discrete)
        starts = np.flatnonzero(np.diff(position)) + 1
        lengths.append(np.diff(starts))
        hold_positions.append(position[starts[:-1]])
    length, is_rest = np.concatenate(lengths), np.concatenate(hold_positions) == REST
    return length[~is_rest], length[is_rest]
