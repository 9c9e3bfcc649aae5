import shutil
from pathlib import Path

import attr
import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec, BehaviorSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.errors import InputError
from abcrl.humans import resampling
from abcrl.humans.demonstrations import read_demonstrations
from abcrl.humans.profile_files import read_profile, save_profile
from abcrl.humans.profiles import load_profile
from abcrl.humans.profiling import profile_recordings
from abcrl.humans.recordings import read_recordings
from abcrl.metrics.bands import Band, Profile
from abcrl.specs.trajectories import ActionTrajectory
from humans import wire

ACTION_SPEC = ActionSpec(0, (3,))
GAME = HumanLike(turn=Turn(branch=0, degrees=[0, 30, -30]), decisions_per_second=10, humans="x")
EPISODES = [[1] * 12 + [0] * still + [2, 2, 1, 1] for still in (0, 2, 4, 6, 10)]


def write_demo(path, episodes, branches=(3,)):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(wire.encode_demo(wire.encode_episodes(episodes), branches))
    return path


def get_actions(profile):
    return [trajectory.discrete[:, 0].tolist() for trajectory in profile.tracks]


def make_settings(rate):
    turn = Turn(branch=0, degrees=[0, 300 / rate, -300 / rate])
    return attr.evolve(GAME, turn=turn, decisions_per_second=rate)


@pytest.fixture
def profile_path(tmp_path):
    profile = load_profile(write_demo(tmp_path / "Mia.demo", EPISODES), GAME, ACTION_SPEC)
    save_profile(profile, tmp_path / "mia.yaml")
    return tmp_path / "mia.yaml"


def test_saved_profile_equals_profile_of_recordings(profile_path):
    direct = load_profile(profile_path.with_name("Mia.demo"), GAME, ACTION_SPEC)
    profile = load_profile(profile_path, GAME, ACTION_SPEC)
    assert get_actions(profile) == get_actions(direct) == EPISODES
    assert {trajectory.recording for trajectory in profile.tracks} == {"Mia.demo"}
    assert profile == direct
    assert len(set(profile.fingerprints)) == 5


def test_profile_disambiguates_names_by_directory(tmp_path):
    for player in ("Mia", "Zoë"):
        write_demo(tmp_path / player / "Bot.demo", EPISODES[:1])
    names = [
        trajectory.recording for trajectory in load_profile(tmp_path, GAME, ACTION_SPEC).tracks
    ]
    assert names == ["Mia/Bot.demo", "Zoë/Bot.demo"]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\r"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_trajectory_block_round_trip_after_edit(tmp_path, encoding, newline):
    rng = np.random.default_rng(0)
    trajectories = [
        ActionTrajectory(
            rng.normal(size=(36_000, 2)).astype("f4"), rng.integers(300, size=(36_000, 1)), "é"
        )
        for _ in range(4)
    ]
    profile = Profile(source="Mia", features={"still": Band(0.25, 0)}, continuous=2, branches=[300])
    path = tmp_path / "long.yaml"
    save_profile(attr.evolve(profile, tracks=trajectories, fingerprints=list("abcd")), path)
    edited = path.read_text().replace("mean: 0.25", "mean: 0.5") + "score: 7\n"
    path.write_text(edited, encoding, newline=newline)
    loaded = read_profile(path)
    assert (loaded.features["still"].mean, loaded.score, loaded.fingerprints) == (
        0.5,
        7,
        list("abcd"),
    )
    np.testing.assert_equal(loaded.tracks, trajectories)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("tracks:", "'tracks':"), "'tracks' is not as"),
        (lambda text: text[:-200], "tracks are damaged"),
        (lambda text: text.replace("branches: [3]", "branches: [2]"), "do not fit"),
        (lambda text: text.replace("window: 8", "window: 8\nwindow: 9"), "is also on line"),
    ],
)
def test_read_profile_rejects_corrupted_trajectory_block(profile_path, change, cause):
    profile_path.write_text(change(profile_path.read_text()))
    with pytest.raises(InputError, match=f"mia.yaml: .*{cause}"):
        read_profile(profile_path)


def test_read_profile_opens_stored_formats(tmp_path):
    stored = Path(__file__).parents[1] / "stored"
    old = read_profile(stored / "1" / "players.yaml")
    assert (old.format, old.tracks, old.fingerprints) == (1, [], [])
    new = read_profile(Path(__file__).with_name("profile_format_2.yaml"))
    assert get_actions(new) == EPISODES
    demo = write_demo(tmp_path / "renamed.demo", EPISODES)
    assert new.fingerprints == load_profile(demo, GAME, ACTION_SPEC).fingerprints


def test_read_profile_opens_format_3():
    profile = read_profile(Path(__file__).with_name("profile_format_3.yaml"))
    assert {name: entry.score for name, entry in profile.personas.items()} == {"Mia": 2, "Zoë": 1}
    assert [(track.persona, track.recorded_actions) for track in profile.tracks] == [
        ("Mia", ActionSpec(0, (3,))),
        ("Zoë", ActionSpec(0, (3, 2))),
    ]


def test_downsampling_preserves_fingerprints(profile_path, tmp_path):
    profile, halved = (
        load_profile(profile_path, make_settings(5), ACTION_SPEC),
        [episode[::2] for episode in EPISODES],
    )
    assert get_actions(profile) == halved
    assert profile.fingerprints == read_profile(profile_path).fingerprints
    direct = load_profile(write_demo(tmp_path / "slow.demo", halved), make_settings(5), ACTION_SPEC)
    assert profile.features["shaking"] == direct.features["shaking"]


def test_upsampling_randomizes_hold_lengths():
    ramp = np.linspace(0.1, 1, 600, dtype="f4")
    taps = np.arange(600) // 3 % 2
    trajectory = ActionTrajectory(np.column_stack([ramp, taps]).astype("f4"), taps[:, None])
    [faster] = resampling.resample_trajectories([trajectory], 2)
    holds = np.diff(np.flatnonzero(np.diff(faster.discrete[:, 0])))
    assert holds.mean() == pytest.approx(6, abs=0.05)
    assert 0.3 < np.mean(holds % 2) < 0.7
    assert (np.diff(faster.continuous[:, 0]) > 0).all()
    assert set(faster.continuous[:, 1]) == {0, 1}


def test_load_profile_computes_missing_bands_and_keeps_edits(profile_path):
    demo = profile_path.with_name("Mia.demo")
    without_config = profile_recordings(read_recordings(demo), HumanLike())
    without_config.features["still"] = Band(0.9, 0)
    save_profile(without_config, profile_path)
    features = load_profile(profile_path, GAME, ACTION_SPEC).features
    assert features["shaking"] == load_profile(demo, GAME, ACTION_SPEC).features["shaking"]
    assert features["still"] == Band(0.9, 0)


def test_load_profile_omits_game_reported_cost(profile_path):
    with_game_cost = attr.evolve(GAME, costs={"bump": {"limit": 0.01}})
    for source in (profile_path, profile_path.with_name("Mia.demo")):
        assert (
            load_profile(source, with_game_cost, ACTION_SPEC).features
            == read_profile(profile_path).features
        )


def test_load_profile_drops_trajectories_of_other_actions(profile_path, caplog):
    stick = attr.evolve(GAME, turn=Turn(continuous=1, degrees=[20]), features=["shaking"])
    profile = load_profile(profile_path, stick, ActionSpec(2, ()))
    assert (profile.tracks, profile.fingerprints) == ([], [])
    assert "tracks are left out" in caplog.text


def test_limit_trajectories_preserves_bands_and_fingerprints(profile_path, monkeypatch, caplog):
    full = read_profile(profile_path)
    monkeypatch.setattr(resampling, "MAX_TRAJECTORIES", 3)
    monkeypatch.setattr(resampling, "MAX_ACTIONS", 52)
    profile = load_profile(profile_path.with_name("Mia.demo"), GAME, ACTION_SPEC)
    assert get_actions(profile) == [EPISODES[0], EPISODES[2][:18], EPISODES[4][:18]]
    assert (profile.fingerprints, profile.features) == (full.fingerprints[::2], full.features)
    assert "52 decisions are kept" in caplog.text
    assert (
        sum(map(len, get_actions(load_profile(profile_path, make_settings(40), ACTION_SPEC)))) <= 52
    )


@pytest.mark.parametrize("written", [1, -1])
def test_invalid_discrete_action_is_zeroed_with_warning(tmp_path, caplog, written):
    demo = write_demo(tmp_path / "jump.demo", [[0, written, written, 0]], branches=(1,))
    assert get_actions(profile_recordings(read_recordings(demo), HumanLike())) == [[0, 0, 0, 0]]
    assert f"jump.demo: branch 0 has size 1, but 2 of 4 decisions hold {written} " in caplog.text
    [episode] = read_demonstrations(demo, BehaviorSpec([], ActionSpec(0, (1,))))
    assert not episode.discrete.any()


def test_invalid_discrete_action_is_kept_for_enlarged_branch(tmp_path, caplog):
    demo = write_demo(tmp_path / "a.demo", [[0, 1, 1, 0]], branches=(1,))
    assert get_actions(load_profile(demo, HumanLike(), ActionSpec(0, (2,)))) == [[0, 1, 1, 0]]
    shutil.copy(demo, tmp_path / "c.demo")
    write_demo(tmp_path / "b.demo", [[1, 0]], branches=(2,))
    assert profile_recordings(read_recordings(tmp_path), HumanLike()).branches == [2]
    assert not caplog.text
