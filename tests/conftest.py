import os
import sys
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The directory of public brains, configs and recordings, which is not part of the project."""
    if "ABCRL_REFERENCE_DATA" not in os.environ:
        pytest.skip("ABCRL_REFERENCE_DATA is not set")
    return Path(os.environ["ABCRL_REFERENCE_DATA"])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Start every test and its fixtures on the CPU.

    Importing ML-Agents makes a GPU torch's default device. A test that runs `mlagents-learn` still
    trains on the GPU, since that selects its device again.
    """
    if "mlagents.torch_utils" in sys.modules:
        from mlagents.torch_utils import set_torch_config, torch
        from mlagents.trainers.settings import TorchSettings

        set_torch_config(TorchSettings(device="cpu"))
        torch.set_default_device(None)
