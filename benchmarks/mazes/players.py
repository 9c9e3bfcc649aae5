"""The two players: their controls, their mazes, and their replays as the bot's decisions."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, MultiDiscrete, Tuple

from abcrl.errors import InputError
from abcrl.games.doom.tasks import TICS_PER_DECISION

MOUSE_DEGREES = 60.0  # in a decision, at an action of 1
WALK, RUN, SIDESTEP = 25, 50, 24  # Doom's commands for a held key
SIDES = np.array([0, 1, -1])  # a branch of none, left and right
MOUSE, TURN_KEY, FORWARD, STRAFE = range(4)  # columns of the commands


class Player(NamedTuple):
    name: str
    mazes: tuple[str, ...]  # three to train on, then two that are held out
    actions: Space

    @property
    def has_mouse(self) -> bool:
        return isinstance(self.actions, Tuple)

    def get_mazes(self, held_out: bool) -> tuple[str, ...]:
        return self.mazes[3:] if held_out else self.mazes[:3]

    def get_commands(self, actions: np.ndarray | tuple) -> np.ndarray:
        """Return the commands [num_envs, 4] for each tic of a decision.

        The columns are mouse degrees to the left, the turn key, and forward and leftward speeds.
        """
        keys = actions[1] if self.has_mouse else actions
        commands = np.zeros((len(keys), 4))
        if self.has_mouse:
            commands[:, MOUSE] = actions[0][:, 0] * (MOUSE_DEGREES / TICS_PER_DECISION)
            commands[:, STRAFE] = SIDES[keys[:, 1]] * SIDESTEP
        else:
            commands[:, TURN_KEY] = SIDES[keys[:, 1]]
        commands[:, FORWARD] = keys[:, 0] * (WALK if self.has_mouse else RUN)
        return commands


PLAYERS = {
    "keyboard": Player(
        "keyboard",
        ("branching", "deepmind_large", "open_space_five", "deepmind_small", "open_space_two"),
        MultiDiscrete([2, 3]),  # forward, turn
    ),
    "mouse": Player(
        "mouse",
        ("columns", "office1", "star_maze", "office2", "topological_star_easier"),
        Tuple([Box(-1, 1, (1,)), MultiDiscrete([2, 3])]),  # turn; forward, strafe
    ),
}


class Replay(NamedTuple):
    poses: np.ndarray  # [decisions + 1, 3]: x, y and degrees, before each decision
    continuous: np.ndarray  # [decisions, 0 or 1]
    discrete: np.ndarray  # [decisions, 2]


def find_data_file(name: str) -> Path:
    path = Path(os.environ.get("ABCRL_REFERENCE_DATA", ""), "mazes", name)
    if not path.is_file():
        raise InputError(f"There is no {path}. Set ABCRL_REFERENCE_DATA to the parent of mazes/.")
    return path


def read_replay(player: Player, maze: str) -> Replay:
    """A mouse's turns are summed over a decision's four tics, and keys are read at its middle."""
    with np.load(find_data_file(f"{player.name}.npz")) as data:
        index = data["maze"].tolist().index(maze)
        tics = slice(*data["episode_starts"][index : index + 2])
        poses, actions = data["pose"][tics][::TICS_PER_DECISION], data["actions"][tics]
    actions = actions[: (len(poses) - 1) * TICS_PER_DECISION].reshape(-1, TICS_PER_DECISION, 3)
    left, ahead, right = actions[:, TICS_PER_DECISION // 2].T
    # Pushing a mouse forwards also moves Doom's player a little. That is not a key.
    forward, side = ahead > WALK / 2, -right if player.has_mouse else left
    discrete = np.column_stack([forward, np.select([side > 0, side < 0], [1, 2])])
    turns = (actions[..., :1].sum(axis=1) / MOUSE_DEGREES).clip(-1, 1)
    return Replay(poses.astype(float), turns[:, : int(player.has_mouse)], discrete)
