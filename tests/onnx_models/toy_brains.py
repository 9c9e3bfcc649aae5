"""Small brains in Unity's layout, built without a trainer."""

import numpy as np
import onnx
from mlagents_envs.base_env import (
    ActionSpec,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)
from onnx import TensorProto, helper, numpy_helper

from abcrl.config.human_like import HumanLike, Turn
from abcrl.onnx_models.card import Card, write_card

TURN = HumanLike(turn=Turn(branch=0, degrees=[0, 30, -30]), decisions_per_second=10)


def make_behavior_spec(shapes=((4,),), branches=(3,), continuous=0):
    observations = [
        ObservationSpec(shape, (DimensionProperty.NONE,) * len(shape), ObservationType.DEFAULT, "s")
        for shape in shapes
    ]
    return BehaviorSpec(observations, ActionSpec(continuous, tuple(branches)))


def make_toy_card(**fields):
    return Card(**{"behavior": "Toy", "human_like": TURN} | fields)


def make_toy_brain(
    shapes=((4,),), branches=(3,), continuous=0, *, weights=None, bias=0.0, memory=False, card=None
):
    """One linear layer from all observations to the means, then the logits of each branch.

    With `memory` the layer's last input is the episode's decision count.
    """
    nodes, constants = [], []

    def add_constant(value, dtype=np.float32):
        constants.append(numpy_helper.from_array(np.array(value, dtype), f"c{len(constants)}"))
        return constants[-1].name

    def add_node(operator, *inputs, name=None, **attributes):
        nodes.append(helper.make_node(operator, inputs, [name or f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def add_slice(values, start, size):
        return add_node("Slice", values, axes=[1], starts=[start], ends=[start + size])

    inputs = {f"obs_{index}": shape for index, shape in enumerate(shapes)}
    outputs = {
        add_node("Identity", add_constant([3]), name="version_number"): TensorProto.FLOAT,
        add_node("Identity", add_constant([memory]), name="memory_size"): TensorProto.FLOAT,
    }
    if memory:
        inputs["recurrent_in"] = (1, 1)
        outputs[add_node("Add", "recurrent_in", add_constant(1), name="recurrent_out")] = (
            TensorProto.FLOAT
        )
    features = add_node("Concat", *(add_node("Flatten", name) for name in inputs), axis=1)
    size = (sum(int(np.prod(shape)) for shape in inputs.values()), continuous + sum(branches))
    weights = np.zeros(size) if weights is None else weights
    layer = add_node("Add", add_node("MatMul", features, add_constant(weights)), add_constant(bias))
    if continuous:
        mean = add_node(
            "Identity", add_slice(layer, 0, continuous), name="deterministic_continuous_actions"
        )
        add_node(
            "Add", mean, add_node("RandomNormalLike", mean, scale=0.1), name="continuous_actions"
        )
        add_node("Identity", add_constant([continuous]), name="continuous_action_output_shape")
        outputs |= {
            created.output[0]: TensorProto.FLOAT
            for created in nodes[-4:]
            if "_" in created.output[0]
        }
    if branches:
        inputs["action_masks"] = (sum(branches),)
        mask_term = add_node(
            "Mul", add_node("Sub", "action_masks", add_constant(1)), add_constant(1e8)
        )
        logits = add_node("Add", add_slice(layer, continuous, sum(branches)), mask_term)
        parts = [add_slice(logits, sum(branches[:i]), size) for i, size in enumerate(branches)]
        for name, choices in {
            "discrete_actions": [add_node("Multinomial", part, dtype=7) for part in parts],
            "deterministic_discrete_actions": [add_node("ArgMax", part, axis=1) for part in parts],
        }.items():
            outputs[add_node("Concat", *choices, axis=1, name=name)] = TensorProto.INT64
        sizes = add_node("Identity", add_constant([branches]), name="discrete_action_output_shape")
        outputs[sizes] = TensorProto.FLOAT

    graph = helper.make_graph(
        nodes,
        "toy",
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])
            for name, shape in inputs.items()
        ],
        [helper.make_tensor_value_info(name, kind, None) for name, kind in outputs.items()],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 9)], ir_version=6)
    if card:
        write_card(model, card)
    return model


def save_model(model, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path


def set_constant(model, output, value, dtype=np.float32):
    source = next(node for node in model.graph.node if node.output[0] == output).input[0]
    tensor = next(tensor for tensor in model.graph.initializer if tensor.name == source)
    tensor.CopyFrom(numpy_helper.from_array(np.array(value, dtype), source))
    declared = next(value for value in model.graph.output if value.name == output)
    declared.type.tensor_type.elem_type = tensor.data_type


def rename_tensor(model, old, new):
    for value in (*model.graph.input, *model.graph.output):
        value.name = new if value.name == old else value.name
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = [new if name == old else name for name in names]
