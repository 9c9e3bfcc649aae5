"""Cuts trajectories into clips, and computes one set of features for people and bots alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike
from abcrl.humans.clip_features import ClipFeature, compute_clip_features, select_paired_controls
from abcrl.humans.folds import ClipDataset
from abcrl.humans.observation_columns import ObservationColumn, ObservedTrajectory
from abcrl.humans.relation_features import RelationFeatures
from abcrl.specs.controls import build_controls

CLIP_SECONDS = 5
MIN_CLIP_COUNT = 12
_MIN_CLIP_LENGTH = 3  # decisions


class EncodedClips(NamedTuple):
    dataset: ClipDataset
    features: list[ClipFeature]  # describes the columns of the two matrices
    train_features: np.ndarray  # [training clips, features]
    test_features: np.ndarray  # [test clips, features]
    seconds: float  # the duration of a clip

    def get_train_features(self, fold: np.ndarray) -> np.ndarray:
        """The training clips for a classifier that is tested on `fold`."""
        return self.train_features[self.dataset.get_train_indices(fold)]


class ClipEncoder:
    """`references` select the features, where a game has too many controls or `columns` for all.

    The first is all the people's play, and any others are each person's.
    """

    def __init__(
        self,
        settings: HumanLike,
        action_spec: ActionSpec,
        clip_length: int,
        references: list[list[ObservedTrajectory]],
        columns: Sequence[ObservationColumn] = (),
    ) -> None:
        self._controls = build_controls(settings, action_spec)
        self._clip_length, self._seconds = clip_length, clip_length / settings.decision_rate
        datasets = [ClipDataset(trajectories, clip_length) for trajectories in references]
        samples = [dataset.get_clips(dataset.test_starts) for dataset in datasets]
        self._paired_names = select_paired_controls(self._controls, *samples[0][:2])
        samples = [clips for clips in samples if len(clips[0]) >= MIN_CLIP_COUNT]
        self._relations = (
            RelationFeatures(self._controls, columns, settings.decision_rate, samples)
            if columns and samples
            else None
        )

    def encode_clips(self, trajectories: list[ObservedTrajectory]) -> EncodedClips | None:
        """Return None if `trajectories` hold fewer than MIN_CLIP_COUNT clips."""
        if count_clips(trajectories, self._clip_length) < MIN_CLIP_COUNT:
            return None
        dataset = ClipDataset(trajectories, self._clip_length)
        clips = dataset.get_clips(np.append(dataset.train_starts, dataset.test_starts))
        features = compute_clip_features(self._controls, *clips[:2], self._paired_names)
        features += self._relations.compute_features(*clips) if self._relations else []
        matrix = np.column_stack([feature.values for feature in features])
        train_count = len(dataset.train_starts)
        return EncodedClips(
            dataset, features, matrix[:train_count], matrix[train_count:], self._seconds
        )


def count_clips(trajectories: list[ObservedTrajectory], clip_length: int) -> int:
    return sum(trajectory.actions.decision_count // clip_length for trajectory in trajectories)


def compute_clip_length(groups: Sequence[list[ObservedTrajectory]], decision_rate: float) -> int:
    """CLIP_SECONDS in decisions, or any group's length-weighted median episode if shorter."""
    clip_length = round(CLIP_SECONDS * decision_rate)
    for trajectories in filter(None, groups):
        lengths = np.sort([trajectory.actions.decision_count for trajectory in trajectories])
        median = lengths[np.searchsorted(lengths.cumsum(), lengths.sum() / 2)]
        clip_length = min(clip_length, int(median))
    return max(clip_length, _MIN_CLIP_LENGTH)
