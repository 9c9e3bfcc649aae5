"""Hand-designed features of short action clips, which are the classifier test's inputs.

A feature depends only on the actions inside its clip. Arrays are [clips, decisions] by default.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from abcrl.humans.holds import REST, TOLERANCE, get_positions
from abcrl.specs.controls import MAX_KEY_COUNT, Control

_HOLD_LENGTH_BINS = {
    "one decision": (1, 1),
    "two decisions": (2, 2),
    "three or four decisions": (3, 4),
    "five to eight decisions": (5, 8),
    "over eight decisions": (9, np.inf),
}
# As fractions of a continuous control's range.
_MAGNITUDE_BIN_EDGES = [0, 0.01, 0.03, 0.1, 0.3, 0.6, 0.99]
_MAX_SHORT_PAUSE = 4  # decisions
_MAX_PAIRED_CONTROLS = 8


class ClipFeature(NamedTuple):
    values: np.ndarray  # [clips]
    description: str = ""  # for "The bot DESCRIPTION twice as ADVERB"; empty if never reported
    adverb: str = "often"


def compute_clip_features(
    controls: list[Control], continuous: np.ndarray, discrete: np.ndarray, paired_names: list[str]
) -> list[ClipFeature]:
    """Compute all features. `continuous` and `discrete` are [clips, decisions, actions].

    `paired_names` comes from `select_paired_controls`.
    """
    features: list[ClipFeature] = []
    positions, magnitudes = {}, {}
    for control in controls:
        name = control.name
        positions[name] = position = get_positions(control, continuous, discrete)
        magnitudes[name] = position != REST
        features += _compute_timing_features(name, position)
        if control.branch is not None:
            features += _compute_discrete_features(control, discrete[..., control.branch])
            continue
        values = continuous[..., control.continuous]
        magnitudes[name] = np.linalg.norm(values, axis=-1)
        features += _compute_continuous_features(name, values)
    return [*features, *_compute_joint_features(positions, magnitudes, paired_names)]


def select_paired_controls(
    controls: list[Control], continuous: np.ndarray, discrete: np.ndarray
) -> list[str]:
    """The names of the controls that change most often, whose pairs get joint features."""
    change_counts = {
        control.name: np.count_nonzero(np.diff(get_positions(control, continuous, discrete)))
        for control in controls
    }
    return sorted(change_counts, key=lambda name: -change_counts[name])[:_MAX_PAIRED_CONTROLS]


def _compute_timing_features(name: str, position: np.ndarray) -> Iterator[ClipFeature]:
    """Features of the durations of holds and pauses, and of the transitions between them."""
    previous, current = position[:, :-1], position[:, 1:]
    changed, run_length = previous != current, _compute_run_lengths(position)
    # The run began in the clip.
    complete = changed & (run_length[:, :-1] <= np.arange(previous.shape[1]))
    yield ClipFeature(changed.mean(1), f"changes {name}")
    yield ClipFeature((position != REST).mean(1), f"uses {name}", "much")
    for verb, mask in (("releases", position == REST), ("holds", position != REST)):
        ends, length = complete & mask[:, :-1], run_length[:, :-1]
        for label, (min_length, max_length) in _HOLD_LENGTH_BINS.items():
            in_bin = ends & (min_length <= length) & (length <= max_length)
            yield ClipFeature(in_bin.mean(1), f"{verb} {name} for {label}")
            yield ClipFeature(compute_masked_mean(in_bin, ends))
        mean_log_length = compute_masked_mean(np.log(length), ends)
        yield ClipFeature(mean_log_length)
        yield ClipFeature(
            compute_masked_mean((np.log(length) - mean_log_length[:, None]) ** 2, ends)
        )
        yield ClipFeature((run_length * mask).max(1), f"{verb} {name}, at its longest,", "long")

    pressed = changed & (current != REST)
    last_active_index = np.maximum.accumulate(
        (previous != REST) * np.arange(previous.shape[1]), axis=1
    )
    last_active = np.take_along_axis(previous, last_active_index, axis=1)
    switched = pressed & (last_active != REST) & (last_active != current)
    is_recent = (previous != REST) | (run_length[:, :-1] <= _MAX_SHORT_PAUSE)
    for event, description in [
        (pressed & (previous != REST), f"switches {name} over without letting go"),
        (switched & is_recent, f"soon switches {name} another way"),
        (
            pressed & (last_active == current) & is_recent,
            f"lets go of {name} and soon takes it up again",
        ),
    ]:
        yield ClipFeature(event.mean(1), description)
        yield ClipFeature(compute_masked_mean(event, pressed))
    yield ClipFeature(compute_masked_mean(switched, pressed))
    for lag in (2, 4, 8):
        yield ClipFeature(compute_masked_mean(position[:, lag:] == position[:, :-lag]))


def _compute_discrete_features(control: Control, action: np.ndarray) -> Iterator[ClipFeature]:
    if 2 < control.size <= MAX_KEY_COUNT:
        for key in set(range(control.size)) - {control.rest}:
            yield ClipFeature(
                (action == key).mean(1), f"uses action {key} of {control.name}", "much"
            )
            yield ClipFeature(((action[:, 1:] == key) & (action[:, :-1] != key)).mean(1))
    if control.directions:
        yield from _compute_displacement_features(
            control.name, np.array(control.directions)[action][..., None]
        )


def _compute_continuous_features(name: str, values: np.ndarray) -> Iterator[ClipFeature]:
    """`values` are [clips, decisions, axes]."""
    magnitude = np.linalg.norm(values, axis=-1)
    velocity, acceleration = (np.linalg.norm(np.diff(values, n, axis=1), axis=-1) for n in (1, 2))
    active = magnitude > TOLERANCE
    both_active = active[:, 1:] & active[:, :-1]
    yield ClipFeature(magnitude.mean(1), f"pushes {name}", "far")
    yield ClipFeature(velocity.mean(1), f"moves {name} from one decision to the next", "far")
    yield ClipFeature(compute_masked_mean(acceleration), f"jerks {name}", "hard")
    yield ClipFeature(
        (both_active & (velocity <= TOLERANCE)).mean(1), f"keeps {name} pushed exactly as it was"
    )
    yield ClipFeature((magnitude > _MAGNITUDE_BIN_EDGES[-1]).mean(1), f"pushes {name} all the way")
    for low, high in itertools.pairwise(_MAGNITUDE_BIN_EDGES):
        in_bin = active & (low < magnitude) & (magnitude <= high)
        yield ClipFeature(in_bin.mean(1), f"pushes {name} {low:.0%} to {high:.0%} of the way")
        yield ClipFeature(compute_masked_mean(in_bin, active))
    for series in (magnitude, velocity):
        yield from map(ClipFeature, np.quantile(series, [0.25, 0.5, 0.75, 0.9, 1], axis=1))
    yield ClipFeature(velocity.sum(1) / (magnitude.sum(1) + TOLERANCE))
    yield ClipFeature(acceleration.sum(1) / (velocity.sum(1) + TOLERANCE))
    yield ClipFeature(compute_masked_mean(abs(np.diff(np.log(magnitude + TOLERANCE))), both_active))
    yield ClipFeature(
        compute_masked_mean(magnitude[:, 1:], active[:, 1:] & ~active[:, :-1]),
        f"starts {name}",
        "abruptly",
    )
    yield ClipFeature(
        compute_masked_mean(magnitude[:, :-1], active[:, :-1] & ~active[:, 1:]),
        f"stops {name}",
        "abruptly",
    )
    delta = np.diff(magnitude)
    peaks = (delta[:, :-1] > TOLERANCE) & (delta[:, 1:] < -TOLERANCE)
    yield ClipFeature(compute_masked_mean(peaks), f"pushes {name} and at once eases off")
    yield ClipFeature(compute_masked_mean(delta > TOLERANCE, both_active))
    ordered = np.sort(magnitude, axis=1)
    # Repeated values.
    yield ClipFeature(
        compute_masked_mean(np.diff(ordered) <= TOLERANCE, ordered[:, :-1] > TOLERANCE)
    )
    yield from _compute_displacement_features(name, values)


def _compute_displacement_features(name: str, values: np.ndarray) -> Iterator[ClipFeature]:
    """The mean, cumulative range and autocorrelation of `values` [clips, decisions, axes]."""
    yield from map(ClipFeature, values.mean(1).T)
    yield ClipFeature(np.linalg.norm(values.mean(1), axis=-1), f"keeps {name} to one side", "much")
    yield ClipFeature(np.ptp(values.cumsum(1), axis=1).max(-1))
    power = (values**2).sum((1, 2)) + TOLERANCE**2
    for lag in (1, 2, 4, 8):
        yield ClipFeature((values[:, lag:] * values[:, :-lag]).sum((1, 2)) / power)


def _compute_joint_features(
    positions: dict[str, np.ndarray], magnitudes: dict[str, np.ndarray], paired_names: list[str]
) -> Iterator[ClipFeature]:
    """Features of several controls. Both dictionaries are keyed by control name."""
    active = {name: position != REST for name, position in positions.items()}
    changed = {name: np.diff(position) != 0 for name, position in positions.items()}
    idle, changes = ~np.any(list(active.values()), axis=0), np.sum(list(changed.values()), axis=0)
    yield ClipFeature(idle.mean(1), "lets go of everything", "much")
    yield ClipFeature((_compute_run_lengths(idle) * idle).max(1))
    yield ClipFeature((changes > 0).mean(1), "changes some control")
    yield ClipFeature(compute_masked_mean(changes > 1, changes > 0))
    for first, second in itertools.combinations(paired_names, 2):
        yield ClipFeature(
            (active[first] & active[second]).mean(1), f"uses {first} and {second} together", "much"
        )
        simultaneous = changed[first] & changed[second]
        yield ClipFeature(simultaneous.mean(1), f"changes {first} and {second} at the same moment")
    for first, second in itertools.permutations(paired_names, 2):
        yield ClipFeature(
            (active[first] & ~active[second]).mean(1), f"uses {first} without {second}", "much"
        )
        yield ClipFeature(compute_masked_mean(magnitudes[first], active[second]))
        yield ClipFeature(compute_masked_mean(magnitudes[first], ~active[second]))
        starts, ends = changed[first] & active[first][:, 1:], changed[first] & ~active[first][:, 1:]
        for event in (starts, ends):
            yield ClipFeature(compute_masked_mean(active[second][:, 1:], event))
            yield ClipFeature(compute_masked_mean(changed[second], event))
            yield ClipFeature(compute_masked_mean(changed[second][:, 1:], event[:, :-1]))


def _compute_run_lengths(position: np.ndarray) -> np.ndarray:
    """The number of consecutive decisions with the same `position`, including the current one."""
    index = np.arange(position.shape[1])
    is_run_start = np.diff(position, prepend=position[:, :1]) != 0
    return index + 1 - np.maximum.accumulate(is_run_start * index, axis=1)


def compute_masked_mean(values: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """The mean of `values` per clip where `mask` is true; 0 if it is never true."""
    mask = np.ones(values.shape, bool) if mask is None else mask
    return (values * mask).sum(1) / np.maximum(mask.sum(1), 1)
