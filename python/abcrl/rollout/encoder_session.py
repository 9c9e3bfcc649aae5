"""The encoding of cameras and other large sensors, for acting in training."""

import copy

import numpy as np
import onnx
import torch
from mlagents.torch_utils import default_device
from onnxruntime import InferenceSession

from abcrl.onnx_models.session import open_session
from abcrl.onnx_models.tracing import WEIGHT_PREFIX, Tensors, trace_to_onnx
from abcrl.policy.actor import Actor
from abcrl.policy.networks import to_tensor


class ObservationEncoderSession:
    """`Actor.encode_observations` on numpy arrays: by onnxruntime on a CPU, by torch on a GPU.

    For a few frames, onnxruntime is 1.5 to 3 times as fast as torch, but only if it can prepack
    the weights. So a new session is opened for every set of weights.
    """

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._graph: onnx.ModelProto | None = None
        self._session: InferenceSession | None = None

    def invalidate_session(self) -> None:
        """Call this after the actor's weights have changed."""
        self._session = None

    def encode_observations(self, obs: list[np.ndarray]) -> np.ndarray:
        if default_device().type != "cpu":
            return self._actor.encode_observations(list(map(to_tensor, obs))).cpu().numpy()
        feed = {f"obs_{index}": values for index, values in enumerate(obs)}
        if (session := self._session) is None:
            self._graph = self._graph or self._trace_encoder(feed)
            session = self._session = self._open_session(self._graph)
        used_inputs = {value.name: feed[value.name] for value in session.get_inputs()}
        return session.run(None, used_inputs)[0]

    def _trace_encoder(self, feed: dict[str, np.ndarray]) -> onnx.ModelProto:
        """Trace on real observations, so that uint8 frames become uint8 inputs."""
        actor = copy.deepcopy(self._actor)  # the learner may load new weights during tracing

        def encode_inputs(inputs: Tensors) -> Tensors:
            return {"encoding": actor.encode_observations(list(inputs.values()))}

        inputs = {name: to_tensor(values[:1]) for name, values in feed.items()}
        return trace_to_onnx(actor, encode_inputs, inputs, lambda _: True, feed_weights=True)

    def _open_session(self, graph: onnx.ModelProto) -> InferenceSession:
        """Open a copy of `graph` whose weight inputs are replaced by the current weights."""
        model, weights = copy.deepcopy(graph), self._actor.state_dict(prefix=WEIGHT_PREFIX)
        for value in [value for value in model.graph.input if value.name in weights]:
            model.graph.input.remove(value)
            tensor = onnx.numpy_helper.from_array(weights[value.name].numpy(), value.name)
            model.graph.initializer.append(tensor)
        return open_session(model, np.random.default_rng(0), torch.get_num_threads())
