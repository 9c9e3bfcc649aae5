"""What PPO and V-trace share: the networks, every value head's rewards, and the schedules."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from mlagents.trainers.settings import ScheduleType, TrainerSettings
from mlagents_envs.base_env import BehaviorSpec

from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.algorithms.actor_forward import evaluate_sequences, recompute_hidden
from abcrl.algorithms.behavioral_cloning import BehavioralCloning
from abcrl.algorithms.critics import Critic, SharedCritic
from abcrl.algorithms.discriminator import SEQUENCE_LENGTH, Discriminator
from abcrl.algorithms.learning_rate import AdaptiveLearningRate
from abcrl.algorithms.reference_policy import ClonedReference, PriorReference
from abcrl.algorithms.reward_providers import (
    DemonstrationLoader,
    ProviderBatch,
    build_reward_providers,
)
from abcrl.algorithms.step_rewards import (
    center_by_dial_level,
    find_nonterminal_steps,
    sum_over_group,
)
from abcrl.algorithms.value_normalizer import ValueNormalizer
from abcrl.config.trainers import LearningRateSchedule, get_learning_rate_schedule
from abcrl.penalties.advantage_penalty import DISCRIMINATOR_COST, KL_COST, AdvantagePenalty
from abcrl.penalties.penalty_method import PenaltyMethod
from abcrl.policy.action_head import ActionHead
from abcrl.policy.actor import Actor
from abcrl.policy.networks import (
    prepare_network,
    to_tensor,
    update_normalization,
    use_training_device,
)
from abcrl.policy.parallel import wait_for_future
from abcrl.rollout.buffer import Rollout
from abcrl.rollout.sequences import get_step_sequences

COST_GAMMA = 0.9  # a cost occurs within a few steps of the action that causes it
COST_HEAD_WEIGHT = 0.03  # in the value loss, so that the critic's features fit the rewards first
_FINAL_LEARNING_RATE = 1e-10  # as in ML-Agents
_KL_SAMPLE_SHARE, _MIN_KL_SAMPLE_STEPS = 0.1, 128  # of the steps, on which an update is measured


class Learner(ABC):
    """The base class of the algorithms.

    The critic has a value head per reward signal and then, under the default method, one per cost.
    """

    uses_raw_values = True  # under a reward penalty, heads output reward units, as in ML-Agents

    def __init__(
        self,
        spec: BehaviorSpec,
        settings: TrainerSettings,
        penalty_method: PenaltyMethod,
        action_head: ActionHead,
        is_conditioned: bool,
        load_demonstrations: DemonstrationLoader,
        critic_class: type[Critic],
        persona_steps: Rollout | None = None,
    ) -> None:
        """`is_conditioned` adds the conditioning and the action history to the networks' inputs.

        `persona_steps` are the recordings that the discriminator compares the policy with.
        """
        memory = settings.network_settings.memory
        self.sequence_length = memory.sequence_length if memory else 1
        self.settings, self.hyperparameters = settings, settings.hyperparameters
        self.penalty_method, self.action_head = penalty_method, action_head
        penalty = penalty_method if isinstance(penalty_method, AdvantagePenalty) else None
        self._advantage_penalty = penalty
        self._policy_cost_names = penalty.policy_cost_names if penalty else []
        self.reward_providers = build_reward_providers(
            spec, settings.reward_signals, load_demonstrations
        )
        cost_names = [*penalty_method.feature_cost_names, *self._policy_cost_names]
        cost_heads = [get_cost_head_name(name) for name in cost_names]
        head_names, signal_count = [*self.reward_providers, *cost_heads], len(self.reward_providers)

        self.has_shared_critic = critic_class is SharedCritic
        actor_heads = head_names if self.has_shared_critic else []
        self.actor = prepare_network(
            Actor(spec, settings.network_settings, action_head, is_conditioned, actor_heads)
        )
        self.critic = critic_class(self.actor, spec, settings.network_settings, head_names)
        self.networks = [self.actor, *([] if self.has_shared_critic else [self.critic.network])]
        self.optimizers = [_make_optimizer(network) for network in self.networks]
        self.value_normalizer = ValueNormalizer(
            head_names, is_enabled=penalty is not None or not self.uses_raw_values
        )
        self._head_loss_weights = torch.tensor(
            [1 / signal_count] * signal_count + [COST_HEAD_WEIGHT] * len(cost_heads)
        )
        for head in self.critic.get_value_heads()[signal_count:]:
            torch.nn.init.zeros_(head.weight)  # a random head's errors would exceed a rare cost

        self.rng = np.random.default_rng(torch.initial_seed())
        self.discriminator = None
        if persona_steps and DISCRIMINATOR_COST in self._policy_cost_names:
            self.discriminator = Discriminator(action_head, persona_steps, self.rng)
        self.reference: PriorReference | ClonedReference = PriorReference(action_head)
        self._schedule = get_learning_rate_schedule(self.hyperparameters)
        self.adaptive_rate = AdaptiveLearningRate(
            self.hyperparameters.learning_rate, is_imitating=bool(persona_steps)
        )
        self.history_length = max(
            action_head.max_delay + action_head.lapse_length,
            SEQUENCE_LENGTH - 1 if self.discriminator else 0,
        )
        cloning = settings.behavioral_cloning
        self._cloning = cloning and BehavioralCloning(
            self.actor, settings, load_demonstrations(cloning.demo_path)
        )
        self.stats: dict[str, list[float]] = defaultdict(list)
        self._executor = ThreadPoolExecutor(1)
        self._pending_update: Future[None] | None = None

    def update(self, rollout: Rollout, step: int) -> dict[str, float]:
        """Train on `rollout` at global step `step`, and return statistics by TensorBoard tag."""
        self.wait_for_update()
        self.stats.clear()
        self._set_learning_rate(step)
        if self._advantage_penalty:
            self._advantage_penalty.record_progress(step, self.settings.max_steps)
        for network in self.networks:
            update_normalization(network, rollout.batch.obs, rollout.transition_start_rows)
        evaluator, outputs = (
            ActionEvaluator(self.action_head, rollout.batch),
            rollout.batch.actor_outputs,
        )
        old_log_probs = evaluator(to_tensor(outputs), np.arange(len(outputs))).log_probs
        self.train_on_rollout(rollout, evaluator, old_log_probs, step)
        if self._schedule is LearningRateSchedule.ADAPTIVE:
            kl_divergence = self.measure_update(rollout, evaluator, old_log_probs)
            self.stats["Policy/Update KL"].append(kl_divergence)
            step_count = len(rollout.transition_start_rows)
            self.adaptive_rate.update_factor(
                kl_divergence, step_count, self._get_remaining_fraction(step)
            )
        if self._cloning:
            self.stats["Losses/Pretraining Loss"].append(self._cloning.update(step))
        return {name: float(np.mean(values)) for name, values in self.stats.items()}

    @property
    def epoch_count(self) -> int:
        is_adaptive = self._schedule is LearningRateSchedule.ADAPTIVE
        return round(
            self.hyperparameters.num_epoch * (self.adaptive_rate.epoch_factor if is_adaptive else 1)
        )

    @abstractmethod
    def train_on_rollout(
        self, rollout: Rollout, evaluator: ActionEvaluator, old_log_probs: torch.Tensor, step: int
    ) -> None:
        """Take one update's gradient steps. The acting policy had `old_log_probs`."""

    @torch.no_grad()
    def measure_update(
        self, rollout: Rollout, evaluator: ActionEvaluator, old_log_probs: torch.Tensor
    ) -> float:
        """The KL divergence per action of the actor from the acting policy, on some steps."""
        sequences = get_step_sequences(rollout, self.sequence_length)
        count = max(_KL_SAMPLE_SHARE * len(sequences), _MIN_KL_SAMPLE_STEPS / self.sequence_length)
        rows = self.rng.permutation(sequences)[: math.ceil(count)]
        memory = rollout.batch.lstm_state[rows[:, 0]]
        log_probs, _ = evaluate_sequences(self.actor, rollout, evaluator, rows, memory)
        log_ratios = log_probs - old_log_probs[to_tensor(rows[rows >= 0])]
        # ½·log² estimates the divergence. Huber's tails keep one rare action from dominating it.
        return torch.nn.functional.huber_loss(log_ratios, 0 * log_ratios).item()

    def compute_divergence(
        self, rollout: Rollout, evaluator: ActionEvaluator, old_log_probs: torch.Tensor
    ) -> np.ndarray:
        """log π - log π_ref [rows] of the regularized actions. Its mean is KL(π ‖ π_ref)."""
        if KL_COST not in self._policy_cost_names:
            return np.zeros(len(old_log_probs), np.float32)
        log_ratios = old_log_probs - self.reference.compute_log_probs(rollout, evaluator)
        return log_ratios[:, : self.action_head.regularized_action_count].sum(1).cpu().numpy()

    def submit_update(self, train: Callable[[], None]) -> None:
        """Run `train` in a background thread. The next update or checkpoint waits for it."""

        def run_on_device() -> None:
            with use_training_device():
                train()

        self._pending_update = self._executor.submit(run_on_device)

    def wait_for_update(self) -> None:
        if self._pending_update:
            wait_for_future(self._pending_update)

    def get_modules(self) -> dict[str, Any]:
        """The modules that `--initialize-from` loads, by their keys in ML-Agents' checkpoints."""
        self.wait_for_update()
        modules = {"Policy": self.actor, "Optimizer:critic": self.critic.network}
        for provider in self.reward_providers.values():
            modules |= provider.get_modules()
        return modules | ({"Judge": self.discriminator.network} if self.discriminator else {})

    def get_optimizers(self) -> dict[str, torch.optim.Optimizer]:
        """The optimizers, which only `--resume` loads, by their checkpoint keys."""
        self.wait_for_update()
        modules = {**self.reward_providers, "cloning": self._cloning, "judge": self.discriminator}
        optimizers = dict(zip(("actor", "critic"), self.optimizers, strict=False))
        return optimizers | {
            name: module.optimizer
            for name, module in modules.items()
            if hasattr(module, "optimizer")
        }

    def get_scheduled_value(self, name: str, final_value: float, step: int) -> float:
        """Hyperparameter `name` at `step`, also logged. A linear schedule ends at `final_value`."""
        value = getattr(self.hyperparameters, name)
        if getattr(self.hyperparameters, f"{name}_schedule") is ScheduleType.LINEAR:
            value = self._decay_linearly(value, final_value, step)
        self.stats[f"Policy/{name.replace('_', ' ').title()}"].append(value)
        return value

    def compute_rewards_and_discounts(
        self, rollout: Rollout, groupmates: np.ndarray, kl_divergence: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Every head's reward and discount [rows, heads], for the step that starts at the row.

        `groupmates` is as from `find_groupmates`, and `kl_divergence` [rows] is from
        `compute_divergence`.
        """
        batch, next_index, providers = rollout.batch, rollout.next_index, self.reward_providers
        is_nonterminal = find_nonterminal_steps(rollout, groupmates)
        extrinsic = sum_over_group(batch.reward[next_index], rollout, groupmates)
        extrinsic = extrinsic + batch.group_reward[next_index]
        signals = {
            name: extrinsic if name == "extrinsic" else self._evaluate_provider(name, rollout)
            for name in providers
        }
        main_signal = "extrinsic" if "extrinsic" in providers else next(iter(providers))
        penalty = sum_over_group(rollout.reward_penalty[next_index], rollout, groupmates)
        signals[main_signal] = signals[main_signal] - penalty
        rewards = [signals[name] * provider.strength for name, provider in providers.items()]
        discounts = [
            provider.gamma * (is_nonterminal | provider.ignore_done)
            for provider in providers.values()
        ]

        method, main_discounts = self.penalty_method, discounts[list(providers).index(main_signal)]
        for name, costs in self._compute_costs(rollout, kl_divergence).items():
            is_episode_total = (
                name in method.bands and method.feature_extractor.features[name].is_episode_total
            )
            if is_episode_total:
                rewards.append(sum_over_group(costs, rollout, groupmates))
                discounts.append(main_discounts)
            else:
                centered_costs = center_by_dial_level(costs, rollout)
                rewards.append(sum_over_group(centered_costs, rollout, groupmates))
                discounts.append(COST_GAMMA * is_nonterminal)
        return np.stack(rewards, 1).astype(np.float32), np.stack(discounts, 1).astype(np.float32)

    def update_cost_scales(
        self, rewards: np.ndarray, discounts: np.ndarray, steps: np.ndarray
    ) -> None:
        """Pass the costs' columns of `rewards` and `discounts` [rows, heads] to the penalty."""
        if self._advantage_penalty:
            costs = np.s_[steps, len(self.reward_providers) :]
            self._advantage_penalty.update_cost_scales(rewards[costs], discounts[costs])

    def combine_advantages(
        self, conditioning: np.ndarray, head_advantages: np.ndarray, action_indices: list[int]
    ) -> np.ndarray:
        """The policy's advantages [steps, actions or 1], from `head_advantages` [steps, heads].

        As in ML-Agents, the reward signals' advantages are averaged and normalized. The default
        method then subtracts the costs' advantages. `action_indices` is `ActionEvaluator`'s.
        """
        signal_count, penalty = len(self.reward_providers), self._advantage_penalty
        reward = head_advantages[:, :signal_count].mean(axis=1, keepdims=True)
        normalized = (reward - reward.mean()) / (reward.std() + 1e-10)
        if not penalty or head_advantages.shape[1] == signal_count:
            return normalized
        penalty.record_reward_std(float(reward.std()))
        regularized_count = self.action_head.regularized_action_count
        return penalty.penalize_advantages(
            normalized,
            head_advantages[:, signal_count:],
            conditioning,
            penalty.build_cost_action_mask(action_indices, regularized_count),
        )

    def update_value_normalizer(
        self, returns: np.ndarray, values: np.ndarray, episode_step: np.ndarray
    ) -> None:
        """Fit and log `returns` [steps, heads]. Earlier outputs of the heads become invalid."""
        providers = self.reward_providers.values()
        for provider, value in zip(providers, returns.mean(0), strict=False):
            self.stats[f"Policy/{provider.name.capitalize()} Value Estimate"].append(value)
        heads = self.critic.get_value_heads()
        self.value_normalizer.update_statistics(returns, values, episode_step, heads)

    def compute_value_loss(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """The heads' weighted mean squared error. Both arguments are [rows, heads]."""
        return ((outputs - targets).square() @ self._head_loss_weights).mean()

    def recompute_hidden(self, rollout: Rollout, rows: np.ndarray) -> torch.Tensor:
        """The actor body's output on `rows` [sequences, length], from the recorded LSTM state."""
        memory = to_tensor(rollout.batch.lstm_state[rows[:, 0]])[None]
        return recompute_hidden(self.actor, rollout, rows, memory)[0]

    def update_reward_providers(self, rollout: Rollout, rows: np.ndarray) -> None:
        for name, provider in self.reward_providers.items():
            if name != "extrinsic":
                for tag, value in provider.update(ProviderBatch(rollout, rows)).items():
                    self.stats[tag].append(float(value))

    def _get_remaining_fraction(self, step: int) -> float:
        return max(0.0, 1 - step / self.settings.max_steps)

    def _decay_linearly(self, value: float, final_value: float, step: int) -> float:
        return final_value + (value - final_value) * self._get_remaining_fraction(step)

    def _set_learning_rate(self, step: int) -> None:
        rate = self.hyperparameters.learning_rate
        if self._schedule is LearningRateSchedule.ADAPTIVE:
            rate *= self.adaptive_rate.rate_factor
        if self._schedule is not LearningRateSchedule.CONSTANT:
            rate = self._decay_linearly(rate, _FINAL_LEARNING_RATE, step)
        self.stats["Policy/Learning Rate"].append(rate)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = rate

    def _compute_costs(self, rollout: Rollout, kl_divergence: np.ndarray) -> dict[str, np.ndarray]:
        """Every cost [rows] of the step that starts at the row, in the order of the heads."""
        names = self.penalty_method.feature_cost_names
        costs = dict(zip(names, rollout.costs[rollout.next_index].T, strict=True))
        if KL_COST in self._policy_cost_names:
            costs[KL_COST] = kl_divergence
        if self.discriminator:
            costs[DISCRIMINATOR_COST], accuracy = self.discriminator.update_and_compute_costs(
                rollout
            )
            self.stats["Policy/Judge Accuracy"].append(accuracy)
        for name in self._policy_cost_names:
            self.stats[f"Costs/{name}"].append(costs[name][rollout.transition_start_rows].mean())
        return costs

    def _evaluate_provider(self, name: str, rollout: Rollout) -> np.ndarray:
        """The intrinsic reward [rows] of signal `name`, before its `strength` is applied."""
        provider, steps = self.reward_providers[name], rollout.transition_start_rows
        rewards = np.zeros(len(rollout.next_index), np.float32)
        for rows in np.array_split(steps, max(1, len(steps) // self.hyperparameters.batch_size)):
            rewards[rows] = provider.evaluate(ProviderBatch(rollout, rows))
        mean = rewards[steps].mean() * provider.strength
        self.stats[f"Policy/{provider.name.capitalize()} Reward per Decision"].append(mean)
        return rewards


def get_cost_head_name(cost_name: str) -> str:
    """The value head's checkpoint key. A PyTorch module's name cannot contain a dot."""
    return f"cost_{cost_name}".replace(".", "_")


def _make_optimizer(network: torch.nn.Module) -> torch.optim.Adam:
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    return torch.optim.Adam(parameters, fused=True)
