"""One ViZDoom task as a Gymnasium environment."""

import tempfile
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, MultiDiscrete, Tuple

from abcrl.games.doom.launcher import start_engine, vizdoom
from abcrl.games.doom.tasks import (
    ANALOGUE_DEGREES,
    EPISODE_LENGTH,
    TASKS,
    TICS_PER_DECISION,
    TURN_BRANCH,
    TURN_DEGREES,
)

HEIGHT, WIDTH = 120, 160  # the smallest that ViZDoom draws; images take every second pixel
RAY_COUNT = 20
_NEAR = 16.0  # the depth at which closeness is a half; a unit of depth is about 7 map units
_DEATHMATCH = (
    "-deathmatch +sv_forcerespawn 1 +sv_noautoaim 1 +sv_respawnprotect 1 +sv_spawnfarthest 1 "
    "+sv_nocrouch 1 +viz_respawn_delay 0"
)
_CLOCKWISE_PER_TIC = np.array([0, -1, 1]) * TURN_DEGREES / TICS_PER_DECISION


class Doom(gymnasium.Env):
    """Observes an RGB image, uint8 [3, 60, 80], or with `rays` a vector.

    The vector has the closeness of the wall along each ray, left to right, then the same for each
    of the task's tags (0 for nothing), then its gauges. With `analogue`, the turn is a continuous
    action, positive to the left, instead of a branch.
    """

    def __init__(self, task: str, rays: bool = False, analogue: bool = False) -> None:
        self._task, self._rays, self._analogue = TASKS[task], rays, analogue
        sizes = [1 + len(buttons) for buttons in self._task.buttons]
        if analogue:
            self.action_space = Tuple([Box(-1, 1, (1,)), MultiDiscrete(sizes)])
        else:
            sizes.insert(TURN_BRANCH, len(_CLOCKWISE_PER_TIC))
            self.action_space = MultiDiscrete(sizes)
        if rays:
            size = RAY_COUNT * (1 + len(self._task.tags)) + len(self._task.gauges)
            self.observation_space = Box(0, 1, (size,), np.float32)
        else:
            self.observation_space = Box(0, 255, (3, HEIGHT // 2, WIDTH // 2), np.uint8)
        self._tag_by_name = {
            name: tag for tag, names in enumerate(self._task.tags) for name in names
        }
        self._directory = tempfile.TemporaryDirectory(prefix="abcrl-doom-")
        self.game = self._start_game()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.game.set_seed(int(self.np_random.integers(2**31)))
        self.game.new_episode()
        if self._task.bots:
            self.game.send_game_command("removebots")
            for _ in range(self._task.bots):
                self.game.send_game_command("addbot")
        self._decision_count, self._frags = 0, self._count_frags()
        self._observation = self._get_observation()
        return self._observation, {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        if self._analogue:
            [left], choices = action
            button_values = [-left * ANALOGUE_DEGREES / TICS_PER_DECISION]
        else:
            choices = list(action)
            button_values = [_CLOCKWISE_PER_TIC[choices.pop(TURN_BRANCH)]]
        for choice, buttons in zip(choices, self._task.buttons, strict=True):
            button_values += [choice == 1 + index for index in range(len(buttons))]
        reward = self.game.make_action(button_values, TICS_PER_DECISION)
        if self._task.bots:
            if self.game.is_player_dead():
                self.game.respawn_player()
            frags = self._count_frags()
            reward, self._frags = frags - self._frags, frags
        self._decision_count += 1
        terminated = self.game.is_episode_finished()
        # ViZDoom renders no frame after termination.
        self._observation = self._observation.copy() if terminated else self._get_observation()
        return self._observation, reward, terminated, self._decision_count >= EPISODE_LENGTH, {}

    def close(self) -> None:
        self.game.close()
        self._directory.cleanup()

    def _start_game(self) -> vizdoom.DoomGame:
        game, task = vizdoom.DoomGame(), self._task
        game.load_config(str(Path(vizdoom.scenarios_path, f"{task.scenario}.cfg")))
        buttons = ["TURN_LEFT_RIGHT_DELTA", *(name for names in task.buttons for name in names)]
        game.set_available_buttons([getattr(vizdoom.Button, name) for name in buttons])
        game.set_available_game_variables(
            [getattr(vizdoom.GameVariable, name) for name in task.gauges]
        )
        formats = vizdoom.ScreenFormat
        game.set_screen_format(formats.DOOM_256_COLORS8 if self._rays else formats.CRCGCB)
        game.set_render_weapon(not self._rays)
        game.set_depth_buffer_enabled(self._rays)
        game.set_labels_buffer_enabled(self._rays)
        if task.bots:
            game.add_game_args(_DEATHMATCH)
        start_engine(game, Path(self._directory.name))
        return game

    def _count_frags(self) -> float:
        return self.game.get_game_variable(vizdoom.GameVariable.FRAGCOUNT)

    def _get_observation(self) -> np.ndarray:
        state: Any = self.game.get_state()  # its buffers are None only when disabled
        if not self._rays:
            return state.screen_buffer[:, ::2, ::2].copy()
        width = WIDTH // RAY_COUNT
        depths = np.full((1 + len(self._task.tags), RAY_COUNT), np.inf, np.float32)
        depths[0] = state.depth_buffer[HEIGHT // 2, width // 2 :: width]
        for label in state.labels:
            if label.object_name in self._tag_by_name and label.width:
                box = np.s_[label.y : label.y + label.height, label.x : label.x + label.width]
                rays = slice(label.x // width, (label.x + label.width - 1) // width + 1)
                ray_depths = depths[1 + self._tag_by_name[label.object_name], rays]
                np.minimum(ray_depths, state.depth_buffer[box].min(), out=ray_depths)
        gauges = [
            min(max(state.game_variables[index] / full_scale, 0), 1)
            for index, full_scale in enumerate(self._task.gauges.values())
        ]
        return np.concatenate([_NEAR / (_NEAR + depths.ravel()), gauges], dtype=np.float32)
