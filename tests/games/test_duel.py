from pathlib import Path

import numpy as np
import pytest
from mlagents_envs.base_env import ActionTuple

from abcrl.config.run import read_human_like
from abcrl.games.catalog import open_built_in
from abcrl.games.duel import rendering, rules, sensors

NAME = "Duel?team=0"


def aim_and_fire(observations, *, dodge=(), advance=False, fire=True):
    """Put the crosshair on the opponent at once, and fire whenever it is within one turn."""
    aim = observations[:, [sensors.LEFT, sensors.UP]] * sensors.HALF_VIEW
    aim /= rules.YAW_DEGREES, rules.PITCH_DEGREES
    keys = np.zeros((len(observations), 4), int)
    keys[:, rules.FIRE] = fire * observations[:, sensors.PRESENT] * (abs(aim).max(axis=1) <= 1)
    keys[:, rules.MOVE] = advance * observations[:, sensors.PRESENT]
    if "strafe" in dodge:
        side = np.where(
            observations[:, sensors.BOLT_OFFSET] == 0, observations[:, sensors.CENTRE_LEFT], 0
        )
        side += observations[:, sensors.BOLT_OFFSET]
        keys[:, rules.STRAFE] = observations[:, sensors.BOLT] * np.where(side >= 0, 1, 2)
    if "jump" in dodge:
        keys[:, rules.JUMP] = observations[:, sensors.WAVE] * (
            observations[:, sensors.ATTACK_PROGRESS] > 0.4
        )
    return ActionTuple(aim.clip(-1, 1), keys)


def play_episode(policy):
    """Each event's mean total, and the mean score, over an episode in 16 arenas."""
    game = open_built_in("duel", areas=16)
    game.reset()
    totals = dict.fromkeys([*game.get_events(), "score"], 0.0)
    for _ in range(rules.EPISODE_LENGTH):
        game.set_actions(NAME, policy(game.get_steps(NAME)[0].obs[0]))
        game.step()
        decision_steps, terminal_steps = game.get_steps(NAME)
        for name, values in game.get_events().items():
            totals[name] += values.mean()
        totals["score"] += (decision_steps.reward.sum() + terminal_steps.reward.sum()) / 16
    assert len(terminal_steps) == 16 and terminal_steps.interrupted.all()
    return totals


def make_noisy_policy(degrees, **options):
    generator = np.random.default_rng(0)

    def policy(observations):
        actions = aim_and_fire(observations, **options)
        error = (
            generator.normal(0, degrees, (len(observations), 2))
            * observations[:, [sensors.PRESENT]]
        )
        error /= rules.YAW_DEGREES, rules.PITCH_DEGREES
        return ActionTuple(actions.continuous + error, actions.discrete)

    return policy


def test_duel_perfect_aim_kills_every_opponent():
    totals = play_episode(aim_and_fire)
    assert 30 < totals["kills"] < 40
    assert totals["missed"] == totals["escaped"] == 0
    assert totals["appeared"] == pytest.approx(totals["kills"], abs=1)
    assert totals["score"] + rules.WOUND_PENALTY * totals["wounds"] == pytest.approx(
        totals["kills"], abs=1
    )


def test_duel_unaimed_fire_rarely_kills():
    totals = play_episode(
        lambda observations: ActionTuple(np.zeros((16, 2)), np.tile([0, 0, 1, 0], (16, 1)))
    )
    assert totals["kills"] < 1
    assert totals["missed"] > 150


def test_duel_delay_and_aim_noise_reduce_kills():
    visible_steps = np.zeros((16, 1))

    def react_late(observations):
        visible_steps[:] = (visible_steps + 1) * observations[:, [sensors.PRESENT]]
        return aim_and_fire(observations * (visible_steps > 5))

    best = play_episode(aim_and_fire)["kills"]
    assert play_episode(react_late)["kills"] < 0.85 * best
    assert play_episode(make_noisy_policy(3))["kills"] < 0.8 * best


def test_duel_approaching_offsets_aim_noise():
    def approach_opponent(observations):
        actions = policy(observations)
        away = (observations[:, sensors.PRESENT] == 0) & (
            observations[:, sensors.CENTRE_AHEAD] < 0.5
        )
        actions.discrete[away, rules.MOVE] = 2
        return actions

    policy = make_noisy_policy(6, advance=True)
    assert (
        play_episode(approach_opponent)["kills"] > 1.1 * play_episode(make_noisy_policy(6))["kills"]
    )


def test_duel_strafe_and_jump_dodge_one_attack_each():
    def count_wounds(*dodge):
        return play_episode(
            lambda observations: aim_and_fire(observations, dodge=dodge, fire=False)
        )["wounds"]

    stationary_wounds = count_wounds()
    assert 0.3 * stationary_wounds < count_wounds("strafe") < 0.7 * stationary_wounds
    assert 0.3 * stationary_wounds < count_wounds("jump") < 0.7 * stationary_wounds
    assert count_wounds("strafe", "jump") < 0.2 * stationary_wounds


def test_duel_appeared_event_precedes_first_observation():
    game, before, appearance_count = open_built_in("duel", areas=8), np.zeros(8), 0
    game.reset()
    for _ in range(200):
        game.step()
        observations, appeared = game.get_steps(NAME)[0].obs[0], game.get_events()["appeared"] > 0
        np.testing.assert_array_equal(appeared, observations[:, sensors.PRESENT] > before)
        offset_degrees = abs(observations[appeared, sensors.LEFT]) * sensors.HALF_VIEW
        assert ((offset_degrees > 9.9) & (offset_degrees < 40.1)).all()
        assert (game.get_poses(3)[1, 0] == rendering.OPPONENT) == observations[3, sensors.PRESENT]
        before = observations[:, sensors.PRESENT]
        appearance_count = appearance_count + appeared.sum()
    assert appearance_count > 40


def test_duel_turn_matches_config():
    game = open_built_in("duel")
    config = read_human_like(Path(__file__).parents[2] / "trainer_configs" / "duel.yaml")
    assert (config.turn, config.controls) == (game.human_like.turn, game.human_like.controls)
    game.reset()
    before = game.get_poses()[0, 3]
    game.set_actions(NAME, ActionTuple(np.array([[-0.5, 0]]), np.zeros((1, 4))))
    game.step()
    assert rules.wrap_degrees(game.get_poses()[0, 3] - before) == pytest.approx(
        -config.turn.degrees[0] / 2
    )


def test_duel_dial_option_adds_component_sensors():
    duel, banana = (open_built_in(f"{name}+dial") for name in ("duel", "banana"))
    duel.reset()
    added = duel.behavior_specs[NAME].observation_specs[1:]
    assert added == banana.behavior_specs["Banana?team=0"].observation_specs[2:]
    assert [observation.shape[1:] for observation in duel.get_steps(NAME)[0].obs[1:]] == [
        sensor.shape for sensor in added
    ]


def test_duel_score_matches_reference():
    totals = play_episode(make_noisy_policy(2, dodge=("strafe", "jump"), advance=True))
    assert [totals["score"], totals["wounds"]] == pytest.approx([29.39, 2.19], abs=0.01)
