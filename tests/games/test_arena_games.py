import hashlib

import numpy as np
import pytest
from mlagents_envs.base_env import ActionTuple

from abcrl.costs.turning import compute_turn_degrees
from abcrl.games.arena import physics
from abcrl.games.banana import camera, rules
from abcrl.games.catalog import open_built_in
from abcrl.specs.sensors import get_slider_sensors
from games.scripted_players import (
    make_random_player,
    play_first_episodes,
    seek_bananas,
    seek_beacon,
)


def start_game(name, **options):
    game = open_built_in(name, **options)
    game.reset()
    return game


def step_game(game, **actions):
    (name,) = game.behavior_specs
    game.set_actions(name, ActionTuple(**{kind: np.array(rows) for kind, rows in actions.items()}))
    game.step()
    return game.get_steps(name)


def make_staged_game(name, positions):
    """A game whose first agent stands at the centre facing +x, with the rest behind it."""
    game = start_game(name)
    game._arenas[0] = -30, 0, 1, 0, 0, 0
    game._arenas[0, : game.agents_per_area, :2] = -30, -30
    for entity, position in ({0: (0, 0)} | positions).items():
        game._arenas[0, entity, :2] = position
    return game


def test_sample_uniform_matches_splitmix64():
    assert physics.sample_uniform(np.zeros(1, np.uint64)) == (0xE220A8397B1DCDAF >> 11) / 2**53


@pytest.mark.parametrize(("name", "digest"), [("banana", "bb2d8d2a752f"), ("lava", "286080d48da5")])
def test_arena_trajectory_matches_digest(name, digest):
    game, history = start_game(name, areas=2, seed=7), hashlib.sha256()
    agents = np.arange(2 * game.agents_per_area)[:, None]
    for step in range(600):
        decision_steps, _ = step_game(game, discrete=(agents + step // np.array([9, 4])) % 3)
        history.update(np.hstack([*decision_steps.obs, decision_steps.reward[:, None]]).tobytes())
    assert history.hexdigest()[:12] == digest


@pytest.mark.parametrize(
    ("name", "policy", "min_score"), [("banana", seek_bananas, 14), ("lava", seek_beacon, 7)]
)
def test_scripted_policy_beats_random_policy(name, policy, min_score):
    scripted, _ = play_first_episodes(open_built_in(name, areas=8), policy)
    random, _ = play_first_episodes(open_built_in(name, areas=8), make_random_player())
    assert scripted.mean() > min_score
    assert abs(random.mean()) < 1


@pytest.mark.parametrize(
    ("name", "actions"),
    [
        ("banana", {"discrete": [[0, 0], [0, 1], [1, 2], [2, 1]]}),
        ("banana+continuous", {"continuous": [[0, 0], [0, 1], [1, -0.3], [0, 0.01]]}),
    ],
)
def test_arena_turn_matches_declared_degrees(name, actions):
    game = start_game(name)
    before = game.get_poses()[:4, 3]
    step_game(game, **actions)
    action_tuple = ActionTuple(**{kind: np.array(rows) for kind, rows in actions.items()})
    declared_degrees = compute_turn_degrees(
        game.human_like.turn, action_tuple.continuous, action_tuple.discrete
    )
    assert declared_degrees[1] == 24
    np.testing.assert_allclose(
        (game.get_poses()[:4, 3] - before + 180) % 360 - 180, declared_degrees, atol=1e-4
    )


def test_continuous_actions_are_clipped():
    discrete_game, continuous_game = start_game("lava"), start_game("lava+continuous")
    step_game(discrete_game, discrete=[[1, 2]])
    step_game(continuous_game, continuous=[[5, -5]])
    np.testing.assert_array_equal(discrete_game.get_poses(), continuous_game.get_poses())


def test_cast_rays_matches_swept_sphere():
    game = start_game("banana", seed=3)
    poses, path = game.get_poses(), np.arange(0, 50, 0.01)[:, None]
    rays = game.get_steps("Banana?team=0")[0].obs[0].reshape(4, 7, 6)
    for agent, ray in np.ndindex(4, 7):
        angle = np.radians(poses[agent, 3] + [0, -1, 1, -2, 2, -3, 3][ray] * 70 / 3)
        sphere_centres = poses[agent, 1:3] + path * [np.cos(angle), np.sin(angle)]
        others = np.delete(poses, agent, axis=0)
        others = others[
            (others[:, 1:3] - sphere_centres[0]) @ (sphere_centres[1] - sphere_centres[0]) > 0
        ]
        touching = np.linalg.norm(sphere_centres[:, None] - others[:, 1:3], axis=2) < 1.5
        steps, entities = np.nonzero(
            np.column_stack([touching, np.abs(sphere_centres).max(axis=1) > 49.5])
        )
        tag, distance = ([*others[:, 0], 3][entities[0]], steps[0] / 5000) if len(steps) else (4, 1)
        np.testing.assert_allclose(rays[agent, ray], [*np.eye(5)[int(tag)], distance], atol=1e-3)
    assert rays[..., :5].sum(axis=(0, 1))[1:].all()


@pytest.mark.parametrize(("banana", "reward"), [(4, 1), (53, -1)])
def test_banana_respawns_when_eaten(banana, reward):
    game = make_staged_game("banana", {banana: (2.2, 0)})
    decision_steps, _ = step_game(game, discrete=[[1, 0]] + [[0, 0]] * 3)
    assert decision_steps.reward.tolist() == [reward, 0, 0, 0]
    assert np.linalg.norm(game.get_poses()[banana, 1:3]) > 5


def test_banana_truncates_after_500_decisions():
    game = start_game("banana")
    for _ in range(499):
        decision_steps, terminal_steps = step_game(game, discrete=[[1, 0]] * 4)
        assert not terminal_steps
    assert np.abs(game.get_poses()[:4, 1:3]).max() == 49
    decision_steps, terminal_steps = step_game(game, discrete=[[1, 0]] * 4)
    assert terminal_steps.interrupted.tolist() == [True] * 4
    assert decision_steps.agent_id.tolist() == terminal_steps.agent_id.tolist() == [0, 1, 2, 3]
    assert not decision_steps.obs[1].any()
    assert not np.array_equal(decision_steps.obs[0], terminal_steps.obs[0])


def test_lava_pool_terminates_with_final_reward():
    decision_steps, terminal_steps = step_game(
        make_staged_game("lava", {1: (3, 0), 2: (3.6, 0)}), discrete=[[1, 0]]
    )
    assert terminal_steps.interrupted.tolist() == [False]
    assert (terminal_steps.reward.tolist(), decision_steps.reward.tolist()) == ([1], [0])


def test_arena_depends_on_seed_not_area_count():
    single_area, multi_area = start_game("lava", seed=1), start_game("lava", seed=1, areas=3)
    np.testing.assert_array_equal(single_area.get_poses(), multi_area.get_poses())
    assert not np.array_equal(multi_area.get_poses(1), start_game("lava", seed=2).get_poses())


@pytest.mark.parametrize("name", ["banana+dial", "lava+dial", "banana+camera=20+dial"])
def test_observations_match_spec_and_are_not_mutated(name):
    game = start_game(name, areas=2)
    ((behavior, spec),) = game.behavior_specs.items()
    first, terminal_steps = game.get_steps(behavior)
    copies = [observation.copy() for observation in first.obs]
    game.set_action_for_agent(behavior, 1, ActionTuple(discrete=np.array([[0, 1]])))
    game.step()
    assert get_slider_sensors(spec)
    assert not first.obs[-1].any()
    assert not np.array_equal(game.get_steps(behavior)[0].obs[0][1], copies[0][1])
    for sensor, observation, copy, terminal_observation in zip(
        spec.observation_specs, first.obs, copies, terminal_steps.obs, strict=True
    ):
        assert (observation.shape[1:], observation.dtype) == (
            sensor.shape,
            terminal_observation.dtype,
        )
        np.testing.assert_array_equal(observation, copy)


def test_camera_projects_and_occludes_bananas():
    game = make_staged_game("banana+camera", {4: (10, 5), 53: (20, 10)})
    image = step_game(game, discrete=[[0, 0]] * 4)[0].obs[0][0]
    yellow, blue = (
        (camera.COLOURS[tag] == image.T).all(axis=2) for tag in (rules.YELLOW, rules.BLUE)
    )
    assert (image.shape, image.dtype) == ((3, 90, 160), np.uint8)
    np.testing.assert_allclose(np.argwhere(yellow).mean(axis=0) + 0.5, [40, 53], atol=0.1)
    assert yellow.sum() == pytest.approx(np.pi * 8**2, rel=0.05)
    assert not blue.any()
    assert image[:, [0, 45, 89], 80].T.tolist() == [
        colour.tolist() for colour in (camera.SKY, camera.WALL_COLOURS[0], camera.FLOOR)
    ]
