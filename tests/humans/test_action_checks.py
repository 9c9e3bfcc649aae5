"""Recordings whose actions are all zero, or lie outside the range of a continuous action."""

import attr
import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec, BehaviorSpec

from abcrl.config.human_like import ControlSettings, HumanLike
from abcrl.errors import InputError
from abcrl.humans.demonstrations import read_demonstrations
from abcrl.humans.profile_files import save_profile
from abcrl.humans.profiles import load_profile
from abcrl.specs.trajectories import ActionTrajectory
from humans import wire

ACTION_SPEC = ActionSpec(2, (3,))


def write_demo(path, axis_values, key=0):
    """One decision per entry of `axis_values`, which go to continuous action 1."""
    records = [wire.encode_record([key], [0.0, value]) for value in [0.5, *axis_values]]
    path.write_bytes(wire.encode_demo(records, continuous=2))
    return path


def write_profile(directory, **axis_values_by_recording):
    """A saved profile with the given trajectories, as releases without these checks wrote it."""
    profile = load_profile(write_demo(directory / "base.demo", [1, 0]), HumanLike(), ACTION_SPEC)
    trajectories = [
        ActionTrajectory(np.outer(values, [0, 1]).astype("f4"), np.zeros((len(values), 1)), name)
        for name, values in axis_values_by_recording.items()
    ]
    profile = attr.evolve(profile, tracks=trajectories, fingerprints=[*axis_values_by_recording])
    save_profile(profile, directory / "people.yaml")
    return directory / "people.yaml"


def test_all_zero_recording_is_rejected_by_name(tmp_path):
    path = write_demo(tmp_path / "idle.demo", [0, 0, 0])
    message = r"idle\.demo: holds only zeros.*Heuristic"
    with pytest.raises(InputError, match=message):
        load_profile(path, HumanLike(), ACTION_SPEC)
    with pytest.raises(InputError, match=message):
        read_demonstrations(tmp_path, BehaviorSpec([], ACTION_SPEC))


def test_all_zero_recording_is_skipped_in_directory(tmp_path, caplog):
    write_demo(tmp_path / "axis.demo", [0, -0.01, 0])
    write_demo(tmp_path / "key.demo", [0, 0], key=1)
    write_demo(tmp_path / "idle.demo", [0] * 50)
    profile = load_profile(tmp_path, HumanLike(), ACTION_SPEC)
    assert [trajectory.recording for trajectory in profile.tracks] == ["axis.demo", "key.demo"]
    assert profile.decisions == 5
    [message] = caplog.messages
    assert "idle.demo: holds only zeros, and is left out" in message


def test_unusable_directory_error_gives_cause_of_every_file(tmp_path):
    write_demo(tmp_path / "idle.demo", [0])
    write_demo(tmp_path / "empty.demo", [])
    with pytest.raises(
        InputError, match=r"empty\.demo: holds no decisions.*idle\.demo: holds only"
    ):
        load_profile(tmp_path, HumanLike(), ACTION_SPEC)


def test_all_zero_saved_profile_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"people\.yaml: idle: holds only zeros"):
        load_profile(write_profile(tmp_path, idle=[0, 0]), HumanLike(), ACTION_SPEC)


def test_all_zero_recording_is_skipped_in_saved_profile(tmp_path, caplog):
    path = write_profile(tmp_path, idle=[0, 0], active=[0, 1])
    profile = load_profile(path, HumanLike(), ACTION_SPEC)
    assert [trajectory.recording for trajectory in profile.tracks] == ["active"]
    assert profile.fingerprints == ["active"]
    assert "people.yaml: idle: holds only zeros, and is left out" in caplog.text


def test_recording_at_nonzero_rest_action_is_rejected(tmp_path):
    settings = HumanLike(controls={"gear": ControlSettings(branch=0, rest=2)})
    with pytest.raises(InputError, match=r"idle\.demo: every control is at rest"):
        load_profile(write_demo(tmp_path / "idle.demo", [0, 0], key=2), settings, ACTION_SPEC)


@pytest.mark.parametrize("is_saved", [False, True])
def test_out_of_range_continuous_action_warns_once(tmp_path, caplog, is_saved):
    values = [0.5, -6, 2, 1]
    path = (
        write_profile(tmp_path, a=values) if is_saved else write_demo(tmp_path / "a.demo", values)
    )
    profile = load_profile(path, HumanLike(), ACTION_SPEC)
    [message] = caplog.messages
    assert message.startswith(str(path))
    assert "continuous action 1 lies beyond ±1 in 2 of 4 decisions (from -6 to 2)" in message
    assert profile.tracks[0].continuous[:, 1].tolist() == values


def test_continuous_action_at_bound_does_not_warn(tmp_path, caplog):
    load_profile(write_demo(tmp_path / "a.demo", [-1, 1, 1.000001]), HumanLike(), ACTION_SPEC)
    assert not caplog.messages
