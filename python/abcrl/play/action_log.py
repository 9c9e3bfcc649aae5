"""A bounded log of a behavior's actions and observations, for comparison with human recordings."""

from collections.abc import Sequence

import numpy as np
from mlagents_envs.base_env import ObservationSpec

from abcrl.humans.observation_columns import (
    ObservedTrajectory,
    gather_columns,
    get_vector_sensor_indices,
    select_columns,
)
from abcrl.specs.trajectories import ActionTrajectory

MAX_DECISIONS = 100_000  # twice the number that the classifier test uses
MAX_SLOTS = 64  # so that many agents give whole episodes, and not only their first decisions


class ActionLog:
    """The first `MAX_DECISIONS` decisions of the first `MAX_SLOTS` agent slots.

    Of the game's `sensors`, it logs the `select_columns` of the one-dimensional ones.
    """

    def __init__(self, sensors: Sequence[ObservationSpec] = ()) -> None:
        self._sensor_indices = get_vector_sensor_indices(sensors)
        self.sensors = [sensors[index] for index in self._sensor_indices]
        self._columns = select_columns(self.sensors)
        self.clear()

    def clear(self) -> None:
        self._batches: list[list[np.ndarray]] = []
        self._remaining_capacity = MAX_DECISIONS

    def gather_observations(self, obs: list[np.ndarray], agent_count: int) -> np.ndarray:
        """The logged values [agents, columns] of a step's `obs`, for `add_decisions`."""
        vectors = [obs[index] for index in self._sensor_indices]
        return gather_columns(vectors, self._columns, agent_count)

    def add_decisions(
        self,
        rounds: np.ndarray,
        slots: np.ndarray,
        continuous: np.ndarray,
        discrete: np.ndarray,
        observations: np.ndarray,
    ) -> None:
        """Arrays are [decisions, ...], in order. `rounds` is the index of the slot's episode."""
        rows = np.flatnonzero(slots < MAX_SLOTS)[: self._remaining_capacity]
        if len(rows):
            observations = np.nan_to_num(observations, posinf=0, neginf=0)
            columns = rounds, slots, continuous, discrete, observations
            self._batches.append([column[rows] for column in columns])
            self._remaining_capacity -= len(rows)

    def get_trajectories(self, episodes_per_agent: int) -> list[ObservedTrajectory]:
        """Every slot's first `episodes_per_agent` episodes, ordered by round and then by slot."""
        if not self._batches:
            return []
        rounds, slots, continuous, discrete, observations = map(
            np.concatenate, zip(*self._batches, strict=True)
        )
        episode_ids = rounds * MAX_SLOTS + slots
        order = np.argsort(episode_ids, kind="stable")
        episode_rows = np.split(order, np.flatnonzero(np.diff(episode_ids[order])) + 1)
        return [
            ObservedTrajectory(
                ActionTrajectory(continuous[rows], discrete[rows]), observations[rows]
            )
            for rows in episode_rows
            if rounds[rows[0]] < episodes_per_agent
        ]
