"""Evaluating genomes on the platformer, with the game and the network compiled into one loop."""

import numba
import numpy as np

from abcrl.costs.cost import DecisionBatch
from abcrl.evolution.genome_evaluator import EvaluationResults
from abcrl.evolution.network import activate_network, allocate_nodes
from abcrl.games.platformer import sensors
from abcrl.games.platformer import world as w
from abcrl.games.platformer.game import label_events
from abcrl.games.platformer.rules import EVENTS, compute_score, step_world
from abcrl.metrics.feature_extractor import FeatureExtractor

MAX_IDLE_FRAMES = 5 * w.FRAMES_PER_SECOND  # without a score increase, after which a mutant stops
_BUTTON_COUNT = 6
_EPISODES_PER_BATCH = 64  # measured together, while their decisions are in the CPU cache


class PlatformerEvaluator:
    """Every genome plays one episode from each of the world states `starts` [levels].

    With `min_scores`, only `feature_names` are measured, and idle episodes end early. Without,
    every episode is played to its end and every feature is measured.
    """

    is_deterministic = True

    def __init__(
        self,
        starts: np.ndarray,
        feature_extractor: FeatureExtractor,
        feature_names: list[str],
        max_frames: int,
    ) -> None:
        self._starts = starts
        self.feature_extractor = feature_extractor
        self._max_frames = min(max_frames, w.MAX_FRAMES)
        self._feature_names = feature_names
        self.gains = np.ones(sensors.SIZE, np.float32)
        self._genomes_per_batch = max(1, _EPISODES_PER_BATCH // len(starts))
        rows = self._genomes_per_batch * len(starts) * self._max_frames
        self._buttons = np.empty((_BUTTON_COUNT, rows), np.uint8)
        self._events = np.empty((len(EVENTS), rows))

    def calibrate_gains(self, seed: int) -> None:
        """The platformer's observations are already within ±1."""

    def evaluate_genomes(
        self, genomes: np.ndarray, seed: int, min_scores: np.ndarray | None = None
    ) -> EvaluationResults:
        names, max_idle_frames = self._feature_names, MAX_IDLE_FRAMES
        if min_scores is None:
            names = self.feature_extractor.names
            max_idle_frames = w.MAX_FRAMES
            min_scores = np.full(len(genomes), -np.inf)
        scores = np.zeros(len(genomes))
        totals = np.full(
            (len(genomes), len(self._starts), len(self.feature_extractor.names)), np.nan
        )
        for start in range(0, len(genomes), self._genomes_per_batch):
            batch = slice(start, start + self._genomes_per_batch)
            limits, record = (self._max_frames, max_idle_frames), (self._buttons, self._events)
            scores[batch], lengths = _play_episodes(
                genomes[batch], min_scores[batch], self._starts, *limits, *record
            )
            if names and lengths.any():
                totals[batch][lengths > 0] = self._measure_episodes(lengths[lengths > 0], names)
        return EvaluationResults(scores, totals, len(genomes) * len(self._starts))

    def _measure_episodes(self, lengths: np.ndarray, names: list[str]) -> np.ndarray:
        """The totals [episodes, features] of the recorded episodes."""
        rows, start_rows = lengths.sum(), lengths.cumsum() - lengths
        episode_start = np.zeros(rows, bool)
        episode_start[start_rows] = True
        decisions = DecisionBatch(
            np.zeros(rows, np.int64),
            episode_start,
            np.zeros((rows, 0), np.float32),
            self._buttons[:, :rows].T,
            label_events(self._events[:, :rows]),
        )
        action_batch = self.feature_extractor.build_action_batch(decisions)
        totals = np.full((len(lengths), len(self.feature_extractor.names)), np.nan)
        for name in {*names, "time_spent"}:
            values = self.feature_extractor.features[name].measure(action_batch)
            totals[:, self.feature_extractor.names.index(name)] = np.add.reduceat(
                values, start_rows
            )
        return totals


@numba.njit(cache=True)
def _play_episodes(
    genomes: np.ndarray,
    min_scores: np.ndarray,
    starts: np.ndarray,
    max_frames: int,
    max_idle_frames: int,
    buttons: np.ndarray,
    events: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Mean scores [genomes], and the lengths [genomes, levels] of the episodes recorded.

    Decisions are appended to `buttons` and `events`. Those of a genome that scores below its entry
    of `min_scores` are discarded.
    """
    scores, lengths = np.zeros(len(genomes)), np.zeros((len(genomes), len(starts)), np.int64)
    worlds, nodes = starts[:1].copy(), allocate_nodes(genomes[0])
    inputs, pressed = np.empty(sensors.SIZE, np.float32), np.empty(_BUTTON_COUNT, np.uint8)
    world, row = worlds[0], 0
    for index, genome in enumerate(genomes):
        first_row = row
        for level in range(len(starts)):
            worlds[0] = starts[level]
            best, deadline = 0.0, max_idle_frames
            while world["outcome"] == w.PLAYING and world["frame"] < min(deadline, max_frames):
                sensors.write_observation(world, inputs)
                first_output = activate_network(genome, inputs, nodes)
                for button in range(_BUTTON_COUNT):
                    buttons[button, row] = pressed[button] = nodes[first_output + button] > 0
                for event, value in enumerate(step_world(world, pressed)):
                    events[event, row] = value
                row += 1
                if compute_score(world) > best:
                    best, deadline = compute_score(world), world["frame"] + max_idle_frames
            scores[index] += compute_score(world)
            lengths[index, level] = world["frame"]
        scores[index] /= len(starts)
        if scores[index] < min_scores[index]:
            row, lengths[index] = first_row, 0
    return scores, lengths
