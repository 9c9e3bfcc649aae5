"""Scripted players of `abcrl:pointing`, as recordings and as a brain with the same policies.

A player moves by a fraction of the target's offset, with noise, and clicks at a constant rate.
"""

import numpy as np
from mlagents_envs.base_env import ActionTuple

from abcrl.games.pointing.game import SPEC, Pointing
from abcrl.games.pointing.rules import EPISODE_LENGTH, TARGET
from abcrl.humans.writing import DemoWriter
from abcrl.onnx_models.conditioning_input import connect_conditioning
from abcrl.onnx_models.graph_rules import CONDITIONING_TENSOR
from abcrl.specs.conditioning import ConditioningSpec
from onnx_models.persona_brains import make_persona_card
from onnx_models.toy_brains import make_toy_brain, rename_tensor

GAIN, NOISE_SD = 0.3, 0.1
CLICK_LOGIT, CLICK_LOGIT_STEP = -5.5, 2  # persona k's is CLICK_LOGIT + k * CLICK_LOGIT_STEP


def write_player_recording(path, persona_number, seed, transform=lambda obs: obs, spec=SPEC):
    """Record one minute. `transform` maps the observations to those that are written."""
    game, rng = Pointing(seed=seed), np.random.default_rng(seed)
    click_rate = 1 / (1 + np.exp(-CLICK_LOGIT - CLICK_LOGIT_STEP * persona_number))
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = DemoWriter(path, "Pointing", spec)
    game.reset()
    (name,) = game.behavior_specs
    for step in range(2 * EPISODE_LENGTH):
        obs = game.get_steps(name)[0].obs[0]
        if step % EPISODE_LENGTH == 0:
            writer.begin([transform(obs[0])])
        move = GAIN * obs[:, TARGET : TARGET + 2] + rng.normal(0, NOISE_SD, 2)
        action = ActionTuple(move.clip(-1, 1), (rng.random((1, 1)) < click_rate).astype(int))
        game.set_actions(name, action)
        game.step()
        decisions, terminals = game.get_steps(name)
        steps = terminals if len(terminals) else decisions
        recorded = action if spec.action_spec.discrete_size else ActionTuple(action.continuous)
        writer.add(recorded, steps.reward[0], [transform(steps.obs[0][0])], ended=bool(terminals))
    writer.close()


def write_player_directory(directory, names):
    """Two recordings for each of `names`, whose policy is that of persona 1, 2 and so on."""
    for number, name in enumerate(names, 1):
        for index in range(2):
            write_player_recording(directory / name / f"{index}.demo", number, 100 * number + index)
    return directory


def make_player_brain(names=(), drift=0.0):
    """Without `names`, a stock brain with persona 1's policy. `drift` pushes the cursor right."""
    width = ConditioningSpec.get_tensor_size(len(names)) if names else 0
    weights = np.zeros((7 + width + bool(names), 4))
    weights[TARGET, 0] = weights[TARGET + 1, 1] = GAIN
    bias = np.array([drift, 0, 0, CLICK_LOGIT + CLICK_LOGIT_STEP * (len(names) < 2)])
    if not names:
        return make_toy_brain([(7,)], (2,), 2, weights=weights, bias=bias)
    weights[7 + width - 1, 3] = CLICK_LOGIT_STEP * (len(names) > 1)
    model = make_toy_brain([(7,), (width,)], (2,), 2, weights=weights, bias=bias, memory=True)
    rename_tensor(model, "obs_1", CONDITIONING_TENSOR)
    card = make_persona_card(
        names, behavior="Pointing", human_like=Pointing().human_like, skills=[]
    )
    return connect_conditioning(model, card, 1, ())
