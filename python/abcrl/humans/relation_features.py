"""Clip features of how actions relate to observations, with no knowledge of the game.

Both are expanded into signals [clips, decisions], and a feature relates one signal of each kind.
The mean of an observation is not a feature, because it depends on the level more than the player.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

from abcrl.humans.clip_features import ClipFeature, compute_masked_mean
from abcrl.humans.folds import Clips
from abcrl.humans.holds import REST, get_positions
from abcrl.humans.observation_columns import ObservationColumn
from abcrl.specs.controls import MAX_KEY_COUNT, Control

_MAX_RELATED_COLUMNS = 10
_MAX_ACTION_SIGNALS = 10
_SIGNIFICANCE = 0.05
_REACTION_SECONDS = 0.25
_MAGNITUDE_PREFIXES = _SIZE_PREFIX, _LENGTH_PREFIX = "the size of ", "the length of "
_MIN_RELATIVE_SD = 1e-4  # a signal whose SD is below this share of its RMS is constant


class RelationFeatures:
    """Relates actions to those of the `columns` with which the people's actions correlate.

    Any other column would only dilute the features, or be selected for a chance correlation that
    no bot could reproduce.
    """

    def __init__(
        self,
        controls: list[Control],
        columns: Sequence[ObservationColumn],
        decision_rate: float,
        references: list[Clips],
    ) -> None:
        """Each of the `references` is the non-overlapping clips of a person or of a group."""
        self._controls, self._columns = controls, columns
        self._lag = max(1, round(_REACTION_SECONDS * decision_rate))
        relevance = np.max([_compute_relevance(controls, clips) for clips in references], axis=0)
        self._action_indices = sorted(np.argsort(-relevance.max(axis=1))[:_MAX_ACTION_SIGNALS])
        ranked = np.argsort(-relevance.max(axis=0))[:_MAX_RELATED_COLUMNS].tolist()
        self._column_indices = sorted(index for index in ranked if relevance[:, index].any())
        is_signed = np.any([(clips[2] < 0).any(axis=(0, 1)) for clips in references], axis=0)
        self._signed_indices = np.flatnonzero(is_signed).tolist()

    def compute_features(
        self, continuous: np.ndarray, discrete: np.ndarray, observations: np.ndarray
    ) -> Iterator[ClipFeature]:
        """Each argument is [clips, decisions, n]."""
        if not self._column_indices:
            return
        all_actions = list(_expand_actions(self._controls, continuous, discrete))
        actions = dict(all_actions[index] for index in self._action_indices)
        signals = dict(self._expand_observations(observations))
        action_values, signal_values = _stack_signals(actions), _stack_signals(signals)
        lag = min(self._lag, observations.shape[1] - 2)
        immediate = _compute_correlations(action_values, signal_values)
        delayed = _compute_correlations(action_values[..., lag:], signal_values[..., :-lag])
        for (row, action), (column, signal) in itertools.product(
            enumerate(actions), enumerate(signals)
        ):
            yield ClipFeature(immediate[:, row, column], f"ties {action} to {signal}", "closely")
            yield ClipFeature(delayed[:, row, column])
        for control in self._controls:
            if control.name not in actions:
                continue
            position = get_positions(control, continuous, discrete)
            pressed = (position[:, 1:] != position[:, :-1]) & (position[:, 1:] != REST)
            for name, values in signals.items():
                at_press = compute_masked_mean(values[:, 1:], pressed)
                yield ClipFeature(np.where(pressed.any(axis=1), at_press - values.mean(axis=1), 0))
                if name.startswith(_MAGNITUDE_PREFIXES):
                    yield ClipFeature(at_press, f"starts {control.name} with {name}", "large")

    def _expand_observations(self, observations: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Each column; and, of signed ones, the absolute value and the length of adjacent pairs."""
        for index in self._column_indices:
            column, values = self._columns[index], observations[..., index]
            yield str(column), values
            if index not in self._signed_indices:
                continue
            yield f"{_SIZE_PREFIX}{column}", abs(values)
            neighbour = column._replace(value_index=column.value_index + 1)
            if (
                index + 1 in self._column_indices
                and index + 1 in self._signed_indices
                and self._columns[index + 1] == neighbour
            ):
                name = f"{column.sensor_name}[{column.value_index}:{column.value_index + 2}]"
                yield _LENGTH_PREFIX + name, np.hypot(values, observations[..., index + 1])


def _compute_relevance(controls: list[Control], clips: Clips) -> np.ndarray:
    """The |t| [action signals, columns] of the clips' correlations; 0 where it is not significant.

    It is the larger of those with the column and with its absolute value.
    """
    continuous, discrete, observations = clips
    actions = _stack_signals(dict(_expand_actions(controls, continuous, discrete)))
    values = observations.transpose(0, 2, 1)
    correlations = np.array(
        [_compute_correlations(actions, part) for part in (values, abs(values))]
    )
    standard_error = correlations.std(axis=1, ddof=1) / np.sqrt(len(values)) + 1e-9
    t = abs(correlations.mean(axis=1)) / standard_error
    threshold = stats.t.isf(_SIGNIFICANCE / 2 / t.size, len(values) - 1)  # Bonferroni
    return (t * (t > threshold)).max(axis=0)


def _expand_actions(
    controls: list[Control], continuous: np.ndarray, discrete: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Each control's magnitude, under its name, and its signed axes or its individual keys."""
    for control in controls:
        if control.branch is None:
            yield control.name, np.linalg.norm(continuous[..., control.continuous], axis=-1)
            for axis in control.axes:
                yield f"axis {axis} of {control.name}", continuous[..., axis]
            continue
        action = discrete[..., control.branch]
        yield control.name, action != control.rest
        if control.directions:
            yield f"the direction of {control.name}", np.array(control.directions)[action]
        elif 2 < control.size <= MAX_KEY_COUNT:
            for key in range(control.size):
                if key != control.rest:
                    yield f"action {key} of {control.name}", action == key


def _stack_signals(signals: dict[str, np.ndarray]) -> np.ndarray:
    return np.stack(list(signals.values()), axis=1).astype(np.float32)


def _compute_correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's r [clips, m, n] of signals [clips, m or n, decisions]; 0 for a constant one."""
    standardized = []
    for values in (first, second):
        centered = values - values.mean(axis=-1, keepdims=True)
        norm = np.linalg.norm(centered, axis=-1, keepdims=True)
        is_varying = norm > _MIN_RELATIVE_SD * np.linalg.norm(values, axis=-1, keepdims=True)
        standardized.append(centered / np.where(is_varying, norm, np.inf))
    return standardized[0] @ standardized[1].transpose(0, 2, 1)
