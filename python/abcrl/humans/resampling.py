"""Size limits on a profile's trajectories, and resampling to another decision rate."""

import logging

import attr
import numpy as np

from abcrl.humans.episodes import Episode
from abcrl.metrics.bands import Profile
from abcrl.specs.trajectories import ActionTrajectory

MAX_TRAJECTORIES = 10_000
MAX_ACTIONS = 8_000_000  # 32 MB: 44 hours of five controls at 10 decisions a second
_MAX_KEYBOARD_VALUES = 9  # a continuous action with at most this many values is keyboard input

logger = logging.getLogger(__name__)


def limit_trajectories(profile: Profile, rate_ratio: float = 1) -> Profile:
    """Limit `profile` to `MAX_TRAJECTORIES` and, after resampling by `rate_ratio`, `MAX_ACTIONS`.

    Trajectories are subsampled evenly, and the longest are truncated to a common length.
    """
    stride = max(1, -(-len(profile.tracks) // MAX_TRAJECTORIES))
    trajectories = profile.tracks[::stride]
    lengths = np.sort([trajectory.decision_count for trajectory in trajectories])
    capacity = MAX_ACTIONS / rate_ratio / max(1, profile.continuous + len(profile.branches))
    if stride == 1 and lengths.sum() <= capacity:
        return profile
    shorter_total = np.cumsum(lengths) - lengths
    max_length = max(1, int(np.max((capacity - shorter_total) / np.arange(len(lengths), 0, -1))))
    trajectories = [
        trajectory._replace(
            continuous=trajectory.continuous[:max_length].copy(),
            discrete=trajectory.discrete[:max_length].copy(),
        )
        for trajectory in trajectories
    ]
    decision_count = sum(trajectory.decision_count for trajectory in trajectories)
    logger.warning(
        f"The play by {profile.source} is more than a profile keeps. Its bands cover it all, and "
        f"{decision_count:,} decisions are kept to learn from."
    )
    return attr.evolve(profile, tracks=trajectories, fingerprints=profile.fingerprints[::stride])


def resample_trajectories(
    trajectories: list[ActionTrajectory], rate_ratio: float
) -> list[ActionTrajectory]:
    """Resample to `rate_ratio` times the original decision rate.

    Keys are sampled, and analog actions interpolated, at the midpoint of each new decision.
    The time of a key change within an original decision is unknown, so upsampling draws it
    uniformly. Otherwise every hold length would be a multiple of `rate_ratio`.
    """
    if rate_ratio == 1 or not trajectories:
        return trajectories
    columns = np.concatenate([trajectory.continuous for trajectory in trajectories]).T
    analog_axes = [
        axis for axis, column in enumerate(columns) if len(np.unique(column)) > _MAX_KEYBOARD_VALUES
    ]
    rng, resampled = np.random.default_rng(0), []
    for trajectory in trajectories:
        old_times = np.arange(trajectory.decision_count) + 0.5
        new_times = (
            np.arange(max(1, round(trajectory.decision_count * rate_ratio))) + 0.5
        ) / rate_ratio
        change_times = old_times[:-1] + (rng.random(len(old_times) - 1) if rate_ratio > 1 else 0.5)
        rows = np.searchsorted(change_times, new_times)
        continuous = trajectory.continuous[rows]
        for axis in analog_axes:
            active = continuous[:, axis] != 0 if rate_ratio > 1 else slice(None)
            continuous[active, axis] = np.interp(
                new_times[active], old_times, trajectory.continuous[:, axis]
            )
        resampled.append(
            trajectory._replace(continuous=continuous, discrete=trajectory.discrete[rows])
        )
    return resampled


def resample_episode(episode: Episode, track: ActionTrajectory, rate_ratio: float) -> Episode:
    """Return `episode` with the actions of `track`: its own, limited and resampled.

    Each decision takes the observations and the mask of the nearest recorded one. Each reward goes
    to the decision during which it was earned, so a whole episode keeps its score.
    """
    old_count, count = len(episode.rewards), track.decision_count
    episode = episode._replace(continuous=track.continuous, discrete=track.discrete)
    if count == old_count and rate_ratio == 1:
        return episode
    is_whole = count == max(1, round(old_count * rate_ratio))
    rows = np.minimum(np.ceil(np.arange(count + 1) / rate_ratio - 0.5).astype(int), old_count - 1)
    new_rows = ((np.arange(old_count) + 0.5) * rate_ratio).astype(int)
    if is_whole:
        rows[-1], new_rows = old_count, np.minimum(new_rows, count - 1)
    return episode._replace(
        rewards=np.bincount(new_rows, episode.rewards, count)[:count].astype(np.float32),
        done=episode.done and is_whole,
        truncated=episode.truncated and is_whole,
        observations=[None if values is None else values[rows] for values in episode.observations],
        action_masks=None if episode.action_masks is None else episode.action_masks[rows[:-1]],
    )
