"""An exported brain acts like the trained policy, through both kinds of output."""

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec

from abcrl.onnx_models.contract import validate_brain
from abcrl.policy.output_layout import MIXTURE_OUTPUTS
from abcrl.rollout.acting_policy import ActingPolicy
from abcrl.specs.conditioning import ConditioningSpec
from onnx_models.random_brains import LSTM, RandomBrain, get_actions, run_graph
from plugin.cue_game import BUFFER, CAMERA, CONTINUOUS, DISCRETE, GOAL, VECTOR

PART_FREE = {"gear": {"branch": 0, "free": True}, "pitch": {"continuous": 0, "free": True}}
FREE_AXES = {"turn": None, "controls": {"stick": {"continuous": [0, 1], "free": True}}}
PERSONAS = ["camper", "rusher", "sniper"]
KINDS = {
    "keys": {"actions": DISCRETE},
    "axes": {"actions": CONTINUOUS, "skill": True},
    "every sensor": {"sensors": (VECTOR, CAMERA, BUFFER, GOAL), "memory": LSTM, "skill": True},
    "part free": {"controls": PART_FREE, "skill": {"reaction_ms": [0, 100]}},
    "odd branches": {"actions": ActionSpec(0, (1, 40, 3))},
    "one persona": {"personas": PERSONAS[:1], "quantization_step": 0.1},
    "personas": {"personas": PERSONAS, "controls": PART_FREE, "memory": LSTM, "skill": True},
    "personas with keys": {"personas": PERSONAS, "actions": DISCRETE},
    "personas with axes": {"personas": PERSONAS, "actions": CONTINUOUS},
    "many actions": {"actions": ActionSpec(39, (3, 2) * 20), "controls": PART_FREE, "turn": None},
    "given numbers": {"W": 1, "memory": LSTM},
}


def make_random_masks(actions, steps, agents=3):
    """Every action is available with probability ½, and at least one per branch is."""
    rng, masks = np.random.default_rng(0), [np.zeros((steps, agents, 0))]
    for size in actions.discrete_branches:
        draws = rng.random((steps, agents, size))
        masks.append(draws >= np.minimum(draws.max(axis=2, keepdims=True), 0.5))
    return np.concatenate(masks, axis=2, dtype=np.float32)


@pytest.mark.parametrize("kind", KINDS)
def test_export_matches_acting_policy_and_respects_mask(kind):
    brain = RandomBrain(**KINDS[kind])
    model, spec, observations = brain.export(), brain.spec, brain.make_observations(30)
    validate_brain(model)
    action_masks = make_random_masks(spec.action_spec, 30)
    outputs = run_graph(model, observations, dial=0.75, skill=0.25, action_masks=action_masks)

    policy = ActingPolicy(brain.actor, spec, 0, deterministic=True)
    memory = np.zeros((3, policy.memory_size), np.float32)
    conditioning = ConditioningSpec.make_batch([0.75] * 3, 0.25)
    for obs, mask, exported in zip(observations, action_masks, get_actions(outputs), strict=True):
        step = policy.select_actions(obs, mask, conditioning, memory)
        memory = step.memory
        actual = np.hstack([step.actions.continuous, step.actions.discrete])
        assert actual == pytest.approx(exported, abs=1e-4)

    starts = np.cumsum([0, *spec.action_spec.discrete_branches])[:-1]
    for name in outputs.keys() & {"discrete_actions", "deterministic_discrete_actions"}:
        assert np.take_along_axis(action_masks, outputs[name] + starts, axis=2).all()


@pytest.mark.parametrize("personas", [[], PERSONAS])
def test_export_matches_training_distribution(personas):
    brain = RandomBrain(skill=True, controls={"gear": PART_FREE["gear"]}, personas=personas)
    agents = 6000
    observations = [
        [obs.repeat(agents, 0) for obs in item] for item in brain.make_observations(8, agents=1)
    ]
    exported = get_actions(run_graph(brain.export(), observations, 0.5, persona=2), kind="")[-1]
    policy = ActingPolicy(brain.actor, brain.spec, 0, deterministic=False)
    memory = np.zeros((agents, policy.memory_size), np.float32)
    action_masks = np.ones((agents, 5), np.float32)
    conditioning = ConditioningSpec.make_batch([0.5] * agents, persona=2)
    for obs in observations:
        _, actions, memory = policy.select_actions(obs, action_masks, conditioning, memory)
    trained = np.hstack([actions.continuous, actions.discrete])
    assert exported.mean(0) == pytest.approx(trained.mean(0), abs=0.04)
    assert exported.std(0) == pytest.approx(trained.std(0), abs=0.04)


@pytest.mark.parametrize(
    ("rate", "skill", "expected_delay"), [(10, 1, 2), (10, 0.5, 4), (12.5, 0, 7)]
)
def test_reaction_time_rounds_up_to_whole_decisions(rate, skill, expected_delay):
    brain = RandomBrain(skill={"lapses": 0}, memory=LSTM, decisions_per_second=rate, **FREE_AXES)
    model, baseline = brain.export(), brain.make_observations(20, agents=50)
    changed = baseline[:10] + brain.make_observations(10, agents=50, seed=1)
    for kind in ("", "deterministic_"):
        first, second = (
            get_actions(run_graph(model, obs, 0, skill), kind) for obs in (baseline, changed)
        )
        assert (first != second).any(axis=(1, 2)).argmax() == 10 + expected_delay


@pytest.mark.parametrize(
    ("ranges", "skill", "share"),
    [({}, 1, 0), ({}, 0, 0.15), ({"lapses": 0.4}, 0, 0.4), ({"reaction_ms": [500, 500]}, 0, 0)],
)
def test_lapse_delays_observations_until_it_ends(ranges, skill, share):
    brain = RandomBrain(skill=ranges or True, actions=CONTINUOUS, output_scale=0.1, **FREE_AXES)
    agents = 1500
    model, baseline = brain.export(), brain.make_observations(80, agents)
    changed = baseline[:60] + brain.make_observations(20, agents, seed=1)
    first, second = (
        get_actions(run_graph(model, obs, 0, skill), "") for obs in (baseline, changed)
    )
    has_reacted = (first != second).any(axis=2)[60 + (2 if skill else 5) :]
    assert 1 - has_reacted[0].mean() == pytest.approx(share, abs=0.04)
    assert has_reacted[:12].any(axis=0).all()


@pytest.mark.parametrize("personas", [[], PERSONAS])
def test_deterministic_outputs_independent_of_seed(personas):
    brain = RandomBrain(skill=True, memory=LSTM, controls=PART_FREE, personas=personas)
    model, observations = brain.export(), brain.make_observations(40)
    first, second = (run_graph(model, observations, 0.25, 0, seed=seed) for seed in (1, 2))
    np.testing.assert_array_equal(get_actions(first), get_actions(second))
    assert (get_actions(first, "") != get_actions(second, "")).any(axis=(0, 1)).all()


@pytest.mark.parametrize("personas", [[], PERSONAS])
def test_deterministic_outputs_independent_of_random_operators(personas):
    graph = (
        RandomBrain(skill=True, memory=LSTM, controls=PART_FREE, personas=personas).export().graph
    )
    random_tensors = set()
    for node in graph.node:
        if node.op_type.startswith(("Random", "Multinomial")) or random_tensors & {*node.input}:
            random_tensors.update(node.output)
    outputs = {item.name for item in graph.output} & random_tensors
    assert outputs == {"continuous_actions", "discrete_actions", "recurrent_out"}


def test_deterministic_action_change_rate_matches_sampling():
    """Every key is equally likely, and an axis is either at rest or at its absolute component."""
    brain = RandomBrain(output_scale=0)
    gaussian = brain.actor.action_model._continuous_distribution
    gaussian.mu.bias.data[:], gaussian.log_sigma.data[:] = 1, -20
    brain.actor.to_mixture.bias.data.view(-1, 2)[MIXTURE_OUTPUTS.index("step_logit")] = -20
    outputs = run_graph(brain.export(), brain.make_observations(1, agents=1) * 3000, dial=0.5)
    sampled, deterministic = (
        np.abs(np.diff(get_actions(outputs, kind)[:, 0], axis=0)).mean(0)
        for kind in ("", "deterministic_")
    )
    assert (sampled > 0.02).all()
    assert deterministic == pytest.approx(sampled, rel=0.25)


def test_episode_start_resets_memory():
    brain = RandomBrain(skill=True, memory=LSTM)
    model, repeated = brain.export(), brain.make_observations(10) * 2
    with_reset, without_reset = (
        get_actions(run_graph(model, repeated, 0.25, episode_starts=starts))
        for starts in ([0, 10], [0])
    )
    np.testing.assert_array_equal(with_reset[10:], with_reset[:10])
    assert (without_reset[10:] != without_reset[:10]).any()


@pytest.mark.parametrize("personas", [[], PERSONAS])
@pytest.mark.parametrize(("axes", "branches"), [(1, ()), (0, (3,))], ids=["axes", "keys"])
def test_file_size_is_linear_in_action_count(axes, branches, personas):
    small, large = (
        RandomBrain(
            actions=ActionSpec(axes * count, branches * count), turn=None, personas=personas
        )
        .export()
        .graph
        for count in (39, 390)
    )
    assert large.ByteSize() < 10 * small.ByteSize()
    assert len(large.node) < 1.2 * len(small.node)
