"""Episode returns, as training, evaluation, evolution, serving and recordings all count them.

A score is the undiscounted return of an episode: the sum of the individual and group rewards that
followed an agent's decisions. With a `window`, a longer episode gives one score for every `window`
decisions.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from abcrl.specs.agent_state import EpisodeAccumulator, grow_to_fit


class CompletedReturns(NamedTuple):
    """The returns that a batch of steps completed."""

    rows: np.ndarray  # [returns]: the index of the step that completed each
    individual_return: np.ndarray  # [returns]: all that the Unity component can observe
    group_return: np.ndarray  # [returns]
    totals: np.ndarray  # [returns, features]: sums over the same decisions

    @property
    def score(self) -> np.ndarray:
        return self.individual_return + self.group_return


class ReturnAccumulator:
    """Sums each agent's rewards, and `feature_count` features of its decisions, into returns."""

    def __init__(self, feature_count: int = 0) -> None:
        self._accumulator = EpisodeAccumulator(2 + feature_count)

    def add_steps(
        self,
        agent: np.ndarray,
        episode_step: np.ndarray,
        done: np.ndarray,
        values: Sequence[np.ndarray],
        window: int = 0,
    ) -> CompletedReturns:
        """Add a batch of steps, in chronological order.

        `episode_step` [steps] is 1 at an episode's first step, and `done` [steps] marks its last.
        `values` are the individual reward [steps], the group reward [steps], and optionally the
        features [steps, features].
        """
        window_step = (episode_step - 1) % window + 1 if window else episode_step
        sums = self._accumulator.add_values(agent, window_step == 1, np.column_stack(values))
        (rows,) = (done | (window_step == window) if window else done).nonzero()
        sums = sums[rows]
        return CompletedReturns(rows, sums[:, 0], sums[:, 1], sums[:, 2:])

    def get_partial_return(self, agent: int) -> float:
        """The score of `agent` up to its latest step."""
        totals = self._accumulator.totals
        return float(totals[agent, :2].sum()) if agent < len(totals) else 0.0


class EpisodeTracker:
    """Counts the returns, lengths and episodes of agents that play one step at a time.

    For each agent, calls to `record_decisions` and `record_rewards` alternate. A full `window` of
    decisions counts as an episode; 0 means no window.
    """

    def __init__(self, window: int = 0) -> None:
        self._window = window
        self.returns = ReturnAccumulator()
        self.lengths = np.zeros(0, np.int64)  # [slots]: decisions in the current episode
        self.episode_counts = np.zeros(0, np.int64)  # [slots]: completed episodes

    def add_slots(self, agent: np.ndarray) -> None:
        """Grow the state to hold the slots `agent`."""
        self.lengths = grow_to_fit(self.lengths, agent)
        self.episode_counts = grow_to_fit(self.episode_counts, agent)

    def record_decisions(self, agent: np.ndarray) -> None:
        self.lengths[agent] += 1

    def record_rewards(
        self, agent: np.ndarray, done: np.ndarray, reward: np.ndarray, group_reward: np.ndarray
    ) -> CompletedReturns:
        """Add the rewards that followed each agent's latest decision. All arrays are [agents]."""
        completed = self.returns.add_steps(
            agent, self.lengths[agent], done, (reward, group_reward), self._window
        )
        if len(finished := agent[completed.rows]):
            self.episode_counts[finished] += 1
            self.lengths[finished] = 0
        return completed


class MovingAverage:
    """The mean of the last `size` scores. The list `scores`, if given, is updated in place."""

    def __init__(self, size: int, scores: list[float] | None = None) -> None:
        self._size, self._scores = size, [] if scores is None else scores

    def add_scores(self, scores: Iterable[float]) -> None:
        self._scores.extend(scores)
        del self._scores[: -self._size]

    @property
    def mean(self) -> float | None:
        """None until there is a score."""
        return float(np.mean(self._scores)) if self._scores else None


def compute_episode_score(rewards: np.ndarray) -> float:
    """The score of one recorded episode, whose `rewards` [steps] include the group rewards."""
    steps, accumulator = np.arange(1, len(rewards) + 1), ReturnAccumulator()
    values = [rewards, np.zeros(len(steps))]
    accumulator.add_steps(np.zeros_like(steps), steps, steps == len(steps), values)
    return accumulator.get_partial_return(0)
