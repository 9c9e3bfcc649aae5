import numpy as np
import pytest
from onnx import TensorProto, helper

from abcrl.errors import InputError
from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.runner import Brain
from onnx_models.toy_brains import make_behavior_spec, make_toy_brain, rename_tensor, set_constant


def select_first_actions(brain, obs, mask=None):
    return brain.select_actions(obs, mask, np.arange(len(obs[0])), np.ones(len(obs[0]), bool))


def make_zero_obs(agents):
    return [np.zeros((agents, 4), np.float32)]


def test_brain_samples_logits_within_mask():
    model = make_toy_brain(branches=(3, 2), bias=np.log([0.6, 0.2, 0.2, 0.5, 0.5]))
    mask = [np.tile([False, True, False], (4000, 1)), np.zeros((4000, 2), bool)]
    discrete = select_first_actions(
        Brain(model, make_behavior_spec(branches=(3, 2))), make_zero_obs(4000), mask
    ).discrete
    assert np.bincount(discrete[:, 0]) / 4000 == pytest.approx([0.75, 0, 0.25], abs=0.03)
    assert abs(np.corrcoef(discrete.T)[0, 1]) < 0.05


def test_brain_same_seed_same_actions():
    model, spec = make_toy_brain(continuous=1), make_behavior_spec(continuous=1)
    one, again, other = (
        select_first_actions(Brain(model, spec, seed=seed), make_zero_obs(50)) for seed in (1, 1, 2)
    )
    for kind in ("continuous", "discrete"):
        assert np.array_equal(getattr(one, kind), getattr(again, kind))
        assert not np.array_equal(getattr(one, kind), getattr(other, kind))


def test_brain_memory_per_agent_and_episode():
    model = make_toy_brain(branches=(), continuous=1, memory=True, weights=np.eye(5)[:, 4:])
    brain = Brain(model, make_behavior_spec(branches=(), continuous=1), deterministic=True)

    def get_decision_counts(agents, episode_start):
        actions = brain.select_actions(
            make_zero_obs(len(agents)), None, np.array(agents), np.array(episode_start, bool)
        )
        return actions.continuous[:, 0].tolist()

    assert get_decision_counts([0, 1], [1, 1]) == [0, 0]
    assert get_decision_counts([1], [0]) == [1]
    assert get_decision_counts([5, 1, 0], [1, 0, 0]) == [0, 2, 1]
    assert get_decision_counts([0, 1], [0, 1]) == [2, 0]


def test_brain_scales_uint8_images():
    model = make_toy_brain([(1, 2, 2)], (), 1, weights=np.ones((4, 1)))
    brain = Brain(model, make_behavior_spec([(1, 2, 2)], (), 1), deterministic=True)
    assert select_first_actions(
        brain, [np.full((1, 1, 2, 2), 51, np.uint8)]
    ).continuous == pytest.approx(0.8)


def test_brain_version_2_inputs_and_sampling():
    model = make_toy_brain(branches=(4,), weights=50 * np.eye(4))
    set_constant(model, "version_number", [2])
    rename_tensor(model, "obs_0", "vector_observation")
    logits = next(node for node in reversed(model.graph.node) if node.op_type == "Slice").input[0]
    rename_tensor(model, "discrete_actions", "unused")
    rename_tensor(model, "deterministic_discrete_actions", "also_unused")
    model.graph.node.append(helper.make_node("Identity", [logits], ["discrete_actions"]))
    model.graph.output.append(
        helper.make_tensor_value_info("discrete_actions", TensorProto.FLOAT, None)
    )

    brain = Brain(model, make_behavior_spec([(1,), (3,)], (2, 2)))
    obs = [np.float32([[1], [0]]), np.float32([[0, 0, 1], [1, 1, 0]])]
    assert select_first_actions(brain, obs).discrete.tolist() == [[0, 1], [1, 0]]
    with pytest.raises(InputError, match="no deterministic actions"):
        Brain(model, make_behavior_spec([(4,)], (2, 2)), deterministic=True)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (make_behavior_spec([(5,)]), r"observes \[4\] and the game gives \[5\]"),
        (make_behavior_spec([(4,), (2,)]), r"the game gives \[4\], \[2\]"),
        (make_behavior_spec(branches=(2, 1)), r"branches \[3\] and the game has .* \[2, 1\]"),
    ],
)
def test_brain_spec_mismatch_message(spec, message):
    with pytest.raises(InputError, match=message):
        Brain(make_toy_brain(), spec)


def test_brain_runs_every_reference_model(reference_data):
    paths = sorted(reference_data.glob("brains/*.onnx"))
    assert paths
    for path in paths:
        validated = validate_brain(path)
        shapes = list(validated.observations.values())
        spec = make_behavior_spec(
            shapes, validated.actions.discrete_branches, validated.actions.continuous_size
        )
        actions = select_first_actions(
            Brain(validated, spec), [np.ones((7, *shape), np.float32) for shape in shapes]
        )
        spec.action_spec._validate_action(actions, 7, path.name)
