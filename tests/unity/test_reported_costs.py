"""ReportCost, and the sensor that sends its amounts to the trainer."""

import pytest

from abcrl.specs.sensors import COMPONENT_SENSORS, make_cost_sensor
from unity.harness_client import CSharpError, make_action, make_brain, select_bot


def start_training_with_costs(unity):
    bot = unity.add_bot(model=unity.import_model("a.onnx", make_brain()), period=2)
    unity.SetProperty(bot, "Costs", ["bump", "Miss_2"])
    unity.Play(True)
    return bot


def test_cost_sensor_reports_previous_decision_amounts(unity):
    bot = start_training_with_costs(unity)
    sensors = [*COMPONENT_SENSORS, make_cost_sensor(["bump", "Miss_2"])]
    assert unity.GetSensorNames(bot) == ["Rays", *(sensor.name for sensor in sensors)]
    assert unity.step_and_observe(make_action(), 2)[-1] == [0, 0]
    for name, amount in [("bump", 1), ("Miss_2", 0.25), ("bump", 2)]:
        unity.ReportCost(bot, name, amount)
        unity.ReinitializeSensors(bot)
    assert unity.step_and_observe(make_action(), 2)[-1] == [3, 0.25]
    unity.ReportCost(bot, "Miss_2", 5)
    unity.EndEpisode(bot)
    assert unity.GetTerminalObservations(bot)[-1] == [0, 5]
    assert unity.step_and_observe(make_action(), 2)[-1] == [0, 0]


def test_validation_ignores_cost_sensor(unity):
    bot = start_training_with_costs(unity)
    assert unity.FindBrainError(bot, "a.onnx") is None
    assert unity.GetSensorNames(bot)[-1].startswith("zzAbcRl3")
    unity.SetActive(bot, False)
    unity.SetProperty(bot, "Costs", [])
    unity.SetActive(bot, True)
    assert unity.FindBrainError(bot, "a.onnx") is None
    assert unity.GetSensorNames(bot)[-1] == "zzAbcRl2Persona"


def test_report_cost_rejects_invalid_input(unity):
    bot = start_training_with_costs(unity)
    with pytest.raises(CSharpError, match=r'"Bump" is not among .*\[bump, Miss_2\]\. Add it'):
        unity.ReportCost(bot, "Bump", 1)
    with pytest.raises(CSharpError, match="finite"):
        unity.ReportCost(bot, "bump", "NaN")
    with pytest.raises(CSharpError, match='"a,b" cannot name a cost'):
        unity.SetProperty(bot, "Costs", ["a,b"])
    assert unity.step_and_observe(make_action(), 2)[-1] == [0, 0]


def test_cost_names_are_normalized_and_validated(unity):
    bot = select_bot(unity)
    assert "Error" not in unity.Inspect({"Costs": " bump \n\nmiss\nmiss"})
    assert unity.GetProperty(bot, "Costs") == ["bump", "miss"]
    assert 'Error: "hit wall" cannot name a cost' in unity.Inspect({"Costs": "hit wall"})
    assert unity.Inspect({"Write Trainer Config…": ""}).startswith('Dialog: "hit wall" cannot')
