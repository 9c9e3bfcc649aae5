"""Compares evaluation results with people's recordings, pooled and for each persona."""

from collections.abc import Callable

import numpy as np

from abcrl.humans.clip_encoder import MIN_CLIP_COUNT, ClipEncoder, compute_clip_length, count_clips
from abcrl.humans.held_out import HumanPlay
from abcrl.humans.observation_columns import ObservedTrajectory
from abcrl.humans.observation_differences import compute_observation_differences
from abcrl.humans.people_clips import PeopleClips, compare_clips, pool_trajectories
from abcrl.humans.positions import compute_occupancy_map, find_position_columns
from abcrl.play.episodes import Episodes
from abcrl.reports.human_figures import ObservationComparison, PersonaComparison, PlayFigures
from abcrl.reports.intervals import Estimate
from abcrl.reports.result import BrainResult

_MAX_DIFFERENCE_COUNT = 6


class HumanComparer:
    """Measures the results of one behavior against `humans.held_out`, which must not be empty."""

    def __init__(self, humans: HumanPlay) -> None:
        self._humans = humans
        self._pooled = pool_trajectories(humans.held_out)
        self._position_indices = find_position_columns(humans.columns, self._pooled)
        self._clips_by_length: dict[int, PeopleClips] = {}
        self._baselines: dict[str, tuple[PlayFigures, PlayFigures | None]] = {}

    def compare_results(
        self, results: list[BrainResult], progress: Callable[[str], object]
    ) -> None:
        """Set the figures of `results`. The dial grid gets the quick test, and the skill's none.

        A brain is compared with the people whom it plays. One that plays none of them is compared
        with those whom the other brains play, or else with everyone.
        """
        played = [
            [name for name in self._humans.held_out if name in result.results_by_persona]
            for result in results
        ]
        all_names = [name for name in self._humans.held_out if any(name in row for row in played)]
        all_names = all_names or list(self._humans.held_out)
        for result, names in zip(results, played, strict=True):
            progress(f"{result.name} to the classifier")
            result.compared_personas = names or all_names
            for grid_result in dict.fromkeys([result, *result.results_by_dial.values()]):
                self._compare_pooled(grid_result, names or all_names, grid_result is not result)
            for name in all_names:
                progress(f"{result.name} to the classifier, against {name}")
                result.personas[name] = self._compare_persona(result, name)

    def _compare_pooled(self, result: BrainResult, names: list[str], quick: bool) -> None:
        trajectories = self._get_trajectories(result.episodes)
        people = self._get_people_clips(trajectories)
        result.clip_comparison = compare_clips(
            people.get_clips(names), people.encoder.encode_clips(trajectories), quick=quick
        )
        result.observations = self._compare_observations(result.episodes, names)

    def _compare_persona(self, result: BrainResult, name: str) -> PersonaComparison:
        played = result.results_by_persona.get(name, result)
        trajectories = self._get_trajectories(played.episodes)
        people = self._get_people_clips(trajectories)
        clips = people.encoder.encode_clips(trajectories)
        if played is result and result.compared_personas == [name]:
            comparison = result.clip_comparison
        else:
            comparison = compare_clips(people.get_clips([name]), clips)
        taken_for = people.identify_clips(clips)
        if name not in self._baselines:
            self._baselines[name] = self._measure_baselines(name)
        return PersonaComparison(
            PlayFigures(played.metrics["score"].value, comparison, taken_for.get(name)),
            *self._baselines[name],
            name in result.results_by_persona,
            taken_for,
            self._compare_observations(played.episodes, [name]),
        )

    def _measure_baselines(self, name: str) -> tuple[PlayFigures, PlayFigures | None]:
        """The person against themselves, and the other people against the person."""
        people, humans = self._get_people_clips([]), self._humans
        # No bot takes part, so the recordings that training saw are usable too.
        own = people.compare_with_self(humans.trajectories[name])
        person = PlayFigures(self._get_score([name]), own, people.identification_rates.get(name))
        if other_names := [other for other in humans.held_out if other != name]:
            others = people.compare_with_others(name)
            return person, PlayFigures(self._get_score(other_names), others, None)
        return person, None

    def _compare_observations(
        self, episodes: Episodes, names: list[str]
    ) -> ObservationComparison | None:
        columns, indices = self._humans.columns, self._position_indices
        if not episodes.trajectories:
            return None
        people = np.concatenate(
            [entry.observations for name in names for entry in self._humans.held_out[name]]
        )
        bot = np.concatenate(episodes.observations)[:, self._humans.column_indices]
        differences = compute_observation_differences(columns, people, bot)[:_MAX_DIFFERENCE_COUNT]
        positions = self._humans.positions
        recorded = [positions[name] for name in names if name in positions]
        if recorded and episodes.positions is not None:
            occupancy = compute_occupancy_map(np.concatenate(recorded), episodes.positions)
            return ObservationComparison(differences, occupancy, [])
        if indices:
            occupancy = compute_occupancy_map(people[:, indices], bot[:, indices])
            return ObservationComparison(differences, occupancy, [str(columns[i]) for i in indices])
        return ObservationComparison(differences, None, []) if differences else None

    def _get_score(self, names: list[str]) -> Estimate | None:
        scores = [score for name in names if (score := self._humans.scores[name]) is not None]
        return Estimate(float(np.mean(scores)), None) if scores else None

    def _get_trajectories(self, episodes: Episodes) -> list[ObservedTrajectory]:
        return list(map(self._humans.make_comparable, episodes.trajectories, episodes.observations))

    def _get_people_clips(self, bot_trajectories: list[ObservedTrajectory]) -> PeopleClips:
        """A bot with short episodes gets short clips, without shortening another bot's."""
        humans, groups = self._humans, list(self._humans.held_out.values())
        rate = humans.settings.decision_rate
        measurable = [
            group
            for group in groups
            if count_clips(group, compute_clip_length([group], rate)) >= MIN_CLIP_COUNT
        ]
        length = compute_clip_length([self._pooled, *measurable, bot_trajectories], rate)
        if length not in self._clips_by_length:
            references = [self._pooled, *groups] if len(groups) > 1 else groups
            encoder = ClipEncoder(
                humans.settings, humans.action_spec, length, references, humans.columns
            )
            self._clips_by_length[length] = PeopleClips(humans.held_out, encoder)
        return self._clips_by_length[length]
