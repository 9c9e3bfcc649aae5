"""The inspector, as a designer uses it. What it shows comes back as text."""

import re

import pytest

from abcrl.config.human_like import HumanLike
from abcrl.metrics.bands import Band, Profile
from abcrl.onnx_models.card import ControlEntry, DialPoint, MetricEntry
from unity.harness_client import make_action, make_brain, make_stock_brain, select_bot


def test_brain_assignment_applies_card_and_supports_undo(unity):
    bot = select_bot(unity)
    assert "No brain yet" in unity.Inspect()
    before = unity.GetProperty(bot, "Tuning")

    assert "A dial brain" in unity.Inspect(
        {"Brain": unity.import_model("a.onnx", make_brain(episodes=4))}
    )
    assert unity.GetModelName(bot) == "a"
    assert unity.GetProperty(bot, "Tuning") == before | {
        "W": 0.5,
        "h": 2,
        "V_th": 25,
        "episodes": 4,
    }
    assert unity.GetProperty(bot, "Turning")["turn"]["degrees"] == [0, 24, -24]
    assert unity.GetPrefabOverrides() == ["Bot.HumanLike", "Bot.BehaviorParameters"]

    unity.UndoOnce()
    assert (unity.GetModelName(bot), unity.GetProperty(bot, "Tuning")) == (None, before)


def test_brain_assignment_supports_undo_in_play_mode(unity):
    bot = select_bot(unity, make_stock_brain())
    unity.Play()
    assert unity.step_dial_sensor(make_action())[0] == 0
    unity.Select([bot])
    unity.Inspect({"Brain": unity.import_model("b.onnx", make_brain(V_th=26))})
    assert (unity.GetModelName(bot), unity.step_dial_sensor(make_action())[0]) == ("b", 0.5)
    unity.UndoOnce()
    assert (unity.GetModelName(bot), unity.step_dial_sensor(make_action())[0]) == ("a", 0)


@pytest.mark.parametrize(
    "model", [make_stock_brain(), make_brain(dial=False)], ids=["stock", "plain"]
)
def test_inspector_explains_sliders_without_dial(unity, model):
    select_bot(unity, model)
    assert "The sliders apply to the next training" in unity.Inspect()


def test_multi_edit_skips_mismatched_agent(unity):
    bots = [unity.add_bot("A"), unity.add_bot("B"), unity.add_bot("Blind", sensors={"Rays": [1]})]
    unity.Select(bots)
    text = unity.Inspect({"Brain": unity.import_model("a.onnx", make_brain())})
    assert "Error: The brain was not changed. a cannot play Blind" in text
    assert [unity.GetModelName(bot) for bot in bots] == ["a", "a", None]

    unity.Inspect({"W": 7})
    assert [unity.GetProperty(bot, "W") for bot in bots] == [7, 7, 7]
    assert [unity.GetProperty(bot, "h") for bot in bots] == [2, 2, 1]


def test_direct_assignment_syncs_in_one_undo_step(unity):
    bot = unity.add_bot(model=unity.import_model("a.onnx", make_brain()))
    unity.SetProperty(bot, "W", 3)
    unity.DropOnBehaviorParameters(bot, unity.import_model("b.onnx", make_brain(W=0.25)))
    assert unity.GetProperty(bot, "W") == 0.25
    unity.UndoOnce()
    assert (unity.GetModelName(bot), unity.GetProperty(bot, "W")) == ("a", 3)


def test_brain_assignment_reimports_model_without_card(unity):
    select_bot(unity)
    model = unity.import_model("early.onnx", make_brain(), package_installed=False)
    assert "A dial brain" in unity.Inspect({"Brain": model})


def test_control_metrics_interpolate_at_current_dial(unity):
    controls = [
        ControlEntry(name="weapon", kind="keys", free=True),
        ControlEntry(name="jump", kind="keys"),
        ControlEntry(name="aim", kind="stick"),
    ]
    measures = [
        MetricEntry(name="a", title="Change a decision", control="aim"),
        MetricEntry(name="b", title="Flickers a second", control="jump"),
        MetricEntry(name="c", title="Presses a minute", control="jump"),
    ]
    figures = {0: [0.5, 3, 80], 1: [0.25, 1, 6]}
    dial = [DialPoint(dial=level, score=26, figures=values) for level, values in figures.items()]
    select_bot(
        unity, make_brain(dial, human_like=HumanLike(), controls=controls, measures=measures)
    )
    text = unity.Inspect({"Score From": "Fixed", "W": 0.25})
    assert (
        "Measured in Training: score 26\naim: stick\nChange a decision: 0.375\njump: keys\n"
        "Flickers a second: 2\nPresses a minute: 43\nweapon: keys, left free\n"
    ) in text
    assert "Spins" not in text
    assert "Warning" not in text


def test_slider_ranges_cover_dial_and_scores(unity):
    bot = select_bot(unity, make_brain(lambda_max=3, V_th=26))
    unity.Inspect({"W slider": 1})
    assert unity.GetProperty(bot, "Dial") == 1
    unity.Inspect({"V_th slider": 0.5})
    assert unity.GetProperty(bot, "V_th") == 25
    unity.Inspect({"V_th slider": 1, "h slider": 0})
    assert unity.GetProperty(bot, "Dial") == pytest.approx(0, abs=1e-6)
    unity.Inspect({"V_th slider": 0})
    assert unity.GetProperty(bot, "V_th") < 20


def test_statistics_show_fixed_point_score(unity):
    select_bot(
        unity, make_brain(W=1.125, V_th=24)
    )  # at a score of 24 the dial is 0.75, and the reverse
    text = unity.Inspect()
    assert re.search("Expected: V_avg 24, Λ 0.56., dial 0.75", text)
    assert "Measured in Training: score 24, shaking 0.040" in text
    assert "Measured in Training: score 30, shaking 0.200" in unity.Inspect({"W": 0})


def test_live_costs_show_human_band(unity):
    bot = unity.add_bot(model=unity.import_model("a.onnx", make_brain()), period=4)
    unity.Play()
    for _ in range(31):
        unity.step_dial_sensor(make_action(1), 4)
    unity.Select([bot])
    text = unity.Inspect()
    assert "Now: V_avg 26" in text
    assert "0.000 (people 0.025 to 0.055)" in text
    assert "Spins a Minute\n50.000 (people 0.000 to 0.430)" in text
    assert re.search("Last 30 decisions.*Freedoom's contributors, at 12.5 decisions a second", text)
    assert "does not compare directly" not in text
    assert "Last 0 decisions" in unity.Inspect({"W slider": 0.5})


def test_human_band_warns_of_different_decision_rate(unity):
    select_bot(unity, make_brain(), period=10)
    assert "does not compare directly" in unity.Inspect()


def test_human_band_uses_card_profile(unity):
    bands = {"shaking": Band(0.1, 0.02), "spinning": Band(0, 0), "still": Band(0.5, 0.1)}
    select_bot(unity, make_brain(profile=Profile(source="our playtest", features=bands)))
    text = unity.Inspect()
    assert "(people 0.080 to 0.120)" in text
    assert "our playtest" in text
    assert "Freedoom" not in text


def test_inspector_hides_inapplicable_fields(unity):
    select_bot(unity, make_brain())
    assert "Decisions a Score" not in unity.Inspect()
    assert "Decisions a Score" in unity.Inspect({"Score From": "Window"})
    assert "V_th slider" not in unity.Inspect({"Score From": "Fixed"})
    text = unity.Inspect({"Turns With": "A continuous action"})
    assert "Dead Zone" in text
    assert "Warning: The agent has no continuous action 0" in text
    assert "This brain keeps what it was trained with: turn {branch: 1" in text


def test_preset_copies_tuning_to_other_agents(unity):
    source_bot = select_bot(unity, make_brain())
    unity.Inspect({"Save…": "", "Save as": "Calm.asset"})
    unity.Inspect({"W": 0.75})
    unity.Inspect({"Save…": "", "Save as": "Calm.asset"})
    others = [unity.add_bot("A"), unity.add_bot("B")]
    unity.Select(others)
    unity.Inspect({"Apply Preset": "Calm.asset"})
    assert [unity.GetProperty(bot, "Tuning") for bot in others] == [
        unity.GetProperty(source_bot, "Tuning")
    ] * 2
    unity.UndoOnce()
    assert [unity.GetProperty(bot, "V_th") for bot in others] == [0, 0]
