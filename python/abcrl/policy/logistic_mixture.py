"""The regularized distribution of continuous actions: a mixture of three components per axis.

- *Rest* is a point mass at 0.
- *Step* is a logistic distribution around the previous action plus an offset.
- *Absolute* is a logistic distribution around the network's mean, like ML-Agents' Gaussian.

A sample is clipped to ±1, which gives the ends their mass, and is rounded to the recorded device's
step if there is one. Values in this module are on the scale of CONTINUOUS_RANGE.
"""

import math

import numpy as np
import torch
from mlagents_envs.base_env import ActionSpec
from torch.nn.functional import logsigmoid

from abcrl.policy.axis_history import AxisHistory
from abcrl.policy.distribution import (
    CONTINUOUS_RANGE,
    UNIFORM_MARGIN,
    ActionDistribution,
    ActionEvaluation,
    ActionOutput,
    DistributionInputs,
)
from abcrl.policy.output_layout import OutputLayout
from abcrl.policy.tensor_ops import (
    ColumnSelector,
    Quantizer,
    concat_columns,
    make_constant_buffer,
    split_columns,
)

# The default prior, on the scale of ±1. Rates are per second.
PAUSE_END_RATE, RETURN_RATE = 3.5, 2.0
STEP_SCALE = 0.06  # of the square root of the action, at 10 decisions per second
JUMP_PROBABILITY = 0.02  # of the wide component
MIN_REST_PROBABILITY, REST_RANGE = 0.02, 0.1  # rest is likely only within about REST_RANGE of it

_SCALE_PER_SIGMA = math.sqrt(3) / math.pi  # a logistic distribution's scale, over its SD
_LOG_SIGMA_RANGE = -6.0, 2.0
_MIN_BIN_WIDTH = 1e-4  # an axis with no step is evaluated as if it had this one
_LOG_ZERO = -1e4
_OUTPUTS = ("rest_logit", "step_logit", "mean", "step_offset", "log_sigma", "step_log_sigma")


class LogisticMixture(ActionDistribution):
    """An axis rests with probability σ(rest_logit), and otherwise steps with σ(step_logit)."""

    def __init__(
        self,
        axes: list[int],
        action_spec: ActionSpec,
        history: AxisHistory,
        rate: float,
        quantization_steps: np.ndarray,
    ) -> None:
        """`rate` is in decisions per second. `quantization_steps` [axes] is 0 for no rounding."""
        super().__init__()
        self.action_indices, self._rate, self._history = axes, rate, history
        self.output_rows = OutputLayout(action_spec).get_axis_rows(axes, *_OUTPUTS)
        self.parameter_count, self.uniform_count = len(self.output_rows), len(axes)
        self.history_labels = history.labels
        self._entropy_weight = 1 / action_spec.continuous_size
        self._select_axes = ColumnSelector(axes, action_spec.continuous_size)
        self._quantize = Quantizer(quantization_steps)
        bin_widths = np.maximum(quantization_steps, _MIN_BIN_WIDTH) * CONTINUOUS_RANGE
        self._bin_widths = make_constant_buffer(bin_widths)
        # ±1 is the first multiple of the step that reaches it, clipped. Its bin is that multiple's.
        steps = np.float32(np.maximum(quantization_steps, _MIN_BIN_WIDTH))
        ends = np.floor(1 / steps) * steps
        self._end_ratios = make_constant_buffer(ends + steps * (ends < 1))

    def compute_parameters(self, inputs: DistributionInputs) -> torch.Tensor:
        """The components' cumulative probabilities, then their means, then their log SDs."""
        size = len(self.action_indices)
        logits, mean, offset, log_sigmas = split_columns(
            inputs.outputs, [2 * size, size, size, 2 * size]
        )
        rest, step = split_columns(logits.sigmoid(), [size, size])
        step_mean = self._history.get_previous(inputs.history) + offset
        return concat_columns([rest, rest + step - rest * step, mean, step_mean, log_sigmas])

    def sample(
        self, parameters: torch.Tensor, uniform: torch.Tensor, is_stochastic: bool
    ) -> ActionOutput:
        """`uniform` selects the component. Without `is_stochastic`, the action is its mean."""
        rest_cdf, step_cdf, mean, step_mean, log_sigma, step_log_sigma = self._split(parameters)
        is_step = uniform < step_cdf
        value = torch.where(is_step, step_mean, mean)
        if is_stochastic:
            sigma = torch.where(is_step, step_log_sigma, log_sigma).clamp(*_LOG_SIGMA_RANGE).exp()
            noise = torch.rand_like(value).clamp(UNIFORM_MARGIN, 1 - UNIFORM_MARGIN)
            value = value + sigma * (noise / (1 - noise)).log() * _SCALE_PER_SIGMA
        value = value * (rest_cdf < uniform).float() * (1 / CONTINUOUS_RANGE)
        continuous = self._quantize(value).clamp(-1, 1)
        return ActionOutput(continuous * CONTINUOUS_RANGE, continuous, continuous[:, :0])

    def evaluate_actions(
        self, inputs: DistributionInputs, actions: ActionOutput
    ) -> ActionEvaluation:
        """The probability of the action's bin. The outer bins extend to infinity.

        The entropy is that of the component and the unclipped value together, an upper bound.
        """
        rest_logit, step_logit, mean, offset, log_sigma, step_log_sigma = self._split(
            inputs.outputs
        )
        value = self._select_axes(actions.sampled).clamp(-CONTINUOUS_RANGE, CONTINUOUS_RANGE)
        log_rest, log_step = logsigmoid(rest_logit), logsigmoid(step_logit)
        log_step = log_step + log_rest - rest_logit  # log(1 - σ(x)) = log σ(x) - x
        log_weights = torch.stack([log_step - step_logit, log_step])
        means = torch.stack([mean, self._history.get_previous(inputs.history) + offset])
        log_sigmas = torch.stack([log_sigma, step_log_sigma]).clamp(*_LOG_SIGMA_RANGE)

        log_masses = log_weights + self._compute_log_bin_mass(value, means, log_sigmas)
        log_rest_mass = log_rest + _LOG_ZERO * (value != 0)
        log_probs = torch.logaddexp(torch.logaddexp(*log_masses), log_rest_mass)

        entropies = log_sigmas + (2 + math.log(_SCALE_PER_SIGMA)) - log_weights
        entropy = (log_weights.exp() * entropies).sum(0) - log_rest.exp() * log_rest
        return ActionEvaluation(log_probs, entropy.sum(1) * self._entropy_weight)

    def compute_prior_outputs(self, history: torch.Tensor) -> torch.Tensor:
        """A random walk that decays to 0, with smaller steps near 0 and pauses at 0 and ±1."""
        previous = self._history.get_previous(history) / CONTINUOUS_RANGE
        magnitude, pause = previous.abs(), math.exp(-PAUSE_END_RATE / self._rate)
        rest = (pause * torch.exp(-magnitude / REST_RANGE)).clamp(min=MIN_REST_PROBABILITY)
        scale = STEP_SCALE * math.sqrt(10 / self._rate) * (2 * magnitude.sqrt() + 0.15)
        offset = torch.where(
            magnitude > 1 - _MIN_BIN_WIDTH,
            previous * scale * math.log(pause / (1 - pause)),
            previous * math.expm1(-RETURN_RATE / self._rate),
        )
        ones = torch.ones_like(previous)
        outputs = {
            "rest_logit": rest.logit(),
            "step_logit": ones * math.log(1 / JUMP_PROBABILITY - 1),
            "mean": ones * 0,
            "step_offset": offset * CONTINUOUS_RANGE,
            "log_sigma": ones * math.log(CONTINUOUS_RANGE),
            "step_log_sigma": (scale * CONTINUOUS_RANGE / _SCALE_PER_SIGMA).log(),
        }
        return torch.cat([outputs[name] for name in _OUTPUTS], dim=1)

    def update_history(self, history: torch.Tensor, actions: ActionOutput) -> list[torch.Tensor]:
        return self._history.update_history(history, self._select_axes(actions.continuous))

    def _split(self, values: torch.Tensor) -> list[torch.Tensor]:
        return split_columns(values, [len(self.action_indices)] * len(_OUTPUTS))

    def _compute_log_bin_mass(
        self, value: torch.Tensor, means: torch.Tensor, log_sigmas: torch.Tensor
    ) -> torch.Tensor:
        """log(σ(high) - σ(low)) = log σ(high) + log σ(-low) + log(1 - exp(low - high))."""
        inverse_scales = (-math.log(_SCALE_PER_SIGMA) - log_sigmas).exp()
        widths = self._bin_widths * inverse_scales
        has_high, has_low = value < CONTINUOUS_RANGE, value > -CONTINUOUS_RANGE
        center = torch.where(has_high & has_low, value, value * self._end_ratios)
        high = (center + self._bin_widths / 2 - means) * inverse_scales
        return (
            logsigmoid(high) * has_high
            + logsigmoid(widths - high) * has_low
            + (-torch.expm1(-widths)).log() * (has_high & has_low)
        )
