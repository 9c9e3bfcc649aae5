"""Writer for Unity's `.demo` format. ML-Agents' own loader reads its files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from google.protobuf.message import Message
from mlagents_envs.base_env import ActionTuple, BehaviorSpec, ObservationSpec
from mlagents_envs.communicator_objects.brain_parameters_pb2 import BrainParametersProto
from mlagents_envs.communicator_objects.demonstration_meta_pb2 import DemonstrationMetaProto
from mlagents_envs.communicator_objects.observation_pb2 import ObservationProto

from abcrl.errors import InputError
from abcrl.games.protocol.messages import get_action_spec_fields
from abcrl.games.protocol.png import encode_image
from abcrl.games.protocol.wire import encode_varint
from abcrl.humans.demo_file import DEMO_VERSION, HEADER_BYTES, Record

_NAME_LENGTH = 12  # so that the header can hold any record count


class DemoWriter:
    """Writes one agent's episodes to a new file. Every record is flushed, to survive a crash."""

    def __init__(self, path: Path, behavior: str, spec: BehaviorSpec) -> None:
        self.path, self._spec = path, spec
        self._name = re.sub("[^A-Za-z0-9 -]", "", path.stem)[:_NAME_LENGTH]
        self._record_count = self._done_count = 0
        self._total_reward = 0.0
        parameters = BrainParametersProto(
            brain_name=behavior, action_spec=get_action_spec_fields(spec.action_spec)
        )
        with self._translate_os_errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("xb")
            self._file.write(self._encode_header() + _encode_frame(parameters))
            self._file.flush()

    def begin(self, observations: Sequence[np.ndarray]) -> None:
        """Start an episode with its initial `observations`: one array per sensor."""
        self.add(self._spec.action_spec.empty_action(1), 0.0, observations)

    def add(
        self,
        action: ActionTuple,
        reward: float,
        observations: Sequence[np.ndarray],
        ended: bool = False,
        interrupted: bool = False,
    ) -> None:
        """Add a decision: its `action` [1, ...], and the reward and observations that followed."""
        record = Record()
        record.action_info.continuous_actions.extend(action.continuous[0].tolist())
        record.action_info.discrete_actions.extend(action.discrete[0].tolist())
        agent = record.agent_info
        agent.reward, agent.done, agent.max_step_reached = reward, ended, interrupted
        agent.observations.extend(
            map(_encode_observation, observations, self._spec.observation_specs)
        )
        with self._translate_os_errors():
            self._file.write(_encode_frame(record))
            self._file.flush()
        self._record_count += 1
        self._done_count += ended
        self._total_reward += reward

    def close(self) -> None:
        with self._translate_os_errors(), self._file:
            self._file.seek(0)
            self._file.write(self._encode_header())

    def _encode_header(self) -> bytes:
        episode_count = self._done_count + 1  # as Unity counts them
        meta = DemonstrationMetaProto(
            api_version=DEMO_VERSION,
            demonstration_name=self._name,
            number_steps=self._record_count,
            number_episodes=episode_count,
            mean_reward=self._total_reward / episode_count,
        )
        return _encode_frame(meta).ljust(HEADER_BYTES, b"\0")

    @contextmanager
    def _translate_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from error


def _encode_frame(message: Message) -> bytes:
    content = message.SerializeToString()
    return encode_varint(len(content)) + content


def _encode_observation(values: np.ndarray, sensor: ObservationSpec) -> ObservationProto:
    proto = ObservationProto(name=sensor.name, shape=sensor.shape)
    if values.dtype == np.uint8:
        proto.MergeFrom(encode_image(values))
    else:
        proto.float_data.data.extend(values.ravel().tolist())
    return proto
