"""The adaptive behavioral weight Λ of ABC-RL, and its mapping to the dial."""

import numpy as np
from numpy.typing import ArrayLike


def compute_adaptive_weight(V_avg: ArrayLike, W: float, h: float, V_th: float) -> np.ndarray:
    """Λ = W · sigmoid((V_avg - V_th) / h).

    Equation 16 of the paper on Adaptive Behavioral Costs in Reinforcement Learning (ABC-RL).
    `V_avg` is the recent mean score, `V_th` the score threshold, `h` the sigmoid's width in score
    units, and `W` the maximum weight.
    """
    return W * np.exp(-np.logaddexp(0, (V_th - np.asarray(V_avg)) / h))


def convert_weight_to_dial(weight: ArrayLike, lambda_max: float) -> np.ndarray:
    """The dial √(Λ / Λ_max), clipped to [0, 1]. Training scales penalties by dial²."""
    return np.sqrt(np.clip(np.asarray(weight) / lambda_max, 0, 1))
