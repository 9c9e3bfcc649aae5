"""Statistics of 5 s clips: of the actions, and of their relation to the target.

Positions and moves are first rounded to whole pixels, as the people's are. No statistic uses the
target's displacement between decisions, which the resampling of the people's trials distorts.
"""

import numpy as np
from benchmarks.pointing.people import Trajectory

from abcrl.games.pointing import rules

CLIP_LENGTH = 5 * rules.DECISIONS_PER_SECOND
SLOW_MOVE = 5  # pixels per decision
EDGE_MARGIN = 20  # pixels
CLICK_LAGS = (-2, -1, 0, 1, 2, 3, 4, 6, 8)  # decisions after a click


def compute_clip_features(trajectories: list[Trajectory]) -> np.ndarray:
    """Return [clips, features] for the consecutive, disjoint clips of `trajectories`, in order."""
    observations, axes, clicks = (
        np.concatenate([_split_clips(values) for values in column])
        for column in zip(*trajectories, strict=True)
    )
    cursor, offset, velocity, radius = convert_to_pixels(observations)
    moves = _convert_to_complex(np.clip(axes, -1, 1) * rules.MAX_MOVE)
    features = [
        *_describe_moves(moves),
        *_describe_clicks(moves, clicks),
        *_describe_cursor(cursor),
        *_describe_pursuit(moves, clicks, offset, velocity / rules.DECISIONS_PER_SECOND, radius),
    ]
    return np.column_stack(features)


def convert_to_pixels(observations: np.ndarray) -> tuple[np.ndarray, ...]:
    """Invert `rules.compute_observations`. Cursor, offset and velocity are complex: x + iy."""
    cursor, offset, velocity, radius = np.split(
        observations, [rules.TARGET, rules.VELOCITY, rules.RADIUS], axis=-1
    )
    return (
        _convert_to_complex((cursor + 1) / 2 * rules.SCREEN_SIZE),
        _convert_to_complex(offset * rules.MAX_MOVE),
        _convert_to_complex(velocity * rules.MAX_SPEED),
        np.round(radius[..., 0] * rules.MAX_RADIUS),
    )


def _convert_to_complex(vectors):
    return np.round(vectors) @ np.array([1, 1j])


def _split_clips(values):
    clip_count = len(values) // CLIP_LENGTH
    return values[: clip_count * CLIP_LENGTH].reshape(clip_count, CLIP_LENGTH, *values.shape[1:])


def _describe_moves(moves):
    speed = abs(moves)
    for order in range(3):  # speed, acceleration and jerk
        yield from _describe_distribution(abs(np.diff(moves, order)))
    yield from (abs(moves.real).mean(1), abs(moves.imag).mean(1))
    yield (speed == 0).mean(1)
    yield ((speed > 0) & (speed < SLOW_MOVE)).mean(1)
    yield ((moves.real == 0) != (moves.imag == 0)).mean(1)
    for lag in (1, 2, 3, 5):
        yield _compute_correlation(moves[:, lag:], moves[:, :-lag])
        yield _compute_correlation(speed[:, lag:], speed[:, :-lag])
    acceleration = np.diff(moves)
    yield _compute_correlation(acceleration[:, 1:], acceleration[:, :-1])
    is_moving = speed[:, 1:] * speed[:, :-1] > 0
    turn_cosine = _project(moves[:, 1:], moves[:, :-1]).real / np.maximum(speed[:, 1:], 1)
    yield _compute_masked_mean(turn_cosine, is_moving)
    yield _compute_masked_mean(turn_cosine < 0, is_moving)
    yield ((speed[:, 1:-1] > speed[:, :-2]) & (speed[:, 1:-1] > speed[:, 2:])).mean(1)


def _describe_clicks(moves, clicks):
    steps = np.arange(CLIP_LENGTH)
    last_click = np.maximum.accumulate(np.where(clicks, steps, -1), axis=1)[:, :-1]
    intervals, has_interval = steps[1:] - last_click, clicks[:, 1:] & (last_click >= 0)
    yield clicks.sum(1)
    yield from _compute_masked_moments(intervals, has_interval)
    yield np.where(has_interval, intervals, CLIP_LENGTH).min(1)
    yield intervals.max(1)
    for lag in CLICK_LAGS:
        yield _compute_masked_mean(abs(moves), _shift_mask(clicks, lag))


def _describe_cursor(cursor):
    half_size = complex(*rules.SCREEN_SIZE) / 2
    x, y = abs((cursor - half_size).real), abs((cursor - half_size).imag)
    yield from (x.mean(1), y.mean(1))
    yield (np.minimum(half_size.real - x, half_size.imag - y) < EDGE_MARGIN).mean(1)


def _describe_pursuit(moves, clicks, offset, target_move, radius):
    speed, distance = abs(moves), abs(offset)
    yield from _describe_distribution(distance)
    yield (distance <= radius).mean(1)
    yield _compute_correlation(speed, distance)
    offset_cosine = _project(moves, offset).real / np.maximum(speed, 1)
    velocity_cosine = _project(moves, target_move).real / np.maximum(speed, 1)
    for cosine in (offset_cosine, velocity_cosine):
        yield from _compute_masked_moments(cosine, speed > 0)
        yield _compute_masked_mean(cosine, speed)
    for lag in CLICK_LAGS:
        yield _compute_masked_mean(offset_cosine, _shift_mask(clicks, lag))

    error = moves - offset - target_move  # from the target to the cursor, after both have moved
    yield _compute_masked_mean(abs(error) <= radius, clicks)
    yield from _compute_masked_moments(np.log1p(abs(error) / radius), clicks)
    aligned_error = _project(error, target_move)
    yield from _compute_masked_moments(aligned_error.real, clicks)
    yield _compute_masked_mean(abs(aligned_error.imag), clicks)
    yield _compute_masked_mean(abs(moves - target_move), clicks)
    yield _compute_masked_mean(velocity_cosine, clicks)


def _describe_distribution(values):
    return values.mean(1), values.std(1), *np.percentile(values, [10, 50, 90, 100], axis=1)


def _project(vectors, directions):
    """The components of `vectors` along (real) and across (imaginary) `directions`."""
    return vectors * directions.conj() / np.maximum(abs(directions), 1e-9)


def _compute_correlation(first, second):
    first, second = (values - values.mean(1, keepdims=True) for values in (first, second))
    return (first * second.conj()).real.mean(1) / np.maximum(first.std(1) * second.std(1), 1e-9)


def _compute_masked_mean(values, weights):
    """The weighted mean of each clip, or 0 where all its `weights` are 0."""
    return (values * weights).sum(1) / np.maximum(weights.sum(1), 1)


def _compute_masked_moments(values, mask):
    mean = _compute_masked_mean(values, mask)
    return mean, np.sqrt(_compute_masked_mean((values - mean[:, None]) ** 2, mask))


def _shift_mask(mask, lag):
    """Delay `mask` by `lag` decisions within each clip, padding with False."""
    padded = np.pad(mask, [(0, 0), (abs(lag), abs(lag))])
    return padded[:, abs(lag) - lag :][:, :CLIP_LENGTH]
