import contextlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from abcrl.errors import InputError

pytest.importorskip("ray", reason="the ray extra is not installed")
psutil = pytest.importorskip("psutil")  # Ray vendors this package

SWEEP = [sys.executable, "-c", "import abcrl.cli; abcrl.cli.main()", "sweep"]
HEAD = """
import sys, ray
cluster = ray.init(
    "local", num_cpus=1, num_gpus=0, resources={"TPU": 0}, include_dashboard=False,
    object_store_memory=80 * 2**20, _node_ip_address="127.0.0.1", _temp_dir=sys.argv[1],
)
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""


@pytest.fixture
def head():
    """A Ray instance that listens only on loopback: its process, address and environment."""
    with tempfile.TemporaryDirectory(
        prefix="ray"
    ) as home_directory:  # a socket's path has to be short
        # Without this file Ray asks cloud metadata services where it is, even with statistics off.
        Path(home_directory, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "HOME": home_directory,
            "USERPROFILE": home_directory,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it looks for a route to a public DNS
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        }
        with subprocess.Popen(
            [sys.executable, "-c", HEAD, home_directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
            cwd=home_directory,
        ) as process:
            address = process.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield process, address, environment


def kill_ray_worker(head, sweep):
    """Kills the Ray worker under `head` that has started a run, as soon as there is one."""
    while sweep.poll() is None:
        for process in psutil.Process(head.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "abcrl.sweeps.worker" in process.cmdline():
                    process.parent().kill()
                    return True
        time.sleep(0.1)
    return False


def test_cluster_retries_killed_worker_and_returns_files(head, write_sweep, tmp_path):
    process, address, environment = head
    # The path is relative, so the node, whose working directory differs, needs the sent copy.
    (tmp_path / "me.yaml").write_text(
        "{format: 1, source: a script, branches: [3, 3], features: {still: {mean: 0.1, sd: 0.1}}}"
    )
    config = write_sweep("variants: {ABC: {human_like.humans: me.yaml}}")
    with subprocess.Popen(
        [*SWEEP, config, "--ray", address, "--json"],
        stdout=subprocess.PIPE,
        env=environment,
        cwd=tmp_path,
    ) as sweep:
        assert kill_ray_worker(process, sweep)
        report = json.loads(sweep.stdout.read())
    assert report["failures"] == []
    (run,) = report["rows"][0]["runs"]
    assert 0 < run["shaking"] < 1
    assert (tmp_path / run["folder"] / "Banana.onnx").exists()
    assert (tmp_path / "results" / "sweep" / "curves-abcrl-banana.png").exists()


def test_cluster_missing_token_message(head, write_sweep, tmp_path):
    _, address, environment = head
    sweep = subprocess.run(
        [*SWEEP, write_sweep("variants: {ABC: {}}"), "--ray", address],
        env=environment | {"RAY_AUTH_TOKEN": ""},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert sweep.returncode
    assert f"Cannot join Ray at {address}" in sweep.stderr
    assert "Traceback" not in sweep.stderr


@pytest.mark.parametrize("name", ["../x", "{}/x", "a/../../x", "..\\x"])
def test_unpack_files_rejects_path_outside_directory(tmp_path, name):
    from abcrl.sweeps.cluster import unpack_files

    with pytest.raises(InputError, match="outside"):
        unpack_files({name.format(tmp_path): b""}, tmp_path / "runs")
    assert not list(tmp_path.iterdir())
