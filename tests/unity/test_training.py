"""Detect Turn Action and Write Trainer Config."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from abcrl.config.human_like import ControlSettings, HumanLike, Method, Skill, Turn
from abcrl.config.run import read_human_like
from abcrl.onnx_models.conditioning_input import add_slider_inputs, fix_conditioning
from abcrl.onnx_models.contract import validate_brain
from unity.harness_client import (
    SETTING_INDEX,
    TURN,
    CSharpError,
    make_action,
    make_brain,
    make_skill_brain,
    stack_observations,
)
from unity.sample_runner import ModelRunner

AUTOMATIC, SLIDERS = "Let the Trainer Find Them", "Use the Sliders"
SKILL = "Train a Skill Slider"


def detect_turn(unity, turning, decisions=150, is_2d=False):
    """Run detection on random actions, in a game that turns by `turning(action)` plus noise."""
    bot = unity.add_bot(continuous=2)
    unity.Play(True)
    unity.Select([bot])
    unity.Inspect({"Detect Turn Action": ""})
    rng = np.random.default_rng(0)
    for _ in range(decisions):
        action = make_action(rng.integers(3), rng.integers(3), rng.uniform(-1, 1, 2))
        unity.step_dial_sensor(action)
        unity.Rotate(bot, turning(action) + (rng.random() < 0.1) * rng.normal(0, 5), is_2d)
        if rng.random() < 0.05:
            unity.EndEpisode(bot)
            unity.Rotate(bot, rng.uniform(0, 360), is_2d)
    return unity.Inspect()


@pytest.mark.parametrize(
    ("turning", "is_2d", "expected_turn"),
    [
        (
            lambda action: [0, 24, -24][action["discrete"][1]],
            False,
            "{branch: 1, degrees: [0, 24, -24]}",
        ),
        (
            lambda action: [-7.5, 0, 30][action["discrete"][0]],
            True,
            "{branch: 0, degrees: [-7.5, 0, 30]}",
        ),
        (lambda action: -30 * action["continuous"][1], False, "{continuous: 1, degrees: -30}"),
    ],
)
def test_turn_detection_finds_action(unity, turning, is_2d, expected_turn):
    text = detect_turn(unity, turning, is_2d=is_2d)
    assert f"Found {expected_turn}" in text
    assert "Warning" not in text


def test_turn_detection_rejects_noise(unity):
    noise = np.random.default_rng(1)
    assert "No action explains" in detect_turn(unity, lambda _: noise.normal(0, 20), 1010)


def test_detected_turn_persists_after_play_mode(unity):
    detect_turn(unity, lambda action: 2 * action["continuous"][0])
    unity.StopPlaying()
    bot = unity.add_bot(continuous=2)  # as the scene was saved
    unity.Select([bot])
    assert "Warning" not in unity.Inspect({"Use Detected Turn": ""})
    turning = unity.GetProperty(bot, "Turning")
    assert (turning["turn"]["degrees"], turning["dead_zone"]) == ([2], 0.25)


def write_config(unity, bot, choice, directory, *checkboxes, **text_inputs):
    unity.Select([bot])
    path = directory / "bot.yaml"
    clicks = dict.fromkeys(["Write Trainer Config…", *checkboxes, choice], "")
    unity.Inspect(clicks | text_inputs | {"Save as": str(path)})
    return path


def test_config_is_locale_independent(unity, tmp_path):
    unity.UseLocale(",")
    name = 'yes: "Bär" \\ #1 🍌'
    turn = Turn(continuous=0, degrees=[-22.5])
    model = make_brain(continuous=1, human_like=HumanLike(turn=turn, window=5), W=1e-7, V_th=-2.5)
    bot = unity.add_bot(name, unity.import_model("a.onnx", model), continuous=1, period=4)
    common = {"turn": turn, "window": 5, "decisions_per_second": 12.5}
    weights = {"W": 1e-7, "alpha": 1}

    path = write_config(unity, bot, SLIDERS, tmp_path)
    assert read_human_like(path) == HumanLike(**common, **weights, h=2, V_th=-2.5, episodes=10)
    written = yaml.safe_load(path.read_text("ascii"))["behaviors"][name]
    assert written["hyperparameters"]["human_like"]["W"] == 1e-7
    assert read_human_like(write_config(unity, bot, AUTOMATIC, tmp_path)) == HumanLike(**common)

    unity.SetProperty(bot, "Source", "Fixed")
    write_config(unity, bot, SLIDERS, tmp_path)
    assert read_human_like(path) == HumanLike(**common, **weights, method=Method.CONSTANT)


def test_config_copies_card_settings(unity, tmp_path):
    card_settings = {
        "turn": TURN,
        "decisions_per_second": 10,
        "controls": {"Bär 𠀀": ControlSettings(branch=0, presses_per_minute=6)},
        "illegal": [{0: 1, 1: 2}],
    }
    costs = {
        'a "}, \\ud83c: 🍌': {"type": "action_changes", "weight": 0.5},
        "bump": {"limit": 0.01},
    }
    model = make_brain(human_like=HumanLike(**card_settings, costs=costs, keep=0.9), alpha=14.5)
    bot = unity.add_bot(model=unity.import_model("a.onnx", model), period=5)
    unity.SetProperty(bot, "Costs", ["bump", "miss"])
    card_settings["costs"] = costs | {"miss": {"limit": "auto"}}

    sliders = {"W": 0.5, "h": 2, "V_th": 25, "episodes": 10, "alpha": 14.5}
    assert read_human_like(write_config(unity, bot, SLIDERS, tmp_path)) == HumanLike(
        **card_settings, **sliders
    )
    assert read_human_like(write_config(unity, bot, AUTOMATIC, tmp_path)) == HumanLike(
        **card_settings, keep=0.9
    )


@pytest.mark.parametrize("name", ["Demos", "yes: 'Bär' #1, [a] & {b} 🍌"])
@pytest.mark.parametrize("template", ["{absolute}", ' "{absolute}" ', "{relative}"])
def test_config_names_recordings_by_absolute_path(unity, tmp_path, name, template):
    recordings = tmp_path / name
    recordings.mkdir()
    text = template.format(absolute=recordings, relative=os.path.relpath(recordings))
    path = write_config(unity, unity.add_bot(), AUTOMATIC, tmp_path, Recordings=text)
    trainer = yaml.safe_load(path.read_text("ascii"))["behaviors"]["Bot"]
    assert trainer["hyperparameters"]["human_like"]["humans"] == str(recordings)


def test_config_dialog_browse_replaces_missing_recordings_directory(unity, tmp_path):
    bot = unity.add_bot()
    with pytest.raises(CSharpError, match="No control took"):
        write_config(unity, bot, AUTOMATIC, tmp_path, Recordings="Absent")
    assert "Error: Recordings: Absent is not a directory" in unity.Inspect({"Browse…": ""})
    assert "Error" not in unity.Inspect({"Browse…": "", "Open": str(tmp_path)})
    assert f'humans: "{tmp_path}"' in write_config(unity, bot, AUTOMATIC, tmp_path).read_text()


def test_config_with_sliders_requires_turn(unity, tmp_path):
    bot = unity.add_bot(period=5)
    assert read_human_like(write_config(unity, bot, AUTOMATIC, tmp_path)) == HumanLike(
        decisions_per_second=10
    )
    with pytest.raises(CSharpError, match="No control took"):
        write_config(unity, bot, SLIDERS, tmp_path)


def test_config_skill_checkbox_keeps_card_ranges(unity, tmp_path):
    bot = unity.add_bot()
    assert read_human_like(write_config(unity, bot, AUTOMATIC, tmp_path, SKILL)).skill == Skill()
    trained = HumanLike(turn=TURN, skill=Skill(reaction_ms=[100, 900]))
    unity.SwapModel(bot, unity.import_model("a.onnx", make_skill_brain(human_like=trained)))
    assert read_human_like(write_config(unity, bot, AUTOMATIC, tmp_path)).skill == trained.skill
    assert read_human_like(write_config(unity, bot, SLIDERS, tmp_path, SKILL)).skill is None
    with pytest.raises(CSharpError, match="No control took"):  # as the trainer would refuse it
        write_config(unity, bot, SLIDERS, tmp_path)


@pytest.mark.parametrize(
    ("turn", "reason"),
    [
        ({"branch": 2, "degrees": [0, 1, -1]}, "no branch 2"),
        ({"branch": 1, "degrees": [1, -1]}, "needs 3 numbers"),
        ({"branch": 1, "degrees": [0, 1, 2]}, "a turn each way"),
        ({"continuous": 0, "degrees": [0]}, "other than 0"),
        ({"continuous": 0, "degrees": [2]}, "hides every turn"),
    ],
)
def test_config_dialog_rejects_invalid_turn(unity, turn, reason):
    bot = unity.add_bot(continuous=1)
    unity.SetTurn(bot, turn)
    unity.Select([bot])
    dialog = unity.Inspect({"Write Trainer Config…": ""}).splitlines()[0]
    assert dialog.startswith("Dialog")
    assert reason in dialog


def test_config_trains_compatible_brain(unity, tmp_path):
    bot = unity.add_bot("Banana", sensors={"Rays": [42], "Velocity": [2]}, period=4)
    unity.SetTurn(bot, {"branch": 1, "degrees": TURN.degrees})
    config = write_config(unity, bot, AUTOMATIC, tmp_path, SKILL)
    config.write_text(config.read_text().replace("max_steps: 2000000", "max_steps: 24000"))

    executable = Path(sys.executable).with_name("mlagents-learn")
    command = [
        executable,
        config,
        "--env",
        "abcrl:banana+dial",
        "--num-areas",
        "4",
        "--run-id",
        "a",
    ]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stdout + process.stderr

    trained = validate_brain(tmp_path / "results/a/Banana.onnx")
    assert trained.card.steps >= 24000
    text = unity.Inspect({"Brain": unity.import_model("Banana.onnx", trained.model)})
    assert "A dial brain" in text
    assert "Reaction Time: 240 ms" in text
    assert "\nturn: keys\nCircles a minute: " in text
    assert unity.GetProperty(bot, "V_th") == pytest.approx(trained.card.V_th)
    for point in trained.card.skills:
        unity.SetProperty(bot, "Skill", point.skill)
        assert unity.GetProperty(bot, "ReactionMs") == pytest.approx(point.reaction_ms)

    fixed = fix_conditioning(trained, 0.7, 0.5)
    assert "--sliders" in unity.Inspect({"Brain": unity.import_model("Fixed.onnx", fixed)})
    assert unity.GetModelName(bot) == "Fixed"
    with_inputs = add_slider_inputs(validate_brain(fixed))
    W = trained.card.lambda_max / 16
    assert unity.observe_conditioning(with_inputs, Source="Fixed", W=W, Skill=0) == pytest.approx(
        (0.25, 0)
    )
    assert_memory_resets_at_episode_start(unity, with_inputs)


def assert_memory_resets_at_episode_start(unity, model):
    """The retained recurrent state affects every decision except an episode's first."""
    unity.EndEpisode("Bot")
    for is_first in (True, False):
        sensors, memories = stack_observations([unity.step_and_observe(make_action())]), []
        for previous_value in (0, 1):
            runner = ModelRunner(model)
            filled = [np.full_like(sensor, previous_value) for sensor in sensors[:SETTING_INDEX]]
            runner([*filled, *sensors[SETTING_INDEX:]])
            runner(sensors)
            memories.append(runner.memory)
        assert np.array_equal(*memories) == is_first
