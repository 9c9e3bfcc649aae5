"""`--env gym:ID`: the sub-environments of a Gymnasium vector environment as agents."""

import contextlib
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array
from mlagents_envs.base_env import ActionTuple, BehaviorSpec

from abcrl.games.finite import check_finite
from abcrl.games.gym.action_masks import ActionMaskReader
from abcrl.games.gym.costs import ReportedCosts
from abcrl.games.gym.registry import make_vector_env
from abcrl.games.gym.spaces import ActionAdapter, ObservationAdapter
from abcrl.games.lockstep import LockstepGame
from abcrl.specs.sensors import make_cost_sensor

BEHAVIOR = "Gym"


class GymGame(LockstepGame):
    """Agent ids are sub-environment indices. Truncation is reported as `interrupted`.

    With `AutoresetMode.NEXT_STEP`, an agent makes no decision in the step that resets it. Costs in
    `info` become the last sensor, like those that a Unity game reports.
    """

    def __init__(self, name: str, env_count: int = 1, seed: int = 0) -> None:
        self._costs = ReportedCosts(name, env_count)
        self._envs = make_vector_env(name, env_count)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._observation_adapter = ObservationAdapter(self._envs.single_observation_space)
            self._action_adapter = ActionAdapter(self._envs.single_action_space)
            on_failure.pop_all()
        self._mask_reader = ActionMaskReader(name, self._envs.single_action_space, env_count)
        cost_names = self._costs.names
        sensors = [
            *self._observation_adapter.specs,
            *([make_cost_sensor(cost_names)] if cost_names else []),
        ]
        super().__init__(BEHAVIOR, BehaviorSpec(sensors, self._action_adapter.spec), env_count)
        mode = self._envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._autoreset = AutoresetMode(mode)
        # Gymnasium seeds sub-environment i with seed + i, so seeds 0 and 1 would share episodes.
        self._first_seed: int | None = int(np.random.default_rng(seed % 2**32).integers(2**30))

    def close(self) -> None:
        self._envs.close()

    def _reset_episodes(self) -> None:
        seed, self._first_seed = self._first_seed, None
        batch, info = self._envs.reset(seed=seed)
        observations = self._convert_observations(batch, self._agent_ids)
        self._request_masked_decisions(observations, None, self._mask_reader.read_masks(info))

    def _apply_actions(self, actions: ActionTuple) -> None:
        if len(self._decision_steps) < len(self._agent_ids):
            requested_actions = actions
            actions = self._action_adapter.spec.empty_action(len(self._agent_ids))
            actions.continuous[self._decision_steps.agent_id] = requested_actions.continuous
            actions.discrete[self._decision_steps.agent_id] = requested_actions.discrete
        batch, rewards, terminated, truncated, info = self._envs.step(
            self._action_adapter.convert_actions(actions)
        )
        costs = self._costs.read_costs(info, len(self._agent_ids))
        observations = self._convert_observations(batch, self._agent_ids, costs)
        rewards = np.array(rewards, np.float32)
        check_finite(rewards, self._agent_ids, self._name, "reward")
        done = np.logical_or(terminated, truncated)
        masks = self._mask_reader.read_masks(info)
        if not np.count_nonzero(done):
            self._request_masked_decisions(observations, rewards, masks)
            return

        if self._autoreset is AutoresetMode.SAME_STEP:
            final_costs = self._costs.read_costs(
                info.get("final_info", info), len(self._agent_ids)
            )[done]
            final_observations = self._convert_observations(
                self._batch_final_observations(info, done), self._agent_ids[done], final_costs
            )
        else:
            final_observations = [observation[done] for observation in observations]
        self._end_episodes(done, final_observations, rewards, np.logical_not(terminated))
        costs[done] = 0
        if self._autoreset is AutoresetMode.DISABLED:
            batch, reset_info = self._envs.reset(options={"reset_mask": done})
            observations = self._convert_observations(batch, self._agent_ids, costs)
            masks = self._merge_masks(done, self._mask_reader.read_masks(reset_info), masks)
        cancelled = done if self._autoreset is AutoresetMode.NEXT_STEP else None
        self._request_masked_decisions(observations, rewards, masks, cancelled)

    def _request_masked_decisions(
        self,
        observations: list[np.ndarray],
        rewards: np.ndarray | None,
        masks: list[np.ndarray] | None,
        cancelled: np.ndarray | None = None,
    ) -> None:
        """The masks of `cancelled` agents are not checked: a final state may allow no action."""
        self._request_decisions(observations, rewards, masks)
        if cancelled is not None:
            self._cancel_decisions(cancelled)
        if masks:
            steps = self._decision_steps
            self._mask_reader.check_masks(steps.action_mask, steps.agent_id)

    def _merge_masks(
        self,
        done: np.ndarray,
        reset_masks: list[np.ndarray] | None,
        step_masks: list[np.ndarray] | None,
    ) -> list[np.ndarray] | None:
        """Rows of `reset_masks` for the agents that are `done`, and of `step_masks` otherwise."""
        if not (reset_masks or step_masks):
            return None
        defaults = self._default_masks or []
        pairs = zip(reset_masks or defaults, step_masks or defaults, strict=True)
        return [np.where(done[:, None], reset_mask, step_mask) for reset_mask, step_mask in pairs]

    def _batch_final_observations(self, info: dict[str, Any], done: np.ndarray) -> Any:
        space = self._envs.single_observation_space
        final_observations = [info["final_obs"][index] for index in self._agent_ids[done]]
        batch: Any = create_empty_array(space, len(final_observations))
        return concatenate(space, final_observations, batch)

    def _convert_observations(
        self, batch: Any, agent_ids: np.ndarray, costs: np.ndarray | None = None
    ) -> list[np.ndarray]:
        observations = self._observation_adapter.convert_observations(batch)
        if self._costs.names:
            costs = self._costs.read_costs({}, len(agent_ids)) if costs is None else costs
            observations = [*observations, costs]
        for values, sensor in zip(observations, self._spec.observation_specs, strict=True):
            if values.dtype != np.uint8:
                check_finite(values, agent_ids, self._name, f"sensor '{sensor.name}'")
        return observations
