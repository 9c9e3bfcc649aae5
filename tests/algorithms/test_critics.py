import numpy as np
import pytest
import torch
from mlagents.trainers.settings import NetworkSettings

from abcrl.algorithms.critics import Critic, GroupCritic
from abcrl.specs.conditioning import ConditioningSpec
from onnx_models.random_brains import RandomBrain
from plugin.cue_game import BUFFER, VECTOR


@pytest.mark.parametrize("sensors", [[VECTOR], [BUFFER, VECTOR]])
@pytest.mark.parametrize("critic_class", [Critic, GroupCritic])
def test_critic_initially_ignores_only_the_action_history_sensor(critic_class, sensors):
    brain = RandomBrain(sensors)
    body = critic_class(
        brain.actor, brain.spec, NetworkSettings(), ["extrinsic"]
    ).network.network_body
    extra_sensor = np.ones(
        (3, ConditioningSpec.LEVEL_INPUT_COUNT + brain.actor.action_head.history_size), np.float32
    )
    obs = [
        torch.tensor(values, requires_grad=True)
        for values in (*brain.make_observations(1)[0], extra_sensor)
    ]
    encoding, _ = body([obs], [], []) if critic_class is GroupCritic else body(obs)
    encoding.square().sum().backward()
    assert [bool(values.grad.any()) for values in obs] == [True] * len(sensors) + [False]
