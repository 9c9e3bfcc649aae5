"""The policy from which the `divergence` cost is measured: the default prior, or a clone."""

import numpy as np
import torch

from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.algorithms.actor_forward import evaluate_sequences
from abcrl.algorithms.unrecorded_actions import find_kept_actions, restrict_batch
from abcrl.policy.action_head import ActionHead
from abcrl.policy.actor import Actor
from abcrl.policy.networks import to_tensor
from abcrl.rollout.buffer import Rollout
from abcrl.rollout.sequences import get_step_sequences

_ROWS_PER_CHUNK = 2048


class PriorReference:
    """The default prior, which sees only the action history."""

    def __init__(self, action_head: ActionHead) -> None:
        self._action_head = action_head

    @torch.no_grad()
    def compute_log_probs(self, rollout: Rollout, evaluator: ActionEvaluator) -> torch.Tensor:
        """The log-probability [rows, actions] of every row's actions."""
        outputs = self._action_head.compute_prior_outputs(to_tensor(rollout.batch.action_history))
        return evaluator(outputs, np.arange(len(outputs))).log_probs


class ClonedReference:
    """A frozen actor that `clone_policy` fitted to the recordings."""

    def __init__(self, actor: Actor, sequence_length: int) -> None:
        """As in cloning, an LSTM starts every `sequence_length` steps with no memory."""
        self.actor, self.sequence_length = actor, sequence_length

    @torch.no_grad()
    def compute_log_probs(self, rollout: Rollout, evaluator: ActionEvaluator) -> torch.Tensor:
        """The log-probability [rows, actions] of every step's actions.

        The default prior decides whether an action that the clone has not learnt is taken, and
        the clone divides the remaining probability among the others.
        """
        head = self.actor.action_head
        if not (cloned := head.imitation and head.imitation.cloned_actions):
            return self._evaluate_clone(rollout, evaluator)
        restricted = restrict_batch(rollout.batch, cloned, head)
        restricted_evaluator, prior = ActionEvaluator(head, restricted), PriorReference(head)
        clone_log_probs = self._evaluate_clone(rollout, restricted_evaluator)
        # The clone and the prior, both given that no such action is taken.
        log_ratios = clone_log_probs - prior.compute_log_probs(rollout, restricted_evaluator)
        is_cloned = to_tensor(find_kept_actions(rollout.batch, restricted, cloned, head))
        return prior.compute_log_probs(rollout, evaluator) + log_ratios * is_cloned

    def _evaluate_clone(self, rollout: Rollout, evaluator: ActionEvaluator) -> torch.Tensor:
        """The clone's log-probabilities; 0 in rows that start no step."""
        log_probs = torch.zeros(len(rollout.next_index), len(evaluator.action_indices))
        sequences = get_step_sequences(rollout, self.sequence_length)
        chunk_count = min(1 + sequences.size // _ROWS_PER_CHUNK, len(sequences))
        for rows in np.array_split(sequences, chunk_count):
            evaluation = evaluate_sequences(self.actor, rollout, evaluator, rows)
            log_probs[to_tensor(rows[rows >= 0])] = evaluation.log_probs
        return log_probs
