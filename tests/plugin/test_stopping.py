"""Every way of stopping a run saves it immediately and logs the cause."""

import ctypes
import itertools
import signal
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from mlagents_envs.base_env import ActionSpec
from mlagents_envs.exception import UnityCommunicatorStoppedException, UnityTimeOutException

from abcrl.games import builds
from abcrl.games.protocol.ports import find_free_port
from abcrl.onnx_models.contract import validate_brain
from abcrl.plugin import env_worker, stop_signals
from executables import write_build
from plugin.conftest import make_behavior_config
from plugin.cue_game import RAYS, VECTOR, CueGame, Team

BRAIN = Path("results/run/Bot.onnx")


def make_team_with_callback(callback, at=600):
    """A team that calls `callback` at the decision with index `at`."""
    decisions = itertools.count()

    def compute_reward(is_correct):
        if next(decisions) == at:
            callback()
        return float(is_correct)

    return Team(reward_function=compute_reward)


def stop_editor():
    raise UnityCommunicatorStoppedException("The game has left.")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP")
@pytest.mark.parametrize("nohup", [False, True])
def test_sighup_saves_unless_ignored(train, nohup):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else lambda *_: 1 / 0)
    try:
        run = train(
            make_team_with_callback(lambda: signal.raise_signal(signal.SIGHUP)), max_steps=1000
        )
    finally:
        signal.signal(signal.SIGHUP, before)
    assert run.load_brain().card.steps > 400
    assert (run.load_brain().card.steps > 1000) == nohup


def test_console_close_handler_blocks_until_saved(monkeypatch):
    handlers, interrupted = [], threading.Event()
    kernel = SimpleNamespace(SetConsoleCtrlHandler=lambda handler, _: handlers.append(handler))
    monkeypatch.setattr(signal, "raise_signal", lambda _: interrupted.set())
    with stop_signals._handle_console_close(kernel, ctypes.CFUNCTYPE):
        assert not handlers[0](0)  # Ctrl-C is left to Python
        closing = threading.Thread(target=handlers[0], args=[2])
        closing.start()
        assert interrupted.wait(30)
        closing.join(0.1)
        assert closing.is_alive()
    closing.join()


@pytest.mark.parametrize("threaded", [False, True])
def test_editor_stop_saves_before_reconnect(run_learn, monkeypatch, threaded):
    games, saved = [CueGame(make_team_with_callback(stop_editor))], []

    def open_editor(*_, **__):
        if games:
            return games.pop()
        deadline = time.monotonic() + 20
        while not BRAIN.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        saved.append(BRAIN.exists())
        raise UnityTimeOutException("No game called")

    monkeypatch.setattr(env_worker, "open_game", open_editor)
    run_learn({"behaviors": {"Bot": make_behavior_config(Team(), threaded=threaded)}}, None)
    assert saved == [True]


@pytest.mark.parametrize(
    "changed", [Team((RAYS,)), Team((VECTOR, RAYS)), Team(actions=ActionSpec(0, (2, 4)))]
)
def test_changed_spec_after_restart_exits_and_saves(run_learn, monkeypatch, changed):
    games = iter([CueGame(make_team_with_callback(stop_editor)), CueGame(changed)])
    monkeypatch.setattr(env_worker, "open_game", lambda *_, **__: next(games))
    with pytest.raises(SystemExit, match=r"Bot.* began with the sensors \[4\],.* and now has"):
        run_learn({"behaviors": {"Bot": make_behavior_config(Team())}}, None)
    assert validate_brain(BRAIN).card.steps > 400


def test_sigint_cancels_loading_builds(run_learn, tmp_path, monkeypatch):
    build = write_build(tmp_path / "Game", "import time\ntime.sleep(30)\nopen('Game.loaded', 'w')")
    started, launch = [], builds.launch_build

    def launch_then_interrupt(*arguments):
        started.append(game := launch(*arguments))
        if started[1:] == [game]:
            signal.raise_signal(signal.SIGINT)
        return game

    monkeypatch.setattr(builds, "launch_build", launch_then_interrupt)
    flags = ["--env", str(build), "--num-envs", "2", "--base-port", str(find_free_port())]
    run_learn({"behaviors": {"Bot": make_behavior_config(Team())}}, None, *flags)
    assert [psutil.pid_exists(game.pid) for game in started] == [False, False]
    assert not (tmp_path / "Game.loaded").exists()
    assert not BRAIN.parent.exists()
