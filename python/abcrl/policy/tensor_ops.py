"""Tensor operations that every Unity inference engine can run.

Barracuda has no CumSum, its Cast does nothing and its Gather flattens its indices. So tensors stay
float [batch, n], and a table lookup is a matrix product with one-hot rows.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

_MAX_MAGNITUDE = 1e15  # a product of two such values is still far below float32's maximum
_MAX_DENSE_WEIGHTS = 512  # up to this size, one dense product is faster than several operators
_NEGLIGIBLE_STEP = 2.0**-22


def make_constant_buffer(values: ArrayLike) -> torch.Tensor:
    """A float32 buffer that moves to its module's device and is excluded from the state dict."""
    return nn.Buffer(torch.tensor(np.asarray(values, np.float32)), persistent=False)


def is_zero(values: torch.Tensor, tolerance: float = 0.5) -> torch.Tensor:
    """1.0 where |values| < `tolerance`, and 0.0 elsewhere."""
    return (values.abs() < tolerance).float()


def replace_non_finite(values: torch.Tensor) -> torch.Tensor:
    """Replace NaN, infinities and values that would overflow in the next layers by 0.

    Only a selection removes NaN: a product with 0 does not, and Clip depends on the runtime. The
    zeros come from the condition, so that Where needs no broadcasting.
    """
    is_valid = values.abs() < _MAX_MAGNITUDE
    return torch.where(is_valid, values, is_valid.float())


def concat_columns(parts: Sequence[torch.Tensor]) -> torch.Tensor:
    """Concatenate along axis 1, skipping zero-width `parts`, which Barracuda cannot import."""
    nonempty = [part for part in parts if part.shape[1]]
    return nonempty[0] if len(nonempty) == 1 else torch.cat(nonempty or list(parts), dim=1)


def split_columns(values: torch.Tensor, sizes: Sequence[int]) -> list[torch.Tensor]:
    """The inverse of `concat_columns`: one slice of axis 1 for every entry of `sizes`."""
    ends = np.cumsum(sizes).tolist()
    return [
        values if size == ends[-1] else values[:, end - size : end]
        for size, end in zip(sizes, ends, strict=True)
    ]


class ColumnSelector(nn.Module):
    """Computes `values[:, indices]` of `values` [batch, size] without a Gather."""

    def __init__(self, indices: Sequence[int], size: int) -> None:
        super().__init__()
        self._is_identity = list(indices) == list(range(size))
        runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
        self._slices = [slice(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
        self._is_dense = size * len(indices) <= _MAX_DENSE_WEIGHTS
        if self._is_dense:
            self._selection = make_constant_buffer(np.arange(size)[:, None] == np.array(indices))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if self._is_identity:
            return values
        if self._is_dense:
            return values @ self._selection
        return concat_columns([values[:, columns] for columns in self._slices])


class BlockDiagonal(nn.Module):
    """Multiplies each of the `block_count` blocks of its input's columns by one constant matrix."""

    def __init__(self, block: np.ndarray, block_count: int) -> None:
        super().__init__()
        self._is_dense = block.size * block_count**2 <= _MAX_DENSE_WEIGHTS
        self._weights = make_constant_buffer(
            np.kron(np.eye(block_count), block) if self._is_dense else block
        )
        self._block_size, self._output_size = len(block), block_count * block.shape[1]

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if self._is_dense:
            return values @ self._weights
        return (values.reshape(-1, self._block_size) @ self._weights).reshape(-1, self._output_size)


class BlockSelector(nn.Module):
    """Selects each row's block `index` [batch, 1] of `values` [batch, blocks * block_size]."""

    def __init__(self, block_count: int, block_size: int) -> None:
        super().__init__()
        self._shape = -1, block_count, block_size
        self._indices = make_constant_buffer(np.repeat(np.arange(block_count), block_size))

    def forward(self, values: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        selected = values * is_zero(index - self._indices)
        return selected.reshape(self._shape).sum(1, keepdim=True).reshape(-1, self._shape[-1])


class Quantizer(nn.Module):
    """Rounds every column to a multiple of its entry in `steps`, unless that is 0."""

    def __init__(self, steps: np.ndarray) -> None:
        super().__init__()
        self._is_identity = not steps.any()
        self._steps = make_constant_buffer(np.where(steps > 0, steps, _NEGLIGIBLE_STEP))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values if self._is_identity else (values / self._steps + 0.5).floor() * self._steps
