"""Save the paths that a brain takes, in the form of the people's paths.npz.

python -m benchmarks.mazes.paths results/keyboard KeyboardHeldOut-v0 bot.npz
"""

import contextlib
from pathlib import Path

import numpy as np
import typer

from abcrl.config.human_like import HumanLike
from abcrl.games.gym.game import GymGame
from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.loading import find_brains
from abcrl.play.brain_policy import BrainPolicy
from abcrl.play.loop import play_behaviors


def main(run: Path, game: str, output: Path, episodes: int = 6, seed: int = 0) -> None:
    [brain] = map(validate_brain, find_brains(run))
    with contextlib.closing(GymGame(f"benchmarks.mazes:{game}", episodes, seed)) as env:
        play_behaviors(env, lambda _, spec: (BrainPolicy(brain, spec, seed=seed), HumanLike()))
        mazes, paths = np.array(env._envs.mazes), np.stack(env._envs.last_path, axis=1)
    np.savez_compressed(output, **{maze: paths[mazes == maze] for maze in set(mazes)})


if __name__ == "__main__":
    typer.run(main)
