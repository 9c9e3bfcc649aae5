"""Exporting a genome as an ONNX brain with identical actions; `network` explains why."""

from typing import Any

import numpy as np
import onnx
from mlagents_envs.base_env import ActionSpec, BehaviorSpec
from onnx import TensorProto, helper, numpy_helper

from abcrl.evolution.genome import WEIGHT_ONE
from abcrl.evolution.network import MAX_INPUT, VALUE_ONE
from abcrl.specs.sensors import remove_component_sensors

_OPSET, _IR_VERSION = 9, 4  # as ML-Agents exports
_MASK_PENALTY = 1e9


def export_genome(genome: np.void, gains: np.ndarray, spec: BehaviorSpec) -> onnx.ModelProto:
    graph = _GraphBuilder()
    sensors = [
        graph.add_input(f"obs_{index}", sensor.shape[0])
        for index, sensor in enumerate(spec.observation_specs)
    ]
    inputs = graph.add_node(
        "Concat", *sensors[: len(remove_component_sensors(spec).observation_specs)], axis=1
    )
    nodes = graph.add_clipped_floor(
        graph.add_node("Mul", inputs, gains * VALUE_ONE), -MAX_INPUT, MAX_INPUT
    )

    weights, layers = _get_layers(genome)
    source_nodes = np.arange(1, 1 + genome["inputs"])
    for layer in layers:
        sums = graph.add_node(
            "Gemm", nodes, weights[source_nodes][:, layer], weights[0, layer] * VALUE_ONE
        )
        nodes = graph.add_node("Concat", nodes, graph.add_clipped_floor(sums, 0, VALUE_ONE), axis=1)
        source_nodes = np.append(source_nodes, layer)
    outputs = weights[:, -genome["outputs"] :]
    _add_actions(graph, nodes, outputs[source_nodes] / VALUE_ONE, outputs[0], spec.action_spec)
    graph.add_constant_output("version_number", [3])
    graph.add_constant_output("memory_size", [0])
    return graph.build_model()


def _get_layers(genome: np.void) -> tuple[np.ndarray, list[np.ndarray]]:
    """The weights [sources, targets], and hidden nodes in groups that read only earlier groups."""
    hidden = 1 + genome["inputs"] + np.arange(genome["hidden"])
    node_count = 1 + genome["inputs"] + genome["hidden"] + genome["outputs"]
    weights, depth = np.zeros((node_count, node_count)), np.zeros(node_count, int)
    for source, target, weight in genome["links"][: genome["size"]]:
        weights[source, target] = weight / WEIGHT_ONE
        depth[target] = max(depth[target], depth[source] + 1)
    return weights, [hidden[depth[hidden] == level] for level in np.unique(depth[hidden])]


def _add_actions(
    graph: "_GraphBuilder",
    nodes: str,
    weights: np.ndarray,
    biases: np.ndarray,
    action_spec: ActionSpec,
) -> None:
    continuous_size, sizes = action_spec.continuous_size, action_spec.discrete_branches
    if continuous_size:
        sums = graph.add_node("Gemm", nodes, weights[:, :continuous_size], biases[:continuous_size])
        graph.add_action_outputs(
            "continuous", graph.add_node("Clip", sums, min=-1.0, max=1.0), continuous_size
        )
        graph.add_constant_output("continuous_action_output_shape", [continuous_size])
    if len(sizes):
        starts = np.cumsum([0, *sizes[:-1]])
        zero_columns = starts - np.arange(len(sizes))  # each branch's action 0 has no output node
        weights, biases = (
            np.insert(part[..., continuous_size:], zero_columns, 0, -1)
            for part in (weights, biases)
        )
        mask_term = graph.add_node("Sub", graph.add_input("action_masks", sum(sizes)), np.ones(1))
        logits = graph.add_node("Gemm", nodes, weights, biases)
        logits = graph.add_node(
            "Add", logits, graph.add_node("Mul", mask_term, np.array([_MASK_PENALTY]))
        )
        branches = [
            graph.add_node("Slice", logits, axes=[1], starts=[start], ends=[start + size])
            for start, size in zip(starts.tolist(), sizes, strict=True)
        ]
        indices = [graph.add_node("ArgMax", branch, axis=1, keepdims=1) for branch in branches]
        graph.add_action_outputs("discrete", graph.add_node("Concat", *indices, axis=1), len(sizes))
        graph.add_constant_output("discrete_action_output_shape", [sizes])


class _GraphBuilder:
    def __init__(self) -> None:
        self._graph = helper.make_graph([], "evolved", [], [])

    def add_input(self, name: str, size: int) -> str:
        self._graph.input.append(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
        )
        return name

    def add_node(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Add a node, and return the name of its result. Arrays become float32 weights."""
        name = f"{kind}_{len(self._graph.node)}"
        input_names = [
            value if isinstance(value, str) else self._add_initializer(value) for value in inputs
        ]
        self._graph.node.append(helper.make_node(kind, input_names, [name], name, **attributes))
        return name

    def add_clipped_floor(self, values: str, low: int, high: int) -> str:
        return self.add_node(
            "Floor", self.add_node("Clip", values, min=float(low), max=float(high))
        )

    def add_action_outputs(self, kind: str, values: str, size: int) -> None:
        element = TensorProto.FLOAT if kind == "continuous" else TensorProto.INT64
        for name in (f"{kind}_actions", f"deterministic_{kind}_actions"):
            self._add_output(name, values, element, ["batch", size])

    def add_constant_output(self, name: str, value: list) -> None:
        self._add_output(
            name, self._add_initializer(np.array(value)), TensorProto.FLOAT, np.shape(value)
        )

    def build_model(self) -> onnx.ModelProto:
        return helper.make_model(
            self._graph,
            producer_name="abcrl",
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET)],
        )

    def _add_initializer(self, values: np.ndarray) -> str:
        name = f"weights_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def _add_output(self, name: str, values: str, element: int, shape: list | tuple) -> None:
        self._graph.node.append(helper.make_node("Identity", [values], [name], name))
        self._graph.output.append(helper.make_tensor_value_info(name, element, shape))
