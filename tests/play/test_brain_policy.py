import math

import numpy as np
import pytest

from abcrl.errors import InputError
from abcrl.onnx_models.card import SkillPoint
from abcrl.onnx_models.contract import validate_brain
from abcrl.play.adaptive_dial import AdaptiveDialController
from abcrl.play.brain_policy import BrainPolicy
from abcrl.play.overrides import ConditioningOverrides
from abcrl.play.policy import PolicyInput
from abcrl.specs.sensors import SLIDER_SENSORS, add_component_sensors, make_cost_sensor
from onnx_models.random_brains import RandomBrain, get_actions, run_graph
from onnx_models.toy_brains import TURN, make_behavior_spec, make_toy_brain, make_toy_card
from play.scheduled_game import AgentSchedule, ScheduledGame
from play.solo import play

SIGMOID_PARAMETERS = {
    "W": 3.0,
    "h": 2.0,
    "V_th": 5.0,
    "lambda_max": 4.0,
    "episodes": 2,
    "score": 6.0,
}


def make_echo_brain(**card):
    """A brain that turns left, and whose continuous actions repeat its dial sensor."""
    card = make_toy_card(has_dial=True, **SIGMOID_PARAMETERS | card)
    weights = np.eye(7, 6, k=-4)
    return validate_brain(
        make_toy_brain([(4,), (3,)], (3,), 3, weights=weights, bias=[0, 0, 0, 0, 9, 0], card=card)
    )


def record_sensor(brain, schedules, episodes, spec=None, **options):
    """The turn sensor's values: [steps, agents, 3]."""
    spec = spec or make_behavior_spec(continuous=3)
    policy, values = BrainPolicy(brain, spec, deterministic=True, **options), []

    def record_actions(policy_input):
        actions = policy(policy_input)
        values.append(actions.continuous)
        return actions

    play(ScheduledGame(*schedules, spec=spec), record_actions, TURN, episodes, score_window=100)
    return np.array(values)


def compute_initial_dial(score, **card):
    """The first dial of a brain whose card has `score`."""
    policy_input = PolicyInput([], None, np.array([0]), np.array([True]), np.zeros(1))
    return (
        AdaptiveDialController(make_toy_card(**SIGMOID_PARAMETERS | {"score": score} | card))
        .compute_dial(policy_input)
        .item()
    )


def test_adaptive_dial_rises_with_score_up_to_W():
    assert (
        compute_initial_dial(-99)
        < 1e-9
        < compute_initial_dial(2)
        < compute_initial_dial(4)
        < compute_initial_dial(6)
        < compute_initial_dial(10)
        < compute_initial_dial(99)
    )
    assert [compute_initial_dial(99, W=W) for W in (1, 4, 400)] == pytest.approx([0.5, 1, 1])
    assert compute_initial_dial(SIGMOID_PARAMETERS["V_th"], W=2) == pytest.approx(
        compute_initial_dial(99, W=1)
    )


@pytest.mark.parametrize(
    "spec",
    [make_behavior_spec(continuous=3), add_component_sensors(make_behavior_spec(continuous=3))],
)
def test_adaptive_dial_is_per_agent(spec):
    values = record_sensor(
        make_echo_brain(), [AgentSchedule(2), AgentSchedule(2, reward=5)], 8, spec
    )
    assert values[::2, 0, 0] == pytest.approx(
        [
            compute_initial_dial(6),
            compute_initial_dial(4),
            compute_initial_dial(2),
            compute_initial_dial(2),
        ]
    )
    assert values[1::2, 1, 0] == pytest.approx(
        [
            compute_initial_dial(6),
            compute_initial_dial(8),
            compute_initial_dial(10),
            compute_initial_dial(10),
        ]
    )


@pytest.mark.parametrize("length", [3, 10**9])
def test_adaptive_dial_uses_card_score_window(length):
    values = record_sensor(make_echo_brain(score_window=4), [AgentSchedule(length)], 4)
    assert values[:12, 0, 0] == pytest.approx(
        np.repeat([compute_initial_dial(6), compute_initial_dial(5), compute_initial_dial(4)], 4)
    )


def test_turn_sensor_resets_each_episode():
    values = record_sensor(
        make_echo_brain(), [AgentSchedule(3)], 2, sliders=ConditioningOverrides(dial=0.25)
    )
    episode = [[0.25, 0, 0], [0.25, 1, 1 / 12], [0.25, 1, 2 / 12]]
    assert values[:, 0] == pytest.approx(np.array(episode * 2))


@pytest.mark.parametrize(
    ("sliders", "sensor", "expected"),
    [
        (ConditioningOverrides(), [0.5, 0, 0], 0.5),
        (ConditioningOverrides(), [0, 1, 0.1], 0),
        (ConditioningOverrides(), [0, 0, 0], compute_initial_dial(6)),
        (ConditioningOverrides(W=1), [0.5, 0, 0], compute_initial_dial(6, W=1)),
        (ConditioningOverrides(W=99), [0.5, 0, 0], 1),
    ],
)
def test_overrides_take_precedence_over_game_dial(sliders, sensor, expected):
    spec = add_component_sensors(make_behavior_spec(continuous=3))
    policy = BrainPolicy(
        make_echo_brain(), spec, deterministic=True, sliders=sliders, follow_game=True
    )
    obs = [np.zeros((1, 4), np.float32), np.float32([sensor])]
    actions = policy(PolicyInput(obs, None, np.array([0]), np.array([True]), np.zeros(1)))
    assert actions.continuous[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize("shapes", [[(4,)], [(4,), (3,)]])
def test_stock_brain_runs_with_component_sensors(shapes):
    spec = add_component_sensors(make_behavior_spec())
    policy = BrainPolicy(validate_brain(make_toy_brain(shapes, bias=[99, 0, 0])), spec)
    assert play(ScheduledGame(AgentSchedule(5), spec=spec), policy, TURN).features()["still"] == [1]


def test_adaptive_dial_standardises_score_by_skill():
    skills = [SkillPoint(skill=0, score=1, spread=1), SkillPoint(skill=1, score=6, spread=2)]
    for skill, score, V_avg in [(1, 6, 6), (0, 1, 6), (0.5, 3.5, 6), (0, 0, 4)]:
        controller = AdaptiveDialController(make_toy_card(**SIGMOID_PARAMETERS, skills=skills))
        policy_input = PolicyInput([], None, np.array([0]), np.array([True]), np.array([score]))
        assert [controller.compute_dial(policy_input, skill) for _ in range(3)][
            -1
        ] == pytest.approx(compute_initial_dial(V_avg))


@pytest.mark.parametrize("exported_for", [(), SLIDER_SENSORS])
@pytest.mark.parametrize(
    "scene", [(), SLIDER_SENSORS[:1], (*SLIDER_SENSORS, make_cost_sensor("abc"))]
)
def test_overrides_apply_to_any_export_and_scene(exported_for, scene):
    brain = RandomBrain(skill=True)
    policy = BrainPolicy(
        validate_brain(brain.export(exported_for)),
        add_component_sensors(brain.spec, scene),
        deterministic=True,
        sliders=ConditioningOverrides(dial=1, skill=0.25),
    )
    observations, agents, component_obs = (
        brain.make_observations(12),
        np.arange(3),
        [np.ones((3, 3))] * len(scene),
    )
    expected = get_actions(run_graph(brain.export(), observations, 1, 0.25))
    for step, obs in enumerate(observations):
        actions = policy(
            PolicyInput([*obs, *component_obs], None, agents, np.full(3, not step), np.zeros(3))
        )
        assert np.hstack([actions.continuous, actions.discrete]) == pytest.approx(expected[step])


@pytest.mark.parametrize(
    "values", [{"W": -1}, {"h": 0}, {"V_th": math.nan}, {"dial": 2}, {"dial": 1, "W": 1}]
)
def test_overrides_reject_invalid_values(values):
    with pytest.raises(InputError, match=f"--{next(iter(values))}"):
        ConditioningOverrides(**values)
