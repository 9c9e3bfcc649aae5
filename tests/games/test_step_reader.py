"""Records written by protobuf's own classes, as Unity's are, against ML-Agents' own decoder."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlagents_envs.base_env import ActionSpec, BehaviorSpec
from mlagents_envs.communicator_objects.observation_pb2 import PNG, ObservationProto
from mlagents_envs.communicator_objects.unity_rl_output_pb2 import UnityRLOutputProto
from mlagents_envs.rpc_utils import process_pixels, steps_from_proto
from PIL import Image

from abcrl.errors import InputError
from abcrl.games.lockstep import make_sensor_spec
from abcrl.games.protocol import fields, wire
from abcrl.games.protocol.png import decode_image, encode_image
from abcrl.games.protocol.step_reader import StepReader
from games.random_game import assert_same_steps

SPEC = BehaviorSpec(
    [make_sensor_spec("Buffer", 2, 20), make_sensor_spec("Speed", 1)], ActionSpec(0, (2, 3))
)
AgentList = UnityRLOutputProto.ListAgentInfoProto
floats = st.floats(-1e6, 1e6, width=32)
int32 = st.integers(-(2**31), 2**31 - 1)


def make_observations(speed=(0.0,)):
    return [
        {"name": "Buffer", "shape": [2, 20], "float_data": {"data": np.arange(40) * speed[0]}},
        {"name": "Speed", "shape": [len(speed)], "float_data": {"data": speed}},
    ]


def read_agents(agents):
    buffer, message_span = wire.wrap_message(agents.SerializeToString())
    reader = StepReader("Bot", SPEC, agents.value[0])
    return reader.read_steps(buffer, wire.find_repeated_field(buffer, message_span, fields.ITEM))


@settings(max_examples=50)
@given(
    st.lists(
        st.fixed_dictionaries(
            {"observations": st.tuples(floats).map(make_observations)},
            optional={
                "id": int32,
                "reward": floats,
                "done": st.booleans(),
                "max_step_reached": st.booleans(),
                "action_mask": st.lists(st.booleans(), min_size=4, max_size=6),
                "group_id": int32,
                "group_reward": floats,
            },
        ),
        min_size=1,
        max_size=6,
    )
)
def test_step_reader_matches_stock_decoder(records):
    agents = AgentList(value=records)
    assert_same_steps(read_agents(agents), steps_from_proto(agents.value, SPEC))


@pytest.mark.parametrize(
    ("invalid_fields", "message"),
    [
        (
            {"observations": make_observations([np.nan])},
            "sensor 'Buffer' is nan at index \\[0, 0\\]",
        ),
        ({"reward": np.inf, "done": True}, "agent 9: its reward is inf"),
        ({"group_reward": np.nan}, "agent 9: its group reward is nan"),
        ({"observations": make_observations([1, 2])}, "agent 9's sensor 'Speed' differs"),
        ({"observations": make_observations()[:1]}, "have 2 sensors"),
    ],
)
def test_step_reader_rejects_invalid_record(invalid_fields, message):
    valid_fields = {"id": 9, "observations": make_observations()}
    with pytest.raises(InputError, match=f"Behavior 'Bot'.*{message}"):
        read_agents(AgentList(value=[valid_fields | {"id": 4}, valid_fields | invalid_fields]))


def test_find_repeated_field_rejects_truncated_message():
    buffer, message_span = wire.wrap_message(
        AgentList(value=[{"id": 300}]).SerializeToString()[:-1]
    )
    with pytest.raises(IndexError):
        wire.find_repeated_field(buffer, message_span, fields.ITEM)


@pytest.mark.parametrize(
    ("channels", "files", "mapping"),
    [(3, 1, []), (1, 1, []), (5, 2, []), (2, 2, [0, 0, 0, 1, 1, 1]), (4, 2, [0, 1, -1, 2, 3, -1])],
)
def test_decode_image_matches_stock_decoder(channels, files, mapping):
    data = io.BytesIO()
    for pixels in np.random.default_rng(0).integers(256, size=(files, 4, 5, 3), dtype=np.uint8):
        Image.fromarray(pixels).save(data, "png")
    observation = ObservationProto(
        shape=[channels, 4, 5],
        compression_type=PNG,
        compressed_data=data.getvalue(),
        compressed_channel_mapping=mapping,
    )
    image = decode_image(observation)
    assert image.dtype == np.uint8
    np.testing.assert_array_equal(
        image, np.rint(255 * process_pixels(data.getvalue(), channels, mapping))
    )


def test_decode_image_rejects_channels_last():
    observation = encode_image(np.zeros((3, 4, 5), np.uint8))
    observation.shape[:] = 4, 5, 3
    with pytest.raises(InputError, match="Channels must come first"):
        decode_image(observation)


def test_decode_image_rejects_non_square_grid():
    observation = encode_image(np.zeros((3, 4, 5), np.uint8))
    observation.shape[:] = 3, 5, 4
    with pytest.raises(InputError, match="same X and Z"):
        decode_image(observation)


def test_decode_image_pads_partial_frame_stack():
    frame = np.random.default_rng(0).integers(1, 256, size=(4, 5, 5), dtype=np.uint8)
    missing, newest = encode_image(np.zeros((3, 5, 5), np.uint8)), encode_image(frame)
    stack = ObservationProto(
        shape=[12, 5, 5],
        compressed_data=2 * missing.compressed_data + newest.compressed_data,
        compressed_channel_mapping=[0, 1, 2, 3, -1, -1, 4, 5, 6, 7, -1, -1, 8, 9, 10, 11, -1, -1],
    )
    np.testing.assert_array_equal(
        decode_image(stack), np.concatenate([0 * frame, 0 * frame, frame])
    )
    stack.compressed_data = newest.compressed_data
    with pytest.raises(InputError, match="12 channels, but its PNGs hold only 6"):
        decode_image(stack)
