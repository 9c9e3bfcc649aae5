"""Kill a run at random times, and check that each resume starts from the last checkpoint.

    python benchmarks/kills.py [--kills 30]

The game is in its own process, and checkpoints are so frequent that many kills interrupt one.
"""

import argparse
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
import yaml
from remote_game import write_build

from abcrl.games.protocol.ports import find_free_port
from abcrl.onnx_models.contract import validate_brain
from abcrl.training import checkpoints

SETTINGS = {
    "trainer_type": "abc_ppo",
    "max_steps": 10**8,
    "checkpoint_interval": 2000,
    "hyperparameters": {"human_like": {"turn": {"branch": 1, "degrees": [0, 24, -24]}}},
}


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def train_and_kill(directory, expected_step, stop_signal, delay):
    """Send `stop_signal` after `delay` seconds of training; return the last checkpoint's step."""
    command = [Path(sys.executable).parent / "mlagents-learn", "config.yaml", "--env=game"]
    command += [
        "--num-areas=8",
        f"--base-port={find_free_port()}",
        *["--resume"] * bool(expected_step),
    ]
    trainer = psutil.Popen(command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = ""
    while "Hyperparameters" not in output or not (directory / "results/ppo/Banana.onnx").exists():
        assert trainer.poll() is None, output
        output += trainer.stdout.readline().decode() if "Hyperparameters" not in output else ""
    resumed = re.search(r"Resuming training from step (\d+)", output)
    assert int(resumed[1] if resumed else 0) == expected_step, output
    assert "damaged" not in output, output

    time.sleep(delay)
    game_processes = trainer.children(recursive=True)
    trainer.send_signal(stop_signal)
    trainer.communicate(timeout=60)
    deadline = time.monotonic() + 10
    while any(map(is_alive, game_processes)):
        assert time.monotonic() < deadline, "the game outlived the trainer"
        time.sleep(0.05)
    validate_brain(directory / "results/ppo/Banana.onnx")
    checkpoint = checkpoints.read_checkpoint(directory / "results/ppo/Banana/checkpoint.pt")
    return next(iter(checkpoint["global_step"].values())).item()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=30)
    rng, step, signal_counts = random.Random(0), 0, Counter()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        write_build(directory, "banana")
        (directory / "config.yaml").write_text(yaml.dump({"behaviors": {"Banana": SETTINGS}}))
        for _ in range(parser.parse_args().kills):
            stop_signal = rng.choice([signal.SIGKILL] * 4 + [signal.SIGTERM, signal.SIGINT])
            previous_step = step
            step = train_and_kill(directory, step, stop_signal, rng.uniform(0, 2))
            assert step >= previous_step
            signal_counts[stop_signal.name] += 1
    print(f"{dict(signal_counts)}: every resume used the last checkpoint, up to step {step:,}.")


if __name__ == "__main__":
    main()
