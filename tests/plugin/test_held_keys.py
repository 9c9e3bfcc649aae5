"""A limit on presses also limits the share of time for which the key is down."""

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure
from abcrl.costs.cost import DecisionBatch
from abcrl.metrics.feature_extractor import FeatureExtractor
from plugin.cue_game import Team
from plugin.test_limits import LONG_RUN, MANY_AGENTS, get_feature_mean


def make_extractor(rate=10, **control):
    human_like = {"decisions_per_second": rate, "controls": {"fire": {"branch": 0, **control}}}
    return FeatureExtractor(structure(human_like, HumanLike, "config"), ActionSpec(0, (3,)))


@pytest.mark.parametrize(("rate", "press_seconds"), [(10, 0.36), (50, 0.36), (1, 1)])
def test_held_limit_is_press_rate_times_press_duration(rate, press_seconds):
    """The prior's mean press is 0.24 · exp(0.9² / 2) = 0.36 s, and none is below one decision."""
    limit = make_extractor(rate, presses_per_minute=6).features["held_fire"].limit
    assert limit == pytest.approx(6 * press_seconds / 60, rel=0.01)


def test_held_counts_every_action_except_rest():
    extractor = make_extractor(presses_per_minute=6, rest=2)
    discrete = np.array([[2], [0], [0], [1], [2]])
    values = extractor.extract_features(
        DecisionBatch(np.zeros(5, int), np.arange(5) == 0, np.zeros((5, 0), np.float32), discrete)
    )
    assert values[:, extractor.names.index("held_fire")].tolist() == [0, 1, 1, 1, 0]


class FiringTeam(Team):
    """Earns a reward for every decision at which the key of branch 0 is down."""

    def get_observations(self, rows):
        self.cue[:] = 1
        return super().get_observations(rows)


def train_firing_team(train, learning_rate, hold=False, **changes):
    team = FiringTeam(actions=ActionSpec(0, (2,)), episode_length=50, **MANY_AGENTS)
    controls = {"fire": {"branch": 0, "presses_per_minute": 30, "hold": hold}}
    hyperparameters = LONG_RUN["hyperparameters"] | {"learning_rate": learning_rate}
    settings = LONG_RUN | {"hyperparameters": hyperparameters} | changes
    return train(team, human_like={"controls": controls, "turn": None}, **settings)


@pytest.mark.parametrize(("hold", "low", "high"), [(False, 0, 0.18), (True, 0.8, 1)])
def test_press_limit_bounds_time_held_unless_hold(train, hold, low, high):
    """30 presses a minute take 18% of the time. The multipliers oscillate for 150,000 steps."""
    run = train_firing_team(train, learning_rate=1e-3, hold=hold, max_steps=200_000)
    assert low <= get_feature_mean(run, 0.5, "share_0_1") <= high
    assert get_feature_mean(run, 0.5, "presses_fire") * 600 <= 30


def test_held_limit_acts_before_policy_saturates(train):
    """At this learning rate, a multiplier that starts at 0 leaves the key down at every dial."""
    run = train_firing_team(train, learning_rate=1e-2)
    assert get_feature_mean(run, 1, "share_0_1") <= 0.18
