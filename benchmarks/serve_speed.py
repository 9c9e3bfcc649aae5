"""Decisions a second of `abcrl serve` and of `mlagents-learn --inference`, on the same brain.

Both play Banana Collector over gRPC. The game runs in a process of its own and measures the time,
so start-up is excluded for both. Needs Linux or macOS.
"""

import argparse
import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from abcrl.files import write_atomically
from abcrl.games.banana.game import Banana
from abcrl.games.protocol.ports import find_free_port
from abcrl.games.trainer_client import play_for_trainer

BIN_DIRECTORY = Path(sys.executable).parent
WARM_UP_STEPS = 100
CONFIG = """
behaviors:
  Banana:
    trainer_type: ppo
    network_settings: {hidden_units: 128, num_layers: 2}
    max_steps: 100
"""


def play_timed_game(port: int, seconds: float, result_path: Path) -> None:
    class TimedBanana(Banana):
        steps, start_time = 0, 0.0

        def step(self) -> None:
            super().step()
            self.steps += 1
            if self.steps <= WARM_UP_STEPS:
                self.start_time = time.perf_counter()
            elif (
                elapsed := time.perf_counter() - self.start_time
            ) > seconds and not result_path.exists():
                agents = len(self.get_steps("Banana?team=0")[0])
                throughput = (self.steps - WARM_UP_STEPS) * agents / elapsed
                write_atomically(result_path, str(throughput).encode())

    play_for_trainer(TimedBanana, port, timeout_seconds=120)


def measure_throughput(directory: Path, *commands: list[str]) -> float:
    """Run the commands concurrently until the game has written its result."""
    result_path, log = directory / "speed", directory / "log"
    result_path.unlink(missing_ok=True)
    with log.open("w") as output:
        processes = [
            subprocess.Popen(
                command, cwd=directory, stdout=output, stderr=output, start_new_session=True
            )
            for command in commands
        ]
    try:
        while not result_path.exists():
            if any(process.poll() is not None for process in processes):
                sys.exit(log.read_text())
            time.sleep(0.1)
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    return float(result_path.read_text())


def compare_throughput(directory: Path, areas: list[int], seconds: float, repeats: int) -> None:
    game = directory / "game"
    game_command = [sys.executable, str(Path(__file__).resolve()), "--seconds", str(seconds)]
    game.write_text(f'#!/bin/sh\nexec {shlex.join(game_command)} "$@"\n')
    game.chmod(0o755)
    (directory / "ppo.yaml").write_text(CONFIG)
    learn_command = [
        str(BIN_DIRECTORY / "mlagents-learn"),
        "ppo.yaml",
        "--env",
        str(game),
        "--base-port",
    ]
    subprocess.run(
        [*learn_command, str(find_free_port())], cwd=directory, check=True, capture_output=True
    )

    print("| Agents | `mlagents-learn --inference` | `abcrl serve` | Ratio |\n|---|---|---|---|")
    for area_count in areas:
        area_flags, stock_rates, abcrl_rates = ["--num-areas", str(area_count)], [], []
        for _ in range(repeats):
            stock_rates.append(
                measure_throughput(
                    directory,
                    [*learn_command, str(find_free_port()), *area_flags, "--resume", "--inference"],
                )
            )
            port = str(find_free_port())
            serve_command = [
                str(BIN_DIRECTORY / "abcrl"),
                "serve",
                "results/ppo",
                "--port",
                port,
                *area_flags,
            ]
            abcrl_rates.append(
                measure_throughput(directory, serve_command, [str(game), "--mlagents-port", port])
            )
        cells = [
            f"{statistics.median(rates):,.0f} ({min(rates):,.0f}–{max(rates):,.0f})"
            for rates in (stock_rates, abcrl_rates)
        ]
        ratio = statistics.median(abcrl_rates) / statistics.median(stock_rates)
        print(f"| {area_count * Banana.agents_per_area} | {' | '.join(cells)} | {ratio:.1f}× |")
    print(f"\nDecisions a second: the median and range of {repeats} runs of {seconds:g} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--areas", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--mlagents-port", type=int, help=argparse.SUPPRESS)  # as the game
    parser.add_argument("-logFile", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.mlagents_port:
        play_timed_game(options.mlagents_port, options.seconds, Path("speed"))
    else:
        with tempfile.TemporaryDirectory() as directory:
            compare_throughput(Path(directory), options.areas, options.seconds, options.repeats)


if __name__ == "__main__":
    main()
