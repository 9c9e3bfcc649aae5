"""One decision, from observations to actions. Acting and export both trace it."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from abcrl.policy.actor import Actor
from abcrl.policy.distribution import ActionOutput, DistributionInputs
from abcrl.policy.skill import DelayLine
from abcrl.policy.tensor_ops import (
    concat_columns,
    is_zero,
    make_constant_buffer,
    replace_non_finite,
    split_columns,
)
from abcrl.specs.conditioning import ConditioningSpec


class PolicyOutput(NamedTuple):
    encoding: torch.Tensor  # the observation encoding that was used, after any delay and lapse
    outputs: torch.Tensor  # of the actor's output layer
    lstm_memory: torch.Tensor  # after the decision
    distribution_parameters: torch.Tensor  # for `ActionHead.sample_actions`


class InferencePolicy(nn.Module):
    """A frozen copy of an actor, with the recurrent state that it needs between decisions.

    A decision calls `advance_shared_state`, `compute_policy_output`, `sample_actions` and
    `update_state`, in that order. The recurrent state has two parts, both zeros at an episode's
    start:

    - `shared_state` does not depend on the actions taken. It has the queue of delayed observation
      encodings, and the state of deterministic inference's random number generator.
    - `state` has the action history, the LSTM's memory, the steps of the current lapse, the
      encoding that a lapse holds, the persona that was drawn, and the aim noise.
    """

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.actor = copy.deepcopy(actor).requires_grad_(False)
        self.action_head = action_head = self.actor.action_head
        self._delay_line = DelayLine(action_head.max_delay, actor.observation_encoding_size)
        self.shared_state_sizes = [self._delay_line.size, action_head.uniform_count]
        has_lapses = bool(action_head.lapse_length)
        self.state_sizes = [
            action_head.history_size * actor.is_conditioned,
            actor.memory_size,
            1 * has_lapses,
            actor.observation_encoding_size * has_lapses,
            int(action_head.has_persona_input),
            actor.action_spec.continuous_size * bool(action_head.handicap),
        ]
        hash_weights = np.random.default_rng(0).normal(0, 10, (actor.observation_encoding_size, 1))
        self._hash_weights = make_constant_buffer(hash_weights)
        self.update_output_layer()

    def update_output_layer(self) -> None:
        """Call this after the actor's weights have changed."""
        self.weight, self.bias = map(nn.Buffer, self.actor.get_output_layer())

    def advance_shared_state(
        self, encoding: torch.Tensor, conditioning: torch.Tensor, shared_state: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The delayed `encoding`, deterministic uniform numbers, and the next `shared_state`."""
        if self.actor.is_conditioned or self.action_head.handicap:
            # Unity's release builds pass on NaN and infinite observations. In the recurrent state,
            # one would last until the episode ends.
            encoding = replace_non_finite(encoding)
        queue, lcg_state = split_columns(shared_state, self.shared_state_sizes)
        uniform, lcg_state = self.action_head.advance_lcg(lcg_state)
        if self.action_head.has_persona_input:
            # All agents have the same `uniform`, so the persona's column, the last, gets a hash of
            # the observation. It is taken before the delay, which starts an episode with zeros.
            uniform, phase = split_columns(uniform, [self.action_head.uniform_count - 1, 1])
            phase = phase + encoding @ self._hash_weights
            uniform = concat_columns([uniform, phase - phase.floor()])
        if (handicap := self.action_head.handicap) and handicap.max_delay:
            delay = handicap.compute_delay(ConditioningSpec.get_skill(conditioning, keepdims=True))
            encoding, queue = self._delay_line(encoding, queue, delay)
        return encoding, uniform, concat_columns([queue, lcg_state])

    def compute_policy_output(
        self,
        encoding: torch.Tensor,
        action_mask: torch.Tensor,
        conditioning: torch.Tensor,
        state: torch.Tensor,
    ) -> PolicyOutput:
        history, memory, lapse_steps, held_encoding, drawn_persona, _ = split_columns(
            state, self.state_sizes
        )
        if self.action_head.has_persona_input:
            persona = ConditioningSpec.get_persona(conditioning, keepdims=True)
            persona = persona + is_zero(persona) * drawn_persona
            conditioning = concat_columns(
                [ConditioningSpec.get_level_inputs(conditioning), persona]
            )
        if self.action_head.lapse_length:
            encoding = encoding + lapse_steps.clamp(0, 1) * (held_encoding - encoding)
        if memory_size := self.actor.memory_size:
            memory = memory.reshape(-1, 1, memory_size)
        hidden, memory = self.actor.forward_body(encoding, conditioning, history, memory)
        if memory_size:
            memory = memory.reshape(-1, memory_size)
        outputs = nn.functional.linear(hidden, self.weight, self.bias)
        parameters = self.action_head.compute_parameters(
            DistributionInputs(outputs, action_mask, history)
        )
        return PolicyOutput(encoding, outputs, memory, parameters)

    def sample_actions(
        self,
        distribution_parameters: torch.Tensor,
        conditioning: torch.Tensor,
        state: torch.Tensor,
        uniform: torch.Tensor,
        is_stochastic: bool,
    ) -> tuple[ActionOutput, ActionOutput, torch.Tensor]:
        """The actions for the game, the intended ones before noise, and the next aim noise."""
        aim_noise = split_columns(state, self.state_sizes)[-1]
        skill = ConditioningSpec.get_skill(conditioning, keepdims=True)
        intended = self.action_head.sample_actions(distribution_parameters, uniform, is_stochastic)
        continuous, aim_noise = self.action_head.apply_action_noise(
            intended.continuous, aim_noise, skill, uniform
        )
        return intended._replace(continuous=continuous), intended, aim_noise

    def update_state(
        self,
        state: torch.Tensor,
        output: PolicyOutput,
        intended: ActionOutput,
        aim_noise: torch.Tensor,
        conditioning: torch.Tensor,
        uniform: torch.Tensor,
    ) -> torch.Tensor:
        """The `state` after the decision."""
        history, _, lapse_steps, _, drawn_persona, _ = split_columns(state, self.state_sizes)
        action_head = self.action_head
        if self.actor.is_conditioned:
            history = action_head.update_history(history, intended)
        skill = ConditioningSpec.get_skill(conditioning, keepdims=True)
        lapse_steps = action_head.update_lapse_steps(lapse_steps, skill, uniform)
        lapse_state = [lapse_steps, output.encoding] if action_head.lapse_length else []
        if action_head.has_persona_input:
            new_persona = self._draw_persona(uniform)
            drawn_persona = drawn_persona + is_zero(drawn_persona) * new_persona
        return concat_columns([history, output.lstm_memory, *lapse_state, drawn_persona, aim_noise])

    def _draw_persona(self, uniform: torch.Tensor) -> torch.Tensor:
        """A persona's number [batch, 1], used from the second decision if the game gives none."""
        count = len(self.action_head.persona_names)
        return (self.action_head.get_persona_uniform(uniform) * count).floor().clamp(
            0, count - 1
        ) + 1
