"""ViZDoom itself, with one long-lived engine for each environment."""

import tempfile
from pathlib import Path

import numpy as np
import vizdoom
from benchmarks.mazes.players import Player, find_data_file
from benchmarks.mazes.walls import MAP
from vizdoom import Button, GameVariable

from abcrl.games.doom.launcher import start_engine
from abcrl.games.doom.tasks import TICS_PER_DECISION

_BUTTONS = [
    *(Button.TURN_LEFT_RIGHT_DELTA, Button.TURN_LEFT, Button.TURN_RIGHT),
    *(Button.MOVE_FORWARD, Button.MOVE_LEFT, Button.MOVE_RIGHT),
]
_FROZEN_TICS = 10  # a new player ignores the controls at first
_POSE = (GameVariable.POSITION_X, GameVariable.POSITION_Y, GameVariable.ANGLE)


class Engines:
    """Only the player's pose is read. ViZDoom gives that only with a frame, so that is minimal."""

    def __init__(self, player: Player, mazes: list[str]) -> None:
        self._directories = [tempfile.TemporaryDirectory(prefix="abcrl-doom-") for _ in mazes]
        self._games = [vizdoom.DoomGame() for _ in mazes]
        for game, maze, directory in zip(self._games, mazes, self._directories, strict=True):
            game.set_doom_scenario_path(str(find_data_file(f"{maze}.wad").absolute()))
            game.set_doom_map(MAP)
            game.set_available_buttons(_BUTTONS)
            game.set_screen_format(vizdoom.ScreenFormat.DOOM_256_COLORS8)
            game.set_render_weapon(False)
            game.add_game_args(f"+cl_run {int(not player.has_mouse)}")
            start_engine(game, Path(directory.name))

    def reset_poses(self, poses: np.ndarray) -> np.ndarray:
        """Put each player at rest at `poses` [num_envs, 3], and return the resulting poses."""
        for game, (x, y, degrees) in zip(self._games, poses.tolist(), strict=True):
            game.new_episode()
            game.send_game_command(f"warp {x:.0f} {y:.0f}")
            game.make_action([0], _FROZEN_TICS)
            game.make_action([(game.get_game_variable(_POSE[2]) - degrees + 180) % 360 - 180])
        return self._read_poses()

    def apply_commands(self, commands: np.ndarray) -> np.ndarray:
        """Hold `commands` [num_envs, 4] for one decision, and return the new poses."""
        for game, (mouse, turn, forward, left) in zip(self._games, commands.tolist(), strict=True):
            buttons = [-mouse, turn > 0, turn < 0, forward > 0, left > 0, left < 0]
            game.make_action(buttons, TICS_PER_DECISION)
        return self._read_poses()

    def close(self) -> None:
        for game, directory in zip(self._games, self._directories, strict=True):
            game.close()
            directory.cleanup()

    def _read_poses(self) -> np.ndarray:
        return np.array(
            [[game.get_game_variable(variable) for variable in _POSE] for game in self._games]
        )
