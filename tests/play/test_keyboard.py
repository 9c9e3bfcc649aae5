import os
import signal

import attr
import numpy as np
import pygame
import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError
from abcrl.games.catalog import open_built_in
from abcrl.humans.poses import read_poses
from abcrl.humans.recordings import read_recordings
from abcrl.play import keyboard
from abcrl.play.keyboard import play_by_keyboard
from abcrl.play.keyboard_window import Window


@pytest.fixture
def queue_inputs(monkeypatch):
    """Queues one input per frame: "+key" presses, "-key" releases, a callable is called.

    The mock clock advances one second per frame, so the game steps at every frame unless paused.
    """
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(keyboard, "FRAMES_PER_SECOND", 0)
    frames, draw = [], Window.draw_scene
    monkeypatch.setattr(keyboard, "time", type("Clock", (), {"monotonic": lambda: -len(frames)}))

    def draw_and_act(*arguments):
        draw(*arguments)
        action = frames.pop(0)
        if callable(action):
            return action()
        for key in action.split():
            kind = pygame.KEYDOWN if key[0] == "+" else pygame.KEYUP
            pygame.event.post(pygame.Event(kind, key=pygame.key.key_code(key[1:])))
        return None

    monkeypatch.setattr(Window, "draw_scene", draw_and_act)
    return lambda *script: frames.extend(script)


def record_demo(directory, env="banana", **options):
    play_by_keyboard(open_built_in(env), env, directory / "me.demo", "me", **options)
    [recording] = read_recordings(directory)
    return recording


def test_play_command_records_keys_and_skips_pauses(queue_inputs, tmp_path):
    queue_inputs("", "", "+up", "+left", "+right", "-right", "-left -up", "+d -d", "+p", "", "+s")
    queue_inputs("+escape")
    result = CliRunner().invoke(app, ["play", "Banana", "--output", str(tmp_path)])
    assert f"Saved 7 decisions to {tmp_path / 'Banana.demo'}" in result.stdout
    [recording] = read_recordings(tmp_path)
    expected = [[1, 0], [1, 1], [1, 2], [1, 1], [0, 0], [0, 2], [2, 0]]
    assert recording.episodes[0].discrete.tolist() == expected
    assert read_poses(recording)[0].env == "abcrl:banana"


def test_keyboard_sets_continuous_actions(queue_inputs, tmp_path):
    queue_inputs("+up +right", "+escape")
    assert record_demo(tmp_path, "banana+continuous").episodes[0].continuous.tolist() == [[1, -1]]


def post_mouse_events(*inputs):
    """Returns a frame's input. A pair is relative motion, and a number is a pressed button."""
    events = [
        pygame.Event(pygame.MOUSEMOTION, rel=value)
        if isinstance(value, tuple)
        else pygame.Event(pygame.MOUSEBUTTONDOWN, button=value)
        for value in inputs
    ]
    return lambda: [pygame.event.post(event) for event in events]


def test_mouse_records_motion_and_left_clicks(queue_inputs, tmp_path):
    left, right = pygame.BUTTON_LEFT, pygame.BUTTON_RIGHT
    queue_inputs(
        post_mouse_events((50, 50), right),  # paused
        post_mouse_events((9, 9), left, (3, -4), (10, 0)),  # the click only resumes
        post_mouse_events((1, 2), left, (7, 7)),
        post_mouse_events((1, 0), right),
        post_mouse_events((-900, 0), left, left),
        "",
        "+p",
        post_mouse_events((50, 50), left),
        "+escape",
    )
    [episode] = record_demo(tmp_path, "pointing").episodes
    expected_moves = [[13, -4], [1, 2], [8, 7], [-400, 0], [0, 0], [0, 0]]
    np.testing.assert_allclose(episode.continuous * 400, expected_moves, atol=1e-4)
    assert episode.discrete[:, 0].tolist() == [0, 1, 0, 1, 1, 0]


def test_mouse_is_captured_only_while_playing(queue_inputs, tmp_path):
    modes = []

    def record_mode():
        modes.append(pygame.mouse.get_relative_mode())

    queue_inputs("", record_mode, post_mouse_events(pygame.BUTTON_LEFT, (1, 0)), record_mode)
    queue_inputs("+p", record_mode, "+escape")
    record_demo(tmp_path, "pointing")
    assert modes == [False, True, False]


def test_mouse_click_on_drawn_target_hits(queue_inputs, tmp_path):
    def aim_at_drawn_target(*buttons):
        pixels = pygame.surfarray.array3d(pygame.display.get_surface())[:, :540]
        cursor, target = (
            np.argwhere((pixels == pygame.Color(sprite.colour)[:3]).all(axis=2)).mean(axis=0)
            for sprite in open_built_in("pointing").get_scene().sprites[:2]
        )
        post_mouse_events(tuple(2 * (target - cursor)), *buttons)()  # the window is half size

    queue_inputs(post_mouse_events(pygame.BUTTON_LEFT))
    for _ in range(8):
        queue_inputs(*[aim_at_drawn_target] * 4, lambda: aim_at_drawn_target(pygame.BUTTON_LEFT))
    queue_inputs("+escape")
    assert record_demo(tmp_path, "pointing").episodes[0].rewards.sum() == 8


def test_keyboard_pauses_between_episodes_and_stops_at_count(queue_inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(type(open_built_in("banana")), "decisions_per_episode", 2)
    queue_inputs("+up", "", "-up", "", "+down", "", "")
    actions = [
        episode.discrete[:, 0].tolist() for episode in record_demo(tmp_path, episodes=2).episodes
    ]
    assert actions == [[1, 1], [2, 2]]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_recording_is_saved_on_signal(queue_inputs, tmp_path, signal_number):
    queue_inputs("+right", "", lambda: signal.raise_signal(signal_number))
    recording = record_demo(tmp_path, "platformer")
    assert not recording.is_truncated
    assert len(read_poses(recording)[1][0].poses) == 2


def test_recording_is_saved_on_error(queue_inputs, tmp_path):
    queue_inputs("+up", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        record_demo(tmp_path)
    assert len(read_poses(read_recordings(tmp_path)[0])[1][0].poses) == 1


def test_keyboard_steps_at_game_decision_rate(monkeypatch, queue_inputs, tmp_path):
    game = open_built_in("banana")
    game.human_like = attr.evolve(game.human_like, decisions_per_second=0.25)
    queue_inputs("+up", *[""] * 39, "+escape")  # one second per frame
    assert play_by_keyboard(game, "banana", tmp_path / "me.demo", "me").decision_count in (10, 11)


@pytest.mark.parametrize("env", ["banana", "lava", "platformer", "pointing"])
def test_window_draws_player_at_its_position(monkeypatch, env):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    game = open_built_in(env)
    game.reset()
    scene, poses = game.get_scene(), game.get_poses()
    Window("", scene, highlight_player=False).draw_scene(scene, poses, "")
    screen, (left, _, _, top) = pygame.display.get_surface(), scene.bounds
    pixel = np.array([poses[0, 1] - left, top - poses[0, 2]]) * screen.width / scene.view_width
    assert screen.get_at(pixel.astype(int)) == pygame.Color(scene.sprites[int(poses[0, 0])].colour)
    pygame.quit()


def test_window_without_display_raises(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.display.init()
    del os.environ["SDL_VIDEODRIVER"]
    with pytest.raises(InputError, match="Cannot open a window"):
        record_demo(tmp_path)
    assert not list(tmp_path.iterdir())
