"""A brain that is given no persona draws one, and keeps it for the episode."""

import numpy as np
import pytest

from onnx_models.random_brains import RandomBrain, get_actions, run_graph
from onnx_models.test_export import FREE_AXES, PERSONAS
from plugin.cue_game import CONTINUOUS

AGENT_COUNT, EPISODE_LENGTH = 300, 8
NO_AIM_NOISE = {"aim_error": [0, 0]}


def make_persona_reporter(skill):
    """A brain whose free axes depend only on the persona, and have no noise."""
    brain = RandomBrain(actions=CONTINUOUS, personas=PERSONAS, skill=skill, **FREE_AXES)
    actor = brain.actor
    first_layer = actor.network_body._body_endoder.seq_layers[0]
    for parameter in (first_layer.weight, actor.from_setting, actor.from_history):
        parameter.data.zero_()
    actor.action_model._continuous_distribution.log_sigma.data[:] = -20
    return brain


@pytest.mark.parametrize("skill", [False, NO_AIM_NOISE], ids=["no delay", "delay"])
@pytest.mark.parametrize("kind", ["", "deterministic_"], ids=["stochastic", "deterministic"])
def test_brain_draws_persona_for_each_episode(kind, skill):
    brain = make_persona_reporter(skill)
    model = brain.export()
    observations = brain.make_observations(2 * EPISODE_LENGTH, AGENT_COUNT)
    drawn, *given = (
        get_actions(run_graph(model, observations, 1, 1, None, [EPISODE_LENGTH], persona=k), kind)
        for k in range(1 + len(PERSONAS))
    )
    is_persona = np.isclose(drawn, given, atol=1e-5).all(-1).reshape(3, 2, -1, AGENT_COUNT)
    is_kept = is_persona[:, :, 1:].all(2)  # the first decision precedes the draw
    assert (is_kept.sum(0) == 1).all()
    assert is_kept.mean((1, 2)) == pytest.approx(1 / 3, abs=0.07)
    first, second = is_kept.argmax(0)
    assert np.mean(first == second) == pytest.approx(1 / 3, abs=0.1)


def test_given_persona_applies_from_first_decision():
    brain = make_persona_reporter(skill=False)
    model, observations = brain.export(), brain.make_observations(3, agents=3)
    actions = get_actions(run_graph(model, observations, 1, persona=np.array([[1], [2], [3]])))
    assert len(np.unique(actions[0], axis=0)) == 3
    assert (actions == actions[0]).all()
