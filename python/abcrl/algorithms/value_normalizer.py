"""Value normalization: PopArt (van Hasselt et al., 2016), with a mean for every episode step."""

from typing import Any

import numpy as np
import torch
from torch import nn

VARIANCE_TIME_CONSTANT = 50_000  # of the moving average, in steps
MAX_EPISODE_STEP = 1024  # this step and all later ones share one mean
STEP_MEAN_PRIOR_COUNT = 16  # with this many samples, one step's mean moves by half its error
MIN_SCALE = 1e-6  # returns whose standard deviation is below this count as constant


class ValueNormalizer:
    """A head's value is `means[episode_step] + scales * output`.

    `scales` follows the standard deviation of the returns. As in PopArt, the head is rescaled
    with it, so its values are preserved.

    Unlike in PopArt, a change of `means` is not compensated: it corrects the values' mean error.
    A network left to fit that offset spreads it over all its weights, including those on the
    action history, which biases the advantages. The mean depends on the episode step because a
    time limit that the agent cannot observe would otherwise add a large error to every episode.

    `episode_step` is [rows] in every method.
    """

    def __init__(self, head_names: list[str], is_enabled: bool = True) -> None:
        """Without `is_enabled`, updates are ignored and new heads output raw values."""
        self._head_names, self.is_enabled = head_names, is_enabled
        self.means = np.zeros((MAX_EPISODE_STEP + 1, len(head_names)), np.float32)
        self.scales = np.ones(len(head_names), np.float32)
        # The total weight of the variance's moving average, for bias correction as in Adam.
        self._variance_weights = np.zeros(len(head_names))
        self._is_trained = np.full(len(head_names), not is_enabled)

    def normalize_returns(self, returns: np.ndarray, episode_step: np.ndarray) -> np.ndarray:
        """The heads' targets for `returns` [rows, heads]."""
        return (returns - self._get_means(episode_step)) / self.scales

    def denormalize_outputs(self, outputs: np.ndarray, episode_step: np.ndarray) -> np.ndarray:
        """The values for the heads' `outputs` [..., rows, heads].

        An untrained head has no scale yet, so its random output is ignored.
        """
        return self._get_means(episode_step) + self.scales * self._is_trained * outputs

    def update_statistics(
        self,
        returns: np.ndarray,
        values: np.ndarray,
        episode_step: np.ndarray,
        heads: list[nn.Linear],
    ) -> None:
        """Fit `returns` [rows, heads], which were bootstrapped from `values` [rows, heads]."""
        if self.is_enabled:
            self._update_means(returns - values, episode_step)
            self._update_scales(returns - self._get_means(episode_step), heads)

    def state_dict(self) -> dict[str, dict[str, Any]]:
        return {
            name: {
                "means": self.means[:, index].tolist(),
                "scale": float(self.scales[index]),
                "variance_weight": float(self._variance_weights[index]),
                "is_trained": bool(self._is_trained[index]),
            }
            for index, name in enumerate(self._head_names)
        }

    def load_state_dict(self, state: dict[str, dict[str, Any]], loaded_heads: list[str]) -> None:
        """Restore the heads named in `loaded_heads`, whose weights came from the checkpoint.

        Missing entries default to raw values, which is what a stock ML-Agents checkpoint has.
        """
        for index, name in enumerate(self._head_names):
            if name in loaded_heads:
                saved = state.get(name, {})
                self.means[:, index] = saved.get("means", 0.0)
                self.scales[index] = saved.get("scale", 1.0)
                self._variance_weights[index] = saved.get("variance_weight", 0.0)
                self._is_trained[index] |= saved.get("is_trained", True)

    def _get_means(self, episode_step: np.ndarray) -> np.ndarray:
        return self.means[np.minimum(episode_step, MAX_EPISODE_STEP)]

    def _update_means(self, errors: np.ndarray, episode_step: np.ndarray) -> None:
        """Move every step's mean by its shrunk error, and all means by the error that remains."""
        index = np.minimum(episode_step, MAX_EPISODE_STEP)
        sums = np.zeros(self.means.shape)
        np.add.at(sums, index, errors - errors.mean(axis=0))
        counts = np.bincount(index, minlength=len(sums))
        changes = sums / (counts[:, None] + STEP_MEAN_PRIOR_COUNT)
        self.means += changes + (errors - changes[index]).mean(axis=0)

    @torch.no_grad()
    def _update_scales(self, centered_returns: np.ndarray, heads: list[nn.Linear]) -> None:
        variances = centered_returns.var(axis=0, dtype=np.float64)
        batch_weight = -np.expm1(-len(centered_returns) / VARIANCE_TIME_CONSTANT)
        for index in np.flatnonzero(variances > MIN_SCALE**2):
            self._variance_weights[index] += batch_weight * (1 - self._variance_weights[index])
            rate, old_scale = batch_weight / self._variance_weights[index], self.scales[index]
            old_variance = float(old_scale) ** 2
            self.scales[index] = np.sqrt((1 - rate) * old_variance + rate * variances[index])
            if self._is_trained[index]:
                for parameter in heads[index].parameters():
                    parameter.mul_(float(old_scale / self.scales[index]))
            self._is_trained[index] = True
