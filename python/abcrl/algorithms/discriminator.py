"""The `judge` cost: a GAIL discriminator (Ho and Ermon, 2016) between the policy and the people."""

import numpy as np
import torch
from torch import nn

from abcrl.algorithms.unrecorded_actions import restrict_batch
from abcrl.policy.action_head import ActionHead
from abcrl.policy.distribution import CONTINUOUS_RANGE
from abcrl.policy.networks import apply_gradient_step, prepare_network, to_tensor
from abcrl.rollout.buffer import Rollout
from abcrl.rollout.step_batch import StepBatch
from abcrl.specs.conditioning import ConditioningSpec

SEQUENCE_LENGTH = 12  # decisions whose actions are in one input
MAX_LOGIT = 4.0  # the cost is the logit, clipped to ± this
HIDDEN_UNITS, LEARNING_RATE, WEIGHT_DECAY = 64, 2e-3, 0.1
_BATCH_SIZE, _STEPS_PER_BATCH = 256, 512  # one gradient step per this many rollout steps


class Discriminator:
    """It sees the last actions, the persona and the dial.

    A positive logit means the policy, and a negative one the demonstrations. It sees no
    observations: it would memorize where a person stood still, and charge for standing elsewhere.
    """

    def __init__(
        self, action_head: ActionHead, demonstrations: Rollout, rng: np.random.Generator
    ) -> None:
        self._action_head, self._demonstrations, self._rng = action_head, demonstrations, rng
        batch, steps = demonstrations.batch, demonstrations.transition_start_rows
        self._expert_actions, self._expert_personas = self._encode_batch(batch)
        personas = ConditioningSpec.get_persona(batch.conditioning)[steps]
        self._expert_steps = {
            persona: steps[personas == persona] for persona in np.unique(personas)
        }
        action_size, persona_count = self._expert_actions.shape[1], self._expert_personas.shape[1]
        self.network = prepare_network(
            nn.Sequential(
                nn.Linear(SEQUENCE_LENGTH * action_size + persona_count + 1, HIDDEN_UNITS),
                nn.ReLU(),
                nn.Linear(HIDDEN_UNITS, HIDDEN_UNITS),
                nn.ReLU(),
                nn.Linear(HIDDEN_UNITS, 1),
            )
        )
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )

    def update_and_compute_costs(self, rollout: Rollout) -> tuple[np.ndarray, float]:
        """Train on the steps above dial 0. Return the costs [rows] and the training accuracy."""
        conditioning, steps = rollout.batch.conditioning, rollout.transition_start_rows
        all_rows = np.arange(len(conditioning))
        inputs = _gather_inputs(rollout, *self._encode_batch(rollout.batch), all_rows)
        dial = to_tensor(ConditioningSpec.get_dial(conditioning, keepdims=True))
        train_rows = steps[ConditioningSpec.get_dial(conditioning)[steps] > 0]
        accuracies = []
        for _ in range(max(1, len(steps) // _STEPS_PER_BATCH) if len(train_rows) else 0):
            rows = self._rng.choice(train_rows, _BATCH_SIZE)
            expert_inputs = self._sample_expert_inputs(conditioning[rows])
            index = to_tensor(rows)
            logits = self._compute_logits(
                torch.cat([inputs[index], expert_inputs]), dial[index].repeat(2, 1)
            )
            policy_logits, expert_logits = logits.chunk(2)
            margins = torch.cat([policy_logits, -expert_logits])
            apply_gradient_step(self.optimizer, nn.functional.softplus(-margins).mean())
            accuracies.append((margins > 0).float().mean().item())
        with torch.no_grad():
            costs = self._compute_logits(inputs, dial).clamp(-MAX_LOGIT, MAX_LOGIT)
        return costs.cpu().numpy(), float(np.mean(accuracies or [0.5]))

    def _sample_expert_inputs(self, conditioning: np.ndarray) -> torch.Tensor:
        """A recorded step of the same persona for every row of `conditioning`."""
        personas, rows = ConditioningSpec.get_persona(conditioning), np.zeros(_BATCH_SIZE, np.int64)
        for persona in np.unique(personas):
            is_persona = personas == persona
            rows[is_persona] = self._rng.choice(self._expert_steps[persona], is_persona.sum())
        return _gather_inputs(
            self._demonstrations, self._expert_actions, self._expert_personas, rows
        )

    def _compute_logits(self, inputs: torch.Tensor, dial: torch.Tensor) -> torch.Tensor:
        """`dial` is an input, so every level must match the demonstrations, not their mixture."""
        return self.network(torch.cat([inputs, 4 * dial - 2], dim=1))[:, 0]

    def _encode_batch(self, batch: StepBatch) -> tuple[torch.Tensor, torch.Tensor]:
        """The regularized actions [rows + 1, n], zeros in row -1, and one-hot personas."""
        head = self._action_head
        if head.imitation and head.imitation.shared_actions:
            batch = restrict_batch(batch, head.imitation.shared_actions, head)
        values = batch.sampled[:, head.regularized_axes].clip(-CONTINUOUS_RANGE, CONTINUOUS_RANGE)
        magnitudes = np.sqrt(np.abs(values) * CONTINUOUS_RANGE)
        actions = [np.sign(values) * magnitudes, magnitudes, values == 0]
        actions += [
            batch.discrete[:, [branch]] == np.arange(head.action_spec.discrete_branches[branch])
            for branch in head.regularized_branches
        ]
        persona = ConditioningSpec.get_persona(batch.conditioning, keepdims=True)
        return (
            to_tensor(np.pad(np.hstack(actions), ((0, 1), (0, 0))).astype(np.float32)),
            to_tensor((persona - 1 == np.arange(len(head.persona_names))).astype(np.float32)),
        )


def _gather_inputs(
    rollout: Rollout, actions: torch.Tensor, personas: torch.Tensor, rows: np.ndarray
) -> torch.Tensor:
    sequences = actions[to_tensor(rollout.get_history_indices(rows, SEQUENCE_LENGTH))]
    return torch.cat([sequences.flatten(1), personas[to_tensor(rows)]], dim=1)
