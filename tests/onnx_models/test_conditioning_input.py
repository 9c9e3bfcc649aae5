"""Sliders can be added to a finished brain, or fixed inside it."""

from pathlib import Path

import numpy as np
import pytest

from abcrl.errors import InputError
from abcrl.onnx_models.card import CARD_FORMAT
from abcrl.onnx_models.conditioning_input import add_slider_inputs, fix_conditioning
from abcrl.onnx_models.contract import validate_brain
from abcrl.specs.sensors import SLIDER_SENSORS, TURN_SENSOR
from onnx_models.random_brains import LSTM, RandomBrain, get_actions, run_graph
from onnx_models.toy_brains import make_toy_brain, make_toy_card

STORED = Path(__file__).parents[1] / "stored"
BRAIN = RandomBrain(skill=True, memory=LSTM)


def run_actions(model, *conditioning):
    return get_actions(run_graph(model, BRAIN.make_observations(20), *conditioning))


def test_fixed_and_slider_conditioning_give_same_actions():
    standalone, with_component = (
        validate_brain(BRAIN.export(sensors)) for sensors in ((), SLIDER_SENSORS)
    )
    assert (standalone.has_dial, standalone.is_adjustable, with_component.has_dial) == (
        False,
        True,
        True,
    )
    np.testing.assert_array_equal(
        run_actions(standalone.model), run_actions(with_component.model, 0.5, 1)
    )

    expected = run_actions(with_component.model, 0.75, 0.25)
    assert (expected != run_actions(standalone.model)).any()
    for brain in (standalone, with_component):
        fixed = validate_brain(fix_conditioning(brain, 0.75, 0.25))
        assert (len(fixed.observations), fixed.has_dial, fixed.card.score) == (1, False, 7)
        np.testing.assert_array_equal(run_actions(fixed.model), expected)
        for with_sliders in (add_slider_inputs(brain), add_slider_inputs(fixed)):
            assert validate_brain(with_sliders).has_dial
            np.testing.assert_array_equal(run_actions(with_sliders, 0.75, 0.25), expected)


def test_turn_sensor_alone_sets_dial_at_max_skill():
    old_scene = validate_brain(BRAIN.export([TURN_SENSOR]))
    assert (old_scene.has_dial, old_scene.card.sensors) == (True, [TURN_SENSOR.name])
    np.testing.assert_array_equal(
        run_actions(old_scene.model, 0.25, 0), run_actions(BRAIN.export(), 0.25, 1)
    )
    assert len(validate_brain(add_slider_inputs(old_scene)).observations) == 4


BRAINS_WITHOUT_DIAL = {
    "stock": lambda: make_toy_brain(weights=np.eye(4, 3)),
    "evolved": lambda: make_toy_brain(weights=np.eye(4, 3), card=make_toy_card()),
    "none": lambda: RandomBrain(method="none").export(()),
    "given numbers": lambda: RandomBrain(W=1, memory=LSTM).export(()),
    "card format 1": lambda: STORED / "2/Bot.onnx",
}


@pytest.mark.parametrize("kind", BRAINS_WITHOUT_DIAL)
def test_add_slider_inputs_ignored_by_brain_without_dial(kind):
    brain = validate_brain(BRAINS_WITHOUT_DIAL[kind]())
    with_sliders, rng = validate_brain(add_slider_inputs(brain)), np.random.default_rng(0)
    assert [*with_sliders.observations.values()] == [*brain.observations.values(), (3,), (3,), (1,)]
    assert not (brain.is_adjustable or with_sliders.is_adjustable)
    assert (
        with_sliders.card is None or with_sliders.card.format == CARD_FORMAT
    )  # format 1 has no `sensors`
    observations = [[rng.random((3, *s)) for s in brain.observations.values()] for _ in range(9)]
    before = run_graph(brain.model, observations)
    after = run_graph(with_sliders.model, observations, dial=1)
    np.testing.assert_array_equal(get_actions(before), get_actions(after))
    with pytest.raises(InputError, match="has no dial"):
        fix_conditioning(brain, 0.5, None)


@pytest.mark.parametrize("kind", BRAINS_WITHOUT_DIAL)
def test_add_slider_inputs_is_idempotent(kind):
    once = add_slider_inputs(validate_brain(BRAINS_WITHOUT_DIAL[kind]()))
    assert add_slider_inputs(validate_brain(once)) == once


def test_add_slider_inputs_keeps_stock_sensors_of_same_size():
    with_sliders = validate_brain(
        add_slider_inputs(validate_brain(make_toy_brain(shapes=[(3,), (3,)])))
    )
    assert [*with_sliders.observations.values()] == [(3,)] * 4 + [(1,)]


def test_add_slider_inputs_keeps_card_format_1_brain():
    brain = validate_brain(STORED / "2_vtrace/Bot.onnx")
    assert brain.has_dial
    assert add_slider_inputs(brain) == brain.model
    with pytest.raises(InputError, match="resume its run"):
        fix_conditioning(brain, 0.5, None)


def test_fix_conditioning_rejects_skill_without_skill_training():
    with pytest.raises(InputError, match="skill: true"):
        fix_conditioning(validate_brain(RandomBrain().export()), None, 0.5)


def test_fix_conditioning_without_measured_dial_points():
    unmeasured = RandomBrain(skill=True, memory=LSTM)
    unmeasured.card.dial = []
    brain = validate_brain(unmeasured.export(()))
    assert brain.is_adjustable
    expected = run_actions(BRAIN.export(), 0.75, 0.25)
    np.testing.assert_array_equal(run_actions(fix_conditioning(brain, 0.75, 0.25)), expected)
