"""The comparison of bots with the people's held-out blocks."""

import numpy as np
from benchmarks.pointing.bots import BotResult
from benchmarks.pointing.classifiers import compute_told_apart, fit_identifier, pool_clips
from benchmarks.pointing.features import compute_clip_features
from benchmarks.pointing.people import HELD_OUT_BLOCKS, TRAIN_BLOCKS, compute_score, read_blocks

SCORE_TOLERANCE, ABSOLUTE_SCORE_TOLERANCE = 0.2, 2.0

Columns = dict[str, np.ndarray]  # each metric's values [people]


class HumanReference:
    """The scores and clips of `people`, and the identifier that their training blocks fit."""

    def __init__(self, people: list[int]) -> None:
        self.people = people
        self.train_scores, self._train_clips = self._read_split(TRAIN_BLOCKS)
        self.held_out_scores, self._held_out_clips = self._read_split(HELD_OUT_BLOCKS)
        self._identifier = fit_identifier(self._train_clips)

    def measure_bots(self, results: dict[int, BotResult]) -> Columns:
        clips = {person: compute_clip_features(results[person].trajectories) for person in results}
        scores = np.array([results[person].score for person in self.people])
        return (
            self._measure_scores(scores)
            | self._measure_told_apart(clips)
            | self._measure_identified(clips)
        )

    def measure_identity(self, results: dict[int, BotResult]) -> dict[str, float]:
        """The means over people of two of `measure_bots`' columns, which need no new classifier."""
        clips = {person: compute_clip_features(results[person].trajectories) for person in results}
        return {
            "score": np.mean([result.score for result in results.values()]),
            "identified %": self._measure_identified(clips)["identified %"].mean(),
        }

    def measure_held_out_blocks(self) -> Columns:
        return {"score": self.held_out_scores} | self._measure_identified(self._held_out_clips)

    def measure_train_blocks(self) -> Columns:
        return self._measure_scores(self.train_scores) | self._measure_told_apart(self._train_clips)

    def measure_other_people(self) -> Columns:
        """Compare each person with the pooled training blocks of all the others."""
        return self._measure_told_apart(
            {
                person: pool_clips(
                    [clips for other, clips in self._train_clips.items() if other != person]
                )
                for person in self.people
            }
        )

    def measure_crowd(self, results: dict[int, BotResult]) -> float:
        """Told apart, in percent, of all bots from all people, which needs no personas."""
        clips = [compute_clip_features(result.trajectories) for result in results.values()]
        return self._compare_with_crowd(clips)

    def measure_train_crowd(self) -> float:
        return self._compare_with_crowd(list(self._train_clips.values()))

    def _compare_with_crowd(self, clip_arrays: list[np.ndarray]) -> float:
        """Every player is cut to one clip count, so that the two crowds have the same mixture."""
        crowds = [clip_arrays, list(self._held_out_clips.values())]
        clip_count = min(len(clips) for crowd in crowds for clips in crowd)
        return 100 * compute_told_apart(
            *(pool_clips([clips[:clip_count] for clips in crowd]) for crowd in crowds)
        )

    def _read_split(self, numbers: tuple[int, ...]) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        scores, clips = [], {}
        for person in self.people:
            blocks = read_blocks(person, numbers)
            scores.append(compute_score(blocks))
            clips[person] = compute_clip_features([block.trajectory for block in blocks])
        return np.array(scores), clips

    def _measure_scores(self, scores: np.ndarray) -> Columns:
        errors = abs(scores - self.held_out_scores)
        tolerances = np.maximum(SCORE_TOLERANCE * self.held_out_scores, ABSOLUTE_SCORE_TOLERANCE)
        return {
            "score": scores,
            "score error": errors,
            "score in tolerance %": 100.0 * (errors <= tolerances),
        }

    def _measure_told_apart(self, clips: dict[int, np.ndarray]) -> Columns:
        rates = [
            compute_told_apart(clips[person], self._held_out_clips[person])
            for person in self.people
        ]
        return {"told apart %": 100 * np.array(rates)}

    def _measure_identified(self, clips: dict[int, np.ndarray]) -> Columns:
        rates = [
            np.mean(self._identifier.predict(clips[person]) == person) for person in self.people
        ]
        return {"identified %": 100 * np.array(rates)}
