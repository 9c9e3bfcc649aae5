"""Exported graphs use only what the importer of Barracuda 2.0 (ML-Agents 2) reads correctly."""

import onnx
import pytest
from mlagents_envs.base_env import ActionSpec
from onnx import TensorProto

from onnx_models.random_brains import LSTM, RandomBrain
from onnx_models.test_export import KINDS, PERSONAS

OPERATORS = {
    *("Abs", "Add", "ArgMax", "Cast", "Ceil", "Clip", "Concat", "Constant", "Div", "Exp", "Floor"),
    *("Gemm", "Greater", "Identity", "LSTM", "Less", "Log", "MatMul", "Mul", "Multinomial", "Neg"),
    *("RandomNormalLike", "RandomUniformLike", "ReduceSum", "Relu", "Reshape", "Sigmoid", "Slice"),
    *("Softmax", "Sqrt", "Squeeze", "Sub", "Tanh", "Transpose", "Where"),
}
# Cameras, goals and BufferSensors are encoded by ML-Agents' own layers.
VECTORS_ONLY = {name: kind for name, kind in KINDS.items() if "sensors" not in kind} | {
    "memory": {"memory": LSTM, "skill": True},
    "one axis": {"actions": ActionSpec(1, ()), "turn": None},
    "all free": {"actions": ActionSpec(0, (40,)), "turn": None, "skill": True},
    "no delay": {"skill": {"reaction_ms": [0, 0]}},
    "personas with one key": {"personas": PERSONAS, "actions": ActionSpec(0, (3,))},
    "personas with many actions": KINDS["many actions"] | {"personas": PERSONAS},
}


def find_incompatible_nodes(model):
    graph = onnx.shape_inference.infer_shapes(model).graph
    values = [*graph.input, *graph.value_info, *graph.output]
    axes = {value.name: value.type.tensor_type.shape.dim for value in values}
    producers = {name: node for node in graph.node for name in node.output}
    constants = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type in ("Constant", "Identity") and constants.issuperset(node.input):
            constants.update(node.output)
    for node in graph.node:
        kind = node.op_type
        attributes = {
            attribute.name: onnx.helper.get_attribute_value(attribute)
            for attribute in node.attribute
        }
        readers = {other.op_type for other in graph.node if node.output[0] in other.input}
        problems = {
            "is unknown": kind not in OPERATORS,
            "has an empty input": any(
                axis.HasField("dim_value") and not axis.dim_value
                for name in node.input
                for axis in axes.get(name, [])
            ),
            "is empty": kind == "Slice" and attributes["starts"] == attributes["ends"],
            "has no axis": kind in ("Concat", "ArgMax") and "axis" not in attributes,
            "needs one axis": kind.startswith("Reduce") and len(attributes.get("axes", [])) != 1,
            "needs rank 2": kind in ("Softmax", "Multinomial") and len(axes[node.input[0]]) != 2,
            "has a computed shape": kind == "Reshape" and node.input[1] not in constants,
            "is no plain layer": kind == "Gemm"
            and (
                node.input[1] not in constants
                or (
                    attributes.get("alpha", 1),
                    attributes.get("beta", 1),
                    attributes.get("transA", 0),
                )
                != (1, 1, 0)
            ),
            "may be meant to truncate": kind == "Cast"
            and attributes["to"] != TensorProto.FLOAT
            and bool(readers),
            "picks the legacy importer": kind == "LSTM"
            and any(
                "recurrent_in" in producers[name].input for name in node.input if name in producers
            ),
        }
        yield from (f"{node.name} ({kind}) {problem}" for problem in problems if problems[problem])


@pytest.mark.parametrize("kind", VECTORS_ONLY)
def test_export_uses_only_barracuda_compatible_nodes(kind):
    brain = RandomBrain(**VECTORS_ONLY[kind])
    for model in (brain.export(sensors=()), brain.export()):
        onnx.checker.check_model(model)
        assert [opset.version for opset in model.opset_import] == [9]
        assert list(find_incompatible_nodes(model)) == []
