"""Which brains can be written for which version of ML-Agents."""

import pytest

from abcrl.errors import InputError
from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.unity_asset import write_asset
from onnx_models.toy_brains import make_toy_brain

BUFFER_SENSOR_SHAPES = [(4,), (5, 3)]


def test_write_asset_rejects_buffer_sensor_for_ml_agents_2(tmp_path):
    brain = validate_brain(make_toy_brain(BUFFER_SENSOR_SHAPES), "Bot.onnx")
    with pytest.raises(InputError, match=r"Bot\.onnx reads a BufferSensor \(obs_1, shape \[5, 3\]"):
        write_asset(brain, tmp_path / "Bot.onnx", ml_agents=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("shapes", "ml_agents"),
    [*((BUFFER_SENSOR_SHAPES, version) for version in (3, 4, None)), ([(4,), (3, 20, 20)], 2)],
)
def test_write_asset_accepts_supported_sensors(tmp_path, shapes, ml_agents):
    write_asset(validate_brain(make_toy_brain(shapes)), tmp_path / "Bot.onnx", ml_agents)
    assert list(validate_brain(tmp_path / "Bot.onnx").observations.values()) == shapes
