"""A mixture of modes, against its definition and against sampled frequencies."""

import itertools

import numpy as np
import pytest
import torch
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike
from abcrl.policy.action_head import ActionHead, ImitationSpec
from abcrl.policy.distribution import CONTINUOUS_RANGE, ActionOutput, DistributionInputs

SAMPLE_COUNT = 50_000


def make_head(action_spec):
    imitation = ImitationSpec(["a"], np.full(action_spec.continuous_size, 0.5))
    return ActionHead(HumanLike(), action_spec, imitation)


def repeat_state(head, outputs, action_mask, row_count):
    columns = outputs, torch.tensor(action_mask), torch.full((head.history_size,), 0.5)
    return DistributionInputs(*(values.float().repeat(row_count, 1) for values in columns))


def evaluate_all_actions(head, outputs, action_mask):
    """Every combination of actions [combinations, actions], and their log-probabilities."""
    axis_count, branches = head.action_spec
    options = [*[np.linspace(-1, 1, 5)] * axis_count, *map(range, branches)]
    table = torch.tensor(list(itertools.product(*options))).float()
    continuous, discrete = table[:, :axis_count], table[:, axis_count:]
    inputs = repeat_state(head, outputs, action_mask, len(table))
    actions = ActionOutput(continuous * CONTINUOUS_RANGE, continuous, discrete)
    return table, head.evaluate_actions(inputs, actions).log_probs


@pytest.mark.parametrize(
    ("action_spec", "action_mask"),
    [(ActionSpec(2, ()), []), (ActionSpec(0, (2, 3)), [1] * 5), (ActionSpec(1, (3,)), [1, 0, 1])],
)
def test_mode_mixture_probabilities_match_frequencies_and_sum_to_1(action_spec, action_mask):
    head = make_head(action_spec)
    torch.manual_seed(0)
    outputs = torch.randn(len(head.output_rows))
    table, log_probs = evaluate_all_actions(head, outputs, action_mask)
    probs = log_probs.sum(1).exp().numpy()
    assert probs.sum() == pytest.approx(1, abs=1e-4)

    parameters = head.compute_parameters(repeat_state(head, outputs, action_mask, SAMPLE_COUNT))
    actions = head.sample_actions(parameters, torch.rand(SAMPLE_COUNT, head.uniform_count), True)
    samples = torch.hstack([actions.continuous, actions.discrete])
    frequencies = (samples[:, None] == table).all(2).float().mean(0).numpy()
    assert frequencies == pytest.approx(probs, abs=0.007)


def test_mode_mixture_columns_are_conditional_on_earlier_actions():
    """With probability ¼ both keys are down, and otherwise both are up."""
    head = make_head(ActionSpec(0, (2, 2)))
    mode_logits = torch.tensor([1.0, 3.0, *[1e-9] * (head.mode_count - 2)]).log()
    key_logits = torch.zeros(head.mode_count, 2, 2)
    key_logits[0, :, 1] = key_logits[1, :, 0] = 20
    _, log_probs = evaluate_all_actions(head, torch.cat([mode_logits, key_logits.ravel()]), [1] * 4)
    expected = [[0.75, 1], [0.75, 0], [0.25, 0], [0.25, 1]]
    np.testing.assert_allclose(log_probs.exp(), expected, atol=1e-4)
