"""The people's play, from $ABCRL_REFERENCE_DATA/pointing/people.npz.

The data are from Moon, Do, Kim, Seo, Chang and Lee, "Speeding up Inference with User Simulators
through Policy Modulation" (hsmoon121/pnc-dataset).
"""

import functools
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abcrl.errors import InputError
from abcrl.games.pointing import rules

PEOPLE = tuple(range(1, 13))
INSTRUCTION = 1  # speed and accuracy matter equally
TRAIN_BLOCKS, HELD_OUT_BLOCKS = (1, 4), (2, 3)


class Trajectory(NamedTuple):
    """Consecutive decisions of a person or a bot: one block, or one episode."""

    observations: np.ndarray  # [decisions, OBSERVATION_SIZE], before each decision
    axes: np.ndarray  # [decisions, 2], from -1 to 1
    clicks: np.ndarray  # bool [decisions]


class Block(NamedTuple):
    """200 trials of one person."""

    states: np.ndarray  # [decisions, STATE_SIZE], before each decision
    trajectory: Trajectory
    hits: np.ndarray  # bool [decisions], as the experiment recorded them

    @property
    def rewards(self) -> np.ndarray:
        return rules.compute_rewards(self.trajectory.clicks, self.hits)


def get_persona_name(person: int) -> str:
    return f"p{person:02}"


@functools.cache
def _load_arrays(directory: str) -> dict[str, np.ndarray]:
    path = Path(directory, "pointing", "people.npz")
    if not directory or not path.is_file():
        raise InputError("Set ABCRL_REFERENCE_DATA to a directory that has pointing/people.npz.")
    with np.load(path) as arrays:
        rows = arrays["instruction"] == INSTRUCTION
        return {name: values[rows] for name, values in arrays.items()}


def read_blocks(person: int, numbers: tuple[int, ...]) -> list[Block]:
    """Return the blocks `numbers` of `person`. Moves are clipped to the game's range."""
    arrays, blocks = _load_arrays(os.environ.get("ABCRL_REFERENCE_DATA", "")), []
    for number in numbers:
        rows = (arrays["person"] == person) & (arrays["block"] == number)
        columns = [arrays[name][rows] for name in ("cursor", "target", "target_velocity", "radius")]
        states = np.column_stack(columns).astype(float)
        axes = np.clip(arrays["move"][rows] / rules.MAX_MOVE, -1, 1).astype(np.float32)
        trajectory = Trajectory(
            rules.compute_observations(states), axes, arrays["click"][rows] == 1
        )
        blocks.append(Block(states, trajectory, arrays["hit"][rows] == 1))
    return blocks


def compute_score(blocks: list[Block]) -> float:
    """The mean reward of `blocks` per EPISODE_LENGTH decisions."""
    rewards = np.concatenate([block.rewards for block in blocks])
    return float(rewards.mean()) * rules.EPISODE_LENGTH
