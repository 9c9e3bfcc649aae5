import os
from pathlib import Path

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure
from abcrl.costs.cost import DecisionBatch
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.metrics.metric_specs import build_metric_specs, compute_metric_values


def compute_metrics(continuous=None, discrete=None, **human_like):
    """The metrics of one episode, whose actions have a row for each decision."""
    row_count = len(discrete if continuous is None else continuous)
    continuous = np.reshape([] if continuous is None else continuous, (row_count, -1)).astype(
        np.float32
    )
    discrete = np.reshape([] if discrete is None else discrete, (row_count, -1)).astype(int)
    actions = ActionSpec(continuous.shape[1], (3,) * discrete.shape[1])
    extractor = FeatureExtractor(structure(human_like, HumanLike, "config"), actions)
    values = extractor.extract_features(
        DecisionBatch(np.zeros(row_count, int), np.arange(row_count) == 0, continuous, discrete)
    )
    names = [spec.name for spec in build_metric_specs(extractor)]
    return dict(zip(names, compute_metric_values(extractor, values.sum(axis=0)), strict=True))


def test_circles_count_despite_reversal_and_exclude_slow_turns():
    turn = {"branch": 0, "degrees": [0, 24, -24]}
    with_reversal = [*[1] * 13, 2, 1, 1, 1] + [0] * 583
    slow = [1, 0, 0] * 200
    assert compute_metrics(discrete=with_reversal, turn=turn)["circles"] == pytest.approx(1)
    assert compute_metrics(discrete=slow, turn=turn)["circles"] == 0
    assert next(iter(compute_metrics(discrete=slow, turn=turn))) == "circles"
    assert "circles" not in compute_metrics(discrete=slow)


def test_flickers_count_releases_and_presses():
    one_second = [1, 1, 0, 1, 1, 2, 0, 0, 0, 0]
    controls = {"move": {"branch": 0, "presses_per_minute": 9}}
    assert compute_metrics(discrete=one_second, controls=controls) == pytest.approx(
        {"flickers_move": 2, "changes_move": 4, "presses_move": 180, "rest_move": 0.5}
    )


def test_metrics_of_continuous_controls():
    metrics = compute_metrics(
        continuous=[0, 0.1, 0.1, 0.5, 0], turn={"continuous": 0, "degrees": 30}
    )
    assert metrics["fine_turns"] == pytest.approx(2 / 3)
    assert metrics["changes_turn"] == pytest.approx(0.2)
    stick = compute_metrics(
        continuous=[[1, 0], [0, 1], [0.5, -1]], controls={"move": {"continuous": [0, 1]}}
    )
    assert stick["reversals_move"] == pytest.approx(10 / 3)


@pytest.mark.skipif("ABCRL_REFERENCE_DATA" not in os.environ, reason="needs the reference data")
@pytest.mark.parametrize(("player", "circles"), [("keyboard", 2.8), ("mouse", 1.2)])
def test_circles_match_published_maze_values(player, circles):
    degrees = np.load(Path(os.environ["ABCRL_REFERENCE_DATA"], "mazes", f"{player}.npz"))["actions"]
    turn = {"continuous": 0, "degrees": 90}
    metrics = compute_metrics(continuous=degrees[:, 0] / 90, turn=turn, decisions_per_second=35)
    assert metrics["circles"] == pytest.approx(circles, rel=0.15)


@pytest.mark.parametrize(
    "human_like",
    [
        {"turn": {"branch": 0, "degrees": [-30, 0, 30]}},
        {"controls": {"turn": {"branch": 0, "directions": [-1, 0, 1]}}},
        {"controls": {"turn": {"branch": 0, "rest": 1}}},
    ],
)
def test_still_and_rest_use_rest_action(human_like):
    extractor = FeatureExtractor(structure(human_like, HumanLike, "config"), ActionSpec(0, (3,)))
    discrete = np.array([[0], [0], [1], [2]])
    decisions = DecisionBatch(np.zeros(4, int), np.arange(4) == 0, np.zeros((4, 0)), discrete)
    values = dict(zip(extractor.names, extractor.extract_features(decisions).T, strict=True))
    assert values["still"].tolist() == values["rest_turn"].tolist() == [0, 0, 1, 0]


def test_rest_is_reported_for_every_control():
    metrics = compute_metrics(
        continuous=[[0, 0, 1], [0.05, -0.08, 1], [0, 0.5, 1], [-1, 0, 0]],
        discrete=[[0, 1], [0, 1], [0, 2], [0, 0]],
        controls={"move": {"continuous": [0, 1]}, "attack": {"branch": 1, "free": True}},
    )
    assert {name: value for name, value in metrics.items() if name.startswith("rest_")} == {
        "rest_move": 0.5,
        "rest_continuous_2": 0.25,
        "rest_branch_0": 1,
        "rest_attack": 0.25,
    }


@pytest.mark.parametrize(("interval", "expected_count"), [(1, 99), (4, 99), (7, 99), (8, 0)])
def test_reversals_of_keys_count_one_each_within_window(interval, expected_count):
    pause = [0] * (interval - 1)
    discrete = [1, *pause, 2, *pause] * 50
    controls = {"strafe": {"branch": 0, "directions": [0, 1, -1]}}
    reversals = compute_metrics(discrete=discrete, controls=controls)["reversals_strafe"]
    assert reversals == pytest.approx(expected_count / (len(discrete) / 10))
