"""Behavioral cloning, with ML-Agents' settings and schedule."""

import numpy as np
import torch
from mlagents.trainers.settings import TrainerSettings

from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.algorithms.actor_forward import compute_sequence_outputs
from abcrl.policy.actor import Actor
from abcrl.policy.networks import apply_gradient_step, to_tensor
from abcrl.rollout.buffer import Rollout
from abcrl.rollout.sequences import get_step_sequences


class BehavioralCloning:
    def __init__(self, actor: Actor, settings: TrainerSettings, demonstrations: Rollout) -> None:
        self._actor, self._demonstrations = actor, demonstrations
        self._settings = cloning = settings.behavioral_cloning
        memory, hyperparameters = settings.network_settings.memory, settings.hyperparameters
        length = memory.sequence_length if memory else 1
        self._sequences = get_step_sequences(demonstrations, length)
        self._sequences_per_batch = max(
            1, (cloning.batch_size or hyperparameters.batch_size) // length
        )
        self._sequences_per_epoch = max(1, cloning.samples_per_update // length)
        self._epoch_count = cloning.num_epoch or hyperparameters.num_epoch
        self._learning_rate = hyperparameters.learning_rate * cloning.strength
        self._rng = np.random.default_rng(torch.initial_seed())
        self.optimizer = torch.optim.Adam(actor.parameters(), lr=self._learning_rate)

    def update(self, step: int) -> float:
        """Train at a learning rate that decays to 0 over `steps`. Returns the mean loss."""
        remaining = 1 - step / self._settings.steps if self._settings.steps else 1.0
        if remaining <= 0:
            return 0.0
        self.optimizer.param_groups[0]["lr"] = self._learning_rate * remaining
        losses, evaluator = [], ActionEvaluator(self._actor.action_head, self._demonstrations.batch)
        for _ in range(self._epoch_count):
            sequences = self._rng.permutation(self._sequences)
            if self._settings.samples_per_update:
                sequences = sequences[: self._sequences_per_epoch]
            for rows in np.array_split(
                sequences, max(1, len(sequences) // self._sequences_per_batch)
            ):
                loss = self._compute_loss(evaluator, rows)
                apply_gradient_step(self.optimizer, loss)
                losses.append(loss.item())
        return float(np.mean(losses))

    def _compute_loss(self, evaluator: ActionEvaluator, rows: np.ndarray) -> torch.Tensor:
        """The negative log-likelihood, but for Gaussian actions the expected squared error.

        `rows` [sequences, length] is padded with -1.
        """
        actor, action_head, steps = self._actor, self._actor.action_head, rows[rows >= 0]
        outputs = compute_sequence_outputs(actor, self._demonstrations, rows)
        terms = []
        if axes := action_head.unregularized_axes:
            gaussian_outputs = outputs.narrow(
                1, action_head.regularized_output_count, 2 * len(axes)
            )
            mean, log_sigma = gaussian_outputs.chunk(2, dim=1)
            expected = to_tensor(self._demonstrations.batch.sampled[steps][:, axes])
            terms.append((mean - expected).square() + torch.exp(2 * log_sigma))
        has_likelihood = to_tensor(~np.isin(evaluator.action_indices, axes))
        terms.append(-evaluator(outputs, steps).log_probs[:, has_likelihood])
        return torch.stack([term.mean() for term in terms if term.numel()]).sum()
