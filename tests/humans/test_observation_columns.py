import numpy as np

from abcrl.humans.observation_columns import (
    MAX_COLUMN_COUNT,
    find_comparable_columns,
    select_columns,
)
from onnx_models.toy_brains import make_behavior_spec


def test_select_columns_keeps_small_sensors_whole():
    columns = select_columns(make_behavior_spec([(900,), (5,)]).observation_specs)
    assert len(set(columns)) == MAX_COLUMN_COUNT
    assert [column.value_index for column in columns if column.sensor_index] == [0, 1, 2, 3, 4]


def test_find_comparable_columns_needs_variation_in_every_recording():
    columns = select_columns(make_behavior_spec([(2,), (1,), (1,)]).observation_specs)
    first = np.array([[0, 5, 0, 0], [1, 5, 1, 1]])
    second = np.array([[0, 5, 3, np.nan], [1, 5, 3, np.nan]])
    assert find_comparable_columns(columns, [first]) == [0, 1, 2, 3]
    assert find_comparable_columns(columns, [first, second]) == [0, 1]
