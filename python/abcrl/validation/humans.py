"""Validation of the play that `humans` names, and a report of its personas."""

from collections import defaultdict
from typing import Any

from mlagents_envs.base_env import BehaviorSpec

from abcrl.config.human_like import HumanLike
from abcrl.humans.human_data import read_human_data
from abcrl.humans.measuring import summarize_episodes
from abcrl.humans.personas import describe_sensor_use, load_humans
from abcrl.humans.poses import read_metadata
from abcrl.humans.profiles import pool_summaries
from abcrl.metrics.bands import select_bands
from abcrl.specs.sensors import remove_component_sensors

PersonaEntry = dict[str, Any]  # the keys are those of `abcrl check --json`


def check_humans(
    settings: HumanLike, behavior: str, spec: BehaviorSpec, feature_names: list[str]
) -> tuple[list[PersonaEntry], list[str]]:
    """Load `settings.humans` for a game. Returns the personas, and notes on unshared sensors."""
    assert settings.humans
    spec = remove_component_sensors(spec)
    profile, personas = load_humans(
        settings.humans, settings, spec, behavior, decode_observations=False
    )
    select_bands(profile, settings, feature_names)
    entries = [_make_entry(persona.name, persona.minutes, persona.score) for persona in personas]
    return entries, describe_sensor_use(personas, spec)[1]


def check_humans_without_game(settings: HumanLike) -> list[PersonaEntry]:
    assert settings.humans
    data = read_human_data(settings.humans)
    seconds, episodes, summaries = (
        defaultdict[str, float](float),
        defaultdict(list),
        defaultdict(list),
    )
    for recording in data.recordings:
        metadata, _ = read_metadata(recording)
        rate = (metadata.human_like if metadata else settings).decision_rate
        seconds[recording.persona] += sum(len(item.rewards) for item in recording.episodes) / rate
        episodes[recording.persona].extend(recording.episodes)
    for name in episodes:
        summaries[name].append(summarize_episodes(episodes[name]))
    for profile in data.profiles.values():
        rate = profile.decisions_per_second or settings.decision_rate
        for name, summary in profile.personas.items():
            seconds[name] += summary.decisions / rate
            summaries[name].append(summary)
    return [
        _make_entry(name, seconds[name] / 60, pool_summaries(summaries[name]).score)
        for name in sorted(summaries)
    ]


def _make_entry(name: str, minutes: float, score: float | None) -> PersonaEntry:
    return {"name": name, "minutes": minutes, "score": score}
