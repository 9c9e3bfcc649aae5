"""What `abcrl --help` loads, and the imports that the manual shows."""

import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

DOCS = Path(__file__).parents[1] / "docs"


def test_help_imports_no_heavy_library():
    program = [sys.executable, "-X", "importtime", "-c", "import abcrl.cli; abcrl.cli.main()"]
    process = subprocess.run([*program, "--help"], capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "torch", "mlagents", "mlagents_envs", "attr", "yaml", "rich"}


def test_documented_imports_resolve():
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    names = [".".join(pair) for pair in re.findall(r"from (abcrl\S*) import (\w+)", text)]
    names += re.findall(r"`(abcrl(?:\.\w+){2,})", text)
    assert len(names) >= 7
    for name in names:
        resolve_name(name)
