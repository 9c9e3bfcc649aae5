"""Converts an actor of checkpoint formats 3 to 5, whose axes had 25 bins, multiplied by a prior.

Its Gaussian becomes the absolute component of the mixture. That keeps its score, and further
training restores the calm that the prior gave.
"""

from mlagents_envs.base_env import ActionSpec

from abcrl.policy.action_head import make_lag_labels
from abcrl.policy.actor import CONDITIONING_SCALES, DIAL_CENTERS, Actor
from abcrl.policy.discrete_branch import make_branch_labels
from abcrl.policy.turn_history import TurnHistory
from abcrl.training.network_shape import StateDict

# The prior was refitted by every run, so these weights were never loaded.
_PRIOR_PREFIXES = ("action_head.", "hands.")
_FIRST_BIAS_KEYS = [
    f"network_body._body_endoder.{name}.0.bias" for name in ("seq_layers", "layers")
]
_TYPICAL_ACTIVITY = 0.7  # the share of time that an axis is off rest, which is no longer an input


def make_binned_history_labels(
    action_spec: ActionSpec, regularized: list[int], size: int
) -> list[str]:
    """The labels of a history of `size` columns, given the indices of the `regularized` actions."""
    axis_count, sizes = action_spec
    axes = [index for index in regularized if index < axis_count]
    branches = [index - axis_count for index in regularized if 0 <= index - axis_count < len(sizes)]
    labels = [f"axis {axis} {name}" for name in ("last", "average", "activity") for axis in axes]
    labels += make_branch_labels(branches, max((sizes[branch] for branch in branches), default=0))
    return [*TurnHistory.labels, *labels, *make_lag_labels(labels, size)][:size]


def migrate_binned_policy(weights: StateDict, labels: list[str], actor: Actor) -> StateDict:
    """`weights`, whose history has `labels`, for `actor`."""
    weights = {
        key: value.clone() for key, value in weights.items() if not key.startswith(_PRIOR_PREFIXES)
    }
    bias = next(weights[key] for key in _FIRST_BIAS_KEYS if key in weights)
    for row, scale, center in zip(
        weights.get("from_setting", []), CONDITIONING_SCALES, DIAL_CENTERS, strict=False
    ):
        bias += row * scale * center  # the dial's features were not centered
    for label, row in zip(labels, weights.get("from_history", []), strict=True):
        if label.endswith(" activity") and label not in actor.action_head.history_labels:
            bias += _TYPICAL_ACTIVITY * row
    return weights
