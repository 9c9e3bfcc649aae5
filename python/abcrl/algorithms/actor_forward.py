"""The actor's forward pass over recorded steps, with the delays and lapses that they had."""

import numpy as np
import torch

from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.policy.actor import Actor
from abcrl.policy.distribution import ActionEvaluation
from abcrl.policy.networks import gather_rows, to_tensor
from abcrl.rollout.buffer import Rollout
from abcrl.specs.conditioning import ConditioningSpec


def recompute_hidden(
    actor: Actor, rollout: Rollout, rows: np.ndarray, memory: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The last hidden layer for `rows` [sequences, length], and the LSTM's memory after them."""
    batch, flat_rows = rollout.batch, rows.ravel()
    conditioning, history = gather_rows([batch.conditioning, batch.action_history], flat_rows)
    if handicap := actor.action_head.handicap:
        # A lapse holds the encoding of an earlier decision, which may have had another skill.
        lapse_steps = batch.lapse_steps[flat_rows].sum(axis=1, dtype=np.int64)
        held_rows = _get_earlier_rows(rollout, flat_rows, lapse_steps)
        skill = to_tensor(ConditioningSpec.get_skill(batch.conditioning[held_rows]))
        delays = handicap.compute_delay(skill).long().cpu().numpy()
        observed_rows = _get_earlier_rows(rollout, held_rows, delays)
        encoding = actor.encode_observations(gather_rows(batch.obs, observed_rows))
        encoding = encoding * to_tensor(observed_rows >= 0)[:, None]
    else:
        encoding = actor.encode_observations(gather_rows(batch.obs, flat_rows))
    return actor.forward_body(encoding, conditioning, history, memory, rows.shape[1])


def compute_sequence_outputs(
    actor: Actor, rollout: Rollout, rows: np.ndarray, memory: np.ndarray | None = None
) -> torch.Tensor:
    """The output layer on `rows` [sequences, length], without the padding rows, which are -1.

    `memory` [sequences, size] is the LSTM's state before each sequence, and defaults to zeros.
    """
    memory = np.zeros((len(rows), actor.memory_size), np.float32) if memory is None else memory
    hidden, _ = recompute_hidden(actor, rollout, rows, to_tensor(memory)[None])
    return actor.apply_output_layer(remove_padding(hidden, rows))


def evaluate_sequences(
    actor: Actor,
    rollout: Rollout,
    evaluator: ActionEvaluator,
    rows: np.ndarray,
    memory: np.ndarray | None = None,
) -> ActionEvaluation:
    """Evaluate the recorded actions at `compute_sequence_outputs`."""
    return evaluator(compute_sequence_outputs(actor, rollout, rows, memory), rows[rows >= 0])


def remove_padding(values: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
    return values if rows.shape[1] == 1 else values[to_tensor(rows.ravel() >= 0)]


def _get_earlier_rows(rollout: Rollout, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The row `offsets` decisions before each of `rows`, or -1 if that is before its episode."""
    return rollout.get_history_indices(rows, 1 + offsets.max())[np.arange(len(rows)), offsets]
