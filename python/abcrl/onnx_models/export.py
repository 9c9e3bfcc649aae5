"""From a trained actor to one ONNX file that Unity accepts, with the card inside."""

from collections.abc import Sequence

import onnx
import torch
from mlagents.trainers.torch_entities.model_serialization import TensorNames
from mlagents_envs.base_env import BehaviorSpec, ObservationSpec
from torch import nn

from abcrl.onnx_models.card import Card
from abcrl.onnx_models.conditioning_input import connect_conditioning
from abcrl.onnx_models.fusion import fuse_operators
from abcrl.onnx_models.graph_rules import CONDITIONING_TENSOR
from abcrl.onnx_models.tracing import Tensors, trace_to_onnx
from abcrl.policy.actor import Actor
from abcrl.policy.distribution import ActionOutput
from abcrl.policy.inference_policy import InferencePolicy
from abcrl.policy.tensor_ops import concat_columns, split_columns
from abcrl.specs.conditioning import ConditioningSpec


class ExportedPolicy(nn.Module):
    """An actor as Unity runs it. `forward` returns the outputs by their ONNX names.

    A graph cannot know whether Unity uses its stochastic or its deterministic actions. So a
    conditioned actor keeps two copies of the action-dependent state, one for each. Observations are
    encoded once. The network and the state update then run on both copies as interleaved rows of
    one batch, because a small graph's latency depends on its operator count. The copies sample
    separately, so that no deterministic output depends on a random operator.
    """

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.policy = policy = InferencePolicy(actor)
        self._state_copy_count = 1 + actor.is_conditioned
        self._memory_sizes = [
            self._state_copy_count * sum(policy.state_sizes),
            sum(policy.shared_state_sizes),
        ]
        self.memory_size = sum(self._memory_sizes)
        self.memory_size_vector = nn.Parameter(torch.tensor([float(self.memory_size)]), False)

    def forward(
        self,
        obs: list[torch.Tensor],
        action_mask: torch.Tensor,
        memory: torch.Tensor,
        conditioning_sensor: torch.Tensor,
    ) -> dict[str, torch.Tensor]:
        """`memory` is [batch, 1, memory_size]; `conditioning_sensor` is a sensor array."""
        policy, actor = self.policy, self.policy.actor
        conditioning, episode_start = ConditioningSpec.split_sensor(conditioning_sensor)
        memory = memory.reshape(-1, self.memory_size) if self.memory_size else memory[:, 0]
        if actor.is_conditioned:
            memory = memory * (1 - episode_start)
        state, shared_state = split_columns(memory, self._memory_sizes)
        encoding, lcg_uniform, shared_state = policy.advance_shared_state(
            actor.encode_observations(obs), conditioning, shared_state
        )
        state_rows = self._reshape_to_rows(state)
        encoding_rows, mask_rows, conditioning_rows = (
            self._interleave_rows(tensor, tensor)
            for tensor in (encoding, action_mask, conditioning)
        )
        output = policy.compute_policy_output(
            encoding_rows, mask_rows, conditioning_rows, state_rows
        )
        parameters = self._deinterleave_rows(output.distribution_parameters)
        states = self._deinterleave_rows(state_rows)
        uniforms = torch.rand_like(lcg_uniform), lcg_uniform
        samples = [
            policy.sample_actions(
                parameters[index],
                conditioning,
                states[index],
                uniforms[index],
                is_stochastic,
            )
            for index, is_stochastic in enumerate((True, False))
        ]
        actions, intended, aim_noise = zip(*samples, strict=True)

        outputs = self._name_outputs(*actions)
        if self.memory_size:
            state_rows = policy.update_state(
                state_rows,
                output,
                ActionOutput(*map(self._interleave_rows, *intended)),
                self._interleave_rows(*aim_noise),
                conditioning_rows,
                self._interleave_rows(*uniforms),
            )
            memory = concat_columns([state_rows.reshape(-1, self._memory_sizes[0]), shared_state])
            outputs[TensorNames.recurrent_output] = memory.reshape(-1, 1, self.memory_size)
        return outputs

    def _name_outputs(self, stochastic: ActionOutput, deterministic: ActionOutput) -> Tensors:
        actor, names = self.policy.actor, TensorNames
        outputs = {
            names.version_number: actor.version_number,
            names.memory_size: self.memory_size_vector,
        }
        if actor.action_spec.continuous_size:
            outputs[names.continuous_action_output] = stochastic.continuous
            outputs[names.continuous_action_output_shape] = actor.continuous_act_size_vector
            outputs[names.deterministic_continuous_action_output] = deterministic.continuous
        if actor.action_spec.discrete_size:
            outputs[names.discrete_action_output] = stochastic.discrete.long()
            outputs[names.discrete_action_output_shape] = actor.discrete_act_size_vector
            outputs[names.deterministic_discrete_action_output] = deterministic.discrete.long()
        return outputs

    def _reshape_to_rows(self, copies: torch.Tensor) -> torch.Tensor:
        """From [batch, copies * n] to [batch * copies, n]."""
        size = int(copies.shape[1])
        return copies.reshape(-1, size // 2) if size and self._state_copy_count > 1 else copies

    def _interleave_rows(
        self, stochastic: torch.Tensor, deterministic: torch.Tensor
    ) -> torch.Tensor:
        copies = [stochastic, deterministic][: self._state_copy_count]
        return self._reshape_to_rows(concat_columns(copies))

    def _deinterleave_rows(self, rows: torch.Tensor) -> list[torch.Tensor]:
        """The inverse of `_interleave_rows`."""
        size = int(rows.shape[1])
        if size and self._state_copy_count > 1:
            return split_columns(rows.reshape(-1, 2 * size), [size, size])
        return [rows, rows]


def export_brain(
    actor: Actor, spec: BehaviorSpec, card: Card, sensors: Sequence[ObservationSpec] = ()
) -> onnx.ModelProto:
    """Export for a scene that has the game's sensors in `spec`, then the component's `sensors`."""
    policy = ExportedPolicy(actor)
    inputs = {
        TensorNames.get_observation_name(index): torch.zeros(1, *sensor.shape)
        for index, sensor in enumerate(spec.observation_specs)
    }
    inputs[TensorNames.action_mask_placeholder] = torch.ones(
        1, sum(spec.action_spec.discrete_branches)
    )
    inputs[TensorNames.recurrent_in_placeholder] = torch.zeros(1, 1, policy.memory_size)
    inputs[CONDITIONING_TENSOR] = torch.zeros(
        1, ConditioningSpec.get_tensor_size(len(card.personas))
    )

    def run_policy(inputs: Tensors) -> Tensors:
        *obs, action_mask, memory, conditioning_sensor = inputs.values()
        return policy(obs, action_mask, memory, conditioning_sensor)

    def is_batched(name: str) -> bool:
        return name in inputs or name.endswith(("_actions", "_out"))

    model = trace_to_onnx(policy, run_policy, inputs, is_batched)
    fuse_operators(model)
    return connect_conditioning(model, card, len(spec.observation_specs), sensors)
