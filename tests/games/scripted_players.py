"""Scripted policies for the arena games, which use only the observations."""

import numpy as np
from mlagents_envs.base_env import ActionTuple

RAY_DEGREES = np.array([0, -1, 1, -2, 2, -3, 3]) * 70 / 3


def _make_steering_actions(degrees, forward):
    turn = np.select([degrees > 12, degrees < -12], [1, 2], 0)
    return ActionTuple(discrete=np.column_stack([forward, turn]))


def seek_bananas(observations):
    """Head for the nearest yellow banana in sight, and turn left when there is none."""
    rays = observations[0].reshape(-1, 7, 6)
    distances = np.where(rays[..., 1] == 1, rays[..., 5], np.inf)
    degrees = np.where(rays[..., 1].any(axis=1), RAY_DEGREES[distances.argmin(axis=1)], 90)
    return _make_steering_actions(degrees, np.abs(degrees) < 50)


def seek_beacon(observations):
    """Take the ray that is nearest to the compass among those with no pool close by."""
    compass, rays = observations[0], observations[1].reshape(-1, 7, 6)
    target_degrees = np.degrees(np.arctan2(compass[:, 1], compass[:, 0]))
    blocked = (rays[..., 2] == 1) & (rays[..., 5] < 0.15)
    degrees = RAY_DEGREES[
        (np.abs(RAY_DEGREES - target_degrees[:, None]) + 360 * blocked).argmin(axis=1)
    ]
    return _make_steering_actions(degrees, ~blocked[:, 0] & (np.abs(degrees) < 60))


def make_random_player(seed=0):
    generator = np.random.default_rng(seed)
    return lambda observations: ActionTuple(
        discrete=generator.integers(3, size=(len(observations[0]), 2))
    )


def play_first_episodes(game, policy):
    """Each agent's first episode: its score, and whether it was truncated."""
    (name,) = game.behavior_specs
    game.reset()
    decision_steps, _ = game.get_steps(name)
    scores, is_active = np.zeros(len(decision_steps)), np.ones(len(decision_steps), bool)
    interrupted = ~is_active
    while is_active.any():
        game.set_actions(name, policy(decision_steps.obs))
        game.step()
        decision_steps, terminal_steps = game.get_steps(name)
        scores += decision_steps.reward * is_active
        scores[terminal_steps.agent_id] += (
            terminal_steps.reward * is_active[terminal_steps.agent_id]
        )
        interrupted[terminal_steps.agent_id] |= (
            terminal_steps.interrupted & is_active[terminal_steps.agent_id]
        )
        is_active[terminal_steps.agent_id] = False
    return scores, interrupted
