"""Reads training curves from a run's TensorBoard event files."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event

CUMULATIVE_REWARD_TAG = "Environment/Cumulative Reward"
GROUP_REWARD_TAG = "Environment/Group Cumulative Reward"
SCORE_TAG = "Environment/Score"  # abcrl's trainers only: per episode, or per score window


class Curve(NamedTuple):
    steps: np.ndarray
    values: np.ndarray


def read_curves(directory: Path) -> dict[str, Curve]:
    """Read every scalar in `directory` (RUN/BEHAVIOR), by tag.

    Where a resumed run repeats steps, its values replace the earlier ones.
    """
    points_by_tag: dict[str, list[tuple[int, float]]] = {}
    for events in _read_event_files(directory):
        for event in events:
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    points = points_by_tag.setdefault(value.tag, [])
                    while points and points[-1][0] >= event.step:
                        points.pop()
                    points.append((event.step, value.simple_value))
    return {tag: Curve(*np.array(points).T) for tag, points in points_by_tag.items()}


def get_score_curve(curves: Mapping[str, Curve]) -> Curve | None:
    """Return the individual plus group return, from an abcrl or a stock trainer's curves."""
    if SCORE_TAG in curves:
        return curves[SCORE_TAG]
    individual, group = curves.get(CUMULATIVE_REWARD_TAG), curves.get(GROUP_REWARD_TAG)
    if individual and group:
        return Curve(individual.steps, individual.values + np.interp(individual.steps, *group))
    return individual


def _read_event_files(directory: Path) -> list[list[Event]]:
    """Return the events of each non-empty file, oldest file first.

    File names do not sort by time: they hold whole seconds, a process id and an unpadded counter.
    """
    paths = sorted(directory.glob("events.out.*"))
    event_lists = (list(LegacyEventFileLoader(str(path)).Load()) for path in paths)
    return sorted(filter(None, event_lists), key=lambda events: events[0].wall_time)
