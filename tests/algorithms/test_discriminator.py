import numpy as np
import torch
from mlagents_envs.base_env import ActionSpec, BehaviorSpec

from abcrl.algorithms.discriminator import Discriminator
from abcrl.config.human_like import HumanLike
from abcrl.humans.episodes import Episode
from abcrl.humans.personas import Persona
from abcrl.policy.action_head import ActionHead
from abcrl.training.imitation import Imitation
from plugin.cue_game import VECTOR

SPEC, STEP_COUNT = BehaviorSpec([VECTOR], ActionSpec(0, (2,))), 3000


def make_rollout(rng, *press_shares):
    """Each persona presses its key at random, in its share of the steps."""
    personas, zeros = [], np.zeros((STEP_COUNT, 1), np.float32)
    for index, share in enumerate(press_shares):
        values = rng.integers(2, size=(STEP_COUNT + 1, *VECTOR.shape))
        keys = np.int32(rng.random((STEP_COUNT, 1)) < share)
        episode = Episode(zeros[:, :0], keys, zeros[:, 0], True, False, [np.float32(values)])
        personas.append(Persona(str(index), None, 5, [episode]))
    imitation = Imitation(personas, SPEC)
    action_head = ActionHead(HumanLike(), SPEC.action_spec, imitation.spec)
    return action_head, imitation.build_rollout(action_head)


def test_discriminator_charges_only_persona_that_differs_from_its_person():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    discriminator = Discriminator(*make_rollout(rng, 0.1, 0.9), rng)
    _, rollout = make_rollout(rng, 0.1, 0.1)
    for _ in range(20):
        costs, accuracy = discriminator.update_and_compute_costs(rollout)
    alike, different = costs.reshape(2, -1).mean(axis=1)
    assert abs(alike) < 0.5
    assert different > 2
    assert 0.7 < accuracy < 0.85  # chance on one persona, and all of the other's steps
