"""The agents of one behavior during inference: their policy, returns and feature totals."""

from collections.abc import Mapping, Sequence

import numpy as np
from mlagents_envs.base_env import (
    ActionSpec,
    ActionTuple,
    DecisionSteps,
    ObservationSpec,
    TerminalSteps,
)

from abcrl.config.human_like import HumanLike
from abcrl.costs.cost import DecisionBatch
from abcrl.metrics.episode_returns import EpisodeTracker
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.play.action_log import ActionLog
from abcrl.play.episodes import Episodes
from abcrl.play.policy import PersonaPolicy, Policy, PolicyInput
from abcrl.specs.agent_slots import AgentSlotAllocator
from abcrl.specs.agent_state import EpisodeAccumulator, grow_to_fit

MAX_EPISODE_LENGTH = 10_000  # decisions; the default score window
_FEATURE_BATCH_STEPS = 256  # features are computed for this many steps at a time


def add_reported_costs(
    events: Mapping[str, np.ndarray], reported_costs: Sequence[str]
) -> dict[str, np.ndarray]:
    """The sample of `events` for a `FeatureExtractor`, with `reported_costs` as numeric events."""
    return {**events, **{name: np.zeros(0, np.float32) for name in reported_costs}}


class BehaviorAgents:
    """At each step of the game, call `observe_steps`, `select_actions`, then `record_decisions`.

    An episode is scored when it ends, or every `score_window` decisions while it continues. The
    `reported_costs` arrive in the game's last sensor one step after the decision, like its reward.
    If there are any, a decision's features are therefore computed at the agent's next step.
    With the game's sensors as `logged_sensors`, its `Episodes` have observations.
    """

    def __init__(
        self,
        policy: Policy,
        settings: HumanLike,
        actions: ActionSpec,
        events: Mapping[str, np.ndarray] = {},
        score_window: int = 0,
        reported_costs: Sequence[str] = (),
        logged_sensors: Sequence[ObservationSpec] = (),
    ) -> None:
        self.policy, self.settings = policy, settings
        self._event_names, self.reported_costs = list(events), list(reported_costs)
        self.feature_extractor = FeatureExtractor(
            settings, actions, add_reported_costs(events, reported_costs)
        )
        self._action_spec = actions
        self._slots = AgentSlotAllocator()
        self.tracker = EpisodeTracker(score_window or MAX_EPISODE_LENGTH)
        self._last_rewards = np.zeros(0)  # [slots]
        # The latest step:
        self.policy_input = PolicyInput([], None, self.rounds, np.zeros(0, bool), np.zeros(0))
        self.actions = actions.empty_action(0)

        feature_count = len(self.feature_extractor.names)
        self._feature_accumulator = EpisodeAccumulator(feature_count)
        self._feature_sums = np.zeros(feature_count)  # over all agents, since the last drain
        self._log = ActionLog(logged_sensors)
        self._pending_steps: list[tuple[np.ndarray, ...]] = []  # with no features computed yet
        self._last_decisions: list[np.ndarray] = []  # columns [slots] that await reported costs
        # By (round, slot):
        self._totals: dict[tuple[int, int], np.ndarray] = {}
        self._results: dict[tuple[int, int], tuple[float, bool, str]] = {}  # score, cut, persona

    @property
    def rounds(self) -> np.ndarray:
        """The number of episodes that each slot has completed."""
        return self.tracker.episode_counts

    def observe_steps(self, decision_steps: DecisionSteps, terminal_steps: TerminalSteps) -> None:
        if len(terminal_steps):
            slots = self._slots.release_slots(terminal_steps.agent_id)
            self._record_outcomes(slots, slots >= 0, terminal_steps)
        slots, episode_start = self._slots.acquire_slots(decision_steps.agent_id)
        if self._slots.capacity > len(self.rounds):
            self.tracker.add_slots(slots)
            self._last_rewards = grow_to_fit(self._last_rewards, slots)
        self._record_outcomes(slots, ~episode_start, decision_steps)
        self.policy_input = PolicyInput(
            decision_steps.obs,
            decision_steps.action_mask,
            slots,
            episode_start,
            self._last_rewards[slots],
        )

    def select_actions(self) -> ActionTuple:
        self.actions = self.policy(self.policy_input)
        return self.actions

    def record_decisions(self, events: Mapping[str, np.ndarray]) -> None:
        """Record the decisions just taken, with the `events` [agents] that followed them."""
        slots = self.policy_input.agent
        columns = (
            self.rounds[slots],
            self.tracker.lengths[slots] == 0,
            slots,
            self.policy_input.episode_start,
            self.actions.continuous.copy(),
            self.actions.discrete.copy(),
            self._log.gather_observations(self.policy_input.obs, len(slots)),
            *(events[name] for name in self._event_names),
        )
        if self.reported_costs:
            buffers = self._last_decisions or [column[:0] for column in columns]
            self._last_decisions = [grow_to_fit(buffer, slots) for buffer in buffers]
            for buffer, column in zip(self._last_decisions, columns, strict=True):
                buffer[slots] = column
        else:
            self._pending_steps.append(columns)
        self.tracker.record_decisions(slots)
        if len(self._pending_steps) >= _FEATURE_BATCH_STEPS:
            self._flush_pending_steps()

    def get_episodes(self, episodes_per_agent: int, agents_per_area: int | None = None) -> Episodes:
        """Every agent's first `episodes_per_agent` episodes, of those that are complete."""
        self._flush_pending_steps()
        keys = sorted(key for key in self._results if key[0] < episodes_per_agent)
        rounds, slots = np.array(keys, np.int64).reshape(-1, 2).T
        logged = self._log.get_trajectories(episodes_per_agent)
        return Episodes(
            settings=self.settings,
            action_spec=self._action_spec,
            feature_extractor=self.feature_extractor,
            reported=self.reported_costs,
            scores=np.array([self._results[key][0] for key in keys]),
            totals=np.array([self._totals[key] for key in keys]).reshape(
                -1, len(self._feature_sums)
            ),
            trajectories=[entry.actions for entry in logged],
            observations=[entry.observations for entry in logged],
            sensors=self._log.sensors,
            agents=slots,
            rounds=rounds,
            arenas=slots // agents_per_area if agents_per_area else np.zeros_like(slots),
            cut=np.array([self._results[key][1] for key in keys], bool),
            personas=np.array([self._results[key][2] for key in keys], str),
        )

    def drain_statistics(self) -> tuple[dict[str, float], list[tuple[float, str]]]:
        """Return and clear each feature's sum, and every (score, persona), since the last call."""
        self._flush_pending_steps()
        sums = dict(zip(self.feature_extractor.names, self._feature_sums.tolist(), strict=True))
        scores = [(score, persona) for score, _, persona in self._results.values()]
        self._feature_sums[:] = 0
        for key in self._results:
            del self._totals[key]
        self._results.clear()
        self._log.clear()
        return sums, scores

    def _record_outcomes(
        self, slots: np.ndarray, has_decided: np.ndarray, steps: DecisionSteps | TerminalSteps
    ) -> None:
        """Record the rewards and reported costs of the rows of `steps` that follow a decision."""
        slots, is_terminal = slots[has_decided], isinstance(steps, TerminalSteps)
        if self.reported_costs and len(slots):
            columns = (column[slots] for column in self._last_decisions)
            self._pending_steps.append((*columns, *steps.obs[-1][has_decided].T))
        # A policy receives only individual rewards, as the Unity component observes no others.
        self._last_rewards[slots] = rewards = steps.reward[has_decided]
        completed = self.tracker.record_rewards(
            slots, np.full(len(slots), is_terminal), rewards, steps.group_reward[has_decided]
        )
        for row, score in zip(completed.rows.tolist(), completed.score.tolist(), strict=True):
            slot = int(slots[row])
            persona = (
                self.policy.get_persona(slot) if isinstance(self.policy, PersonaPolicy) else ""
            )
            self._results[int(self.rounds[slot]) - 1, slot] = score, not is_terminal, persona

    def _flush_pending_steps(self) -> None:
        """Compute the features of the pending decisions, and update their episodes' totals."""
        if not self._pending_steps:
            return
        columns = map(np.concatenate, zip(*self._pending_steps, strict=True))
        rounds, window_start, slots, episode_start, continuous, discrete, *rest = columns
        observations, *event_columns = rest
        self._pending_steps.clear()
        self._log.add_decisions(rounds, slots, continuous, discrete, observations)
        events = dict(zip([*self._event_names, *self.reported_costs], event_columns, strict=True))
        values = self.feature_extractor.extract_features(
            DecisionBatch(slots, episode_start, continuous, discrete, events)
        )
        self._feature_sums += values.sum(axis=0)
        totals = self._feature_accumulator.add_values(slots, window_start, values)
        # An episode's totals are those at its last row.
        episode_ids = rounds * len(self.rounds) + slots
        _, reverse_indices = np.unique(episode_ids[::-1], return_index=True)
        for row in (len(slots) - 1 - reverse_indices).tolist():
            self._totals[int(rounds[row]), int(slots[row])] = totals[row].copy()
