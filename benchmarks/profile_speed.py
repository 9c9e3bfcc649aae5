"""How fast recordings are profiled, against ML-Agents' own loader, and in how much memory.

    python benchmarks/profile_speed.py [--gigabytes 1]

The stock loader is `demo_to_buffer`, which its trainers call. It decodes every observation, and a
profile needs none. Times are CPU seconds, the best of three, without imports. The memory is that of
the whole `abcrl profile` command, which needs Linux or macOS to measure.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from mlagents_envs.base_env import ActionSpec, ActionTuple, BehaviorSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.games.lockstep import make_sensor_spec
from abcrl.humans.profiling import profile_recordings
from abcrl.humans.recordings import read_recordings
from abcrl.humans.writing import DemoWriter

SETTINGS = HumanLike(turn=Turn(branch=1, degrees=[0, 24, -24]))
CONFIG = "human_like: {turn: {branch: 1, degrees: [0, 24, -24]}}"
EPISODE_LENGTH = 500


def write_recording(path: Path, shape: tuple[int, ...], episodes: int, closed: bool = True) -> Path:
    """Record random play. Camera frames are blocks of colour, which compress like a game's."""
    rng = np.random.default_rng(0)
    spec = BehaviorSpec([make_sensor_spec("Sensor", *shape)], ActionSpec(0, (3, 3)))

    def sample_observations() -> list[np.ndarray]:
        if len(shape) == 1:
            return [rng.random(shape, np.float32)]
        return [rng.integers(0, 256, (3, 14, 14), np.uint8).repeat(6, axis=1).repeat(6, axis=2)]

    writer = DemoWriter(path, "Bot?team=0", spec)
    for _ in range(episodes):
        writer.begin(sample_observations())
        for step in range(1, EPISODE_LENGTH + 1):
            action = ActionTuple(discrete=rng.integers(3, size=(1, 2)))
            writer.add(action, 0.0, sample_observations(), ended=step == EPISODE_LENGTH)
    if closed:
        writer.close()
    return path


def measure_min_time(function: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def compare_speed(name: str, path: Path) -> None:
    from mlagents.trainers.demo_loader import demo_to_buffer

    stock_seconds = measure_min_time(lambda: demo_to_buffer(str(path), 1))
    abcrl_seconds = measure_min_time(lambda: profile_recordings(read_recordings(path), SETTINGS))
    size = path.stat().st_size / 1e6
    speedup = stock_seconds / abcrl_seconds
    print(f"| {name} | {size:.1f} | {stock_seconds:.2f} | {abcrl_seconds:.3f} | {speedup:.0f}× |")


def measure_memory(directory: Path, gigabytes: float) -> None:
    """Profile one long file, which is left unclosed so that its records can be repeated."""
    header = write_recording(directory / "empty.demo", (3, 84, 84), 0, closed=False).read_bytes()
    path = write_recording(directory / "long.demo", (3, 84, 84), 1, closed=False)
    records = path.read_bytes()[len(header) :]
    with path.open("ab") as file:
        while file.tell() < gigabytes * 1e9:
            file.write(records)
    (directory / "bot.yaml").write_text(CONFIG)
    abcrl = Path(sys.executable).with_name("abcrl")
    command = [abcrl, "profile", path, "--config", directory / "bot.yaml", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        decisions = json.load(process.stdout)["decisions"]
        *_, usage = os.wait4(process.pid, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print("| Camera recording | Decisions | Peak memory | CPU seconds |\n|---|--:|--:|--:|")
    print(
        f"| {path.stat().st_size / 1e9:.2f} GB | {decisions:,} | {peak / 1e6:.0f} MB "
        f"| {usage.ru_utime + usage.ru_stime:.1f} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--gigabytes", type=float, default=1)
    gigabytes = parser.parse_args().gigabytes
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        # First, since a child inherits its parent's ru_maxrss, which the stock loader raises.
        measure_memory(directory, gigabytes)
        print("\n| Recording | MB | Stock loader, s | Profile, s | Faster by |")
        print("|---|--:|--:|--:|--:|")
        compare_speed("8 values", write_recording(directory / "small.demo", (8,), 20))
        compare_speed("210 values", write_recording(directory / "rays.demo", (210,), 20))
        compare_speed("84 × 84 camera", write_recording(directory / "camera.demo", (3, 84, 84), 4))
