"""Operator fusion, because a small graph's latency depends on its operator count.

The action head is mostly slices, scalings and shifts of narrow tensors. A chain of those is an
affine map of the chain's input, so one Gemm can replace it.
"""

from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, helper, numpy_helper

_MAX_INPUT_WIDTH = 32  # of the tensor at which a chain starts
_MAX_GEMM_WEIGHTS = 512  # a larger Gemm is slower than the operators that it replaces
_ARITHMETIC: dict[str, np.ufunc] = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}


def fuse_operators(model: onnx.ModelProto) -> None:
    """Rewrite the graph in place. Its outputs are unchanged up to rounding."""
    _merge_repeated_nodes(model.graph)
    _fuse_affine_chains(model.graph, _infer_widths(model))
    _remove_unused_nodes(model.graph)


def _merge_repeated_nodes(graph: GraphProto) -> None:
    """Make a Slice of a Slice, or a Reshape of a Reshape, read the first node's input."""
    producers = {node.output[0]: node for node in graph.node}
    for node in graph.node:
        first_node = producers.get(node.input[0]) if node.input else None
        if first_node is None or first_node.op_type != node.op_type:
            continue
        if node.op_type == "Reshape":
            node.input[0] = first_node.input[0]
        elif (inner := _get_slice_columns(node)) and (outer := _get_slice_columns(first_node)):
            combined = outer[inner.start : inner.stop]
            attributes: Any = {"axes": [1], "starts": [combined.start], "ends": [combined.stop]}
            node.CopyFrom(
                helper.make_node("Slice", first_node.input, node.output, node.name, **attributes)
            )


def _fuse_affine_chains(graph: GraphProto, widths: dict[str, int]) -> None:
    """An affine map is represented by its *probe*: its outputs for 0 and for every unit vector."""
    constants = {item.name: numpy_helper.to_array(item) for item in graph.initializer}
    # For every tensor, its probe from every possible start of a chain, earliest first.
    probes: dict[str, dict[str, np.ndarray]] = {}

    def get_probes(name: str) -> dict[str, np.ndarray]:
        width = widths.get(name, 0)
        identity = {name: np.eye(1 + width, width, -1)} if 0 < width <= _MAX_INPUT_WIDTH else {}
        return probes.get(name, {}) | identity

    for node in graph.node:
        name, variables = node.output[0], [item for item in node.input if item not in constants]
        if node.op_type == "Constant":
            constants[name] = numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type == "Identity" and not variables:
            constants[name] = constants[node.input[0]]
        elif variables and widths.get(name) and _is_affine(node, variables):
            input_probes = {item: get_probes(item) for item in variables}
            probes[name] = {
                start: _evaluate_node(
                    node, constants | {item: input_probes[item][start] for item in input_probes}
                )
                for start in input_probes[variables[0]]
                if all(start in item for item in input_probes.values())
            }
            candidates = (
                start
                for start, probe in probes[name].items()
                if probe[1:].size <= _MAX_GEMM_WEIGHTS
            )
            if (start := next(candidates, variables[0])) not in variables:
                _replace_with_gemm(graph, node, start, probes[name][start])


def _is_affine(node: NodeProto, variables: list[str]) -> bool:
    if node.op_type in ("Gemm", "MatMul"):
        return variables == [node.input[0]]
    if node.op_type == "Concat":
        return variables == list(node.input) and _get_attributes(node)["axis"] == 1
    if node.op_type == "Mul":
        return len(variables) == 1
    return node.op_type in ("Add", "Sub") or bool(_get_slice_columns(node))


def _evaluate_node(node: NodeProto, values: dict[str, np.ndarray]) -> np.ndarray:
    """Apply an affine `node` to probes, which it treats as batches."""
    data, *operands = (values[name] for name in node.input)
    match node.op_type:
        case "Slice":
            columns = _get_slice_columns(node)
            return data[:, columns.start : columns.stop]
        case "Concat":
            return np.hstack([data, *operands])
        case "Gemm" | "MatMul":
            weights, *bias = operands
            return data @ (weights.T if _get_attributes(node).get("transB") else weights) + sum(
                bias
            )
    return _ARITHMETIC[node.op_type](data, *operands)


def _replace_with_gemm(graph: GraphProto, node: NodeProto, start: str, probe: np.ndarray) -> None:
    terms = {f"{node.name}_weights": probe[1:] - probe[0], f"{node.name}_bias": probe[0]}
    for name, values in terms.items():
        graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    node.CopyFrom(helper.make_node("Gemm", [start, *terms], node.output, node.name))


def _remove_unused_nodes(graph: GraphProto) -> None:
    used_names = {item.name for item in graph.output}
    for index, node in reversed([*enumerate(graph.node)]):
        if used_names.intersection(node.output):
            used_names.update(node.input)
        else:
            del graph.node[index]
    for index, tensor in reversed([*enumerate(graph.initializer)]):
        if tensor.name not in used_names:
            del graph.initializer[index]


def _infer_widths(model: onnx.ModelProto) -> dict[str, int]:
    """The width of every float tensor of shape [rows, width]."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    tensors = {
        value.name: value.type.tensor_type
        for value in (*graph.input, *graph.value_info, *graph.output)
    }
    return {
        name: tensor.shape.dim[1].dim_value
        for name, tensor in tensors.items()
        if len(tensor.shape.dim) == 2 and tensor.elem_type == onnx.TensorProto.FLOAT
    }


def _get_slice_columns(node: NodeProto) -> range:
    """The columns that a Slice with non-negative bounds selects. Empty for any other node."""
    attributes = _get_attributes(node) if node.op_type == "Slice" else {}
    if attributes.get("axes") != [1] or min(attributes["starts"] + attributes["ends"]) < 0:
        return range(0)
    return range(attributes["starts"][0], min(attributes["ends"][0], 2**31))


def _get_attributes(node: NodeProto) -> dict[str, Any]:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}
