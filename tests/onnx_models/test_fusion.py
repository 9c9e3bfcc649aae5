import numpy as np
import pytest
import torch

from abcrl.onnx_models.fusion import fuse_operators
from abcrl.onnx_models.session import open_session
from abcrl.onnx_models.tracing import trace_to_onnx

TABLE = torch.arange(6.0).reshape(3, 2)
GRAPHS = {  # a function of x [batch, 8] and of wide [batch, 100], and the operators that it needs
    "chain": (lambda x, _: (1 - x[:, 2:5] * 3) @ TABLE + x[:, 6:], ["Gemm"]),
    "concat": (lambda x, _: torch.cat([x[:, -2:] + 1, x[:, :1]], 1) * 2, None),
    "product": (lambda x, _: (x[:, :2] + 1) * (x[:, 2:4] - 1), ["Gemm", "Gemm", "Mul"]),
    "nonlinearity": (lambda x, _: (x * 2 - 1).abs()[:, :3] @ TABLE, ["Gemm", "Abs", "Gemm"]),
    "two starts": (lambda x, w: x[:, :2] * 2 + w[:, :2], ["Gemm", "Slice", "Add"]),
    "wide": (lambda _, w: w[:, 10:][:, 5:80][:, :50] * 2, ["Slice", "Mul"]),
    "reshaped": (lambda x, _: x.reshape(-1, 2).reshape(-1, 4), ["Reshape"]),
    "rows": (lambda x, _: x[1:][:, 1:] * 2, None),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_fuse_operators_preserves_outputs_with_fewer_nodes(name):
    function, operators = GRAPHS[name]
    inputs = {"x": torch.randn(5, 8), "wide": torch.randn(5, 100)}
    model = trace_to_onnx(
        torch.nn.Module(), lambda i: {"y": function(*i.values())}, inputs, lambda _: True
    )
    fuse_operators(model)
    session = open_session(model, np.random.default_rng(0))
    [fused] = session.run(None, {i.name: inputs[i.name].numpy() for i in session.get_inputs()})
    assert fused == pytest.approx(function(*inputs.values()).numpy(), abs=1e-4)
    if operators:
        assert [
            node.op_type for node in model.graph.node if node.op_type != "Constant"
        ] == operators
