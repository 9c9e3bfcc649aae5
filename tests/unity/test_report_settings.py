"""The component settings that the report lists, applied to the component."""

import shlex

import onnx
import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.play import brain_evaluator
from abcrl.play.overrides import ConditioningOverrides
from abcrl.reports.evaluation import evaluate_brains
from abcrl.reports.export_instructions import build_export_instructions, compute_initial_dial
from onnx_models.toy_brains import save_model
from play.scheduled_game import AgentSchedule, ScheduledGame
from reports.conditioned_brains import make_conditioned_toy_brain


@pytest.mark.parametrize(
    "sliders", [ConditioningOverrides(), ConditioningOverrides(W=0.2, h=3, V_th=25)]
)
def test_report_settings_reproduce_dial_and_skill(unity, tmp_path, monkeypatch, sliders):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        brain_evaluator, "open_game", lambda *_, **__: ScheduledGame(AgentSchedule(5))
    )
    brain = save_model(make_conditioned_toy_brain(), tmp_path / "my $run/Toy.onnx")
    (result,) = evaluate_brains([brain], None, episodes=1, sliders=sliders).results
    CliRunner().invoke(
        app,
        shlex.split(build_export_instructions(result).component_command)[1:],
        catch_exceptions=False,
    )
    exported = onnx.load("Assets/Brains/Toy-sliders.onnx")

    cases = [(point, (dial, 1)) for dial, point in result.results_by_dial.items()]
    cases += [
        (point, (compute_initial_dial(result), skill))
        for skill, point in result.results_by_skill.items()
    ]
    assert len(cases) == 11
    for point, setting in cases:
        fields = dict(build_export_instructions(point).component_fields)
        properties = {"Source": fields.pop("Score From")} | {k: float(v) for k, v in fields.items()}
        assert unity.observe_conditioning(exported, **properties) == pytest.approx(
            setting, abs=1e-3
        )
