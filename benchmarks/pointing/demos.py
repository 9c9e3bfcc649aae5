"""Write the people's play as recordings, and print how well the game's rules reproduce it.

    python -m benchmarks.pointing.demos [DIRECTORY]

DIRECTORY/train/pNN/ gets blocks 1 and 4 of each person, and DIRECTORY/held_out/pNN/ blocks 2 and 3.
"""

import contextlib
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from benchmarks.pointing.people import (
    HELD_OUT_BLOCKS,
    PEOPLE,
    TRAIN_BLOCKS,
    Block,
    compute_score,
    get_persona_name,
    read_blocks,
)
from mlagents_envs.base_env import ActionTuple

from abcrl.games.arena.physics import make_random_states
from abcrl.games.pointing import rules
from abcrl.games.pointing.game import SPEC, Pointing
from abcrl.humans.writing import DemoWriter

SPLITS = {"train": TRAIN_BLOCKS, "held_out": HELD_OUT_BLOCKS}


def write_demo(block: Block, path: Path) -> None:
    """Cut `block` into whole episodes. A trailing partial episode is dropped."""
    (observations, axes, clicks), rewards = block.trajectory, block.rewards
    discrete = clicks[:, None].astype(np.int32)
    episode_count = (len(clicks) - 1) // rules.EPISODE_LENGTH  # the last row has no successor
    path.unlink(missing_ok=True)
    with contextlib.closing(DemoWriter(path, Pointing.behavior, SPEC)) as writer:
        for step in range(episode_count * rules.EPISODE_LENGTH):
            if step % rules.EPISODE_LENGTH == 0:
                writer.begin([observations[step]])
            is_last = (step + 1) % rules.EPISODE_LENGTH == 0
            action = ActionTuple(axes[[step]], discrete[[step]])
            writer.add(action, float(rewards[step]), [observations[step + 1]], is_last, is_last)


def write_demos(directory: Path, people: tuple[int, ...], split: str) -> None:
    """Write `directory`/pNN/blockN.demo for each of `people`."""
    for person in people:
        for number, block in zip(SPLITS[split], read_blocks(person, SPLITS[split]), strict=True):
            write_demo(block, directory / get_persona_name(person) / f"block{number}.demo")


def replay_blocks(blocks: list[Block]) -> dict[str, float]:
    """Step the game once from every recorded state, and compare the result with the record."""
    cursor_errors, target_errors, outcomes = [], [], []
    for block in blocks:
        states, (_, axes, clicks) = block.states.copy(), block.trajectory
        hits = rules.step_states(states, make_random_states(0, len(states)), axes, clicks)
        errors = abs(states[:-1] - block.states[1:])
        cursor_errors.append(errors[:, rules.CURSOR : rules.TARGET].max(axis=1))
        target_errors.append(errors[~clicks[:-1], rules.TARGET : rules.VELOCITY].max(axis=1))
        outcomes.append(np.column_stack([block.hits, hits])[clicks])
    recorded_hits, replayed_hits = np.concatenate(outcomes).T
    return {
        "hits %": 100 * recorded_hits.mean(),
        "replayed hits %": 100 * replayed_hits.mean(),
        "same outcome %": 100 * (recorded_hits == replayed_hits).mean(),
        "cursor within 1 px %": 100 * (np.concatenate(cursor_errors) < 1).mean(),
        "target within 5 px %": 100 * (np.concatenate(target_errors) < 5).mean(),
    }


def main(directory: Annotated[Path, typer.Argument()] = Path("results/pointing")) -> None:
    for split in SPLITS:
        write_demos(directory / split, PEOPLE, split)
    for person in PEOPLE:
        row = {
            f"{split} score": compute_score(read_blocks(person, numbers))
            for split, numbers in SPLITS.items()
        } | replay_blocks(read_blocks(person, TRAIN_BLOCKS + HELD_OUT_BLOCKS))
        if person == PEOPLE[0]:
            print(f"| Person | {' | '.join(row)} |\n{'|---' * (len(row) + 1)}|")
        print(f"| {person} | {' | '.join(f'{value:.1f}' for value in row.values())} |")


if __name__ == "__main__":
    typer.run(main)
