"""The action head alone: the default prior, and the noise on actions."""

import numpy as np
import pytest
import torch
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import ControlSettings, HumanLike, Skill
from abcrl.policy.action_head import ActionHead, ImitationSpec
from abcrl.policy.distribution import DistributionInputs
from abcrl.policy.logistic_mixture import PAUSE_END_RATE
from abcrl.specs.controls import PRESS_SECONDS, REST_SECONDS

AGENT_COUNT = 100


@torch.no_grad()
def sample_from_prior(action_head, step_count):
    """The continuous and the discrete actions, each [steps, agents, actions]."""
    torch.manual_seed(0)
    history = torch.zeros(AGENT_COUNT, action_head.history_size)
    action_mask = torch.ones(AGENT_COUNT, sum(action_head.action_spec.discrete_branches))
    steps_taken = []
    for _ in range(step_count):
        uniform = torch.rand(AGENT_COUNT, action_head.uniform_count)
        inputs = DistributionInputs(
            action_head.compute_prior_outputs(history), action_mask, history
        )
        parameters = action_head.compute_parameters(inputs)
        actions = action_head.sample_actions(parameters, uniform, is_stochastic=True)
        history = action_head.update_history(history, actions)
        steps_taken.append((actions.continuous, actions.discrete))
    return [torch.stack(column).numpy() for column in zip(*steps_taken, strict=True)]


def find_holds(keys):
    """The action and the length of every complete hold in `keys` [steps, agents]."""
    runs = []
    for agent_keys in keys.T:
        starts = np.flatnonzero(np.diff(agent_keys)) + 1
        runs += zip(agent_keys[starts], np.diff(starts), strict=False)
    return np.array(runs).T


@pytest.mark.parametrize("rate", [5, 10, 25, 50])
def test_prior_hold_durations_independent_of_decision_rate(rate):
    controls = {"gear": ControlSettings(branch=1, rest=2)}
    action_head = ActionHead(
        HumanLike(decisions_per_second=rate, controls=controls), ActionSpec(0, (2, 4))
    )
    _, keys = sample_from_prior(action_head, 20 * rate)
    for branch, rest in enumerate([0, 2]):
        action, length = find_holds(keys[..., branch])
        for lengths, median in (
            (length[action != rest], PRESS_SECONDS),
            (length[action == rest], REST_SECONDS),
        ):
            assert np.median(lengths) / rate == pytest.approx(median, rel=0.2, abs=1 / rate)
        assert (action == rest).mean() > 0.35


@pytest.mark.parametrize("rate", [5, 50])
def test_prior_axis_pause_duration_independent_of_decision_rate(rate):
    action_head = ActionHead(HumanLike(decisions_per_second=rate), ActionSpec(1, ()))
    is_moving, length = find_holds((sample_from_prior(action_head, 12 * rate)[0][..., 0] != 0) * 1)
    # A pause is exponential, and lasts until the next decision after its end.
    seconds = (length[is_moving == 0].mean() - 0.5) / rate
    assert seconds == pytest.approx(1 / PAUSE_END_RATE, rel=0.15)


def test_prior_smooths_only_regularized_controls():
    free = {
        "a": ControlSettings(continuous=[0], free=True),
        "b": ControlSettings(branch=0, free=True),
    }
    action_head = ActionHead(HumanLike(controls=free), ActionSpec(2, (3, 3, 33, 1)))
    actions = np.concatenate(sample_from_prior(action_head, 100), axis=2)[..., :5]
    # Independent draws change as much between decisions as they differ between agents.
    between_steps, between_agents = (
        np.abs(np.diff(actions, axis=axis)).mean(axis=(0, 1)) for axis in (0, 1)
    )
    ratios = between_steps / between_agents
    assert (ratios[[1, 3]] < 0.6).all()
    assert ratios[[0, 2, 4]] == pytest.approx(1, rel=0.05)


def test_prior_has_exact_rest_and_continuous_values():
    values, _ = sample_from_prior(ActionHead(HumanLike(), ActionSpec(1, ())), 100)
    moving = np.abs(values[values != 0])
    assert 0.1 < len(moving) / values.size < 0.9
    assert moving.min() < 0.01
    assert len(np.unique(moving)) > 0.9 * len(moving)


def test_aim_noise_scales_with_skill_and_action():
    action_head = ActionHead(HumanLike(skill=Skill(aim_error=[0.05, 0.3])), ActionSpec(3, ()))
    torch.manual_seed(0)
    intended = torch.tensor([[0, 0.01, -0.3]] * 2000)
    for skill, error in ((1, 0.05), (0, 0.3)):
        aim_noise = torch.zeros_like(intended)
        for _ in range(20):
            uniform = torch.rand(len(intended), action_head.uniform_count)
            noisy, aim_noise = action_head.apply_action_noise(
                intended, aim_noise, torch.tensor(skill), uniform
            )
        assert noisy.mean(0).numpy() == pytest.approx(intended[0].numpy(), rel=0.03)
        assert noisy.std(0).numpy() == pytest.approx(error * intended[0].abs().numpy(), rel=0.1)


def test_aim_noise_is_quantized_only_on_axes_recorded_in_steps():
    imitation = ImitationSpec(["a"], np.array([0.01, 0]))
    action_head = ActionHead(HumanLike(skill=Skill()), ActionSpec(2, ()), imitation)
    intended, uniform = torch.full((200, 2), 0.5), torch.rand(200, action_head.uniform_count)
    noisy, _ = action_head.apply_action_noise(intended, 0 * intended, torch.tensor(0), uniform)
    rounding_errors = (noisy * 100 - (noisy * 100).round()).abs().amax(0)
    assert rounding_errors[0] < 1e-4 < 0.3 < rounding_errors[1]
