import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from unity.compiler import Compiler
from unity.harness_client import HarnessClient


@pytest.fixture(scope="session")
def compiler(tmp_path_factory):
    dotnet = shutil.which("dotnet")
    if dotnet is None or not (Path(dotnet).resolve().parent / "sdk").is_dir():
        skip_or_fail = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        skip_or_fail("the .NET SDK's `dotnet` is not on PATH")
    base = tmp_path_factory.getbasetemp()
    output_directory = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "csharp"
    output_directory.mkdir(exist_ok=True)
    return Compiler(Path(dotnet).resolve(), output_directory)


@pytest.fixture(scope="session")
def harness(compiler):
    """Built by whichever worker needs it first."""
    marker = compiler.output_directory / "built"
    with FileLock(compiler.output_directory / "lock"):
        if not marker.exists():
            compiler.compile_harness()
            marker.touch()
    unity = HarnessClient(compiler.command)
    with unity.process:
        yield unity


@pytest.fixture
def unity(harness):
    """An empty project, in Edit mode."""
    harness.ResetProject()
    return harness
