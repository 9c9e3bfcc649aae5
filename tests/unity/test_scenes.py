"""The component among the rest of a project: other agents, teams, prefabs and reloads."""

import pytest

from abcrl.onnx_models.card import DialPoint
from unity.harness_client import make_action, make_brain, select_bot, start_bot

COMPONENT_SENSORS = ["zzAbcRl1", "zzAbcRl2", "zzAbcRl2Persona"]


@pytest.mark.parametrize("order", [("Tank", "Turret"), ("Turret", "Tank")], ids="-".join)
@pytest.mark.parametrize("tank_has_component", [True, False])
def test_nested_agent_sensors_are_not_collected_by_parent(unity, order, tank_has_component):
    for name in order:
        unity.AddBot(name, {"Rays": [4]} if name == "Turret" else {}, 0, [3, 3], 1, "")
    unity.SetParent("Turret", "Tank")
    if not tank_has_component:
        unity.RemoveHumanLike("Tank")
    model = unity.import_model("a.onnx", make_brain())
    unity.SwapModel("Turret", model)
    unity.SetProperty("Turret", "Costs", ["bump"])
    unity.Play(True)
    unity.policy = lambda agents: [make_action()] * len(agents)
    for repainted in order:
        assert unity.GetSensorNames("Tank") == ["Rays", *COMPONENT_SENSORS * tank_has_component]
        assert unity.GetSensorNames("Turret") == ["Rays", *COMPONENT_SENSORS, "zzAbcRl3 bump"]
        unity.ReinitializeSensors(repainted)
    unity.Step(6)
    unity.Select(["Turret"])
    assert "Last 5 decisions" in unity.Inspect()


def make_team_brain():
    """Of its score, 100 comes from group rewards."""
    points = [
        DialPoint(dial=dial, score=100 + own_score, own_score=own_score)
        for dial, own_score in [(0, 3), (1, 1)]
    ]
    return make_brain(score=102, own_score=2, V_th=2, h=0.5, episodes=1, dial=points)


def test_team_dial_excludes_group_rewards(unity):
    bot = start_bot(unity, make_team_brain())
    for _ in range(2):
        assert unity.step_dial_sensor(make_action())[0] == 0.5
        unity.AddReward(bot, 2)
        unity.EndEpisode(bot)
    unity.SetProperty(bot, "Source", "Game")
    unity.ReportScore(bot, 103)
    assert unity.GetProperty(bot, "V_avg") == 3


def test_team_slider_ranges_use_own_score(unity):
    bot = select_bot(unity, make_team_brain())
    assert "score 102 (2 without group rewards)" in unity.Inspect()
    unity.Inspect({"V_th slider": 1})
    assert 3 <= unity.GetProperty(bot, "V_th") < 10


def test_play_session_resets_state_without_domain_reload(unity):
    bot = unity.add_bot(model=unity.import_model("a.onnx", make_brain(episodes=1)))
    unity.SetProperty(bot, "Costs", ["bump"])
    for _ in range(2):
        unity.Play()
        assert (unity.GetProperty(bot, "V_avg"), unity.GetProperty(bot, "Shaking")) == (26, 0)
        assert [unity.step_and_observe(make_action(turn))[-1] for turn in (1, 2, 1)] == [[0]] * 3
        unity.StopPlaying()
        unity.ReportCost(bot, "bump", 1)
        assert unity.GetProperty(bot, "V_avg") == 0


def test_inspector_shows_no_error_after_recompile(unity):
    select_bot(unity, make_brain())
    before = unity.Inspect()
    unity.Recompile()
    assert unity.Inspect() == before
    assert "Error" not in before


@pytest.mark.parametrize(
    ("apply_to", "expected_changed"),
    [(None, []), ("Variant", ["Bot", "Variant"]), ("Base", ["Bot", "Variant", "Base"])],
)
def test_prefab_apply_and_revert_include_model_and_card(unity, apply_to, expected_changed):
    first = unity.import_model("a.onnx", make_brain(behavior="a"))
    bots = [unity.add_bot(name, first) for name in ("Bot", "Variant", "Base")]
    unity.LinkToPrefab("Bot", "Variant")
    unity.LinkToPrefab("Variant", "Base")
    unity.Select(["Bot"])
    unity.Inspect({"Brain": unity.import_model("b.onnx", make_brain(behavior="b"))})
    unity.UseRowMenu("Brain", apply_to)
    for bot in bots:
        name = "b" if bot in expected_changed else "a"
        assert (unity.GetModelName(bot), unity.GetCard(bot)["behavior"]) == (name, name)


def test_prefab_apply_of_brain_field_includes_card(unity):
    for name in ("Boss", "Prefab"):
        unity.AddScript(name)
    unity.LinkToPrefab("Boss", "Prefab")
    assert (
        unity.DropOnBrainField("Boss", unity.import_model("a.onnx", make_brain(steps=123)))["steps"]
        == 123
    )
    unity.UseRowMenu("Field", "Prefab")
    assert unity.GetCardInField("Prefab")["steps"] == 123


@pytest.mark.parametrize(
    ("name", "sorts_last"), [("~last", False), ("_x", False), ("Éclair", False), ("ZZZ", True)]
)
def test_sensors_sort_by_invariant_culture(unity, name, sorts_last):
    bot = unity.add_bot(sensors={name: [4]})
    error = unity.FindBrainError(bot, unity.import_model("a.onnx", make_brain()))
    assert unity.GetSensorNames(bot) == (
        [*COMPONENT_SENSORS, name] if sorts_last else [name, *COMPONENT_SENSORS]
    )
    assert (f"{name} sorts after" in error) if sorts_last else (error is None)
