"""Human Like, as a game's scripts use it."""

import json

import pytest

from abcrl.onnx_models.contract import validate_brain
from onnx_models.toy_brains import make_toy_brain
from unity.harness_client import (
    DIAL_INDEX,
    SETTING_INDEX,
    CSharpError,
    make_action,
    make_brain,
    make_personas,
    make_skill_brain,
    make_stock_brain,
    set_card_text,
    start_bot,
)


def make_brain_with_card_text(text):
    return set_card_text(make_brain(), text)


def test_sliders_affect_one_agent_at_next_decision(unity):
    model = unity.import_model("a.onnx", make_brain(V_th=26))
    changed_bot, _ = unity.add_bot("Moved", model), unity.add_bot("Left", model)
    unity.Play()
    dials = []
    unity.policy = lambda agents: (
        dials.append([agent[SETTING_INDEX][0] for agent in agents]) or [make_action()] * 2
    )
    unity.Step()
    for slider, value in [("W", 2), ("V_th", 1e30), ("h", 1e38)]:
        unity.SetProperty(changed_bot, slider, value)
        unity.Step()
    assert dials == [[0.5, 0.5], [1, 0.5], [0, 0.5], [1, 0.5]]


def test_sliders_clamp_invalid_values(unity):
    bot = start_bot(unity, make_brain(V_th=26))
    unity.SetProperty(bot, "h", 0)
    assert unity.step_dial_sensor(make_action())[0] == 0.5
    unity.SetProperty(bot, "W", -1)
    assert unity.GetProperty(bot, "W") == 0


def test_report_score_updates_average(unity):
    bot = start_bot(unity, make_brain(episodes=2, score=10))
    unity.SetProperty(bot, "Source", "Game")
    unity.ReportScore(bot, 20)
    unity.step_dial_sensor(make_action())
    unity.AddReward(bot, 1000)
    unity.EndEpisode(bot)
    assert unity.GetProperty(bot, "V_avg") == 15

    unity.SwapModel(bot, unity.import_model("b.onnx", make_brain(episodes=2, score=0)))
    unity.ReportScore(bot, 8)
    unity.step_dial_sensor(make_action())
    assert unity.GetProperty(bot, "V_avg") == 4


def test_fixed_source_ignores_score(unity):
    bot = start_bot(unity, make_brain(V_th=1000, W=0.25))
    unity.SetProperty(bot, "Source", "Fixed")
    assert unity.step_dial_sensor(make_action())[0] == 0.5


def test_setting_sensor_flags_episode_start(unity):
    bot = unity.add_bot(model=unity.import_model("a.onnx", make_brain()), period=3)
    unity.Play(True)

    def observe_start_flags():
        return [unity.step_and_observe(make_action(), 3)[SETTING_INDEX][2] for _ in range(3)]

    assert observe_start_flags() == [1, 0, 0]
    unity.EndEpisode(bot)  # between two decisions, where ML-Agents may keep the memory
    assert unity.GetTerminalObservations(bot)[SETTING_INDEX][2] == 0
    assert observe_start_flags() == [1, 0, 0]
    unity.step_and_observe(None)  # the trainer requests a reset
    assert observe_start_flags() == [1, 0, 0]
    unity.SwapModel(bot, unity.import_model("b.onnx", make_brain()))
    assert observe_start_flags() == [1, 0, 0]


def test_shaking_ignores_previous_episode_heuristic_action(unity):
    bot = start_bot(unity, make_brain())
    unity.UseHeuristic(bot)
    unity.Step(1)  # left
    unity.EndEpisode(bot)
    unity.Step(2)  # right, which is no reversal in a new episode
    assert unity.GetProperty(bot, "Shaking") == 0


@pytest.mark.parametrize(
    "model", [make_stock_brain(), make_brain(dial=False)], ids=["stock", "plain"]
)
def test_component_measures_brain_without_dial(unity, model):
    bot = start_bot(unity, model)
    unity.SetTurn(bot, {"branch": 1, "degrees": [0, 24, -24]})
    assert [unity.step_dial_sensor(make_action(turn))[0] for turn in (1, 2, 0)] == [0, 0, 0]
    assert unity.GetProperty(bot, "Shaking") == pytest.approx(1 / 7 / 2)
    assert unity.GetConsoleMessages() == []


def test_turn_mapping_out_of_range_gives_zero(unity):
    bot = start_bot(unity, make_stock_brain())
    for turn in ({"branch": 5, "degrees": [1]}, {"branch": 1}, {"continuous": 0, "degrees": [9]}):
        unity.SetTurn(bot, turn)
        assert unity.step_dial_sensor(make_action(2)) == [0, 0, 0]


@pytest.mark.parametrize("source", ["Episodes", "Window", "Fixed"])
@pytest.mark.parametrize("persona", [None, "Rusher", "unknown"])
def test_decision_allocates_no_memory(unity, source, persona):
    model = make_skill_brain(score_window=5, personas=make_personas())
    bot = unity.add_bot(model=unity.import_model("a.onnx", model))
    unity.SetProperty(bot, "Persona", persona)
    unity.SetProperty(bot, "Costs", ["bump"])
    unity.Play()
    unity.SetProperty(bot, "Source", source)
    unity.UseHeuristic(bot)
    assert unity.MeasureAllocatedBytes(bot, 2, 20) > 0  # initialization allocates
    assert unity.MeasureAllocatedBytes(bot, 30, 100) == 0
    assert unity.GetProperty(bot, "Shaking") > 0.1


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (make_brain(sensors=[(5,)]), "reads 5 values as obs_0, where the agent's Rays gives 4"),
        (make_brain(sensors=[(4,), (3,)]), "3 values as obs_3, where .* zzAbcRl2Persona gives 1"),
        (make_brain(sensors=[(4,), (3,), (3,), (1,)]), "obs_4, and the agent has no such"),
        (make_brain(dial=False, sensors=[(4,), (3,)]), "more sensors than the agent has"),
        (make_brain(branches=(3, 2)), r"branches of \[3, 2\], where the agent takes .* \[3, 3\]"),
        (make_brain(continuous=2), "gives 2 continuous actions"),
        (
            make_brain_with_card_text(json.dumps({"format": 4, "W": {}})),
            "format 4.*Update the abcrl package",
        ),
        (make_brain_with_card_text("{"), "card is damaged"),
        (make_brain_with_card_text('{"format": 1, "lambda_max": 0}'), "card is damaged"),
    ],
)
def test_brain_setter_rejects_mismatch_and_keeps_old_brain(unity, model, reason):
    bot = start_bot(unity, make_brain(V_th=26))
    with pytest.raises(CSharpError, match=f"second cannot play Bot: .*{reason}"):
        unity.SwapModel(bot, unity.import_model("second.onnx", model))
    assert unity.GetModelName(bot) == "first"
    assert unity.step_dial_sensor(make_action())[0] == 0.5


def test_validation_names_model_and_sensor_errors(unity):
    unity.Import("other.onnx", {"inputs": {"x": [1]}, "outputs": {}, "metadata": {}}, "", True)
    stock = unity.import_model("stock.onnx", make_stock_brain())
    assert "not an ML-Agents brain" in unity.FindBrainError(unity.add_bot(), "other.onnx")
    extra_sensor_bot = unity.add_bot("More", sensors={"Rays": [4], "Smell": [2]})
    assert "trained without the agent's Smell" in unity.FindBrainError(extra_sensor_bot, stock)
    misordered_bot = unity.add_bot("Late", sensors={"zzz": [4]})
    assert "zzz sorts after zzAbcRl1" in unity.FindBrainError(misordered_bot, stock)


def test_validation_logs_direct_assignment_mismatch_once(unity):
    bot = start_bot(unity, make_brain())
    unity.SwapModel(bot, unity.import_model("wide.onnx", make_brain(sensors=[(9,)])), "Model")
    for _ in range(3):
        unity.step_dial_sensor(make_action())
    (message,) = unity.GetConsoleMessages()
    assert message.startswith("Error: wide cannot play Bot")


def test_validation_warns_of_missing_card(unity):
    start_bot(unity, make_toy_brain([(4,), (3,)], (3, 3)))
    unity.step_dial_sensor(make_action())
    (message,) = unity.GetConsoleMessages()
    assert "has no card" in message


def test_reimport_keeps_sliders_and_updates_scale(unity):
    bot = unity.add_bot(model=unity.import_model("a.onnx", make_brain(V_th=26)))
    unity.SetProperty(bot, "W", 0.18)
    unity.import_model("a.onnx", make_brain(V_th=26, lambda_max=0.25))
    unity.Select([bot])
    unity.Play()
    assert unity.step_dial_sensor(make_action())[0] == pytest.approx(0.6)


def test_sensors_write_nothing_for_version_2_model(unity):
    inputs = {"vector_observation": [-1, 6]}
    outputs = {"version_number": [2], "discrete_action_output_shape": [6]}
    unity.Import("old.onnx", {"inputs": inputs, "outputs": outputs, "metadata": {}}, "", True)
    unity.add_bot(model="old.onnx", sensors={"Rays": [4], "Speed": [2]})
    unity.Play()
    assert unity.step_and_observe(make_action())[DIAL_INDEX:] == [[], [], []]
    assert unity.GetConsoleMessages() == []


def test_validation_accepts_only_matching_example_brains(unity, reference_data):
    files = sorted((reference_data / "brains").glob("*.onnx"))
    assert files
    other_bot = unity.add_bot("Stranger", branches=(9, 9))
    for file in files:
        checked = validate_brain(file)
        path = unity.import_model(file.name, checked.model)
        continuous, branches = checked.actions
        matching_bot = unity.add_bot(
            file.stem, "", checked.observations, continuous, [*map(int, branches)]
        )
        assert unity.FindBrainError(matching_bot, path) is None
        assert "trained on this agent" in unity.FindBrainError(other_bot, path)
