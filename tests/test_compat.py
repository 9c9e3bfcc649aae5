"""The import hook that lets ML-Agents run on current libraries."""

import subprocess
import sys
from importlib.metadata import version

import pytest

import abcrl_compat


def run_python(source):
    return subprocess.check_output([sys.executable, "-c", source], text=True).strip()


def test_hook_loads_no_library_at_startup():
    loaded = set(run_python("import sys; print(*sys.modules)").split())
    assert "abcrl_compat" in loaded
    assert not loaded & {"abcrl", "numpy", "google.protobuf", "importlib.metadata", "typing"}


def test_hook_serves_script_that_never_imports_abcrl():
    source = """
import pickle
from mlagents_envs.communicator_objects.command_pb2 import RESET
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.environment import UnityEnvironment
message = UnityMessageProto(unity_input={"rl_input": {"command": RESET}})
print(pickle.loads(pickle.dumps(message)).SerializeToString().hex())
print(*(UnityEnvironment._check_communication_compatibility(v, "1.5.0", "") for v in ("1.4.0", "2.0.0")))
"""  # noqa: E501
    assert run_python(source).splitlines() == ["1a040a022001", "True False"]


@pytest.mark.skipif(not version("numpy").startswith("1.23"), reason="needs a stock environment")
@pytest.mark.parametrize(
    "module_name",
    [
        "mlagents.plugins.trainer_type",
        "mlagents.trainers.buffer",
        "mlagents.trainers.trainer.rl_trainer",
        "mlagents.trainers.trainer.trainer_utils",
        "mlagents_envs.environment",
        "mlagents_envs.communicator_objects.header_pb2",
    ],
)
def test_find_patch_none_in_stock_environment(module_name):
    assert abcrl_compat.find_patch(module_name) is None
