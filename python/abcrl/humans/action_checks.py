"""Checks for recorded actions that a bot cannot usefully imitate."""

import logging
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from abcrl.errors import InputError
from abcrl.humans.holds import REST, TOLERANCE, get_positions
from abcrl.specs.controls import Control

_IDLE_REMEDY = (
    "A bot that imitates it would never act. Record again, and check that the agent's "
    "Heuristic writes the player's input to its actions."
)

logger = logging.getLogger(__name__)


class Actions(Protocol):
    """One episode's actions: an `Episode` or an `ActionTrajectory`."""

    @property
    def continuous(self) -> np.ndarray: ...

    @property
    def discrete(self) -> np.ndarray: ...


def select_usable_recordings(recordings: Mapping[str, Sequence[Actions]]) -> set[str]:
    """Return the names of the `recordings` (episodes by name) that have a nonzero action.

    Warns about the others, and about out-of-range actions. Raises `InputError` if none is usable.
    """
    defects = {
        name: "holds only zeros" if episodes else "holds no decisions"
        for name, episodes in recordings.items()
        if not any(episode.continuous.any() or episode.discrete.any() for episode in episodes)
    }
    if len(defects) == len(recordings):
        causes = "; ".join(f"{name}: {defect}" for name, defect in defects.items())
        remedy = _IDLE_REMEDY if any(recordings.values()) else "Record some play first."
        raise InputError(f"{causes}. {remedy}")
    for name, episodes in recordings.items():
        if name in defects:
            logger.warning(f"{name}: {defects[name]}, and is left out.")
        else:
            _warn_if_out_of_range(name, episodes)
    return recordings.keys() - defects.keys()


def validate_not_idle(origin: str, episodes: Sequence[Actions], controls: list[Control]) -> None:
    """Raise `InputError` if no control ever leaves its rest action, which need not be 0."""
    if all(
        (get_positions(control, episode.continuous, episode.discrete) == REST).all()
        for episode in episodes
        for control in controls
    ):
        raise InputError(f"{origin}: every control is at rest in every decision. {_IDLE_REMEDY}")


def _warn_if_out_of_range(name: str, episodes: Sequence[Actions]) -> None:
    continuous = np.concatenate([episode.continuous for episode in episodes])
    counts = (abs(continuous) > 1 + TOLERANCE).sum(axis=0)
    if counts.any():
        details = "; ".join(
            f"continuous action {axis} lies beyond ±1 in {counts[axis]:,} of {len(continuous):,} "
            f"decisions (from {continuous[:, axis].min():g} to {continuous[:, axis].max():g})"
            for axis in np.flatnonzero(counts)
        )
        logger.warning(
            f"{name}: {details}. A bot's actions are clipped to ±1, so it cannot match that. "
            "Scale the input to ±1 in Heuristic, scale it back in OnActionReceived, and record "
            "again."
        )
