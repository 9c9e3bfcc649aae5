"""Gymnasium's spaces as ML-Agents' sensors and actions. Values are batches [envs, ...]."""

import functools
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from mlagents_envs.base_env import ActionSpec, ActionTuple

from abcrl.errors import InputError
from abcrl.games.lockstep import make_sensor_spec

_MIN_IMAGE_SIDE = 20  # a smaller 2-D uint8 array is treated as a vector

Leaf = Box | Discrete | MultiDiscrete | MultiBinary


class ObservationAdapter:
    """One sensor per leaf space. Discrete values become one-hot, and images channels-first."""

    def __init__(self, space: Space) -> None:
        self._leaves = list(_iterate_leaves(space))
        self.specs = [
            make_sensor_spec(
                ".".join(map(str, path)) or "Observation",
                *_encode_observations(leaf, np.array([leaf.sample()])).shape[1:],
            )
            for path, leaf in self._leaves
        ]

    def convert_observations(self, batch: Any) -> list[np.ndarray]:
        """One new array per sensor: an environment may reuse its own buffers."""
        return [
            _encode_observations(leaf, np.asarray(functools.reduce(operator.getitem, path, batch)))
            for path, leaf in self._leaves
        ]


class ActionAdapter:
    """Boxes become continuous actions in [-1, 1], and discrete spaces branches, in space order."""

    def __init__(self, space: Space) -> None:
        self._space = space
        leaves = [leaf for _, leaf in _iterate_leaves(space)]
        self.spec = ActionSpec(
            sum(leaf.low.size for leaf in leaves if isinstance(leaf, Box)),
            tuple(get_branch_sizes(space)),
        )

    def convert_actions(self, actions: ActionTuple) -> Any:
        remaining = {True: actions.continuous, False: actions.discrete}

        def build_action(space: Any) -> Any:
            if isinstance(space, Dict):
                return {key: build_action(subspace) for key, subspace in space.items()}
            if isinstance(space, Tuple):
                return tuple(map(build_action, space))
            is_continuous, column_count = isinstance(space, Box), math.prod(space.shape)
            values = remaining[is_continuous][:, :column_count].reshape(-1, *space.shape)
            remaining[is_continuous] = remaining[is_continuous][:, column_count:]
            values = (
                _rescale_actions(space, values)
                if is_continuous
                else values + getattr(space, "start", 0)
            )
            return values.astype(space.dtype)

        return build_action(self._space)


def _iterate_leaves(space: Space, path: tuple = ()) -> Iterator[tuple[tuple, Leaf]]:
    if isinstance(space, Dict | Tuple):
        for key, subspace in space.items() if isinstance(space, Dict) else enumerate(space):
            yield from _iterate_leaves(subspace, (*path, key))
    elif isinstance(space, Leaf):
        yield path, space
    else:
        raise InputError(
            f"The environment has a {type(space).__name__} space. Wrap it so that it has only Box, "
            "Discrete, MultiDiscrete, MultiBinary, Dict and Tuple spaces."
        )


def get_branch_sizes(space: Space) -> list[int]:
    """The number of values of each discrete choice in `space`, in space order."""
    sizes: list[int] = []
    for _, leaf in _iterate_leaves(space):
        if isinstance(leaf, MultiBinary):
            sizes += [2] * math.prod(leaf.shape)
        elif not isinstance(leaf, Box):
            sizes += np.ravel(leaf.n if isinstance(leaf, Discrete) else leaf.nvec).tolist()
    return sizes


def _encode_observations(space: Leaf, batch: np.ndarray) -> np.ndarray:
    if isinstance(space, Discrete | MultiDiscrete):
        sizes = get_branch_sizes(space)
        columns = (batch - space.start).reshape(len(batch), -1) + np.cumsum([0, *sizes[:-1]])
        one_hot = np.zeros((len(batch), sum(sizes)), np.float32)
        np.put_along_axis(one_hot, columns.astype(int), 1, axis=1)
        return one_hot
    is_uint8_image = (
        isinstance(space, Box) and space.dtype == np.uint8 and space.high.flat[0] == 255
    )
    shape = batch.shape[1:]
    if len(shape) == 3 or (is_uint8_image and len(shape) == 4):
        if shape[-1] < shape[-3]:
            batch = np.moveaxis(batch, -1, -3)
    elif not (is_uint8_image and len(shape) == 2 and min(shape) >= _MIN_IMAGE_SIDE):
        return batch.astype(np.float32).reshape(len(batch), -1)
    image = batch.astype(np.uint8 if is_uint8_image else np.float32, order="C")
    return image.reshape(len(image), -1, *image.shape[-2:])


def _rescale_actions(space: Box, values: np.ndarray) -> np.ndarray:
    """Map [-1, 1] linearly onto the bounds. An action that lacks a bound is only clipped."""
    bounded = space.bounded_below & space.bounded_above
    low, high = np.where(bounded, space.low, -1.0), np.where(bounded, space.high, 1.0)
    fraction = (values.astype(np.float64) + 1) / 2
    values = np.minimum(np.maximum(low * (1 - fraction) + high * fraction, space.low), space.high)
    return np.rint(values) if np.issubdtype(space.dtype, np.integer) else values
