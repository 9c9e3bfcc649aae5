"""Skill: the slider, TargetScore, presets, and V_avg at a lower skill."""

import pytest

from abcrl.config.human_like import HumanLike, Skill
from abcrl.onnx_models.card import Conditioning, SkillPoint
from onnx_models.toy_brains import make_toy_brain, make_toy_card
from unity.harness_client import (
    SETTING_INDEX,
    SKILL_POINTS,
    CSharpError,
    make_action,
    make_brain,
    make_skill_brain,
    select_bot,
    start_bot,
)


def observe_skill(unity):
    return unity.step_and_observe(make_action())[SETTING_INDEX][1]


def play_episode(unity, bot, reward):
    unity.step_dial_sensor(make_action())
    unity.AddReward(bot, reward)
    unity.EndEpisode(bot)


def test_skill_applies_at_next_decision_and_survives_swap(unity):
    bot = start_bot(unity, make_skill_brain())
    assert observe_skill(unity) == 1
    for requested, expected in [(0.3, 0.3), (-2, 0), (7, 1), ("NaN", 1), (0.25, 0.25)]:
        unity.SetProperty(bot, "Skill", requested)
        assert (unity.GetProperty(bot, "Skill"), observe_skill(unity)) == (expected, expected)
    unity.SwapModel(bot, unity.import_model("b.onnx", make_skill_brain(W=3)))
    assert (unity.GetProperty(bot, "W"), observe_skill(unity)) == (3, 0.25)


def test_skill_is_ignored_by_brain_without_skill(unity):
    bot = start_bot(unity, make_brain())
    unity.SetProperty(bot, "Skill", 0)
    assert observe_skill(unity) == 1
    with pytest.raises(CSharpError, match=r"does not obey Skill.*skill: true"):
        unity.SetProperty(bot, "TargetScore", 20)
    unity.Select([bot])
    assert "Skill" not in unity.Inspect()


@pytest.mark.parametrize(
    ("target", "skill", "expected"),
    [(15, 0.25, 15), (20, 0.5, 20), (23, 0.75, 23), (-5, 0, 10), (99, 1, 26)],
)
def test_target_score_interpolates_skill(unity, target, skill, expected):
    bot = start_bot(unity, make_skill_brain())
    unity.SetProperty(bot, "TargetScore", target)
    assert (observe_skill(unity), unity.GetProperty(bot, "TargetScore")) == (skill, expected)


def test_target_score_handles_ties_and_nan(unity):
    flat = [SkillPoint(skill=skill, score=5) for skill in (0, 0.5, 1)]
    bot = start_bot(unity, make_skill_brain(skills=flat))
    unity.SetProperty(bot, "TargetScore", 5)
    with pytest.raises(CSharpError, match="finite"):
        unity.SetProperty(bot, "TargetScore", "NaN")
    assert observe_skill(unity) == 1


@pytest.mark.parametrize("source", ["Episodes", "Window", "Game"])
def test_score_average_is_normalized_to_full_skill(unity, source):
    bot = start_bot(unity, make_skill_brain(V_th=26, episodes=1, score_window=1))
    unity.SetProperty(bot, "Source", source)
    unity.SetProperty(bot, "Skill", 0.25)  # where 15 ± 3 is expected, for 26 ± 6 at full skill
    for score, V_avg in [(15, 26), (12, 20), (18, 32)]:
        play_episode(unity, bot, score)
        unity.ReportScore(bot, score)
        assert unity.GetProperty(bot, "V_avg") == V_avg
        assert (unity.GetProperty(bot, "Dial") == 0.5) == (score == 15)


def test_score_normalization_uses_mean_episode_skill(unity):
    bot = start_bot(unity, make_skill_brain(episodes=1))
    unity.SetProperty(bot, "Skill", 0)
    unity.step_dial_sensor(make_action())
    unity.SetProperty(bot, "Skill", 1)
    play_episode(unity, bot, 20)  # half at each end, which is as good as expected at skill 0.5
    assert unity.GetProperty(bot, "V_avg") == 26


def test_skill_slider_shows_reaction_time_and_expected_score(unity):
    bot = select_bot(unity, make_skill_brain(), period=5)
    assert "Reaction Time: 200 ms\nExpected Score: 26" in unity.Inspect()
    assert "Reaction Time: 400 ms\nExpected Score: 20" in unity.Inspect({"Skill": 0.5})  # not 350
    assert unity.GetProperty(bot, "Skill") == 0.5
    unity.UndoOnce()
    assert unity.GetProperty(bot, "Skill") == 1


@pytest.mark.parametrize(("period", "ms"), [(0, 160), (4, 160), (2, 80)])
def test_reaction_time_uses_agent_decision_period(unity, period, ms):
    settings = HumanLike(decisions_per_second=12.5, skill=Skill(reaction_ms=[100, 900]))
    bot = select_bot(unity, make_skill_brain(human_like=settings), period=period)
    assert unity.GetProperty(bot, "ReactionMs") == pytest.approx(ms)


def test_preset_stores_and_edits_skill(unity):
    select_bot(unity, make_skill_brain())
    unity.Inspect({"Skill": 0.25})
    unity.Inspect({"Save…": "", "Save as": "Easy.asset"})
    other = unity.add_bot("Other")
    for edit, skill in [({}, 0.25), ({"Skill": 0.75}, 0.75)]:
        unity.SelectPreset("Easy.asset")
        unity.Inspect(edit)
        unity.Select([other])
        unity.Inspect({"Apply Preset": "Easy.asset"})
        assert unity.GetProperty(other, "Skill") == skill


def test_tuning_without_newer_fields_has_full_skill_and_no_persona(unity):
    saved = {"W": 0.25, "h": 3, "V_th": 7, "source": 3, "episodes": 4, "scoreWindow": 50}
    unity.LoadPreset("Old.asset", saved)
    bot = select_bot(unity, make_skill_brain())
    unity.SetProperty(bot, "Skill", 0)
    unity.SetProperty(bot, "Persona", "rusher")
    unity.Inspect({"Apply Preset": "Old.asset"})
    assert unity.GetProperty(bot, "Tuning") == saved | {
        "source": "Fixed",
        "handicap": 0,
        "Skill": 1,
        "persona": "",
    }


@pytest.mark.parametrize("dial", [0, 0.25, 0.7, 1])
def test_fixed_weight_gives_square_root_dial(unity, dial):
    model = make_skill_brain(lambda_max=0.178, V_th=1000)
    actual = unity.observe_conditioning(model, Source="Fixed", W=0.178 * dial**2, Skill=0.4)
    assert actual == pytest.approx((dial, 0.4), abs=1e-6)


def test_inspector_explains_missing_setting_sensor(unity):
    card = make_toy_card(has_dial=True, sensors=["zzAbcRl1"], skills=SKILL_POINTS)
    select_bot(unity, make_toy_brain([(4,), (3,)], (3, 3), card=card))
    text = unity.Inspect()
    assert "For Skill too, run: abcrl export RUN --sliders" in text
    assert "Expected Score" not in text


def test_inspector_explains_fixed_setting(unity):
    select_bot(
        unity, make_skill_brain(has_dial=False, setting=Conditioning(dial=0.7, skill=0.5), score=19)
    )
    text = unity.Inspect()
    assert "plays at dial 0.7 and skill 0.5" in text
    assert "abcrl export RUN --sliders" in text
    assert "Measured in Training: score 19" in text
    assert "next training" not in text
    assert "Expected Score" not in text
