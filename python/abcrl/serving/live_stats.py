"""Rolling statistics of a behavior that the server controls."""

import time
from collections import Counter, defaultdict, deque
from typing import NamedTuple

import numpy as np

from abcrl.metrics.episode_returns import MovingAverage
from abcrl.metrics.metric_specs import MetricSpec, build_metric_specs, compute_metric_values
from abcrl.onnx_models.contract import ValidatedBrain
from abcrl.play.behavior_agents import BehaviorAgents
from abcrl.play.brain_policy import BrainPolicy

SNAPSHOT_SECONDS = 0.5
_MAX_INTERVALS = 20  # between snapshots, over which features are averaged
_MAX_SCORES = 50


class PersonaStats(NamedTuple):
    name: str
    agents: int  # that play it now
    score: float | None  # the mean of its last `_MAX_SCORES` episodes


class StatsSnapshot(NamedTuple):
    """The statistics of one behavior over approximately the last ten seconds."""

    behavior: str
    brain: str
    agents: int
    speed: float  # decisions of all agents per second of wall-clock time
    score: float | None  # the mean of the last `_MAX_SCORES` episodes
    costs: dict[str, float]  # each feature's mean per decision
    decisions_per_second: float | None  # of one agent, in game time
    dial: float | None
    figures: dict[MetricSpec, float]  # the metrics of every control, and the reported costs
    personas: list[PersonaStats]  # in the card's order


class LiveStats:
    """Aggregates the recent decisions of a behavior's agents into a `StatsSnapshot`."""

    def __init__(self, behavior: str, brain: ValidatedBrain) -> None:
        self.behavior, self.brain = behavior, brain
        self._snapshot_time = time.monotonic()
        # Each interval's start time and feature sums.
        self._intervals: deque[tuple[float, dict[str, float]]] = deque(maxlen=_MAX_INTERVALS)
        self._scores = MovingAverage(_MAX_SCORES)
        self._persona_scores: dict[str, MovingAverage] = defaultdict(
            lambda: MovingAverage(_MAX_SCORES)
        )

    def take_snapshot(self, agents: BehaviorAgents) -> StatsSnapshot:
        feature_sums, results = agents.drain_statistics()
        for score, persona in results:
            self._scores.add_scores([score])
            self._persona_scores[persona].add_scores([score])
        self._intervals.append((self._snapshot_time, feature_sums))
        self._snapshot_time = time.monotonic()
        totals = {name: sum(sums[name] for _, sums in self._intervals) for name in feature_sums}
        decision_count = totals["time_spent"]
        elapsed_seconds = self._snapshot_time - self._intervals[0][0]
        dial = agents.policy.dial if isinstance(agents.policy, BrainPolicy) else None
        extractor = agents.feature_extractor
        values = compute_metric_values(extractor, np.array(list(totals.values())))
        metrics = dict(zip(build_metric_specs(extractor), values.tolist(), strict=True))
        for name in agents.reported_costs:
            spec = MetricSpec(name, f"{name}, a decision", "", name, decimals=4)
            metrics[spec] = totals[name] / max(decision_count, 1)
        return StatsSnapshot(
            behavior=self.behavior,
            brain=self.brain.source,
            agents=len(agents.rounds),
            speed=decision_count / max(elapsed_seconds, SNAPSHOT_SECONDS),
            score=self._scores.mean,
            costs={
                name: total / decision_count for name, total in totals.items() if decision_count
            },
            decisions_per_second=agents.settings.decisions_per_second,
            dial=None if dial is None else float(np.mean(dial)),
            figures=metrics,
            personas=self._get_persona_stats(agents),
        )

    def _get_persona_stats(self, agents: BehaviorAgents) -> list[PersonaStats]:
        if not (self.brain.card and isinstance(agents.policy, BrainPolicy)):
            return []
        counts = Counter(map(agents.policy.get_persona, range(len(agents.rounds))))
        return [
            PersonaStats(name, counts[name], self._persona_scores[name].mean)
            for name in self.brain.card.persona_names
        ]
