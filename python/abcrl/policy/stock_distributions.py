"""ML-Agents' own distributions, for controls that no prior regularizes."""

import math

import torch
from mlagents_envs.base_env import ActionSpec

from abcrl.policy.distribution import (
    CONTINUOUS_RANGE,
    MASKED_LOGIT,
    MIN_LOG_PROB,
    ActionDistribution,
    ActionEvaluation,
    ActionOutput,
    DistributionInputs,
)
from abcrl.policy.output_layout import OutputLayout
from abcrl.policy.tensor_ops import split_columns


class DiagGaussian(ActionDistribution):
    """Independent Gaussians over the continuous actions `axes`: the means, then the log SDs."""

    def __init__(self, axes: list[int], action_spec: ActionSpec) -> None:
        super().__init__()
        self.action_indices = axes
        self.output_rows = OutputLayout(action_spec).get_axis_rows(axes, "mean", "log_sigma")
        self.parameter_count = len(self.output_rows)
        self._entropy_weight = 1 / action_spec.continuous_size

    def compute_parameters(self, inputs: DistributionInputs) -> torch.Tensor:
        return inputs.outputs

    def sample(
        self, parameters: torch.Tensor, uniform: torch.Tensor, is_stochastic: bool
    ) -> ActionOutput:
        mean, log_sigma = self._split_outputs(parameters)
        sampled = mean + torch.randn_like(mean) * log_sigma.exp() if is_stochastic else mean
        return ActionOutput(sampled, (sampled * (1 / CONTINUOUS_RANGE)).clamp(-1, 1), mean[:, :0])

    def evaluate_actions(
        self, inputs: DistributionInputs, actions: ActionOutput
    ) -> ActionEvaluation:
        mean, log_sigma = self._split_outputs(inputs.outputs)
        z_score = (actions.sampled[:, self.action_indices] - mean) * torch.exp(-log_sigma)
        return ActionEvaluation(
            -0.5 * z_score.square() - log_sigma - 0.5 * math.log(2 * math.pi),
            (log_sigma + 0.5 * math.log(2 * math.pi * math.e)).sum(1) * self._entropy_weight,
        )

    def _split_outputs(self, outputs: torch.Tensor) -> list[torch.Tensor]:
        return split_columns(outputs, [len(self.action_indices)] * 2)


class MaskedCategorical(ActionDistribution):
    """A softmax over the available actions of one discrete `branch`."""

    def __init__(self, branch: int, action_spec: ActionSpec) -> None:
        super().__init__()
        layout = OutputLayout(action_spec)
        start, end = layout.branch_starts[branch : branch + 2].tolist()
        self._branch, self._mask_columns = branch, slice(start, end)
        self.action_indices = [action_spec.continuous_size + branch]
        self.output_rows = [layout.first_logit_row + index for index in range(start, end)]
        self.parameter_count = len(self.output_rows)

    def compute_parameters(self, inputs: DistributionInputs) -> torch.Tensor:
        """The masked logits."""
        return inputs.outputs + (inputs.action_mask[:, self._mask_columns] - 1) * -MASKED_LOGIT

    def sample(
        self, parameters: torch.Tensor, uniform: torch.Tensor, is_stochastic: bool
    ) -> ActionOutput:
        if is_stochastic:
            index = parameters.softmax(1).multinomial(1)
        else:
            index = parameters.argmax(1, keepdim=True)
        return ActionOutput(parameters[:, :0], parameters[:, :0], index.float())

    def evaluate_actions(
        self, inputs: DistributionInputs, actions: ActionOutput
    ) -> ActionEvaluation:
        log_probs = self.compute_parameters(inputs).T.log_softmax(0).clamp(min=MIN_LOG_PROB)
        options = actions.discrete[:, [self._branch]].long()
        return ActionEvaluation(
            log_probs.gather(0, options.T).T, -(log_probs.exp() * log_probs).sum(0)
        )
