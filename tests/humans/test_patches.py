import attr
import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec, BehaviorSpec

from abcrl.config.human_like import ControlSettings, HumanLike, Turn
from abcrl.errors import InputError
from abcrl.games.lockstep import make_sensor_spec
from abcrl.humans.demonstrations import read_demonstrations
from abcrl.humans.personas import load_humans
from abcrl.humans.profile_files import save_profile
from abcrl.humans.profiles import load_profile
from abcrl.humans.profiling import profile_recordings
from abcrl.humans.recordings import read_recordings
from humans.demo_factory import write_demo

OLD_ACTIONS, NEW_ACTIONS = ActionSpec(1, (3, 2)), ActionSpec(2, (4, 2, 3))
ROWS = [[0.5, 1, 0], [0, 2, 1], [-1, 0, 0], [0, 0, 1]]
OLD_SETTINGS = HumanLike(turn=Turn(branch=0, degrees=[0, 30, -30]), decisions_per_second=10)
NEW_SETTINGS = HumanLike(
    turn=Turn(branch=0, degrees=[0, 30, -30, 90]),
    decisions_per_second=10,
    controls={"lean": ControlSettings(branch=2, rest=1)},
    costs={"sway": {"type": "axis_shaking", "continuous": 1}},
)


def make_spec(action_spec, name="VectorSensor_size2", size=2):
    return BehaviorSpec([make_sensor_spec(name, size)], action_spec)


@pytest.fixture
def demo(tmp_path):
    return write_demo(tmp_path / "Mia.demo", ROWS, (3, 2), continuous=1)


@pytest.fixture(params=["recording", "profile"])
def source(request, demo):
    if request.param == "recording":
        return demo
    save_profile(load_profile(demo, OLD_SETTINGS, OLD_ACTIONS), demo.with_suffix(".yaml"))
    return demo.with_suffix(".yaml")


def test_new_controls_are_at_rest_and_unconstrained(demo, source, caplog):
    old = load_profile(demo, OLD_SETTINGS, OLD_ACTIONS)
    profile, [persona] = load_humans(source, NEW_SETTINGS, make_spec(NEW_ACTIONS))
    [episode] = persona.episodes
    assert episode.continuous.tolist() == [[0.5, 0], [0, 0], [-1, 0], [0, 0]]
    assert episode.discrete.tolist() == [[1, 0, 1], [2, 1, 1], [0, 0, 1], [0, 1, 1]]
    assert episode.recorded_actions == OLD_ACTIONS
    assert (profile.features, profile.fingerprints) == (old.features, old.fingerprints)
    assert caplog.messages == [
        f"{source}: recorded before a patch: continuous action 1 is new; branch 0 (turn) grew "
        "from 3 actions to 4; branch 2 (lean) is new. What is new is taken to be last, and is "
        "read as never used."
    ]


def test_removed_controls_are_ignored(source, tmp_path, caplog):
    spec, settings = make_spec(ActionSpec(1, (2,))), attr.evolve(OLD_SETTINGS, turn=None)
    profile, [persona] = load_humans(source, settings, spec)
    assert persona.episodes[0].discrete.tolist() == [[1], [0], [0], [0]]
    assert persona.episodes[0].recorded_actions == spec.action_spec
    assert "branch 0 shrank from 3 actions to 2; branch 1 is gone" in caplog.text
    direct = write_demo(tmp_path / "new.demo", [[0.5, 1], [0, 0], [-1, 0], [0, 0]], (2,), 1)
    assert profile.features == load_profile(direct, settings, spec.action_spec).features


def test_read_demonstrations_after_patch(demo, caplog):
    spec = make_spec(NEW_ACTIONS, "VectorSensor_size3", 3)
    [episode] = read_demonstrations(demo, spec, NEW_SETTINGS)
    assert episode.discrete[:, 2].tolist() == [1] * 4
    assert episode.observations[0][1].tolist() == [1, -1, 0]
    assert "VectorSensor_size3: it grew from 2 values to 3" in caplog.text


def test_read_demonstrations_accepts_renamed_sensor(demo):
    [episode] = read_demonstrations(demo, make_spec(OLD_ACTIONS, "Renamed"))
    assert episode.observations[0][1].tolist() == [1, -1]


@pytest.mark.parametrize(
    "action_spec",
    [ActionSpec(1, (2, 3)), ActionSpec(4, ()), ActionSpec(0, (3,)), ActionSpec(0, (5, 5, 5))],
    ids=["reordered", "axes for keys", "mostly removed", "unlike"],
)
def test_recording_with_unrelated_actions_is_rejected(demo, action_spec):
    with pytest.raises(InputError, match=r"Mia\.demo: .*Too few of its controls"):
        load_profile(demo, HumanLike(), action_spec)


@pytest.mark.parametrize("sensor", [("Radar", 2), ("VectorSensor_size40", 40)])
def test_recording_with_unrelated_sensors_needs_same_behavior(demo, sensor):
    spec = make_spec(NEW_ACTIONS, *sensor)
    with pytest.raises(InputError, match="'Bot', not 'Crawler', and the game has 0 of its 1"):
        load_humans(demo, HumanLike(), spec, "Crawler")
    assert load_humans(demo, HumanLike(), spec, "Bot").personas


def test_recording_of_similar_unity_example_is_rejected(reference_data):
    """Hallway and PushBlock have one branch each, of 5 and 7 actions, and one sensor in common."""
    push_block = BehaviorSpec([make_sensor_spec("", 105)] * 2, ActionSpec(0, (7,)))
    with pytest.raises(InputError, match="'Hallway', not 'PushBlock', and the game has 1 of its 2"):
        load_humans(
            reference_data / "demos/ExpertHallway.demo", HumanLike(), push_block, "PushBlock"
        )


def test_profile_of_mixed_versions_has_newest_actions(demo, tmp_path):
    write_demo(tmp_path / "new.demo", [[1, 1, 3, 0, 2]], (4, 2, 3), continuous=2)
    profile = profile_recordings(read_recordings(tmp_path), HumanLike())
    assert profile.action_spec == NEW_ACTIONS
    assert [track.recorded_actions for track in profile.tracks] == [OLD_ACTIONS, NEW_ACTIONS]
    assert "share_0_2" in profile.features and "share_0_3" not in profile.features
    np.testing.assert_equal(profile.tracks[1].discrete, [[3, 0, 2]])
