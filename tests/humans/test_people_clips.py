"""All trajectories are synthetic."""

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec
from scipy.signal import lfilter

from abcrl.config.human_like import HumanLike
from abcrl.humans.clip_encoder import ClipEncoder
from abcrl.humans.observation_columns import ObservationColumn, ObservedTrajectory
from abcrl.humans.people_clips import PeopleClips, compare_clips, pool_trajectories
from abcrl.specs.trajectories import ActionTrajectory

GAME = HumanLike(decisions_per_second=10), ActionSpec(1, ())
COLUMNS = [ObservationColumn("s", 0, index) for index in range(40)]


def make_play(seed, sign=1, followed_index=7, length=2000):
    """The action follows one of 40 symmetric observations, so actions alone are always alike."""
    rng = np.random.default_rng(seed)
    observations = lfilter([0.1], [1, -0.9], rng.normal(size=(length, 40)), axis=0).astype("f4")
    action = sign * observations[:, [followed_index]] + rng.normal(0, 0.1, (length, 1))
    actions = ActionTrajectory(action.astype("f4"), np.zeros((length, 0), int), str(seed))
    return [ObservedTrajectory(actions, observations)]


def compare_plays(people, bot, columns=COLUMNS):
    encoder = ClipEncoder(*GAME, 50, [people], columns)
    return compare_clips(encoder.encode_clips(people), encoder.encode_clips(bot))


def test_compare_clips_detects_relation_to_observations():
    people, bot = make_play(0), make_play(1, followed_index=8)
    assert compare_plays(people, bot, []).test.told_apart < 0.65
    test = compare_plays(people, bot).test
    assert test.told_apart > 0.95
    assert "s[7]" in test.giveaways[0]


def test_compare_clips_is_at_chance_for_same_policy():
    test, distance = compare_plays(make_play(0), make_play(1))
    assert test.told_apart < 0.65
    assert distance.low == 0 and distance.mean < 0.03


def test_clip_encoder_ignores_unrelated_columns():
    play = make_play(0)
    features = ClipEncoder(*GAME, 50, [play], COLUMNS).encode_clips(play).features
    descriptions = [feature.description for feature in features if "s[" in feature.description]
    assert descriptions and all("s[7]" in description for description in descriptions)


def test_identify_clips_separates_people_with_opposite_relations():
    people = {"toward": make_play(0), "away": make_play(1, -1), "brief": make_play(2, length=99)}
    references = [pool_trajectories(people), *people.values()]
    clips = PeopleClips(people, ClipEncoder(*GAME, 50, references, COLUMNS))
    assert clips.identification_rates == pytest.approx({"toward": 1, "away": 1}, abs=0.05)
    assert clips.identify_clips(clips.encoder.encode_clips(make_play(3, -1)))["away"] > 0.95


def test_compare_with_self_splits_single_recording_in_half():
    play = make_play(0)
    test = PeopleClips({}, ClipEncoder(*GAME, 50, [play])).compare_with_self(play).test
    assert (test.people_clips, test.bot_clips) == (20, 20)


def test_pool_trajectories_interleaves_people():
    people = {
        name: make_play(0, length=n) + make_play(1, length=n + 1)
        for name, n in [("a", 10), ("b", 20)]
    }
    pooled = [trajectory.actions for trajectory in pool_trajectories(people)]
    assert [actions.decision_count for actions in pooled] == [10, 20, 11, 21]
    assert len({actions.recording for actions in pooled}) == 4
