import attr
import numpy as np
import pytest
from mlagents_envs.base_env import ActionTuple

from abcrl.metrics.bands import Band, Profile
from abcrl.reports.metric_estimates import compare_features, estimate_metrics
from onnx_models.toy_brains import TURN
from play.scheduled_game import AgentSchedule, ScheduledGame
from play.solo import play


def play_circling_episodes(settings=TURN, episodes=1):
    """Agent 0 turns 30° per decision for 120 decisions, and agent 1 is idle for 30."""
    game = ScheduledGame(AgentSchedule(120), AgentSchedule(30))
    return play(
        game,
        lambda policy_input: ActionTuple(discrete=1 - policy_input.agent[:, None]),
        settings,
        episodes,
    )


@pytest.mark.parametrize(
    ("rate", "title", "expected_spins"),
    [(10, "Spins a minute", 40), (None, "Spins per 1,000 decisions", 1000 / 15)],
)
def test_estimate_metrics_pools_costs_over_decisions(rate, title, expected_spins):
    metrics = estimate_metrics(play_circling_episodes(attr.evolve(TURN, decisions_per_second=rate)))
    assert (metrics["spins"].title, metrics["spins"].value.mean) == (
        title,
        pytest.approx(expected_spins),
    )
    assert metrics["still"].value.mean == pytest.approx(0.2)
    assert metrics["score"].value.mean == metrics["episode_length"].value.mean == 75


def test_estimate_metrics_counts_shared_arena_as_one_sample():
    assert estimate_metrics(play_circling_episodes())["score"].value.margin is None
    shared_arena = play_circling_episodes(episodes=4)
    assert estimate_metrics(shared_arena)["score"].value.margin == 0
    separate_arenas = attr.evolve(shared_arena, arenas=shared_arena.agents)
    assert estimate_metrics(separate_arenas)["score"].value.margin > 45


def test_compare_features_uses_profile_units():
    bands = {"still": Band(0.05, 0.01), "share_0_1": Band(0.5, 0.1), "unknown": Band(1, 1)}
    comparisons = compare_features(
        play_circling_episodes(), Profile(source="a script", features=bands, per=300)
    )
    assert {name: comparison.is_in_band for name, comparison in comparisons.items()} == {
        "still": True,
        "share_0_1": False,
    }
    assert attr.astuple(comparisons["share_0_1"].bot) == pytest.approx(
        (0.2, np.std([0.4, 0], ddof=1))
    )
