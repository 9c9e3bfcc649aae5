import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlagents_envs.base_env import ActionSpec

from abcrl.errors import InputError
from abcrl.humans import demo_file
from abcrl.humans.recordings import read_recordings
from humans import wire

LAYOUTS = ["modern", "one list", "legacy"]
EPISODES = [[1, 0, 2, 2], [0, 1], [2, 1, 1]]


@pytest.fixture(scope="module")
def read_demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("demos") / "my play é.demo"

    def read_demo(content):
        path.write_bytes(content)
        return read_recordings(path)[0]

    return read_demo


def get_actions(recording):
    return [episode.discrete[:, 0].tolist() for episode in recording.episodes]


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), min_size=1, max_size=4).filter(
        lambda episodes: any(map(any, episodes))
    ),
    st.sampled_from(LAYOUTS),
    st.booleans(),
    st.booleans(),
)
def test_read_recordings_decodes_every_layout(read_demo, episodes, layout, closed, is_last_done):
    records = wire.encode_episodes(episodes, is_last_done, layout=layout)
    recording = read_demo(wire.encode_demo(records, closed=closed, layout=layout))
    assert get_actions(recording) == episodes
    assert [episode.done for episode in recording.episodes] == [True] * (len(episodes) - 1) + [
        is_last_done
    ]
    assert recording.action_spec == ActionSpec(0, (3,))
    assert recording.is_truncated != closed


@pytest.mark.parametrize("layout", LAYOUTS)
def test_read_recordings_decodes_continuous_actions(read_demo, layout):
    records = [wire.encode_record(continuous=[x, -1.0], layout=layout) for x in (0.0, 0.25, 1.0)]
    [episode] = read_demo(wire.encode_demo(records, (), 2, layout=layout)).episodes
    assert episode.continuous.tolist() == [[0.25, -1], [1, -1]]
    assert episode.discrete.shape == (2, 0)


def test_recording_accepts_actuator_actions_missing_from_header(read_demo):
    recording = read_demo(
        wire.encode_demo([wire.encode_record([a, 1], [0.5]) for a in (0, 3, 1)], branches=(2,))
    )
    assert recording.is_compatible(ActionSpec(1, (5, 2)))
    assert not recording.is_compatible(ActionSpec(1, (3, 2)))
    assert not recording.is_compatible(ActionSpec(0, (5, 2)))


def test_read_recordings_separates_interleaved_agents(read_demo):
    first, second = (
        wire.encode_episodes([[1, 1]], agent=1),
        wire.encode_episodes([[0, 2]], agent=-7),
    )
    mixed = [record for pair in zip(first, second, strict=True) for record in pair]
    assert get_actions(read_demo(wire.encode_demo(mixed))) == [[1, 1], [0, 2]]


def test_read_recordings_searches_directory_and_skips_empty_files(tmp_path, caplog):
    (tmp_path / "day 2").mkdir()
    (tmp_path / "a.demo").write_bytes(
        wire.encode_demo(wire.encode_episodes([[1, 1]], is_last_done=False))
    )
    (tmp_path / "day 2" / "b.DEMO").write_bytes(wire.encode_demo(wire.encode_episodes([[2]])))
    (tmp_path / "idle.demo").write_bytes(wire.encode_demo([]))
    (tmp_path / "a.demo.meta").write_text("fileFormatVersion: 2")
    (tmp_path / "._a.demo").write_bytes(b"a Mac's resource fork")
    recordings = read_recordings(tmp_path, tmp_path / "a.demo")
    assert [get_actions(recording) for recording in recordings] == [[[1, 1]], [[2]]]
    assert caplog.messages == [f"{tmp_path / 'idle.demo'}: holds no decisions, and is left out."]


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_read_recordings_keeps_complete_records_of_truncated_file(
    read_demo, caplog, layout, closed
):
    records = wire.encode_episodes(EPISODES, layout=layout)
    content = wire.encode_demo(records, closed=closed, layout=layout)
    body = b"".join(map(wire.encode_frame, records))
    start, size = content.index(body), len(body) // len(records)
    decision_counts = [0, 0, 1, 2, 3, 4, 4, 5, 6, 6, 7, 8]
    for length in range(start + len(body)):
        caplog.clear()
        decision_count = decision_counts[max(0, length - start) // size]
        if not decision_count:
            with pytest.raises(InputError, match="my play é"):
                read_demo(content[:length])
            continue
        recording = read_demo(content[:length])
        assert sum(get_actions(recording), []) == sum(EPISODES, [])[:decision_count]  # noqa: RUF017
        assert recording.is_truncated
        assert "my play é.demo: was cut short" in caplog.text


def test_read_recordings_ignores_zero_padding(read_demo):
    assert (
        get_actions(
            read_demo(wire.encode_demo(wire.encode_episodes(EPISODES), closed=False) + bytes(4096))
        )
        == EPISODES
    )


VALID_RECORDS = wire.encode_episodes(EPISODES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"behaviors:\n  Banana:\n    trainer_type: abc_ppo\n" * 9, "does not start as a .demo"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "does not start as a .demo"),
        (bytes(5000), "does not start as a .demo"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (wire.encode_demo([]), "holds no decisions"),
        (wire.encode_demo(VALID_RECORDS, version=2), "version 2.*Upgrade"),
        (
            wire.encode_demo([*VALID_RECORDS[:3], b"\xff\xff\xff", *VALID_RECORDS[3:]]),
            "record 4 cannot be read",
        ),
        (
            wire.encode_demo([*VALID_RECORDS[:3], b"", *VALID_RECORDS[3:]], closed=False),
            "record 4 cannot be read",
        ),
        (wire.encode_demo(VALID_RECORDS) * 2, "goes on after the 12 records"),
        (
            wire.encode_demo(VALID_RECORDS, closed=False) + wire.encode_varint(2**31) + b"x",
            "over the limit",
        ),
        (wire.encode_demo(wire.encode_episodes([[2_000_000]])), "not a whole number"),
        (
            wire.encode_demo(wire.encode_episodes([[0.5]], layout="one list"), layout="one list"),
            "whole number",
        ),
        (
            wire.encode_demo([wire.encode_record([0], [np.nan])] * 2, continuous=1),
            "not a finite number",
        ),
        (
            wire.encode_demo([*VALID_RECORDS[:2], wire.encode_record(), *VALID_RECORDS[2:]]),
            "has no action",
        ),
        (
            wire.encode_demo([*VALID_RECORDS[:2], wire.encode_record([1, 1])]),
            "differ in their number of actions",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_read_recordings_rejects_invalid_file(read_demo, content, cause):
    with pytest.raises(InputError, match=f"my play é.demo: .*{cause}"):
        read_demo(content)


@pytest.mark.parametrize("closed", [True, False])
def test_read_recordings_enforces_record_limit(read_demo, monkeypatch, closed):
    monkeypatch.setattr(demo_file, "MAX_RECORDS", len(VALID_RECORDS) - 1)
    with pytest.raises(InputError, match="over 11 records, the limit"):
        read_demo(wire.encode_demo(VALID_RECORDS, closed=closed))


def test_read_recordings_rejects_missing_file_and_empty_directory(tmp_path):
    with pytest.raises(InputError, match=r"gone\.demo: cannot be read"):
        read_recordings(tmp_path / "gone.demo")
    with pytest.raises(InputError, match=r"holds no \.demo files"):
        read_recordings(tmp_path)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_read_recordings_with_corrupted_bytes(read_demo, layout):
    content, rng = (
        wire.encode_demo(wire.encode_episodes(EPISODES, layout=layout), layout=layout),
        random.Random(0),
    )
    for _ in range(600):
        corrupted = bytearray(content)
        for _ in range(rng.randint(1, 3)):
            corrupted[rng.randrange(len(corrupted))] = rng.randrange(256)
        try:
            recording = read_demo(corrupted)
        except InputError as error:
            assert "my play é.demo" in str(error)
            continue
        for episode in recording.get_episodes(recording.action_spec):
            assert (episode.discrete < recording.action_spec.discrete_branches).all()
