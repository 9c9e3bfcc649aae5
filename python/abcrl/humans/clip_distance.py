"""A graded distance between two sets of clips, which does not saturate as an accuracy does.

It is the energy distance (Székely and Rizzo, 2013) between the clips' feature vectors, divided by
the mean distance between two of the people's clips.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from abcrl.humans.clip_encoder import EncodedClips

_MIN_SD = 1e-6
_CONSTANT_FEATURE_SCALE = 0.01  # for a feature that the people never vary: 1 decision in 100


class ClipDistance(NamedTuple):
    """The field names are keys of `abcrl evaluate --json`."""

    mean: float  # 0 for play with the people's distribution; it has no upper bound
    low: float  # bounds of the 95% confidence interval
    high: float


def compute_clip_distance(people: EncodedClips, other: EncodedClips) -> ClipDistance:
    """The interval is a jackknife that omits one contiguous block of either side at a time."""
    mean, sd = people.train_features.mean(axis=0), people.train_features.std(axis=0)
    scale = np.where(sd > _MIN_SD, sd, _CONSTANT_FEATURE_SCALE)
    # arcsinh is logarithmic in the tails, so no feature with a tiny SD outweighs all the others.
    first, second = (np.arcsinh((clips.test_features - mean) / scale) for clips in (people, other))
    between, within_first, within_second = (
        cdist(*pair) for pair in ((first, second), (first, first), (second, second))
    )
    unit = _compute_pair_mean(within_first, np.ones(len(first))) or 1.0

    def estimate_distance(first_mask: np.ndarray, second_mask: np.ndarray) -> float:
        cross = first_mask @ between @ second_mask / (first_mask.sum() * second_mask.sum())
        within = _compute_pair_mean(within_first, first_mask)
        return (2 * cross - within - _compute_pair_mean(within_second, second_mask)) / unit

    all_first, all_second = np.ones(len(first)), np.ones(len(second))
    replicates = [
        [estimate_distance(mask, all_second) for mask in _build_jackknife_masks(people)],
        [estimate_distance(all_first, mask) for mask in _build_jackknife_masks(other)],
    ]
    degrees = len(replicates[0]) - 1
    margin = stats.t.ppf(0.975, degrees) * np.sqrt(degrees * np.var(replicates, axis=1).sum())
    distance = estimate_distance(all_first, all_second)
    return ClipDistance(*(max(0.0, float(distance + offset)) for offset in (0, -margin, margin)))


def _compute_pair_mean(distances: np.ndarray, mask: np.ndarray) -> float:
    """The mean of `distances` [clips, clips] over pairs of different clips where `mask` is 1."""
    return float(mask @ distances @ mask / (mask.sum() * (mask.sum() - 1)))


def _build_jackknife_masks(clips: EncodedClips) -> list[np.ndarray]:
    indices = np.arange(len(clips.test_features))
    return [np.isin(indices, fold, invert=True).astype(float) for fold in clips.dataset.time_folds]
