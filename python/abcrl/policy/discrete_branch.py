"""The regularized distribution of discrete branches.

Under the default prior, an action is held for a log-normal duration, and most presses end in the
branch's rest action.
"""

import numpy as np
import torch
from mlagents_envs.base_env import ActionSpec
from scipy.special import logit, ndtr

from abcrl.policy.distribution import (
    MASKED_LOGIT,
    MIN_LOG_PROB,
    ActionDistribution,
    ActionEvaluation,
    ActionOutput,
    DistributionInputs,
)
from abcrl.policy.output_layout import OutputLayout
from abcrl.policy.tensor_ops import (
    BlockDiagonal,
    ColumnSelector,
    is_zero,
    make_constant_buffer,
    split_columns,
)
from abcrl.specs.controls import HOLD_SIGMA, PRESS_SECONDS, REST_SECONDS, Control

RELEASE_PROBABILITY = 0.8  # that a press is followed by the rest action, and not by another press
_TRACE_SECONDS = np.array([0.1, 0.6])  # time constants


class DiscreteBranchDistribution(ActionDistribution):
    """One categorical distribution per control, padded to the size of the largest branch.

    Its history has every branch's last action, as its one-hot vector minus the rest action's, and
    then two exponential traces per branch. A trace is 1 just after the action changes, and then
    decays. So a history of zeros means that every branch has long been at rest.
    """

    def __init__(self, controls: list[Control], action_spec: ActionSpec, rate: float) -> None:
        """`rate` is in decisions per second."""
        super().__init__()
        self._branches = branches = [control.branch or 0 for control in controls]
        self.action_indices = [action_spec.continuous_size + branch for branch in branches]
        self._option_count = option_count = max(control.size for control in controls)
        self.uniform_count = count = len(controls)
        self.parameter_count = count * option_count
        self.history_labels = make_branch_labels(branches, option_count)

        # These arrays are [controls, options].
        option = np.arange(option_count)
        exists = option < np.array([[control.size] for control in controls])
        is_rest = option == np.array([[control.rest] for control in controls])
        layout = OutputLayout(action_spec)
        mask_index = ((layout.branch_starts[branches][:, None] + option) * exists).ravel()

        self.output_rows = (layout.first_logit_row + mask_index).tolist()
        self._select_mask = ColumnSelector(mask_index.tolist(), layout.branch_starts[-1])
        self._mask_weights = make_constant_buffer(-MASKED_LOGIT * exists.ravel())
        # Padding stays below the real actions even if a game masks all of those.
        self._mask_bias = make_constant_buffer(MASKED_LOGIT * np.where(exists, 1, 2).ravel())
        self._select_branches = ColumnSelector(branches, action_spec.discrete_size)
        self._options = make_constant_buffer(np.tile(option, count))
        self._rest_one_hot = make_constant_buffer(is_rest.ravel())
        self._cumsum_matrix = make_constant_buffer(np.triu(np.ones((option_count, option_count))))
        self._repeat_per_option = BlockDiagonal(np.ones((1, option_count)), count)
        self._count_options = BlockDiagonal((option < option_count - 1)[:, None], count)
        self._sum_per_trace = BlockDiagonal(np.ones((option_count, len(_TRACE_SECONDS))), count)

        decay = np.exp(-1 / rate / _TRACE_SECONDS)
        self._trace_decay = make_constant_buffer(np.tile(decay, count))
        press, rest = (
            _fit_repeat_logit(median, rate, decay) for median in (PRESS_SECONDS, REST_SECONDS)
        )
        self._repeat_coefficients = make_constant_buffer(np.where(is_rest[..., None], rest, press))
        self._switch_log_probs = make_constant_buffer(_compute_switch_log_probs(exists, is_rest))

    def compute_parameters(self, inputs: DistributionInputs) -> torch.Tensor:
        """The cumulative distribution function over the options of every branch."""
        probs = self._mask_logits(inputs).reshape(-1, self._option_count).softmax(dim=1)
        return (probs @ self._cumsum_matrix).reshape(-1, self.parameter_count)

    def sample(
        self, parameters: torch.Tensor, uniform: torch.Tensor, is_stochastic: bool
    ) -> ActionOutput:
        discrete = self._count_options((parameters < self._repeat_per_option(uniform)).float())
        return ActionOutput(discrete[:, :0], discrete[:, :0], discrete)

    def evaluate_actions(
        self, inputs: DistributionInputs, actions: ActionOutput
    ) -> ActionEvaluation:
        # Log-softmax is faster in the layout [controls, options, batch].
        logits = self._mask_logits(inputs).T.reshape(len(self._branches), self._option_count, -1)
        log_probs = logits.log_softmax(dim=1).clamp(min=MIN_LOG_PROB)
        options = actions.discrete[:, self._branches].T[:, None].long()
        entropy = -(log_probs.exp() * log_probs).sum((0, 1))
        return ActionEvaluation(log_probs.gather(1, options)[:, 0].T, entropy)

    def compute_prior_outputs(self, history: torch.Tensor) -> torch.Tensor:
        last_one_hot, traces = (
            part.reshape(len(history), len(self._branches), -1)
            for part in self._split_history(history)
        )
        terms = torch.nn.functional.pad(traces, (1, 0), value=1)
        repeat_logits = torch.einsum("bct,cot->bco", terms, self._repeat_coefficients)
        switch_logits = torch.einsum("bcf,cfo->bco", last_one_hot, self._switch_log_probs)
        return (last_one_hot * repeat_logits + switch_logits).flatten(1)

    def update_history(self, history: torch.Tensor, actions: ActionOutput) -> list[torch.Tensor]:
        last_one_hot, traces = self._split_history(history)
        options = self._repeat_per_option(self._select_branches(actions.discrete))
        one_hot = is_zero(options - self._options)
        is_repeated = self._sum_per_trace(one_hot * last_one_hot)
        return [one_hot - self._rest_one_hot, is_repeated * (traces * self._trace_decay - 1) + 1]

    def _mask_logits(self, inputs: DistributionInputs) -> torch.Tensor:
        mask = self._select_mask(inputs.action_mask)
        return inputs.outputs + (mask * self._mask_weights + self._mask_bias)

    def _split_history(self, history: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The last actions as one-hot vectors, and the traces."""
        sizes = [self.parameter_count, self.history_size - self.parameter_count]
        last_action, traces = split_columns(history, sizes)
        return last_action + self._rest_one_hot, traces


def make_branch_labels(branches: list[int], option_count: int) -> list[str]:
    """The labels of the history of `branches`, padded to `option_count` options."""
    return [
        f"branch {branch} {name.format(index)}"
        for name, count in (("action {} last", option_count), ("trace {}", len(_TRACE_SECONDS)))
        for branch in branches
        for index in range(count)
    ]


def _fit_repeat_logit(median_seconds: float, rate: float, decay: np.ndarray) -> np.ndarray:
    """Fit the log-odds of repeating an action: a constant, then a coefficient for every trace."""
    ages = np.arange(max(8, round(8 * median_seconds * rate)))
    seconds = (np.arange(len(ages) + 1) + 0.5) / rate
    survival = ndtr(-np.log(seconds / median_seconds) / HOLD_SIGMA) + 1e-12
    log_odds = logit(np.clip(survival[1:] / survival[:-1], 0.5, 0.995))
    weights = np.sqrt(survival[:-1] / survival[0])
    terms = np.column_stack([np.ones(len(ages)), decay ** ages[:, None]])
    return np.linalg.lstsq(terms * weights[:, None], log_odds * weights, rcond=1e-3)[0]


def _compute_switch_log_probs(exists: np.ndarray, is_rest: np.ndarray) -> np.ndarray:
    """The log-probability [controls, from, to] of the next action, given that it is another."""
    can_switch, is_rest = exists[:, None] & ~np.eye(exists.shape[1], dtype=bool), is_rest[:, None]
    key_count = np.maximum((can_switch & ~is_rest).sum(2, keepdims=True), 1)
    probs = np.where(is_rest, RELEASE_PROBABILITY, (1 - RELEASE_PROBABILITY) / key_count)
    probs = probs / np.maximum((probs * can_switch).sum(2, keepdims=True), 1e-9)
    return np.log(probs) * can_switch
