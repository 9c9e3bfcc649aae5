"""The reference policy that is cloned from scripted recordings."""

import numpy as np
import pytest
import torch
from mlagents.trainers.settings import NetworkSettings
from mlagents_envs.base_env import ActionSpec, BehaviorSpec

from abcrl.algorithms import cloning
from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.config.human_like import HumanLike
from abcrl.humans.episodes import Episode
from abcrl.humans.personas import Persona
from abcrl.policy.action_head import ActionHead
from abcrl.policy.actor import Actor
from abcrl.policy.networks import prepare_network
from abcrl.training.imitation import Imitation
from plugin.cue_game import CAMERA, GOAL, RAYS, VECTOR

ACTIONS = ActionSpec(0, (2,))


def make_persona(observations, keys, name="a"):
    """One episode. An entry of `observations` is None for a sensor that was not recorded."""
    zeros = np.zeros(len(keys), np.float32)
    observations = [None if values is None else np.float32(values) for values in observations]
    episode = Episode(zeros[:, None][:, :0], keys[:, None] * 1, zeros, True, False, observations)
    return Persona(name, None, 1, [episode])


def make_imitation(sensors, observations, keys):
    return Imitation([make_persona(observations, keys)], BehaviorSpec(sensors, ACTIONS))


def clone_reference(imitation, sensors, **network):
    torch.manual_seed(0)
    head = ActionHead(HumanLike(), ACTIONS, imitation.spec)
    settings = NetworkSettings(**{"hidden_units": 16} | network)
    actor = prepare_network(Actor(BehaviorSpec(sensors, ACTIONS), settings, head, True, []))
    reference = imitation.create_reference(actor, 1)
    cloning.clone_policy(reference, imitation.build_rollout(head), "Cloning")
    return reference


def compute_log_probs(reference, imitation):
    head = reference.actor.action_head
    rollout = imitation.build_rollout(head)
    log_probs = reference.compute_log_probs(rollout, ActionEvaluator(head, rollout.batch))
    return log_probs[rollout.transition_start_rows, 0].numpy()


@pytest.mark.parametrize(("error_rate", "step_count"), [(0.1, 4000), (0.5, 300)])
def test_clone_reaches_likelihood_of_player_without_overfitting(error_rate, step_count):
    """The key follows one of 21 observations. The network could memorize 300 random keys."""
    rng = np.random.default_rng(0)

    def record_player(count):
        values = rng.choice([-1, 1], (count + 1, *RAYS.shape))
        keys = (values[:-1, 0] > 0) ^ (rng.random(count) < error_rate)
        return make_imitation([RAYS], [values], keys)

    reference = clone_reference(record_player(step_count), [RAYS])
    entropy = -error_rate * np.log(error_rate) - (1 - error_rate) * np.log(1 - error_rate)
    assert -compute_log_probs(reference, record_player(4000)).mean() < entropy + 0.1


@pytest.mark.parametrize(
    ("sensor", "network"),
    [
        (RAYS, {}),
        (RAYS, {"normalize": True}),
        (CAMERA, {}),
        (GOAL, {}),
    ],
    ids=["vector", "normalized", "camera", "goal"],
)
def test_clone_ignores_missing_sensor_and_constant_observation(sensor, network):
    rng, sensors = np.random.default_rng(0), [VECTOR, sensor]
    recorded = np.column_stack([rng.random(201), np.full((201, 3), 0.7)])
    keys = (recorded[:-1, 0] > 0.5) ^ (rng.random(200) < 0.1)
    imitation = make_imitation(sensors, [recorded, None], keys)
    reference = clone_reference(imitation, sensors, **network)
    expected = compute_log_probs(reference, imitation)
    assert expected.mean() > -0.6

    varying = np.column_stack([recorded[:, 0], rng.random((201, 3))])
    in_game = make_imitation(sensors, [varying, rng.random((201, *sensor.shape))], keys)
    assert compute_log_probs(reference, in_game) == pytest.approx(expected, abs=1e-3)


def test_clone_follows_persona_against_action_history():
    """In the recordings, the history tells the personas apart as well as the persona does."""
    rng = np.random.default_rng(0)

    def record_players(*press_rates):
        personas = [
            make_persona([rng.random((1001, *VECTOR.shape))], rng.random(1000) < rate, str(index))
            for index, rate in enumerate(press_rates)
        ]
        return Imitation(personas, BehaviorSpec([VECTOR], ACTIONS))

    reference = clone_reference(record_players(0.1, 0.9), [VECTOR], hidden_units=64)
    # Each persona now takes the other's usual action at every step.
    probs = np.exp(compute_log_probs(reference, record_players(1, 0))).reshape(2, -1)
    assert probs.mean(axis=1) == pytest.approx(0.1, abs=0.1)
