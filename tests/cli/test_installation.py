import importlib.metadata
import sys
from types import SimpleNamespace

import pytest

from abcrl.cli import _installation, main


def hide_modules(monkeypatch, *names):
    monkeypatch.setattr(_installation, "find_spec", lambda name: None if name in names else name)


@pytest.mark.parametrize(
    ("installer", "expected"),
    [("pip", "pip install --no-deps --ignore-requires-python"), ("uv", "uv pip install --no-deps")],
)
def test_main_without_mlagents(monkeypatch, installer, expected):
    hide_modules(monkeypatch, "mlagents")
    distribution = SimpleNamespace(read_text=lambda _: f"{installer}\n")
    monkeypatch.setattr(importlib.metadata, "distribution", lambda _: distribution)
    with pytest.raises(SystemExit, match=f"\n  {expected} mlagents==1.1.0 mlagents-envs==1.1.0$"):
        main()


def test_main_on_python_without_onnxruntime(monkeypatch):
    hide_modules(monkeypatch, "mlagents", "onnxruntime")
    monkeypatch.setattr(_installation, "sys", SimpleNamespace(version_info=(3, 15, 1)))
    monkeypatch.setattr(sys, "argv", ["abcrl", "demo"])
    with pytest.raises(SystemExit, match=r"(?s)Python 3\.15.*uv venv --python 3\.14"):
        main()
