"""Steps a second and peak memory of our trainers, against stock ML-Agents and Stable-Baselines3.

    python benchmarks/training_speed.py [--cases "32 agents" ...]

Both trainers have the same game, network and hyperparameters, and abcrl's penalties are enabled.
Time is measured between progress lines, so start-up is excluded. The two alternate for three
repeats, and the results are medians. Memory is the peak proportional set size of the trainer and
its workers, without the game. Needs Linux.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import yaml
from remote_game import write_build

from abcrl.config.overrides import merge_sections
from abcrl.games.protocol.ports import find_free_port

REPEAT_COUNT = 3
BENCHMARKS_DIRECTORY = Path(__file__).absolute().parent
SB3 = [sys.executable, "-u", BENCHMARKS_DIRECTORY / "sb3_peer.py"]
SB3_THREADS = [str(count) for count in sorted({1, os.cpu_count() or 1})]
BASE = {
    "hyperparameters": {"batch_size": 1024, "buffer_size": 10240, "num_epoch": 3},
    "network_settings": {"hidden_units": 128, "num_layers": 2},
    "checkpoint_interval": 10**9,
}
LSTM = {"network_settings": {"memory": {"sequence_length": 64, "memory_size": 128}}}
GRPC_CASES = {  # game, areas, steps, stock trainer, overrides
    "32 agents": (["banana"], 8, 75_000, "ppo", {}),
    "1 agent": (["lava"], 1, 21_000, "ppo", {}),
    "512 agents": (["banana"], 128, 140_000, "ppo", {}),
    "LSTM": (["banana"], 8, 52_000, "ppo", LSTM),
    "84×84 camera": (["banana+camera=84"], 8, 26_000, "ppo", {}),
    "POCA": (["banana", "teams"], 8, 26_000, "poca", {}),
}
DOOM = "abcrl/DefendTheCenter-v0"
DOOM_SETTINGS = {
    "time_horizon": 32,
    "hyperparameters": {"batch_size": 256, "buffer_size": 256, "num_epoch": 1},
    "network_settings": {"vis_encode_type": "nature_cnn", "num_layers": 1},
}


def measure_training(command, directory):
    """Run `command`. Return steps per second, and memory in MB sampled every 0.5 s."""
    log, memory = directory / "log", []
    with log.open("w") as output:
        process = psutil.Popen(command, cwd=directory, stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                process_tree = [process, *process.children(recursive=True)]
                process_tree = [
                    member for member in process_tree if "--mlagents-port" not in member.cmdline()
                ]
                memory.append(sum(member.memory_full_info().pss for member in process_tree) / 1e6)
            time.sleep(0.5)
    if process.returncode:
        sys.exit(log.read_text()[-3000:])
    steps, seconds = np.subtract(*read_progress(directory)[[-1, 1]])
    return steps / seconds, memory


def read_progress(directory):
    """The step and the seconds [lines, 2] of each progress line of the last run."""
    lines = re.findall(r"Step: (\d+)\. Time Elapsed: ([\d.]+)", (directory / "log").read_text())
    return np.array(lines, float)


def train_case(directory, trainer, env, areas, steps, overrides, turn_degrees=24):
    settings = merge_sections(BASE, overrides)
    settings |= {"trainer_type": trainer, "max_steps": steps, "summary_freq": steps // 20}
    if trainer.startswith("abc"):
        human_like = {"turn": {"branch": 1, "degrees": [0, turn_degrees, -turn_degrees]}}
        settings = merge_sections(settings, {"hyperparameters": {"human_like": human_like}})
    return train_with_settings(directory, settings, env, areas)


def train_with_settings(directory, settings, env, areas, seed=0):
    (directory / "config.yaml").write_text(yaml.dump({"default_settings": settings}))
    flags = [f"--env={env}", f"--num-areas={areas}", f"--base-port={find_free_port()}", "--force"]
    command = [sys.executable, "-m", "mlagents.trainers.learn", "config.yaml", f"--seed={seed}"]
    return measure_training([*command, *flags], directory)


def get_runners(case, directory):
    """Return the peer's name, its runners, and abcrl's. A runner calls `measure_training`."""
    if case in GRPC_CASES:
        game, areas, steps, stock, overrides = GRPC_CASES[case]
        arguments = (write_build(directory, *game), areas, steps, overrides)
        run_peer, run_abcrl = (
            partial(train_case, directory, trainer_type, *arguments)
            for trainer_type in (stock, f"abc_{stock}")
        )
        return f"stock {stock}", [run_peer], run_abcrl
    if case == "ViZDoom pixels":
        run_abcrl = partial(
            train_case, directory, "abc_vtrace", f"gym:{DOOM}", 8, 30_000, DOOM_SETTINGS, 10
        )
        return (
            "SB3 PPO",
            [
                partial(measure_training, [*SB3, DOOM, "20000", threads], directory)
                for threads in SB3_THREADS
            ],
            run_abcrl,
        )
    run_abcrl = partial(train_case, directory, "abc_ppo", "abcrl:banana", 8, 500_000, {})
    return (
        "SB3 PPO",
        [
            partial(measure_training, [*SB3, "banana", "500000", threads], directory)
            for threads in SB3_THREADS
        ],
        run_abcrl,
    )


def compare_case(case, directory):
    """Return a table row. Later repeats use the peer's fastest runner of the first repeat."""
    name, peer_runners, run_abcrl = get_runners(case, directory)
    first, fastest = max(
        ((runner(), runner) for runner in peer_runners), key=lambda trial: trial[0][0]
    )
    repeats = [(first, run_abcrl()), *((fastest(), run_abcrl()) for _ in range(REPEAT_COUNT - 1))]
    speeds = np.array([[speed for speed, _ in repeat] for repeat in repeats])
    peer_memory, memory = np.median(
        [[max(samples) for _, samples in repeat] for repeat in repeats], axis=0
    )
    (peer_speed, abcrl_speed), ratios = np.median(speeds, axis=0), speeds[:, 1] / speeds[:, 0]
    ratio = f"{abcrl_speed / peer_speed:.2f}× ({ratios.min():.2f} to {ratios.max():.2f})"
    memories = f"{peer_memory:,.0f} | {memory:,.0f}"
    return f"{case} | {name} | {peer_speed:,.0f} | {abcrl_speed:,.0f} | {ratio} | {memories}"


def main():
    cases = [*GRPC_CASES, "in process", "ViZDoom pixels", "long run"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    print(f"| Case | Peer | Peer, steps/s | Ours | Ratio | Peer, MB | Ours, MB |\n{'|---' * 7}|")
    for case in parser.parse_args().cases:
        with tempfile.TemporaryDirectory() as temporary_directory:
            directory = Path(temporary_directory)
            if case == "long run":
                build = write_build(directory, "banana", "fresh_ids")
                _, memory = train_case(directory, "abc_ppo", build, 8, 5_000_000, {})
                early, late = (max(memory[: len(memory) * tenths // 10]) for tenths in (1, 9))
                print(f"\nWith fresh ids: {early:.0f} MB by 0.5M steps, {late:.0f} MB by 4.5M.")
            else:
                print(f"| {compare_case(case, directory)} |", flush=True)


if __name__ == "__main__":
    main()
