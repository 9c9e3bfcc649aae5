import numpy as np
import pytest
import torch

from abcrl.specs.conditioning import ConditioningSpec


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor], ids=["numpy", "torch"])
def test_columns_of_sensor_array(convert):
    batch = ConditioningSpec.make_batch([0.25, 0.5], 0.75)
    sensor = convert(ConditioningSpec.append_episode_start(batch, [True, False]))
    conditioning, episode_start = ConditioningSpec.split_sensor(sensor)
    assert sensor.tolist() == [[0.25, 0.75, 1], [0.5, 0.75, 0]]  # the order in the Unity component
    assert ConditioningSpec.get_dial(conditioning).tolist() == [0.25, 0.5]
    assert ConditioningSpec.get_skill(conditioning, keepdims=True).tolist() == [[0.75], [0.75]]
    assert episode_start.tolist() == [[1], [0]]


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor], ids=["numpy", "torch"])
def test_split_sensor_with_persona_column(convert):
    assert [ConditioningSpec.get_tensor_size(count) for count in (0, 1, 2, 9)] == [3, 3, 4, 4]
    conditioning, episode_start = ConditioningSpec.split_sensor(convert([[0.5, 0.75, 1, 7]]))
    assert conditioning.tolist() == ConditioningSpec.make_batch(0.5, 0.75, 7).tolist()
    assert ConditioningSpec.get_persona(conditioning, keepdims=True).tolist() == [[7]]
    assert episode_start.tolist() == [[1]]


def test_table_index_selects_nearest_cell():
    table = np.zeros(ConditioningSpec.TABLE_SHAPE)
    batch = ConditioningSpec.make_batch([0.3, 0.2, 0.9], [1, 1, 0], [0, 7, 2])
    np.add.at(table, ConditioningSpec.get_table_index(batch), 1)
    assert table[ConditioningSpec.select_cells(skill=-1)].tolist() == [0, 2, 0, 0, 0]
    assert table.sum(axis=ConditioningSpec.get_other_axes("skill")).tolist() == [1, 0, 0, 0, 2]


def test_make_grid_pairs_every_dial_level_with_every_skill():
    expected = [[dial, skill, 0] for dial in (0, 0.25, 0.5, 0.75, 1) for skill in (0.5, 1)]
    assert ConditioningSpec.make_grid([0.5, 1]).tolist() == expected
