"""Terminal handling: output encoding, and isolating child processes from Ctrl-C."""

import io
import subprocess
import sys
from typing import Any

#: Arguments of `Popen` for a process that its parent will stop, and so Ctrl-C must not reach.
NEW_PROCESS_GROUP_OPTIONS: dict[str, Any]
if sys.platform == "win32":
    NEW_PROCESS_GROUP_OPTIONS = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    NEW_PROCESS_GROUP_OPTIONS = {"start_new_session": True}


def escape_unencodable_output() -> None:
    """Print what the output's encoding lacks as an escape, as Python does for errors."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
