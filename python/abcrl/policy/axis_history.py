"""The part of the action history that describes continuous actions."""

import numpy as np
import torch
from torch import nn

from abcrl.policy.distribution import CONTINUOUS_RANGE
from abcrl.policy.tensor_ops import concat_columns, split_columns

_TRACE_SECONDS = 0.3  # the time constant of the moving averages
_REST_TOLERANCE = 1e-4


class AxisHistory(nn.Module):
    """Every axis's last action as a signed square root, which resolves small actions.

    Imitating a person takes more, so with `is_detailed` there follow moving averages of that and of
    whether the axis is active, the signed square root of the last change, and the last action
    itself.
    """

    def __init__(self, axes: list[int], rate: float, is_detailed: bool) -> None:
        super().__init__()
        self._axis_count, self._is_detailed = len(axes), is_detailed
        names = (
            ("last", "average", "activity", "change", "value last") if is_detailed else ("last",)
        )
        self.labels = [f"axis {axis} {name}" for name in names for axis in axes]
        self._decay = float(np.exp(-1 / rate / _TRACE_SECONDS))

    def get_previous(self, history: torch.Tensor) -> torch.Tensor:
        """The last action [batch, axes], on the scale of CONTINUOUS_RANGE."""
        root = self._split_history(history)[0]
        return root * root.abs() * CONTINUOUS_RANGE

    def update_history(self, history: torch.Tensor, values: torch.Tensor) -> list[torch.Tensor]:
        """`values` [batch, axes] are within ±1."""
        root = _compute_signed_root(values)
        if not self._is_detailed:
            return [root]
        _, averages, _ = split_columns(history, np.multiply([1, 2, 2], self._axis_count).tolist())
        latest = concat_columns([root, (values.abs() > _REST_TOLERANCE).float()])
        change = values - self.get_previous(history) * (1 / CONTINUOUS_RANGE)
        return [
            root,
            latest + (averages - latest) * self._decay,
            _compute_signed_root(change) * CONTINUOUS_RANGE,
            values * CONTINUOUS_RANGE,
        ]

    def _split_history(self, history: torch.Tensor) -> list[torch.Tensor]:
        return split_columns(history, [self._axis_count, len(self.labels) - self._axis_count])


def _compute_signed_root(values: torch.Tensor) -> torch.Tensor:
    return values / (values.abs() + 1e-12).sqrt()
