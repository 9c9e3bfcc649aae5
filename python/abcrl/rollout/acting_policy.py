"""The copy of the actor that selects actions during training."""

import copy
import itertools
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from mlagents.torch_utils import default_device
from mlagents_envs.base_env import BehaviorSpec
from onnxruntime import InferenceSession
from torch import nn

from abcrl.onnx_models.session import open_session
from abcrl.onnx_models.tracing import WEIGHT_PREFIX, Tensors, trace_to_onnx
from abcrl.policy.actor import Actor
from abcrl.policy.distribution import ActionOutput
from abcrl.policy.inference_policy import InferencePolicy
from abcrl.policy.tensor_ops import concat_columns, split_columns
from abcrl.rollout.encoder_session import ObservationEncoderSession
from abcrl.specs.conditioning import ConditioningSpec


class PolicyStep(NamedTuple):
    """One decision of a batch of agents."""

    outputs: np.ndarray  # [agents, outputs] of the actor's output layer
    actions: ActionOutput
    memory: np.ndarray  # [agents, memory_size] afterwards: the state, then the shared state


class _StepModule(nn.Module):
    """One decision as a function of named tensors, for tracing."""

    def __init__(self, actor: Actor, is_stochastic: bool) -> None:
        super().__init__()
        self.policy = policy = InferencePolicy(actor)
        self._is_stochastic = is_stochastic
        self.memory_sizes = [sum(policy.state_sizes), sum(policy.shared_state_sizes)]

    def forward(self, inputs: Tensors) -> Tensors:
        policy, conditioning = self.policy, inputs["conditioning"]
        obs = [values for name, values in inputs.items() if name.startswith("obs")]
        state, shared_state = split_columns(inputs["memory_in"], self.memory_sizes)
        encoding = policy.actor.encode_observations(obs) if obs else inputs["encoding"]
        encoding, uniform, shared_state = policy.advance_shared_state(
            encoding, conditioning, shared_state
        )
        uniform = torch.rand_like(uniform) if self._is_stochastic else uniform
        output = policy.compute_policy_output(encoding, inputs["action_mask"], conditioning, state)
        actions, intended, aim_noise = policy.sample_actions(
            output.distribution_parameters, conditioning, state, uniform, self._is_stochastic
        )
        state = policy.update_state(state, output, intended, aim_noise, conditioning, uniform)
        results = {
            "outputs": output.outputs,
            **actions._replace(discrete=actions.discrete.int())._asdict(),
            "memory": concat_columns([state, shared_state]),
        }
        return {name: tensor for name, tensor in results.items() if tensor.numel()}


class ActingPolicy:
    """The behavior policy. It has a copy of the weights, so the learner can update concurrently.

    A decision is many small operations, which onnxruntime runs several times as fast as torch. The
    weights are inputs of the graph, so it is traced only once. Cameras and other sensors that are
    not vectors go through an `ObservationEncoderSession` first.
    """

    def __init__(self, actor: Actor, spec: BehaviorSpec, seed: int, deterministic: bool) -> None:
        # On CUDA, `to` makes a copied LSTM's weights contiguous again.
        self._module = _StepModule(actor, not deterministic).to(default_device())
        self._policy, self._seed = self._module.policy, seed
        self._obs_shapes = [sensor.shape for sensor in spec.observation_specs]
        self._has_only_vectors = all(len(shape) == 1 for shape in self._obs_shapes)
        self._encoder = ObservationEncoderSession(self._policy.actor)
        self.memory_size = sum(self._module.memory_sizes)
        ends = np.cumsum([0, *self._policy.state_sizes[:3]]).tolist()
        self._recorded_columns = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self._weight_inputs: dict[str, np.ndarray] | None = None

    def get_weights(self) -> dict[str, Any]:
        return copy.deepcopy(self._policy.actor.state_dict())

    def load_weights(self, weights: dict[str, Any]) -> None:
        self._policy.actor.load_state_dict(weights)
        self._policy.update_output_layer()
        self._encoder.invalidate_session()
        self._weight_inputs = None

    def get_recorded_state(self, memories: np.ndarray, slots: np.ndarray) -> list[np.ndarray]:
        """The `action_history`, `memory` and `lapse_steps` of a `StepBatch`, for agent `slots`."""
        return [memories[slots, columns] for columns in self._recorded_columns]

    def make_empty_step(self, agent_count: int) -> PolicyStep:
        """Zeros, for rows that end an episode and so have no decision. `memory` is zero-width."""
        action_head = self._policy.action_head
        continuous = np.zeros((agent_count, action_head.action_spec.continuous_size), np.float32)
        discrete = np.zeros((agent_count, action_head.action_spec.discrete_size), np.int32)
        return PolicyStep(
            np.zeros((agent_count, len(action_head.output_rows)), np.float32),
            ActionOutput(continuous, continuous, discrete),
            np.zeros((agent_count, 0), np.float32),
        )

    def select_actions(
        self,
        obs: list[np.ndarray],
        action_mask: np.ndarray,
        conditioning: np.ndarray,
        memory: np.ndarray,
    ) -> PolicyStep:
        """`action_mask` [agents, actions of all branches] is 1 where an action is available."""
        session, input_names, output_names = self._graph
        if (weights := self._weight_inputs) is None:
            state_dict = self._module.state_dict(prefix=WEIGHT_PREFIX)
            weights = self._weight_inputs = {
                name: state_dict[name].cpu().numpy().copy()
                for name in input_names & state_dict.keys()
            }
        feed = {"action_mask": action_mask, "conditioning": conditioning, "memory_in": memory}
        if self._has_only_vectors:
            feed |= {f"obs_{index}": values for index, values in enumerate(obs)}
        else:
            feed["encoding"] = self._encoder.encode_observations(obs)
        feed = {name: values for name, values in feed.items() if name in input_names}
        results = dict(zip(output_names, session.run(output_names, feed | weights), strict=True))
        empty = self.make_empty_step(len(conditioning))  # the graph has no zero-width outputs
        outputs, memory = results.pop("outputs"), results.pop("memory", empty.memory)
        return PolicyStep(outputs, empty.actions._replace(**results), memory)

    @cached_property
    def _graph(self) -> tuple[InferenceSession, set[str], list[str]]:
        """The session, and the names of its inputs and outputs."""
        shapes = {
            "conditioning": (ConditioningSpec.SIZE,),
            "memory_in": (self.memory_size,),
            "action_mask": (sum(self._policy.action_head.action_spec.discrete_branches),),
        }
        if self._has_only_vectors:
            shapes |= {f"obs_{index}": shape for index, shape in enumerate(self._obs_shapes)}
        else:
            shapes["encoding"] = (self._policy.actor.observation_encoding_size,)
        inputs = {name: torch.zeros(1, *shape) for name, shape in shapes.items()}
        module = copy.deepcopy(self._module)  # the learner may load new weights during tracing
        model = trace_to_onnx(module, module, inputs, lambda _: True, feed_weights=True)
        session = open_session(model, np.random.default_rng(self._seed))
        input_names = {value.name for value in session.get_inputs()}
        return session, input_names, [value.name for value in session.get_outputs()]
