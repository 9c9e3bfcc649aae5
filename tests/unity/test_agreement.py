"""The component against the Python implementation, over an agent's life cycle."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.costs.cost import DecisionBatch
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.onnx_models.card import PersonaEntry, SkillPoint, read_card
from abcrl.penalties.adaptive_weight import compute_adaptive_weight, convert_weight_to_dial
from abcrl.play.adaptive_dial import AdaptiveDialController
from abcrl.play.policy import PolicyInput
from abcrl.play.turn_sensor import TurnSensor
from unity.harness_client import DIAL_INDEX, PERSONA_INDEX, describe_model, make_action, make_brain

PERIOD = 3
AGENT = np.zeros(1, np.int64)
TURNS = [
    HumanLike(turn=Turn(branch=1, degrees=[0, 90, -90])),
    HumanLike(turn=Turn(branch=1, degrees=[7.2, -2, 400]), window=2),
    HumanLike(turn=Turn(continuous=0, degrees=[-170]), window=5, dead_zone=30),
]
MODELS = [
    make_brain(
        continuous=1, human_like=turn, score=n, V_th=1, h=3 - n, lambda_max=0.4, episodes=1 + n
    )
    for n, turn in enumerate(TURNS)
]
EVENTS = ["end", "end twice", "disable", "reset", "repaint", "Brain", "Model", "SetModel"]
DECISION = st.tuples(
    st.integers(0, 2),
    st.floats(-1, 1, width=32),
    st.integers(-8, 8).map(lambda quarters: quarters / 4),
    st.sampled_from([None] * 30 + EVENTS),
)


class ReferenceAgent:
    """The expected state of an agent since its last brain change, computed in Python."""

    def __init__(self, model):
        self.card = read_card(model, "")
        self.sensor = TurnSensor(self.card.human_like)
        self.meter = FeatureExtractor(self.card.human_like, ActionSpec(1, (3, 3)))
        self.scores = [self.card.score] * self.card.episodes
        self.costs, self.first = [], np.ones(1, bool)

    @property
    def weight(self):
        card = self.card
        return compute_adaptive_weight(
            np.mean(self.scores[-card.episodes :]), card.W, card.h, card.V_th
        )

    def read(self):
        dial = convert_weight_to_dial(self.weight, self.card.lambda_max)
        return self.sensor.read_observation(AGENT, self.first, dial)[0]

    def record(self, turn, stick):
        decision = AGENT, self.first, np.float32([[stick]]), np.array([[0, turn]])
        self.sensor.record_actions(*decision)
        self.costs.append(self.meter.extract_features(DecisionBatch(*decision))[0, :2])
        self.first = np.zeros(1, bool)


@settings(max_examples=25)
@given(model_index=st.integers(0, 2), decisions=st.lists(DECISION, min_size=40, max_size=120))
def test_sensors_match_python_across_endings_resets_and_swaps(
    harness, model_descriptions, model_index, decisions
):
    unity = harness
    unity.ResetProject()
    for index, model in enumerate(model_descriptions):
        unity.Import(f"{index}.onnx", model, "", True)
    bot = unity.add_bot(model=f"{model_index}.onnx", continuous=1, period=PERIOD)
    unity.Play(True)
    reference, score = ReferenceAgent(MODELS[model_index]), 0

    for turn, stick, reward, event in decisions:
        if event == "reset":  # the trainer sends a reset instead of actions
            assert unity.step_dial_sensor(None) == pytest.approx(reference.read(), abs=1e-6)
            reference.first, score = np.ones(1, bool), 0
            continue
        observations = unity.step_dial_sensor(make_action(turn, continuous=[stick]), PERIOD)
        assert observations == pytest.approx(reference.read(), abs=1e-6)
        assert unity.GetProperty(bot, "Lambda") == pytest.approx(reference.weight, abs=1e-6)
        costs = [unity.GetProperty(bot, "Shaking"), unity.GetProperty(bot, "SpinsPerDecision")]
        assert costs == pytest.approx(np.mean(reference.costs or [[0, 0]], axis=0), abs=1e-6)

        reference.record(turn, stick)
        unity.AddReward(bot, reward)
        score += reward
        if event in ("end", "end twice", "disable"):
            end_episode(unity, bot, event)
            reference.scores.append(score)
            reference.first, score = np.ones(1, bool), 0
        elif event == "repaint":
            unity.ReinitializeSensors(bot)
        elif event:
            model_index = (model_index + 1) % len(MODELS)
            unity.SwapModel(bot, f"{model_index}.onnx", event)
            reference, score = (
                ReferenceAgent(MODELS[model_index]),
                0 if event == "SetModel" else score,
            )


def end_episode(unity, bot, event):
    if event == "disable":
        unity.SetActive(bot, False)
        unity.SetActive(bot, True)
    for _ in range({"end": 1, "end twice": 2}.get(event, 0)):
        unity.EndEpisode(bot)


@pytest.fixture(scope="module")
def model_descriptions():
    return [describe_model(model) for model in MODELS]


TEAM_SKILL_POINTS = [
    SkillPoint(skill=0, score=6, own_score=-1, spread=0),
    SkillPoint(skill=0.5, score=7, own_score=0.5, spread=1),
    SkillPoint(skill=1, score=9, own_score=2.5, spread=3),
]
TEAM_PERSONAS = [
    PersonaEntry(name="a", score=4, own_score=-1, spread=1),
    PersonaEntry(name="b", score=12, own_score=2, spread=4),
    PersonaEntry(name="c", score=11, own_score=6, spread=2),
]


@pytest.mark.parametrize("score_window", [0, 7])
@pytest.mark.parametrize("skill", [None, 0, 0.3, 0.8, 1])
@pytest.mark.parametrize("personas", [[], TEAM_PERSONAS], ids=["no personas", "personas"])
def test_dial_matches_evaluation(unity, score_window, skill, personas):
    skills, skill = ([], 1) if skill is None else (TEAM_SKILL_POINTS, skill)
    card = {"episodes": 3, "score": 9, "own_score": 2, "V_th": 1}
    model = make_brain(score_window=score_window, skills=skills, personas=personas, **card)
    bot = unity.add_bot(model=unity.import_model("a.onnx", model))
    unity.SetProperty(bot, "Skill", skill)
    unity.Play()
    rule, rng = AdaptiveDialController(read_card(model, "")), np.random.default_rng(0)
    reward, first, dials = 0.0, True, set()
    for _ in range(200):
        if rng.random() < 0.2:
            unity.SetProperty(bot, "Persona", [None, "a", "b", "c"][rng.integers(4)])
        sensors = unity.step_and_observe(make_action())
        (persona,) = sensors[PERSONA_INDEX]
        (dial,) = rule.compute_dial(
            PolicyInput([], None, AGENT, np.array([first]), np.array([reward])), skill, persona
        )
        assert sensors[DIAL_INDEX][0] == pytest.approx(dial, abs=1e-5)
        dials.add(dial)
        reward, first = rng.normal(), rng.random() < 0.1
        unity.AddReward(bot, reward)
        if first:
            unity.EndEpisode(bot)
    assert len(dials) > 10
