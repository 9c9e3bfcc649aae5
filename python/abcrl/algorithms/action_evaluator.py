"""The log-probability and entropy of recorded actions: SB3's `evaluate_actions`."""

import numpy as np
import torch

from abcrl.policy.action_head import ActionHead
from abcrl.policy.distribution import ActionEvaluation, ActionOutput, DistributionInputs
from abcrl.policy.networks import to_tensor
from abcrl.rollout.step_batch import StepBatch


class ActionEvaluator:
    """Evaluates the actions of one `batch`, which it keeps on the training device."""

    def __init__(self, action_head: ActionHead, batch: StepBatch) -> None:
        self._action_head, self.action_indices = action_head, action_head.action_indices
        arrays = batch.action_mask, batch.action_history, batch.sampled, batch.discrete
        self._tensors = [to_tensor(values).float() for values in arrays]

    def __call__(self, outputs: torch.Tensor, rows: np.ndarray) -> ActionEvaluation:
        """Evaluate the batch's `rows`, for which the actor's output layer gave `outputs`."""
        index = to_tensor(rows)
        action_mask, history, sampled, discrete = (
            values.index_select(0, index) for values in self._tensors
        )
        return self._action_head.evaluate_actions(
            DistributionInputs(outputs, action_mask, history),
            ActionOutput(sampled, sampled[:, :0], discrete),
        )
