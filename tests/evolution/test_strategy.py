from contextlib import closing

import numpy as np
import pytest

from abcrl.config.evolution import EvolutionConfig
from abcrl.config.human_like import HumanLike
from abcrl.evolution.fitness import StatisticalPenalty, compute_penalty_weight
from abcrl.evolution.game_setup import GameSetup
from abcrl.evolution.genome import make_empty_genomes
from abcrl.evolution.genome_evaluator import AnyGameEvaluator
from abcrl.evolution.platformer_evaluator import PlatformerEvaluator
from abcrl.evolution.strategy import EvolutionStrategy, Population
from abcrl.metrics.bands import Band, Profile


@pytest.fixture(scope="module")
def game_setup():
    humans = HumanLike(humans="abcrl:platformer-free")
    with closing(
        GameSetup(EvolutionConfig(env="abcrl:platformer", iterations=30, human_like=humans))
    ) as setup:
        yield setup


def make_strategy(game_setup, evaluator=PlatformerEvaluator):
    extractor = game_setup.make_feature_extractor()
    return EvolutionStrategy(
        game_setup.settings,
        evaluator(game_setup.game.initial_worlds, extractor, list(game_setup.bands), 3000),
        StatisticalPenalty(extractor, game_setup.profile, game_setup.bands),
    )


def evolve_population(strategy):
    population = strategy.initialize_population(make_empty_genomes(20, 22, 6))
    for _ in range(30):
        strategy.run_iteration(population)
    return population


def test_platformer_evaluator_matches_generic_evaluator(game_setup):
    strategy = make_strategy(game_setup)
    genomes = evolve_population(strategy).genomes
    fast = strategy.evaluator.evaluate_genomes(genomes, 0)
    slow = AnyGameEvaluator(game_setup).evaluate_genomes(genomes, 0)
    assert fast.scores.max() > 1000
    assert fast.scores == pytest.approx(slow.scores, abs=0.05)
    assert fast.totals == pytest.approx(slow.totals)


def test_min_scores_do_not_change_evolution(game_setup):
    class MeasuringAll(PlatformerEvaluator):
        def evaluate_genomes(self, genomes, seed, min_scores=None):
            return super().evaluate_genomes(
                genomes, seed, None if min_scores is None else min_scores - np.inf
            )

    with_pruning = evolve_population(make_strategy(game_setup))
    without_pruning = evolve_population(make_strategy(game_setup, MeasuringAll))
    assert with_pruning.genomes.tobytes() == without_pruning.genomes.tobytes()
    assert with_pruning.episodes == pytest.approx(20 + 30 * 20 * 0.5 * 10, rel=0.1)


def test_rank_genomes_uses_penalty_only_above_floor(game_setup):
    strategy, names = make_strategy(game_setup), game_setup.make_feature_extractor().names
    human = np.zeros(len(names))
    for name, band in game_setup.bands.items():
        human[names.index(name)] = band.mean * (1 if name in ("coins", "kills") else 3000)
    population = Population(
        genomes=make_empty_genomes(4, 22, 6),
        scores=np.array([6000.0, 7000, 4000, 4500]),
        totals=np.array([human, 0 * human, human, 0 * human])[:, None],
        untrained_score=0,
        best_score=7000,
        iteration=30,
    )
    assert strategy.rank_genomes(population).tolist() == [2, 3, 1, 0]


def test_statistical_penalty_is_squared_two_sided_and_normalized(game_setup):
    extractor, bands = game_setup.make_feature_extractor(), {"coins": Band(50, 10)}
    totals = np.ones((4, 1, len(extractor.names)))
    totals[:, 0, extractor.names.index("coins")] = [50, 68, 32, 78]
    penalty = StatisticalPenalty(extractor, Profile(source="scripted", features=bands), bands)
    assert penalty(totals) == pytest.approx([0, 1, 1, 4])


def test_penalty_weight_ramps_to_multiple_of_score():
    early, middle, full, last = (
        compute_penalty_weight(100, 7000, progress) for progress in (0, 0.2, 0.5, 1)
    )
    assert early < 7000 < middle < full == last == 700_000
