"""All trajectories are synthetic, except the maze recordings of the reference data."""

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import ControlSettings, HumanLike, Turn
from abcrl.humans.classifier_test import run_classifier_test
from abcrl.humans.folds import ClipDataset
from abcrl.humans.held_out import explain_missing_held_out_data, get_held_out_trajectories
from abcrl.humans.observation_columns import omit_observations
from abcrl.metrics.bands import Profile
from abcrl.specs.trajectories import ActionTrajectory

CONTROLS = {"forward": ControlSettings(branch=0), "aim": ControlSettings(continuous=[0, 1])}
GAME = HumanLike(controls=CONTROLS), ActionSpec(2, (2, 3))
STEP_COUNT = 2400


def sample_holds(rng, choices):
    lengths = rng.integers(3, 15, STEP_COUNT)
    return np.repeat(rng.integers(choices, size=STEP_COUNT), lengths)[:STEP_COUNT]


def make_trajectory(seed):
    """Two held keys and a smooth stick, which rests while the first key is down."""
    rng = np.random.default_rng(seed)
    keys = np.column_stack([sample_holds(rng, 2), sample_holds(rng, 3)])
    aim = np.column_stack(
        [np.convolve(rng.normal(size=STEP_COUNT), np.hanning(9), "same") for _ in "xy"]
    )
    return ActionTrajectory((aim / 8 * (keys[:, :1] == 0)).astype("f4"), keys)


def test_classifier_test_is_at_chance_with_imbalanced_classes():
    result = run_classifier_test(
        [make_trajectory(0)], [make_trajectory(seed) for seed in range(1, 20)], *GAME
    )
    assert result.low < 0.5 < result.high < 0.75
    assert (result.people_clips, result.giveaways) == (48, [])


def test_classifier_test_detects_key_flicker():
    bot = make_trajectory(1)
    bot.discrete[np.random.default_rng(0).random(STEP_COUNT) < 0.2, 0] = 0
    result = run_classifier_test([make_trajectory(0)], [bot], *GAME)
    assert result.low > 0.8
    assert "releases forward for one decision, which the people never do" in result.format_summary()


def test_classifier_test_detects_stick_noise():
    bot = make_trajectory(1)
    bot.continuous[:] *= np.random.default_rng(0).uniform(0.3, 1.7, (STEP_COUNT, 1))
    result = run_classifier_test([make_trajectory(0)], [bot], *GAME)
    assert result.low > 0.7
    assert all("aim" in description for description in result.giveaways) and result.giveaways


def test_classifier_test_detects_uncorrelated_controls():
    result = run_classifier_test(
        [make_trajectory(0)],
        [make_trajectory(1)._replace(discrete=make_trajectory(2).discrete)],
        *GAME,
    )
    assert result.low > 0.8
    assert any(
        "aim" in description and "forward" in description for description in result.giveaways
    )


@pytest.mark.parametrize("length", [3, 20])
def test_classifier_test_shortens_clips_for_short_episodes(length):
    human, bot = (
        list(
            map(
                ActionTrajectory,
                *(np.split(part[:600], 600 // length) for part in make_trajectory(seed)[:2]),
            )
        )
        for seed in (0, 1)
    )
    assert run_classifier_test(human, bot, *GAME).seconds == length / 10


def test_classifier_test_returns_none_for_insufficient_data():
    short_trajectory = ActionTrajectory(*(part[:590] for part in make_trajectory(0)[:2]))
    assert run_classifier_test([short_trajectory], [make_trajectory(1)], *GAME) is None
    assert run_classifier_test([make_trajectory(1)], [], *GAME) is None


@pytest.mark.parametrize("names", ["aaaa", "abab", "aaab", "abcd"])
def test_clip_dataset_separates_train_and_test_clips(names):
    times = np.arange(2000, dtype="f4").reshape(4, 500, 1)
    clips = ClipDataset(
        omit_observations(
            [ActionTrajectory(t, t.astype(int), name) for t, name in zip(times, names, strict=True)]
        ),
        50,
    )
    train_rows, test_rows = (
        clips.get_clips(starts)[1][..., 0] for starts in (clips.train_starts, clips.test_starts)
    )
    assert sorted(test_rows.ravel()) == list(range(2000))
    for fold in [*clips.time_folds, *clips.recording_folds]:
        fold_train_rows = np.unique(train_rows[clips.get_train_indices(fold)])
        near = abs(fold_train_rows[:, None] - test_rows[fold].ravel()) <= 50
        assert not (
            near & (fold_train_rows[:, None] // 500 == test_rows[fold].ravel() // 500)
        ).any()
    fold_recordings = [
        {names[time // 500] for time in test_rows[fold, 0]} for fold in clips.recording_folds
    ]
    assert (fold_recordings == [{name} for name in sorted(set(names))]) == (names.count("a") < 3)


def test_get_held_out_trajectories_excludes_training_data():
    trajectories = [make_trajectory(seed)._replace(recording=str(seed)) for seed in range(3)]
    fingerprints = [trajectory.compute_digest() for trajectory in trajectories]
    profile = Profile(
        source="a script", features={}, tracks=trajectories, fingerprints=fingerprints
    )
    assert [
        trajectory.recording for trajectory in get_held_out_trajectories(profile, fingerprints[::2])
    ] == ["1"]
    assert get_held_out_trajectories(profile, fingerprints) == []
    assert "trained on all of these" in explain_missing_held_out_data(profile)
    assert "only their averages" in explain_missing_held_out_data(
        Profile(source="typed", features={})
    )


@pytest.fixture(params=["keyboard", "mouse"])
def mazes(request, reference_data):
    """One person's five mazes at four tics a decision, and the game's settings and actions."""
    data, trajectories = np.load(reference_data / "mazes" / f"{request.param}.npz"), []
    episodes = np.split(data["actions"], data["episode_starts"][1:-1])
    for maze, tics in zip(data["maze"], episodes, strict=True):
        tics = tics[: len(tics) // 4 * 4].reshape(-1, 4, 3)
        forward, turn = (tics[:, 1, 1:2] > 10).astype(int), tics[..., :1]
        if request.param == "mouse":
            trajectories.append(
                ActionTrajectory((turn.sum(1) / 45).clip(-1, 1).astype("f4"), forward, maze)
            )
        else:
            keys = np.hstack([forward, np.sign(turn[:, 1]).astype(int) % 3])
            trajectories.append(ActionTrajectory(np.zeros((len(keys), 0), "f4"), keys, maze))
    if request.param == "mouse":
        turn, actions = Turn(continuous=0, degrees=[45]), ActionSpec(1, (2,))
    else:
        turn, actions = Turn(branch=1, degrees=[0, 28, -28]), ActionSpec(0, (2, 3))
    return trajectories, HumanLike(turn=turn, decisions_per_second=8.75), actions


def test_classifier_test_is_at_chance_for_same_player(mazes):
    trajectories, *game = mazes
    other_mazes = run_classifier_test(trajectories[3:], trajectories[:3], *game)
    assert other_mazes.low < 0.5 <= other_mazes.high
    halves = [
        [
            ActionTrajectory(
                trajectory.continuous[part], trajectory.discrete[part], trajectory.recording
            )
            for trajectory in trajectories[3:]
        ]
        for part in (slice(1200), slice(1200, None))
    ]
    assert run_classifier_test(*halves, *game).told_apart == pytest.approx(0.5, abs=0.13)


def test_classifier_test_detects_shuffled_human_actions(mazes):
    trajectories, *game = mazes
    rng, shuffled = np.random.default_rng(0), []
    for trajectory in trajectories[:3]:  # replace a third of the actions with random ones
        rows = np.arange(trajectory.decision_count)
        rows = np.where(rng.random(len(rows)) < 1 / 3, rng.permutation(rows), rows)
        shuffled.append(ActionTrajectory(trajectory.continuous[rows], trajectory.discrete[rows]))
    result = run_classifier_test(trajectories[3:], shuffled, *game)
    assert result.told_apart > 0.9
    assert result.same_sittings > 0.97
    assert result.giveaways
