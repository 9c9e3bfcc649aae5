"""Finds the people's positions, and compares where they and a bot spend their time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abcrl.humans.observation_columns import ObservationColumn, ObservedTrajectory
from abcrl.humans.poses import get_poses_path, read_poses
from abcrl.humans.recordings import is_demo_file, read_recordings
from abcrl.humans.sources import find_persona_files

_MIN_DISTINCT_VALUES = 4
_MAX_ROUGHNESS = 0.5  # the RMS change in one decision, in SDs
_MIN_REVERSE_SHARE = 0.05  # of a coordinate's changes; a timer runs one way only
_MAX_CORRELATION = 0.95  # above it, two columns are copies of one quantity
_MIN_RADIUS_VARIATION = 0.02  # SD / mean; below it, two columns are a heading's sine and cosine
_MAP_CELL_COUNT = 24  # along the longer side
_MAX_ASPECT_RATIO = 3


class OccupancyMap(NamedTuple):
    bounds: list[float]  # left, right, bottom, top
    people: list[list[float]]  # [rows from the bottom, columns] the share of decisions in each cell
    bot: list[list[float]]


def read_recorded_positions(source: str) -> dict[str, np.ndarray]:
    """The player's (x, y) [decisions, 2] by persona, from the poses that `abcrl play` writes."""
    positions = {}
    for name, files in find_persona_files(source).items():
        if paths := [
            path for path in files if is_demo_file(path) and get_poses_path(path).exists()
        ]:
            positions[name] = np.concatenate(
                [
                    episode.poses[:, 0, 1:3]
                    for path in paths
                    for episode in read_poses(*read_recordings(path))[1]
                ]
            )
    return positions


def find_position_columns(
    columns: Sequence[ObservationColumn], trajectories: list[ObservedTrajectory]
) -> list[int]:
    """The indices of the two `columns` that behave most like coordinates, or [] if none do.

    Observations are unlabelled, so this is a heuristic: the first pair (x, y) or (x, _, z) in one
    sensor that is nearly the smoothest. A velocity or an offset changes faster than a position.
    """
    values = np.concatenate([trajectory.observations for trajectory in trajectories])
    steps = np.concatenate(
        [np.diff(trajectory.observations, axis=0) for trajectory in trajectories]
    )
    roughness = [_compute_roughness(*pair) for pair in zip(values.T, steps.T, strict=True)]
    candidates = {
        (first, second): max(roughness[first], roughness[second])
        for first in range(len(columns))
        for second in range(first + 1, min(first + 3, len(columns)))
        if columns[first].sensor_index == columns[second].sensor_index
        and columns[second].value_index - columns[first].value_index <= 2
        and max(roughness[first], roughness[second]) < _MAX_ROUGHNESS
        and _is_planar(values[:, first], values[:, second])
    }
    threshold = 1.5 * min(candidates.values(), default=0)
    return next((list(pair) for pair, value in candidates.items() if value <= threshold), [])


def compute_occupancy_map(people: np.ndarray, bot: np.ndarray) -> OccupancyMap:
    """Histogram the positions `people` and `bot` [decisions, 2] on one grid."""
    pooled = np.concatenate([people, bot]).astype(float)
    # A fall out of the level must not shrink the rest of the map.
    low, high = np.quantile(pooled, [0.001, 0.999], axis=0)
    high = np.where(high > low, high, low + 1)
    shape = np.maximum((high - low) / (high - low).max(), 1 / _MAX_ASPECT_RATIO) * _MAP_CELL_COUNT
    ranges = np.column_stack([low, high])
    bin_counts = shape.round().astype(int).tolist()
    grids = [
        np.histogramdd(points.clip(low, high), bin_counts, ranges.tolist())[0].T
        for points in (people, bot)
    ]
    people_shares, bot_shares = ((grid / grid.sum()).round(5).tolist() for grid in grids)
    return OccupancyMap(ranges.ravel().tolist(), people_shares, bot_shares)


def _compute_roughness(values: np.ndarray, steps: np.ndarray) -> float:
    """Infinite for a column that cannot be a coordinate."""
    reverse_count = min((steps > 0).sum(), (steps < 0).sum())
    if len(
        np.unique(values)
    ) < _MIN_DISTINCT_VALUES or reverse_count <= _MIN_REVERSE_SHARE * np.count_nonzero(steps):
        return np.inf
    return float(np.sqrt(np.mean(steps**2)) / values.std())


def _is_planar(x: np.ndarray, y: np.ndarray) -> bool:
    radius = np.hypot(x, y)
    is_heading = radius.std() < _MIN_RADIUS_VARIATION * radius.mean() and radius.max() < 1.01
    return not is_heading and abs(np.corrcoef(x, y)[0, 1]) < _MAX_CORRELATION
