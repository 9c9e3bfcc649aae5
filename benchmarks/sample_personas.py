"""The Unity sample's brain with two personas, trained on scripted play.

    python -m benchmarks.sample_personas [DIRECTORY]

It records two scripted players in Banana Collector, trains one brain on both, exports it as
DIRECTORY/banana_personas.onnx, and prints each persona's figures beside its script's.
A completed run in DIRECTORY is reused.
"""

import contextlib
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from benchmarks.runs import Experiment, make_human_like_override
from mlagents_envs.base_env import ActionTuple

from abcrl.games.arena.physics import RAYS
from abcrl.games.banana import rules
from abcrl.games.banana.game import Banana
from abcrl.humans.recorder import Recorder
from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.play.brain_policy import ConditioningOverrides

ENV = "abcrl:banana"
SEED, EVALUATION_SEED = 21, 5000
STEP_COUNT = 500_000
LEARNING_RATE = 3e-4  # ML-Agents' default, in place of banana.yaml's 1e-2
RECORDED_EPISODE_COUNT = 8  # of 40 s, for each player
NO_KEY, FORWARD = 0, 1  # the move branch
LEFT, RIGHT = 1, 2  # the turn branch
WALL_TAG = rules.BLUE + 1


def compute_steering(observations):
    """Return the turn action [agents] towards the nearest visible yellow banana.

    With none in sight, it is a left turn near a wall and otherwise no turn.
    """
    rays = observations[0].reshape(-1, len(RAYS), WALL_TAG + 3)
    distances = np.where(rays[..., rules.YELLOW] == 1, rays[..., -1], np.inf)
    lateral = np.asarray(RAYS)[distances.argmin(axis=1), 1]  # ray 0 points forward
    is_blocked = (rays[:, 0, WALL_TAG] == 1) & (rays[:, 0, -1] < 0.3)
    is_blocked &= np.isinf(distances).all(axis=1)
    return np.select([(lateral > 0) | is_blocked, lateral < 0], [LEFT, RIGHT], NO_KEY)


def play_rusher(observations, previous, rng):
    """Never release the forward key. Keep the previous turn in 20% of decisions."""
    turn = np.where(rng.random(len(previous)) < 0.2, previous[:, 1], compute_steering(observations))
    return np.column_stack([np.full_like(turn, FORWARD), turn])


def play_camper(observations, previous, rng):
    """Alternate between waiting with no key, for 2 s on average, and rushing, for 1 s."""
    was_moving = previous[:, 0] == FORWARD
    is_moving = was_moving ^ (rng.random(len(previous)) < np.where(was_moving, 0.08, 0.04))
    return play_rusher(observations, previous, rng) * is_moving[:, None]


PLAYERS = {"camper": play_camper, "rusher": play_rusher}


def record_player(name, directory):
    """Write one episode from each area to `directory`. Return the score and the forward share."""
    game, rng = Banana(RECORDED_EPISODE_COUNT, SEED), np.random.default_rng(SEED)
    [behavior] = game.behavior_specs
    game.reset()
    history = [np.zeros((RECORDED_EPISODE_COUNT * rules.AGENT_COUNT, 2), np.int32)]
    with contextlib.ExitStack() as stack:
        recorders = [
            stack.enter_context(
                Recorder(directory / f"{area}.demo", game, ENV, f"scripted {name}", area)
            )
            for area in range(RECORDED_EPISODE_COUNT)
        ]
        rewards = []
        for _ in range(rules.EPISODE_LENGTH):
            history.append(PLAYERS[name](game.get_steps(behavior)[0].obs, history[-1], rng))
            game.set_actions(behavior, actions := ActionTuple(discrete=history[-1]))
            game.step()
            decision_steps, terminal_steps = game.get_steps(behavior)
            rewards.append((terminal_steps or decision_steps).reward)
            for recorder in recorders:
                recorder.record_step(actions)
    recorded_agents = slice(None, None, rules.AGENT_COUNT)
    score = np.sum(rewards, axis=0)[recorded_agents].mean()
    return score, get_forward_share(np.array(history[1:])[:, recorded_agents])


def get_forward_share(discrete_actions):
    return np.mean(np.asarray(discrete_actions)[..., 0] == FORWARD)


def evaluate_persona(brain, name, dial):
    """Return the score and the forward share of `brain`. A `dial` of None follows the card."""
    history = []

    def record_actions(policy):
        def select_actions(inputs):
            actions = policy(inputs)
            history.extend(actions.discrete)
            return actions

        return select_actions

    sliders = ConditioningOverrides(persona=name, dial=dial)
    episodes = evaluate_brain(
        brain, ENV, seed=EVALUATION_SEED, sliders=sliders, wrap=record_actions
    )
    return episodes.scores.mean(), get_forward_share(history)


def main(directory: Annotated[Path, typer.Argument()] = Path("results/sample_personas")) -> None:
    directory = directory.absolute()
    recordings = directory / "recordings"
    shutil.rmtree(recordings, ignore_errors=True)  # a Recorder never overwrites a file
    scripted = {name: record_player(name, recordings / name) for name in PLAYERS}
    overrides = make_human_like_override(humans=str(recordings)) | {"max_steps": STEP_COUNT}
    overrides["hyperparameters"]["learning_rate"] = LEARNING_RATE
    experiment = Experiment("trainer_configs/banana.yaml", ENV, 8, seeds=[SEED])
    [run] = experiment.train(directory, overrides)
    brain = directory / "banana_personas.onnx"
    command = [Path(sys.executable).with_name("abcrl"), "export", run, "--sliders"]
    subprocess.run([*command, "--to", directory, "--name", brain.stem], check=True)

    print("| Persona | Played by | Score | Holds forward |\n|---|---|---|---|")
    for name in PLAYERS:
        rows = {
            "The script": scripted[name],
            "The brain at dial 1": evaluate_persona(brain, name, 1),
            "The brain at its card's sliders": evaluate_persona(brain, name, None),
            "The brain at dial 0": evaluate_persona(brain, name, 0),
        }
        for title, (score, forward_share) in rows.items():
            print(f"| {name} | {title} | {score:.1f} | {forward_share:.0%} |")


if __name__ == "__main__":
    typer.run(main)
