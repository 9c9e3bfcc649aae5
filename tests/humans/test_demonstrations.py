import io
import random

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec, BehaviorSpec
from PIL import Image

from abcrl.errors import InputError
from abcrl.games.lockstep import make_sensor_spec
from abcrl.humans import observations
from abcrl.humans.demonstrations import read_demonstrations
from humans import wire

IMAGE = np.random.default_rng(0).integers(0, 256, (3, 4, 5), np.uint8)
CHANNEL_LAST_IMAGE = np.moveaxis(IMAGE, 0, -1)


def encode_png(pixels):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG")
    return content.getvalue()


def make_spec(*shapes, branches=(3,)):
    return BehaviorSpec([make_sensor_spec("", *shape) for shape in shapes], ActionSpec(0, branches))


@pytest.fixture
def write_demo(tmp_path):
    def write_demo(content):
        (tmp_path / "play.demo").write_bytes(content)
        return tmp_path / "play.demo"

    return write_demo


def test_read_demonstrations_aligns_actions_and_drops_conditioning(write_demo):
    dial = wire.encode_sensor([3], [1, 1, 1], "zzAbcRl1")
    records = [
        wire.encode_record(
            [action], done=observation == 12, sensors=[wire.encode_sensor([1], [observation]), dial]
        )
        for observation, action in [(10, 0), (11, 1), (12, 2), (20, 0), (21, 2)]
    ]
    episodes = read_demonstrations(write_demo(wire.encode_demo(records)), make_spec((1,)))
    assert [[rows.tolist() for rows in episode.observations] for episode in episodes] == [
        [[[10], [11], [12]]],
        [[[20], [21]]],
    ]
    assert [episode.discrete.tolist() for episode in episodes] == [[[1], [2]], [[2]]]
    assert [episode.done for episode in episodes] == [True, False]


@pytest.mark.parametrize(
    ("recorded", "expected"),
    [
        (wire.encode_sensor([3, 4, 5], png=encode_png(CHANNEL_LAST_IMAGE)), IMAGE),
        (wire.encode_sensor([4, 5, 3], png=encode_png(CHANNEL_LAST_IMAGE)), IMAGE),
        (
            wire.encode_sensor([1, 4, 5], png=encode_png(CHANNEL_LAST_IMAGE[..., [0, 0, 0]])),
            IMAGE[:1],
        ),
        (
            wire.encode_sensor([5, 4, 5], png=encode_png(CHANNEL_LAST_IMAGE) * 2),
            IMAGE[[0, 1, 2, 0, 1]],
        ),
        (
            wire.encode_sensor([4, 5, 3], -CHANNEL_LAST_IMAGE.ravel().astype(float)),
            -IMAGE.astype(np.float32),
        ),
    ],
    ids=["colour", "channels last", "grey", "five channels", "uncompressed"],
)
def test_read_demonstrations_returns_channel_first_images(write_demo, recorded, expected):
    path = write_demo(wire.encode_demo(wire.encode_episodes([[1]], sensors=[recorded])))
    [images] = read_demonstrations(path, make_spec(expected.shape))[0].observations
    assert images.dtype == expected.dtype
    np.testing.assert_array_equal(images, [expected, expected])


def test_read_demonstrations_orders_legacy_cameras_first(write_demo):
    record = wire.encode_field(2, encode_png(CHANNEL_LAST_IMAGE)) + wire.encode_record(
        [1], sensors=[7.0, 8.0], layout="legacy"
    )
    path = write_demo(wire.encode_demo([record] * 2, layout="legacy"))
    images, vectors = read_demonstrations(path, make_spec((3, 4, 5), (2,)))[0].observations
    np.testing.assert_array_equal(images[0], IMAGE)
    assert vectors.tolist() == [[7, 8]] * 2


@pytest.mark.parametrize(
    ("recorded", "game", "cause"),
    [
        (
            wire.encode_sensor([2], [0, 0]),
            make_spec((1,)),
            r"shapes \[\(2,\)\], but the game's have \[\(1,\)\] \(sensor 0: it shrank",
        ),
        (wire.encode_sensor([2], [0, 0]), make_spec((2,), (2,)), "shapes"),
        (
            wire.encode_sensor([2], [0, 0]),
            make_spec((2,), branches=(2, 4)),
            r"branches \[3\], but the game",
        ),
        (wire.encode_sensor([2], [0, np.inf]), make_spec((2,)), "2 finite numbers"),
        (wire.encode_sensor([3, 4, 5], png=b"no image"), make_spec((3, 4, 5)), "cannot be read"),
        (
            wire.encode_sensor([3, 9, 9], png=encode_png(CHANNEL_LAST_IMAGE)),
            make_spec((3, 9, 9)),
            "its image is 5 × 4",
        ),
    ],
    ids=["size", "sensors", "actions", "infinite", "not PNG", "image size"],
)
def test_read_demonstrations_rejects_incompatible_recording(write_demo, recorded, game, cause):
    with pytest.raises(InputError, match=f"play.demo: .*{cause}"):
        read_demonstrations(
            write_demo(wire.encode_demo(wire.encode_episodes([[1]], sensors=[recorded]))), game
        )


def test_read_demonstrations_enforces_memory_limit(write_demo, monkeypatch):
    monkeypatch.setattr(observations, "MAX_OBSERVATION_BYTES", 10)
    path = write_demo(
        wire.encode_demo(wire.encode_episodes([[1, 1]], sensors=[wire.encode_sensor([1], [0])]))
    )
    with pytest.raises(InputError, match="past 10 bytes"):
        read_demonstrations(path, make_spec((1,)))


def test_read_demonstrations_with_corrupted_bytes(write_demo):
    sensors = [
        wire.encode_sensor([3, 4, 5], png=encode_png(CHANNEL_LAST_IMAGE)),
        wire.encode_sensor([2], [1, 2]),
    ]
    content, rng = wire.encode_demo(wire.encode_episodes([[1]], sensors=sensors)), random.Random(0)
    for _ in range(500):
        corrupted = bytearray(content)
        corrupted[rng.randrange(len(corrupted))] = rng.randrange(256)
        try:
            [episode] = read_demonstrations(write_demo(corrupted), make_spec((3, 4, 5), (2,)))
        except InputError as error:
            assert "play.demo" in str(error)
            continue
        assert [rows.shape for rows in episode.observations] == [(2, 3, 4, 5), (2, 2)]


def test_read_demonstrations_reads_unity_camera_recording(reference_data):
    game = BehaviorSpec(
        [make_sensor_spec("", 3, 84, 84), make_sensor_spec("", 1)], ActionSpec(3, (2,))
    )
    [episode] = read_demonstrations(reference_data / "demos" / "testhybridvis.demo", game)
    assert episode.observations[0].shape == (25, 3, 84, 84)
    assert episode.observations[0].std() > 10
    assert episode.continuous.shape == (24, 3)
