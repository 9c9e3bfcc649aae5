"""Personas: the property, the sensor, V_avg, the dropdown and presets."""

import attr
import pytest

from abcrl.onnx_models.card import Conditioning
from abcrl.specs.sensors import SLIDER_SENSORS
from unity.harness_client import (
    PERSONA_INDEX,
    make_action,
    make_brain,
    make_persona_brain,
    make_personas,
    make_skill_brain,
    make_stock_brain,
    select_bot,
    start_bot,
)

DRAWN = "Drawn for Each Episode"


def observe_persona(unity):
    (number,) = unity.step_and_observe(make_action())[PERSONA_INDEX]
    return number


def make_brain_with_names(*names):
    return make_brain(personas=[attr.evolve(make_personas()[0], name=name) for name in names])


def test_persona_applies_at_next_decision_and_survives_swap(unity):
    bot = start_bot(unity, make_persona_brain())
    assert unity.GetCard(bot)["Personas"] == ["camper", "rusher"]
    for name, number in [("rusher", 2), ("camper", 1), ("rusher", 2)]:
        unity.SetProperty(bot, "Persona", name)
        assert (observe_persona(unity), unity.GetProperty(bot, "CurrentPersona")) == (number, name)
    unity.SwapModel(bot, unity.import_model("b.onnx", make_brain_with_names("a", "b", "rusher")))
    assert (observe_persona(unity), unity.GetConsoleMessages()) == (3, [])


@pytest.mark.parametrize(
    ("name", "number"), [("Zoë", 1), ("zoë", 3), (" SNIPER ", 2), ("Zoe\u0308", 1)]
)
def test_persona_name_matches_exactly_then_normalized(unity, name, number):
    bot = start_bot(unity, make_brain_with_names("Zoë", "sniper", "zoë"))
    unity.SetProperty(bot, "Persona", name)
    assert (observe_persona(unity), unity.GetConsoleMessages()) == (number, [])


@pytest.mark.parametrize("name", [None, "", "sniper"])
def test_persona_is_drawn_once_per_episode(unity, name):
    bot = start_bot(unity, make_persona_brain())
    unity.SetProperty(bot, "Persona", name)
    draws = []
    for _ in range(40):
        (number,) = {observe_persona(unity) for _ in range(3)}
        draws.append(number)
        unity.EndEpisode(bot)
    assert min(draws.count(1), draws.count(2)) > 10
    assert unity.GetProperty(bot, "Persona") == (name or None)
    warning = (
        'Warning: Bot cannot play the persona "sniper": first has only camper, rusher. '
        "One of those is drawn for each episode."
    )
    assert unity.GetConsoleMessages() == [warning] * bool(name)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (make_stock_brain(), "has no personas"),
        (make_brain(), "has no personas"),
        (make_brain_with_names("camper"), "has only camper."),
        (make_brain_with_names("rusher"), None),
        (make_persona_brain(component_sensors=SLIDER_SENSORS), "has no input for Persona"),
        (make_persona_brain(has_dial=False, setting=Conditioning(persona="camper")), "no input"),
        (make_persona_brain(has_dial=False, setting=Conditioning(persona="rusher")), None),
    ],
    ids=["stock", "dial", "other", "only", "two sensors", "fixed other", "fixed"],
)
def test_brain_without_persona_input_observes_zero_and_warns(unity, model, reason):
    bot = select_bot(unity, model)
    assert "\nPersona" not in unity.Inspect()
    unity.SetProperty(bot, "Persona", "rusher")
    assert ("Persona: rusher (unavailable) of [None" in unity.Inspect()) == bool(reason)
    unity.Play()
    assert [observe_persona(unity) for _ in range(2)] == [0, 0]
    assert [reason in message for message in unity.GetConsoleMessages()] == [True] * bool(reason)


@pytest.mark.parametrize("source", ["Episodes", "Window", "Game"])
@pytest.mark.parametrize(
    ("name", "score", "V_avg"),
    [("camper", 16, 26), ("camper", 17, 31), ("rusher", 36, 26), ("rusher", 29, 21)],
)
def test_score_average_is_relative_to_persona(unity, source, name, score, V_avg):
    bot = start_bot(unity, make_persona_brain(episodes=1, score_window=1))
    unity.SetProperty(bot, "Source", source)
    unity.SetProperty(bot, "Persona", name)
    observe_persona(unity)
    unity.AddReward(bot, score)
    unity.ReportScore(bot, score)
    unity.SetProperty(bot, "Persona", {"camper": "rusher", "rusher": "camper"}[name])
    unity.EndEpisode(bot)
    assert unity.GetProperty(bot, "V_avg") == pytest.approx(V_avg)


def test_swap_before_episode_end_discards_previous_persona(unity):
    bot = start_bot(unity, make_persona_brain())
    observe_persona(unity)
    unity.AddReward(bot, 20)
    unity.SwapModel(bot, unity.import_model("b.onnx", make_brain(episodes=1)))
    unity.EndEpisode(bot)
    assert unity.GetProperty(bot, "V_avg") == 20


def test_target_score_is_relative_to_persona(unity):
    bot = start_bot(unity, make_skill_brain(personas=make_personas()))
    unity.SetProperty(bot, "Persona", "rusher")
    assert unity.GetProperty(bot, "TargetScore") == 36
    unity.SetProperty(bot, "TargetScore", 20 * 36 / 26)  # all personas score 20 at skill 0.5
    assert unity.GetProperty(bot, "Skill") == pytest.approx(0.5)


def test_dropdown_selects_persona_and_supports_undo(unity):
    bot = select_bot(unity, make_persona_brain(V_th=31, h=10))
    assert f"Persona: {DRAWN} of [{DRAWN}, camper, rusher]" in unity.Inspect()
    text = unity.Inspect({"Persona": "camper"})
    assert "Recordings: 5 min, score 14\nIn Its Own Score: V_th 17, h 2\n" in text
    assert unity.GetProperty(bot, "Persona") == "camper"
    unity.UndoOnce()
    assert unity.GetProperty(bot, "Persona") is None


def test_statistics_show_selected_persona(unity):
    select_bot(unity, make_persona_brain(W=2 * (12 / 13) ** 2, V_th=26))
    text = unity.Inspect({"Persona": "camper"})  # it scores 16 at dial 12/13, and the reverse
    assert "Expected: V_avg 26, Λ 0.852, dial 0.92\nMeasured in Training: score 16," in text


def test_inspector_shows_drawn_persona(unity):
    bot = start_bot(unity, make_persona_brain())
    name = ["camper", "rusher"][int(observe_persona(unity)) - 1]
    unity.Select([bot])
    assert f"This Episode: {name}" in unity.Inspect()


def test_dropdown_edits_agents_with_different_brains(unity):
    bots = [
        unity.add_bot("A", unity.import_model("a.onnx", make_persona_brain())),
        unity.add_bot("B", unity.import_model("b.onnx", make_brain_with_names("rusher", "sniper"))),
    ]
    unity.SetProperty("A", "Persona", "camper")
    unity.Select(bots)
    assert f"Persona: — of [{DRAWN}, camper, rusher, sniper]" in unity.Inspect({"W": 1})
    assert [unity.GetProperty(bot, "Persona") for bot in bots] == ["camper", None]
    assert "Warning" not in unity.Inspect({"Persona": "rusher"})
    assert [unity.GetProperty(bot, "Persona") for bot in bots] == ["rusher"] * 2
    assert 'A cannot play the persona "sniper"' in unity.Inspect({"Persona": "sniper"})
    unity.Inspect({"Persona": DRAWN})
    assert [unity.GetProperty(bot, "Persona") for bot in bots] == [None] * 2


def test_preset_stores_and_edits_persona(unity):
    select_bot(unity, make_persona_brain())
    unity.Inspect({"Persona": "rusher"})
    unity.Inspect({"Save…": "", "Save as": "Bold.asset"})
    other = unity.add_bot("Other")
    for edit, name in [({}, "rusher"), ({"Persona": "camper"}, "camper"), ({"Persona": ""}, None)]:
        unity.SelectPreset("Bold.asset")
        unity.Inspect(edit)
        unity.Select([other])
        unity.Inspect({"Apply Preset": "Bold.asset"})
        assert unity.GetProperty(other, "Persona") == name


def test_inspector_explains_missing_persona_input(unity):
    select_bot(unity, make_persona_brain(component_sensors=SLIDER_SENSORS))
    assert "For Persona too, run: abcrl export RUN --sliders" in unity.Inspect()
    fixed = make_persona_brain(has_dial=False, setting=Conditioning(dial=1, persona="rusher"))
    assert "plays at dial 1 as rusher" in unity.Inspect(
        {"Brain": unity.import_model("b.onnx", fixed)}
    )
