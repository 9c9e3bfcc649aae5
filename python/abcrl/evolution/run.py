"""One run of evolution, from its settings to a run directory in ML-Agents' layout."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import attr
import numpy as np
import yaml
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from abcrl.config.converter import unstructure
from abcrl.config.evolution import EvolutionConfig
from abcrl.config.human_like import Method
from abcrl.errors import InputError
from abcrl.evolution import checkpoints
from abcrl.evolution.export import export_genome
from abcrl.evolution.fitness import StatisticalPenalty
from abcrl.evolution.game_setup import GameSetup
from abcrl.evolution.genome import make_empty_genomes
from abcrl.evolution.genome_evaluator import AnyGameEvaluator, GenomeEvaluator, count_inputs
from abcrl.evolution.network import count_outputs
from abcrl.evolution.platformer_evaluator import PlatformerEvaluator
from abcrl.evolution.strategy import Candidate, EvolutionStrategy, Population
from abcrl.files import write_atomically
from abcrl.games.platformer.game import Platformer
from abcrl.metrics.bands import Band
from abcrl.onnx_models.card import Card, write_card
from abcrl.onnx_models.naming import validate_behavior_name

SAVE_INTERVAL_SECONDS = 5.0
_CURVE_POINT_COUNT = 250  # on each of a run's curves


class Progress(NamedTuple):
    """The run's counters, and the score and penalty of its fittest genome."""

    iteration: int
    episodes: int
    score: float
    penalty: float


class EvolutionResult(NamedTuple):
    brain: Path
    progress: Progress
    link_count: int
    hidden_node_count: int
    metric_values: dict[str, float]  # the mean over episodes of every measured feature
    bands: dict[str, Band]


def evolve_brain(
    settings: EvolutionConfig,
    run_directory: Path,
    *,
    resume: bool = False,
    force: bool = False,
    on_iteration: Callable[[Progress], bool] = lambda _: True,
) -> EvolutionResult:
    """Evolve a brain. If `on_iteration` returns False, the run is saved and stops early."""
    if not (resume or force) and run_directory.exists() and any(run_directory.glob("*")):
        raise InputError(
            f"{run_directory} holds a run already. Use --resume to continue it, "
            "--force to replace it, or another --run-id."
        )
    with closing(GameSetup(settings)) as setup, closing(_Run(setup, run_directory)) as run:
        population = run.load_population() if resume else run.start_population()
        next_save_time = 0.0
        while population.iteration < settings.iterations:
            if time.monotonic() >= next_save_time:
                run.save(population, run.strategy.get_fittest(population))
                next_save_time = time.monotonic() + SAVE_INTERVAL_SECONDS
            run.strategy.run_iteration(population)
            fittest = run.strategy.get_fittest(population)
            run.record_scalars(population, fittest)
            if not on_iteration(_make_progress(population, fittest)):
                return run.save(population, fittest)
        return run.save(population, run.strategy.select_final_genome(population))


class _Run:
    def __init__(self, setup: GameSetup, run_directory: Path) -> None:
        validate_behavior_name(setup.behavior)
        self._setup, self._settings = setup, setup.settings
        self._run_directory = run_directory
        self._behavior_directory = run_directory / setup.behavior
        is_penalized = setup.human_like.method is not Method.NONE and self._settings.penalty_scale
        self._penalized_bands = setup.bands if is_penalized else {}
        self._evaluator: GenomeEvaluator = AnyGameEvaluator(setup)
        self._extractor = self._evaluator.feature_extractor
        if isinstance(setup.game, Platformer):
            self._evaluator = PlatformerEvaluator(
                setup.game.initial_worlds,
                self._extractor,
                list(self._penalized_bands),
                self._settings.max_decisions,
            )
        penalty = StatisticalPenalty(self._extractor, setup.profile, self._penalized_bands)
        self.strategy = EvolutionStrategy(self._settings, self._evaluator, penalty)
        self._network_shape = count_inputs(setup.spec), count_outputs(setup.spec.action_spec)
        identity = unstructure(self._settings)
        identity |= {
            f"human_like.{key}": value for key, value in identity.pop("human_like").items()
        }
        identity |= {"inputs and outputs": self._network_shape}
        identity |= {"bands": unstructure(self._penalized_bands)}
        del identity["iterations"]  # a run can be made longer
        self._checkpoints = checkpoints.CheckpointStore(
            self._behavior_directory, identity, self._extractor.names
        )
        self._pending_events: list[Event] = []
        self._event_writer: EventFileWriter | None = None

    def start_population(self) -> Population:
        population = self.strategy.initialize_population(
            make_empty_genomes(self._settings.population, *self._network_shape)
        )
        for pattern in (*checkpoints.FILE_NAMES, "events.out.*"):
            for path in self._behavior_directory.glob(pattern):
                path.unlink()
        return population

    def load_population(self) -> Population:
        population, self._evaluator.gains = self._checkpoints.load()
        return population

    def record_scalars(self, population: Population, fittest: Candidate) -> None:
        """Events are written with the next checkpoint, so a resumed run duplicates none."""
        if population.iteration % max(1, self._settings.iterations // _CURVE_POINT_COUNT):
            return
        scalars = {
            "Environment/Cumulative Reward": fittest.score,
            "Evolution/Penalty": fittest.penalty,
            "Evolution/Links": fittest.genome["size"],
            "Weights/Lambda": self.strategy.get_penalty_weight(population)
            if self._penalized_bands
            else 0,
            **{f"Costs/{name}": rate for name, rate in self._compute_rates(fittest).items()},
        }
        event = Event(wall_time=time.time(), step=population.iteration)
        for tag, value in scalars.items():
            event.summary.value.add(tag=tag, simple_value=value)
        self._pending_events.append(event)

    def save(self, population: Population, best: Candidate) -> EvolutionResult:
        """Write the checkpoint, the curves so far and the brain of `best`."""
        self._checkpoints.save(population, self._evaluator.gains)
        text = yaml.safe_dump(unstructure(self._settings), sort_keys=False, allow_unicode=True)
        write_atomically(self._run_directory / "configuration.yaml", text.encode())
        brain = self._run_directory / f"{self._setup.behavior}.onnx"
        write_atomically(brain, self._serialize_brain(population, best))
        self._event_writer = self._event_writer or EventFileWriter(str(self._behavior_directory))
        for event in self._pending_events:
            self._event_writer.add_event(event)
        self._event_writer.flush()
        self._pending_events.clear()

        means = self.strategy.penalty.compute_metric_values(best.totals).mean(axis=0).tolist()
        metric_values = dict(zip(self._extractor.names, means, strict=True))
        return EvolutionResult(
            brain,
            _make_progress(population, best),
            int(best.genome["size"]),
            int(best.genome["hidden"]),
            {name: metric_values[name] for name in self._compute_rates(best)},
            self._setup.bands,
        )

    def close(self) -> None:
        if self._event_writer:
            self._event_writer.close()

    def _serialize_brain(self, population: Population, best: Candidate) -> bytes:
        model = export_genome(best.genome, self._evaluator.gains, self._setup.spec)
        rates = self._compute_rates(best)
        profile = self._setup.profile
        card = Card(
            behavior=self._setup.behavior,
            human_like=self._setup.human_like.strip_paths(),
            profile=profile
            and attr.evolve(profile, features=self._setup.bands, tracks=[], personas={}),
            score=best.score,
            shaking=rates.get("shaking", 0.0),
            spinning=rates.get("spinning", 0.0),
        )
        write_card(model, card)
        return model.SerializeToString()

    def _compute_rates(self, best: Candidate) -> dict[str, float]:
        """The mean per decision of every measured feature."""
        sums = dict(zip(self._extractor.names, best.totals.sum(axis=0).tolist(), strict=True))
        return {
            name: total / sums["time_spent"] for name, total in sums.items() if np.isfinite(total)
        }


def _make_progress(population: Population, best: Candidate) -> Progress:
    return Progress(population.iteration, population.episodes, best.score, best.penalty)
