import numpy as np
import pytest
from mlagents_envs.base_env import ActionTuple

from abcrl.costs.cost import DecisionBatch
from abcrl.errors import InputError
from abcrl.games.catalog import open_game
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.play import loop
from abcrl.play.loop import play_behaviors
from onnx_models.toy_brains import TURN, make_behavior_spec
from play.scheduled_game import AgentSchedule, ScheduledGame
from play.solo import play


def make_random_policy():
    rng = np.random.default_rng(0)
    return lambda policy_input: ActionTuple(
        discrete=rng.integers(0, 3, (len(policy_input.agent), 1))
    )


def compute_reference_totals(actions):
    row_count = len(actions)
    decisions = DecisionBatch(
        np.zeros(row_count, int),
        np.arange(row_count) == 0,
        np.zeros((row_count, 0)),
        np.array(actions)[:, None],
    )
    return (
        FeatureExtractor(TURN, make_behavior_spec().action_spec)
        .extract_features(decisions)
        .sum(axis=0)
    )


def test_play_behaviors_has_no_short_episode_bias():
    result = play(
        ScheduledGame(AgentSchedule(2), AgentSchedule(50)), make_random_policy(), TURN, episodes=5
    )
    assert result.lengths.tolist() == [2, 50] * 3


def test_episode_totals_are_independent_of_other_agents():
    game = ScheduledGame(
        AgentSchedule(170),
        AgentSchedule(45, period=3, pause=2),
        AgentSchedule(90, period=2, spawn_step=7, reward=-2),
    )
    result = play(game, make_random_policy(), TURN, episodes=9)
    expected = [
        compute_reference_totals(game.taken[agent][n]) for n in range(3) for agent in range(3)
    ]
    assert result.totals == pytest.approx(np.array(expected))
    assert result.scores.tolist() == [170, 45, -180] * 3


def test_respawned_agents_reuse_slots():
    game = ScheduledGame(
        AgentSchedule(4, has_new_ids=True), AgentSchedule(7, has_new_ids=True, group_reward=0.5)
    )
    result = play(game, make_random_policy(), TURN, episodes=8)
    assert result.agents.tolist() == [0, 1] * 4
    assert result.scores.tolist() == [4, 10.5] * 4


def test_play_behaviors_times_out_on_idle_agent(monkeypatch):
    monkeypatch.setattr(loop, "MAX_IDLE_STEPS", 20)
    result = play(
        ScheduledGame(AgentSchedule(3, episodes=1), AgentSchedule(5)),
        make_random_policy(),
        TURN,
        episodes=6,
    )
    assert result.lengths.tolist() == [3, 5, 5, 5]
    with pytest.raises(InputError, match="No episode"):
        play(ScheduledGame(AgentSchedule(3, episodes=0)), make_random_policy(), TURN)


def test_score_windows_keep_feature_history():
    game = ScheduledGame(AgentSchedule(10**9))
    result = play(game, make_random_policy(), TURN, episodes=4, score_window=25)
    assert result.scores.tolist() == result.lengths.tolist() == [25] * 4
    assert result.cut.all()
    assert result.totals.sum(axis=0) == pytest.approx(compute_reference_totals(game.taken[0][0]))


def test_behaviors_join_late_or_have_no_policy():
    game = ScheduledGame(
        AgentSchedule(9),
        AgentSchedule(4, spawn_step=5, behavior="Late"),
        AgentSchedule(2, behavior="Idle"),
    )
    result = play_behaviors(
        game, lambda name, _: name != "Idle" and (make_random_policy(), TURN), 2
    )
    assert {name: episodes.scores.tolist() for name, episodes in result.items()} == {
        "Toy?team=0": [9, 9],
        "Late": [4, 4],
    }
    assert game.taken[2] == []


def test_replay_holds_first_agent_turns():
    game = ScheduledGame(AgentSchedule(6, period=2), AgentSchedule(20))
    replay = play(game, make_random_policy(), TURN, replay=True).replay
    assert replay.turns.tolist() == [TURN.turn.degrees[action] for action in game.taken[0][0]]
    assert replay.scores.tolist() == list(range(6))
    assert replay.scene is None


def test_built_in_game_adds_arenas_poses_and_events():
    game = open_game("abcrl:banana", areas=2)
    game.get_events = lambda: {"coins": np.arange(8.0)}
    (spec,) = game.behavior_specs.values()
    result = play(
        game, lambda policy_input: spec.action_spec.empty_action(8), game.human_like, replay=True
    )
    assert result.arenas.tolist() == [0] * 4 + [1] * 4
    assert result.features()["coins"].tolist() == (np.arange(8) * result.lengths).tolist()
    assert result.replay.poses.shape == (result.lengths[0], *game.get_poses().shape)
