"""IMPALA's learner (Espeholt et al., 2018), which corrects for acting with stale weights."""

import numpy as np
import torch

from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.algorithms.learner import Learner
from abcrl.algorithms.returns import compute_returns, extend_cut_traces
from abcrl.policy.networks import apply_gradient_step, to_tensor
from abcrl.rollout.buffer import Rollout
from abcrl.rollout.sequences import split_into_sequences

_MAX_GRADIENT_NORM = 1.0


def compute_vtrace(
    rewards: np.ndarray,
    discounts: np.ndarray,
    values: np.ndarray,
    next_index: np.ndarray,
    ratios: np.ndarray,
    rho_bar: float,
    c_bar: float,
    lambd: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The targets v (Equation 1) and the policy's advantages ρ·(r + γ·v' - V) (section 4.2).

    `ratios` [rows] are the importance weights π/μ; other shapes are as in `compute_returns`. The
    advantage uses `lambd`·v' + (1 - `lambd`)·V' for v', so that on policy it equals GAE.
    """
    rho, c = np.minimum(ratios, rho_bar), lambd * np.minimum(ratios, c_bar)
    returns = compute_returns(rewards, discounts, values, next_index, rho, c)
    next_values = (lambd * returns + (1 - lambd) * values)[next_index]
    return returns, rho[:, None] * (rewards + discounts * next_values - values)


def compute_centered_vtrace(
    rewards: np.ndarray,
    discounts: np.ndarray,
    values: np.ndarray,
    next_index: np.ndarray,
    ratios: np.ndarray,
    rho_bar: float,
    c_bar: float,
    lambd: float,
) -> tuple[np.ndarray, np.ndarray]:
    """`compute_vtrace` with `extend_cut_traces`, and no importance weights on the mean TD error.

    That error does not depend on the action. Weighted by ρ, it would mask the actions' effects
    until the values had caught up with a constant reward.
    """
    mean_error = (rewards + discounts * values[next_index] - values)[next_index >= 0].mean(axis=0)
    returns, advantages = compute_vtrace(
        rewards - mean_error, discounts, values, next_index, ratios, rho_bar, c_bar, lambd
    )
    tails = extend_cut_traces(rewards, discounts, values, next_index, lambd) - rewards
    ones = np.ones_like(ratios)
    offsets = compute_returns(
        mean_error + tails, discounts, np.zeros_like(values), next_index, ones, lambd * ones
    )
    return returns + offsets, advantages + offsets


class Vtrace(Learner):
    # Policy and values share a network, so the ratio of their losses must not depend on the units.
    uses_raw_values = False

    def train_on_rollout(
        self, rollout: Rollout, evaluator: ActionEvaluator, old_log_probs: torch.Tensor, step: int
    ) -> None:
        horizon, memory = self.settings.time_horizon, self.settings.network_settings.memory
        length = min(memory.sequence_length, horizon) if memory else horizon
        sequences = split_into_sequences(rollout, length, horizon)
        # An unroll is a sequence followed by its bootstrap row.
        unrolls = np.pad(sequences.rows, ((0, 0), (0, 1)), constant_values=-1)
        unrolls[np.arange(len(unrolls)), sequences.lengths] = sequences.bootstrap_index
        unrolls = unrolls[sequences.bootstrap_index >= 0]
        groupmates = self.critic.find_groupmates(rollout.batch)
        rewards, discounts = self.compute_rewards_and_discounts(
            rollout, groupmates, self.compute_divergence(rollout, evaluator, old_log_probs)
        )
        self.update_cost_scales(rewards, discounts, rollout.transition_start_rows)
        beta = self.get_scheduled_value("beta", 1e-5, step)
        minibatch_count = max(
            1, len(rollout.transition_start_rows) // self.hyperparameters.batch_size
        )
        for _ in range(self.epoch_count):
            shuffled = self.rng.permutation(unrolls)
            for minibatch in np.array_split(shuffled, min(minibatch_count, len(unrolls))):
                self._train_on_unrolls(
                    rollout, evaluator, old_log_probs, minibatch, rewards, discounts, beta
                )

    def _train_on_unrolls(
        self,
        rollout: Rollout,
        evaluator: ActionEvaluator,
        old_log_probs: torch.Tensor,
        unrolls: np.ndarray,
        rewards: np.ndarray,
        discounts: np.ndarray,
        beta: float,
    ) -> None:
        """Take one gradient step on `unrolls` [unrolls, length + 1], row indices padded with -1."""
        hyperparameters = self.hyperparameters
        is_valid = unrolls >= 0
        rows = unrolls[is_valid]
        # `steps` and `next_index` index into `rows`.
        steps = np.flatnonzero(np.pad(is_valid[:, 1:], ((0, 0), (0, 1)))[is_valid])
        next_index = np.full(len(rows), -1)
        next_index[steps] = steps + 1
        if self.actor.memory_size:
            hidden = self.recompute_hidden(rollout, unrolls)[to_tensor(is_valid.ravel())]
        else:
            hidden = self.recompute_hidden(rollout, rows[:, None])

        outputs = self.critic.apply_value_heads(hidden).detach().cpu().numpy()
        episode_step = rollout.batch.episode_step[rows]
        values = self.value_normalizer.denormalize_outputs(outputs, episode_step)
        hidden = hidden[to_tensor(steps)]
        actor_outputs = self.actor.apply_output_layer(hidden)
        log_probs, entropies = evaluator(actor_outputs, rows[steps])
        log_ratios = (log_probs.detach() - old_log_probs[to_tensor(rows[steps])]).sum(1)
        ratios = np.ones(len(rows), np.float32)
        ratios[steps] = log_ratios.exp().cpu().numpy()
        rewards, discounts = rewards[rows], discounts[rows]
        returns, head_advantages = compute_centered_vtrace(
            rewards, discounts, values, next_index, ratios,
            hyperparameters.rho_bar, hyperparameters.c_bar, hyperparameters.lambd,
        )  # fmt: skip

        combined = self.combine_advantages(
            rollout.batch.conditioning[rows[steps]],
            head_advantages[steps],
            evaluator.action_indices,
        )
        advantages = to_tensor(combined)
        self.update_value_normalizer(returns[steps], values[steps], episode_step[steps])
        targets = to_tensor(self.value_normalizer.normalize_returns(returns, episode_step)[steps])
        policy_loss, entropy = -(log_probs * advantages).sum(1).mean(), entropies.mean()
        value_loss = self.compute_value_loss(self.critic.apply_value_heads(hidden), targets)
        loss = policy_loss - beta * entropy
        # The square root normalizes the value errors in the gradient, as the advantages are.
        loss = loss + (value_loss + 1e-8).sqrt()
        apply_gradient_step(self.optimizers[0], loss, _MAX_GRADIENT_NORM)
        self.update_reward_providers(rollout, rows[steps])
        self.stats["Losses/Policy Loss"].append(policy_loss.item())
        self.stats["Losses/Value Loss"].append(value_loss.item())
        self.stats["Policy/Entropy"].append(entropy.item())
        self.stats["Policy/Importance Weight"].append(np.minimum(ratios[steps], 1).mean())
