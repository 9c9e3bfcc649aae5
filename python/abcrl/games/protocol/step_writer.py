"""Encoding a behavior's decision and terminal steps as `AgentInfoProto` records."""

import struct
from functools import lru_cache

import numpy as np
from mlagents_envs.base_env import BehaviorSpec, DecisionSteps, ObservationSpec, TerminalSteps
from mlagents_envs.communicator_objects.agent_info_pb2 import AgentInfoProto
from mlagents_envs.communicator_objects.observation_pb2 import ObservationProto

from abcrl.games.protocol import fields, wire
from abcrl.games.protocol.png import encode_image
from abcrl.games.protocol.wire import encode_delimited

_REWARDS = struct.Struct("<BfBf")
_REWARD_TAG = wire.make_tag(fields.REWARD, wire.FIXED_32)
_GROUP_REWARD_TAG = wire.make_tag(fields.GROUP_REWARD, wire.FIXED_32)


def write_steps(
    spec: BehaviorSpec, decision_steps: DecisionSteps, terminal_steps: TerminalSteps
) -> bytes:
    """The encoded records. Terminal steps come first: an agent may appear in both."""
    return b"".join(
        _encode_agents(spec, steps) for steps in (terminal_steps, decision_steps) if len(steps)
    )


def _encode_agents(spec: BehaviorSpec, steps: DecisionSteps | TerminalSteps) -> bytes:
    """Fields of a message can be joined in any order, so each is written for all agents at once."""
    done = isinstance(steps, TerminalSteps)
    interrupted = steps.interrupted if done else np.zeros(len(steps), bool)
    agent_ids, group_ids, interrupted, rewards, group_rewards = (
        np.asarray(column).tolist()
        for column in (
            steps.agent_id,
            steps.group_id,
            interrupted,
            steps.reward,
            steps.group_reward,
        )
    )
    columns = [
        [
            _encode_agent_status(done, *agent)
            for agent in zip(agent_ids, group_ids, interrupted, strict=True)
        ],
        [
            _REWARDS.pack(_REWARD_TAG, reward, _GROUP_REWARD_TAG, group_reward)
            for reward, group_reward in zip(rewards, group_rewards, strict=True)
        ],
        *map(_encode_observations, spec.observation_specs, steps.obs),
    ]
    if not done and steps.action_mask is not None:
        masks = wire.split_row_bytes(np.hstack(steps.action_mask).astype(bool))
        columns.append([encode_delimited(fields.MASK, mask) for mask in masks])
    records = map(b"".join, zip(*columns, strict=True))
    return b"".join([encode_delimited(fields.ITEM, record) for record in records])


@lru_cache(maxsize=2**16)
def _encode_agent_status(done: bool, agent_id: int, group_id: int, interrupted: bool) -> bytes:
    record = AgentInfoProto(id=agent_id, group_id=group_id, done=done, max_step_reached=interrupted)
    return record.SerializeToString()


def _encode_observations(sensor: ObservationSpec, values: np.ndarray) -> list[bytes]:
    if values.dtype == np.uint8 and len(sensor.shape) == 3:
        images = (encode_image(image).SerializeToString() for image in values)
        return [
            encode_delimited(fields.OBSERVATIONS, _encode_sensor_spec(sensor) + image)
            for image in images
        ]
    rows = wire.split_row_bytes(values.astype(np.float32, copy=False))
    prefix = _encode_observation_prefix(sensor, len(rows[0]))
    return [prefix + row for row in rows]


@lru_cache(maxsize=256)
def _encode_sensor_spec(sensor: ObservationSpec) -> bytes:
    return ObservationProto(
        name=sensor.name,
        shape=sensor.shape,
        dimension_properties=sensor.dimension_property,
        observation_type=sensor.observation_type.value,
    ).SerializeToString()


@lru_cache(maxsize=256)
def _encode_observation_prefix(sensor: ObservationSpec, size: int) -> bytes:
    """An encoded uncompressed observation, without its last `size` bytes: the values."""
    floats = encode_delimited(fields.FLOATS, encode_delimited(fields.ITEM, bytes(size)))
    return encode_delimited(fields.OBSERVATIONS, _encode_sensor_spec(sensor) + floats).removesuffix(
        bytes(size)
    )
