"""Recording a demonstration of a built-in game from keyboard and mouse input."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pygame
from mlagents_envs.base_env import ActionSpec, ActionTuple

from abcrl.games.built_in import BuiltInGame, Key, Mouse
from abcrl.humans.recorder import Recorder
from abcrl.play.keyboard_mouse import MouseInput, is_left_click
from abcrl.play.keyboard_window import Window
from abcrl.play.loop import iterate_steps
from abcrl.play.policy import PolicyInput

FRAMES_PER_SECOND = 60


class KeyboardPolicy:
    """The keys and the mouse control the first agent, and any others take the no-op action.

    A key that is pressed and released between two decisions still counts. If two keys set the same
    action, the later one takes precedence. While paused, the mouse is ignored, except that a click
    resumes.
    """

    def __init__(self, keys: dict[str, Key], mouse: Mouse | None, actions: ActionSpec) -> None:
        self.paused, self.quit_requested = True, False
        self._keys = {pygame.key.key_code(name): key for name, key in keys.items()}
        self._mouse = MouseInput(mouse) if mouse else None
        self._actions = actions
        self._held_keys: list[int] = []
        self._pressed_keys: list[int] = []

    def handle_events(self) -> None:
        for event in pygame.event.get():
            pressed = event.key if event.type == pygame.KEYDOWN else None
            if event.type == pygame.QUIT or pressed == pygame.K_ESCAPE:
                self.quit_requested = True
            elif pressed in self._keys:
                self.paused = False
                self._held_keys.append(event.key)
                self._pressed_keys.append(event.key)
            elif event.type == pygame.WINDOWFOCUSLOST or pressed == pygame.K_p:
                self.paused = True
            elif event.type == pygame.KEYUP:
                self._held_keys = [code for code in self._held_keys if code != event.key]
            elif self._mouse and self.paused:
                self.paused = not is_left_click(event)
            elif self._mouse:
                self._mouse.handle_event(event)
        if self._mouse:  # relative mode hides the pointer and confines it to the window
            pygame.mouse.set_relative_mode(not self.paused)

    def get_pending_actions(self, agent_count: int) -> ActionTuple:
        """The actions that the input so far gives the next decision."""
        actions = self._actions.empty_action(agent_count)
        for code in self._pressed_keys + self._held_keys:
            key = self._keys[code]
            (actions.discrete if key.discrete else actions.continuous)[0, key.index] = key.value
        if self._mouse:
            self._mouse.write_actions(actions)
        return actions

    def __call__(self, policy_input: PolicyInput) -> ActionTuple:
        actions = self.get_pending_actions(len(policy_input.agent))
        self._pressed_keys.clear()
        if self._mouse:
            self._mouse.finish_decision()
        return actions


def play_by_keyboard(
    game: BuiltInGame, env: str, path: Path, player: str, episodes: int | None = None
) -> Recorder:
    """Play until the window is closed, or for `episodes`. Time spent paused is not recorded."""
    [spec] = game.behavior_specs.values()
    game.reset()
    with _open_pygame_session():
        window = Window(f"abcrl: {game.behavior}", game.get_scene(), game.agents_per_area > 1)
        keyboard = KeyboardPolicy(game.keys, game.mouse, spec.action_spec)
        steps = iterate_steps(game, lambda *_: (keyboard, game.human_like))
        [agents] = next(steps).values()
        with Recorder(path, game, env, player) as recorder:
            for _ in _iterate_decision_times(game, window, keyboard, recorder):
                next(steps)
                recorder.record_step(agents.actions)
                agents.drain_statistics()  # a large batch of features would delay a frame
                if episodes and recorder.episode_number > episodes:
                    break
    return recorder


def _iterate_decision_times(
    game: BuiltInGame, window: Window, keyboard: KeyboardPolicy, recorder: Recorder
) -> Iterator[None]:
    """Run the window's event loop, and yield whenever the game is due to take a step."""
    assert game.human_like.decisions_per_second
    period, clock = 1 / game.human_like.decisions_per_second, pygame.Clock()
    scene, previous_poses, current_poses = game.get_scene(), game.get_poses(), game.get_poses()
    start_hint = "Click to play" if game.mouse else f"Keys: {', '.join(game.keys)}"
    next_step_time = time.monotonic()
    while not keyboard.quit_requested:
        now, episode = time.monotonic(), recorder.episode_number
        if now >= next_step_time and not keyboard.paused:
            # Steps that were missed during a stall are skipped.
            next_step_time = (next_step_time if now - next_step_time < period else now) + period
            yield
            previous_poses, current_poses = current_poses, game.get_poses()
            if recorder.episode_number > episode:
                scene, previous_poses, keyboard.paused = game.get_scene(), current_poses, True
        status = f"Episode {recorder.episode_number}    Score {recorder.score:.4g}    "
        hint = start_hint if keyboard.paused else "P pauses"
        poses = game.predict_poses(keyboard.get_pending_actions(game.agents_per_area))
        if poses is None:
            fraction = min(1, 1 - (next_step_time - now) / period)
            poses = window.interpolate_poses(previous_poses, current_poses, fraction)
        window.draw_scene(scene, poses, f"{status}{hint}    Esc saves and quits")
        clock.tick(FRAMES_PER_SECOND)
        keyboard.handle_events()


@contextmanager
def _open_pygame_session() -> Iterator[None]:
    """Convert SIGINT and SIGTERM to a QUIT event, so that they never interrupt a decision."""

    def close_window(*_: object) -> None:
        pygame.event.post(pygame.Event(pygame.QUIT))

    handlers = {
        number: signal.signal(number, close_window) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        pygame.quit()
