import attr
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.errors import InputError
from abcrl.humans import human_data, measuring
from abcrl.humans.profile_files import read_profile, save_profile
from abcrl.humans.profiles import load_profile
from abcrl.humans.profiling import profile_recordings
from abcrl.humans.recordings import read_recordings
from abcrl.metrics.bands import Band
from humans import wire

ACTION_SPEC = ActionSpec(0, (3,))
GAME = HumanLike(
    turn=Turn(branch=0, degrees=[0, 30, -30]),
    decisions_per_second=10,
    humans="them",
    illegal=[{0: 2}],
    costs={"strafe": {"type": "axis_shaking", "branch": 0}},
)
EPISODES = [[1] * 12 + [0] * still + [2, 1] for still in (0, 2, 4, 6, 10)]


def write_demo(directory, episodes, **options):
    (directory / "Mia.demo").write_bytes(
        wire.encode_demo(wire.encode_episodes(episodes, **options))
    )
    return directory / "Mia.demo"


@pytest.fixture(scope="module")
def profile_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("profile")
    bands = attr.evolve(load_profile(write_demo(directory, EPISODES), GAME, ACTION_SPEC), tracks=[])
    save_profile(bands, directory / "mia.yaml")
    return directory / "mia.yaml"


def approximate_band(values):
    return pytest.approx((np.mean(values), np.std(values, ddof=1)), rel=1e-5)


def test_profile_computes_bands_over_episodes(profile_path):
    profile, lengths = read_profile(profile_path), np.array([14, 16, 18, 20, 24])
    assert (profile.decisions, profile.episodes, profile.span) == (92, 5, None)
    assert profile.source == "Mia.demo"
    assert attr.astuple(profile.features["still"]) == approximate_band((lengths - 14) / lengths)
    assert attr.astuple(profile.features["spinning"]) == approximate_band(1 / lengths)
    assert attr.astuple(profile.features["illegal"]) == approximate_band(1 / lengths)
    assert attr.astuple(profile.features["time_spent"]) == approximate_band(lengths)


def test_profile_score_averages_finished_episodes(tmp_path):
    profile = load_profile(
        write_demo(tmp_path, [*EPISODES, [0, 0]], is_last_done=False), GAME, ACTION_SPEC
    )
    assert profile.score == pytest.approx(0.5 * np.mean([14, 16, 18, 20, 24]))  # 0.5 a decision


def test_profile_score_includes_group_reward(tmp_path):
    profile = load_profile(
        write_demo(tmp_path, [[0, 1, 0, 1]], group_reward=2.0), GAME, ACTION_SPEC
    )
    assert profile.score == 4 * (0.5 + 2)


def test_profile_excludes_short_unfinished_episode(profile_path, tmp_path):
    profile = load_profile(
        write_demo(tmp_path, [*EPISODES, [0, 0]], is_last_done=False), GAME, ACTION_SPEC
    )
    assert profile.features == read_profile(profile_path).features
    assert (profile.decisions, profile.episodes) == (94, 6)


def test_profile_uses_windows_for_unfinished_episode(tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "_CHUNK_SIZE", 127)
    pauses = np.array([0, 30, 60, 90, 120, 150])
    actions = np.concatenate([[0] * pause + [1] * (300 - pause) for pause in pauses]).tolist()
    profile = load_profile(write_demo(tmp_path, [actions], is_last_done=False), GAME, ACTION_SPEC)
    assert profile.span == 300
    assert attr.astuple(profile.features["still"]) == approximate_band(pauses / 300)
    assert profile.features["spinning"].mean == pytest.approx(
        actions.count(1) // 12 / 1800, rel=1e-5
    )


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=30), min_size=1, max_size=7).filter(
        lambda episodes: any(map(any, episodes))
    )
)
def test_save_profile_round_trip(profile_path, episodes):
    directory = profile_path.parent
    profile = profile_recordings(read_recordings(write_demo(directory, episodes)), GAME)
    assert sum(profile.features[f"share_0_{action}"].mean for action in range(3)) == pytest.approx(
        1, 1e-4
    )
    save_profile(profile, directory / "any.yaml")
    assert read_profile(directory / "any.yaml") == profile


def test_profile_rejects_mixed_action_specs(tmp_path):
    write_demo(tmp_path, EPISODES)
    (tmp_path / "other.demo").write_bytes(
        wire.encode_demo([wire.encode_record(continuous=[1.0])] * 3, (), 1)
    )
    with pytest.raises(InputError, match=r"other\.demo: has 1 continuous.*Mia\.demo has"):
        profile_recordings(read_recordings(tmp_path), HumanLike())
    with pytest.raises(InputError, match=r"other\.demo: was recorded with"):
        load_profile(tmp_path, GAME, ACTION_SPEC)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"turn": Turn(branch=0, degrees=[0, -30, 30])},
        {"illegal": []},
        {"decisions_per_second": None},
        {"dead_zone": 9},
        {"costs": {"strafe": {"type": "axis_shaking", "Branch": 0, "weight": 5}}},
    ],
)
def test_load_profile_accepts_equivalent_settings(profile_path, change):
    profile = load_profile(profile_path, attr.evolve(GAME, **change), ACTION_SPEC)
    assert profile.features == read_profile(profile_path).features
    assert profile.illegal == GAME.illegal


FASTER = {"decisions_per_second": 20, "turn": Turn(branch=0, degrees=[0, 15, -15])}


@pytest.mark.parametrize(
    ("change", "action_spec", "cause"),
    [
        (FASTER, ACTION_SPEC, "'shaking'.*10 decisions a second, and the game has 20.*spinning"),
        ({"window": 12}, ACTION_SPEC, "'shaking'.*a window of 8"),
        ({"turn": Turn(branch=0, degrees=[30, 0, -30])}, ACTION_SPEC, "the turn"),
        ({"turn": Turn(branch=0, degrees=[0, 6, -6])}, ACTION_SPEC, "the turn"),
        ({"illegal": [{0: 1}]}, ACTION_SPEC, "'illegal'.*combinations"),
        ({"costs": {"strafe": {"type": "jerk"}}}, ACTION_SPEC, "'strafe'.*options"),
        ({}, ActionSpec(0, (3, 2)), r"'still'.*branches \[3\], and the game has .*\[3, 2\]"),
    ],
)
def test_load_profile_rejects_unconvertible_band(profile_path, change, action_spec, cause):
    with pytest.raises(InputError, match=f"mia.yaml: .*{cause}"):
        load_profile(profile_path, attr.evolve(GAME, **change), action_spec)


def test_load_profile_requires_game_rate_for_non_default_rate(profile_path, tmp_path):
    save_profile(
        attr.evolve(read_profile(profile_path), decisions_per_second=12.5), tmp_path / "a.yaml"
    )
    with pytest.raises(InputError, match=r"12\.5 decisions.*no human_like.decisions_per_second"):
        load_profile(tmp_path / "a.yaml", attr.evolve(GAME, decisions_per_second=None), ACTION_SPEC)


def test_convert_profile_matches_recording_at_target_rate(profile_path, tmp_path):
    features = ["spinning", "net_rotation", "still", "share_0_1", "illegal", "time_spent"]
    faster = attr.evolve(GAME, **FASTER, features=features)
    converted = load_profile(profile_path, faster, ACTION_SPEC)
    doubled = [np.repeat(episode, 2).tolist() for episode in EPISODES]
    measured = load_profile(write_demo(tmp_path, doubled), faster, ACTION_SPEC)
    for name in features:
        expected = attr.astuple(measured.features[name])
        assert attr.astuple(converted.features[name]) == pytest.approx(expected, rel=1e-4)
    assert not {"shaking", "action_changes", "strafe"} & set(converted.features)


def test_convert_profile_keeps_only_turn_features_for_other_actions(profile_path):
    stick = attr.evolve(GAME, turn=Turn(continuous=1, degrees=[20]), features=["Shaking"])
    profile = load_profile(profile_path, stick, ActionSpec(2, ()))
    assert set(profile.features) == {"shaking", "jitter", "spinning", "net_rotation"}


def test_load_profile_warns_about_missing_fields(tmp_path, caplog):
    profile = profile_recordings(read_recordings(write_demo(tmp_path, EPISODES)), HumanLike())
    save_profile(attr.evolve(profile, tracks=[]), tmp_path / "no_config.yaml")
    assert load_profile(tmp_path / "no_config.yaml", GAME, ACTION_SPEC).features == profile.features
    assert "no decision rate" in caplog.text
    assert "no shaking or spinning band" in caplog.text


def test_load_profile_resolves_shipped_names_only(profile_path, monkeypatch):
    monkeypatch.setattr(human_data, "SHIPPED_DIRECTORY", profile_path.parent)
    assert load_profile("abcrl:Mia", HumanLike(), ACTION_SPEC).decisions_per_second == 10
    with pytest.raises(InputError, match=r"Valid choices: .*abcrl:mia"):
        load_profile(f"abcrl:../{profile_path.parent.name}/mia", GAME, ACTION_SPEC)


HANDWRITTEN = (
    "Format: 1\r\nsource: Zoë\r\nbranches: [3]\r\nfeatures:\r\n  still: {mean: 1e-1, SD: .05}\r\n"
)


def test_read_profile_accepts_handwritten_file(tmp_path):
    (tmp_path / "typed.yaml").write_bytes(HANDWRITTEN.encode("utf-8-sig"))
    assert read_profile(tmp_path / "typed.yaml").features == {"still": Band(0.1, 0.05)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format: 4\nnew: thing", "has format 4.*Upgrade"),
        ("behaviors: {}", "is not a profile"),
        ("format: one", "format"),
        (HANDWRITTEN.replace(".05", "-1"), "sd"),
        (HANDWRITTEN.replace("1e-1", ".nan"), "mean"),
        (HANDWRITTEN.replace("branches: [3]", ""), "gives no 'continuous' or 'branches'"),
        (HANDWRITTEN + "span: 0", "'span' is 0"),
        (HANDWRITTEN + "windw: 4", "window"),
    ],
)
def test_load_profile_rejects_invalid_file(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text, "utf-8")
    with pytest.raises(InputError, match=f"bad.yaml: .*{cause}"):
        load_profile(tmp_path / "bad.yaml", GAME, ACTION_SPEC)


@settings(max_examples=80)
@given(st.data())
def test_load_profile_with_corrupted_text(profile_path, data):
    text = profile_path.read_text()
    offset = data.draw(st.integers(0, len(text)))
    changed = profile_path.with_name("changed.yaml")
    changed.write_text(
        text[:offset] + data.draw(st.text("-0:[{ \nx", max_size=2)) + text[offset + 2 :]
    )
    try:
        profile = load_profile(changed, GAME, ACTION_SPEC)
    except InputError as error:
        assert "changed.yaml" in str(error)
    else:
        assert all(band.low <= band.high for band in profile.features.values())
