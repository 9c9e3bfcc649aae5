"""The demo's two runs: plain PPO and the default method on Banana Collector, in parallel."""

import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import yaml

from abcrl.errors import InputError
from abcrl.files import write_atomically

GAME = "abcrl:banana"
BOTS = {"PPO": {"method": "none"}, "ABC-RL": {}}  # what each adds to `human_like`


def train_demo_bots(
    directory: Path, steps: int, seed: int, on_progress: Callable[[str, int], None]
) -> None:
    """Train each of BOTS into `directory`, overwriting old runs.

    `on_progress(name, step)` is called at each summary.
    """
    with ThreadPoolExecutor(len(BOTS)) as pool, ExitStack() as stack:
        futures = []
        for name in BOTS:
            trainer = stack.enter_context(_start_trainer(name, directory, steps, seed))
            stack.callback(trainer.terminate)
            futures.append(pool.submit(_monitor_trainer, name, trainer, on_progress))
        for future in futures:
            future.result()


def _start_trainer(name: str, directory: Path, steps: int, seed: int) -> subprocess.Popen[str]:
    turn = {"branch": 1, "degrees": [0, 24, -24]}
    controls = {"move": {"branch": 0}}
    human_like = {"turn": turn, "controls": controls, "decisions_per_second": 12.5} | BOTS[name]
    settings = {
        "trainer_type": "abc_ppo",
        "max_steps": steps,
        "summary_freq": max(steps // 100, 1),
        "hyperparameters": {"learning_rate": 1e-2, "lambd": 0.85, "human_like": human_like},
    }
    config = directory / f"{name}.yaml"
    write_atomically(config, yaml.dump({"behaviors": {"Banana": settings}}).encode())
    command = [sys.executable, "-u", "-X", "utf8", "-m", "mlagents.trainers.learn", str(config)]
    command += [f"--env={GAME}", "--num-areas=8", f"--seed={seed}"]
    command += [f"--results-dir={directory}", f"--run-id={name}", "--force"]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )


def _monitor_trainer(
    name: str, trainer: subprocess.Popen[str], on_progress: Callable[[str, int], None]
) -> None:
    line = ""
    for line in trainer.stdout or ():
        if step := re.search(r"Step: (\d+)", line):
            on_progress(name, int(step[1]))
    if trainer.wait():
        raise InputError(f"Training {name} failed: {line.strip()}")
