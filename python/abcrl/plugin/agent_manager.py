"""An agent manager that selects actions and records steps for all of a behavior's agents."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from mlagents.trainers.action_info import ActionInfo
from mlagents.trainers.agent_processor import AgentManager, AgentManagerQueue
from mlagents.trainers.settings import TrainerSettings
from mlagents.trainers.stats import StatsReporter
from mlagents_envs.base_env import ActionTuple, BehaviorSpec, DecisionSteps, TerminalSteps

from abcrl.plugin.reward_validation import validate_rewards
from abcrl.rollout.acting_policy import ActingPolicy, PolicyStep
from abcrl.rollout.conditioning_sampler import ConditioningSampler
from abcrl.rollout.step_batch import StepBatch
from abcrl.specs.agent_slots import AgentSlotAllocator
from abcrl.specs.agent_state import grow_to_fit
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.specs.sensors import get_reported_costs, remove_component_sensors
from abcrl.training.behavior_training import SamplingConfig

_MAX_ROWS_PER_BATCH = 2048
Steps: TypeAlias = DecisionSteps | TerminalSteps


class BatchedAgentManager(AgentManager):
    """Collects rollouts: one row per decision or episode end, queued as a `StepBatch`."""

    def __init__(
        self,
        policy: ActingPolicy,
        behavior_id: str,
        reporter: StatsReporter,
        settings: TrainerSettings,
        scene_spec: BehaviorSpec,
        *,
        slot_counter: Iterator[int],
        sampler: ConditioningSampler,
        get_sampling_config: Callable[[], SamplingConfig],
    ) -> None:
        """`scene_spec` includes the component's sensors. `slot_counter` yields unused slots."""
        super().__init__(policy, behavior_id, reporter, threaded=False)
        # The trainer counts steps per batch, so a batch must be shorter than each of its intervals.
        buffer_size = settings.hyperparameters.buffer_size
        row_limits = [buffer_size // 4, settings.summary_freq // 2, settings.max_steps // 20]
        if settings.self_play:
            row_limits.append(settings.self_play.swap_steps // 4)
        self._rows_per_batch = max(1, min(_MAX_ROWS_PER_BATCH, *row_limits))
        if settings.threaded:  # collection may run at most one buffer ahead of learning
            self.trajectory_queue = AgentManagerQueue(
                behavior_id, max(1, buffer_size // self._rows_per_batch)
            )
        self._sampler, self._get_sampling_config = sampler, get_sampling_config
        self._game_sensor_count = len(remove_component_sensors(scene_spec).observation_specs)
        self._has_cost_sensor = bool(get_reported_costs(scene_spec))
        self._action_mask_size = sum(scene_spec.action_spec.discrete_branches)
        # Indexed by worker id:
        self._allocators: dict[int, AgentSlotAllocator] = defaultdict(
            lambda: AgentSlotAllocator(slot_counter)
        )
        self._events: dict[int, np.ndarray] = {}
        # Indexed by agent slot:
        self._episode_steps = np.zeros(0, np.int64)
        self._conditioning = np.zeros((0, ConditioningSpec.SIZE), np.float32)
        self._recurrent_states = np.zeros((0, policy.memory_size), np.float32)

        self._pending_batches: list[StepBatch] = []
        self._pending_agent_ids: list[np.ndarray] = []
        self._pending_row_count = self._batch_id = self._reset_count = 0

    def get_action(self, decisions: DecisionSteps, worker_id: int) -> ActionInfo:
        """Sample an action for every agent in `decisions`, and record the decisions."""
        if not len(decisions):
            return ActionInfo.empty()
        slots, _ = self._allocators[worker_id].acquire_slots(decisions.agent_id)
        if self._allocators[worker_id].capacity > len(self._episode_steps):
            self._episode_steps = grow_to_fit(self._episode_steps, slots)
            self._conditioning = grow_to_fit(self._conditioning, slots)
            self._recurrent_states = grow_to_fit(self._recurrent_states, slots)
        self._update_conditioning(decisions, worker_id, slots)
        action_mask = np.ones((len(slots), self._action_mask_size), np.float32)
        if decisions.action_mask:  # in ML-Agents' mask, True marks a disallowed action
            action_mask -= np.concatenate(decisions.action_mask, axis=1)
        observations = decisions.obs[: self._game_sensor_count]
        policy_step = self.policy.select_actions(
            observations, action_mask, self._conditioning[slots], self._recurrent_states[slots]
        )
        self._record_steps(decisions, worker_id, slots, action_mask, policy_step)
        self._episode_steps[slots] += 1
        self._recurrent_states[slots] = policy_step.memory
        actions = ActionTuple(policy_step.actions.continuous, policy_step.actions.discrete)
        return ActionInfo(actions, actions, {}, decisions.agent_id)

    def record_events(self, worker_id: int, events: np.ndarray) -> None:
        """Store the `events` [agent ids, events] of a built-in game's latest step."""
        self._events[worker_id] = events

    def add_experiences(
        self,
        decisions: DecisionSteps,
        terminal_steps: TerminalSteps,
        worker_id: int,
        previous_action: ActionInfo,
    ) -> None:
        """Record `terminal_steps`, and queue a full batch. `get_action` records the decisions."""
        if len(terminal_steps):
            slots = self._allocators[worker_id].release_slots(terminal_steps.agent_id)
            has_slot = slots >= 0
            if len(slots := slots[has_slot]):
                action_mask = np.ones((len(slots), self._action_mask_size), np.float32)
                steps = _select_rows(terminal_steps, has_slot)
                empty_step = self.policy.make_empty_step(len(slots))
                self._record_steps(steps, worker_id, slots, action_mask, empty_step)
                self._episode_steps[slots], self._recurrent_states[slots] = 0, 0
        if self._pending_row_count >= self._rows_per_batch:
            batch = StepBatch.concatenate(self._pending_batches)
            validate_rewards(self._behavior_id, batch, self._pending_agent_ids)
            self._clear_pending_rows()
            self.trajectory_queue.put(batch)

    def end_episode(self) -> None:
        """Discard unfinished episodes: a reset of the game sends no terminal steps for them."""
        for allocator in self._allocators.values():
            allocator.clear()
        self._episode_steps[:], self._recurrent_states[:] = 0, 0
        self._clear_pending_rows()
        self._reset_count += 1

    def _clear_pending_rows(self) -> None:
        self._pending_batches, self._pending_agent_ids, self._pending_row_count = [], [], 0

    def _update_conditioning(
        self, decisions: DecisionSteps, worker_id: int, slots: np.ndarray
    ) -> None:
        """Resample the conditioning of the agents that start an episode or a score window."""
        dial, score_window, dial_counts = self._get_sampling_config()
        episode_step = self._episode_steps[slots]
        is_start = (episode_step % score_window if score_window else episode_step) == 0
        if (dial is None or self._sampler.persona_count) and is_start.any():
            group_ids = self._make_group_ids(decisions, worker_id)[is_start]
            starting_slots = slots[is_start]
            self._conditioning[starting_slots] = self._sampler.sample_conditioning(
                starting_slots, group_ids, dial_counts
            )
        if dial is not None:
            persona = ConditioningSpec.get_persona(self._conditioning[slots])
            self._conditioning[slots] = ConditioningSpec.make_batch(
                np.full(len(slots), dial), persona=persona
            )

    def _make_group_ids(self, steps: Steps, worker_id: int) -> np.ndarray:
        """Group ids [rows] that are unique across workers and resets; 0 means no group."""
        group_ids = np.asarray(steps.group_id, np.int64)
        if not group_ids.any():
            return group_ids
        # Bits 0 to 31 hold the group id, 32 to 41 the worker id, and the rest the reset count.
        return (group_ids + ((self._reset_count << 10 | worker_id) << 32)) * (group_ids > 0)

    def _record_steps(
        self,
        steps: Steps,
        worker_id: int,
        slots: np.ndarray,
        action_mask: np.ndarray,
        policy_step: PolicyStep,
    ) -> None:
        row_count = len(slots)
        if self._has_cost_sensor:
            events = steps.obs[-1]
        elif worker_id in self._events:
            events = self._events[worker_id][steps.agent_id]
        else:
            events = np.zeros((row_count, 0), np.float32)
        done = np.full(row_count, isinstance(steps, TerminalSteps))
        action_history, lstm_state, lapse_steps = self.policy.get_recorded_state(
            self._recurrent_states, slots
        )
        self._batch_id += 1
        batch = StepBatch(
            agent=slots,
            episode_step=self._episode_steps[slots],
            done=done,
            truncated=getattr(steps, "interrupted", done),  # False for DecisionSteps
            group=self._make_group_ids(steps, worker_id),
            batch_id=np.full(row_count, self._batch_id),
            reward=steps.reward,
            group_reward=steps.group_reward,
            events=events,
            conditioning=self._conditioning[slots],
            action_history=action_history,
            lstm_state=lstm_state,
            lapse_steps=lapse_steps,
            action_mask=action_mask,
            actor_outputs=policy_step.outputs,
            sampled=policy_step.actions.sampled,
            continuous=policy_step.actions.continuous,
            discrete=policy_step.actions.discrete,
            obs=steps.obs[: self._game_sensor_count],
        )
        self._pending_batches.append(batch)
        self._pending_agent_ids.append(steps.agent_id)
        self._pending_row_count += row_count


def _select_rows(steps: TerminalSteps, mask: np.ndarray) -> TerminalSteps:
    columns = steps.reward, steps.interrupted, steps.agent_id, steps.group_id, steps.group_reward
    observations = [observation[mask] for observation in steps.obs]
    return TerminalSteps(observations, *(np.asarray(column)[mask] for column in columns))
