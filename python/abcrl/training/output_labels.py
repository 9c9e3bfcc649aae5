"""Labels for the rows of the actor's output layers, by which they are matched after a patch."""

from typing import NamedTuple

from torch import Tensor

from abcrl.policy.action_head import ActionHead
from abcrl.policy.output_layout import MIXTURE_OUTPUTS, OutputLayout
from abcrl.training.network_shape import StateDict
from abcrl.training.saved_policy import read_action_spec

MODE_LOGIT = "mode"


class OutputRow(NamedTuple):
    """Views into a state dict. In `to_modes`, both have a leading axis of modes."""

    weight: Tensor  # [hidden units]
    bias: Tensor  # a scalar


def make_axis_label(axis: int, output: str) -> str:
    return f"axis {axis} {output}"


def make_logit_label(branch: int, action: int) -> str:
    return f"branch {branch} action {action}"


def get_mode_output_labels(head: ActionHead) -> list[str]:
    """The label of each row of one mode in `to_modes`; "" for padding. Empty with one mode."""
    if head.mode_count == 1:
        return []
    layout, axes = OutputLayout(head.action_spec), head.regularized_axes
    labels = {
        row: make_axis_label(axis, output)
        for output in ("mean", "log_sigma", *MIXTURE_OUTPUTS)
        for axis, row in zip(axes, layout.get_axis_rows(axes, output), strict=True)
    }
    for branch in head.regularized_branches:
        first_row = layout.first_logit_row + int(layout.branch_starts[branch])
        for action in range(head.action_spec.discrete_branches[branch]):
            labels[first_row + action] = make_logit_label(branch, action)
    rows = head.output_rows[head.mode_count : head.regularized_output_count]
    return [labels.pop(row, "") for row in rows[: len(rows) // head.mode_count]]


def get_output_rows(weights: StateDict) -> dict[str, OutputRow]:
    """The outputs that all modes share. A row whose weight the policy lacks gets zeros."""
    rows, prefix = {}, "action_model._continuous_distribution."
    if (means := weights.get(f"{prefix}mu.weight")) is not None:
        count, size = means.shape
        layers = {
            "mean": (means, weights[f"{prefix}mu.bias"]),
            "log_sigma": (weights.get("to_log_sigma", 0 * means), weights[f"{prefix}log_sigma"][0]),
        }
        if (biases := weights.get("to_mixture.bias")) is not None:
            matrix = weights.get("to_mixture.weight", biases.new_zeros(len(biases), size))
            blocks = zip(matrix.split(count), biases.split(count), strict=True)
            layers |= dict(zip(MIXTURE_OUTPUTS, blocks, strict=True))
        for output, (weight, bias) in layers.items():
            for axis in range(count):
                rows[make_axis_label(axis, output)] = OutputRow(weight[axis], bias[axis])
    for branch, size in enumerate(read_action_spec(weights).discrete_branches):
        prefix = f"action_model._discrete_distribution.branches.{branch}."
        weight, bias = weights[f"{prefix}weight"], weights[f"{prefix}bias"]
        for action in range(size):
            rows[make_logit_label(branch, action)] = OutputRow(weight[action], bias[action])
    return rows


def get_mode_rows(weights: StateDict, labels: list[str]) -> dict[str, OutputRow]:
    """What each mode adds to the outputs `labels`, and under MODE_LOGIT the modes' own logits."""
    if not labels:
        return {}
    weight, bias = weights["to_modes.weight"], weights["to_modes.bias"]
    count = len(bias) // (1 + len(labels))
    slices = {MODE_LOGIT: slice(count)} | {
        label: slice(count + index, None, len(labels))
        for index, label in enumerate(labels)
        if label
    }
    return {label: OutputRow(weight[rows], bias[rows]) for label, rows in slices.items()}
