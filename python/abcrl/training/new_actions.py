"""Actions that a policy has never taken: they start at rest, and are then explored.

A policy with silenced actions plays as it did before the patch, so its first buffer measures it.
That buffer also gives the states on which the new actions' probability is set.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from mlagents_envs.base_env import ActionSpec

from abcrl.algorithms.actor_forward import recompute_hidden
from abcrl.policy.action_head import ActionHead
from abcrl.policy.actor import INITIAL_MIXTURE_BIASES, INITIAL_SIGMA, Actor
from abcrl.policy.distribution import MASKED_LOGIT
from abcrl.policy.networks import to_tensor
from abcrl.policy.output_layout import MIXTURE_OUTPUTS, OutputLayout
from abcrl.rollout.buffer import Rollout
from abcrl.rollout.sequences import get_step_sequences
from abcrl.specs.action_changes import make_action_mask
from abcrl.training.network_shape import StateDict
from abcrl.training.output_labels import (
    get_mode_output_labels,
    get_mode_rows,
    get_output_rows,
    make_axis_label,
    make_logit_label,
)

EXPLORATION_PROBABILITY = 0.25  # per decision, of a new axis and of a branch's new actions together
_SILENT_LOGIT, _SILENT_LOG_SIGMA = 30.0, -9.0
_MAX_FIT_STEPS, _RIDGE = 2048, 1e-2


def silence_new_actions(weights: StateDict, explored: ActionSpec, head: ActionHead) -> None:
    """Edit `weights` in place, so that the policy takes no action that `explored` lacks."""
    rows, mode_rows = get_output_rows(weights), get_mode_rows(weights, get_mode_output_labels(head))

    def set_row(label: str, weight: torch.Tensor | float, bias: torch.Tensor | float) -> None:
        for tensor in mode_rows.get(label, ()):
            tensor.zero_()
        if label in rows:
            rows[label].weight[...], rows[label].bias[...] = weight, bias

    for axis in range(explored.continuous_size, head.action_spec.continuous_size):
        log_sigma = math.log(INITIAL_SIGMA) if axis in head.regularized_axes else _SILENT_LOG_SIGMA
        biases = dict(zip(MIXTURE_OUTPUTS, INITIAL_MIXTURE_BIASES, strict=True))
        biases |= {"mean": 0, "log_sigma": log_sigma, "rest_logit": _SILENT_LOGIT}
        for output, value in biases.items():
            set_row(make_axis_label(axis, output), 0, value)
    for branch, old_actions, new_actions in _list_new_actions(explored, head):
        old_labels = [make_logit_label(branch, action) for action in old_actions]
        if branch >= explored.discrete_size:
            set_row(old_labels[0], 0, 0)
        # The mean of the old logits is never above the highest of them.
        weight, bias = (
            torch.stack(t).mean(0) for t in zip(*map(rows.get, old_labels), strict=True)
        )
        for action in new_actions:
            set_row(make_logit_label(branch, action), weight, bias - _SILENT_LOGIT)


@torch.no_grad()
def explore_new_actions(actor: Actor, explored: ActionSpec, rollout: Rollout) -> None:
    """Give the silenced actions about EXPLORATION_PROBABILITY in every state of `rollout`.

    A new logit is a ridge regression on the log-sum-exp of its branch's old logits. No constant
    would do, because a trained policy's logits vary by many nats.
    """
    head, weights = actor.action_head, actor.state_dict()
    rows, mode_rows = get_output_rows(weights), get_mode_rows(weights, get_mode_output_labels(head))
    log_odds = math.log(EXPLORATION_PROBABILITY / (1 - EXPLORATION_PROBABILITY))
    for axis in range(explored.continuous_size, head.action_spec.continuous_size):
        if axis in head.regularized_axes:
            rows[make_axis_label(axis, "rest_logit")].bias.fill_(-log_odds)
        else:
            rows[make_axis_label(axis, "log_sigma")].bias.fill_(0)  # as ML-Agents starts

    hidden, steps = _sample_hidden_states(actor, rollout)
    centered = hidden - hidden.mean(0)
    covariance = centered.T @ centered / len(hidden) + _RIDGE * torch.eye(hidden.shape[1])
    shares = hidden.new_ones(len(hidden), 1)  # [steps, modes]
    if mode_rows:
        shares = to_tensor(rollout.batch.actor_outputs[steps, : head.mode_count]).softmax(1)
    starts = OutputLayout(head.action_spec).branch_starts
    for branch, old_actions, new_actions in _list_new_actions(explored, head):
        logits = []  # each [steps, modes or 1]
        for label in (make_logit_label(branch, action) for action in old_actions):
            logit = (hidden @ rows[label].weight + rows[label].bias)[:, None]
            if label in mode_rows:
                logit = logit + hidden @ mode_rows[label].weight.T + mode_rows[label].bias
            logits.append(logit)
        mask = to_tensor(rollout.batch.action_mask[steps][:, starts[branch] + old_actions])
        is_masked = (mask == 0) & mask.any(1, keepdim=True)
        masked_logits = torch.stack(logits, 2) + MASKED_LOGIT * is_masked[:, None]
        target = (masked_logits.logsumexp(2) * shares).sum(1)
        weight = torch.linalg.solve(covariance, centered.T @ (target - target.mean()) / len(hidden))
        bias = (target - hidden @ weight).mean() + log_odds - math.log(len(new_actions))
        for action in new_actions:
            row = rows[make_logit_label(branch, action)]
            row.weight[...], row.bias[...] = weight, bias


def _list_new_actions(
    explored: ActionSpec, head: ActionHead
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each branch with new actions: its index, its old actions and rest, and its new actions."""
    is_old = make_action_mask(explored, head.action_spec, head.rest_actions)
    starts = OutputLayout(head.action_spec).branch_starts
    for branch, mask in enumerate(np.split(is_old, starts[1:])[:-1]):
        if not mask.all():
            yield branch, np.flatnonzero(mask), np.flatnonzero(~mask)


def _sample_hidden_states(actor: Actor, rollout: Rollout) -> tuple[torch.Tensor, np.ndarray]:
    """The last hidden layer [steps, size] on a sample of steps, and their rows in `rollout`."""
    rows = get_step_sequences(rollout, 1)
    rows = np.random.default_rng(0).permutation(rows)[:_MAX_FIT_STEPS]
    memory = to_tensor(rollout.batch.lstm_state[rows[:, 0]])[None]
    return recompute_hidden(actor, rollout, rows, memory)[0], rows[:, 0]
