"""Matches a game's sensors to those of an earlier version of it, such as a recording's."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from abcrl.config.human_like import SensorChange
from abcrl.errors import InputError

Shape = tuple[int, ...]

# Unity's names include the sizes, as in StackingSensor_size3_VectorSensor_size14.
_UNITY_NAME = re.compile(r"(?:StackingSensor_size([1-9]\d{0,5})_)?(.*?)(?:_size\d+)?", re.DOTALL)
_RAY_SENSOR = "RayPerception"  # a new tag or ray shifts its values, so padding would misalign them


class Sensor(Protocol):
    """An `ObservationSpec` or a `SensorInfo`."""

    @property
    def name(self) -> str: ...

    @property
    def shape(self) -> Shape: ...


class SensorInfo(NamedTuple):
    name: str  # "" in recordings of older packages
    shape: Shape


class SensorMatch(NamedTuple):
    """The old counterpart of one current sensor."""

    old_index: int | None  # None: the sensor is unshared
    difference: str = ""  # why it is unshared, or how it has grown
    stack_count: int = 1
    padding: int = 0  # values appended to each stack
    added: tuple[int, ...] = ()  # as in `SensorChange`
    removed: tuple[int, ...] = ()
    incompatible_index: int | None = None  # of an old counterpart whose values cannot be used

    @property
    def paired_index(self) -> int | None:
        return self.incompatible_index if self.old_index is None else self.old_index

    def get_old_value_indices(self, size: int) -> np.ndarray:
        """The old index of each of a vector's `size` current values, or -1 for a new one."""
        stack_size = size // self.stack_count
        kept = np.delete(np.arange(stack_size - self.padding), list(self.added))
        old_stacks = np.arange(self.stack_count * (len(kept) + len(self.removed)))
        old_stacks = np.delete(old_stacks.reshape(self.stack_count, -1), list(self.removed), axis=1)
        indices = np.full((self.stack_count, stack_size), -1)
        indices[:, kept] = old_stacks
        return indices.ravel()

    def pad_values(self, values: np.ndarray) -> np.ndarray:
        """Convert old `values` [rows, ...] to the current layout, with zeros for the new values."""
        if not self.difference:
            return values
        growth = self.stack_count * (self.padding + len(self.added) - len(self.removed))
        indices = self.get_old_value_indices(values.shape[1] + growth)
        return np.pad(values, ((0, 0), (0, 1))).take(indices, axis=1)

    def describe_values(self) -> str:
        """The `difference` of a shared sensor as a predicate, and where its old values went."""
        parts = [self.difference.removeprefix("it ")]
        parts += [f"the values at {list(self.added)} are new"] * bool(self.added)
        parts += [f"those that were at {list(self.removed)} are gone"] * bool(self.removed)
        subject = "value is" if self.padding == 1 else "values are"
        last = f"the {'other ' * bool(self.added)}new {subject} taken to be last"
        return "; ".join(
            parts + [last + " in each stack" * (self.stack_count > 1)] * bool(self.padding)
        )


def match_sensors(
    old: Sequence[Sensor],
    current: Sequence[Sensor],
    changes: Mapping[str, SensorChange] | None = None,
) -> list[SensorMatch]:
    """One match per `current` sensor: by name if both have one, and else by order and shape.

    `changes`, from `human_like.changed_sensors`, take precedence.
    """
    entries = [find_sensor_change(changes or {}, sensor, j) for j, sensor in enumerate(current)]

    def is_unnamed(i: int, j: int) -> bool:
        return not (old[i].name and current[j].name)

    criteria: list[Callable[[int, int], bool]] = [
        lambda i, j: not is_unnamed(i, j) and old[i].name == current[j].name,
        lambda i, j: not is_unnamed(i, j) and _parse_name(old[i])[1] == _parse_name(current[j])[1],
        lambda i, j: is_unnamed(i, j) and i == j and _is_same_shape(old[i], current[j]),
        lambda i, j: is_unnamed(i, j) and _is_same_shape(old[i], current[j]),
        lambda i, j: is_unnamed(i, j) and i == j and len(old) == len(current),
    ]
    if len(old) != len(current):  # equal indices are then a coincidence
        del criteria[2]
    criteria.insert(0, lambda i, j: entries[j].was in _list_names(old[i], i))
    old_indices: dict[int, int] = {}
    for is_pair in criteria:
        for j in (j for j, entry in enumerate(entries) if not entry.new):
            unused = (i for i in range(len(old)) if i not in old_indices.values())
            if j not in old_indices and (found := [i for i in unused if is_pair(i, j)]):
                old_indices[j] = found[0]
    return [
        _compare_sensors(old_indices[j], old[old_indices[j]], sensor, entries[j])
        if j in old_indices
        else SensorMatch(None, "it is new")
        for j, sensor in enumerate(current)
    ]


def get_sensor_label(sensor: Sensor, index: int) -> str:
    return sensor.name or f"sensor {index}"


def find_sensor_change(
    changes: Mapping[str, SensorChange], sensor: Sensor, index: int
) -> SensorChange:
    names = _list_names(sensor, index)
    return next((changes[name] for name in names if name in changes), SensorChange())


def validate_sensor_changes(changes: Mapping[str, SensorChange], sensors: Sequence[Sensor]) -> None:
    """Raise if an entry of `changes` names none of `sensors`, or does not fit its sensor."""
    for name, change in changes.items():
        key = f"human_like.changed_sensors.{name}"
        found = [sensor for j, sensor in enumerate(sensors) if name in _list_names(sensor, j)]
        if not found:
            labels = ", ".join(get_sensor_label(sensor, j) for j, sensor in enumerate(sensors))
            raise InputError(f"{key}: the game has no such sensor. Valid choices: {labels}.")
        shape, stack_count = found[0].shape, _parse_name(found[0])[0]
        if change.old_size and (len(shape) != 1 or shape[0] // stack_count < change.size):
            raise InputError(
                f"{key}: old_size, added and removed give a vector of {change.size} values a "
                f"stack, but the sensor has the shape {list(shape)}."
            )


def _list_names(sensor: Sensor, index: int) -> list[str]:
    """What a config may call `sensor`: its name, with or without Unity's sizes, or its index."""
    return [*filter(None, [sensor.name, _parse_name(sensor)[1]]), str(index)]


def _compare_sensors(
    old_index: int, old: Sensor, current: Sensor, change: SensorChange
) -> SensorMatch:
    def make_mismatch(difference: str) -> SensorMatch:
        return SensorMatch(None, difference, incompatible_index=old_index)

    old_stack_count, stack_count = _parse_name(old)[0], _parse_name(current)[0]
    if old.name and current.name and old_stack_count != stack_count:
        return make_mismatch(f"its stacks went from {old_stack_count} to {stack_count}")
    stack_count = max(old_stack_count, stack_count)
    is_vector = all(
        len(sensor.shape) == 1 and sensor.shape[0] > 0 and sensor.shape[0] % stack_count == 0
        for sensor in (old, current)
    )
    old_size, size = (s.shape[0] // stack_count if is_vector else 0 for s in (old, current))
    if old_size == change.old_size and size >= change.size:
        difference = f"it went from {old_size} values to {size}"
        added, removed = tuple(change.added), tuple(change.removed)
        return SensorMatch(old_index, difference, stack_count, size - change.size, added, removed)
    if _is_same_shape(old, current):
        return SensorMatch(old_index)
    if not is_vector or _RAY_SENSOR in old.name + current.name:
        return make_mismatch(f"its shape went from {list(old.shape)} to {list(current.shape)}")
    if size < old_size:
        return make_mismatch(f"it shrank from {old_size} values to {size}")
    difference = f"it grew from {old_size} values to {size}"
    return SensorMatch(old_index, difference, stack_count, size - old_size)


def _parse_name(sensor: Sensor) -> tuple[int, str]:
    """The number of stacked observations, and the name without any sizes."""
    match = _UNITY_NAME.fullmatch(sensor.name)
    assert match
    return int(match[1] or 1), match[2]


def _is_same_shape(old: Sensor, current: Sensor) -> bool:
    """Also accepts channel-last images, which Unity packages before 3.0 record."""
    old_shape, shape = tuple(old.shape), tuple(current.shape)
    return old_shape == shape or (len(shape) == 3 and old_shape == (*shape[1:], shape[0]))
