"""The classifier of clip features, and its cross-validation."""

import numpy as np
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier
from threadpoolctl import ThreadpoolController

from abcrl.humans.clip_encoder import EncodedClips
from abcrl.humans.folds import subsample_evenly

_TREE_COUNT = 50
_MIN_LEAF_SIZE = 4  # clips
_FEATURE_FRACTION = 0.3  # the share of the features that each split chooses among
_INVERSE_REGULARIZATION = 0.05  # the logistic regression's C
_THREAD_POOLS = ThreadpoolController()


class ClipClassifier:
    """Soft voting of extremely randomized trees and an L2-regularized logistic regression.

    The trees are fitted directly, because `ExtraTreesClassifier` spends most of its time on
    overhead at this size.
    """

    @_THREAD_POOLS.wrap(limits=1)  # BLAS threads only slow down matrices this small
    @sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    def __init__(self, features: list[np.ndarray]) -> None:
        """Fit on one [clips, features] for each class. Classes are subsampled to equal sizes."""
        class_size = min(map(len, features))
        inputs = np.concatenate([subsample_evenly(rows, class_size) for rows in features])
        labels = np.repeat(np.arange(len(features)), class_size)
        self._scaler = StandardScaler().fit(inputs)
        inputs = self._scale_features(inputs)
        self._linear = LogisticRegression(max_iter=1000).fit(inputs, labels)
        inputs, random_state = np.asfortranarray(inputs, np.float32), np.random.RandomState(0)
        self._trees = [
            ExtraTreeClassifier(
                min_samples_leaf=_MIN_LEAF_SIZE,
                max_features=_FEATURE_FRACTION,
                random_state=random_state,
            ).fit(inputs, labels, check_input=False)
            for _ in range(_TREE_COUNT)
        ]

    def predict_classes(self, features: np.ndarray) -> np.ndarray:
        """The class index [clips] of `features` [clips, features]."""
        inputs = np.ascontiguousarray(self._scale_features(features), np.float32)
        forest = np.mean([tree.tree_.predict(inputs) for tree in self._trees], axis=0)
        return (forest + self._linear.predict_proba(inputs)).argmax(axis=1)

    def _scale_features(self, features: np.ndarray) -> np.ndarray:
        # Scaling by sqrt(C) is equivalent to passing C, which scikit-learn 1.10 deprecates.
        return self._scaler.transform(features) * np.sqrt(_INVERSE_REGULARIZATION)


def cross_validate(
    classes: list[EncodedClips], splits: list[list[np.ndarray]]
) -> tuple[list[np.ndarray], list[ClipClassifier]]:
    """Return each class's out-of-fold accuracy [test clips], and each fold's classifier.

    `splits` has the folds of each class. The folds of a class with fewer of them are reused.
    """
    correct_counts, test_counts = (
        [np.zeros(len(clips.test_features)) for clips in classes] for _ in range(2)
    )
    classifiers = []
    for fold_index in range(max(map(len, splits))):
        folds = [split[fold_index % len(split)] for split in splits]
        classifiers.append(
            ClipClassifier(list(map(EncodedClips.get_train_features, classes, folds)))
        )
        for label, (clips, fold) in enumerate(zip(classes, folds, strict=True)):
            predictions = classifiers[-1].predict_classes(clips.test_features[fold])
            correct_counts[label][fold] += predictions == label
            test_counts[label][fold] += 1
    return list(map(np.divide, correct_counts, test_counts)), classifiers
