"""A mock game whose agents spawn, decide and terminate on fixed schedules."""

from typing import NamedTuple

import numpy as np
from mlagents_envs.base_env import BaseEnv, DecisionSteps, TerminalSteps

from onnx_models.toy_brains import make_behavior_spec


class AgentSchedule(NamedTuple):
    """An agent that earns `reward` after each decision, in episodes of `length` decisions."""

    length: int
    period: int = 1  # steps between its decisions
    spawn_step: int = 0
    episodes: float = np.inf
    pause: int = 0  # periods between its episodes
    has_new_ids: bool = False
    reward: float = 1.0
    group_reward: float = 0.0
    behavior: str = "Toy?team=0"


class ScheduledGame(BaseEnv):
    def __init__(self, *schedules, spec=None):
        self._schedules, self._spec = schedules, spec or make_behavior_spec()
        self.reset()

    @property
    def behavior_specs(self):
        return {
            schedule.behavior: self._spec
            for schedule in self._schedules
            if schedule.spawn_step <= self._now
        }

    def reset(self):
        self._now = 0
        self.taken = [[] for _ in self._schedules]  # [agent][episode]: a list of actions

    def step(self):
        self._now += 1

    def get_steps(self, name):
        decision_rows, terminal_rows = self._get_due_agents(name)
        return (
            DecisionSteps(*self._build_columns(decision_rows, is_decision=True)),
            TerminalSteps(*self._build_columns(terminal_rows, is_decision=False)),
        )

    def set_actions(self, name, actions):
        for (index, _, episode_step), action in zip(
            self._get_due_agents(name)[0], actions.discrete, strict=True
        ):
            if episode_step == 0:
                self.taken[index].append([])
            self.taken[index][-1].append(action[0])

    def set_action_for_agent(self, name, agent, action):
        raise NotImplementedError

    def close(self):
        pass

    def _get_due_agents(self, name):
        decision_rows, terminal_rows = [], []
        for index, schedule in enumerate(self._schedules):
            tick, remainder = divmod(self._now - schedule.spawn_step, schedule.period)
            if schedule.behavior != name or tick < 0 or remainder:
                continue
            episode, episode_step = divmod(tick, schedule.length + schedule.pause)
            if episode_step < schedule.length and episode < schedule.episodes:
                decision_rows.append((index, episode, episode_step))
            episode, ticks_since_end = divmod(
                tick - schedule.length, schedule.length + schedule.pause
            )
            if ticks_since_end == 0 and 0 <= episode < schedule.episodes:
                terminal_rows.append((index, episode, schedule.length))
        return decision_rows, terminal_rows

    def _build_columns(self, rows, is_decision):
        rows = [
            (self._schedules[index], index, episode, episode_step)
            for index, episode, episode_step in rows
        ]
        obs = [np.zeros((len(rows), *o.shape), np.float32) for o in self._spec.observation_specs]
        ids = np.int32([9000 + i + 100 * n * schedule.has_new_ids for schedule, i, n, _ in rows])
        rewards = np.float32(
            [schedule.reward * (episode_step > 0) for schedule, *_, episode_step in rows]
        )
        group_rewards = np.float32(
            [schedule.group_reward * (episode_step > 0) for schedule, *_, episode_step in rows]
        )
        step_fields = (ids, None) if is_decision else (np.zeros(len(rows), bool), ids)
        return obs, rewards, *step_fields, np.zeros(len(rows), np.int32), group_rewards
