"""The (1+λ) strategy of section IV-B, run on every genome of a population."""

from typing import NamedTuple

import attr
import numpy as np

from abcrl.config.evolution import EvolutionConfig
from abcrl.evolution.fitness import StatisticalPenalty, compute_penalty_weight
from abcrl.evolution.genome import mutate_genomes
from abcrl.evolution.genome_evaluator import GenomeEvaluator

_CULL_INTERVAL = 10  # iterations
_FINAL_ROUNDS = 10
_DEFAULT_KEEP = 0.7  # of the score gained
_LINK_PENALTY = 0.001  # of the score gained; it keeps networks small and fast


@attr.s(auto_attribs=True, kw_only=True, eq=False)
class Population:
    """The whole state of a run. The field names are the checkpoint's keys."""

    genomes: np.ndarray  # [population]
    scores: np.ndarray  # [population]
    totals: np.ndarray  # [population, episodes, features], as in `EvaluationResults`
    untrained_score: float
    best_score: float
    iteration: int = 0
    episodes: int = 0

    @property
    def score_gained(self) -> float:
        return self.best_score - self.untrained_score


class Candidate(NamedTuple):
    genome: np.void
    score: float
    penalty: float
    totals: np.ndarray  # [episodes, features]


class EvolutionStrategy:
    def __init__(
        self, settings: EvolutionConfig, evaluator: GenomeEvaluator, penalty: StatisticalPenalty
    ) -> None:
        self._settings, self.evaluator, self.penalty = settings, evaluator, penalty

    def initialize_population(self, genomes: np.ndarray) -> Population:
        seed = _draw_game_seed(self._make_rng(0))
        self.evaluator.calibrate_gains(seed)
        scores, totals, episode_count = self.evaluator.evaluate_genomes(genomes, seed)
        return Population(
            genomes=genomes,
            scores=scores,
            totals=totals,
            untrained_score=float(scores.mean()),
            best_score=self._estimate_best_score(scores),
            episodes=episode_count,
        )

    def get_penalty_weight(self, population: Population) -> float:
        progress = population.iteration / self._settings.iterations
        return compute_penalty_weight(
            self._settings.penalty_scale, population.score_gained, progress
        )

    def compute_fitness(self, population: Population) -> np.ndarray:
        """Equation 3, minus a small penalty per link."""
        link_penalty = _LINK_PENALTY * population.score_gained * population.genomes["size"]
        return (
            population.scores
            - self.get_penalty_weight(population) * self.penalty(population.totals)
            - link_penalty
        )

    def get_score_floor(self, population: Population) -> float:
        """The score below which the penalty has no effect on the ranking."""
        keep = self._settings.human_like.keep or _DEFAULT_KEEP
        return population.untrained_score + keep * population.score_gained

    def rank_genomes(self, population: Population, indices: np.ndarray | None = None) -> np.ndarray:
        """Sort the genome `indices` along their last axis, from worst to best.

        Below the score floor, the score decides. Ties go to the later genome, which allows neutral
        drift.
        """
        indices = np.arange(len(population.scores)) if indices is None else indices
        capped_scores = np.minimum(population.scores, self.get_score_floor(population))
        fitness = np.nan_to_num(self.compute_fitness(population), nan=-np.inf)
        return np.take_along_axis(
            indices, np.lexsort([fitness[indices], capped_scores[indices]]), axis=-1
        )

    def run_iteration(self, population: Population) -> None:
        """With probability `mutation_chance`, a genome competes with λ mutants for its slot."""
        settings = self._settings
        population.iteration += 1
        rng = self._make_rng(population.iteration)
        parents = np.flatnonzero(rng.random(settings.population) < settings.mutation_chance)
        if len(parents):
            self._replace_parents(population, parents, rng)
        if population.iteration % _CULL_INTERVAL == 0:
            ranked = self.rank_genomes(population)
            _copy_genomes(population, ranked[0], population, rng.choice(ranked[len(ranked) // 2 :]))

    def get_fittest(self, population: Population) -> Candidate:
        """The genome that was fittest when it last played."""
        best = self.rank_genomes(population)[-1]
        totals = population.totals[best]
        score, penalty = population.scores[best], self.penalty(totals[None])[0]
        return Candidate(population.genomes[best], float(score), float(penalty), totals)

    def select_final_genome(self, population: Population) -> Candidate:
        """The fittest genome when all are evaluated again on new, complete episodes."""
        rng = self._make_rng(population.iteration + 1)
        rounds = 1 if self.evaluator.is_deterministic else _FINAL_ROUNDS
        finals = [
            self.evaluator.evaluate_genomes(population.genomes, _draw_game_seed(rng))
            for _ in range(rounds)
        ]
        scores = np.mean([final.scores for final in finals], axis=0)
        totals = np.concatenate([final.totals for final in finals], axis=1)
        return self.get_fittest(attr.evolve(population, scores=scores, totals=totals))

    def _replace_parents(
        self, population: Population, parents: np.ndarray, rng: np.random.Generator
    ) -> None:
        parent_indices = np.repeat(parents, 1 + self._settings.mutants)
        # Every row has a parent, and then its mutants.
        indices = np.arange(len(parent_indices)).reshape(len(parents), -1)
        candidates = attr.evolve(
            population,
            genomes=population.genomes[parent_indices],
            scores=population.scores[parent_indices],
            totals=population.totals[parent_indices],
        )
        for first, *_, last in indices:
            mutate_genomes(candidates.genomes[first + 1 : last + 1], rng)

        # In a stochastic game, a parent is evaluated again with its mutants.
        evaluated = indices[:, int(self.evaluator.is_deterministic) :].ravel()
        # No penalty is negative, so a mutant below its minimum score cannot beat its parent.
        capped_scores = np.minimum(population.scores, self.get_score_floor(population))
        min_scores = np.maximum(self.compute_fitness(population), capped_scores)[
            parent_indices[evaluated]
        ]
        results = self.evaluator.evaluate_genomes(
            candidates.genomes[evaluated], _draw_game_seed(rng), min_scores
        )
        candidates.scores[evaluated], candidates.totals[evaluated] = results.scores, results.totals
        _copy_genomes(
            population, parents, candidates, self.rank_genomes(candidates, indices)[:, -1]
        )
        population.best_score = max(
            population.best_score, self._estimate_best_score(population.scores)
        )
        population.episodes += results.episode_count

    def _estimate_best_score(self, scores: np.ndarray) -> float:
        """A reproducible best score. In a stochastic game, the maximum is biased upwards."""
        return float(scores.max() if self.evaluator.is_deterministic else np.median(scores))

    def _make_rng(self, iteration: int) -> np.random.Generator:
        """Every iteration has a separate stream, so a checkpoint needs no random state."""
        return np.random.default_rng([self._settings.seed, iteration])


def _copy_genomes(
    destination: Population, indices: np.ndarray, source: Population, source_indices: np.ndarray
) -> None:
    destination.genomes[indices] = source.genomes[source_indices]
    destination.scores[indices] = source.scores[source_indices]
    destination.totals[indices] = source.totals[source_indices]


def _draw_game_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**30))
