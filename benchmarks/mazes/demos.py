"""Write the people's replays as recordings, and print their scores by the bot's rule.

    python -m benchmarks.mazes.demos [DIRECTORY]

DIRECTORY/PLAYER/train/ and DIRECTORY/PLAYER/held_out/ get a MAZE.demo for each maze, and
DIRECTORY/PLAYER/paths.npz has each maze's poses, [episodes, decisions + 1, 3].
"""

import contextlib
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from benchmarks.mazes.exploration import EPISODE_LENGTH, OBSERVATION_SIZE, ExplorationTracker
from benchmarks.mazes.players import PLAYERS, Player, read_replay
from mlagents_envs.base_env import ActionTuple, BehaviorSpec

from abcrl.games.gym.game import BEHAVIOR
from abcrl.games.gym.spaces import ActionAdapter
from abcrl.games.lockstep import make_sensor_spec
from abcrl.humans.writing import DemoWriter


def write_demo(player: Player, maze: str, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return each whole episode's score and poses. A trailing partial episode is dropped."""
    replay, tracker = read_replay(player, maze), ExplorationTracker([maze])
    spec = BehaviorSpec(
        [make_sensor_spec("Observation", OBSERVATION_SIZE)], ActionAdapter(player.actions).spec
    )
    starts = np.arange(len(replay.discrete) // EPISODE_LENGTH) * EPISODE_LENGTH
    scores = np.zeros(len(starts))
    path.unlink(missing_ok=True)
    with contextlib.closing(DemoWriter(path, BEHAVIOR, spec)) as writer:
        for episode, start in enumerate(starts):
            tracker.reset(replay.poses[[start]])
            writer.begin(tracker.get_observations())
            for step in range(start, start + EPISODE_LENGTH):
                [reward] = tracker.update_poses(replay.poses[[step + 1]])
                action = ActionTuple(replay.continuous[[step]], replay.discrete[[step]])
                is_last = bool(step + 1 == start + EPISODE_LENGTH)
                writer.add(
                    action, reward, tracker.get_observations(), ended=is_last, interrupted=is_last
                )
                scores[episode] += reward
    return scores, replay.poses[starts[:, None] + np.arange(EPISODE_LENGTH + 1)]


def main(directory: Annotated[Path, typer.Argument()] = Path("results/mazes")) -> None:
    print("| Player | Mazes | Episodes | Score | By maze |\n|---|---|---|---|---|")
    for player in PLAYERS.values():
        paths = {}
        for held_out, split in enumerate(["train", "held_out"]):
            scores = {}
            for maze in player.get_mazes(bool(held_out)):
                demo = directory / player.name / split / f"{maze}.demo"
                scores[maze], paths[maze] = write_demo(player, maze, demo)
            all_scores = np.concatenate(list(scores.values()))
            by_maze = ", ".join(
                f"{maze} {maze_scores.mean():.1f}" for maze, maze_scores in scores.items()
            )
            summary = f"{len(all_scores)} | {all_scores.mean():.1f}"
            print(f"| {player.name} | {split} | {summary} | {by_maze} |")
        np.savez_compressed(directory / player.name / "paths.npz", **paths)


if __name__ == "__main__":
    typer.run(main)
