"""The envelope of every message, and the trainer's actions inside it."""

from functools import lru_cache
from typing import Any

import numpy as np
from mlagents_envs.base_env import ActionSpec, ActionTuple
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto

from abcrl.games.protocol import fields, wire
from abcrl.games.protocol.wire import encode_delimited

OK = 200
HEADER = UnityMessageProto(header={"status": OK}).SerializeToString()
SHUTDOWN_MESSAGE = UnityMessageProto(header={"status": 400}).SerializeToString()


def is_shutdown_message(buffer: np.ndarray, message: np.ndarray) -> bool:
    header = wire.find_field(buffer, message, fields.HEADER)
    return wire.read_scalars(buffer, header)[fields.STATUS, 0] != OK


def encode_behavior_map(field: int, encoded_lists: dict[str, bytes]) -> bytes:
    """Encode a protobuf map from behavior name to an encoded list of agents or actions."""
    return b"".join(
        encode_delimited(
            field,
            encode_delimited(fields.KEY, name.encode()) + encode_delimited(fields.VALUE, items),
        )
        for name, items in encoded_lists.items()
    )


def decode_behavior_map(
    buffer: np.ndarray, message: np.ndarray, field: int
) -> dict[str, np.ndarray]:
    """The spans of the agents or actions of each behavior in a map."""
    entries = wire.find_repeated_field(buffer, message, field)
    names = wire.find_field(buffer, entries, fields.KEY)
    list_spans = wire.find_field(buffer, entries, fields.VALUE)
    return {
        buffer[start:end].tobytes().decode(): wire.find_repeated_field(
            buffer, list_spans[row : row + 1], fields.ITEM
        )
        for row, (start, end) in enumerate(names.tolist())
    }


def encode_command(command: int, actions: dict[str, ActionTuple], side_channel: bytes) -> bytes:
    """The trainer's reply to a game's message: `command` (STEP or RESET) and the actions."""
    encoded_lists = {name: _encode_actions(action) for name, action in actions.items()}
    rl_input = (
        encode_behavior_map(fields.ACTIONS, encoded_lists)
        + bytes([wire.make_tag(fields.COMMAND, wire.VARINT), command])
        + encode_delimited(fields.INPUT_SIDE_CHANNEL, side_channel)
    )
    return HEADER + encode_delimited(fields.INPUT, encode_delimited(fields.RL_INPUT, rl_input))


def decode_actions(buffer: np.ndarray, agent_spans: np.ndarray, spec: ActionSpec) -> ActionTuple:
    floats = wire.find_field(buffer, agent_spans, fields.CONTINUOUS)
    integers = wire.find_field(buffer, agent_spans, fields.DISCRETE)
    continuous, _ = wire.stack_payloads(buffer, floats, 4 * spec.continuous_size)
    discrete = wire.stack_varints(buffer, integers, spec.discrete_size)
    return ActionTuple(continuous.view(np.float32), discrete)


def _encode_actions(actions: ActionTuple) -> bytes:
    size = 4 * actions.continuous.shape[1]
    rows = zip(actions.discrete.tolist(), wire.split_row_bytes(actions.continuous), strict=True)
    return b"".join([_encode_action_prefix(size, *discrete) + floats for discrete, floats in rows])


@lru_cache(maxsize=4096)
def _encode_action_prefix(size: int, *discrete: int) -> bytes:
    """One agent's encoded action, without its last `size` bytes: the continuous values."""
    action = (
        encode_delimited(fields.DISCRETE, b"".join(map(wire.encode_varint, discrete)))
        if discrete
        else b""
    )
    action += encode_delimited(fields.CONTINUOUS, bytes(size)) if size else b""
    return encode_delimited(fields.ITEM, action).removesuffix(bytes(size))


def get_action_spec_fields(actions: ActionSpec) -> dict[str, Any]:
    """The fields of an `ActionSpecProto`."""
    return {
        "num_continuous_actions": actions.continuous_size,
        "num_discrete_actions": actions.discrete_size,
        "discrete_branch_sizes": actions.discrete_branches,
    }
