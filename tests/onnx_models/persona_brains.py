"""A scripted brain with personas, whose continuous actions repeat its conditioning."""

import attr
import numpy as np

from abcrl.onnx_models.card import Conditioning, DialPoint, PersonaEntry, SkillPoint
from abcrl.onnx_models.conditioning_input import connect_conditioning
from abcrl.onnx_models.graph_rules import CONDITIONING_TENSOR
from abcrl.specs.conditioning import ConditioningSpec
from onnx_models.toy_brains import (
    TURN,
    make_behavior_spec,
    make_toy_brain,
    make_toy_card,
    rename_tensor,
)

PERSONA_SPEC = make_behavior_spec(continuous=3)
NAMES = ("Zoë", "camper", "rusher")


def make_dial_points(score):
    """`score` at dial 1, and 4 more at dial 0."""
    return [
        DialPoint(dial=0, score=score + 4, figures=[score]),
        DialPoint(dial=1, score=score, figures=[score]),
    ]


def make_persona_card(names=NAMES, **fields):
    """At the card's dial of 0.5, the personas score 6, 12, 18 and so on."""
    scores = [6.0 * number - 2 for number in range(1, len(names) + 1)]
    mean = float(np.mean(scores or [0]))
    defaults = {
        "human_like": attr.evolve(TURN, skill=True),
        "setting": Conditioning(dial=0.5),
        "W": 0.5,
        "h": 2.0,
        "V_th": mean + 2,
        "episodes": 1,
        "score": mean + 2,
        "figures": [mean],
        "dial": make_dial_points(mean),
        "skills": [
            SkillPoint(skill=0, score=(mean + 2) / 2, figures=[mean]),
            SkillPoint(skill=1, score=mean + 2, figures=[mean]),
        ],
        "personas": [
            PersonaEntry(
                name=name,
                minutes=5,
                human_score=score,
                score=score + 2,
                figures=[score],
                dial=make_dial_points(score),
            )
            for name, score in zip(names, scores, strict=True)
        ],
    }
    return make_toy_card(**defaults | fields)


def make_persona_brain(names=NAMES, sensors=(), **fields):
    """Its deterministic continuous actions are the dial, the skill and the persona number."""
    width = ConditioningSpec.get_tensor_size(len(names))
    weights = np.zeros((4 + width + 1, 6))
    weights[4, 0], weights[5, 1], weights[7, 2] = 1, 1, len(names) > 1
    model = make_toy_brain([(4,), (width,)], (3,), 3, weights=weights, memory=True)
    rename_tensor(model, "obs_1", CONDITIONING_TENSOR)
    return connect_conditioning(model, make_persona_card(names, **fields), 1, sensors)
