import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from abcrl.config.human_like import HumanLike, Turn
from abcrl.errors import InputError
from abcrl.onnx_models.contract import validate_brain
from onnx_models.toy_brains import make_toy_brain, make_toy_card, rename_tensor, set_constant


def test_validate_brain_describes_model():
    brain = validate_brain(
        make_toy_brain([(4,), (3, 2, 2)], (3, 2), 2, memory=True, card=make_toy_card())
    )
    assert brain.observations == {"obs_0": (4,), "obs_1": (3, 2, 2)}
    assert tuple(brain.actions) == (2, (3, 2))
    assert (brain.version, brain.memory_size, brain.card.behavior) == (3, 1, "Toy")


@pytest.mark.parametrize(
    ("name", "version", "actions", "memory"),
    [
        ("3DBall", 3, (2, ()), 0),
        ("Asteroids", 3, (0, (2, 3, 2)), 0),
        ("Basic", 3, (0, (3,)), 0),
        ("GridFoodCollector", 2, (3, (2,)), 0),
        ("Hallway", 3, (0, (5,)), 128),
        ("PushBlock", 3, (0, (7,)), 0),
        ("hybrid0vis8vec_2c_2_3d_v2_0", 3, (2, (2, 3)), 0),
    ],
)
def test_validate_brain_accepts_reference_models(reference_data, name, version, actions, memory):
    brain = validate_brain(reference_data / "brains" / f"{name}.onnx")
    assert (brain.version, tuple(brain.actions), brain.memory_size) == (version, actions, memory)
    assert brain.card is None


def get_first_input_type(model):
    return model.graph.input[0].type.tensor_type


def cast_discrete_to_float(model):
    rename_tensor(model, "discrete_actions", "chosen")
    model.graph.node.append(helper.make_node("Cast", ["chosen"], ["discrete_actions"], to=1))
    model.graph.output.append(helper.make_tensor_value_info("discrete_actions", 1, None))


def make_weights_external(model):
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights.bin")


def insert_nan_weight(model):
    tensor = model.graph.initializer[3]
    tensor.raw_data = np.float32("nan").tobytes() + tensor.raw_data[4:]


def fix_batch_size(model):
    flatten = next(node for node in model.graph.node if node.op_type == "Flatten")
    flatten.attribute.append(helper.make_attribute("axis", 0))


def flatten_memory_output(model):
    rename_tensor(model, "recurrent_out", "kept")
    model.graph.node.append(helper.make_node("Flatten", ["kept"], ["recurrent_out"]))
    model.graph.output.append(helper.make_tensor_value_info("recurrent_out", 1, None))


def flatten_memory_input(model):
    next(v for v in model.graph.input if v.name == "recurrent_in").type.tensor_type.shape.dim.pop()


def add_node(operator, *inputs, **attributes):
    node = helper.make_node(operator, inputs, ["extra"], **attributes)
    return lambda model: model.graph.node.append(node)


CORRUPTIONS = {
    "lacks the output version_number": lambda m: rename_tensor(m, "version_number", "v"),
    "version_number is 4": lambda m: set_constant(m, "version_number", [4]),
    "version_number is int64": lambda m: set_constant(m, "version_number", [3], np.int64),
    "memory_size must hold whole": lambda m: set_constant(m, "memory_size", [-1]),
    r"recurrent_in, of \[batch, 1, 8\]": lambda m: set_constant(m, "memory_size", [8]),
    "output recurrent_out": lambda m: rename_tensor(m, "recurrent_out", "kept"),
    r"recurrent_in, of \[batch, 1, 1\]": flatten_memory_input,
    r"recurrent_out, of \[batch, 1, 1\]": flatten_memory_output,
    "version 2 that has a memory": lambda m: set_constant(m, "version_number", [2]),
    "lacks the output discrete_action_o": lambda m: rename_tensor(
        m, "discrete_action_output_shape", "s"
    ),
    r"must be \[batch, 5\]": lambda m: set_constant(m, "continuous_action_output_shape", [5]),
    r"action_masks, of \[batch, 4\]": lambda m: set_constant(
        m, "discrete_action_output_shape", [4]
    ),
    "discrete_actions is float32": cast_discrete_to_float,
    "take the output 'my_discrete_actions'": lambda m: rename_tensor(
        m, "deterministic_discrete_actions", "my_discrete_actions"
    ),
    "cannot fill the input 'dial'": lambda m: rename_tensor(m, "obs_0", "dial"),
    "with no gap": lambda m: rename_tensor(m, "obs_0", "obs_1"),
    "must be float32": lambda m: setattr(get_first_input_type(m), "elem_type", TensorProto.INT32),
    "fixed batch size": lambda m: setattr(get_first_input_type(m).shape.dim[0], "dim_value", 1),
    "axes of fixed size": lambda m: setattr(get_first_input_type(m).shape.dim[1], "dim_param", "n"),
    "over the limit": lambda m: setattr(get_first_input_type(m).shape.dim[1], "dim_value", 2**40),
    "operators: GRU": add_node("GRU", "obs_0"),
    "Softmax has no 'axis'": add_node("Softmax", "recurrent_in"),
    "more than 8 axes": add_node("Unsqueeze", "obs_0", axes=list(range(7))),
    "in another file": make_weights_external,
    "NaN": insert_nan_weight,
    "for one agent and for several": fix_batch_size,
}


@pytest.mark.parametrize("message", CORRUPTIONS)
def test_validate_brain_names_violation(message):
    model = make_toy_brain(continuous=2, memory=True)
    CORRUPTIONS[message](model)
    with pytest.raises(InputError, match=f"(?s)^bot.onnx .*{message}"):
        validate_brain(model, "bot.onnx")


def test_validate_brain_rejects_no_actions():
    with pytest.raises(InputError, match="no actions"):
        validate_brain(make_toy_brain(branches=(), weights=np.zeros((4, 1))))


def test_validate_brain_rejects_pre_hybrid_layout():
    """ML-Agents 4 casts its float constants to integers, which throws."""
    model = make_toy_brain(branches=(), continuous=1)
    set_constant(model, "version_number", [2])
    rename_tensor(model, "deterministic_continuous_actions", "mean")
    rename_tensor(model, "continuous_actions", "action")
    rename_tensor(model, "continuous_action_output_shape", "action_output_shape")
    model.graph.node.append(helper.make_node("Sign", ["version_number"], ["is_continuous_control"]))
    model.graph.output.append(helper.make_tensor_value_info("is_continuous_control", 1, None))
    with pytest.raises(InputError, match="ML-Agents 4 cannot load"):
        validate_brain(model)


def test_validate_brain_rejects_card_mismatch():
    with pytest.raises(InputError, match="are not the dial sensors"):
        validate_brain(make_toy_brain(card=make_toy_card(has_dial=True)))
    missing_branch = HumanLike(turn=Turn(branch=2, degrees=[0, 1, -1]))
    with pytest.raises(InputError, match=r"turn\.branch is 2"):
        validate_brain(make_toy_brain(card=make_toy_card(human_like=missing_branch)))
