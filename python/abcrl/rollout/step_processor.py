"""Computing features, penalties and episode returns from each incoming batch of steps."""

from typing import NamedTuple

import attr
import numpy as np

from abcrl.costs.cost import DecisionBatch
from abcrl.metrics.episode_returns import CompletedReturns, ReturnAccumulator
from abcrl.metrics.score_statistics import EpisodeResults
from abcrl.penalties.advantage_penalty import AdvantagePenalty
from abcrl.penalties.penalty_method import PenaltyMethod
from abcrl.penalties.reward_penalties import RewardPenalty
from abcrl.rollout.step_batch import StepBatch
from abcrl.specs.agent_state import LagBuffer
from abcrl.specs.conditioning import ConditioningSpec

_MIN_WINDOW, _MAX_WINDOW = 20, 500
_MIN_WINDOW_COUNT = 60  # for each agent in a run


@attr.s(auto_attribs=True)
class ScoreWindow:
    """The span of one score: an episode or, while episodes do not end, `window` decisions.

    The field names are checkpoint keys.
    """

    episodic: bool = False
    window: int = _MAX_WINDOW
    longest_episode: int = 0
    fitted: bool = False

    def fit_window(self, decisions_per_agent: int) -> None:
        """On the first call, shorten the window if the run is too short to give enough scores."""
        if not self.fitted:
            window = decisions_per_agent // _MIN_WINDOW_COUNT
            self.window = min(max(window, _MIN_WINDOW), _MAX_WINDOW)
            self.fitted = True

    def update_mode(self, batch: StepBatch) -> None:
        """Score whole episodes, unless the running ones are far longer than any that ended."""
        longest_ended = int(batch.episode_step[batch.done].max(initial=0))
        self.longest_episode = max(self.longest_episode, longest_ended)
        exceeds_ended = batch.episode_step.mean() > 3 * max(self.longest_episode, self.window)
        self.episodic = bool(self.longest_episode and not exceeds_ended)

    @property
    def decision_count(self) -> int:
        """The decisions in one score, or 0 for a whole episode."""
        return 0 if self.episodic else self.window


class ProcessedSteps(NamedTuple):
    """Like its reward, a row's penalty and costs belong to the agent's previous decision."""

    reward_penalty: np.ndarray  # [rows]: 0 under the default method, which uses the costs
    training_costs: np.ndarray  # [rows, costs that have a value head]
    feature_values: np.ndarray  # [steps, features]
    episode_returns: CompletedReturns  # those that have ended
    episode_lengths: np.ndarray  # [episodes], in decisions
    episode_conditioning: np.ndarray  # [episodes, ConditioningSpec.SIZE]
    scored_results: EpisodeResults  # the completed episodes or windows, as `ScoreWindow` selects


class StepProcessor:
    """Computes each transition's features and costs, and reports episode scores to `method`."""

    def __init__(self, method: PenaltyMethod, events: list[str], max_steps: int) -> None:
        self._max_steps = max_steps
        self._method, self._event_names = method, events
        self._extractor = method.feature_extractor
        self._episode_returns, self._window_returns = (
            ReturnAccumulator(len(self._extractor.names)) for _ in range(2)
        )
        self._lag_buffers: dict[str, LagBuffer] = {}
        self.score_window = ScoreWindow()

    def process_steps(self, batch: StepBatch, learning: bool) -> ProcessedSteps:
        """Measure each decision at the agent's next row, which holds its reward and events.

        Without `learning`, the penalty method is not updated and the penalties are zero.
        """
        self._fit_windows(len(np.unique(batch.agent)))
        method, steps = self._method, batch.transition_end_rows
        agent, done = batch.agent[steps], batch.done[steps]
        episode_step = batch.episode_step[steps]
        continuous, discrete, conditioning = (
            self._shift_column(batch, name)[steps]
            for name in ("continuous", "discrete", "conditioning")
        )
        events = dict(zip(self._event_names, batch.events[steps].T, strict=True))
        decisions = DecisionBatch(
            agent, episode_step == 1, continuous, discrete.astype(np.int64), events
        )
        actions = self._extractor.build_action_batch(decisions)
        feature_values = self._extractor.compute_features(actions)

        summands = batch.reward[steps], batch.group_reward[steps], feature_values
        episode_returns = self._episode_returns.add_steps(agent, episode_step, done, summands)
        # Both are counted, as the mode may change. A partial window is not scored.
        windows = self._window_returns.add_steps(
            agent, episode_step, np.zeros_like(done), summands, self.score_window.window
        )
        if learning:
            self.score_window.update_mode(batch)
            method.scores.set_score_window(self.score_window.decision_count)
        completed = episode_returns if self.score_window.episodic else windows
        scored_results = EpisodeResults(
            completed.score,
            completed.individual_return,
            conditioning[completed.rows],
            completed.totals,
            agent[completed.rows],
        )

        reward_penalty = np.zeros(len(batch.agent), np.float32)
        costs = np.zeros((len(reward_penalty), len(method.feature_cost_names)), np.float32)
        if learning:
            if isinstance(method, RewardPenalty):
                dial = ConditioningSpec.get_dial(conditioning)
                reward_penalty[steps] = method.compute_step_penalty(feature_values, dial)
                if len(completed.rows):
                    reward_penalty[steps[completed.rows]] += method.compute_episode_penalty(
                        scored_results
                    )
            elif isinstance(method, AdvantagePenalty):
                cost_names = method.feature_cost_names
                costs[steps] = self._extractor.compute_training_costs(actions, cost_names)
                method.record_decisions(feature_values, conditioning)
            if len(completed.rows):
                method.record_episodes(scored_results)
        return ProcessedSteps(
            reward_penalty,
            costs,
            feature_values,
            episode_returns,
            episode_step[done],
            conditioning[done],
            scored_results,
        )

    def _fit_windows(self, agent_count: int) -> None:
        """Unless the config sets `episodes`, V_avg's k covers one score from every agent."""
        scores = self._method.scores
        scores.k = self._method.settings.episodes or max(scores.k, agent_count)
        self.score_window.fit_window(self._max_steps // agent_count)

    def _shift_column(self, batch: StepBatch, column: str) -> np.ndarray:
        """The values of the field `column` at each agent's previous row."""
        values = getattr(batch, column)
        lag_buffer = self._lag_buffers.setdefault(column, LagBuffer(values.shape[1]))
        return lag_buffer.shift_values(batch.agent, batch.episode_step == 0, values)
