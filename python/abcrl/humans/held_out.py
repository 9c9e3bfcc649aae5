"""The people's play that an evaluation compares a bot with, and what of it is comparable."""

from collections.abc import Collection, Sequence
from functools import reduce

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec, BehaviorSpec, ObservationSpec

from abcrl.config.human_like import HumanLike
from abcrl.humans.observation_columns import (
    ObservationColumn,
    ObservedTrajectory,
    find_comparable_columns,
    gather_columns,
    group_by_recording,
    select_columns,
)
from abcrl.humans.personas import Persona, load_humans
from abcrl.humans.positions import read_recorded_positions
from abcrl.metrics.bands import Profile
from abcrl.specs.action_changes import intersect_action_specs, restrict_actions
from abcrl.specs.controls import build_controls, get_rest_actions
from abcrl.specs.sensor_matching import match_sensors
from abcrl.specs.trajectories import ActionTrajectory


@attr.s(auto_attribs=True, kw_only=True, eq=False)
class HumanPlay:
    """Dictionaries are keyed by persona name. Trajectories hold only the comparable `columns`."""

    profile: Profile
    settings: HumanLike  # with the recordings' decision rate, if the game's is unknown
    action_spec: ActionSpec
    recorded_actions: ActionSpec  # the part of `action_spec` that every recording has
    scores: dict[str, float | None]
    columns: list[ObservationColumn]
    column_indices: list[int]  # of `columns`, in `select_columns` of the scene's sensors
    positions: dict[str, np.ndarray]  # [decisions, 2], of those who have recorded poses
    trajectories: dict[str, list[ObservedTrajectory]] = attr.Factory(dict)
    held_out: dict[str, list[ObservedTrajectory]] = attr.Factory(dict)  # no list is empty

    def make_comparable(
        self, actions: ActionTrajectory, observations: np.ndarray
    ) -> ObservedTrajectory:
        """Drop the columns that are not comparable, and put unrecorded actions at rest."""
        if self.recorded_actions != self.action_spec:
            rest = get_rest_actions(build_controls(self.settings, self.action_spec))
            continuous, discrete = restrict_actions(*actions[:2], self.recorded_actions, rest)
            actions = actions._replace(continuous=continuous, discrete=discrete)
        return ObservedTrajectory(actions, observations[:, self.column_indices])


def load_human_play(
    source: str,
    settings: HumanLike,
    spec: BehaviorSpec,
    behavior: str,
    training_fingerprints: Collection[str],
) -> HumanPlay:
    """`spec` has only the sensors to compare. Episodes with those fingerprints are not held out."""
    sensors = spec.observation_specs
    profile, personas = load_humans(
        source, settings, spec, behavior, decode_observations=bool(sensors)
    )
    columns = select_columns(sensors)
    logged = {persona.name: _gather_play(persona, profile, columns) for persona in personas}
    recordings = [
        np.concatenate([trajectory.observations for trajectory in recording])
        for trajectories in logged.values()
        for recording in group_by_recording(trajectories)
    ]
    indices = [
        index
        for index in find_comparable_columns(columns, recordings)
        if personas and not _is_padding(columns[index], sensors, personas)
    ]
    recorded_specs = {track.recorded_actions or spec.action_spec for track in profile.tracks}
    rate = settings.decisions_per_second or profile.decisions_per_second
    play = HumanPlay(
        profile=profile,
        settings=attr.evolve(settings, decisions_per_second=rate),
        action_spec=spec.action_spec,
        recorded_actions=reduce(intersect_action_specs, recorded_specs, spec.action_spec),
        scores={persona.name: persona.score for persona in personas},
        columns=[columns[index] for index in indices],
        column_indices=indices,
        positions=read_recorded_positions(source),
    )
    held_out_ids = set(map(id, get_held_out_trajectories(profile, training_fingerprints)))
    for name, trajectories in logged.items():
        for actions, observations in trajectories:
            comparable = play.make_comparable(actions, observations)
            play.trajectories.setdefault(name, []).append(comparable)
            if id(actions) in held_out_ids:
                play.held_out.setdefault(name, []).append(comparable)
    return play


def get_held_out_trajectories(
    profile: Profile, training_fingerprints: Collection[str]
) -> list[ActionTrajectory]:
    """The trajectories not used in training. Pass `card.profile.fingerprints`."""
    excluded = set(training_fingerprints)
    pairs = zip(profile.tracks, profile.fingerprints, strict=False)
    return [trajectory for trajectory, fingerprint in pairs if fingerprint not in excluded]


def explain_missing_held_out_data(profile: Profile) -> str:
    """The message for when `get_held_out_trajectories` returns an empty list."""
    if not profile.tracks:
        return (
            "Told apart is not measured: it needs the people's actions, and this profile has only "
            "their averages. Give --humans recordings, or a profile newly made from them."
        )
    return (
        "Told apart is not measured: the bot was trained on all of these recordings, so they would "
        "flatter it. Give --humans a few minutes of play that training did not see."
    )


def _gather_play(
    persona: Persona, profile: Profile, columns: list[ObservationColumn]
) -> list[ObservedTrajectory]:
    tracks = [track for track in profile.tracks if track.persona == persona.name]
    return [
        ObservedTrajectory(
            track, gather_columns(episode.observations, columns, track.decision_count)
        )
        for track, episode in zip(tracks, persona.episodes, strict=True)
    ]


def _is_padding(
    column: ObservationColumn, sensors: Sequence[ObservationSpec], personas: list[Persona]
) -> bool:
    """Whether `column` was added to its sensor after some recording, which then has zeros in it."""
    size = sensors[column.sensor_index].shape[0]
    matches = (
        match_sensors(layout, sensors, persona.sensor_changes)[column.sensor_index]
        for persona in personas
        for layout in filter(None, persona.sensor_layouts)
    )
    return any(
        match.difference and match.get_old_value_indices(size)[column.value_index] < 0
        for match in matches
    )
