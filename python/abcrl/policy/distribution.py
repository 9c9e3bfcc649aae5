"""The interface of an action distribution. Acting, export and the loss all go through it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from torch import nn

CONTINUOUS_RANGE = 3.0  # ML-Agents clips sampled actions to ±3 and sends them to the game as ±1
MASKED_LOGIT = -1e8  # added to the logit of a masked action
MIN_LOG_PROB = -30.0  # lower log-probabilities are clamped, because exp is slow on them
UNIFORM_MARGIN = 1e-5  # a uniform number of exactly 0 or 1 could select a masked action


class ActionOutput(NamedTuple):
    """A batch of actions: torch tensors inside the policy, numpy arrays outside it."""

    sampled: Any  # [batch, continuous actions] on the scale of CONTINUOUS_RANGE
    continuous: Any  # [batch, continuous actions] within ±1
    discrete: Any  # [batch, branches]; floats in tensors


class DistributionInputs(NamedTuple):
    """What determines one distribution at a batch of states."""

    outputs: torch.Tensor  # [batch, len(output_rows)] from the actor's output layer
    action_mask: torch.Tensor  # [batch, actions of all branches]: 1 if available, else 0
    history: torch.Tensor  # [batch, history_size]: its part of the action history


class ActionEvaluation(NamedTuple):
    log_probs: torch.Tensor  # [batch, len(action_indices)]; a row sums to the joint log-probability
    # [batch]. As in ML-Agents: the sum over branches, plus the mean over continuous actions.
    entropy: torch.Tensor


class ActionDistribution(nn.Module, ABC):
    """The distribution of some of a game's actions, like `Distribution` in Stable-Baselines3.

    It holds no per-batch state, so that it can be traced. Sampling and `update_history` are
    restricted to Unity's operators, and the other methods are not.
    """

    action_indices: list[int]  # its actions, counting continuous actions and then branches
    output_rows: list[int]  # the rows of the actor's output layer that it reads; see `OutputLayout`
    parameter_count: int  # the width of `compute_parameters`
    uniform_count = 0  # the uniform numbers that `sample` takes

    def __init__(self) -> None:
        super().__init__()
        self.history_labels: list[str] = []  # one per column of its history; checkpoints store them

    @property
    def history_size(self) -> int:
        return len(self.history_labels)

    @abstractmethod
    def compute_parameters(self, inputs: DistributionInputs) -> torch.Tensor:
        """The `parameters` [batch, parameter_count] of `sample`."""

    @abstractmethod
    def sample(
        self, parameters: torch.Tensor, uniform: torch.Tensor, is_stochastic: bool
    ) -> ActionOutput:
        """Sample its actions, in the order of `action_indices`.

        `uniform` [batch, uniform_count] lies strictly between 0 and 1. Without `is_stochastic`,
        there is no other source of randomness.
        """

    @abstractmethod
    def evaluate_actions(
        self, inputs: DistributionInputs, actions: ActionOutput
    ) -> ActionEvaluation:
        """Evaluate its columns of `actions`, which has all of the game's actions."""

    def compute_prior_outputs(self, history: torch.Tensor) -> torch.Tensor:
        """The `outputs` at which it is the default prior. Zeros if it has no prior."""
        return history.new_zeros(len(history), len(self.output_rows))

    def update_history(self, history: torch.Tensor, actions: ActionOutput) -> list[torch.Tensor]:
        """Its history after `actions`, which has all of the game's, as tensors to concatenate."""
        return []
