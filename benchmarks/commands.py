"""Time and peak memory of every command and trainer, on an input and on ten times that input.

    python benchmarks/commands.py [CASE ...]

Each figure is one run of the real command, start-up included, after a run on the small input that
fills Python's and numba's caches. Memory is the resident size of the command and all its children,
summed and sampled every 50 ms. This script is the gRPC peer of `serve` and `game`, and is not
counted. Needs Linux.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from functools import cache
from pathlib import Path

import psutil
import yaml
from profile_speed import write_recording
from remote_game import write_build

from abcrl.games.catalog import open_built_in, open_game
from abcrl.games.protocol.ports import find_free_port
from abcrl.games.trainer_client import play_for_trainer
from abcrl.humans.recorder import Recorder

LAVA = "abcrl:lava+continuous"
ANALOGUE = {"turn": {"continuous": 1, "degrees": 24}}
GRPC_STEP_COUNT = 1000  # for `serve` and `game`


def measure_command(command, peer=None):
    """Seconds, CPU seconds and peak MB. `peer(process)` runs in a thread."""
    start_time, cpu_before, peak_bytes, output = time.perf_counter(), sum(os.times()[2:4]), 0, None
    process = psutil.Popen(shlex.split(command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if peer:
        threading.excepthook = lambda failure: (print(repr(failure.exc_value)), process.kill())
        threading.Thread(target=peer, args=[process], daemon=True).start()
    while output is None:
        with contextlib.suppress(psutil.Error):
            process_tree = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in process_tree))
        with contextlib.suppress(subprocess.TimeoutExpired):
            output, _ = process.communicate(timeout=0.05)
    if process.returncode:
        sys.exit(f"{command}\n{output.decode()[-3000:]}")
    return time.perf_counter() - start_time, sum(os.times()[2:4]) - cpu_before, peak_bytes / 1e6


def write_config(**content):
    Path("config.yaml").write_text(yaml.dump(content))
    return "config.yaml"


def make_trainer_config(trainer_type="abc_ppo", human_like=ANALOGUE, **settings):
    return {"trainer_type": trainer_type, "hyperparameters": {"human_like": human_like}, **settings}


def measure_training(env, areas, **settings):
    config = write_config(default_settings=make_trainer_config(**settings))
    flags = f"--num-areas {areas} --base-port {find_free_port()} --run-id run --seed 0"
    return measure_command(f"mlagents-learn {config} --env {env} {flags}")


@cache
def train_run(env, steps=20_000, units=128, layers=2, skill=False):
    """Return the directory of a run that logged a summary every 100 steps."""
    network = {"hidden_units": units, "num_layers": layers}
    measure_training(
        env,
        32,
        max_steps=steps,
        summary_freq=100,
        network_settings=network,
        human_like=ANALOGUE | {"skill": skill},
    )
    return shutil.move("results/run", tempfile.mkdtemp(dir=Path.cwd().parent))


def train_large_run(scale):
    return train_run(LAVA, steps=100, units=1000, layers=scale + 1)


def copy_directory(count, directory):
    return " ".join(shutil.copytree(directory, f"copy{index}") for index in range(count))


def copy_recordings(count):
    for index in range(count):
        shutil.copytree(record_random_play(index), f"people/{index}")
    return "people"


@cache
def record_random_play(index=0):
    """Return a directory with one recording of random play, in `abcrl play`'s layout."""
    directory, env = Path(f"recorded{index}").absolute(), open_built_in(LAVA)
    [(behavior, spec)] = env.behavior_specs.items()
    env.reset()
    with Recorder(directory / "Lava.demo", env, LAVA, "a script") as recorder:
        for _ in range(1000):
            env.set_actions(behavior, actions := spec.action_spec.random_action(1))
            env.step()
            recorder.record_step(actions)
    return directory


def measure_config_check(scale):
    behaviors = {f"Bot{index}": make_trainer_config() for index in range(20 * scale)}
    return measure_command(f"abcrl check {write_config(behaviors=behaviors)}")


def measure_serve(scale):
    def open_step_limited_game(areas, seed):
        env, steps = open_built_in(LAVA, areas=areas, seed=seed), itertools.count()
        step = env.step
        env.step = lambda: step() if next(steps) < GRPC_STEP_COUNT else sys.exit()
        return env

    def play_game(server):
        with contextlib.suppress(SystemExit):
            play_for_trainer(open_step_limited_game, port)
        server.terminate()

    port = find_free_port()
    return measure_command(
        f"abcrl serve {train_run(LAVA)} --port {port} --num-areas {50 * scale}", play_game
    )


def measure_game(scale):
    def step_game(_):
        with contextlib.closing(open_game(None, areas=50 * scale, base_port=port)) as remote:
            remote.reset()
            for _ in range(GRPC_STEP_COUNT):
                remote.step()

    port = find_free_port()
    return measure_command(f"abcrl game platformer+levels=50 --port {port}", step_game)


def measure_play(scale):
    def quit_when_ready(process):
        while not Path("play.demo").exists():
            time.sleep(0.01)
        process.terminate()

    command = f"abcrl play platformer+levels={100 * scale} --output play.demo"
    return measure_command(f"env SDL_VIDEODRIVER=dummy {command}", quit_when_ready)


def measure_study_build(pairs, recordings=1):
    arguments = " ".join(
        f"Script={copy}" for copy in copy_directory(recordings, record_random_play()).split()
    )
    return measure_command(f"abcrl study build {arguments} Bot={train_run(LAVA)} --pairs {pairs}")


def measure_study_analyse(scale):
    measure_study_build(20)
    key, rng = json.loads(Path("study.key.json").read_text()), random.Random(0)
    Path("returned").mkdir()
    for rater in range(200 * scale):
        rows = [["study", "rater", "clip", "skill", "human_likeness"]]
        rows += [
            [key["study"], str(rater), clip, *rng.choices("12345", k=2)] for clip in key["clips"]
        ]
        Path(f"returned/{rater}.csv").write_text("\n".join(map(",".join, rows)))
    return measure_command("abcrl study analyse study.key.json returned")


def measure_sweep(scale):
    base = {"behaviors": {"Lava": make_trainer_config(max_steps=20_000, summary_freq=100)}}
    config = write_config(base=base, envs=[LAVA], areas=32, variants={"abc": {}}, seeds=scale)
    return measure_command(f"abcrl sweep {config}")


CASES = {  # name: the small input, and a function of the scale (1 or 10) of its first number
    "help": ("none", lambda scale: measure_command("abcrl --help")),
    "check-config": ("20 behaviors", measure_config_check),
    "check-brain": (
        "1M weights",
        lambda scale: measure_command(f"abcrl check {train_large_run(scale)} --env {LAVA}"),
    ),
    "export": (
        "1M weights",
        lambda scale: measure_command(f"abcrl export {train_large_run(scale)} --to Assets"),
    ),
    "evaluate-episodes": (
        "100 episodes of Lava, at 7 settings of a dial",
        lambda scale: measure_command(
            f"abcrl evaluate {train_run(f'{LAVA}+dial')} --env {LAVA}+dial --episodes {100 * scale}"
        ),
    ),
    "export-setting": (
        "1M weights",
        lambda scale: measure_command(
            f"abcrl export {train_large_run(scale)} --to Assets --dial 0.7"
        ),
    ),
    "export-sliders": (
        "1M weights",
        lambda scale: measure_command(
            f"abcrl export {train_large_run(scale)} --to Assets --sliders"
        ),
    ),
    "evaluate-skill": (
        "20 episodes of Lava, at each dial and skill",
        lambda scale: measure_command(
            f"abcrl evaluate {train_run(LAVA, skill=True)} --env {LAVA} --episodes {20 * scale} "
            "--require score>=-1000"
        ),
    ),
    "evaluate-humans": (
        "4 recordings of 1,000 decisions",
        lambda scale: measure_command(
            f"abcrl evaluate {train_run(LAVA)} --env {LAVA} --humans {copy_recordings(4 * scale)}"
        ),
    ),
    "humans": (
        "4 recordings of 1,000 decisions; 20,000 steps",
        lambda scale: measure_training(
            LAVA, 32, max_steps=20_000, human_like=ANALOGUE | {"humans": copy_recordings(4 * scale)}
        ),
    ),
    "evaluate-runs": (
        "2 runs of Lava, with 200 summaries each",
        lambda scale: measure_command(
            f"abcrl evaluate {copy_directory(2 * scale, train_run(LAVA))} --env {LAVA}"
        ),
    ),
    "serve": (f"50 agents in Lava, for {GRPC_STEP_COUNT:,} steps", measure_serve),
    "game": (f"50 agents in the platformer, for {GRPC_STEP_COUNT:,} steps", measure_game),
    "play": ("100 platformer levels; opens with no screen, and quits", measure_play),
    "profile-files": (
        "100 recordings of 1,000 decisions",
        lambda scale: measure_command(
            f"abcrl profile {copy_directory(100 * scale, record_random_play())}"
        ),
    ),
    "profile-long": (
        "10,000 decisions of 500 values",
        lambda scale: measure_command(
            f"abcrl profile {write_recording(Path('long.demo'), (500,), 20 * scale)}"
        ),
    ),
    "study-build": (
        "20 pairs, from as many recordings",
        lambda scale: measure_study_build(20 * scale, 20 * scale),
    ),
    "study-analyse": ("200 raters of 20 pairs", measure_study_analyse),
    "evolve": (
        "5 iterations in Lava",
        lambda scale: measure_command(
            f"abcrl evolve {write_config(env=LAVA, iterations=5 * scale, human_like=ANALOGUE)}"
        ),
    ),
    "sweep": ("1 run of 20,000 steps in Lava", measure_sweep),
    "demo": ("50,000 steps", lambda scale: measure_command(f"abcrl demo --steps {50_000 * scale}")),
    "abc_ppo": (
        "16 copies of Gymnasium's Pendulum, 1,500 steps each",
        lambda scale: measure_training(
            "gym:Pendulum-v1",
            16 * scale,
            max_steps=24_000 * scale,
            human_like={"turn": {"continuous": 0, "degrees": 24}},
        ),
    ),
    "abc_poca": (
        "2 teams of 4 in analogue Banana over gRPC, 1,500 steps each",
        lambda scale: measure_training(
            write_build(Path.cwd(), "banana+continuous", "teams"),
            2 * scale,
            trainer_type="abc_poca",
            max_steps=12_000 * scale,
        ),
    ),
    "abc_vtrace": (
        "16 agents in the platformer, 1,500 steps each",
        lambda scale: measure_training(
            "abcrl:platformer+levels=50",
            16 * scale,
            trainer_type="abc_vtrace",
            max_steps=24_000 * scale,
            human_like={"costs": {"action_changes": {}}},
        ),
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    names = parser.parse_args().cases or CASES
    if unknown := set(names) - set(CASES):
        parser.error(f"no case is called {', '.join(unknown)}")
    print("| Case | Small input | Seconds | ×10 | CPU seconds | ×10 | MB | ×10 |")
    print("|---|---" + "|--:" * 6 + "|")
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):  # or each run would compile torch
            os.environ["PYTHONPYCACHEPREFIX"] = f"{temporary_directory}/bytecode"
        for name in names:
            small_input, case = CASES[name]
            runs = []
            for scale in (1, 1, 10):
                os.chdir(tempfile.mkdtemp(dir=temporary_directory))
                runs.append(case(scale))
            cells = [
                format(run[column], format_spec)
                for column, format_spec in enumerate([".1f", ".1f", ",.0f"])
                for run in runs[1:]
            ]
            print(f"| {name} | {small_input} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
