"""Compares a fine-tune with its base policy, on the first decisions of each episode."""

from typing import Any

import numpy as np

from abcrl.metrics.episode_returns import ReturnAccumulator
from abcrl.metrics.score_statistics import EpisodeResults, ScoreStatistics
from abcrl.rollout.step_batch import StepBatch

_HORIZON_FRACTION = 0.75  # of an agent's share of the buffer, since agents decide at uneven rates


class EpisodePrefixScores:
    """Statistics of the return over the first `horizon` decisions of an episode.

    The base policy exists only until the first update, which can come long before the first episode
    ends. `horizon` is short enough to complete before it. An episode that is shorter counts whole.
    """

    def __init__(self, buffer_size: int) -> None:
        self._buffer_size = buffer_size
        self._returns = ReturnAccumulator()
        self.horizon = 0  # set by the first batch, which gives the number of agents
        self.covers_episodes = True  # no episode has outlasted the horizon
        self.scores = ScoreStatistics(["time_spent"], is_pretrained=True)

    @property
    def is_measuring_base(self) -> bool:
        return not self.scores.initial.is_closed

    @property
    def has_rewards(self) -> bool:
        """False where rewards come only later in an episode, so that its prefix shows nothing."""
        return any(self.scores.initial.scores)

    def record_steps(self, batch: StepBatch) -> None:
        if not self.horizon:
            steps_per_agent = self._buffer_size / len(np.unique(batch.agent))
            self.horizon = max(1, int(_HORIZON_FRACTION * steps_per_agent))
        steps = batch.transition_end_rows
        steps = steps[batch.episode_step[steps] <= self.horizon]
        rewards = batch.reward[steps], batch.group_reward[steps]
        completed = self._returns.add_steps(
            batch.agent[steps], batch.episode_step[steps], batch.done[steps], rewards, self.horizon
        )
        if len(rows := steps[completed.rows]):
            self.covers_episodes &= bool(batch.done[rows].all())
            self.scores.record_episodes(
                EpisodeResults(
                    score=completed.score,
                    own_score=completed.individual_return,
                    conditioning=batch.conditioning[rows],
                    feature_totals=batch.episode_step[rows, None],
                    agent=batch.agent[rows],
                )
            )

    def close_base_sample(self) -> None:
        """Call before the first update changes the base policy."""
        self.scores.initial.is_closed = True

    def state_dict(self) -> dict[str, Any]:
        return {
            "horizon": self.horizon,
            "covers_episodes": self.covers_episodes,
            "scores": self.scores.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.horizon, self.covers_episodes = state["horizon"], state["covers_episodes"]
        self.scores.load_state_dict(state["scores"])
