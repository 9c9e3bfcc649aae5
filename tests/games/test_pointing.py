import numpy as np
import pytest
from mlagents_envs.base_env import ActionTuple

from abcrl.games.arena.physics import make_random_states
from abcrl.games.catalog import open_built_in
from abcrl.games.pointing import rules

BEHAVIOR = "Pointing?team=0"


def step_state(state, move=(0, 0), click=False):
    states, axes = np.array([state], float), np.array([move], np.float32) / 400
    [hit] = rules.step_states(states, make_random_states(0, 1), axes, np.array([click]))
    return states[0], hit


def play_episode(game, select_actions):
    """Return the rewards [decisions, areas] and the last terminal steps."""
    game.reset()
    rewards = []
    while not len((steps := game.get_steps(BEHAVIOR))[1]):
        game.set_actions(BEHAVIOR, select_actions(steps[0].obs[0]))
        game.step()
        decision_steps, terminal_steps = game.get_steps(BEHAVIOR)
        rewards.append((terminal_steps or decision_steps).reward)
    return np.array(rewards), steps[1]


@pytest.mark.parametrize(("move", "expected"), [((111, 0), True), ((109, 0), False)])
def test_step_states_tests_click_after_both_have_moved(move, expected):
    state, hit = step_state([500, 500, 600, 500, 1000, 0, 40], move, click=True)
    assert hit == expected
    assert state[:2] == pytest.approx([500 + move[0], 500])
    assert state[rules.VELOCITY] != 1000  # a hit and a miss both replace the target


def test_step_states_reflects_target_at_its_rim():
    state, _ = step_state([0, 0, 1860, 60, 1000, -600, 50])
    assert state[2:].tolist() == [1830, 70, -1000, 600, 50]


def test_step_states_clips_move_and_cursor():
    state, _ = step_state([100, 100, 600, 500, 0, 0, 40], (1200, -300))
    assert state[:2].tolist() == [500, 0]


def test_reset_states_spans_target_ranges():
    states = np.zeros((4000, rules.STATE_SIZE))
    rules.reset_states(states, make_random_states(0, len(states)))
    _, target, velocity, radius = np.split(states, [2, 4, 6], axis=1)
    assert set(radius[:, 0]) == set(range(35, 88))
    for margins in (target - radius, [1920, 1080] - target - radius):
        assert ((margins.min(axis=0) >= 0) & (margins.min(axis=0) < 5)).all()
    np.testing.assert_allclose(
        [velocity.min(0), velocity.max(0)], [[-1312] * 2, [1312] * 2], rtol=0.01
    )


def test_pointing_observations_suffice_to_hit():
    def click_when_in_reach(observations):
        axes = observations[:, 2:4] + observations[:, 4:6] * 1312 / 20 / 400
        return ActionTuple(axes, (abs(axes) < 1).all(axis=1, keepdims=True).astype(np.int32))

    rewards, terminal_steps = play_episode(open_built_in("pointing", areas=3), click_when_in_reach)
    assert rewards.shape == (600, 3)
    assert terminal_steps.interrupted.all()
    assert (rewards == 1).sum() > 0.95 * (rewards != 0).sum() > 600  # only bounces miss


def test_pointing_charges_misses_and_reports_events():
    game = open_built_in("pointing+dial", areas=2)
    actions = ActionTuple(np.full((2, 2), -1, np.float32), np.array([[1], [0]], np.int32))
    rewards, terminal_steps = play_episode(game, lambda _: actions)
    assert rewards[5:, 0] == pytest.approx(-0.2, abs=1e-6)  # no target covers the corner
    assert not rewards[:, 1].any()
    assert {name: values.tolist() for name, values in game.get_events().items()} == {
        "hits": [0, 0],
        "missed": [1, 0],
    }
    assert len(terminal_steps.obs) == len(game.behavior_specs[BEHAVIOR].observation_specs) > 1
