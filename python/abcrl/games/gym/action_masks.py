"""The action masks that a Gymnasium game reports, as `info["action_mask"]`."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Dict, MultiBinary, MultiDiscrete, Tuple

from abcrl.errors import InputError
from abcrl.games.gym.spaces import get_branch_sizes

MASK_KEY = "action_mask"


class ActionMaskReader:
    """Converts Gymnasium's masks (1 allows an action) to ML-Agents' (True forbids it).

    A mask has the form that `action_space.sample(mask)` takes, or is one flat array with an entry
    for every action of every branch.
    """

    def __init__(self, env_id: str, action_space: Space, env_count: int) -> None:
        self._env_id, self._space, self._env_count = env_id, action_space, env_count
        self._branch_sizes = get_branch_sizes(action_space)
        edges = itertools.accumulate(self._branch_sizes, initial=0)
        self._branch_columns = list(itertools.starmap(slice, itertools.pairwise(edges)))

    def read_masks(self, info: Mapping[str, Any]) -> list[np.ndarray] | None:
        """A new bool array [envs, actions] per branch, from the `info` of a vector environment.

        None if `info` has no mask, or if the action space has no branch.
        """
        if info.get(MASK_KEY) is None or not self._branch_sizes:
            return None
        try:
            allowed = _read_entry(self._space, info, MASK_KEY, self._env_count)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"gym:{self._env_id}: info['{MASK_KEY}'] does not fit the action space "
                f"{self._space}: {error}. Give what action_space.sample(mask) takes, or one array "
                f"of {sum(self._branch_sizes)} entries: 1 for an allowed action, and 0 otherwise."
            ) from error
        return [~allowed[:, columns] for columns in self._branch_columns]

    def check_masks(self, masks: list[np.ndarray], agent_ids: np.ndarray) -> None:
        """Raise `InputError` if an agent that must decide has no allowed action in a branch."""
        for branch, mask in enumerate(masks):
            if len(blocked_ids := agent_ids[mask.all(axis=1)]):
                raise InputError(
                    f"gym:{self._env_id}, agent {blocked_ids[0]}: info['{MASK_KEY}'] allows no "
                    f"action in branch {branch}. Allow at least one, or end the episode."
                )


def _read_entry(space: Space, info: Mapping[str, Any], key: str, row_count: int) -> np.ndarray:
    """`info[key]`, flattened. Gymnasium marks in `_KEY` the sub-environments that reported it."""
    is_reported = np.asarray(info.get(f"_{key}", True), bool).reshape(-1, 1)
    return _flatten_mask(space, info.get(key), row_count) | ~is_reported


def _flatten_mask(space: Any, mask: Any, row_count: int) -> np.ndarray:
    """The allowed actions of all of `space`'s branches: bool [row_count, actions]."""
    action_count = sum(get_branch_sizes(space))
    if mask is None or not action_count:
        return np.ones((row_count, action_count), bool)
    if isinstance(mask, np.ndarray) and mask.dtype == object:  # how Gymnasium batches non-arrays
        return np.vstack([_flatten_mask(space, row, 1) for row in mask])
    if isinstance(space, Dict) and isinstance(mask, Mapping):
        if unknown_keys := {key for key in mask if key[:1] != "_"} - space.keys():
            raise ValueError(f"the space has no key {min(unknown_keys)!r}")
        return np.hstack([_read_entry(space[key], mask, key, row_count) for key in space])
    is_nested = isinstance(mask, tuple | list) and not all(map(np.isscalar, mask))
    if is_nested and isinstance(space, Tuple):
        parts = zip(space, mask, strict=True)
        return np.hstack([_flatten_mask(subspace, part, row_count) for subspace, part in parts])
    if is_nested and isinstance(space, MultiDiscrete):
        parts = zip((space[index] for index in range(len(space.nvec))), mask, strict=True)
        return np.hstack([_flatten_mask(subspace, part, row_count) for subspace, part in parts])

    values = np.asarray(mask, np.float32).reshape(row_count, -1)
    is_per_bit = isinstance(space, MultiBinary) and 2 * values.shape[1] == action_count
    if not is_per_bit and values.shape[1] != action_count:
        raise ValueError(f"it has {values.shape[1]} entries for {action_count} actions")
    is_valid = (values == 0) | (values == 1) | (is_per_bit & (values == 2))
    if not is_valid.all():
        raise ValueError(f"it contains {values[~is_valid][0]:g}")
    if is_per_bit:  # in MultiBinary.sample, 0 and 1 fix a bit at that value, and 2 leaves it free
        return np.stack([values != 1, values != 0], axis=-1).reshape(row_count, -1)
    return values == 1
