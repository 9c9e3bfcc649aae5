import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from abcrl.errors import InputError
from abcrl.sweeps import local
from abcrl.sweeps.jobs import EvaluationConfig, Job, load_result
from abcrl.sweeps.runner import run_jobs


@pytest.fixture(autouse=True)
def fake_worker(monkeypatch):
    script = Path(__file__).with_name("fake_worker.py")
    monkeypatch.setattr(local, "WORKER_COMMAND", [sys.executable, "-S", script])


def make_job(variant, episodes=None):
    evaluation = EvaluationConfig(seed=9, episodes=episodes, measures={})
    return Job(game="g", variant=variant, seed=4, config={}, evaluation=evaluation, name=variant)


def count_starts(directory):
    return len((directory / "starts").read_text())


def test_run_jobs_retries_killed_worker_and_isolates_failures(tmp_path):
    runs = run_jobs(
        [make_job(variant) for variant in ("broken", "always_killed", "killed_once", "fine")],
        tmp_path,
        workers=2,
    )
    assert [count_starts(run.directory) for run in runs] == [1, local.MAX_ATTEMPTS, 2, 1]
    assert [run.result is not None for run in runs] == [False, False, True, True]
    assert "g, broken, seed 4: the game is missing" in runs[0].failure_message
    assert re.search("status -?9", runs[1].failure_message)


def test_run_jobs_skips_only_valid_current_result(tmp_path):
    (run,) = run_jobs([make_job("fine")], tmp_path)
    assert run_jobs([make_job("fine")], tmp_path) == [run]
    assert count_starts(run.directory) == 1
    run_jobs([make_job("fine", episodes=5)], tmp_path)
    assert count_starts(run.directory) == 2
    (run.directory / "result.json").write_text('{"format": 1, "evalu')
    run_jobs([make_job("fine", episodes=5)], tmp_path)
    assert count_starts(run.directory) == 3


def test_run_jobs_rejects_newer_result_format(tmp_path):
    (run,) = run_jobs([make_job("fine")], tmp_path)
    (run.directory / "result.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match=r"result\.json: has format 2"):
        run_jobs([make_job("fine")], tmp_path)


def test_run_jobs_concurrent_sweeps_share_run(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        (first,), (second,) = pool.map(lambda _: run_jobs([make_job("fine")], tmp_path), range(2))
    assert first.result and second.result
    assert count_starts(first.directory) == 1


def test_run_locally_lets_worker_save_on_stop(tmp_path):
    stop_event = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(local.run_locally, make_job("slow"), tmp_path, stop_event)
        while not future.done() and not (tmp_path / "starts").exists():
            time.sleep(0.01)
        stop_event.set()
    assert (tmp_path / "log.txt").read_text() == "saved\n"
    assert count_starts(tmp_path) == 1


def test_load_result_accepts_first_release_keys(tmp_path):
    (tmp_path / "result.json").write_text(
        '{"format": 1, "evaluation": {"seed": 9, "episodes": null, "measures": {}},'
        ' "behaviors": {"Bot": {"figures": {"score": 4}, "rate_unit": "a minute"}}}'
    )
    assert load_result(make_job("fine"), tmp_path).behaviors["Bot"].figures == {"score": 4}
