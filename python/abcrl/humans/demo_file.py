"""Reader for Unity's `.demo` format: a header, the behavior parameters, then the records."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import DecodeError
from mlagents_envs.base_env import ActionSpec
from mlagents_envs.communicator_objects.agent_info_action_pair_pb2 import (
    AgentInfoActionPairProto as Record,
)
from mlagents_envs.communicator_objects.agent_info_pb2 import AgentInfoProto
from mlagents_envs.communicator_objects.brain_parameters_pb2 import BrainParametersProto
from mlagents_envs.communicator_objects.demonstration_meta_pb2 import DemonstrationMetaProto
from mlagents_envs.rpc_utils import behavior_spec_from_proto

from abcrl.config.formats import validate_format_version
from abcrl.errors import InputError
from abcrl.humans.legacy_records import is_legacy_record, upgrade_legacy_record
from abcrl.specs.sensor_matching import SensorInfo
from abcrl.specs.sensors import is_component_sensor

HEADER_BYTES = 33
DEMO_VERSION = 1
MAX_RECORD_BYTES = 64_000_000
MAX_RECORDS = 20_000_000  # 18 days at 12.5 decisions a second
_LFS_POINTER = b"version https://git-lfs"

logger = logging.getLogger(__name__)


class DemoFile:
    """An open `.demo` file. Records of all versions are converted to the current layout."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self.is_truncated = False  # final only after `read_records` is exhausted
        self.sensors: list[SensorInfo] = []  # the first record's, without the component's
        self._file = file
        self._record_count = 0
        self._read_header()

    def read_records(self) -> Iterator[Record]:
        """Yield the records. A record holds an observation and the action that preceded it."""
        parse = None
        expected = self._expected_count or MAX_RECORDS + 1
        while self._record_count < expected:
            start = self._file.tell()
            content = self._read_frame()
            if not content:
                self._handle_early_end(start)
                return
            try:
                parse = parse or (
                    upgrade_legacy_record if is_legacy_record(content) else Record.FromString
                )
                record = parse(content)
            except (DecodeError, ValueError):
                record = Record()
            if not record.HasField("agent_info"):
                self._handle_early_end(start, unreadable=True)
                return
            if not self._record_count:
                self.sensors = [
                    SensorInfo(sensor.name, tuple(sensor.shape))
                    for sensor in record.agent_info.observations
                    if not is_component_sensor(sensor.name)
                ]
            self._record_count += 1
            yield record
        self._validate_record_count(self._record_count)
        if not self._trailer.startswith(self._file.read(HEADER_BYTES)):
            raise self.make_corruption_error(
                f"it goes on after the {self._record_count:,} records in its header"
            )

    def make_corruption_error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: is damaged: {cause}. Restore it, or record it again.")

    def _read_header(self) -> None:
        header = self._file.read(HEADER_BYTES)
        if header.startswith(_LFS_POINTER):
            raise InputError(f"{self.path}: is a Git LFS pointer. Run `git lfs pull`.")
        if not header:
            raise InputError(f"{self.path}: is empty. Remove it, or record it again.")
        format_error = InputError(
            f"{self.path}: does not start as a .demo recording does. "
            "Give a file from Unity's Demonstration Recorder or from `abcrl play`."
        )
        self._trailer = header[1 : 1 + header[0]]  # closing a recording appends this copy
        try:
            meta = DemonstrationMetaProto.FromString(self._trailer)
            parameters = BrainParametersProto.FromString(self._read_frame())
            spec = behavior_spec_from_proto(parameters, AgentInfoProto())
        except (DecodeError, IndexError, UnicodeError):
            raise format_error from None
        if header[0] >= HEADER_BYTES or not parameters.ListFields() or meta.number_steps < 0:
            raise format_error
        validate_format_version(self.path, meta.api_version, DEMO_VERSION, ".demo version")
        self._validate_record_count(meta.number_steps)
        self._expected_count = meta.number_steps  # 0 unless the recording was closed
        self.behavior: str = parameters.brain_name.partition("?team=")[0]
        self.declared_actions: ActionSpec = spec.action_spec  # lacks actuator components' actions

    def _read_frame(self) -> bytes:
        """Read the next length-prefixed message. Returns b"" if it is missing or incomplete."""
        size = shift = 0
        while (byte := self._file.read(1)) and size <= MAX_RECORD_BYTES and shift < 35:
            size |= (byte[0] & 0x7F) << shift
            shift += 7
            if byte[0] < 0x80 and size <= MAX_RECORD_BYTES:
                content = self._file.read(size)
                return content if len(content) == size else b""
        if byte and self._record_count:
            raise self.make_corruption_error(
                f"record {self._record_count + 1:,} is over the limit of {MAX_RECORD_BYTES:,} bytes"
            )
        return b""

    def _handle_early_end(self, start: int, unreadable: bool = False) -> None:
        """Warn if the file is truncated at byte offset `start`; raise if it is corrupt there."""
        offset = self._file.tell()
        size = self._file.seek(0, 2)
        self._file.seek(max(start, size - len(self._trailer)))
        tail = self._file.read()
        if not self._expected_count and tail == self._trailer and size - start == len(tail):
            return  # closed before anything was recorded
        is_zero_padded = not any(tail)  # a power failure can zero the last writes
        was_closed = bool(self._expected_count) and tail == self._trailer
        if was_closed or (not is_zero_padded and (unreadable or offset < size)):
            raise self.make_corruption_error(f"record {self._record_count + 1:,} cannot be read")
        self.is_truncated = True
        cause = (
            f"its header counts {self._expected_count:,}"
            if self._expected_count
            else "it was never closed"
        )
        logger.warning(
            f"{self.path}: was cut short ({cause}). "
            f"Its {self._record_count:,} whole records are used."
        )

    def _validate_record_count(self, record_count: int) -> None:
        if record_count > MAX_RECORDS:
            raise InputError(
                f"{self.path}: has over {MAX_RECORDS:,} records, the limit. Record in parts."
            )


@contextmanager
def open_demo(path: Path) -> Iterator[DemoFile]:
    try:
        with path.open("rb", buffering=1 << 18) as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Unexpected end-group tag")  # reported as corruption
            yield DemoFile(path, file)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
