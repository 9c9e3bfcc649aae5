"""The benchmark's two measures, which share no code with `abcrl evaluate`'s classifier.

Both are extra trees on `features.py`. Every array of clips is [clips, features], in order of time.
"""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

FOLD_COUNT, TREE_COUNT, IDENTIFIER_TREE_COUNT = 5, 100, 300


def split_folds(clip_count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return (train, test) indices. A test set is a contiguous range of clips.

    Its training set omits the clip on either side, so no training clip adjoins a test clip.
    """
    indices = np.arange(clip_count)
    return [
        (indices[(indices < test[0] - 1) | (indices > test[-1] + 1)], test)
        for test in np.array_split(indices, FOLD_COUNT)
    ]


def compute_told_apart(first: np.ndarray, second: np.ndarray) -> float:
    """The cross-validated balanced accuracy of a classifier of `first` against `second`.

    The longer array is subsampled to the length of the shorter, so that chance is 0.5. A fixed
    stride would select the same parts of every episode, so the subsample is random.
    """
    clip_count = min(len(first), len(second))
    rng = np.random.default_rng(0)
    samples = [
        clips[np.sort(rng.permutation(len(clips))[:clip_count])] for clips in (first, second)
    ]
    pairs = np.stack(samples, 1)
    correct_count = 0
    for train, test in split_folds(clip_count):
        classifier = ExtraTreesClassifier(TREE_COUNT, random_state=0)
        classifier.fit(np.concatenate(pairs[train]), np.tile([0, 1], len(train)))
        predictions = classifier.predict(np.concatenate(pairs[test]))
        correct_count += (predictions == np.tile([0, 1], len(test))).sum()
    return correct_count / (2 * clip_count)


def pool_clips(clip_arrays: list[np.ndarray]) -> np.ndarray:
    """Merge several players' clips by relative time, so that each fold has part of each player."""
    times = np.concatenate([(np.arange(len(clips)) + 0.5) / len(clips) for clips in clip_arrays])
    return np.concatenate(clip_arrays)[np.argsort(times, kind="stable")]


def fit_identifier(clips_by_person: dict[int, np.ndarray]) -> ExtraTreesClassifier:
    """Fit a classifier that predicts the person of a clip."""
    labels = np.repeat(list(clips_by_person), [len(clips) for clips in clips_by_person.values()])
    classifier = ExtraTreesClassifier(
        IDENTIFIER_TREE_COUNT, class_weight="balanced", random_state=0
    )
    return classifier.fit(np.concatenate(list(clips_by_person.values())), labels)
