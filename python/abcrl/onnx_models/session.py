"""An onnxruntime session that samples repeatably."""

import numpy as np
import onnx
import onnxruntime

_RANDOM_OPERATORS = ("Bernoulli", "Multinomial", "Random")


def open_session(
    model: onnx.ModelProto, rng: np.random.Generator, threads: int = 1
) -> onnxruntime.InferenceSession:
    """Open a copy of `model` in which every random operator has a seed drawn from `rng`."""
    seeded = onnx.ModelProto()
    seeded.CopyFrom(model)
    for node in seeded.graph.node:
        if node.op_type.startswith(_RANDOM_OPERATORS):
            attributes = [attribute for attribute in node.attribute if attribute.name != "seed"]
            seed = onnx.helper.make_attribute("seed", float(rng.integers(1, 2**24)))
            node.ClearField("attribute")
            node.attribute.extend([*attributes, seed])

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # frees the core
    options.log_severity_level = 4  # errors raise anyway; stock brains trigger harmless warnings
    return onnxruntime.InferenceSession(
        seeded.SerializeToString(),
        options,
        ["CPUExecutionProvider"],
        enable_fallback=False,
        disabled_optimizers=["NoopElimination"],  # it fails on a normalised sensor of size 0
    )
