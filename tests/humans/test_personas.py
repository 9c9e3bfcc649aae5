import os

import attr
import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec, BehaviorSpec

from abcrl.config.human_like import HumanLike
from abcrl.errors import InputError
from abcrl.games.lockstep import make_sensor_spec
from abcrl.humans import recordings, resampling, sources
from abcrl.humans.personas import describe_personas, load_humans, load_personas, load_personas_from
from abcrl.humans.poses import RecordingMetadata, write_poses
from abcrl.humans.profile_files import read_profile, save_profile
from abcrl.humans.profiles import load_profile
from humans import wire
from humans.demo_factory import write_demo

SPEC = BehaviorSpec([make_sensor_spec("VectorSensor_size2", 2)], ActionSpec(0, (3,)))
SETTINGS = HumanLike(decisions_per_second=10)


@pytest.fixture
def demos(tmp_path):
    write_demo(tmp_path / "Demos/Zoë 龍/a.demo", [1, 1, 0, 1])
    write_demo(tmp_path / "Demos/Mia/a.demo", [2, 0])
    write_demo(tmp_path / "Demos/Mia/day 2/b.demo", [2, 2, 2, 0, 1, 1])
    return tmp_path / "Demos"


def get_actions(source, settings=SETTINGS):
    return {
        persona.name: [episode.discrete[:, 0].tolist() for episode in persona.episodes]
        for persona in load_personas_from(source, settings, SPEC)
    }


def test_load_personas_from_subdirectories_and_loose_files(demos, caplog):
    write_demo(demos / "loose.demo", [1])
    write_demo(demos / ".trash/old.demo", [1])
    write_demo(demos / "Mia/.backup/old.demo", [1])
    write_demo(demos / "Idle/zeros.demo", [0, 0])
    (demos / "Mia.meta").write_text("fileFormatVersion: 2")
    (demos / "Screenshots").mkdir()
    personas = load_personas(attr.evolve(SETTINGS, humans=str(demos)), SPEC)
    assert [(persona.name, persona.score) for persona in personas] == [
        ("Demos", 0.5),  # 0.5 a decision
        ("Mia", 2),
        ("Zoë 龍", 2),
    ]
    assert personas[1].minutes == pytest.approx(8 / 600)
    assert personas[1].episodes[0].observations[0].tolist() == [[0, 0], [1, -1], [2, -2]]
    assert personas[1].episodes[0].recorded_actions == SPEC.action_spec
    assert "'Idle' has no usable recording" in caplog.text
    assert "Screenshots: holds no .demo files" in caplog.text


def test_load_personas_from_mapping_and_list(demos):
    paths = [demos / "Zoë 龍", demos / "Mia/a.demo"]
    assert get_actions({"b": demos / "Mia/day 2", "a": paths}) == {
        "a": [[1, 1, 0, 1], [2, 0]],
        "b": [[2, 2, 2, 0, 1, 1]],
    }
    assert get_actions(paths) == {"Zoë 龍": [[1, 1, 0, 1], [2, 0]]}
    assert len(get_actions({"all": demos})["all"]) == 3


def test_load_personas_composes_names_and_renames_loose_files(tmp_path):
    for name in ("Zoe\u0308/a.demo", "demos/a.demo", "a.demo"):
        write_demo(tmp_path / "Demos" / name, [1])
    assert list(get_actions(tmp_path / "Demos")) == ["Demos (loose files)", "Zo\xeb", "demos"]


def test_load_humans_opens_each_file_once(demos, monkeypatch):
    opened, open_demo = [], recordings.open_demo
    monkeypatch.setattr(
        recordings, "open_demo", lambda path: opened.append(path) or open_demo(path)
    )
    profile, _ = load_humans(demos, SETTINGS, SPEC)
    assert len(opened) == 3
    assert profile == load_profile(demos, SETTINGS, SPEC.action_spec)
    assert profile.decisions == 12


def test_load_personas_rejects_ambiguous_personas(demos):
    with pytest.raises(InputError, match="'Mia' and 'mia' differ only in letter case"):
        get_actions({"Mia": demos / "Mia", "mia": demos / "Zoë 龍"})
    with pytest.raises(InputError, match=r"a\.demo: is in both of the personas 'a' and 'b'"):
        get_actions({"a": demos / "Mia", "b": demos / "Zoë 龍/../Mia/a.demo"})
    with pytest.raises(InputError, match="'b' has no usable recording"):
        get_actions({"a": demos / "Mia", "b": write_demo(demos / "idle.demo", [0])})
    with pytest.raises(InputError, match="is not valid Unicode"):
        get_actions({os.fsdecode(b"Zo\xeb"): demos})


def test_load_personas_enforces_limit_before_reading(tmp_path):
    for index in range(sources.MAX_PERSONAS + 1):
        (tmp_path / str(index)).mkdir()
        (tmp_path / str(index) / "empty.demo").touch()
    with pytest.raises(InputError, match="over 256 personas"):
        get_actions(tmp_path)


def test_load_personas_keeps_action_masks(tmp_path):
    masks = [[], [0, 1, 0], [0, 1, 1], [1, 1, 1]]
    records = [
        wire.encode_record([action], mask=mask)
        for action, mask in zip([0, 1, 0, 2], masks, strict=True)
    ]
    (tmp_path / "a.demo").write_bytes(wire.encode_demo(records))
    write_demo(tmp_path / "b.demo", [1])
    spec = BehaviorSpec([], ActionSpec(0, (4, 2)))
    masked, unmasked = load_personas_from(tmp_path, SETTINGS, spec)[0].episodes
    # The last decision took action 2 in spite of its mask.
    assert masked.action_masks.tolist() == [[1] * 6, [1, 0, 1, 1, 1, 1], [1, 0, 1, 1, 1, 1]]
    assert unmasked.action_masks is None


def test_saved_profile_keeps_personas(demos, tmp_path):
    write_demo(demos / "1.5e3/a.demo", [1])
    path = tmp_path / "people.yaml"
    save_profile(load_profile(demos, SETTINGS, SPEC.action_spec), path)
    assert get_actions(path) == get_actions(demos)
    personas = load_personas_from(path, SETTINGS, SPEC)
    assert [persona.score for persona in personas] == [0.5, 2, 2]
    assert personas[0].episodes[0].observations == [None]
    assert "a saved profile holds only actions" in describe_personas(personas, SPEC)
    assert list(get_actions({"all": path})) == ["all"]
    path.write_text(path.read_text("utf-8").replace("  Mia:", "  Tom:"), "utf-8")
    with pytest.raises(InputError, match="the persona 'Mia', which its 'personas' lack"):
        read_profile(path)


def test_load_humans_pools_profile_with_recordings(demos, tmp_path):
    path = tmp_path / "mia.yaml"
    saved = load_profile(demos / "Mia", SETTINGS, SPEC.action_spec)
    save_profile(saved, path)
    source = {"Mia": path, "Zoë 龍": demos / "Zoë 龍"}
    profile, personas = load_humans(source, SETTINGS, SPEC)
    expected = load_profile(demos, SETTINGS, SPEC.action_spec)
    assert (profile.decisions, profile.score) == (expected.decisions, expected.score)
    assert profile.features["still"] == expected.features["still"]
    assert [persona.episodes[0].observations[0] is None for persona in personas] == [True, False]
    assert "VectorSensor_size2 is used (in play by 'Zoë 龍')." in describe_personas(personas, SPEC)

    save_profile(attr.evolve(saved, tracks=[]), path)
    assert get_actions(path) == {}
    with pytest.raises(InputError, match=r"mia\.yaml: has bands but no tracks"):
        get_actions(source)


def test_load_personas_matches_changed_sensors(tmp_path):
    recorded = {"A": [1], "B": [2, 3], "StackingSensor_size2_VectorSensor_size2": [4, 5, 6, 7]}
    sensors = [wire.encode_sensor([len(row)], row, name) for name, row in recorded.items()]
    (tmp_path / "Mia.demo").write_bytes(
        wire.encode_demo(wire.encode_episodes([[1]], sensors=sensors))
    )
    sizes = {"StackingSensor_size2_VectorSensor_size3": 6, "New": 1, "B": 1, "A": 1}
    spec = BehaviorSpec([make_sensor_spec(*item) for item in sizes.items()], SPEC.action_spec)
    personas = load_personas_from(tmp_path / "Mia.demo", SETTINGS, spec)
    np.testing.assert_equal(
        personas[0].episodes[0].observations, [[[4, 5, 0, 6, 7, 0]] * 2, None, None, [[1]] * 2]
    )
    assert describe_personas(personas, spec).splitlines() == [
        "Persona 'Mia': 0.0 minutes, score 0.5.",
        "Sensors used: A.",
        "StackingSensor_size2_VectorSensor_size3 is used, with zeros at the end: it grew from 2 "
        "values to 3 since the recording.",
        "New is not used: it is new since the recording.",
        "B is not used: it shrank from 2 values to 1 since the recording.",
    ]


def write_sidecar(demo, rate, decision_count):
    human_like = HumanLike(decisions_per_second=rate)
    metadata = RecordingMetadata(
        env="x", player="Mia", human_like=human_like, lengths=[decision_count]
    )
    write_poses(demo, metadata, [], {})


@pytest.mark.parametrize(
    ("rate", "expected_rows"), [(5, [0, 2, 4, 6]), (20, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6])]
)
def test_load_personas_resamples_to_nearest_observations(tmp_path, rate, expected_rows):
    demo = write_demo(tmp_path / "a.demo", [1, 1, 2, 2, 0, 0])
    write_sidecar(demo, 10, 6)
    [persona] = load_personas_from(demo, HumanLike(decisions_per_second=rate), SPEC)
    [episode] = persona.episodes
    assert episode.observations[0][:, 0].tolist() == expected_rows
    assert len(episode.discrete) == len(episode.rewards) == len(expected_rows) - 1
    assert (episode.rewards.sum(), episode.done, persona.score) == (3, True, 3)
    assert persona.minutes == pytest.approx(0.01)


def test_load_personas_applies_track_limits(demos, monkeypatch):
    monkeypatch.setattr(resampling, "MAX_ACTIONS", 10)
    mia, _ = load_personas_from(demos, SETTINGS, SPEC)
    assert [episode.done for episode in mia.episodes] == [True, False]
    assert mia.episodes[1].observations[0][:, 0].tolist() == [0, 1, 2, 3, 4]
    assert (mia.episodes[1].rewards.tolist(), mia.score) == ([0.5] * 4, 2)
