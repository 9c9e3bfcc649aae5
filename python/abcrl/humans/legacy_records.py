"""Records of ML-Agents 0.9 and earlier: an `AgentInfoProto` that also contains the action."""

import struct

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from mlagents_envs.communicator_objects.agent_info_action_pair_pb2 import (
    AgentInfoActionPairProto as Record,
)
from mlagents_envs.communicator_objects.observation_pb2 import PNG

_Field = descriptor_pb2.FieldDescriptorProto
_PNG_SIZE = slice(16, 24)


def _build_legacy_message_class() -> type:
    """A message class with the fields since removed. Packed floats are parsed as bytes."""
    file = descriptor_pb2.FileDescriptorProto(name="legacy_record.proto", syntax="proto3")
    fields = file.message_type.add(name="LegacyRecord").field
    for name, number in [("vector", 1), ("cameras", 2), ("action", 4)]:
        fields.add(name=name, number=number, type=_Field.TYPE_BYTES, label=_Field.LABEL_REPEATED)
    return message_factory.GetMessages([file])["LegacyRecord"]


_LegacyRecord = _build_legacy_message_class()


def is_legacy_record(content: bytes) -> bool:
    return bool(_LegacyRecord.FromString(content).action)  # type: ignore[attr-defined]


def upgrade_legacy_record(content: bytes) -> Record:
    """Convert `content` to the current layout. Raises `ValueError` or `DecodeError` if invalid."""
    legacy = _LegacyRecord.FromString(content)  # type: ignore[attr-defined]
    record = Record()
    record.agent_info.MergeFromString(content)  # reward, done and id kept their field numbers
    record.action_info.vector_actions_deprecated.extend(_unpack_floats(legacy.action))
    for image in legacy.cameras:
        if len(image) < _PNG_SIZE.stop:
            raise ValueError("not a PNG image")
        width, height = struct.unpack(">ii", image[_PNG_SIZE])
        record.agent_info.observations.add(
            shape=[height, width, 3], compression_type=PNG, compressed_data=image
        )
    if legacy.vector:
        vector = _unpack_floats(legacy.vector)
        record.agent_info.observations.add(shape=[len(vector)]).float_data.data.extend(vector)
    return record


def _unpack_floats(packed: list[bytes]) -> list[float]:
    return np.frombuffer(b"".join(packed), "<f4").tolist()
