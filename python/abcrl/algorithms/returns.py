"""Value targets: GAE (Schulman et al., 2016) and V-trace (Espeholt et al., 2018)."""

import numba
import numpy as np


@numba.njit(cache=True)
def compute_returns(
    rewards: np.ndarray,
    discounts: np.ndarray,
    values: np.ndarray,
    next_index: np.ndarray,
    rho: np.ndarray,
    c: np.ndarray,
) -> np.ndarray:
    """v = V + ρ·δ + γ·c·(v' - V'), where δ = r + γ·V' - V and ' marks the row at `next_index`.

    `rewards`, `discounts`, `values` and the result are [rows, heads]; the others are [rows].
    With ρ = 1 and c = λ these are λ-returns, and v - V is the generalized advantage estimate.
    Where `next_index` is -1, v = V.
    """
    returns = values.copy()
    for row in range(len(next_index) - 1, -1, -1):
        next_row = next_index[row]
        if next_row >= 0:
            for head in range(values.shape[1]):
                gamma = discounts[row, head]
                delta = rewards[row, head] + gamma * values[next_row, head] - values[row, head]
                next_advantage = returns[next_row, head] - values[next_row, head]
                returns[row, head] += rho[row] * delta + gamma * c[row] * next_advantage
    return returns


def extend_cut_traces(
    rewards: np.ndarray,
    discounts: np.ndarray,
    values: np.ndarray,
    next_index: np.ndarray,
    lambd: float,
    is_cut: np.ndarray | bool = False,
) -> np.ndarray:
    """`rewards`, plus γ·λ·Ā at every step where the λ-trace stops though the value continues.

    A trace stops at a row with no next row, and where `is_cut` [rows] is set. The missing term
    γ·λ·A' is estimated by the mean advantage Ā, so an error common to all `values` adds the same
    to every advantage. Otherwise the advantage would vary with the distance to the cut.
    """
    is_step, ones = next_index >= 0, np.ones(len(next_index), np.float32)
    is_cut = is_cut | ~is_step[next_index]
    c, tails = np.float32(lambd) * ~is_cut, np.float32(lambd) * discounts * is_cut[:, None]
    advantages = compute_returns(rewards, discounts, values, next_index, ones, c) - values
    tail_weights = compute_returns(tails, discounts, np.zeros_like(values), next_index, ones, c)
    # Solves Ā = mean(advantages + tail_weights·Ā). The denominator is 0 at γ = λ = 1.
    denominator = np.maximum(1 - tail_weights[is_step].mean(axis=0), 0.01)
    return rewards + tails * advantages[is_step].mean(axis=0) / denominator
