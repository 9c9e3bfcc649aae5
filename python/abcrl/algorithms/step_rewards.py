"""Array operations for the rewards and discounts of a rollout's steps.

Arrays are [rows], and describe the step that starts at the row. `groupmates` is [rows, max
groupmates], padded with -1.
"""

import numpy as np

from abcrl.rollout.buffer import Rollout
from abcrl.specs.conditioning import ConditioningSpec


def sum_over_group(values: np.ndarray, rollout: Rollout, groupmates: np.ndarray) -> np.ndarray:
    """Every row's value plus its groupmates' values. A row that starts no step contributes 0."""
    padded = np.append(values * (rollout.next_index >= 0), np.float32(0))  # index -1 reads this 0
    return padded[:-1] + padded[groupmates].sum(axis=1)


def find_nonterminal_steps(rollout: Rollout, groupmates: np.ndarray) -> np.ndarray:
    """False where the step terminates the episode; True if it is truncated or the group goes on."""
    batch = rollout.batch
    has_active_groupmate = ((groupmates >= 0) & ~batch.done[groupmates]).any(axis=1)
    return ~(batch.done & ~batch.truncated & ~has_active_groupmate)[rollout.next_index]


def center_by_dial_level(costs: np.ndarray, rollout: Rollout) -> np.ndarray:
    """`costs` minus their mean at the row's dial level, so ending an episode avoids no cost."""
    level = ConditioningSpec.get_dial_index(rollout.batch.conditioning)
    is_step = rollout.next_index >= 0
    means = np.bincount(level, costs * is_step) / np.bincount(level, is_step).clip(1)
    return costs - means[level]
