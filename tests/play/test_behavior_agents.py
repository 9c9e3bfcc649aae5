import numpy as np
from mlagents_envs.base_env import ActionTuple

from abcrl.play import action_log
from abcrl.play.policy import create_random_policy
from onnx_models.toy_brains import TURN, make_behavior_spec
from play.scheduled_game import AgentSchedule, ScheduledGame
from play.solo import play


def test_policy_input_excludes_group_rewards():
    rewards = []

    def policy(policy_input):
        rewards.extend(policy_input.reward)
        return ActionTuple(discrete=np.zeros((1, 1)))

    episodes = play(ScheduledGame(AgentSchedule(2, reward=1, group_reward=10)), policy, TURN, 2)
    assert rewards == [0, 1, 1, 1]
    assert episodes.scores.tolist() == [22, 22]


def test_action_log_has_trajectory_of_each_scored_episode():
    game = ScheduledGame(AgentSchedule(200), AgentSchedule(7, period=2, has_new_ids=True))
    episodes = play(game, create_random_policy(make_behavior_spec().action_spec, 0), TURN, 4)
    expected = [game.taken[agent][index] for index in range(2) for agent in range(2)]
    assert [trajectory.discrete[:, 0].tolist() for trajectory in episodes.trajectories] == expected


def test_action_log_limits_decisions_and_slots(monkeypatch):
    monkeypatch.setattr(action_log, "MAX_DECISIONS", 100)
    monkeypatch.setattr(action_log, "MAX_SLOTS", 2)
    episodes = play(
        ScheduledGame(*[AgentSchedule(40)] * 5),
        create_random_policy(make_behavior_spec().action_spec, 0),
        TURN,
        50,
    )
    assert [trajectory.decision_count for trajectory in episodes.trajectories] == [40, 40, 10, 10]
