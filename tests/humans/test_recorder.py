import attr
import numpy as np
import pytest
from mlagents.trainers.demo_loader import demo_to_buffer
from mlagents_envs.base_env import ActionSpec, ActionTuple, BehaviorSpec

from abcrl.config.human_like import HumanLike
from abcrl.errors import InputError
from abcrl.games.catalog import open_built_in
from abcrl.games.lockstep import make_sensor_spec
from abcrl.humans import poses
from abcrl.humans.demonstrations import read_demonstrations
from abcrl.humans.poses import get_poses_path, read_poses
from abcrl.humans.profiles import load_profile
from abcrl.humans.recorder import Recorder
from abcrl.humans.recordings import read_recordings
from abcrl.humans.writing import DemoWriter


def record_random_play(path, env="banana", decisions=20, area=0):
    """Record random actions. Returns the spec and the agent's observations, poses and actions."""
    game = open_built_in(env, areas=2)
    game.reset()
    [(name, spec)] = game.behavior_specs.items()
    agent, rng, steps = area * game.agents_per_area, np.random.default_rng(0), []
    with Recorder(path, game, env, "a script", area) as recorder:
        for _ in range(decisions):
            decision_steps, sizes = game.get_steps(name)[0], spec.action_spec.discrete_branches
            actions = ActionTuple(
                discrete=rng.integers(0, sizes, (len(decision_steps), len(sizes)))
            )
            steps.append(
                (decision_steps.obs[0][agent], game.get_poses(area), actions.discrete[agent])
            )
            game.set_actions(name, actions)
            game.step()
            recorder.record_step(actions)
    return spec, [np.array(column) for column in zip(*steps, strict=True)]


def test_recorder_round_trip(tmp_path):
    length = open_built_in("banana").decisions_per_episode
    spec, (observations, expected_poses, actions) = record_random_play(
        tmp_path / "a.demo", decisions=length + 9, area=1
    )
    episodes = read_demonstrations(tmp_path, spec)
    assert [(len(episode.rewards), episode.truncated) for episode in episodes] == [
        (length, 1),
        (9, 0),
    ]
    assert (
        np.concatenate([episode.observations[0][:-1] for episode in episodes]) == observations
    ).all()
    assert (np.concatenate([episode.discrete for episode in episodes]) == actions).all()
    metadata, episode_poses = read_poses(read_recordings(tmp_path)[0])
    assert (np.concatenate([episode.poses for episode in episode_poses]) == expected_poses).all()
    assert episode_poses[0].scene[:3] == open_built_in("banana").get_scene()[:3]
    assert metadata.player == "a script"


def test_demo_writer_output_loads_in_ml_agents(tmp_path):
    spec = BehaviorSpec(
        [make_sensor_spec("Eye", 3, 6, 8), make_sensor_spec("Ear", 2)], ActionSpec(1, (3,))
    )
    image = np.random.default_rng(0).integers(0, 256, (3, 6, 8), np.uint8)
    writer = DemoWriter(tmp_path / "a very long name, with é in it.demo", "Bot?team=0", spec)
    writer.begin([image, np.zeros(2)])
    for step in (1, 2):
        action = ActionTuple(np.array([[0.5]]), np.array([[step]]))
        writer.add(action, 1.0, [image, np.full(2, float(step))], ended=step == 2)
    writer.close()
    _, buffer = demo_to_buffer(str(tmp_path), 1, spec)
    columns = {str(key): np.array(values) for key, values in buffer.items()}
    assert columns["BufferKey.DONE"].tolist() == [False, True]
    assert columns["BufferKey.DISCRETE_ACTION"].tolist() == [[0], [1]]  # it lags by one step
    [images] = [values for values in columns.values() if values.ndim == 4]
    np.testing.assert_allclose(images[1] * 255, image, atol=1e-3)


def test_load_profile_uses_sidecar_events_and_settings(tmp_path):
    spec, _ = record_random_play(tmp_path / "a.demo", "platformer", 100)
    profile = load_profile(tmp_path, HumanLike(), spec.action_spec)
    game = open_built_in("platformer").human_like
    assert (profile.source, profile.decisions_per_second) == ("a script", game.decisions_per_second)
    assert 0 < profile.features["on_ground"].mean < 1
    assert profile.features["illegal"].mean > 0.5
    slower = load_profile(tmp_path, attr.evolve(game, decisions_per_second=6), spec.action_spec)
    assert [trajectory.decision_count for trajectory in slower.tracks] == [
        round(trajectory.decision_count * 6 / game.decisions_per_second)
        for trajectory in profile.tracks
    ]


def test_recorder_never_overwrites_and_removes_empty_file(tmp_path):
    (tmp_path / "a.demo").write_text("mine")
    (tmp_path / "a_2.poses.npz").write_text("mine")
    record_random_play(tmp_path / "a.demo")
    record_random_play(tmp_path / "idle.demo", decisions=0)
    names = ["a.demo", "a_2.poses.npz", "a_3.demo", "a_3.poses.npz"]
    assert sorted(path.name for path in tmp_path.iterdir()) == names
    assert (tmp_path / "a.demo").read_text() == (tmp_path / "a_2.poses.npz").read_text() == "mine"


def test_recorder_flushes_every_decision(tmp_path):
    game = open_built_in("lava")
    game.reset()
    with Recorder(tmp_path / "a.demo", game, "lava", "a script") as recorder:
        game.step()
        recorder.record_step(ActionTuple(discrete=np.array([[1, 0]])))
        [recording] = read_recordings(tmp_path)
    assert recording.is_truncated
    assert len(recording.episodes[0].rewards) == 1


def test_read_poses_rejects_invalid_sidecar(tmp_path, monkeypatch):
    record_random_play(tmp_path / "a.demo")
    record_random_play(tmp_path / "b.demo", decisions=21)
    first, second = read_recordings(tmp_path)
    for limit, cause in [("POSES_FORMAT", "Upgrade abcrl"), ("MAX_UNPACKED_BYTES", "the limit")]:
        with monkeypatch.context() as patch, pytest.raises(InputError, match=cause):
            patch.setattr(poses, limit, 0)
            read_poses(first)
    get_poses_path(second.path).replace(get_poses_path(first.path))
    with pytest.raises(InputError, match=r"a\.poses\.npz: is not from the same play"):
        read_poses(first)
    with pytest.raises(InputError, match=r"b\.demo: has no b\.poses\.npz"):
        read_poses(second)


def test_read_poses_with_corrupted_bytes(tmp_path):
    _, (_, expected_poses, _) = record_random_play(tmp_path / "a.demo", decisions=2)
    [recording], rng = read_recordings(tmp_path), np.random.default_rng(0)
    content = get_poses_path(recording.path).read_bytes()
    for _ in range(200):
        corrupted = bytearray(content)
        corrupted[rng.integers(len(corrupted))] = rng.integers(256)
        get_poses_path(recording.path).write_bytes(corrupted)
        try:
            assert (read_poses(recording)[1][0].poses == expected_poses).all()
        except InputError as error:
            assert "a.poses.npz" in str(error)
