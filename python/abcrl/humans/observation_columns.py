"""The observation values that an evaluation compares between a bot and people."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from mlagents_envs.base_env import ObservationSpec

from abcrl.specs.sensor_matching import get_sensor_label
from abcrl.specs.sensors import is_component_sensor
from abcrl.specs.trajectories import ActionTrajectory

MAX_COLUMN_COUNT = 128  # bounds the memory of a bot's log


class ObservationColumn(NamedTuple):
    sensor_name: str
    sensor_index: int
    value_index: int  # within the sensor

    def __str__(self) -> str:
        return f"{self.sensor_name}[{self.value_index}]"


class ObservedTrajectory(NamedTuple):
    actions: ActionTrajectory
    observations: np.ndarray  # [decisions, columns], each as seen before the row's action

    def slice_decisions(self, rows: slice) -> "ObservedTrajectory":
        continuous, discrete = self.actions.continuous[rows], self.actions.discrete[rows]
        actions = self.actions._replace(continuous=continuous, discrete=discrete)
        return ObservedTrajectory(actions, self.observations[rows])


def omit_observations(trajectories: Sequence[ActionTrajectory]) -> list[ObservedTrajectory]:
    return [
        ObservedTrajectory(trajectory, np.zeros((trajectory.decision_count, 0), np.float32))
        for trajectory in trajectories
    ]


def group_by_recording(trajectories: list[ObservedTrajectory]) -> list[list[ObservedTrajectory]]:
    recordings: dict[str, list[ObservedTrajectory]] = {}
    for trajectory in trajectories:
        recordings.setdefault(trajectory.actions.recording, []).append(trajectory)
    return list(recordings.values())


def get_vector_sensor_indices(sensors: Sequence[ObservationSpec]) -> list[int]:
    """The game's own one-dimensional sensors, which are the only ones that are compared."""
    return [
        index
        for index, sensor in enumerate(sensors)
        if len(sensor.shape) == 1 and not is_component_sensor(sensor.name)
    ]


def select_columns(sensors: Sequence[ObservationSpec]) -> list[ObservationColumn]:
    """Up to MAX_COLUMN_COUNT values of the one-dimensional `sensors`, in order.

    Small sensors are complete, and the larger ones share the remainder. Those are sampled at
    random, because a fixed stride could select the same tag of every ray.
    """
    sizes = [sensor.shape[0] for sensor in sensors]
    selected: list[tuple[int, int]] = []
    for rank, index in enumerate(np.argsort(sizes, kind="stable").tolist()):
        count = (MAX_COLUMN_COUNT - len(selected)) // (len(sizes) - rank)
        values = np.random.default_rng(0).permutation(sizes[index])[:count]
        selected += [(index, value) for value in values.tolist()]
    return [
        ObservationColumn(get_sensor_label(sensors[index], index), index, value)
        for index, value in sorted(selected)
    ]


def gather_columns(
    observations: Sequence[np.ndarray | None], columns: Sequence[ObservationColumn], row_count: int
) -> np.ndarray:
    """Return [row_count, columns] from one array for each sensor. None gives NaN."""
    values = np.full((row_count, len(columns)), np.nan, np.float32)
    for index, column in enumerate(columns):
        if (sensor_values := observations[column.sensor_index]) is not None:
            values[:, index] = sensor_values[:row_count, column.value_index]
    return values


def find_comparable_columns(
    columns: Sequence[ObservationColumn], recordings: Sequence[np.ndarray]
) -> list[int]:
    """Indices of the columns whose sensor is finite and varies in each of the `recordings`.

    A recording is [decisions, columns]. Any other sensor would separate the recordings from a bot
    however the bot played.
    """
    sensor_indices = np.array([column.sensor_index for column in columns], int)
    is_comparable = np.ones(len(columns), bool)
    for values in recordings:
        is_comparable &= np.isfinite(values).all(axis=0)
        is_varying = is_comparable & (values != values[0]).any(axis=0)
        is_comparable &= np.isin(sensor_indices, sensor_indices[is_varying])
    return np.flatnonzero(is_comparable).tolist()
