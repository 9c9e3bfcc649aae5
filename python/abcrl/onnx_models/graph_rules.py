"""The part of Unity's contract that can be checked without running the graph."""

import re
from collections.abc import Iterator

import numpy as np
import onnx

MAX_INPUT_VALUES = 2**24  # for one agent; a 1920 x 1080 colour camera has 6 million
MAX_RANK = 8

# The operators that the importer of every ML-Agents 4.x accepts.
OPERATORS = frozenset(
    re.findall(
        r"\w+",
        """Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool
        BatchNormalization Bernoulli Cast CastLike Ceil Celu Clip Compress Concat Constant
        ConstantOfShape Conv ConvTranspose Cos Cosh CumSum DepthToSpace Div Dropout Einsum Elu Equal
        Erf Exp Expand Flatten Floor Gather GatherElements GatherND Gelu Gemm GlobalAveragePool
        GlobalMaxPool Greater GreaterOrEqual GridSample HardSigmoid HardSwish Hardmax Identity
        ImageScaler InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less
        LessOrEqual Log LogSoftmax MatMul Max MaxPool Mean Min Mish Mod Mul Multinomial Neg
        NonMaxSuppression NonZero Not OneHot Or PRelu Pad Pow RandomNormal RandomNormalLike
        RandomUniform RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum
        ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu
        Reshape Resize RoiAlign Round Scatter ScatterElements ScatterND Selu Shape Shrink Sigmoid
        Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum
        Swish Tan Tanh ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Upsample Where Xor""",
    )
)
OBSERVATION_NAME_PATTERN = re.compile(r"obs_\d+|vector_observation|visual_observation_\d+")
OTHER_INPUTS = ("action_masks", "recurrent_in", "epsilon")
CONDITIONING_TENSOR = "abcrl_setting"  # a sensor array of `ConditioningSpec`


def has_conditioning_input(model: onnx.ModelProto) -> bool:
    return any(CONDITIONING_TENSOR in node.input for node in model.graph.node)


def get_runtime_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """The inputs that Unity has to fill; old exporters list the weights among them."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def get_agent_shape(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    """A shape without its batch axis. An axis of no fixed size is 0."""
    return tuple(axis.dim_value for axis in value.type.tensor_type.shape.dim[1:])


def find_graph_errors(model: onnx.ModelProto) -> Iterator[str]:
    """Errors that must be fixed before the graph can be run."""
    unknown = {
        str(node.op_type)
        for node in model.graph.node
        if node.op_type not in OPERATORS or node.domain not in ("", "ai.onnx")
    }
    if unknown or model.functions:
        yield (
            f"Unity cannot import these operators: {', '.join(sorted(unknown)) or 'functions'}. "
            "Build the network from others."
        )
    yield from _find_weight_errors(model.graph)
    for value in get_runtime_inputs(model):
        yield from _find_input_errors(value)


def _find_weight_errors(graph: onnx.GraphProto) -> Iterator[str]:
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    sparse = [*graph.sparse_initializer, *(attribute.sparse_tensor for attribute in attributes)]
    tensors = [*graph.initializer, *(attribute.t for attribute in attributes)]
    tensors += [part for tensor in sparse for part in (tensor.values, tensor.indices)]
    if any(map(onnx.external_data_helper.uses_external_data, tensors)):
        yield "Its weights are in another file. Export it as one file, without external data."
    for tensor in tensors:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            raw = np.frombuffer(tensor.raw_data, "<f4", len(tensor.raw_data) // 4)
            if np.isnan(raw).any() or np.isnan(tensor.float_data).any():
                yield "Some of its weights are NaN: training diverged. Use an earlier checkpoint."
                return


def _find_input_errors(value: onnx.ValueInfoProto) -> Iterator[str]:
    name, tensor, shape = str(value.name), value.type.tensor_type, get_agent_shape(value)
    if not OBSERVATION_NAME_PATTERN.fullmatch(name) and name not in OTHER_INPUTS:
        yield (
            f"Unity cannot fill the input {name!r}. Feed it through a sensor: the inputs can be "
            "obs_0, obs_1..., action_masks and recurrent_in."
        )
        return
    if tensor.elem_type != onnx.TensorProto.FLOAT:
        yield f"The input {name} must be float32, which is all that Unity feeds."
    has_fixed_shape = all(
        axis.HasField("dim_value") and axis.dim_value >= 0 for axis in tensor.shape.dim[1:]
    )
    if not (1 <= len(shape) <= 3 and has_fixed_shape):
        yield f"The input {name} needs a batch axis, then one to three axes of fixed size."
    elif tensor.shape.dim[0].dim_value > 0:
        yield f"The input {name} has a fixed batch size. Export it with a dynamic first axis."
    elif np.prod(shape, dtype=float) > MAX_INPUT_VALUES:
        yield f"The input {name} is over the limit of {MAX_INPUT_VALUES:,} values an agent."


def find_rank_errors(model: onnx.ModelProto) -> Iterator[str]:
    """Errors for tensor ranks that Unity rejects or handles differently, in a valid graph."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    ranks = {
        value.name: len(value.type.tensor_type.shape.dim)
        for value in (*graph.input, *graph.value_info, *graph.output)
    }
    ranks |= {tensor.name: len(tensor.dims) for tensor in graph.initializer}
    if max(ranks.values()) > MAX_RANK:
        yield f"It has a tensor of more than {MAX_RANK} axes, which Unity cannot hold. Reshape it."
    has_old_default_axis = any(
        not opset.domain and opset.version < 13 for opset in model.opset_import
    )
    if has_old_default_axis and any(
        node.op_type in ("Softmax", "LogSoftmax")
        and not node.attribute
        and ranks.get(node.input[0], 0) > 2
        for node in graph.node
    ):
        yield "A Softmax has no 'axis', and Unity's default differs from ONNX's. Set it."
