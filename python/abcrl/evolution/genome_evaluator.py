"""Evaluating genomes in a game."""

from typing import NamedTuple, Protocol

import numpy as np
from mlagents_envs.base_env import ActionTuple, BehaviorSpec

from abcrl.evolution.game_setup import GameSetup
from abcrl.evolution.network import select_actions
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.play.episodes import Episodes
from abcrl.play.loop import play_behaviors
from abcrl.play.policy import Policy, PolicyInput
from abcrl.specs.sensors import remove_component_sensors

_SAMPLE_AGENTS, _SAMPLE_DECISIONS = 16, 200
_MAX_GAIN = 16.0


class EvaluationResults(NamedTuple):
    scores: np.ndarray  # [genomes] the mean over a genome's episodes
    totals: np.ndarray  # [genomes, episodes, features] sums; NaN where not measured
    episode_count: int


class GenomeEvaluator(Protocol):
    feature_extractor: FeatureExtractor
    is_deterministic: bool  # a genome always gets the same result
    gains: np.ndarray  # [inputs] the factor on every observation

    def calibrate_gains(self, seed: int) -> None:
        """Choose the `gains` of a new run."""

    def evaluate_genomes(
        self, genomes: np.ndarray, seed: int, min_scores: np.ndarray | None = None
    ) -> EvaluationResults:
        """Play every genome. Features are optional for one that scores below its `min_scores`."""


class AnyGameEvaluator:
    """Evaluates in any game. All agents play in parallel, with one genome per agent."""

    is_deterministic = False

    def __init__(self, setup: GameSetup) -> None:
        self._setup = setup
        self._sensor_count = len(remove_component_sensors(setup.spec).observation_specs)
        self.feature_extractor = setup.make_feature_extractor()
        self.gains = np.ones(count_inputs(setup.spec), np.float32)

    def calibrate_gains(self, seed: int) -> None:
        """Scale the observations of random play to about ±1, by powers of two, which are exact."""
        action_spec, rng = self._setup.spec.action_spec, np.random.default_rng(seed)
        peaks = np.zeros_like(self.gains)

        def sample_random_actions(batch: PolicyInput) -> ActionTuple:
            np.maximum(peaks, np.abs(self._concat_observations(batch)).max(axis=0), out=peaks)
            priorities = rng.random((len(batch.agent), sum(action_spec.discrete_branches)))
            if batch.action_mask is not None:
                priorities -= np.concatenate(batch.action_mask, axis=1)
            branches = np.split(
                priorities, np.cumsum(action_spec.discrete_branches, dtype=int), axis=1
            )
            discrete = np.array([branch.argmax(axis=1) for branch in branches[:-1]], np.int32)
            continuous = rng.uniform(-1, 1, (len(batch.agent), action_spec.continuous_size))
            return ActionTuple(continuous, discrete.reshape(-1, len(continuous)).T)

        self._play_round(sample_random_actions, _SAMPLE_AGENTS, seed, _SAMPLE_DECISIONS)
        peaks[peaks == 0] = 1
        self.gains = np.minimum(2 ** -np.round(np.log2(peaks)), _MAX_GAIN)

    def evaluate_genomes(
        self, genomes: np.ndarray, seed: int, min_scores: np.ndarray | None = None
    ) -> EvaluationResults:
        settings = self._setup.settings
        shape = len(genomes), settings.episodes
        scores, totals = np.zeros(shape), np.zeros((*shape, len(self.feature_extractor.names)))
        pending = np.arange(scores.size)
        while len(pending):
            genome_indices, episodes = np.unravel_index(pending, shape)
            policy = self._make_policy(genomes, genome_indices)
            results = self._play_round(
                policy, len(pending), seed + len(pending), settings.max_decisions
            )
            is_assigned = results.agents < len(pending)
            slots = results.agents[is_assigned]
            scores[genome_indices[slots], episodes[slots]] = results.scores[is_assigned]
            totals[genome_indices[slots], episodes[slots]] = results.totals[is_assigned]
            pending = np.delete(pending, slots)
        return EvaluationResults(scores.mean(axis=1), totals, scores.size)

    def _make_policy(self, genomes: np.ndarray, genome_indices: np.ndarray) -> Policy:
        """Slot i plays `genomes[genome_indices[i]]`. Surplus slots wrap around, so none is idle."""
        action_spec = self._setup.spec.action_spec
        return lambda batch: select_actions(
            genomes,
            genome_indices[batch.agent % len(genome_indices)],
            self._concat_observations(batch) * self.gains,
            action_spec,
            batch.action_mask,
        )

    def _concat_observations(self, batch: PolicyInput) -> np.ndarray:
        return np.concatenate(batch.obs[: self._sensor_count], axis=1, dtype=np.float32)

    def _play_round(
        self, policy: Policy, agent_count: int, seed: int, max_decisions: int
    ) -> Episodes:
        """One episode of every agent."""
        setup = self._setup
        game = setup.reopen_game(agent_count, seed)
        policies = {setup.name: (policy, setup.human_like)}
        results = play_behaviors(
            game, lambda name, _: policies.get(name), score_window=max_decisions
        )
        return results[setup.name]


def count_inputs(spec: BehaviorSpec) -> int:
    """The component's sensors are excluded, because an evolved brain has no dial."""
    return sum(sensor.shape[0] for sensor in remove_component_sensors(spec).observation_specs)
