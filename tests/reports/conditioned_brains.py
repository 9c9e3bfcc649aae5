"""Scripted brains with a conditioning input like a trained brain's, and no component sensors."""

import attr
import numpy as np

from abcrl.games.banana.game import Banana
from abcrl.onnx_models.card import Conditioning, DialPoint, SkillPoint
from abcrl.onnx_models.conditioning_input import connect_conditioning
from abcrl.onnx_models.graph_rules import CONDITIONING_TENSOR
from onnx_models.toy_brains import TURN, make_toy_brain, make_toy_card, rename_tensor

DIAL_POINTS = [DialPoint(dial=0, score=30, shaking=0.2), DialPoint(dial=1, score=20, shaking=0.02)]
SKILL_POINTS = [SkillPoint(skill=0, score=10, spread=2), SkillPoint(skill=1, score=27, spread=4)]


def make_conditioned_brain(shapes, branches, weights, bias, human_like, skill, **card):
    """The last rows of `weights` are for the dial, the skill, the episode start and the memory."""
    model = make_toy_brain([*shapes, (3,)], branches, weights=weights, bias=bias, memory=True)
    rename_tensor(model, f"obs_{len(shapes)}", CONDITIONING_TENSOR)
    card = {"lambda_max": 0.37, "W": 0.0666, "V_th": 27, "score": 27} | card
    card = make_toy_card(
        human_like=attr.evolve(human_like, skill=skill),
        setting=Conditioning(dial=0.3),
        dial=DIAL_POINTS,
        skills=SKILL_POINTS if skill else [],
        **card,
    )
    return connect_conditioning(model, card, len(shapes), ())


def make_conditioned_toy_brain(skill=True, **card):
    """Turns at random. A high dial favours no turn, and a low skill favours turning left."""
    weights = np.zeros((8, 3))
    weights[4, 0], weights[5, 1] = 5, -2
    return make_conditioned_brain([(4,)], (3,), weights, [0, 2, 0], TURN, skill, **card)


def make_conditioned_banana_brain(**card):
    """Steers to yellow bananas. A high dial reduces turning, and a low skill stops movement."""
    weights = np.zeros((48, 6))
    for ray, action in enumerate([3, 5, 4, 5, 4, 5, 4]):
        weights[6 * ray + 1, action] = 2 if ray else 5
    weights[0, 4], weights[44, 3], weights[45, 1] = 1, 4, 9
    shapes, bias = [(42,), (2,)], [0, -2, -9, 0, 0, 0]
    settings = Banana().human_like
    return make_conditioned_brain(
        shapes, (3, 3), weights, bias, settings, True, behavior="Banana", **card
    )
