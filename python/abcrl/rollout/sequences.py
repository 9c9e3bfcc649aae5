"""Splitting a rollout into the sequences that a recurrent network trains on."""

from typing import NamedTuple

import numba
import numpy as np

from abcrl.rollout.buffer import Rollout


class Sequences(NamedTuple):
    """Every row is in exactly one sequence. A row that starts no step is a sequence by itself."""

    rows: np.ndarray  # [sequences, length], padded with -1
    lengths: np.ndarray  # [sequences]
    depths: np.ndarray  # [sequences]: the number of earlier sequences of the same episode
    bootstrap_index: np.ndarray  # [sequences]: the row after the sequence's last, or -1


def split_into_sequences(rollout: Rollout, length: int, time_horizon: int) -> Sequences:
    """Split episodes every `time_horizon` steps, and those trajectories every `length` steps."""
    episode_step = rollout.batch.episode_step
    return Sequences(*_split_rows(rollout.next_index, episode_step, length, time_horizon))


@numba.njit(cache=True)
def _split_rows(
    next_index: np.ndarray, episode_step: np.ndarray, length: int, time_horizon: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    is_boundary = (next_index < 0) | (episode_step % time_horizon % length == 0)
    has_predecessor = np.zeros(len(episode_step), np.bool_)
    has_predecessor[next_index[next_index >= 0]] = True
    first_rows = np.flatnonzero(is_boundary | ~has_predecessor)

    rows = np.full((len(first_rows), length), -1)
    lengths = np.zeros(len(first_rows), np.int64)
    bootstrap_index = np.empty(len(first_rows), np.int64)
    depths = np.zeros(len(episode_step), np.int64)
    for sequence, first_row in enumerate(first_rows):
        row = first_row
        while row == first_row or (row >= 0 and not is_boundary[row]):
            rows[sequence, lengths[sequence]] = row
            lengths[sequence] += 1
            row = next_index[row]
        bootstrap_index[sequence] = row
        if row >= 0:
            depths[row] = depths[first_row] + 1
    return rows, lengths, depths[first_rows], bootstrap_index


def get_step_sequences(rollout: Rollout, length: int) -> np.ndarray:
    """The rows [sequences, `length`] that start a step, padded with -1."""
    sequences = split_into_sequences(rollout, length, length)
    return sequences.rows[sequences.bootstrap_index >= 0]
