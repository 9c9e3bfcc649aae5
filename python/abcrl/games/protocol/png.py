"""Images as Unity sends them: concatenated RGB PNGs, with a mapping from plane to channel."""

import io

import numpy as np
import pygame
from mlagents_envs.communicator_objects.observation_pb2 import PNG, ObservationProto
from mlagents_envs.rpc_utils import PNG_HEADER
from PIL import Image

from abcrl.errors import InputError

_UNUSED = -1


def decode_image(observation: ObservationProto) -> np.ndarray:
    """The image as uint8 [channels, height, width]. Planes of one channel are averaged."""
    files = observation.compressed_data.split(PNG_HEADER)[1:]
    images = [_decode_png(PNG_HEADER + file) for file in files]
    planes = np.concatenate(images)
    channels, *size = observation.shape
    if tuple(size) != planes.shape[1:]:
        raise _make_shape_error(observation, *planes.shape[1:])
    mapping = list(observation.compressed_channel_mapping)
    if len(planes) < len(mapping) and not images[0].any():
        # Until a stack of frames has filled, Unity begins it with one black PNG for each missing
        # frame, even where a frame has over three channels and so takes several.
        planes = np.pad(planes, [(len(mapping) - len(planes), 0), (0, 0), (0, 0)])
    if len(planes) < max(len(mapping), channels):
        raise InputError(
            f"Sensor '{observation.name}' has {channels} channels, but its PNGs hold only "
            f"{len(planes)} planes. Correct the sensor, or set its Compression Type to None."
        )
    if not mapping:
        mapping = [0] * (len(planes) // len(files)) if channels == 1 else list(range(channels))
    if mapping == _make_identity_mapping(channels, len(mapping)):
        return planes[:channels]
    means = [
        planes[np.flatnonzero(np.equal(mapping, channel))].mean(axis=0)
        for channel in range(channels)
    ]
    return np.rint(means).astype(np.uint8)


def encode_image(image: np.ndarray) -> ObservationProto:
    """The compressed fields for an image, uint8 [channels, height, width]."""
    planes = np.pad(image, [(0, -len(image) % 3), (0, 0), (0, 0)])
    files = io.BytesIO()
    for rgb in planes.reshape(-1, 3, *image.shape[1:]):
        Image.merge("RGB", [Image.fromarray(plane) for plane in rgb]).save(
            files, "png", compress_level=1
        )
    return ObservationProto(
        compression_type=PNG,
        compressed_data=files.getvalue(),
        compressed_channel_mapping=_make_identity_mapping(len(image), len(planes)),
    )


def _decode_png(file: bytes) -> np.ndarray:
    """[planes, height, width]. On small images, pygame is over twice as fast as Pillow."""
    image = pygame.image.load(io.BytesIO(file))
    pixels = pygame.image.tobytes(image, "RGBA" if image.get_masks()[3] else "RGB")
    return np.frombuffer(pixels, np.uint8).reshape(image.height, image.width, -1).transpose(2, 0, 1)


def _make_shape_error(observation: ObservationProto, height: int, width: int) -> InputError:
    shape = list(observation.shape)
    if shape[1:] == [width, height]:
        remedy = (
            "ML-Agents' Grid Sensor swaps the sides of a grid that is not square: "
            "give its Grid Size the same X and Z."
        )
    elif shape[:2] in ([height, width], [width, height]):
        remedy = (
            "Channels must come first, as they do from com.unity.ml-agents 3.0: "
            "upgrade the package."
        )
    else:
        remedy = "Make the sensor declare the size of the image that it sends."
    return InputError(
        f"Sensor '{observation.name}' has the shape {shape}, but its image is {height} high and "
        f"{width} wide. {remedy}"
    )


def _make_identity_mapping(channels: int, planes: int) -> list[int]:
    return list(range(channels)) + [_UNUSED] * (planes - channels)
