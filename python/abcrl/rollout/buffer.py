"""The rollout buffer, and the links that join its rows into trajectories."""

from typing import NamedTuple

import numba
import numpy as np

from abcrl.rollout.step_batch import StepBatch


class Rollout(NamedTuple):
    """A `StepBatch` with links. A *step* is the transition from a row to its `next_index`.

    A row with no next row is an episode's end, or a decision whose result has not arrived yet.
    It is used only to bootstrap values.
    """

    batch: StepBatch
    reward_penalty: np.ndarray  # [rows]: subtracted from the reward; 0 under the default method
    costs: np.ndarray  # [rows, feature costs with a value head]: of the step that led to the row
    critic_memory: np.ndarray  # [rows, size]: written by the update; carried over for open rows
    next_index: np.ndarray  # [rows]: the agent's next row in the episode, or -1
    previous_index: np.ndarray  # [rows]: its previous row, possibly of an earlier update, or -1

    @property
    def transition_start_rows(self) -> np.ndarray:
        """The rows that start a step."""
        return np.flatnonzero(self.next_index >= 0)

    def get_history_indices(self, rows: np.ndarray, length: int) -> np.ndarray:
        """[rows, length]: every row and its predecessors, newest first; -1 before the episode."""
        indices, previous_index = [rows], np.append(self.previous_index, -1)
        for _ in range(length - 1):
            indices.append(previous_index[indices[-1]])
        return np.stack(indices, axis=1)


class RolloutBuffer:
    """Collects rows for an update. `clear` leaves returned rollouts intact, for other threads.

    It is full when stock ML-Agents' buffer would be: when the trajectories completed by
    `time_horizon` or by an episode's end hold `buffer_size` steps. The update also uses the steps
    of incomplete trajectories, which stock ML-Agents would train on one update later.
    """

    def __init__(
        self, buffer_size: int, time_horizon: int, critic_memory_size: int, history_length: int = 0
    ) -> None:
        """`history_length` is how many rows before a step the learner may read."""
        self._history_length = history_length
        self._history_rows = np.zeros(0, np.int64)  # already trained on, and kept only as history
        self._buffer_size = buffer_size
        self._time_horizon = time_horizon
        self._critic_memory_size = critic_memory_size
        self._columns: list[np.ndarray] = []
        self._row_count = 0
        self.completed_step_count = 0

    def add(self, batch: StepBatch, reward_penalty: np.ndarray, costs: np.ndarray) -> None:
        """Append `batch`. `reward_penalty` and `costs` are as in `Rollout`."""
        memory = np.zeros((len(reward_penalty), self._critic_memory_size), np.float32)
        columns = [reward_penalty, costs, memory, *batch.get_columns()]
        start, self._row_count = self._row_count, self._row_count + len(reward_penalty)
        if not self._columns or self._row_count > len(self._columns[0]):
            self._reallocate_columns([column[:start] for column in self._columns or columns])
        for column, values in zip(self._columns, columns, strict=True):
            column[start : self._row_count] = values
        self.completed_step_count += count_completed_steps(batch, self._time_horizon)

    def get_rollout(self) -> Rollout:
        reward_penalty, costs, memory, *columns = (
            column[: self._row_count] for column in self._columns
        )
        batch = StepBatch.from_columns(columns)
        next_index, previous_index = link_rows(batch.agent, batch.episode_step)
        next_index[self._history_rows] = -1
        return Rollout(batch, reward_penalty, costs, memory, next_index, previous_index)

    def clear(self) -> None:
        """Drop all rows but every agent's pending decision and its `history_length` rows."""
        rollout = self.get_rollout()
        _, offsets_from_end = np.unique(rollout.batch.agent[::-1], return_index=True)
        last_rows = self._row_count - 1 - offsets_from_end
        pending_rows = last_rows[~rollout.batch.done[last_rows]]
        history = rollout.get_history_indices(pending_rows, 1 + self._history_length)
        retained_rows = np.sort(history[history >= 0])
        self._history_rows = np.flatnonzero(~np.isin(retained_rows, pending_rows))
        self._row_count, self.completed_step_count = len(retained_rows), 0
        self._reallocate_columns([column[retained_rows] for column in self._columns])

    def _reallocate_columns(self, contents: list[np.ndarray]) -> None:
        # Pages that are never written use no physical memory, so spare capacity is free.
        capacity = 2 * max(self._row_count, self._buffer_size)
        self._columns = [
            np.empty((capacity, *values.shape[1:]), values.dtype) for values in contents
        ]
        for column, values in zip(self._columns, contents, strict=True):
            column[: len(values)] = values


def count_completed_steps(batch: StepBatch, time_horizon: int) -> int:
    """The total length of the trajectories that `batch` completes."""
    return _count_completed_steps(batch.episode_step, batch.done, time_horizon)


@numba.njit(cache=True)
def _count_completed_steps(episode_step: np.ndarray, done: np.ndarray, time_horizon: int) -> int:
    step_count = 0
    for row in range(len(episode_step)):
        if episode_step[row] > 0 and (done[row] or episode_step[row] % time_horizon == 0):
            step_count += (episode_step[row] - 1) % time_horizon + 1
    return step_count


@numba.njit(cache=True)
def link_rows(agent: np.ndarray, episode_step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of every row's next and previous row in its episode, or -1."""
    next_index, previous_index = np.full(len(agent), -1), np.full(len(agent), -1)
    last_rows = np.full(agent.max() + 1, -1)
    for row in range(len(agent)):
        previous = last_rows[agent[row]]
        if previous >= 0 and episode_step[row] == episode_step[previous] + 1:
            next_index[previous], previous_index[row] = row, previous
        last_rows[agent[row]] = row
    return next_index, previous_index
