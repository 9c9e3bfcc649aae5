"""Behavior that is observable only through the `mlagents-learn` command."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
import yaml
from mlagents_envs.exception import UnityCommunicatorStoppedException

from abcrl.games.protocol.ports import find_free_port
from abcrl.onnx_models.contract import validate_brain
from executables import write_build, write_built_in_build
from plugin.conftest import make_behavior_config
from plugin.cue_game import CueGame, Team

LEARN = (sys.executable, "-c", "from mlagents.trainers.learn import main; main()")
TURN = {"branch": 1, "degrees": [0, 24, -24]}
LEARN_WITH_SPAWN = (
    "import multiprocessing, mlagents.trainers.learn as learn;"
    "multiprocessing.set_start_method('spawn'); learn.main()"
)


def make_banana_config(human_like=None, **changes):
    hyperparameters = {"buffer_size": 2048, "human_like": {"turn": TURN, **(human_like or {})}}
    settings = {"trainer_type": "abc_ppo", "hyperparameters": hyperparameters, **changes}
    return {"behaviors": {"Banana": settings}}


@pytest.fixture
def build(tmp_path):
    """An executable game, in a directory whose name ML-Agents' path handling would alter."""
    return write_built_in_build(tmp_path / "v.app2 é" / "game", "banana")


def start_trainer(directory, config, *flags, command=LEARN):
    (directory / "bot.yaml").write_text(yaml.dump(config))
    arguments = [
        *command,
        "bot.yaml",
        "--run-id",
        "run",
        "--base-port",
        str(find_free_port()),
        *flags,
    ]
    return subprocess.Popen(
        arguments, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def test_learn_trains_two_builds_under_spawn(tmp_path, build):
    config = make_banana_config(max_steps=6000, summary_freq=3000)
    flags = ["--env", build, "--num-envs", "2"]
    trainer = start_trainer(
        tmp_path, config, *flags, command=(sys.executable, "-c", LEARN_WITH_SPAWN)
    )
    output, _ = trainer.communicate(timeout=200)
    assert trainer.returncode == 0, output
    assert all(word in output for word in ("Mean Reward", "circles", "shaking", "Dial"))
    card = validate_brain(tmp_path / "results/run/Banana.onnx").card
    assert card.steps > 6000
    assert card.human_like.turn.degrees == TURN["degrees"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGTERM")
def test_learn_resumes_after_sigkill_and_sigterm(tmp_path, build):
    config, steps = (
        make_banana_config(max_steps=10**9, summary_freq=1000, checkpoint_interval=3000),
        0,
    )
    for stop, flags in ((signal.SIGKILL, []), (signal.SIGTERM, ["--resume"])):
        trainer = start_trainer(tmp_path, config, "--env", build, *flags)
        output = ""
        while f"Step: {steps // 1000 * 1000 + 5000}." not in output:
            line = trainer.stdout.readline()
            assert line, output
            output += line
        assert not steps or f"Resuming training from step {steps}," in output
        process = psutil.Process(trainer.pid)
        listening = [c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"]
        assert listening
        assert set(listening) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        games = process.children(recursive=True)
        trainer.send_signal(stop)
        trainer.communicate(timeout=60)
        deadline = time.monotonic() + 20
        while any(game.is_running() and game.status() != "zombie" for game in games):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        saved = validate_brain(tmp_path / "results/run/Banana.onnx").card.steps
        assert saved >= (steps // 1000 * 1000 + 5000 if flags else 3000)
        assert (tmp_path / "results/run/run_logs/training_status.json").exists()
        steps = saved
    assert trainer.returncode == 0


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows' console handlers")
@pytest.mark.parametrize("event", [0, 1, 2], ids=["Ctrl-C", "Ctrl-Break", "closed"])
def test_windows_console_event_saves_brain(tmp_path, event):
    """Windows runs CtrlRoutine in a new thread, and if the console has closed, ends the process."""
    program = (
        "import ctypes, os, threading; from mlagents.trainers.learn import main\n"
        "from abcrl.games.banana.game import Banana\n"
        "def send_event():\n"
        f"    ctypes.windll.kernelbase.CtrlRoutine({event})\n"
        f"    if {event} == 2: os._exit(0)\n"
        "step = Banana.step\n"
        "callbacks = iter([*[int] * 200, threading.Thread(target=send_event).start])\n"
        "Banana.step = lambda game: (next(callbacks, int)(), step(game))\n"
        "main()"
    )
    config = make_banana_config(max_steps=10**6, checkpoint_interval=10**6)
    trainer = start_trainer(
        tmp_path, config, "--env=abcrl:banana", command=(sys.executable, "-c", program)
    )
    output, _ = trainer.communicate(timeout=200)
    assert trainer.returncode == 0, output
    assert 0 < validate_brain(tmp_path / "results/run/Banana.onnx").card.steps < 10**6


def test_unknown_key_exits_without_traceback(tmp_path):
    as_module = (sys.executable, "-W", "ignore", "-m", "mlagents.trainers.learn")
    trainer = start_trainer(
        tmp_path, make_banana_config({"windw": 8}), "--env", "abcrl:banana", command=as_module
    )
    output, _ = trainer.communicate(timeout=100)
    assert trainer.returncode == 1
    assert len(output.splitlines()) == 1
    assert all(word in output for word in ("bot.yaml", "windw", "window"))


@pytest.mark.parametrize(
    ("human_like", "message"),
    [
        ({"turn": TURN | {"branch": 4}}, r"turn.branch is 4.*branch: 0, branch: 1"),
        ({"turn": TURN | {"degrees": [9, -9]}}, r"turn.degrees has 2 numbers.*Give 3"),
        ({"h": 0}, r"human_like.h.*0"),
        ({"baseline": "nowhere"}, "baseline: nowhere has no scores of Banana"),
    ],
)
def test_invalid_settings_exit_before_training(run_learn, human_like, message):
    with pytest.raises(SystemExit, match=message):
        run_learn(make_banana_config(human_like), None, "--env", "abcrl:banana")
    assert not Path("results/run").exists()


def test_unconfigured_behavior_is_named(run_learn):
    with pytest.raises(SystemExit, match="add an entry in the configuration file for Hound"):
        run_learn(
            {"behaviors": {"A": {}, "B": make_behavior_config(Team())}}, CueGame({"Hound": Team()})
        )


def test_behavior_name_rejects_path_traversal(run_learn):
    game = CueGame({"../Bot?team=0": Team()})
    with pytest.raises(SystemExit, match="cannot name a file"):
        run_learn({"default_settings": make_behavior_config(Team())}, game)


def test_worker_restart_discards_unfinished_episodes(run_learn):
    rewards = iter(range(835))

    def crash_once(_):
        if next(rewards, None) == 834:
            raise UnityCommunicatorStoppedException("gone")
        return 1.0

    team = Team(reward_function=crash_once)
    run = run_learn(
        {"behaviors": {"Bot": make_behavior_config(team, max_steps=1500)}}, CueGame(team)
    )
    assert run.game.reset_count == 2
    assert set(run.get_curve()) == {10}


def test_stock_run_matches_run_without_plugin(tmp_path):
    without_plugin = (
        "import abcrl.plugin as p, mlagents.trainers.learn as learn, torch;"
        "p.register = lambda: ({}, {}); torch.onnx.export = lambda *a, **k: None; learn.main()"
    )
    team, weights = Team(is_masked=True), []
    config = {"behaviors": {"Bot": make_behavior_config(team, trainer_type="ppo", max_steps=600)}}
    script = write_build(
        tmp_path / "game",
        "from abcrl.games.trainer_client import play_for_trainer\n"
        "from plugin.cue_game import CueGame, Team\n"
        "port = int(sys.argv[sys.argv.index('--mlagents-port') + 1])\n"
        "play_for_trainer(lambda areas, seed: CueGame(Team(is_masked=True)), port, 60)\n",
    )
    for command in ((sys.executable, "-c", without_plugin), LEARN):
        trainer = start_trainer(
            tmp_path, config, "--env", script, "--seed", "1", "--force", command=command
        )
        output, _ = trainer.communicate(timeout=100)
        assert trainer.returncode == 0, output
        weights.append(torch.load(tmp_path / "results/run/Bot/checkpoint.pt")["Policy"])
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert validate_brain(tmp_path / "results/run/Bot.onnx").card is None
