"""How long the paper's 2,500 iterations take, and evaluation against neat-python's.

    python benchmarks/evolve_speed.py [--iterations 2500]

Both implementations play whole episodes of the same level with the same networks, mutants of the
run's last population, and must get the same scores. neat-python is given our compiled game, stepped
for all networks at once. Only abcrl also measures the features. Everything runs on one core.
"""

import argparse
import math
import tempfile
import time
from contextlib import closing
from pathlib import Path

import attr
import numpy as np
from mlagents_envs.base_env import ActionTuple
from neat.nn import FeedForwardNetwork

from abcrl.config.evolution import EvolutionConfig
from abcrl.config.loading import read_yaml, structure
from abcrl.evolution.game_setup import GameSetup
from abcrl.evolution.genome import WEIGHT_ONE, mutate_genomes
from abcrl.evolution.network import VALUE_ONE
from abcrl.evolution.platformer_evaluator import PlatformerEvaluator
from abcrl.evolution.run import evolve_brain
from abcrl.games.catalog import open_built_in

CONFIG = Path(__file__).parents[1] / "trainer_configs" / "platformer-evolve.yaml"


def build_neat_network(genome: np.void) -> FeedForwardNetwork:
    def activate_hidden(total: float) -> float:
        return min(max(math.floor(total * VALUE_ONE), 0), VALUE_ONE) / VALUE_ONE

    first_hidden, links = 1 + genome["inputs"], genome["links"][: genome["size"]].tolist()
    first_output = first_hidden + genome["hidden"]
    end, nodes = first_output + genome["outputs"], []
    for node in range(first_hidden, end):
        weights = {
            source: weight / WEIGHT_ONE for source, target, weight in links if target == node
        }
        bias, activation = weights.pop(0, 0.0), activate_hidden if node < first_output else float
        nodes.append((node, activation, sum, bias, 1.0, list(weights.items())))
    return FeedForwardNetwork([*range(1, first_hidden)], [*range(first_output, end)], nodes)


def evaluate_with_neat(genomes: np.ndarray, env: str) -> tuple[np.ndarray, float]:
    """Return the scores, and the CPU seconds spent inside neat-python."""
    networks = [build_neat_network(genome) for genome in genomes]
    game = open_built_in(env, areas=len(genomes))
    game.reset()
    (name,) = game.behavior_specs
    scores, active, neat_seconds = np.zeros(len(genomes)), np.ones(len(genomes), bool), 0.0
    while active.any():
        observations = (np.floor(game.get_steps(name)[0].obs[0] * VALUE_ONE) / VALUE_ONE).tolist()
        agents, outputs = np.flatnonzero(active).tolist(), np.zeros((len(genomes), 6))
        start = time.process_time()
        activations = [networks[agent].activate(observations[agent]) for agent in agents]
        neat_seconds += time.process_time() - start
        outputs[agents] = activations
        game.set_actions(name, ActionTuple(discrete=outputs > 0))
        game.step()
        for steps in game.get_steps(name):
            scores[steps.agent_id] += steps.reward * active[steps.agent_id]
        active[game.get_steps(name)[1].agent_id] = False
    return scores, neat_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--iterations", type=int, default=2500)
    settings = structure(read_yaml(CONFIG), EvolutionConfig, CONFIG)
    settings = attr.evolve(settings, iterations=parser.parse_args().iterations)
    with tempfile.TemporaryDirectory() as temporary_directory:
        evolve_brain(attr.evolve(settings, iterations=1), Path(temporary_directory, "compile"))
        start = time.perf_counter()
        outcome = evolve_brain(settings, Path(temporary_directory, "run"))
        run_seconds = time.perf_counter() - start
        with np.load(Path(temporary_directory, "run", "Platformer", "population.npz")) as saved:
            genomes = np.repeat(saved["genomes"], settings.mutants)
    mutate_genomes(genomes, np.random.default_rng(0))

    with closing(GameSetup(settings)) as setup:
        feature_extractor = setup.make_feature_extractor()
        evaluator = PlatformerEvaluator(
            setup.game.initial_worlds, feature_extractor, [], settings.max_decisions
        )
    start = time.process_time()
    results = evaluator.evaluate_genomes(genomes, seed=0)
    abcrl_seconds = time.process_time() - start
    evaluate_with_neat(genomes[:1], settings.env)  # loads the compiled game
    start = time.process_time()
    scores, neat_seconds = evaluate_with_neat(genomes, settings.env)
    peer_seconds = time.process_time() - start
    np.testing.assert_allclose(scores, results.scores, atol=0.05)

    decisions = results.totals[..., feature_extractor.names.index("time_spent")].sum()
    episodes, links = outcome.progress.episodes, genomes["size"].mean()
    print(f"{settings.iterations:,} iterations ({episodes:,} episodes): {run_seconds:.1f} s.\n")
    print(f"{len(genomes)} networks of {links:.0f} links (mean), {decisions:,.0f} decisions:\n")
    print("| | Decisions a CPU second | abcrl is faster by |\n|---|--:|--:|")
    print(f"| abcrl | {decisions / abcrl_seconds:,.0f} | |")
    for title, seconds in {
        "neat-python": peer_seconds,
        "neat-python, less the game": neat_seconds,
    }.items():
        print(f"| {title} | {decisions / seconds:,.0f} | {seconds / abcrl_seconds:.0f}× |")


if __name__ == "__main__":
    main()
