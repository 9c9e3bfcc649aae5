from collections import Counter

import attr
import numpy as np
import pytest

from abcrl.errors import InputError
from abcrl.onnx_models.conditioning_input import fix_conditioning
from abcrl.onnx_models.contract import validate_brain
from abcrl.play.adaptive_dial import AdaptiveDialController, compute_score_offset
from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.play.brain_policy import BrainPolicy
from abcrl.play.dealer import RosterEntry
from abcrl.play.overrides import ConditioningOverrides
from abcrl.play.policy import PolicyInput
from abcrl.specs.sensors import COMPONENT_SENSORS, add_component_sensors
from onnx_models.persona_brains import NAMES, PERSONA_SPEC, make_persona_brain, make_persona_card
from onnx_models.toy_brains import save_model
from play.scheduled_game import AgentSchedule, ScheduledGame


def read_conditioning(policy, agent_count=1, component_obs=()):
    """The dial, skill and persona number [agents, 3] of a first decision."""
    obs = [np.float32([values] * agent_count) for values in ([0] * 4, *component_obs)]
    starts = np.ones(agent_count, bool)
    policy_input = PolicyInput(obs, None, np.arange(agent_count), starts, np.zeros(agent_count))
    return policy(policy_input).continuous.tolist()


@pytest.mark.parametrize("sensor_count", range(4))
def test_brain_policy_persona_override_for_any_export(sensor_count):
    brain = validate_brain(make_persona_brain(sensors=COMPONENT_SENSORS[:sensor_count]))
    sliders = ConditioningOverrides(persona="Camper")
    policy = BrainPolicy(brain, PERSONA_SPEC, deterministic=True, sliders=sliders)
    assert read_conditioning(policy, 2) == [[0.5, 1, 2]] * 2


def test_brain_policy_keeps_exported_persona():
    model = fix_conditioning(validate_brain(make_persona_brain()), None, None, "rusher")
    sliders = ConditioningOverrides(dial=1)
    policy = BrainPolicy(validate_brain(model), PERSONA_SPEC, deterministic=True, sliders=sliders)
    assert read_conditioning(policy, 3) == [[1, 1, 3]] * 3


@pytest.mark.parametrize(("number", "expected"), [(2, [2, 2, 2]), (0, [1, 2, 3]), (9, [1, 2, 3])])
def test_brain_policy_follows_persona_sensor_if_valid(number, expected):
    spec = add_component_sensors(PERSONA_SPEC, COMPONENT_SENSORS)
    brain = validate_brain(make_persona_brain())
    policy = BrainPolicy(brain, spec, deterministic=True, follow_game=True)
    rows = read_conditioning(policy, 3, [[0.25, 0, 0], [0.25, 0.75, 1], [number]])
    assert sorted(rows) == [[0.25, 0.75, persona] for persona in expected]
    assert sorted(map(policy.get_persona, range(3))) == [NAMES[index - 1] for index in expected]


def test_brain_policy_roster_falls_back_on_overrides_then_card():
    policy = BrainPolicy(
        validate_brain(make_persona_brain()),
        PERSONA_SPEC,
        deterministic=True,
        sliders=ConditioningOverrides(skill=0.25, persona="camper"),
        roster=[RosterEntry(persona="rusher", skill=0, count=2), RosterEntry(dial=1)],
    )
    assert sorted(read_conditioning(policy, 3)) == [[0.5, 0, 3], [0.5, 0, 3], [1, 0.25, 2]]


def test_compute_score_offset_is_relative_to_persona():
    card = make_persona_card()
    assert [compute_score_offset(card, 12, 1, number) for number in range(4)] == [0, 6, 0, -6]
    assert [compute_score_offset(card, 6, 0, number) for number in range(4)] == [0, 3, 0, -3]
    for persona, spread in zip(card.personas, [1, 5, 7], strict=True):  # an RMS of 5
        persona.spread = spread
    assert [compute_score_offset(card, 11, 1, number) for number in (1, 2, 3)] == pytest.approx(
        [25, -1, -5]
    )


def test_adaptive_dial_attributes_score_to_persona_that_played_it():
    controller = AdaptiveDialController(make_persona_card())
    dials = [
        controller.compute_dial(
            PolicyInput([], None, np.array([0]), np.array([True]), np.array([reward])), 1, persona
        ).item()
        for reward, persona in [(0, 1), (6, 3), (18, 1), (18, 1)]
    ]
    assert dials[:3] == pytest.approx([0.5] * 3)
    assert dials[3] > 0.7


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    def open_game(*_, **__):
        return ScheduledGame(*[AgentSchedule(3)] * 4, spec=PERSONA_SPEC)

    monkeypatch.setattr("abcrl.play.brain_evaluator.open_game", open_game)

    def evaluate_personas(names=NAMES, **options):
        path = save_model(make_persona_brain(names), tmp_path / "Toy.onnx")
        return evaluate_brain(path, "gym:Mock-v0", episodes=12, deterministic=True, **options)

    return evaluate_personas


@pytest.mark.parametrize("wrap", [None, lambda policy: lambda values: policy(values)])
def test_evaluate_brain_reports_persona_of_each_episode(evaluate, wrap):
    episodes = evaluate(wrap=wrap)
    assert Counter(episodes.personas.tolist()) == dict.fromkeys(NAMES, 4)
    for name, trajectory in zip(episodes.personas, episodes.trajectories, strict=True):
        assert trajectory.continuous[:, 2].tolist() == [NAMES.index(name) + 1] * 3


def test_evaluate_brain_with_named_persona(evaluate):
    sliders = ConditioningOverrides(persona="rusher")
    assert set(evaluate(sliders=sliders).personas) == {"rusher"}
    assert set(evaluate(["rusher"], sliders=sliders).personas) == {"rusher"}
    with pytest.raises(InputError, match="has 'Zoë', 'camper', 'rusher'"):
        evaluate(sliders=attr.evolve(sliders, persona="sniper"))
