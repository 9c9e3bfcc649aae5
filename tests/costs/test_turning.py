"""The turn costs, against naive implementations of the paper's definitions."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.costs.cost import DecisionBatch
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.play.turn_sensor import TurnSensor

DEGREES = [100.0, 0.0, -100.0, 2.0, -750.0]
ACTIONS = ActionSpec(2, (2, len(DEGREES)))
BRANCH, STICK = Turn(branch=1, degrees=DEGREES), Turn(continuous=1, degrees=[-1024.0])


def compute_reference_shaking(turns, window):
    recent = [turn for turn in turns[-window:] if turn]
    return sum(a * b < 0 for a, b in pairwise(recent)) / (window - 1)


def count_reference_spins(turns):
    runs = [[]]
    for turn in filter(None, turns):
        if runs[-1] and runs[-1][-1] * turn < 0:
            runs.append([])
        runs[-1].append(turn)
    return sum(abs(sum(run)) // 360 for run in runs)


def make_decisions(rows):
    """Rows of (agent, episode_start, action), with the same turn on the branch and on the stick."""
    agent, episode_start, action = np.array(rows, np.int64).reshape(-1, 3).T
    stick = np.array(DEGREES, np.float32)[action] / -1024
    continuous, discrete = np.stack([-stick, stick], 1), np.stack([action % 2, action], 1)
    return DecisionBatch(agent.copy(), episode_start.astype(bool), continuous, discrete)


ROW_STRATEGY = st.tuples(st.integers(0, 2), st.integers(0, 30).map((15).__eq__), st.integers(0, 4))


@pytest.mark.parametrize("turn", [BRANCH, STICK])
@given(st.lists(st.lists(ROW_STRATEGY, max_size=30), min_size=1, max_size=6), st.integers(2, 10))
def test_turn_costs_match_reference_for_any_batching(turn, batches, window):
    extractor = FeatureExtractor(HumanLike(turn=turn, window=window), ACTIONS)
    episodes = {}
    for batch in batches:
        for (agent, episode_start, action), row in zip(
            batch, extractor.extract_features(make_decisions(batch)), strict=True
        ):
            previous = [] if episode_start else episodes.get(agent, [])
            raw = episodes[agent] = [*previous, DEGREES[action]]
            filtered = [angle * (turn is BRANCH or abs(angle) > 3) for angle in raw]
            measured = dict(zip(extractor.names, row, strict=True))
            assert measured["shaking"] == pytest.approx(compute_reference_shaking(filtered, window))
            assert measured["jitter"] == pytest.approx(compute_reference_shaking(raw, window))
            assert measured["spinning"] == count_reference_spins(filtered) - count_reference_spins(
                filtered[:-1]
            )
            net = (abs(sum(raw)) - abs(sum(previous))) / 360
            assert measured["net_rotation"] == pytest.approx(net, abs=1e-9)


@given(st.lists(st.integers(0, 4), max_size=40), st.integers(2, 10))
def test_shaking_training_cost_sums_to_measured_cost(actions, window):
    extractor = FeatureExtractor(HumanLike(turn=BRANCH, window=window), ACTIONS)
    batch = extractor.build_action_batch(
        make_decisions([(0, False, action) for action in actions + [1] * window])
    )
    shaking = extractor.compute_features(batch)[:, extractor.names.index("shaking")]
    assert extractor.compute_training_costs(batch, ["shaking"]).sum() == pytest.approx(
        shaking.sum(), rel=1e-5
    )


def test_turn_sensor_reports_last_turn_and_spin_progress():
    sensor, observations = TurnSensor(HumanLike(turn=BRANCH, window=5)), []
    for row in [(0, True, 0), (0, False, 0), (0, False, 1), (0, False, 2), (0, True, 1)]:
        agent, episode_start, continuous, discrete, _ = make_decisions([row])
        observations.append(sensor.read_observation(agent, episode_start, 0.5)[0].tolist())
        sensor.record_actions(agent, episode_start, continuous, discrete)
    expected = [[0, 0], [1, 100 / 360], [1, 200 / 360], [0.75, 200 / 360], [0, 0]]
    np.testing.assert_allclose(observations, [[0.5, *row] for row in expected], rtol=1e-6)


def test_spinning_training_cost_survives_brief_reversal():
    def compute_count_and_cost(actions):
        extractor = FeatureExtractor(
            HumanLike(turn=Turn(branch=0, degrees=[20, -20])), ActionSpec(1, (2,))
        )
        batch = extractor.build_action_batch(
            make_decisions([(0, False, action) for action in actions])
        )
        spins = extractor.compute_features(batch)[:, extractor.names.index("spinning")]
        return spins.sum(), extractor.compute_training_costs(batch, ["spinning"]).sum()

    spins, cost = compute_count_and_cost([0] * 72)
    masked_spins, masked_cost = compute_count_and_cost(([0] * 17 + [1]) * 4)
    assert (spins, masked_spins) == (4, 0)
    assert masked_cost > 0.7 * cost > 0
    assert compute_count_and_cost([0] * 4 + [1] * 4) == (0, 0)
