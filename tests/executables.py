"""Python scripts that the system can start as programs, to stand in for Unity builds."""

import sys
from importlib.resources import files


def write_build(stem, source):
    """Write `stem`.exe or .x86_64: it runs `source` with `sys` imported and tests/ on its path."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    script = stem.with_name(f"{stem.name}-script.py")
    preamble = (
        f'#!"{sys.executable}"\nimport os, sys\nsys.path.append(os.path.dirname({__file__!r}))'
    )
    script.write_text(f"{preamble}\n{source}\n", "utf-8")
    if sys.platform == "win32":
        build = stem.with_suffix(".exe")
        build.write_bytes((files("setuptools") / "cli-64.exe").read_bytes())  # runs NAME-script.py
    else:
        build = stem.with_suffix(".x86_64")
        build.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{script.absolute()}" "$@"\n')
        build.chmod(0o755)
    return build


def write_built_in_build(stem, game):
    source = f"from abcrl.cli import main\nsys.argv[1:1] = ['game', {game!r}]\nmain()"
    return write_build(stem, source)
