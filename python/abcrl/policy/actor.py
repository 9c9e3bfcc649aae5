"""The policy network: ML-Agents' actor, with the conditioning and action history as inputs."""

import math

import numpy as np
import torch
from mlagents.trainers.settings import NetworkSettings
from mlagents.trainers.torch_entities.conditioning import ConditionalEncoder, HyperNetwork
from mlagents.trainers.torch_entities.decoders import ValueHeads
from mlagents.trainers.torch_entities.layers import Initialization, linear_layer
from mlagents.trainers.torch_entities.networks import SimpleActor
from mlagents_envs.base_env import BehaviorSpec
from torch import nn

from abcrl.policy.action_head import ActionHead
from abcrl.policy.output_layout import MIXTURE_OUTPUTS
from abcrl.policy.tensor_ops import concat_columns, is_zero, make_constant_buffer, split_columns
from abcrl.specs.conditioning import ConditioningSpec

# The scales of the conditioning features: the dial, the dial clipped at its first level, the skill
# and the delay. They speed up learning on these few inputs among many.
CONDITIONING_SCALES = (1.5, 3.0, 4.0, 4.0)
# The dial's two features are 0 at these dials. Uncentered, their weights would train as one more
# bias, which dial 0 would lack.
DIAL_CENTERS = (0.5, float(ConditioningSpec.LEVELS[1]))
# Those of MIXTURE_OUTPUTS: the logits make the absolute component, ML-Agents' own, the likeliest.
INITIAL_MIXTURE_BIASES = (-3.0, -1.5, 0.0, -0.5)
INITIAL_MODE_SPREAD = 0.3  # the SD of the modes' biases, which must differ to specialize
# Of one or two regularized axes, which then explore the whole range. It falls to ML-Agents' 1 with
# many axes, and with a delay, since large random turns make delayed observations uninformative.
INITIAL_SIGMA = 2.5


class Actor(SimpleActor):
    """With `value_head_names`, it also serves as the critic.

    If it `is_conditioned`, its first layer has extra inputs: the conditioning features and the
    action history. Their weights (the checkpoint keys `from_setting` and `from_history`) start at
    0, so a stock checkpoint initially computes the same function. So do those of a one-hot vector
    of the persona (`from_persona`), if it has several.
    """

    def __init__(
        self,
        spec: BehaviorSpec,
        settings: NetworkSettings,
        action_head: ActionHead,
        is_conditioned: bool,
        value_head_names: list[str],
    ) -> None:
        super().__init__(spec.observation_specs, settings, spec.action_spec)
        self.action_head, self.is_conditioned = action_head, is_conditioned
        if value_head_names:
            self.value_heads = ValueHeads(value_head_names, self.encoding_size)
        if is_conditioned:
            self.from_setting, self.from_history = (
                nn.Parameter(torch.zeros(input_size, settings.hidden_units))
                for input_size in (len(CONDITIONING_SCALES), action_head.history_size)
            )
        if action_head.has_persona_input:
            persona_count = len(action_head.persona_names)
            self.from_persona = nn.Parameter(torch.zeros(persona_count, settings.hidden_units))
        self._persona_numbers = make_constant_buffer(1 + np.arange(len(action_head.persona_names)))
        self._conditioning_scales = make_constant_buffer(np.array(CONDITIONING_SCALES)[:, None])

        # The SD of a regularized axis depends on the state. ML-Agents' SDs do not.
        axes, axis_count = action_head.regularized_axes, spec.action_spec.continuous_size
        self._is_regularized = make_constant_buffer(np.isin(np.arange(axis_count), axes)[:, None])
        if axes:
            wide_sigma = INITIAL_SIGMA * min(math.sqrt(2 / len(axes)), 1)
            sigma = 1 if action_head.max_delay else max(wide_sigma, 1)
            self.to_log_sigma = nn.Parameter(torch.zeros(axis_count, self.encoding_size))
            self.action_model._continuous_distribution.log_sigma.data[0, axes] = math.log(sigma)
            self.to_mixture = _make_zero_layer(
                self.encoding_size, len(MIXTURE_OUTPUTS) * axis_count
            )
            self.to_mixture.bias.data += torch.tensor(INITIAL_MIXTURE_BIASES).repeat_interleave(
                axis_count
            )
        if action_head.mode_count > 1:  # added to the outputs that the modes share
            self.to_modes = _make_zero_layer(
                self.encoding_size, action_head.regularized_output_count
            )
            self.to_modes.bias.data.normal_(0, INITIAL_MODE_SPREAD)

        encoder = self.network_body.observation_encoder
        self._has_goal = isinstance(self.network_body._body_endoder, ConditionalEncoder)
        self._encoding_sizes = [
            encoder.total_enc_size,
            encoder.total_goal_enc_size * self._has_goal,
        ]
        self.observation_encoding_size = sum(self._encoding_sizes)

    @property
    def input_labels(self) -> dict[str, list[str]]:
        """What each row of `from_history` and of `from_persona` reads. Checkpoints store this."""
        head = self.action_head
        personas = [f"persona {name}" for name in head.persona_names if head.has_persona_input]
        return {"from_history": head.history_labels, "from_persona": personas}

    def encode_observations(self, obs: list[torch.Tensor]) -> torch.Tensor:
        """The encoding [batch, observation_encoding_size] of the game's sensors."""
        encoder = self.network_body.observation_encoder
        goals = [encoder.get_goal_encoding(obs)] if self._has_goal else []
        return concat_columns([encoder(obs), *goals])

    def encode_persona(self, conditioning: torch.Tensor) -> torch.Tensor:
        """One-hot rows [batch, personas]. Zeros if none is given, which is the average persona."""
        persona = ConditioningSpec.get_persona(conditioning, keepdims=True)
        return is_zero(persona - self._persona_numbers)

    def forward_body(
        self,
        encoding: torch.Tensor,
        conditioning: torch.Tensor,
        history: torch.Tensor,
        memory: torch.Tensor,
        sequence_length: int = 1,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The last hidden layer [batch, encoding_size], and the LSTM's `memory` after it.

        `encoding` comes from `encode_observations`, and `history` is the action history.
        """
        encoding, goal = split_columns(encoding, self._encoding_sizes)
        body, (first_layer, *layers) = self.network_body, self._get_body_layers()
        hidden = _apply_layer(first_layer, encoding, goal)
        if self.is_conditioned:
            features = self._compute_conditioning_features(conditioning)
            count = len(features)
            scaled_weights = self.from_setting[:count] * self._conditioning_scales[:count]
            inputs, weights = [*features, history], [scaled_weights, self.from_history]
            if self.action_head.has_persona_input:
                inputs.append(self.encode_persona(conditioning))
                weights.append(self.from_persona)
            hidden = hidden + concat_columns(inputs) @ torch.cat(weights)
        for layer in layers:
            hidden = _apply_layer(layer, hidden, goal)
        if body.use_lstm:
            hidden, memory = body.lstm(hidden.reshape(-1, sequence_length, body.h_size), memory)
            hidden = hidden.reshape(-1, self.encoding_size)
        return hidden, memory

    def fold_inputs(self, is_constant: torch.Tensor, encoding: torch.Tensor) -> None:
        """Make the first layer read `encoding` in the columns where `is_constant`, whatever comes.

        Both are [observation_encoding_size]. With a goal and one layer, that layer is a
        hypernetwork, and only the goal's columns are folded.
        """
        layers = self._get_body_layers()
        goal_layers = [layer.hypernet[0] for layer in layers if isinstance(layer, HyperNetwork)]
        masks, values = (part.split(self._encoding_sizes) for part in (is_constant, encoding))
        for layer, mask, value in zip([layers[0], *goal_layers], masks, values, strict=False):
            if isinstance(layer, nn.Linear):
                layer.bias.data += layer.weight.data @ (value * mask)
                layer.weight.data *= ~mask

    def apply_output_layer(self, hidden: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(hidden, *self.get_output_layer())

    def get_output_layer(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The output layers as one weight and bias, in the order of `output_rows`."""
        model = self.action_model
        branches = getattr(model._discrete_distribution, "branches", [])
        weights, biases = [layer.weight for layer in branches], [layer.bias for layer in branches]
        if (gaussian := model._continuous_distribution) is not None:
            to_log_sigma = getattr(self, "to_log_sigma", gaussian.mu.weight) * self._is_regularized
            weights = [gaussian.mu.weight, to_log_sigma, *weights]
            biases = [gaussian.mu.bias, gaussian.log_sigma[0], *biases]
        if self.action_head.regularized_axes:
            weights, biases = [*weights, self.to_mixture.weight], [*biases, self.to_mixture.bias]
        weight, bias, rows = torch.cat(weights), torch.cat(biases), self.action_head.output_rows
        if self.action_head.mode_count == 1:
            return weight[rows], bias[rows]
        row_count = max(rows) + 1  # up to the row of zeros
        return (
            _pad_rows(weight, row_count)[rows] + _pad_rows(self.to_modes.weight, len(rows)),
            _pad_rows(bias, row_count)[rows] + _pad_rows(self.to_modes.bias, len(rows)),
        )

    def _compute_conditioning_features(self, conditioning: torch.Tensor) -> list[torch.Tensor]:
        """Columns [batch, 1] in the order of CONDITIONING_SCALES."""
        # Limits apply in full from the dial's first level, which no linear function can express.
        dial = ConditioningSpec.get_dial(conditioning, keepdims=True)
        features = [dial - DIAL_CENTERS[0], dial.clamp(0, DIAL_CENTERS[1]) - DIAL_CENTERS[1]]
        if handicap := self.action_head.handicap:
            skill = ConditioningSpec.get_skill(conditioning, keepdims=True)
            features += [skill, handicap.compute_delay(skill) * (1 / max(handicap.max_delay, 1))]
        return features

    def _get_body_layers(self) -> list[nn.Module]:
        encoder = self.network_body._body_endoder
        return list(encoder.layers if self._has_goal else encoder.seq_layers)


def _make_zero_layer(input_size: int, output_size: int) -> nn.Linear:
    return linear_layer(input_size, output_size, Initialization.Zero)


def _pad_rows(values: torch.Tensor, row_count: int) -> torch.Tensor:
    return torch.cat([values, values.new_zeros(row_count - len(values), *values.shape[1:])])


def _apply_layer(layer: nn.Module, values: torch.Tensor, goal: torch.Tensor) -> torch.Tensor:
    return layer(values, goal) if isinstance(layer, HyperNetwork) else layer(values)
