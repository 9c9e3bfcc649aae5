import json

import attr
import numpy as np
import pytest

from abcrl.errors import InputError
from abcrl.onnx_models.card import Conditioning, PersonaEntry
from abcrl.onnx_models.conditioning_input import (
    add_slider_inputs,
    fix_conditioning,
    interpolate_card,
)
from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.persona_names import find_persona, validate_persona
from abcrl.onnx_models.runner import Brain
from abcrl.specs.sensors import COMPONENT_SENSORS, add_component_sensors
from onnx_models.persona_brains import PERSONA_SPEC, make_persona_brain, make_persona_card
from onnx_models.toy_brains import make_toy_brain


def read_conditioning(model):
    """What the network receives from a component at dial 0.25, skill 0.75 and persona 2."""
    brain = validate_brain(model)
    sensors = COMPONENT_SENSORS[: len(brain.card.sensors)]
    obs = [[0] * 4, [0.25, 9, 9], [0.25, 0.75, 1], [2]][: 1 + len(sensors)]
    runner = Brain(brain, add_component_sensors(PERSONA_SPEC, sensors), deterministic=True)
    actions = runner.select_actions(
        [np.float32([values]) for values in obs], None, np.array([0]), np.array([True])
    )
    return actions.continuous[0].tolist()


@pytest.mark.parametrize(
    ("sensor_count", "expected"),
    [(0, [0.5, 1, 0]), (1, [0.25, 1, 0]), (2, [0.25, 0.75, 0]), (3, [0.25, 0.75, 2])],
)
def test_connect_conditioning_reads_the_sensors_of_the_scene(sensor_count, expected):
    model = make_persona_brain(sensors=COMPONENT_SENSORS[:sensor_count])
    assert read_conditioning(model) == expected


def test_connect_conditioning_single_persona_ignores_persona_sensor():
    assert read_conditioning(make_persona_brain(["solo"], COMPONENT_SENSORS)) == [0.25, 0.75, 0]


def test_fix_conditioning_persona_sets_graph_and_card():
    fixed = validate_brain(
        fix_conditioning(validate_brain(make_persona_brain()), 1, None, "RUSHER")
    )
    assert read_conditioning(fixed.model) == [1, 1, 3]
    assert (fixed.card.setting.persona, fixed.card.score, fixed.card.figures) == (
        "rusher",
        16,
        [16],
    )
    assert [persona.score for persona in fixed.card.personas] == [4, 10, 16]
    assert read_conditioning(fix_conditioning(fixed, 0, None)) == [0, 1, 3]


def test_add_slider_inputs_releases_fixed_persona():
    brain = validate_brain(make_persona_brain())
    model = add_slider_inputs(validate_brain(fix_conditioning(brain, None, None, "rusher")))
    assert read_conditioning(model) == [0.25, 0.75, 2]
    assert validate_brain(model).card == validate_brain(add_slider_inputs(brain)).card


def test_interpolate_card_scales_persona_difference_by_skill():
    card = interpolate_card(make_persona_card(), Conditioning(dial=0.5, skill=0, persona="Zoë"))
    assert card.score == 3  # skill 0 halves the mean score of 12, and this persona's 6


def test_card_omits_unknown_human_score():
    personas = [PersonaEntry(name="a"), PersonaEntry(name="b", human_score=0)]
    (entry,) = make_persona_brain(personas=personas).metadata_props
    unknown, known = json.loads(entry.value)["personas"]
    assert "human_score" not in unknown
    assert (unknown["has_human_score"], known["has_human_score"]) == (False, True)


def test_validate_brain_rejects_unlisted_persona():
    model = make_persona_brain()
    (entry,) = model.metadata_props
    entry.value = entry.value.replace('"persona": ""', '"persona": "sniper"')
    with pytest.raises(InputError, match="names a persona that the card does not list"):
        validate_brain(model)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("mia", "mia"), ("Mia", "Mia"), (" zoe\u0308 ", "Zoë"), ("tom", ""), ("", ""), (None, "")],
)
def test_find_persona_matches_typed_names(name, expected):
    assert find_persona(make_persona_card(["Mia", "Zoë", "mia"]), name) == expected


def test_validate_persona_requires_name_in_every_brain_of_the_behavior():
    new = validate_brain(make_persona_brain(), "new.onnx")
    old = validate_brain(make_persona_brain(["a", "b"]), "old.onnx")
    goalie = attr.evolve(old, card=attr.evolve(old.card, behavior="Goalie"))
    stock = validate_brain(make_toy_brain())
    validate_persona("rusher", [new, goalie, stock], "--persona")
    with pytest.raises(InputError, match=r"unknown persona: old\.onnx has 'a', 'b'\.$"):
        validate_persona("rusher", [new, old], "--persona")
    with pytest.raises(InputError, match="no brain that was given has personas"):
        validate_persona("rusher", [stock], "--persona")
