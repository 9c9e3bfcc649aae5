"""The Banana Collector sample, played by the brains that it ships."""

from itertools import cycle

import numpy as np
import onnx
import pytest
import yaml

from abcrl.games.banana.game import Banana
from abcrl.games.banana.rules import EPISODE_LENGTH
from abcrl.onnx_models.card import SkillPoint
from abcrl.onnx_models.contract import validate_brain
from abcrl.play.brain_policy import BrainPolicy
from abcrl.play.overrides import ConditioningOverrides
from games.scripted_players import seek_bananas
from play.solo import play
from unity.compiler import PACKAGE, SAMPLE
from unity.harness_client import (
    PERSONA_INDEX,
    SETTING_INDEX,
    convert_discrete_actions,
    make_action,
    make_skill_brain,
    stack_observations,
)
from unity.sample_runner import DECISION_PERIOD, ModelRunner, play_sample

NAME = "Banana?team=0"
BRAINS = ["banana_plain.onnx", "banana_dial.onnx", "banana_personas.onnx"]


@pytest.fixture
def dial_brain():
    return validate_brain(SAMPLE / "Brains/banana_dial.onnx")


def test_sample_brain_matches_python_and_higher_weight_reduces_shaking(unity, dial_brain):
    areas, shaking = 3, []
    for W in (0, dial_brain.card.W, 4 * dial_brain.card.lambda_max):
        game = Banana(areas, seed=3)
        player = BrainPolicy(
            dial_brain, game.behavior_specs[NAME], sliders=ConditioningOverrides(W=W)
        )
        reference = play(game, player, game.human_like)
        scores, episode_shaking = play_sample(unity, dial_brain.model, areas, W=W)
        for actual, expected in [
            (scores, reference.scores),
            (episode_shaking, reference.features()["shaking"]),
        ]:
            margin = 3 * np.sqrt(2 * expected.var() / len(expected))
            assert actual.mean() == pytest.approx(expected.mean(), abs=margin)
        assert scores.mean() > 0.5 * dial_brain.card.score > 0
        shaking.append(episode_shaking.mean())
    assert shaking[2] < 0.7 * shaking[0]
    assert shaking[1] < shaking[0]


def make_banana_skill_brain(**card):
    return make_skill_brain(sensors=[(42,), (2,)], **card)


def test_target_score_is_reached_by_scripted_policy(unity):
    phases = cycle(np.linspace(0, 1, 100, endpoint=False))

    def select_actions_with_lapses(sensors):
        is_active = next(phases) < 0.2 + 0.6 * sensors[SETTING_INDEX][:, 1]
        return seek_bananas(sensors).discrete * is_active[:, None]

    def measure_mean_score(model, **settings):
        return play_sample(unity, model, 4, policy=select_actions_with_lapses, **settings)[0].mean()

    weak, strong = (measure_mean_score(make_banana_skill_brain(), Skill=skill) for skill in (0, 1))
    assert weak < 0.65 * strong
    skill_points = [SkillPoint(skill=0, score=weak), SkillPoint(skill=1, score=strong)]
    target = (weak + strong) / 2
    achieved = measure_mean_score(make_banana_skill_brain(skills=skill_points), TargetScore=target)
    assert achieved == pytest.approx(target, rel=0.1)


@pytest.mark.parametrize("fraction", [0.25, 0.75])
def test_target_score_is_reached_by_sample_brain(unity, dial_brain, fraction):
    skills = dial_brain.card.skills
    if not skills:
        pytest.skip("the shipped brain was trained without skill")
    target = skills[0].score + fraction * (skills[-1].score - skills[0].score)
    scores, _ = play_sample(unity, dial_brain.model, areas=8, episodes=2, TargetScore=target)
    print(f"target {target:.2f}, mean score {scores.mean():.2f} in {len(scores)} episodes")
    assert scores.mean() == pytest.approx(target, rel=0.1)


def open_scene(unity, menu_method="CreateCollectorScene", **models):
    """Play the sample's scene, with its own brains or with `models` instead."""
    for name in BRAINS:
        guid = yaml.safe_load((SAMPLE / f"Brains/{name}.meta").read_text())["guid"]
        model = models.get(name.removesuffix(".onnx")) or onnx.load(SAMPLE / "Brains" / name)
        unity.import_model(name, model, guid)
    unity.UseSampleMenu(menu_method)
    unity.Play()


def test_screen_sliders_affect_human_like_bots(unity):
    open_scene(unity, banana_dial=make_banana_skill_brain(V_th=26))
    unity.RunFrame([], {"W": 1, "Skill": 0.5})
    text = unity.RunFrame([])
    assert text[2:4] == ["W: 2, dial 1.00", "Skill: 0.50, reacts in 320 ms, expected score 20.0"]
    observations = []
    unity.policy = lambda agents: (
        observations.extend(stack_observations(agents)[SETTING_INDEX].tolist())
        or [make_action()] * 8
    )
    unity.Step()
    assert observations == [[0, 1, 1]] * 4 + [[1, 0.5, 1]] * 4


@pytest.mark.parametrize("name", BRAINS)
def test_sample_brains_equal_exported_models(name):
    exported = PACKAGE.parent / "exported_models" / name
    assert (SAMPLE / "Brains" / name).read_bytes() == exported.read_bytes(), f"copy {exported}"


def test_sample_scene_supports_joining_and_recording(unity):
    open_scene(unity)
    dials = []
    unity.policy = lambda agents: (
        dials.append(stack_observations(agents)[SETTING_INDEX][:, 0])
        or [make_action(1)] * len(agents)
    )
    unity.Step(16 * DECISION_PERIOD)
    assert (dials[-1] > 0).tolist() == [False] * 4 + [True] * 4
    plain, human_like, *_, keys = unity.RunFrame(["R"])
    assert plain.endswith("shaking 0.000   spins a minute 50.0")
    assert (human_like.splitlines()[0], keys) == ("Human-like", "J: join in")
    assert not unity.IsRecording("Bot 1")

    unity.RunFrame(["J"])
    assert "stop recording" in unity.RunFrame(["R"])[-1]
    before = unity.GetYaw("Bot 1")
    unity.RunFrame(["RightArrow"])
    unity.Step(DECISION_PERIOD)
    assert len(dials[-1]) == 7
    assert (unity.GetYaw("Bot 1") - before) % 360 == pytest.approx(24, abs=1e-3)
    assert unity.IsRecording("Bot 1")

    unity.RunFrame(["J"])
    assert not unity.IsRecording("Bot 1")
    assert unity.GetConsoleMessages() == []


def test_personas_scene_plays_as_scripted(unity):
    """The scripted camper holds forward in 40% of its decisions, and the rusher in all."""
    open_scene(unity, "CreatePersonasScene")
    runner, history = ModelRunner(onnx.load(SAMPLE / "Brains/banana_personas.onnx")), []

    def select_actions(agents):
        history.append(runner(stack_observations(agents)))
        return convert_discrete_actions(history[-1])

    unity.policy = select_actions
    unity.Step(EPISODE_LENGTH * DECISION_PERIOD)
    is_forward = np.array(history)[..., 0] == 1
    assert 0.2 < is_forward[:, :4].mean() < 0.6
    assert is_forward[:, 4:].mean() > 0.9
    text = "\n".join(unity.RunFrame([]))
    assert text.startswith("camper, camper, camper, camper\n")
    assert "scripted play" in text
    assert unity.GetConsoleMessages() == []


def test_personas_scene_toolbar_changes_one_field(unity):
    open_scene(unity, "CreatePersonasScene")
    numbers = []
    unity.policy = lambda agents: (
        numbers.append([agent[PERSONA_INDEX][0] for agent in agents]) or [make_action()] * 8
    )
    unity.Step(DECISION_PERIOD)
    unity.ClickToolbar("rusher")
    unity.Step(DECISION_PERIOD)
    assert numbers == [[1] * 4 + [2] * 4, [2] * 8]
