"""Recordings with all of a scene's observations, for GAIL and behavioral cloning."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mlagents_envs.base_env import BehaviorSpec

from abcrl.config.human_like import HumanLike
from abcrl.errors import InputError
from abcrl.humans.episodes import Episode
from abcrl.humans.observations import ObservationDecoder
from abcrl.humans.patches import GameSignature, convert_recordings
from abcrl.humans.recordings import read_recordings
from abcrl.specs.sensor_matching import (
    Sensor,
    SensorInfo,
    SensorMatch,
    get_sensor_label,
    match_sensors,
)

logger = logging.getLogger(__name__)


def read_demonstrations(
    path: str | Path,
    spec: BehaviorSpec,
    settings: HumanLike | None = None,
    behavior: str | None = None,
) -> list[Episode]:
    """Read the episodes in the file or directory `path`. `spec` excludes the component's sensors.

    Every sensor of `spec` must be in the recordings. `settings` give the rest action of a new
    branch, and the name `behavior` helps to tell an earlier version of the game from another game.
    """
    sensors = spec.observation_specs
    recordings = read_recordings(path, decoder=ObservationDecoder(sensors, _match_all_sensors))
    padded_sensors: list[str] = []
    for recording in recordings:
        for index, match in enumerate(_match_all_sensors(recording.sensors, sensors)):
            change = f"{get_sensor_label(sensors[index], index)}: {match.difference}"
            if match.old_index is None:
                raise InputError(
                    f"{recording.path}: its observations have shapes "
                    f"{[sensor.shape for sensor in recording.sensors]}, but the game's have "
                    f"{[tuple(sensor.shape) for sensor in sensors]} ({change}). "
                    "Record again with the agent's present sensors."
                )
            if match.padding:
                padded_sensors.append(change)
    game = GameSignature(spec.action_spec, sensors, behavior)
    episode_lists = convert_recordings(recordings, game, settings or HumanLike())
    for change in dict.fromkeys(padded_sensors):
        logger.warning(f"{path}: {change}. The new values are taken to be last, and read as 0.")
    return [episode for episodes in episode_lists for episode in episodes]


def _match_all_sensors(recorded: Sequence[Sensor], sensors: Sequence[Sensor]) -> list[SensorMatch]:
    """Match by name, unless only matching by order and shape finds every sensor."""
    by_name = match_sensors(recorded, sensors)
    by_order = match_sensors([SensorInfo("", sensor.shape) for sensor in recorded], sensors)
    is_renamed = any(match.old_index is None for match in by_name) and by_order == [
        SensorMatch(index) for index in range(len(recorded))
    ]
    return by_order if is_renamed else by_name
