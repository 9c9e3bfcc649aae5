import numpy as np
import pytest
from mlagents_envs.base_env import ActionTuple

from abcrl.config.human_like import HumanLike
from abcrl.errors import InputError
from abcrl.games.catalog import open_game
from abcrl.games.platformer import sensors
from abcrl.games.platformer import world as w
from abcrl.games.platformer.levels import generate_level
from abcrl.games.platformer.rules import compute_score, step_world
from abcrl.humans.profiles import load_profile
from abcrl.metrics.bands import select_bands
from abcrl.metrics.feature_extractor import FeatureExtractor
from play.solo import play

FLOOR = 2 * w.TILE


def make_flat_world(enemy=None, x=100):
    """Flat ground, with at most one enemy, which stands still."""
    world = generate_level(1).copy()[0]
    world["tiles"][:], world["tiles"][:, :2] = w.AIR, w.EARTH
    world["awake"][:] = 0, enemy is not None
    world["enemies"][0] = x, FLOOR, 0, 0, 4096, FLOOR, enemy or 0, 1, 0
    return world


def hold_buttons(world, frames, *buttons):
    pressed = np.isin(np.arange(6), buttons).astype(np.uint8)
    path = []
    while len(path) < frames and world["outcome"] == w.PLAYING:
        step_world(world, pressed)
        path.append((world["x"], world["y"]))
    return np.array(path)


def get_observation(world):
    observation = np.empty(sensors.SIZE, np.float32)
    sensors.write_observation(world, observation)
    return observation


def run_and_jump(view):
    """Scripted: walks right, jumps at walls, gaps and enemies, and shoots."""
    observation = view.obs[0].T
    may_jump, may_shoot, on_ground, _ = observation[sensors.STATUS : sensors.POSITION] > 0
    danger = (observation[sensors.AHEAD] + observation[sensors.GAPS] > 0) | (
        observation[sensors.ENEMIES] > 0.75
    )
    buttons = np.zeros((len(view.agent), 6))
    buttons[:, w.RIGHT] = 1
    buttons[:, w.JUMP] = ~on_ground | (may_jump & danger)
    buttons[:, w.FIRE] = may_shoot & (observation[sensors.ENEMIES] > 0.3)
    return ActionTuple(discrete=buttons)


def test_platformer_speed_approaches_maximum():
    walking, running = (
        np.diff(hold_buttons(make_flat_world(), 60, *buttons)[:, 0], prepend=w.START_X)
        for buttons in ([w.RIGHT], [w.RIGHT, w.FIRE])
    )
    assert (walking[0], walking[-1]) == pytest.approx((0.6, 5.45), abs=0.01)  # pixels per frame
    assert (np.diff(walking) > 0).all()
    assert (np.diff(walking, 2) < 0).all()
    assert running == pytest.approx(2 * walking)


def test_platformer_jump_height_depends_on_hold():
    def measure_jump_height(frames):
        world = make_flat_world()
        return (
            max(
                hold_buttons(world, frames, w.JUMP)[:, 1].max(), hold_buttons(world, 20)[:, 1].max()
            )
            - FLOOR
        )

    assert measure_jump_height(60) == pytest.approx(66.5)  # pixels
    assert (
        measure_jump_height(1)
        < measure_jump_height(3)
        < measure_jump_height(5)
        < measure_jump_height(60)
    )
    assert not (hold_buttons(make_flat_world(), 60, w.JUMP)[20:, 1] - FLOOR).any()


def test_platformer_walls_and_ceilings_block_player():
    world = make_flat_world()
    world["tiles"][6, 2], world["tiles"][:6, 4] = w.STONE, w.STONE
    assert hold_buttons(world, 40, w.RIGHT, w.FIRE)[-1] == pytest.approx((92, FLOOR), abs=0.02)
    assert hold_buttons(world, 20, w.JUMP)[:, 1].max() == 4 * w.TILE - 24
    assert hold_buttons(world, 60, w.LEFT)[-1, 0] == pytest.approx(4, abs=0.02)


def test_platformer_gap_is_observed_and_fatal():
    world = make_flat_world()
    world["tiles"][4:8] = w.AIR
    assert get_observation(world)[sensors.GAPS : sensors.ENEMIES].tolist() == [0, 1]
    hold_buttons(world, 60, w.RIGHT)
    assert world["outcome"] == w.DEAD


def test_platformer_wound_and_ember_change_state():
    world = make_flat_world(w.BEETLE, x=w.START_X)
    states = [(hold_buttons(world, 32), int(world["state"]))[1] for _ in range(2)]
    assert states == [w.BIG, w.SMALL]
    world["tiles"][2, 2] = w.EMBER
    hold_buttons(world, 32)
    assert (world["state"], world["outcome"]) == (w.SMALL, w.PLAYING)
    hold_buttons(world, 1)
    assert world["outcome"] == w.DEAD


@pytest.mark.parametrize(("kind", "kills", "state"), [(w.BEETLE, 1, w.FIERY), (w.BURR, 0, w.BIG)])
def test_platformer_stomp_depends_on_enemy_kind(kind, kills, state):
    world = make_flat_world(kind, x=w.START_X)
    world["y"] += 60
    hold_buttons(world, 15)
    assert (world["kills"], world["state"]) == (kills, state)


@pytest.mark.parametrize(("state", "kills"), [(w.FIERY, 1), (w.BIG, 0)])
def test_platformer_only_fiery_state_shoots(state, kills):
    world = make_flat_world(w.BURR)
    world["state"] = state
    hold_buttons(world, 15, w.FIRE)
    assert world["kills"] == kills


def test_compute_score_after_win():
    world = make_flat_world(w.BEETLE)
    world["tiles"][20:23, 2] = w.COIN
    frames = len(hold_buttons(world, 3000, w.RIGHT, w.FIRE))
    assert world["outcome"] == w.FINISHED
    seconds_left = (3000 - frames) // 24
    assert compute_score(world) == pytest.approx(
        world["x"] - w.START_X + 1024 + 3 * 16 + 42 + 2 * 32 + 8 * seconds_left
    )


def test_platformer_observation_follows_facing():
    world = make_flat_world(w.BEETLE, x=w.START_X + 80)
    world["tiles"][4, 2] = w.STONE
    observation = get_observation(world)
    assert observation[: sensors.POSITION].tolist() == [
        0,
        0,
        1,
        0,
        *[1] * 4,
        0,
        0,
        0.5,
        0,
        0,
        0,
        *[1] * 4,
    ]
    world["facing"] = -1
    assert abs(get_observation(world)[sensors.ENEMIES + 1]) == 1
    world = make_flat_world()
    path = hold_buttons(world, 30, w.RIGHT)
    assert get_observation(world)[sensors.POSITION + 2] * 272 == pytest.approx(
        path[5, 0] - path[-1, 0]
    )


def test_generate_level_is_deterministic_and_winnable():
    assert (generate_level(3)["tiles"] == generate_level.__wrapped__(3)["tiles"]).all()
    assert (generate_level(3)["tiles"] != generate_level(4)["tiles"]).any()
    game = open_game("abcrl:platformer+levels=20", areas=20)
    features = play(game, run_and_jump, game.human_like).features()
    assert 5 <= features["finished"].sum() < 20
    assert all(0.2 < features[name].max() <= 1 + 1e-9 for name in ("coins", "kills"))


def test_platformer_random_play_stays_in_bounds():
    game, rng = open_game("abcrl:platformer+levels=50", areas=50), np.random.default_rng(0)

    def press_random_buttons(view):
        assert np.abs(view.obs[0]).max() <= 1
        area = rng.integers(50)
        _, x, y, _ = game.get_poses(area)[0]
        tiles = game._worlds["tiles"][area]
        assert tiles[int(x // w.TILE), int(np.clip(y // w.TILE, 0, w.ROWS - 1))] < w.EARTH
        return ActionTuple(discrete=rng.random((50, 6)) < [0.2, 0.8, 0.5, 0.2, 0.8, 0.5])

    assert play(game, press_random_buttons, game.human_like).scores.max() > 500


def test_platformer_truncation_advances_level():
    game = open_game("abcrl:platformer+level=7+levels=2")
    game.reset()
    first = game.get_scene().fixed
    for _ in range(3000):
        game.step()
    decision_steps, terminal_steps = game.get_steps("Platformer?team=0")
    assert (
        terminal_steps.interrupted.tolist(),
        terminal_steps.reward.tolist(),
        len(decision_steps),
    ) == ([True], [64], 1)
    assert np.array_equal(
        game.get_scene().fixed, open_game("abcrl:platformer+level=8").get_scene().fixed
    )
    assert not np.array_equal(game.get_scene().fixed, first)


def test_platformer_collected_coins_are_hidden():
    game = open_game("abcrl:platformer")
    episodes = play(game, run_and_jump, game.human_like, replay=True)
    colours = np.array([sprite.colour for sprite in episodes.replay.scene.sprites] + [""])
    coins = (colours[episodes.replay.poses[[0, -1], :, 0].astype(int)] == "#ffd447").sum(axis=1)
    assert 1 - coins[1] / coins[0] == pytest.approx(episodes.get_total("coins")[0])
    assert coins[1] < coins[0]


@pytest.mark.parametrize("name", ["free", "coin", "speed"])
def test_platformer_profiles_have_eight_features(name):
    game = open_game("abcrl:platformer")
    actions = game.behavior_specs["Platformer?team=0"].action_spec
    profile = load_profile(f"abcrl:platformer-{name}", HumanLike(), actions)
    names = FeatureExtractor(game.human_like, actions, game.get_events()).names
    assert len(select_bands(profile, game.human_like, names)) == 8
    assert (profile.per, profile.illegal) == (3000, game.human_like.illegal)


@pytest.mark.parametrize("option", ["level=-1", "levels=0", "levels=1000000000"])
def test_platformer_rejects_invalid_options(option):
    with pytest.raises(InputError, match=f"option '{option.partition('=')[0]}'"):
        open_game(f"abcrl:platformer+{option}")
