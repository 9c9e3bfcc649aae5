import contextlib
import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from mlagents_envs.base_env import ActionTuple

from abcrl.config.run import read_human_like
from abcrl.games.catalog import open_game
from abcrl.games.doom.tasks import TASKS
from games.scripted_players import play_first_episodes

vizdoom = pytest.importorskip("vizdoom")
CONFIGS = Path(__file__).parents[2] / "trainer_configs" / "vizdoom"


@pytest.mark.parametrize("task", TASKS)
def test_doom_turn_matches_config_and_leaves_no_files(task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    turn = read_human_like(CONFIGS / f"{TASKS[task].scenario}.yaml").turn
    with gymnasium.make(f"abcrl/{task}Rays-v0") as env:
        env.reset(seed=0)
        choices, angles = [0] * 6 + [1, 1, 1, 2, 0, 2], []
        for choice in choices:
            action = np.zeros(len(env.action_space), int)
            action[turn.branch] = choice
            assert env.step(action)[0] in env.observation_space
            angles.append(env.unwrapped.game.get_game_variable(vizdoom.GameVariable.ANGLE))
        player_count = env.unwrapped.game.get_game_variable(vizdoom.GameVariable.PLAYER_COUNT)
    turned = (np.diff(angles[5:]) + 180) % 360 - 180
    np.testing.assert_allclose(turned, np.take(turn.degrees, choices[6:]), atol=0.1)
    assert player_count == 1 + TASKS[task].bots
    assert not list(tmp_path.iterdir())


def test_doom_analogue_turn_matches_config():
    turn = read_human_like(CONFIGS / "defend_the_center_analogue.yaml").turn
    turn_actions, angles = [0] * 4 + [1, -0.5, 0.02], []
    with contextlib.closing(open_game("gym:abcrl/DefendTheCenterRaysAnalogue-v0")) as game:
        game.reset()
        engine = game._envs._envs[0].game
        for turn_action in turn_actions:
            game.set_actions("Gym?team=0", ActionTuple(np.array([[turn_action]]), np.ones((1, 1))))
            game.step()
            angles.append(engine.get_game_variable(vizdoom.GameVariable.ANGLE))
        assert engine.get_game_variable(vizdoom.GameVariable.AMMO2) < 26
    turned = (np.diff(angles[3:]) + 180) % 360 - 180
    np.testing.assert_allclose(turned, np.multiply(turn_actions[4:], turn.degrees), atol=0.1)


def test_doom_rays_locate_health():
    def seek_health(observations):
        walls, kits, _ = observations[0][:, :60].reshape(-1, 3, 20).transpose(1, 0, 2)
        target_ray = np.where(
            kits.any(axis=1), (kits - abs(np.arange(20) - 9.5) / 1e3).argmax(1), 10
        )
        blocked = ~kits.any(axis=1) & (walls[:, 8:12].max(axis=1) > 0.6)
        turn = np.select([blocked | (target_ray < 8), target_ray > 11], [1, 2], 0)
        return ActionTuple(discrete=np.column_stack([~blocked, turn]))

    with contextlib.closing(open_game("gym:abcrl/HealthGatheringRays-v0", areas=3)) as game:
        scores, _ = play_first_episodes(game, seek_health)
    assert scores.mean() > 600  # with no health found, a life scores 284


def test_doom_image_is_uint8_and_death_terminates():
    with contextlib.closing(open_game("gym:abcrl/DefendTheCenter-v0")) as game:
        scores, interrupted = play_first_episodes(
            game, lambda _: ActionTuple(discrete=np.zeros((1, 2)))
        )
        (image,) = game.get_steps("Gym?team=0")[1].obs
    assert (scores.tolist(), interrupted.tolist()) == ([-1], [False])
    assert (image.shape, image.dtype) == ((1, 3, 60, 80), np.uint8)
    assert image.std() > 5


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux starts the engine by a script")
def test_doom_engine_is_cleaned_up_when_parent_is_killed(tmp_path):
    program = (
        "import gymnasium, abcrl.games.doom; env = gymnasium.make('abcrl/MyWayHomeRays-v0'); "
        "print('started', flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, **pipes) as parent:
        assert b"started\n" in parent.stdout
        (engine,) = psutil.Process(parent.pid).children()
        processes = [engine, *engine.children()]
        shared_memory_files = [
            Path(m.path) for m in engine.memory_maps() if m.path.startswith("/dev/shm/")
        ]
        assert shared_memory_files and list(tmp_path.iterdir())
        parent.kill()
    _, live_processes = psutil.wait_procs(processes, timeout=10)
    live_processes = [
        process for process in live_processes if process.status() != psutil.STATUS_ZOMBIE
    ]
    for process in live_processes:
        process.kill()
    assert not live_processes
    assert not [path for path in [*shared_memory_files, *tmp_path.iterdir()] if path.exists()]
