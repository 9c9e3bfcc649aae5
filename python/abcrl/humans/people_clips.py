"""Compares play with each of several people: told apart, distance, and identification."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np

from abcrl.humans.classifier_test import ClassifierTestResult, classify_clips
from abcrl.humans.clip_classifier import ClipClassifier, cross_validate
from abcrl.humans.clip_distance import ClipDistance, compute_clip_distance
from abcrl.humans.clip_encoder import ClipEncoder, EncodedClips
from abcrl.humans.observation_columns import ObservedTrajectory, group_by_recording

TrajectoriesByPersona = Mapping[str, list[ObservedTrajectory]]


class ClipComparison(NamedTuple):
    test: ClassifierTestResult
    distance: ClipDistance

    def as_dict(self) -> dict[str, Any]:
        test_fields = self.test._asdict()
        return {
            "told_apart": {"mean": test_fields.pop("told_apart")} | test_fields,
            "human_distance": self.distance._asdict(),
        }


def compare_clips(
    people: EncodedClips | None, other: EncodedClips | None, *, quick: bool = True
) -> ClipComparison | None:
    """Return None if either side has too few clips. `quick` is as in `classify_clips`."""
    if people is None or other is None:
        return None
    test = classify_clips(people, other, quick=quick)
    return ClipComparison(test, compute_clip_distance(people, other))


class PeopleClips:
    """The clips of each person, and of groups of them, at the clip length of one `encoder`."""

    def __init__(self, people: TrajectoriesByPersona, encoder: ClipEncoder) -> None:
        self._people, self.encoder = people, encoder
        self._clips: dict[tuple[str, ...], EncodedClips | None] = {}

    def get_clips(self, names: Iterable[str]) -> EncodedClips | None:
        key = tuple(names)
        if key not in self._clips:
            pooled = pool_trajectories({name: self._people[name] for name in key})
            self._clips[key] = self.encoder.encode_clips(pooled)
        return self._clips[key]

    def compare_with_others(self, name: str) -> ClipComparison | None:
        others = pool_trajectories({key: self._people[key] for key in self._people if key != name})
        return compare_clips(self.get_clips([name]), self.encoder.encode_clips(others))

    def compare_with_self(self, trajectories: list[ObservedTrajectory]) -> ClipComparison | None:
        """Compare alternate recordings of one person, or else the halves of their play."""
        recordings = group_by_recording(trajectories)
        alternate = [list(chain(*recordings[start::2])) for start in (0, 1)]
        for parts in (alternate, _split_in_half(trajectories)):
            if comparison := compare_clips(*map(self.encoder.encode_clips, parts)):
                return comparison
        return None

    @property
    def identification_rates(self) -> dict[str, float]:
        """The share of each person's out-of-fold clips that is attributed to that person."""
        return self._identification[0]

    def identify_clips(self, clips: EncodedClips | None) -> dict[str, float]:
        """The share of `clips` attributed to each person, by classifiers that saw only people."""
        rates, classifiers = self._identification
        if clips is None or not classifiers:
            return {}
        labels = np.concatenate(
            [model.predict_classes(clips.test_features) for model in classifiers]
        )
        return {name: float(np.mean(labels == label)) for label, name in enumerate(rates)}

    @cached_property
    def _identification(self) -> tuple[dict[str, float], list[ClipClassifier]]:
        """Both parts are empty unless two or more people have enough clips."""
        classes = {name: clips for name in self._people if (clips := self.get_clips([name]))}
        if len(classes) < 2:
            return {}, []
        splits = [clips.dataset.recording_folds for clips in classes.values()]
        correct, classifiers = cross_validate(list(classes.values()), splits)
        rates = [float(outcomes.mean()) for outcomes in correct]
        return dict(zip(classes, rates, strict=True)), classifiers


def pool_trajectories(people: TrajectoriesByPersona) -> list[ObservedTrajectory]:
    """Every person's first recording, then every second one, so that a fold omits no whole person.

    Recordings are renumbered, because those of different people may have the same name.
    """
    rounds = zip_longest(*map(group_by_recording, people.values()), fillvalue=[])
    return [
        trajectory._replace(actions=trajectory.actions._replace(recording=str(index)))
        for index, recording in enumerate(chain(*rounds))
        for trajectory in recording
    ]


def _split_in_half(trajectories: list[ObservedTrajectory]) -> list[list[ObservedTrajectory]]:
    """The first and the second half of the decisions. Trajectories in them may be empty."""
    remaining = sum(trajectory.actions.decision_count for trajectory in trajectories) // 2
    first, second = [], []
    for trajectory in trajectories:
        first.append(trajectory.slice_decisions(slice(remaining)))
        second.append(trajectory.slice_decisions(slice(remaining, None)))
        remaining = max(0, remaining - trajectory.actions.decision_count)
    return [first, second]
