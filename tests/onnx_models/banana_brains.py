"""Scripted brains for Banana Collector, which steer towards yellow bananas."""

import numpy as np

from abcrl.games.banana.game import Banana
from onnx_models.toy_brains import make_toy_brain, make_toy_card

_RAY_SIDES = np.array([0, -1, 1, -1, 1, -1, 1])
_FORWARD, _STRAIGHT, _LEFT, _RIGHT = 1, 3, 4, 5


def make_banana_brain(dial=False, **card):
    """With `dial`, the higher the dial the less it turns. Without `card` fields it has no card."""
    weights, bias = np.zeros((44 + 3 * dial, 6)), np.zeros(6)
    bias[_FORWARD] = 9
    for ray, side in enumerate(_RAY_SIDES):
        weights[6 * ray + 1, {0: _STRAIGHT, 1: _LEFT, -1: _RIGHT}[side]] = 2 if side else 5
    weights[0, _LEFT] = 1
    shapes = [(42,), (2,)]
    if dial:
        weights[44, _STRAIGHT] = 4
        shapes.append((3,))
        card = {"has_dial": True, "W": 0.5, "V_th": -5.0} | card
    brain_card = card and make_toy_card(behavior="Banana", human_like=Banana().human_like, **card)
    return make_toy_brain(shapes, (3, 3), weights=weights, bias=bias, card=brain_card)
