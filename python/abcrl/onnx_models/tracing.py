"""From a torch module to an ONNX graph."""

import io
import warnings
from collections.abc import Callable

import onnx
import torch
from mlagents.trainers.torch_entities.model_serialization import exporting_to_onnx
from torch import nn

OPSET = 9  # as ML-Agents exports
WEIGHT_PREFIX = "owner."  # the attribute of `_PositionalWrapper` that holds the weights
Tensors = dict[str, torch.Tensor]


class _PositionalWrapper(nn.Module):
    """Gives a function of named tensors the positional signature that the exporter requires."""

    def __init__(
        self, owner: nn.Module, function: Callable[[Tensors], Tensors], names: list[str]
    ) -> None:
        super().__init__()
        self.owner, self._function, self._names = owner, function, names

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self._function(dict(zip(self._names, inputs, strict=True))).values())


def trace_to_onnx(
    owner: nn.Module,
    function: Callable[[Tensors], Tensors],
    inputs: Tensors,
    is_batched: Callable[[str], bool],
    feed_weights: bool = False,
) -> onnx.ModelProto:
    """Trace a `function` that uses the weights of `owner`. Unused `inputs` are omitted.

    Inputs and outputs whose name `is_batched` get a dynamic first axis. With `feed_weights`, the
    weights are inputs too, named by WEIGHT_PREFIX and their state dict keys.
    """
    file = io.BytesIO()
    with exporting_to_onnx(), warnings.catch_warnings(), torch.random.fork_rng([]), torch.no_grad():
        warnings.simplefilter("ignore")  # tracer and deprecation warnings
        output_names = list(function(inputs))
        torch.onnx.export(
            _PositionalWrapper(owner, function, list(inputs)),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=output_names,
            dynamic_axes={
                name: {0: "batch"} for name in [*inputs, *output_names] if is_batched(name)
            },
            opset_version=OPSET,
            do_constant_folding=not feed_weights,
            keep_initializers_as_inputs=feed_weights,
            dynamo=False,  # the newer exporter cannot write opset 9
        )
    model = onnx.load_from_string(file.getvalue())
    if feed_weights:
        model.graph.ClearField("initializer")
    return model
