"""A game with configurable sensors and actions, learnable in a few thousand steps.

Each decision shows a cue, 0 or 1, in the last sensor that is not the component's. The agent earns 1
for repeating it in its first branch or, with none, in the sign of its first continuous action.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np
from mlagents_envs.base_env import (
    ActionSpec,
    BaseEnv,
    BehaviorSpec,
    DecisionSteps,
    DimensionProperty,
    ObservationType,
    TerminalSteps,
)

from abcrl.games.lockstep import make_sensor_spec
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.specs.sensors import CONDITIONING_SENSOR, is_component_sensor

VECTOR = make_sensor_spec("vector", 4)
RAYS = make_sensor_spec("rays", 21)
CAMERA = make_sensor_spec("camera", 3, 20, 20)
GRID = make_sensor_spec("grid", 5, 20, 20)
GOAL = make_sensor_spec("goal", 2)._replace(observation_type=ObservationType.GOAL_SIGNAL)
BUFFER = make_sensor_spec("buffer", 4, 3)._replace(
    dimension_property=(DimensionProperty.VARIABLE_SIZE, DimensionProperty.NONE)
)
DISCRETE, CONTINUOUS, HYBRID = ActionSpec(0, (2, 3)), ActionSpec(2, ()), ActionSpec(2, (2, 3))


def make_turn_config(actions):
    if actions.continuous_size > 1:
        return {"continuous": 1, "degrees": 24}
    branch = actions.discrete_size - 1
    return {
        "branch": branch,
        "degrees": [0, 24, -24] + [0] * (actions.discrete_branches[branch] - 3),
    }


@dataclass
class Team:
    """The agents of one behavior id."""

    sensors: tuple = (VECTOR,)
    actions: ActionSpec = DISCRETE
    agent_count: int = 8
    episode_length: int = 10  # in decisions; 0 for an endless episode
    group_size: int = 0  # agents per group; their mean reward is paid as the group reward
    is_irregular: bool = False  # agents skip steps, terminate early and respawn with new ids
    is_masked: bool = False  # actions 2 and above of the last branch are masked
    needs_memory: bool = False  # the cue is constant per episode, and visible only at its start
    is_cue_always_visible: bool = False  # with `needs_memory`, the cue stays visible
    reward_function: object = float  # maps whether the answer is correct to the reward
    action_log: list = field(default_factory=list)

    def reset(self, rng, id_counter):
        self.rng, self.id_counter = rng, id_counter
        self.agent_ids = np.array([next(id_counter) for _ in range(self.agent_count)], np.int32)
        self.episode_step = np.zeros(self.agent_count, int)
        self.cue = rng.integers(2, size=self.agent_count)
        self.pending_rewards = np.zeros(self.agent_count, np.float32)
        self.decision_rows = rows = np.arange(self.agent_count)
        self.steps = self._make_steps(rows), self._make_steps(rows[:0], is_terminal=True)

    def step(self, actions):
        self.action_log.append(actions)
        rows = self.decision_rows
        if len(rows):
            assert not self.is_masked or (actions.discrete[:, -1] < 2).all()
            is_discrete = self.actions.discrete_size
            answers = actions.discrete[:, 0] if is_discrete else actions.continuous[:, 0] > 0
            self.pending_rewards[rows] += list(map(self.reward_function, answers == self.cue[rows]))
        self.episode_step[rows] += 1
        done = self.episode_step[rows] == self.episode_length
        done_rows = rows[done | (self.is_irregular & (self.rng.random(len(rows)) < 0.1))]
        terminal_steps = self._make_steps(done_rows, is_terminal=True)
        self.episode_step[done_rows] = 0
        if self.is_irregular:
            self.agent_ids[done_rows] = [next(self.id_counter) for _ in done_rows]
        resampled_rows = done_rows if self.needs_memory else rows
        self.cue[resampled_rows] = self.rng.integers(2, size=len(resampled_rows))
        probability = 0.6 if self.is_irregular else 1
        self.decision_rows = np.flatnonzero(self.rng.random(self.agent_count) < probability)
        self.steps = self._make_steps(self.decision_rows), terminal_steps

    def get_observations(self, rows):
        obs = [np.zeros((len(rows), *sensor.shape), np.float32) for sensor in self.sensors]
        is_always_visible = self.is_cue_always_visible or not self.needs_memory
        is_visible = (self.episode_step[rows] == 0) | is_always_visible
        game_sensor_count = sum(not is_component_sensor(sensor.name) for sensor in self.sensors)
        cue_obs = obs[game_sensor_count - 1]
        cue_obs.T[...] = (0.2 + 0.8 * self.cue[rows]) * is_visible
        if cue_obs.ndim == 2:
            cue_obs[:, 1] = (1 - self.cue[rows]) * is_visible
        if CONDITIONING_SENSOR in self.sensors:
            sensor_values = ConditioningSpec.append_episode_start(ConditioningSpec.make_batch(0), 0)
            obs[self.sensors.index(CONDITIONING_SENSOR)][:] = sensor_values
        return [
            (values * 255).astype(np.uint8) if sensor is CAMERA else values
            for values, sensor in zip(obs, self.sensors, strict=True)
        ]

    def _make_steps(self, rows, is_terminal=False):
        rewards, group_rewards = self.pending_rewards[rows], np.zeros(len(rows), np.float32)
        self.pending_rewards[rows] = 0
        groups = 1 + rows // self.group_size if self.group_size else np.zeros(len(rows), int)
        if self.group_size:
            group_means = np.bincount(groups, rewards)[groups] / self.group_size
            rewards, group_rewards = np.zeros_like(rewards), group_means.astype(np.float32)
        obs, agent_ids = self.get_observations(rows), self.agent_ids[rows]
        if is_terminal:
            interrupted = np.zeros(len(rows), bool)
            return TerminalSteps(obs, rewards, interrupted, agent_ids, groups, group_rewards)
        masks = [np.zeros((len(rows), size), bool) for size in self.actions.discrete_branches]
        if self.is_masked:
            masks[-1][:, 2:] = True
        return DecisionSteps(obs, rewards, agent_ids, masks or None, groups, group_rewards)


class CueGame(BaseEnv):
    def __init__(self, teams, seed=0):
        """`teams` is one `Team`, or a mapping from behavior ids to teams."""
        self.teams = teams if isinstance(teams, dict) else {"Bot?team=0": teams}
        self.reset_count, self.is_closed = 0, False
        self._rng, self._ids, self._actions = np.random.default_rng(seed), itertools.count(), {}

    @property
    def behavior_specs(self):
        return {
            name: BehaviorSpec(list(team.sensors), team.actions)
            for name, team in self.teams.items()
        }

    def reset(self):
        self.reset_count += 1
        for team in self.teams.values():
            team.reset(self._rng, self._ids)

    def step(self):
        for name, team in self.teams.items():
            team.step(self._actions.pop(name, None))

    def get_steps(self, name):
        return self.teams[name].steps

    def set_actions(self, name, actions):
        self._actions[name] = actions

    def set_action_for_agent(self, *_):
        raise NotImplementedError

    def close(self):
        self.is_closed = True
