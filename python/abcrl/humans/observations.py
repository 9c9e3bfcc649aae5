"""Decodes the observations of recordings for a scene whose sensors may have changed since."""

import io
import math
from collections.abc import Callable, Sequence

import numpy as np
import pygame
from mlagents_envs.communicator_objects.observation_pb2 import ObservationProto
from PIL import Image

from abcrl.errors import InputError
from abcrl.games.protocol.png import decode_image
from abcrl.games.protocol.wire import encode_varint
from abcrl.humans.demo_file import DemoFile, Record
from abcrl.specs.sensor_matching import Sensor, SensorMatch, Shape, match_sensors
from abcrl.specs.sensors import is_component_sensor

MAX_OBSERVATION_BYTES = 16_000_000_000
# Raised by Pillow and pygame for invalid image data.
_IMAGE_ERRORS = (OSError, SyntaxError, Image.DecompressionBombError, pygame.error)

SensorMatcher = Callable[[Sequence[Sensor], Sequence[Sensor]], list[SensorMatch]]


class ObservationDecoder:
    """Decodes the recorded sensors that match `sensors`, the scene's, and skips the others.

    Images are channel-first. PNG observations are uint8, and all others are float32.
    """

    def __init__(self, sensors: Sequence[Sensor], matcher: SensorMatcher = match_sensors) -> None:
        self._sensors, self._matcher = sensors, matcher
        self._byte_count = 0

    def begin_file(self, demo: DemoFile, first_record: Record) -> None:
        self._demo = demo
        protos = first_record.agent_info.observations
        self._sensor_count = len(protos)
        indices = [i for i, proto in enumerate(protos) if not is_component_sensor(proto.name)]
        self._matches = self._matcher(demo.sensors, self._sensors)
        self._readers = [
            _SensorReader(indices[match.old_index], protos[indices[match.old_index]], sensor.shape)
            for match, sensor in zip(self._matches, self._sensors, strict=True)
            if match.old_index is not None
        ]
        self._row_byte_count = sum(reader.byte_count for reader in self._readers)

    def decode_record(self, record: Record) -> list[bytes]:
        """The raw values of each shared sensor, for `stack_rows`."""
        self._byte_count += self._row_byte_count
        if self._byte_count > MAX_OBSERVATION_BYTES:
            raise InputError(
                f"{self._demo.path}: takes the observations past {MAX_OBSERVATION_BYTES:,} bytes, "
                "the limit for imitation. Use fewer recordings."
            )
        protos = record.agent_info.observations
        if len(protos) != self._sensor_count:
            raise self._demo.make_corruption_error("its records differ in their number of sensors")
        try:
            return [reader.read_bytes(protos[reader.index]) for reader in self._readers]
        except (ValueError, IndexError, *_IMAGE_ERRORS) as error:
            raise self._make_error(str(error)) from None

    def stack_rows(self, rows: list[list[bytes]]) -> list[np.ndarray | None]:
        """One array [rows, ...] for each of the scene's sensors, or None if it is unshared."""
        try:
            arrays = [
                reader.stack_rows(column)
                for reader, column in zip(self._readers, zip(*rows, strict=True), strict=True)
            ]
        except ValueError as error:
            raise self._make_error(str(error)) from None
        return [
            None if match.old_index is None else match.pad_values(arrays.pop(0))
            for match in self._matches
        ]

    def _make_error(self, cause: str) -> InputError:
        return self._demo.make_corruption_error(f"an observation cannot be read ({cause})")


class _SensorReader:
    """Reads one recorded sensor. Rows stay bytes, since a NumPy call per record is slow."""

    def __init__(self, index: int, first: ObservationProto, scene_shape: Shape) -> None:
        self.index = index
        self._shape, self._scene_shape = tuple(first.shape), tuple(scene_shape)
        self._is_png = bool(first.compression_type)
        self._value_count = math.prod(self._shape)
        self.byte_count = self._value_count * (1 if self._is_png else 4)
        self._prefix_size = 1 + len(encode_varint(self.byte_count))  # a packed field's tag and size

    def read_bytes(self, proto: ObservationProto) -> bytes:
        if self._is_png:
            return _decode_png(proto, self._scene_shape).tobytes()
        content = proto.float_data.SerializeToString()[self._prefix_size :]
        if len(content) != self.byte_count:
            raise self._make_error()
        return content

    def stack_rows(self, rows: Sequence[bytes]) -> np.ndarray:
        content = bytearray().join(rows)  # unlike bytes, it gives a writable array
        if self._is_png:
            return np.frombuffer(content, np.uint8).reshape(len(rows), *self._scene_shape)
        values = np.frombuffer(content, "<f4").reshape(len(rows), *self._shape)
        if not np.isfinite(values).all():
            raise self._make_error()
        is_channel_last = len(self._shape) == 3 and self._shape != self._scene_shape
        return np.moveaxis(values, -1, 1) if is_channel_last else values

    def _make_error(self) -> ValueError:
        return ValueError(f"it does not hold {self._value_count} finite numbers")


def _decode_png(sensor: ObservationProto, shape: Shape) -> np.ndarray:
    with Image.open(io.BytesIO(sensor.compressed_data), formats=["PNG"]) as header:
        if (header.height, header.width) != shape[1:]:
            raise ValueError(f"its image is {header.width} × {header.height}")
        header.verify()  # otherwise the decoder prints checksum errors itself
    sensor.shape[:] = shape
    return decode_image(sensor).reshape(shape)
