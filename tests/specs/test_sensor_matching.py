import pytest

from abcrl.specs.sensor_matching import SensorInfo, match_sensors


def make_sensors(*entries):
    return [SensorInfo(name, tuple(shape)) for name, *shape in entries]


@pytest.mark.parametrize(
    ("old", "current", "expected"),
    [
        ([("A", 2), ("B", 2)], [("B", 2), ("A", 2)], [1, 0]),
        ([("A", 2)], [("B", 2)], [None]),
        ([("", 2), ("", 5)], [("A", 3), ("B", 2), ("C", 5)], [None, 0, 1]),
        ([("", 2), ("", 5)], [("A", 5), ("B", 5)], [0, 1]),
        ([("Camera", 8, 8, 3)], [("Camera", 3, 8, 8)], [0]),
        ([("Camera", 3, 8, 8)], [("Camera", 3, 16, 16)], [None]),
        ([("RayPerceptionSensor", 21)], [("RayPerceptionSensor", 28)], [None]),
        ([("VectorSensor_size2", 2)], [("StackingSensor_size2_VectorSensor_size2", 4)], [None]),
        (
            [("VectorSensor_size2", 2), ("VectorSensor_size4", 4)],
            [("VectorSensor_size3", 3), ("VectorSensor_size4", 4)],
            [0, 1],
        ),
    ],
    ids=[
        "reordered",
        "renamed",
        "unnamed and added",
        "unnamed and grown",
        "channels last",
        "resized image",
        "more rays",
        "newly stacked",
        "same base name",
    ],
)
def test_match_sensors_indices(old, current, expected):
    matches = match_sensors(make_sensors(*old), make_sensors(*current))
    assert [match.old_index for match in matches] == expected
