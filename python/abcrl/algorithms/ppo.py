"""PPO (Schulman et al., 2017) as in ML-Agents. With a `GroupCritic`, this is MA-POCA."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.algorithms.actor_forward import remove_padding
from abcrl.algorithms.learner import Learner
from abcrl.algorithms.returns import compute_returns, extend_cut_traces
from abcrl.policy.image_encoding import needs_both_cores
from abcrl.policy.networks import apply_gradient_step, gather_rows, to_tensor
from abcrl.rollout.buffer import Rollout
from abcrl.rollout.sequences import Sequences, split_into_sequences


class _UpdateData(NamedTuple):
    """The data that is constant over the epochs of one update."""

    rollout: Rollout
    groupmates: np.ndarray  # [rows, max groupmates]
    evaluator: ActionEvaluator
    old_log_probs: torch.Tensor  # [rows, actions]
    advantages: np.ndarray  # [rows, actions], or [rows, 1] if all actions share one
    value_targets: np.ndarray  # [rows, heads]
    epsilon: float  # the clip range
    beta: float  # the entropy coefficient


class Ppo(Learner):
    def train_on_rollout(
        self, rollout: Rollout, evaluator: ActionEvaluator, old_log_probs: torch.Tensor, step: int
    ) -> None:
        sequences = split_into_sequences(rollout, self.sequence_length, self.settings.time_horizon)
        data = self._prepare_update(rollout, evaluator, old_log_probs, sequences, step)
        minibatches = self._sample_minibatches(sequences)
        train_critic = partial(self._train_critic, data, minibatches)
        if self.has_shared_critic:
            self._train_actor(data, minibatches)
        elif needs_both_cores(rollout.batch.obs, self.hyperparameters.batch_size):
            self._train_actor(data, minibatches)
            self.submit_update(train_critic)  # acting does not use the critic, so the game resumes
        else:  # one core each: concurrently with the game, a small critic would contend for the GIL
            self.submit_update(train_critic)
            self._train_actor(data, minibatches)
            self.wait_for_update()

    def _prepare_update(
        self,
        rollout: Rollout,
        evaluator: ActionEvaluator,
        old_log_probs: torch.Tensor,
        sequences: Sequences,
        step: int,
    ) -> _UpdateData:
        """Compute the returns and advantages (GAE) of every head, and combine the advantages."""
        batch, next_index, steps = rollout.batch, rollout.next_index, rollout.transition_start_rows
        groupmates = self.critic.find_groupmates(batch)
        rewards, discounts = self.compute_rewards_and_discounts(
            rollout, groupmates, self.compute_divergence(rollout, evaluator, old_log_probs)
        )
        self.update_cost_scales(rewards, discounts, steps)
        outputs = self._run_critic(rollout, groupmates, sequences)
        estimates = self.value_normalizer.denormalize_outputs(outputs, batch.episode_step)
        values, baselines = estimates[0], estimates[-1]  # these differ only in MA-POCA
        is_within_horizon = batch.episode_step[next_index] % self.settings.time_horizon != 0
        lambd = self.hyperparameters.lambd
        if self.value_normalizer.is_enabled:
            rewards = extend_cut_traces(
                rewards, discounts, values, next_index, lambd, ~is_within_horizon
            )
        # GAE is V-trace with ρ = 1 and c = λ. At a time_horizon boundary, λ = 0 bootstraps from V.
        lambdas = np.float32(lambd) * is_within_horizon
        returns = compute_returns(
            rewards, discounts, values, next_index, rho=np.ones_like(lambdas), c=lambdas
        )
        step_advantages = self.combine_advantages(
            batch.conditioning[steps], (returns - baselines)[steps], evaluator.action_indices
        )
        # Maps each row to its index in `steps`. Rows that start no transition are never sampled.
        step_index = np.cumsum(next_index >= 0) - 1
        advantages = step_advantages[step_index]
        self.update_value_normalizer(returns[steps], values[steps], batch.episode_step[steps])
        targets = self.value_normalizer.normalize_returns(returns, batch.episode_step)
        for name, estimate in zip(("Value", "Baseline"), estimates, strict=False):
            output = self.value_normalizer.normalize_returns(estimate, batch.episode_step)
            loss = self.compute_value_loss(*gather_rows([output, targets], steps))
            self.stats[f"Losses/{name} Loss"].append(loss.item())
        epsilon = self.get_scheduled_value("epsilon", 0.1, step)
        beta = self.get_scheduled_value("beta", 1e-5, step)
        return _UpdateData(
            rollout,
            groupmates,
            evaluator,
            old_log_probs,
            advantages,
            targets,
            epsilon,
            beta,
        )

    @torch.no_grad()
    def _run_critic(
        self, rollout: Rollout, groupmates: np.ndarray, sequences: Sequences
    ) -> np.ndarray:
        """The critic's outputs [value and baseline, rows, heads]. Fills `rollout.critic_memory`."""
        row_count, head_count = len(groupmates), len(self.critic.get_value_heads())
        outputs = np.empty((len(self.critic.loss_weights), row_count, head_count), np.float32)
        # Batch sequences of equal length; with an LSTM, in order of depth, to carry its state.
        keys = sequences.depths * (self.critic.memory_size > 0) * row_count + sequences.lengths
        for key in np.unique(keys):
            indices = np.flatnonzero(keys == key)
            length = sequences.lengths[indices[0]]
            chunk_count = 1 + len(indices) * length // self.hyperparameters.batch_size
            for chunk in np.array_split(indices, min(chunk_count, len(indices))):
                rows, next_rows = sequences.rows[chunk, :length], sequences.bootstrap_index[chunk]
                memory = to_tensor(rollout.critic_memory[rows[:, 0]])[None]
                output, memory = self.critic.estimate_values(rollout, groupmates, rows, memory)
                outputs[:, rows.ravel()] = output.cpu().numpy()
                has_next = next_rows >= 0
                rollout.critic_memory[next_rows[has_next]] = memory[0].cpu().numpy()[has_next]
        return outputs

    def _sample_minibatches(self, sequences: Sequences) -> list[np.ndarray]:
        """The rows [sequences, length] of every minibatch of every epoch."""
        rows = sequences.rows[sequences.bootstrap_index >= 0]
        size = min(max(1, self.hyperparameters.batch_size // rows.shape[1]), len(rows))
        return [
            rows[indices]
            for _ in range(self.epoch_count)
            for indices in self.rng.permutation(len(rows))[len(rows) % size :].reshape(-1, size)
        ]

    def _train_actor(self, data: _UpdateData, minibatches: list[np.ndarray]) -> None:
        for rows in minibatches:
            steps = rows[rows >= 0]
            hidden = remove_padding(self.recompute_hidden(data.rollout, rows), rows)
            loss = self._compute_policy_loss(data, steps, hidden)
            if self.has_shared_critic:
                outputs = self.critic.apply_value_heads(hidden)
                loss = loss + self._compute_critic_loss(data, steps, [outputs])
            apply_gradient_step(self.optimizers[0], loss)
            self.update_reward_providers(data.rollout, steps)

    def _train_critic(self, data: _UpdateData, minibatches: list[np.ndarray]) -> None:
        rollout = data.rollout
        for rows in minibatches:
            memory = to_tensor(rollout.critic_memory[rows[:, 0]])[None]
            padded, _ = self.critic.estimate_values(rollout, data.groupmates, rows, memory)
            outputs = [remove_padding(output, rows) for output in padded]
            loss = self._compute_critic_loss(data, rows[rows >= 0], outputs)
            apply_gradient_step(self.optimizers[1], loss)

    def _compute_policy_loss(
        self, data: _UpdateData, steps: np.ndarray, hidden: torch.Tensor
    ) -> torch.Tensor:
        """The clipped surrogate loss per action, minus the entropy bonus."""
        outputs = self.actor.apply_output_layer(hidden)
        log_probs, entropies = data.evaluator(outputs, steps)
        ratios = (log_probs - data.old_log_probs[to_tensor(steps)]).exp()
        advantages = to_tensor(data.advantages[steps])
        clipped_ratios = ratios.clamp(1 - data.epsilon, 1 + data.epsilon)
        loss = -torch.minimum(ratios * advantages, clipped_ratios * advantages).mean()
        entropy = entropies.mean()
        self.stats["Losses/Policy Loss"].append(loss.item())
        self.stats["Policy/Entropy"].append(entropy.item())
        return loss - data.beta * entropy

    def _compute_critic_loss(
        self, data: _UpdateData, steps: np.ndarray, outputs: list[torch.Tensor]
    ) -> torch.Tensor:
        """`outputs` holds the values [steps, heads] and, in MA-POCA, the baselines."""
        targets = to_tensor(data.value_targets[steps])
        losses = [self.compute_value_loss(output, targets) for output in outputs]
        weights = self.critic.loss_weights
        weighted = [weight * loss for weight, loss in zip(weights, losses, strict=True)]
        return sum(weighted[1:], weighted[0])
