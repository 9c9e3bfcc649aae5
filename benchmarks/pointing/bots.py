"""Playing a brain in the pointing game, and keeping what it observed and did."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from benchmarks.pointing.people import Trajectory, get_persona_name

from abcrl.games.pointing.rules import OBSERVATION_SIZE
from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.loading import find_brains
from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.play.overrides import ConditioningOverrides

ENV = "abcrl:pointing"
EPISODE_COUNT = 64  # for a score, each in its own area
TRAJECTORY_COUNT = 32  # of those episodes, for the classifiers
EVALUATION_SEED = 5000
BISECTION_COUNT = 6


class BotResult(NamedTuple):
    score: float
    trajectories: list[Trajectory]


def play_brain(path: Path, seed: int = EVALUATION_SEED, env: str = ENV, **sliders) -> BotResult:
    """Play a brain file or run directory. `sliders` are the fields of `ConditioningOverrides`."""
    steps = []

    def record_steps(policy):
        def select_actions(policy_input):
            actions = policy(policy_input)
            observations = policy_input.obs[0][:, :OBSERVATION_SIZE]  # a patched game has more
            steps.append((observations, actions.continuous, actions.discrete[:, 0] == 1))
            return actions

        return select_actions

    episodes = evaluate_brain(
        path,
        env,
        seed=seed,
        episodes=EPISODE_COUNT,
        areas=EPISODE_COUNT,
        sliders=ConditioningOverrides(**sliders),
        wrap=record_steps,
    )
    columns = [np.stack(column, 1)[:TRAJECTORY_COUNT] for column in zip(*steps, strict=True)]
    return BotResult(episodes.scores.mean(), list(map(Trajectory, *columns)))


def play_personas(
    path: Path, people: list[int], dial: float | None, env: str = ENV
) -> dict[int, BotResult]:
    """Play each person's persona. A brain without a persona input plays for every person."""
    card = validate_brain(find_brains(path)[0]).card
    has_personas = card is not None and card.has_persona_input
    return {
        person: play_brain(
            path,
            EVALUATION_SEED + person,
            env,
            dial=dial,
            persona=get_persona_name(person) if has_personas else None,
        )
        for person in people
    }


def find_dial(path: Path, people: list[int], target_score: float) -> float:
    """Bisect for the highest dial at which the personas' mean score is at least `target_score`.

    The result is 0 if no dial that was tried reaches it.
    """
    low, high = 0.0, 1.0
    for _ in range(BISECTION_COUNT):
        dial = (low + high) / 2
        score = np.mean([result.score for result in play_personas(path, people, dial).values()])
        low, high = (dial, high) if score >= target_score else (low, dial)
    return low


def find_steps_to_score(run: Path, target_score: float) -> float:
    """The step of the first checkpoint that scores `target_score` as exported, or inf if none."""
    brains = {int(path.stem.rpartition("-")[2]): path for path in run.glob("*/*-*.onnx")}
    steps = (step for step in sorted(brains) if play_brain(brains[step]).score >= target_score)
    return next(steps, np.inf)
