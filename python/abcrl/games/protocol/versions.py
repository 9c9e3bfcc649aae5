"""Compatibility checks on the protocol and package versions in a game's handshake."""

import math
import re

from mlagents_envs.communicator_objects.agent_info_pb2 import AgentInfoProto
from mlagents_envs.communicator_objects.observation_pb2 import PNG
from mlagents_envs.communicator_objects.unity_rl_initialization_output_pb2 import (
    UnityRLInitializationOutputProto,
)
from mlagents_envs.environment import UnityEnvironment

from abcrl.errors import InputError

# These versions send an uncompressed image to the trainer channels-last, though they declare it
# channels-first and pass it channels-first to a brain in the game.
_TRANSPOSED_IMAGE_VERSIONS = re.compile(r"(3\.0\.\d+|4\.0\.0)(-.*)?")


def check_protocol(handshake: UnityRLInitializationOutputProto) -> None:
    """Require the trainer's major version, and hybrid actions, which came with protocol 1.3."""
    version, trainer_version = handshake.communication_version, UnityEnvironment.API_VERSION
    major, trainer_major = _parse_major_version(version), _parse_major_version(trainer_version)
    if major == trainer_major and handshake.capabilities.hybridActions:
        return
    problem = f"The game uses version '{version}' of the ML-Agents protocol, which is"
    if major > trainer_major:
        raise InputError(
            f"{problem} newer than the trainer's {trainer_version}. Upgrade abcrl, or build the "
            f"game with an earlier com.unity.ml-agents that uses protocol {trainer_major}.x, "
            "such as 4.0.3."
        )
    raise InputError(
        f"{problem} older than the trainer's {trainer_version}. "
        "Build it with com.unity.ml-agents 2.0 or later."
    )


def check_images(package_version: str, behavior: str, agent: AgentInfoProto) -> None:
    """Reject transposed images. With one channel or one pixel, both layouts are identical."""
    if not _TRANSPOSED_IMAGE_VERSIONS.fullmatch(package_version):
        return
    for sensor in agent.observations:
        shape = list(sensor.shape)
        if len(shape) == 3 and sensor.compression_type != PNG and 1 < shape[0] < math.prod(shape):
            raise InputError(
                f"Behavior '{behavior}': sensor '{sensor.name}' is an uncompressed image. "
                f"com.unity.ml-agents {package_version} sends those to Python in another order "
                "than it gives them to a brain, so the brain would fail in the game. Set the "
                "sensor's Compression Type to PNG, or upgrade the package to 4.0.1 or later."
            )


def _parse_major_version(version: str) -> int:
    """0 for the versions that preceded semantic versioning, such as "API-13"."""
    major = version.partition(".")[0]
    return int(major) if major.isdecimal() else 0
