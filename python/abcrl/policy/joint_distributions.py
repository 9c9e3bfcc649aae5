"""Distributions that combine others."""

import numpy as np
import torch
from torch import nn

from abcrl.policy.distribution import (
    ActionDistribution,
    ActionEvaluation,
    ActionOutput,
    DistributionInputs,
)
from abcrl.policy.tensor_ops import (
    BlockSelector,
    concat_columns,
    make_constant_buffer,
    split_columns,
)


class IndependentDistributions(ActionDistribution):
    """The product of `parts`. Every tensor is the parts' tensors side by side."""

    def __init__(self, parts: list[ActionDistribution]) -> None:
        super().__init__()
        self._parts, self._modules_of_parts = parts, nn.ModuleList(parts)
        self.action_indices = [index for part in parts for index in part.action_indices]
        self.output_rows = [row for part in parts for row in part.output_rows]
        self.history_labels = [label for part in parts for label in part.history_labels]
        self.parameter_count = sum(part.parameter_count for part in parts)
        self.uniform_count = sum(part.uniform_count for part in parts)

    def compute_parameters(self, inputs: DistributionInputs) -> torch.Tensor:
        pairs = zip(self._parts, self._split_inputs(inputs), strict=True)
        return concat_columns([part.compute_parameters(values) for part, values in pairs])

    def sample(
        self, parameters: torch.Tensor, uniform: torch.Tensor, is_stochastic: bool
    ) -> ActionOutput:
        arguments = zip(
            self._parts,
            split_columns(parameters, [part.parameter_count for part in self._parts]),
            split_columns(uniform, [part.uniform_count for part in self._parts]),
            strict=True,
        )
        samples = [part.sample(values, noise, is_stochastic) for part, values, noise in arguments]
        return ActionOutput(*map(concat_columns, zip(*samples, strict=True)))

    def evaluate_actions(
        self, inputs: DistributionInputs, actions: ActionOutput
    ) -> ActionEvaluation:
        pairs = zip(self._parts, self._split_inputs(inputs), strict=True)
        log_probs, entropies = zip(
            *(part.evaluate_actions(values, actions) for part, values in pairs), strict=True
        )
        return ActionEvaluation(concat_columns(log_probs), sum(entropies[1:], entropies[0]))

    def compute_prior_outputs(self, history: torch.Tensor) -> torch.Tensor:
        pairs = zip(self._parts, self._split_history(history), strict=True)
        return concat_columns([part.compute_prior_outputs(values) for part, values in pairs])

    def update_history(self, history: torch.Tensor, actions: ActionOutput) -> list[torch.Tensor]:
        pairs = zip(self._parts, self._split_history(history), strict=True)
        return [tensor for part, values in pairs for tensor in part.update_history(values, actions)]

    def _split_history(self, history: torch.Tensor) -> list[torch.Tensor]:
        return split_columns(history, [part.history_size for part in self._parts])

    def _split_inputs(self, inputs: DistributionInputs) -> list[DistributionInputs]:
        outputs = split_columns(inputs.outputs, [len(part.output_rows) for part in self._parts])
        return [
            DistributionInputs(values, inputs.action_mask, history)
            for values, history in zip(outputs, self._split_history(inputs.history), strict=True)
        ]


class ModeMixture(ActionDistribution):
    """A mixture of `mode_count` copies of `base`, each with its own outputs.

    One mode is drawn for all actions together, which ties a mouse's x to its y, and a click to
    both. The outputs are the modes' logits, and then every mode's outputs.
    """

    def __init__(self, base: ActionDistribution, mode_count: int, zero_row: int) -> None:
        """The logits read `zero_row`. The actor adds each mode's own weights to every output."""
        super().__init__()
        self._base, self._mode_count = base, mode_count
        self.action_indices, self.history_labels = base.action_indices, base.history_labels
        self.output_rows = [zero_row] * mode_count + base.output_rows * mode_count
        self.parameter_count = mode_count - 1 + mode_count * base.parameter_count
        self.uniform_count = 1 + base.uniform_count
        self._cumsum_matrix = make_constant_buffer(np.triu(np.ones((mode_count, mode_count - 1))))
        self._ones = make_constant_buffer(np.ones((mode_count - 1, 1)))
        self._select_mode = BlockSelector(mode_count, base.parameter_count)

    def compute_parameters(self, inputs: DistributionInputs) -> torch.Tensor:
        logits, mode_inputs = self._split_inputs(inputs)
        parameters = self._base.compute_parameters(mode_inputs)
        size = self._mode_count * self._base.parameter_count
        cdf = logits.softmax(dim=1) @ self._cumsum_matrix
        return concat_columns([cdf, parameters.reshape(-1, size)])

    def sample(
        self, parameters: torch.Tensor, uniform: torch.Tensor, is_stochastic: bool
    ) -> ActionOutput:
        size = self._mode_count - 1
        cdf, parameters = split_columns(parameters, [size, self.parameter_count - size])
        mode_uniform, uniform = split_columns(uniform, [1, self._base.uniform_count])
        mode = (cdf < mode_uniform).float() @ self._ones
        return self._base.sample(self._select_mode(parameters, mode), uniform, is_stochastic)

    def evaluate_actions(
        self, inputs: DistributionInputs, actions: ActionOutput
    ) -> ActionEvaluation:
        """A column is an action's log-probability given those in the columns before it.

        The entropy is the modes' mean. It leaves out the mode's own, which changes no action where
        the modes are alike.
        """
        logits, mode_inputs = self._split_inputs(inputs)
        mode_actions = ActionOutput(*map(self._repeat_rows, actions))
        log_probs, entropy = self._base.evaluate_actions(mode_inputs, mode_actions)
        log_weights = logits.log_softmax(dim=1)
        joint = log_probs.reshape(*logits.shape, -1).cumsum(2) + log_weights[..., None]
        marginals = joint.logsumexp(1)
        return ActionEvaluation(
            marginals.diff(dim=1, prepend=marginals.new_zeros(len(logits), 1)),
            (log_weights.exp() * entropy.reshape(logits.shape)).sum(1),
        )

    def compute_prior_outputs(self, history: torch.Tensor) -> torch.Tensor:
        outputs = self._base.compute_prior_outputs(history).repeat(1, self._mode_count)
        return nn.functional.pad(outputs, (self._mode_count, 0))

    def update_history(self, history: torch.Tensor, actions: ActionOutput) -> list[torch.Tensor]:
        return self._base.update_history(history, actions)

    def _split_inputs(self, inputs: DistributionInputs) -> tuple[torch.Tensor, DistributionInputs]:
        """The modes' logits, and the inputs of `base` with a row for every state and mode."""
        count, size = self._mode_count, len(self._base.output_rows)
        logits, outputs = split_columns(inputs.outputs, [count, count * size])
        action_mask, history = map(self._repeat_rows, inputs[1:])
        return logits, DistributionInputs(outputs.reshape(-1, size), action_mask, history)

    def _repeat_rows(self, values: torch.Tensor) -> torch.Tensor:
        size = int(values.shape[1])
        return concat_columns([values] * self._mode_count).reshape(-1, size) if size else values
