"""Fitting a reference policy to recordings by maximum likelihood."""

import copy

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress

from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.algorithms.actor_forward import evaluate_sequences
from abcrl.algorithms.reference_policy import ClonedReference
from abcrl.policy.actor import Actor
from abcrl.policy.networks import apply_gradient_step, gather_rows, update_normalization
from abcrl.rollout.buffer import Rollout
from abcrl.rollout.sequences import get_step_sequences

LEARNING_RATE, WEIGHT_DECAY, MAX_GRADIENT_NORM = 3e-3, 0.02, 1.0
BATCH_SIZE, CAMERA_BATCH_SIZE = 512, 64  # steps
MAX_BATCH_COUNT = 3000  # at the full learning rate
# A round ends with a validation. Within these bounds, it is two epochs.
MIN_BATCHES_PER_ROUND, MAX_BATCHES_PER_ROUND = 20, 150
# Training stops after this many rounds with no improvement, plus this share of those before them.
_STALLED_ROUND_COUNT, _STALLED_ROUND_SHARE = 3, 0.5
_FOLD_COUNT, _BLOCK_STEPS = 8, 100  # one block of consecutive steps in eight is held out
_MAX_VALIDATION_BATCHES = 16


def clone_policy(reference: ClonedReference, demonstrations: Rollout, description: str) -> None:
    """Train `reference.actor` until its likelihood on held-out steps stops rising.

    The learning rate then falls to 0 over as many rounds again, on all steps.
    `description` labels the progress bar.
    """
    actor, length = reference.actor, reference.sequence_length
    batch, rng = demonstrations.batch, np.random.default_rng(torch.initial_seed())
    update_normalization(actor, batch.obs, demonstrations.transition_start_rows)
    evaluator = ActionEvaluator(actor.action_head, batch)
    has_camera = any(values.ndim == 4 and values.size for values in batch.obs)
    batch_size = max(1, (CAMERA_BATCH_SIZE if has_camera else BATCH_SIZE) // length)
    all_sequences = get_step_sequences(demonstrations, length)
    training, validation = _split_sequences(all_sequences)
    validation = rng.permutation(validation)[: _MAX_VALIDATION_BATCHES * batch_size]
    validation_batches = np.array_split(validation, -(-len(validation) // batch_size))
    batch_count = np.clip(
        2 * len(training) // batch_size, MIN_BATCHES_PER_ROUND, MAX_BATCHES_PER_ROUND
    )

    def compute_loss(rows: np.ndarray) -> torch.Tensor:
        return -evaluate_sequences(actor, demonstrations, evaluator, rows).log_probs.sum(1).mean()

    parameters = [parameter for parameter in actor.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)

    def train_round(sequences: np.ndarray, learning_rate: float) -> None:
        optimizer.param_groups[0]["lr"] = learning_rate
        for rows in rng.choice(sequences, (batch_count, batch_size)):
            apply_gradient_step(optimizer, compute_loss(rows), MAX_GRADIENT_NORM)

    @torch.no_grad()
    def compute_validation_loss() -> float:
        return float(np.mean([compute_loss(rows).item() for rows in validation_batches]))

    with Progress(console=Console(stderr=True), transient=True) as progress:
        max_round_count = MAX_BATCH_COUNT // int(batch_count)
        task = progress.add_task(description, total=2 * max_round_count)
        best_loss, best_round, best_weights = np.inf, 0, copy.deepcopy(actor.state_dict())
        for index in range(1, max_round_count + 1):
            train_round(training, LEARNING_RATE)
            if (loss := compute_validation_loss()) < best_loss:
                best_loss, best_round, best_weights = loss, index, copy.deepcopy(actor.state_dict())
            elif index >= best_round * (1 + _STALLED_ROUND_SHARE) + _STALLED_ROUND_COUNT:
                break
            progress.advance(task)
        actor.load_state_dict(best_weights)
        # The noise of a high rate widens every distribution, which would make the clone tremble.
        progress.update(task, completed=index, total=index + best_round)
        for remaining_count in range(best_round, 0, -1):
            train_round(all_sequences, LEARNING_RATE * (remaining_count / (best_round + 1)) ** 2)
            progress.advance(task)
    _remove_constant_inputs(actor, demonstrations)


def _split_sequences(sequences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The training and the validation sequences. A single sequence is in both."""
    block_length = max(1, min(_BLOCK_STEPS // sequences.shape[1], len(sequences) // _FOLD_COUNT))
    is_validation = np.arange(len(sequences)) // block_length % _FOLD_COUNT == 1
    return sequences[~is_validation], sequences[is_validation] if len(sequences) > 1 else sequences


@torch.no_grad()
def _remove_constant_inputs(actor: Actor, demonstrations: Rollout) -> None:
    """An input that never varies in the recordings says nothing, but it may vary in the game."""
    steps = demonstrations.transition_start_rows
    ranges = [
        actor.encode_observations(gather_rows(demonstrations.batch.obs, rows)).aminmax(dim=0)
        for rows in np.array_split(steps, 1 + len(steps) // BATCH_SIZE)
    ]
    lows, highs = map(torch.stack, zip(*ranges, strict=True))
    actor.fold_inputs(highs.amax(0) - lows.amin(0) < 1e-6, lows[0])
