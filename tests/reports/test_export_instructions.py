import shlex
from pathlib import Path

from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.onnx_models.contract import validate_brain
from abcrl.play import brain_evaluator
from abcrl.reports.evaluation import evaluate_brains
from abcrl.reports.export_instructions import build_export_instructions
from onnx_models.toy_brains import save_model
from play.scheduled_game import AgentSchedule, ScheduledGame
from reports.conditioned_brains import make_conditioned_toy_brain


def test_export_commands_write_distinct_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        brain_evaluator, "open_game", lambda *_, **__: ScheduledGame(AgentSchedule(5))
    )
    paths = {
        name: save_model(make_conditioned_toy_brain(), tmp_path / f"run{index}/Toy.onnx")
        for index, name in enumerate(["../old/my run", "new"])
    }
    results = evaluate_brains(paths, None, episodes=1).results
    for result in results:
        commands = [build_export_instructions(result).component_command] + [
            build_export_instructions(grid_result).standalone_command
            for grid_result in (result, result.results_by_skill[0], result.results_by_dial[1])
        ]
        for command in commands:
            CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)

    cards = {path.stem: validate_brain(path).card for path in Path("Assets/Brains").glob("*.onnx")}
    assert len(cards) == 8
    assert cards["old_my_run-Toy-sliders"].has_dial
    for name, dial, skill in [("dial0.3-skill1", 0.3, 1), ("dial0.3-skill0", 0.3, 0)]:
        setting = cards[f"new-Toy-{name}"].setting
        assert (setting.dial, setting.skill) == (dial, skill)
