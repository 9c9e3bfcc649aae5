"""The policy interface for inference: any function from a `PolicyInput` to actions."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from mlagents_envs.base_env import ActionSpec, ActionTuple


class PolicyInput(NamedTuple):
    """The input of a behavior's agents that request a decision. Arrays are [agents, ...]."""

    obs: list[np.ndarray]
    action_mask: list[np.ndarray] | None  # for each branch; True forbids an action
    agent: np.ndarray  # agent slots, which index per-agent state
    episode_start: np.ndarray  # this decision starts an episode
    reward: np.ndarray  # individual, for the slot's last decision, even in the previous episode


Policy = Callable[[PolicyInput], ActionTuple]


@runtime_checkable
class PersonaPolicy(Protocol):
    """A policy that plays as personas."""

    def get_persona(self, slot: int, /) -> str:
        """The persona of the latest decision in agent slot `slot`, or "" for none."""


def create_random_policy(actions: ActionSpec, seed: int) -> Policy:
    """A uniform policy over the unmasked actions: the baseline for an untrained bot."""
    rng = np.random.default_rng(seed)

    def sample_actions(policy_input: PolicyInput) -> ActionTuple:
        agent_count = len(policy_input.agent)
        discrete = np.zeros((agent_count, actions.discrete_size), np.int32)
        for branch, size in enumerate(actions.discrete_branches):
            mask = policy_input.action_mask[branch] if policy_input.action_mask else 0
            discrete[:, branch] = (rng.random((agent_count, size)) - mask).argmax(axis=1)
        return ActionTuple(rng.uniform(-1, 1, (agent_count, actions.continuous_size)), discrete)

    return sample_actions
