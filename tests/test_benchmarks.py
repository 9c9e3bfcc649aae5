"""The benchmarks' command lines, and the patches with which they ablate training."""

import importlib
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]
PROGRAMS = [
    path
    for path in sorted((ROOT / "benchmarks").rglob("*.py"))
    if 'if __name__ == "__main__"' in path.read_text("utf-8")
]
OPTIONAL_PACKAGES = {"sb3_peer": "stable_baselines3", "evolve_speed": "neat"}


@pytest.fixture
def patched_learn(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("benchmarks.patched_learn")


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_benchmark_prints_help(program, monkeypatch, capsys):
    if program.stem in OPTIONAL_PACKAGES:
        pytest.importorskip(OPTIONAL_PACKAGES[program.stem])
    runs_as_module = "python -m benchmarks" in program.read_text("utf-8")
    monkeypatch.syspath_prepend(ROOT if runs_as_module else program.parent)
    monkeypatch.setattr(sys, "argv", [str(program), "--help"])
    with pytest.raises(SystemExit) as exit_info:
        runpy.run_path(str(program), run_name="__main__")
    assert exit_info.value.code == 0
    assert "usage:" in capsys.readouterr().out.lower()


def test_ablation_replaces_existing_value(patched_learn):
    parts = importlib.import_module("benchmarks.ablations").PARTS
    assert {part for names in parts.values() for part in names} == set(patched_learn.ABLATIONS)
    for part, (target, name, value) in patched_learn.ABLATIONS.items():
        namespace = target if isinstance(target, dict) else vars(target)
        assert namespace[name] != value, part
        with patched_learn.patch_ablation(part):
            assert namespace[name] == value, part


def test_ablation_rejects_stale_name(patched_learn, monkeypatch):
    for part, (target, name, _) in patched_learn.ABLATIONS.items():
        with monkeypatch.context() as patch:
            (patch.delitem if isinstance(target, dict) else patch.delattr)(target, name)
            with (
                pytest.raises((AttributeError, KeyError), match=name),
                patched_learn.patch_ablation(part),
            ):
                pass


def test_stop_step_replaces_training_condition(patched_learn):
    controller = object.__new__(patched_learn.AbcTrainerController)
    with patched_learn.patch_stop_step(100):
        for step, expected in [(99, True), (100, False)]:
            controller.trainers = {"Bot": SimpleNamespace(get_step=step)}
            assert controller._not_done_training() == expected
