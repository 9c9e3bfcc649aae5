"""Other versions of ML-Agents, and brains from earlier versions of abcrl."""

import json
import shutil

import pytest

from unity.compiler import PACKAGE, Compiler
from unity.harness_client import (
    CSharpError,
    HarnessClient,
    make_action,
    make_brain,
    select_bot,
    set_card_text,
    start_bot,
)

FORMAT_1 = {
    "format": 1,
    "behavior": "Toy",
    "human_like": {"turn": {"branch": 1, "degrees": [0, 24, -24]}, "window": 8, "costs": {}},
    **{"W": 0.5, "h": 2, "V_th": 26, "alpha": 14, "lambda_max": 1, "episodes": 2, "score": 26},
    "has_dial": True,
    "dial": [{"dial": 0, "score": 32, "shaking": 0.2}, {"dial": 1, "score": 20, "shaking": 0}],
}


def test_card_format_1_supports_sliders(unity):
    model = set_card_text(make_brain(dial=False, sensors=[(4,), (3,)]), json.dumps(FORMAT_1))
    bot = select_bot(unity, model)
    assert "Measured in Training: score 26, shaking 0.100" in unity.Inspect()
    unity.Play()
    assert unity.step_dial_sensor(make_action(1)) == [0.5, 0, 0]
    unity.SetProperty(bot, "W", 2)
    assert unity.step_dial_sensor(make_action()) == pytest.approx([1, 1, 24 / 360])
    unity.AddReward(bot, 10)
    unity.EndEpisode(bot)
    assert (unity.GetProperty(bot, "V_avg"), unity.GetConsoleMessages()) == (18, [])


def test_package_runs_on_ml_agents_3(compiler, tmp_path):
    sentis_compiler = Compiler(
        compiler.dotnet, tmp_path, "3.0.0", {"Unity.InferenceEngine": "Unity.Sentis"}
    )
    unity = HarnessClient(sentis_compiler.compile_harness())
    with unity.process:
        unity.ResetProject()
        bot = start_bot(unity, make_brain(V_th=26))
        assert unity.step_dial_sensor(make_action())[0] == 0.5
        with pytest.raises(CSharpError, match="gives 2 continuous actions"):
            unity.SwapModel(bot, unity.import_model("b.onnx", make_brain(continuous=2)))


def test_manifest_installs_ml_agents_that_compiles_on_current_editors():
    """3.0.0 needs the retired Sentis; 4.0.0 to 4.0.2 call GetInstanceID, an error from 6000.5."""
    manifest = json.loads((PACKAGE / "package.json").read_text())
    dependencies = manifest["dependencies"]
    assert {name: dependencies[name] for name in dependencies if ".modules." not in name} == {
        "com.unity.ml-agents": "4.1.0"
    }
    assert manifest["unity"] == "6000.0"  # the minimum of that release


def test_sample_brains_name_no_importer():
    for meta in PACKAGE.rglob("*.onnx.meta"):
        assert "Importer" not in meta.read_text()


def test_validation_warns_of_unsupported_ml_agents_version(compiler, harness, tmp_path):
    for artifact in (
        *compiler.output_directory.glob("*.dll"),
        *compiler.output_directory.glob("*.json"),
    ):
        shutil.copy(artifact, tmp_path)
    future_compiler = Compiler(
        compiler.dotnet, tmp_path, "5.0.0", {"InitializeSensors": "CollectSensors"}
    )
    future_compiler.compile_stand_in()
    unity = HarnessClient(future_compiler.command)
    with unity.process:
        unity.ResetProject()
        select_bot(unity, make_brain(V_th=26))
        unity.add_bot("Other")
        assert "Warning: abcrl cannot read an agent's sensors" in unity.Inspect()
        unity.Play()
        assert [unity.step_dial_sensor(make_action())[0] for _ in range(2)] == [0.5, 0.5]
        (warning,) = unity.GetConsoleMessages()
        assert "cannot check that a brain fits" in warning
