"""The inputs on which the policy is conditioned: the dial, the skill and the persona."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    import torch

Array = TypeVar("Array", np.ndarray, "torch.Tensor")


class ConditioningSpec:
    """The layout of conditioning arrays and of level tables. No other module indexes them.

    A *conditioning* array is [rows, SIZE], as a numpy array or a (traced) torch tensor. Its
    persona is a number from 1 in the card's order, or ANY_PERSONA. The dial and the skill are the
    *level inputs*. A *level table* is [*TABLE_SHAPE, ...], with one cell for every combination of
    their LEVELS.

    A *sensor* array is [rows, SENSOR_SIZE]: the level inputs, then 1 at an episode's first
    decision. The graph of a brain with several personas reads one more column, the persona.
    """

    NAMES = ("dial", "skill", "persona")  # in column order
    SIZE = len(NAMES)
    LEVEL_INPUT_COUNT = 2  # the leading columns
    SENSOR_SIZE = LEVEL_INPUT_COUNT + 1
    DIAL_AXIS, SKILL_AXIS = range(LEVEL_INPUT_COUNT)  # of a level table

    LEVELS = np.linspace(
        0, 1, 5, dtype=np.float32
    )  # the values used in training, for a level input
    LEVEL_COUNT = len(LEVELS)
    MAX_SKILL = 1.0  # no handicap
    ANY_PERSONA = 0  # none is given, so the brain draws one

    TABLE_SHAPE = (LEVEL_COUNT,) * LEVEL_INPUT_COUNT
    TABLE_AXES = tuple(range(LEVEL_INPUT_COUNT))

    @classmethod
    def make_batch(
        cls, dial: ArrayLike, skill: ArrayLike = MAX_SKILL, persona: ArrayLike = ANY_PERSONA
    ) -> np.ndarray:
        """A float32 conditioning array. Arguments are scalars or [rows]; scalars give one row."""
        columns = np.broadcast_arrays(np.atleast_1d(dial), skill, persona)
        return np.column_stack(columns).astype(np.float32)

    @classmethod
    def make_grid(cls, skills: Sequence[float] = (MAX_SKILL,)) -> np.ndarray:
        """A conditioning array with every dial level paired with every entry of `skills`."""
        return cls.make_batch(np.repeat(cls.LEVELS, len(skills)), np.tile(skills, cls.LEVEL_COUNT))

    @classmethod
    def sample_levels(cls, rng: np.random.Generator, row_count: int) -> np.ndarray:
        """A conditioning array of independent, uniformly drawn levels."""
        return cls.make_batch(*rng.choice(cls.LEVELS, (row_count, cls.LEVEL_INPUT_COUNT)).T)

    @classmethod
    def get_dial(cls, conditioning: Array, keepdims: bool = False) -> Array:
        """The dial [rows] of a conditioning or sensor array; [rows, 1] with `keepdims`."""
        return cls._get_column(conditioning, "dial", keepdims)

    @classmethod
    def get_skill(cls, conditioning: Array, keepdims: bool = False) -> Array:
        """The skill [rows] of a conditioning or sensor array; [rows, 1] with `keepdims`."""
        return cls._get_column(conditioning, "skill", keepdims)

    @classmethod
    def get_persona(cls, conditioning: Array, keepdims: bool = False) -> Array:
        """The persona number [rows] of a conditioning array; [rows, 1] with `keepdims`."""
        return cls._get_column(conditioning, "persona", keepdims)

    @classmethod
    def get_level_inputs(cls, conditioning: Array) -> Array:
        """The dial and skill columns [rows, LEVEL_INPUT_COUNT]."""
        return conditioning[:, : cls.LEVEL_INPUT_COUNT]

    @classmethod
    def replace_dial(cls, conditioning: np.ndarray, dial: ArrayLike) -> np.ndarray:
        """A copy of `conditioning` with `dial`, a scalar or [rows], in the dial's column."""
        return cls._replace_column(conditioning, "dial", dial)

    @classmethod
    def replace_persona(cls, conditioning: np.ndarray, persona: ArrayLike) -> np.ndarray:
        """A copy of `conditioning` with the number `persona`, a scalar or [rows]."""
        return cls._replace_column(conditioning, "persona", persona)

    @classmethod
    def get_level_index(cls, values: np.ndarray) -> np.ndarray:
        """The index of the nearest of the LEVELS, elementwise."""
        return np.rint(values * (cls.LEVEL_COUNT - 1)).astype(np.int64)

    @classmethod
    def compute_level_weights(cls, value: float) -> np.ndarray:
        """The weights [LEVEL_COUNT] that interpolate linearly between the LEVELS at `value`."""
        return np.maximum(1 - np.abs(value - cls.LEVELS) / cls.LEVELS[1], 0)

    @classmethod
    def get_dial_index(cls, conditioning: np.ndarray) -> np.ndarray:
        """The dial's level index [rows]."""
        return cls.get_level_index(cls.get_dial(conditioning))

    @classmethod
    def get_table_index(cls, conditioning: np.ndarray) -> tuple[np.ndarray, ...]:
        """The index of every row's cell in a level table: `table[index]` is [rows, ...]."""
        return tuple(cls.get_level_index(cls.get_level_inputs(conditioning)).T)

    @classmethod
    def select_cells(cls, **level_indices: int) -> tuple[int | slice, ...]:
        """An index into a level table that fixes the named inputs and keeps the other axes.

        >>> ConditioningSpec.select_cells(skill=-1)
        (slice(None, None, None), -1)
        """
        index: list[int | slice] = [slice(None)] * cls.LEVEL_INPUT_COUNT
        for name, level_index in level_indices.items():
            index[cls.NAMES.index(name)] = level_index
        return tuple(index)

    @classmethod
    def get_other_axes(cls, name: str) -> tuple[int, ...]:
        """The axes to reduce a level table over, to leave one entry per level of input `name`."""
        return tuple(axis for axis in cls.TABLE_AXES if axis != cls.NAMES.index(name))

    @classmethod
    def append_episode_start(cls, conditioning: np.ndarray, episode_start: ArrayLike) -> np.ndarray:
        """The float32 sensor array. A single row of `conditioning` is broadcast."""
        columns = np.broadcast_arrays(*cls.get_level_inputs(conditioning).T, episode_start)
        return np.column_stack(columns).astype(np.float32)

    @classmethod
    def get_tensor_size(cls, persona_count: int) -> int:
        """The width of the sensor array that the graph of a brain with `persona_count` reads."""
        return cls.SENSOR_SIZE + (persona_count > 1)

    @classmethod
    def split_sensor(cls, sensor: Array) -> tuple[Array, Array]:
        """The conditioning and the episode-start flag [rows, 1] of a sensor array.

        If `sensor` has no persona column, the conditioning has only the level inputs.
        """
        conditioning = cls.get_level_inputs(sensor)
        if sensor.shape[1] > cls.SENSOR_SIZE:
            parts = [conditioning, sensor[:, cls.SENSOR_SIZE : cls.SENSOR_SIZE + 1]]
            if isinstance(sensor, np.ndarray):
                conditioning = np.hstack(parts)
            else:
                import torch

                conditioning = torch.cat(parts, dim=1)
        return conditioning, sensor[:, cls.LEVEL_INPUT_COUNT : cls.SENSOR_SIZE]

    @classmethod
    def _replace_column(cls, conditioning: np.ndarray, name: str, values: ArrayLike) -> np.ndarray:
        result = conditioning.copy()
        result[:, cls.NAMES.index(name)] = values
        return result

    @classmethod
    def _get_column(cls, conditioning: Array, name: str, keepdims: bool) -> Array:
        # Traced code must pass keepdims: an integer index becomes a Gather, unusable in Barracuda.
        column = cls.NAMES.index(name)
        return conditioning[:, column : column + 1] if keepdims else conditioning[:, column]
