"""Differences between two versions of a game's actions, which change only at the end."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.specs.controls import Control


def intersect_action_specs(first: ActionSpec, second: ActionSpec) -> ActionSpec:
    """The axes, branches and actions that both have."""
    return ActionSpec(
        int(min(first.continuous_size, second.continuous_size)),
        tuple(map(int, map(min, first.discrete_branches, second.discrete_branches))),
    )


def is_plausible_patch(old: ActionSpec, current: ActionSpec) -> bool:
    """Whether `current` keeps enough of `old` to be the same game. Adding alone always does.

    Removing must leave at least half of the axes and branches. Doing both must leave over half of
    them unchanged, which rules out reordered branches, and keys replaced by axes.
    """
    shared = intersect_action_specs(old, current)
    if shared == old:
        return True
    old_count = old.continuous_size + old.discrete_size
    if shared == current:
        return 2 * (shared.continuous_size + shared.discrete_size) >= old_count
    sizes = zip(old.discrete_branches, current.discrete_branches, strict=False)
    return 2 * (shared.continuous_size + sum(before == now for before, now in sizes)) > old_count


def describe_action_changes(
    old: ActionSpec, current: ActionSpec, controls: Sequence[Control] = ()
) -> list[str]:
    """One phrase per change, with the names that the config gives to the current `controls`."""
    names: dict[str, str] = {}
    for control in controls:
        keys = [f"continuous action {axis}" for axis in control.axes]
        if not control.name.startswith(("branch_", "continuous_")):
            names |= dict.fromkeys(keys or [f"branch {control.branch}"], f" ({control.name})")
    axis_counts = old.continuous_size, current.continuous_size
    verb = "is new" if current.continuous_size > old.continuous_size else "is gone"
    changes = {f"continuous action {axis}": verb for axis in range(*sorted(axis_counts))}
    sizes = zip_longest(old.discrete_branches, current.discrete_branches)
    for branch, (before, now) in enumerate(sizes):
        if before is None or now is None:
            changes[f"branch {branch}"] = "is gone" if now is None else "is new"
        elif before != now:
            verb = "grew" if now > before else "shrank"
            changes[f"branch {branch}"] = f"{verb} from {before} actions to {now}"
    return [f"{key}{names.get(key, '')} {change}" for key, change in changes.items()]


def convert_actions(
    continuous: np.ndarray, discrete: np.ndarray, current: ActionSpec, rest_actions: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Fit old actions [rows, n] to `current`. New controls and removed actions become rest."""
    continuous = continuous[:, : current.continuous_size]
    continuous = np.pad(continuous, ((0, 0), (0, current.continuous_size - continuous.shape[1])))
    kept = discrete[:, : current.discrete_size]
    converted = np.tile(np.array(rest_actions, discrete.dtype), (len(discrete), 1))
    is_valid = kept < np.array(current.discrete_branches[: kept.shape[1]])
    np.copyto(converted[:, : kept.shape[1]], kept, where=is_valid)
    return continuous, converted


def convert_action_masks(masks: np.ndarray, old: ActionSpec, current: ActionSpec) -> np.ndarray:
    """Fit `masks` [rows, actions of all old branches] to `current`. New actions are allowed."""
    converted = np.ones((len(masks), sum(current.discrete_branches)), masks.dtype)
    old_start = start = 0
    for old_size, size in zip(old.discrete_branches, current.discrete_branches, strict=False):
        count = min(old_size, size)
        converted[:, start : start + count] = masks[:, old_start : old_start + count]
        old_start, start = old_start + old_size, start + size
    return converted


def restrict_actions(
    continuous: np.ndarray, discrete: np.ndarray, kept: ActionSpec, rest_actions: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The actions [rows, n], with rest in place of those that `kept` lacks."""
    sizes = np.pad(
        np.array(kept.discrete_branches, int), (0, len(rest_actions) - kept.discrete_size)
    )
    return (
        np.where(np.arange(continuous.shape[1]) < kept.continuous_size, continuous, np.float32(0)),
        np.where(discrete < sizes, discrete, np.array(rest_actions, discrete.dtype)),
    )


def make_action_mask(
    kept: ActionSpec, current: ActionSpec, rest_actions: Sequence[int]
) -> np.ndarray:
    """True [actions of all `current` branches] for those that `restrict_actions` can return."""
    sizes = zip_longest(current.discrete_branches, kept.discrete_branches, fillvalue=0)
    return np.array(
        [
            action < kept_size or action == rest
            for (size, kept_size), rest in zip(sizes, rest_actions, strict=True)
            for action in range(size)
        ],
        bool,
    )


def allow_actions(action_mask: np.ndarray, discrete: np.ndarray, spec: ActionSpec) -> np.ndarray:
    """A copy of `action_mask` [rows, options] that allows each row's `discrete` actions."""
    allowed, branch_starts = action_mask.copy(), np.cumsum([0, *spec.discrete_branches])[:-1]
    np.put_along_axis(allowed, discrete + branch_starts, 1, axis=1)
    return allowed
