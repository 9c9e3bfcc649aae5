"""Each persona's episodes, converted to a scene's sensors, actions and decision rate."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import attr
from mlagents_envs.base_env import ActionSpec, BehaviorSpec

from abcrl.config.human_like import HumanLike, SensorChange
from abcrl.humans.episodes import Episode, make_episode
from abcrl.humans.human_data import read_human_data
from abcrl.humans.observations import ObservationDecoder
from abcrl.humans.patches import GameSignature
from abcrl.humans.profiles import convert_human_data
from abcrl.humans.resampling import resample_episode
from abcrl.humans.sources import HumanSource
from abcrl.metrics.bands import Profile
from abcrl.specs.action_changes import allow_actions
from abcrl.specs.sensor_matching import SensorInfo, get_sensor_label, match_sensors


@attr.s(auto_attribs=True, eq=False)
class Persona:
    """One person's play. `episodes` are parallel to the pooled profile's tracks of this `name`."""

    name: str
    score: float | None  # the mean of whole episodes; None without any, or without rewards
    minutes: float  # of `episodes`
    episodes: list[Episode] = attr.ib(repr=False)
    # The number of decisions with each list of recorded sensors; None for a saved profile.
    sensor_layouts: dict[tuple[SensorInfo, ...] | None, int] = attr.ib(factory=dict, repr=False)
    sensor_changes: dict[str, SensorChange] | None = None  # with which the layouts were matched


class Humans(NamedTuple):
    profile: Profile  # all personas pooled, as `load_profile` gives it
    personas: list[Persona]  # sorted by name; empty if the profile has no tracks


def load_humans(
    source: HumanSource,
    settings: HumanLike,
    spec: BehaviorSpec,
    behavior: str | None = None,
    *,
    decode_observations: bool = True,
) -> Humans:
    """Read each file of `source` once. `spec` excludes the component's sensors.

    The name `behavior` helps to tell an earlier version of the game from another game. Without
    `decode_observations`, every observation and action mask is None.
    """
    sensors = spec.observation_specs
    decoder = ObservationDecoder(sensors, partial(match_sensors, changes=settings.changed_sensors))
    data = read_human_data(source, decoder if decode_observations else None)
    game = GameSignature(spec.action_spec, sensors, behavior)
    profile, episode_lists, rate_ratio = convert_human_data(data, settings, game)
    recorded = [
        (recording, episode)
        for recording, episodes in zip(data.recordings, episode_lists, strict=True)
        for episode in episodes
    ]
    rate = profile.decisions_per_second or settings.decision_rate
    episodes, layouts = defaultdict(list), defaultdict[str, Counter](Counter)
    for track in profile.tracks:
        if track.episode_index is None:
            episode, layout = make_episode(track), None
        else:
            recording, episode = recorded[track.episode_index]
            episode = _unmask_actions(
                resample_episode(episode, track, rate_ratio), spec.action_spec
            )
            layout = tuple(recording.sensors)
        episodes[track.persona].append(
            episode._replace(
                observations=episode.observations or [None] * len(sensors),
                recorded_actions=track.recorded_actions or spec.action_spec,
            )
        )
        layouts[track.persona][layout] += track.decision_count
    personas = [
        Persona(
            name,
            profile.personas[name].score if len(profile.personas) > 1 else profile.score,
            sum(layouts[name].values()) / rate / 60,
            episodes[name],
            dict(layouts[name]),
            settings.changed_sensors,
        )
        for name in sorted(episodes)
    ]
    return Humans(profile, personas)


def load_personas(settings: HumanLike, spec: BehaviorSpec) -> list[Persona]:
    """The personas of `settings.humans`, if it is given. See `load_humans`."""
    return load_personas_from(settings.humans, settings, spec) if settings.humans else []


def load_personas_from(
    source: HumanSource, settings: HumanLike, spec: BehaviorSpec
) -> list[Persona]:
    return load_humans(source, settings, spec).personas


def describe_personas(personas: Sequence[Persona], spec: BehaviorSpec) -> str:
    """Lines for the log: each persona's minutes and score, then the use of each sensor."""
    lines = [
        f"Persona {persona.name!r}: {persona.minutes:.1f} minutes, "
        + ("no score." if persona.score is None else f"score {persona.score:.4g}.")
        for persona in personas
    ]
    used, exceptions = describe_sensor_use(personas, spec)
    return "\n".join(lines + [f"Sensors used: {', '.join(used)}."] * bool(used) + exceptions)


def describe_sensor_use(
    personas: Sequence[Persona], spec: BehaviorSpec
) -> tuple[list[str], list[str]]:
    """The names of the sensors that every recording has as they are, and lines on the others."""
    if {layout for persona in personas for layout in persona.sensor_layouts} == {None}:
        return [], ["No sensor is used: a saved profile holds only actions."]
    sensors = spec.observation_specs
    outcomes: list[dict[str, list[str]]] = [defaultdict(list) for _ in sensors]
    for persona in personas:
        for layout in persona.sensor_layouts:
            matches = match_sensors(layout or (), sensors, persona.sensor_changes)
            for outcome, match in zip(outcomes, matches, strict=True):
                if layout is None:
                    text = "is not used: a saved profile holds only actions"
                elif match.old_index is None:
                    text = f"is not used: {match.difference} since the recording"
                elif match.added or match.removed:
                    text = f"is used: since the recording, it {match.describe_values()}"
                elif match.padding:
                    text = f"is used, with zeros at the end: {match.difference} since the recording"
                else:
                    text = "is used"
                outcome[text].append(persona.name)
    used, lines = [], []
    for index, (sensor, outcome) in enumerate(zip(sensors, outcomes, strict=True)):
        label = get_sensor_label(sensor, index)
        if list(outcome) == ["is used"]:
            used.append(label)
            continue
        for text, names in outcome.items():
            scope = ", ".join(map(repr, dict.fromkeys(names)))
            lines.append(f"{label} {text}{f' (in play by {scope})' * (len(outcome) > 1)}.")
    return used, lines


def _unmask_actions(episode: Episode, action_spec: ActionSpec) -> Episode:
    """Allow each row's action, since a Heuristic can ignore the mask and resampling can move it."""
    if episode.action_masks is None:
        return episode
    masks = allow_actions(episode.action_masks, episode.discrete, action_spec)
    return episode._replace(action_masks=masks)
