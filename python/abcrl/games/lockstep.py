"""A `BaseEnv` base class for games with one behavior whose agents step together."""

from abc import abstractmethod

import numpy as np
from mlagents_envs.base_env import (
    ActionTuple,
    BaseEnv,
    BehaviorMapping,
    BehaviorSpec,
    DecisionSteps,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
    TerminalSteps,
)


def make_sensor_spec(name: str, *shape: int) -> ObservationSpec:
    """An `ObservationSpec` as Unity would send it. A 3-D `shape` is a channels-first image."""
    properties = [DimensionProperty.NONE] * len(shape)
    if len(shape) == 3:
        properties[1:] = [DimensionProperty.TRANSLATIONAL_EQUIVARIANCE] * 2
    return ObservationSpec(shape, tuple(properties), ObservationType.DEFAULT, name)


class LockstepGame(BaseEnv):
    """Subclasses implement `_reset_episodes` and `_apply_actions`.

    They report each step's results with `_request_decisions` and `_end_episodes`.
    """

    def __init__(self, behavior: str, spec: BehaviorSpec, agent_count: int) -> None:
        self._name, self._spec = f"{behavior}?team=0", spec
        self._agent_ids = np.arange(agent_count, dtype=np.int32)
        self._empty_group_fields = (
            np.zeros(agent_count, np.int32),
            np.zeros(agent_count, np.float32),
        )
        # Stock trainers require action masks, which Unity always sends.
        branches = spec.action_spec.discrete_branches
        self._default_masks = [np.zeros((agent_count, size), bool) for size in branches] or None
        self._empty_terminal_steps = TerminalSteps.empty(spec)
        self._decision_steps = DecisionSteps.empty(spec)
        self._terminal_steps = self._empty_terminal_steps
        self._actions: ActionTuple | None = None
        self._started = False

    @abstractmethod
    def _reset_episodes(self) -> None:
        """Start a new episode for every agent."""

    @abstractmethod
    def _apply_actions(self, actions: ActionTuple) -> None:
        """Simulate one step. `actions` has a row for each agent that requested a decision."""

    def _request_decisions(
        self,
        observations: list[np.ndarray],
        rewards: np.ndarray | None = None,
        masks: list[np.ndarray] | None = None,
    ) -> None:
        """Set the decision steps of all agents. `rewards` [agents] defaults to zeros.

        `masks` has a bool array [agents, actions] per branch, in which True forbids an action.
        """
        if rewards is None:
            rewards = np.zeros(len(self._agent_ids), np.float32)
        self._decision_steps = DecisionSteps(
            observations,
            rewards,
            self._agent_ids,
            masks or self._default_masks,
            *self._empty_group_fields,
        )

    def _cancel_decisions(self, cancelled: np.ndarray) -> None:
        """Remove the agents marked in `cancelled` [agents] from this step's decision steps."""
        steps, active = self._decision_steps, ~cancelled
        observations = [observation[active] for observation in steps.obs]
        masks = steps.action_mask and [mask[active] for mask in steps.action_mask]
        groups = [column[active] for column in self._empty_group_fields]
        self._decision_steps = DecisionSteps(
            observations, steps.reward[active], self._agent_ids[active], masks, *groups
        )

    def _end_episodes(
        self,
        done: np.ndarray,
        final_observations: list[np.ndarray],
        rewards: np.ndarray,
        interrupted: np.ndarray,
    ) -> None:
        """Set the terminal steps of the agents marked in `done`, and zero their `rewards` in place.

        `final_observations` has one row per finished agent; the other arrays are [agents].
        """
        groups = [column[done] for column in self._empty_group_fields]
        self._terminal_steps = TerminalSteps(
            final_observations, rewards[done], interrupted[done], self._agent_ids[done], *groups
        )
        rewards[done] = 0

    @property
    def behavior_specs(self) -> BehaviorMapping:
        return BehaviorMapping({self._name: self._spec})

    def reset(self) -> None:
        self._started = True
        self._reset_episodes()
        self._empty_terminal_steps.obs = [
            observations[:0].copy() for observations in self._decision_steps.obs
        ]
        self._actions, self._terminal_steps = None, self._empty_terminal_steps

    def step(self) -> None:
        if not self._started:
            self.reset()
            return
        actions = self._get_pending_actions()
        self._actions, self._terminal_steps = None, self._empty_terminal_steps
        self._apply_actions(actions)

    def get_steps(self, behavior_name: str) -> tuple[DecisionSteps, TerminalSteps]:
        return self._decision_steps, self._terminal_steps

    def set_actions(self, behavior_name: str, action: ActionTuple) -> None:
        agent_count = len(self._decision_steps)
        self._actions = self._spec.action_spec._validate_action(action, agent_count, self._name)

    def set_action_for_agent(self, behavior_name: str, agent_id: int, action: ActionTuple) -> None:
        self._spec.action_spec._validate_action(action, 1, self._name)
        pending_actions = self._get_pending_actions()
        row = self._decision_steps.agent_id_to_index[agent_id]
        self._actions = ActionTuple(
            pending_actions.continuous.copy(), pending_actions.discrete.copy()
        )
        self._actions.continuous[row] = action.continuous[0]
        self._actions.discrete[row] = action.discrete[0]

    def close(self) -> None:
        pass

    def _get_pending_actions(self) -> ActionTuple:
        return self._actions or self._spec.action_spec.empty_action(len(self._decision_steps))
