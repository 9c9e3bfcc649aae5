"""Detects an installation that pip or uv could not complete in one command."""

import sys
from importlib.util import find_spec

from abcrl.errors import InputError

_MLAGENTS = "mlagents==1.1.0 mlagents-envs==1.1.0"


def check_installation() -> None:
    """Raise `InputError` with the command that completes the installation, if one is needed."""
    if sys.version_info >= (3, 15) and find_spec("onnxruntime") is None:
        raise InputError(
            f"this is Python {sys.version_info[0]}.{sys.version_info[1]}, for which onnxruntime "
            "has no build. Make an environment with Python 3.14, which uv fetches for you:\n"
            "  uv venv --python 3.14\n"
            "Activate it, and install abcrl there with `uv pip install`. "
            "To get uv, run `pip install uv`."
        )
    if find_spec("mlagents") is None or find_spec("mlagents_envs") is None:
        raise InputError(f"ML-Agents is not installed. Run:\n  {_get_mlagents_install_command()}")


def _get_mlagents_install_command() -> str:
    """The command for the installer that installed abcrl. A uv environment has no pip."""
    from importlib.metadata import distribution

    if (distribution("abcrl").read_text("INSTALLER") or "").strip() == "uv":
        return f"uv pip install --no-deps {_MLAGENTS}"
    return f"pip install --no-deps --ignore-requires-python {_MLAGENTS}"
