"""Cross-validation folds over clips, with no overlap between training and test data."""

import numpy as np

from abcrl.humans.observation_columns import ObservedTrajectory
from abcrl.specs.trajectories import concatenate_trajectories

_FOLD_COUNT = 6
_MAX_FOLD_FRACTION = 2 / 3  # a larger test fold would leave too little training data
_MAX_TEST_CLIPS = 720
_MAX_TRAIN_CLIPS = 1000
_MAX_TRAIN_OVERLAP = 6  # training clips per test clip; more add time and no information

# Continuous actions, discrete actions and observations, each [clips, decisions, n].
Clips = tuple[np.ndarray, np.ndarray, np.ndarray]


class ClipDataset:
    """The clips of one class. A clip is identified by its start row, and lies within one episode.

    Test clips never overlap; training clips may. `time_folds` splits the test clips into contiguous
    blocks, and `recording_folds` into whole recordings. If one recording holds most of the data,
    `recording_folds` is `time_folds`.
    """

    def __init__(self, observed: list[ObservedTrajectory], clip_length: int) -> None:
        names = dict.fromkeys(trajectory.actions.recording for trajectory in observed)
        recording_ids = {name: index for index, name in enumerate(names)}
        observed = sorted(observed, key=lambda entry: recording_ids[entry.actions.recording])
        self._trajectories = trajectories = [trajectory.actions for trajectory in observed]
        self._observations = [trajectory.observations for trajectory in observed]
        self._clip_length = clip_length
        ends = np.cumsum([trajectory.decision_count for trajectory in trajectories])
        starts = [
            np.arange(end - trajectory.decision_count, end - clip_length + 1)
            for trajectory, end in zip(trajectories, ends, strict=True)
        ]
        self.test_starts = subsample_evenly(
            np.concatenate([rows[::clip_length] for rows in starts]), _MAX_TEST_CLIPS
        )
        train_count = min(_MAX_TRAIN_CLIPS, _MAX_TRAIN_OVERLAP * len(self.test_starts))
        self.train_starts = subsample_evenly(np.concatenate(starts), train_count)
        recordings = np.array([recording_ids[trajectory.recording] for trajectory in trajectories])
        self.time_folds = np.array_split(np.arange(len(self.test_starts)), _FOLD_COUNT)
        test_recordings = recordings[np.searchsorted(ends, self.test_starts, side="right")]
        self.recording_folds = _split_by_recording(test_recordings) or self.time_folds

    def get_clips(self, starts: np.ndarray) -> Clips:
        rows = starts[:, None] + np.arange(self._clip_length)
        continuous, discrete, _ = concatenate_trajectories(self._trajectories)
        return continuous[rows], discrete[rows], np.concatenate(self._observations)[rows]

    def get_train_indices(self, fold: np.ndarray) -> np.ndarray:
        """Indices of the training clips at least one clip length from the test clips in `fold`."""
        first, last = self.test_starts[fold[[0, -1]]]
        gap = 2 * self._clip_length
        return np.flatnonzero(
            (self.train_starts <= first - gap) | (self.train_starts >= last + gap)
        )


def subsample_evenly(items: np.ndarray, max_count: int) -> np.ndarray:
    return items[np.linspace(0, len(items) - 1, min(max_count, len(items))).astype(int)]


def _split_by_recording(recording_ids: np.ndarray) -> list[np.ndarray]:
    """Folds of whole recordings, or [] if unbalanced. `recording_ids` [test clips] is sorted."""
    indices, boundaries = np.arange(len(recording_ids)), np.flatnonzero(np.diff(recording_ids)) + 1
    if len(boundaries):
        targets = np.arange(1, _FOLD_COUNT) * len(indices) / _FOLD_COUNT
        folds = np.split(
            indices, np.unique(boundaries[abs(boundaries - targets[:, None]).argmin(axis=1)])
        )
        if max(map(len, folds)) <= _MAX_FOLD_FRACTION * len(indices):
            return folds
    return []
