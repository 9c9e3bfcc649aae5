"""Stored figures of an earlier definition are never compared with current ones."""

import attr
import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.errors import InputError
from abcrl.humans.conversion import convert_profile
from abcrl.humans.profile_files import read_profile, save_profile
from abcrl.metrics.bands import Band, Profile
from abcrl.metrics.score_statistics import EpisodeResults, ScoreStatistics
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.specs.trajectories import ActionTrajectory

ACTION_SPEC = ActionSpec(0, (3,))
SETTINGS = HumanLike(turn=Turn(branch=0, degrees=[-30, 0, 30]), decisions_per_second=10)
# Action 0, a left turn, in 3 of 4 decisions: `still` was stored as 0.75, and is 0.25.
TRAJECTORY = ActionTrajectory(np.zeros((40, 0), np.float32), np.array([[0], [0], [0], [1]] * 10))
OLD_PROFILE = Profile(
    source="Mia",
    features={"still": Band(0.75, 0), "share_0_1": Band(0.25, 0)},
    branches=[3],
    turn=SETTINGS.turn,
    decisions_per_second=10,
    tracks=[TRAJECTORY] * 5,
    fingerprints=[TRAJECTORY.compute_digest()] * 5,
)


def test_old_still_band_is_recomputed_from_trajectories(tmp_path):
    converted = convert_profile(OLD_PROFILE, SETTINGS, ACTION_SPEC, "old.yaml")
    assert converted.features["still"] == Band(0.25, 0)

    save_profile(attr.evolve(converted, tracks=[]), tmp_path / "new.yaml")
    reloaded = convert_profile(read_profile(tmp_path / "new.yaml"), SETTINGS, ACTION_SPEC, "new")
    assert reloaded.features["still"] == Band(0.25, 0)


def test_old_still_band_without_trajectories_is_rejected_or_dropped():
    bands_only = attr.evolve(OLD_PROFILE, tracks=[])
    with pytest.raises(InputError, match=r"'still'.*rest actions \[0\], and the game has \[1\]"):
        convert_profile(bands_only, SETTINGS, ACTION_SPEC, "old.yaml")
    settings = attr.evolve(SETTINGS, humans="old.yaml", features=["share_0_1"])
    assert list(convert_profile(bands_only, settings, ACTION_SPEC, "old").features) == ["share_0_1"]


@pytest.mark.parametrize(
    ("saved_rest", "expected"),
    [([], {"still", "reversals_move", "rest_move"}), (["rest_move"], set())],
)
def test_checkpoint_sums_of_redefined_features_are_discarded(saved_rest, expected):
    names = ["time_spent", "still", "reversals_move", "changes_move"]
    saved = ScoreStatistics([*names, *saved_rest])
    totals, ones = np.ones((1, len(names) + len(saved_rest))), np.ones(1)
    saved.record_episodes(
        EpisodeResults(ones, ones, ConditioningSpec.make_batch(0), totals, np.zeros(1, int))
    )
    resumed = ScoreStatistics([*names, "rest_move"])
    resumed.load_state_dict(saved.state_dict())
    assert resumed.unmeasured_features == expected
