"""The rows of the actor's output layer, before a distribution selects and orders them."""

import numpy as np
from mlagents_envs.base_env import ActionSpec

# The outputs of an axis that ML-Agents' Gaussian does not have, in row order.
MIXTURE_OUTPUTS = ("rest_logit", "step_logit", "step_offset", "step_log_sigma")


class OutputLayout:
    """Every axis's mean and log SD, every branch's logits, MIXTURE_OUTPUTS, and a row of zeros."""

    def __init__(self, action_spec: ActionSpec) -> None:
        axis_count = action_spec.continuous_size
        self.branch_starts = np.cumsum([0, *action_spec.discrete_branches])  # in an action mask
        self.first_logit_row = 2 * axis_count
        first_mixture_row = self.first_logit_row + int(self.branch_starts[-1])
        self._first_rows = {"mean": 0, "log_sigma": axis_count} | {
            name: first_mixture_row + index * axis_count
            for index, name in enumerate(MIXTURE_OUTPUTS)
        }
        self.zero_row = first_mixture_row + len(MIXTURE_OUTPUTS) * axis_count

    def get_axis_rows(self, axes: list[int], *names: str) -> list[int]:
        """The rows of the outputs `names` of `axes`, grouped by output."""
        return [self._first_rows[name] + axis for name in names for axis in axes]
