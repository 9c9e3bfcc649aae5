"""Value estimates for one agent alone, or for a group (MA-POCA, Cohen et al., 2022)."""

import itertools
from typing import Any

import numpy as np
import torch
from mlagents.trainers.poca.optimizer_torch import TorchPOCAOptimizer
from mlagents.trainers.settings import NetworkSettings
from mlagents.trainers.torch_entities.agent_action import AgentAction
from mlagents.trainers.torch_entities.networks import MultiAgentNetworkBody, ValueNetwork
from mlagents_envs.base_env import BehaviorSpec, ObservationSpec
from torch import nn

from abcrl.algorithms.actor_forward import recompute_hidden
from abcrl.policy.actor import Actor
from abcrl.policy.image_encoding import normalize_image
from abcrl.policy.networks import gather_rows, prepare_network, to_tensor
from abcrl.rollout.buffer import Rollout
from abcrl.rollout.groupmates import find_groupmates
from abcrl.rollout.step_batch import StepBatch
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.specs.sensors import TURN_SENSOR


class Critic:
    """Estimates values from one agent's observations.

    Estimates are [kinds, rows, heads]. The first kind is the state value, and the last is the
    baseline that advantages are measured from. In this class they are the same.

    The critic of a conditioned actor has an extra sensor: the conditioning and the action history.
    Its observations are never delayed, whatever the actor's skill.
    """

    loss_weights: tuple[float, ...] = (0.5,)  # one per kind of estimate

    def __init__(
        self, actor: Actor, spec: BehaviorSpec, settings: NetworkSettings, head_names: list[str]
    ) -> None:
        self._is_conditioned, sensors = actor.is_conditioned, list(spec.observation_specs)
        self._actor = actor
        if self._is_conditioned:
            size = len(get_critic_input_labels(actor))
            sensors.append(TURN_SENSOR._replace(shape=(size,), name="self"))
        self.network = prepare_network(self._build_network(head_names, sensors, settings, spec))
        if self._is_conditioned:
            _zero_last_sensor_weights(self.network.network_body)
        self.memory_size: int = self.network.memory_size * len(self.loss_weights)

    def find_groupmates(self, batch: StepBatch) -> np.ndarray:
        return np.empty((len(batch.agent), 0), np.int64)

    def estimate_values(
        self, rollout: Rollout, groupmates: np.ndarray, rows: np.ndarray, memory: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Estimates for `rows` [sequences, length], and the memory [1, sequences, size] after."""
        obs = self._gather_observations(rollout.batch, rows.ravel())
        hidden, memory = self.network.network_body(obs, None, memory, rows.shape[1])
        return self.apply_value_heads(hidden)[None], memory

    def get_value_heads(self) -> list[nn.Linear]:
        return list(self.network.value_heads.value_heads.values())

    def apply_value_heads(self, encoding: torch.Tensor) -> torch.Tensor:
        weight = torch.cat([head.weight for head in self.get_value_heads()])
        return nn.functional.linear(
            encoding, weight, torch.cat([head.bias for head in self.get_value_heads()])
        )

    def _build_network(
        self,
        head_names: list[str],
        sensors: list[ObservationSpec],
        settings: NetworkSettings,
        spec: BehaviorSpec,
    ) -> ValueNetwork:
        return ValueNetwork(head_names, sensors, settings)

    def _gather_observations(self, batch: StepBatch, rows: np.ndarray) -> list[torch.Tensor]:
        obs = gather_rows(batch.obs, rows)
        if self._is_conditioned:
            level_inputs = ConditioningSpec.get_level_inputs(batch.conditioning)
            inputs = gather_rows([level_inputs, batch.action_history], rows)
            if self._actor.action_head.has_persona_input:
                inputs.append(self._actor.encode_persona(to_tensor(batch.conditioning[rows])))
            obs.append(torch.cat(inputs, 1))
        return obs


class SharedCritic(Critic):
    """Value heads on the actor's body."""

    def __init__(self, actor: Actor, *_: object) -> None:
        self.network, self.memory_size = actor, actor.memory_size

    def estimate_values(
        self, rollout: Rollout, groupmates: np.ndarray, rows: np.ndarray, memory: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        hidden, memory = recompute_hidden(self.network, rollout, rows, memory)
        return self.apply_value_heads(hidden)[None], memory


class GroupCritic(Critic):
    """Estimates the group's value, and a counterfactual baseline given the groupmates' actions."""

    loss_weights = (0.5, 0.25)

    def _build_network(
        self,
        head_names: list[str],
        sensors: list[ObservationSpec],
        settings: NetworkSettings,
        spec: BehaviorSpec,
    ) -> ValueNetwork:
        return TorchPOCAOptimizer.POCAValueNetwork(head_names, sensors, settings, spec.action_spec)

    def find_groupmates(self, batch: StepBatch) -> np.ndarray:
        return find_groupmates(batch)

    def estimate_values(
        self, rollout: Rollout, groupmates: np.ndarray, rows: np.ndarray, memory: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        batch = rollout.batch
        agent_obs = self._gather_observations(batch, rows.ravel())
        groupmate_obs, groupmate_actions = [], []
        for groupmate in groupmates[rows.ravel()].T:
            obs = self._gather_observations(batch, groupmate)
            obs[0] = normalize_image(obs[0])
            obs[0][to_tensor(groupmate < 0)] = torch.nan  # ML-Agents' marker for an absent agent
            groupmate_obs.append(obs)
            sampled, discrete = gather_rows([batch.sampled, batch.discrete], groupmate)
            groupmate_actions.append(AgentAction(sampled, list(discrete.long().T)))
        body, length = self.network.network_body, rows.shape[1]
        half = self.memory_size // 2
        state, state_memory = body([agent_obs, *groupmate_obs], [], [], memory[..., :half], length)
        baseline, baseline_memory = body(
            [agent_obs], groupmate_obs, groupmate_actions, memory[..., half:], length
        )
        estimates = torch.stack([self.apply_value_heads(state), self.apply_value_heads(baseline)])
        return estimates, torch.cat([state_memory, baseline_memory], dim=-1)


def get_critic_input_labels(actor: Actor) -> list[str]:
    """The labels of the columns of a critic's extra sensor; none if it has no such sensor."""
    level_inputs = ConditioningSpec.NAMES[: ConditioningSpec.LEVEL_INPUT_COUNT]
    labels = [*level_inputs, *itertools.chain(*actor.input_labels.values())]
    return labels * actor.is_conditioned


def _zero_last_sensor_weights(body: Any) -> None:
    """Zero the initial weights on the extra sensor: random ones would bias the value of turns."""
    body.observation_encoder.processors[-1] = nn.Identity()
    if isinstance(body, MultiAgentNetworkBody):
        encoders = [body.obs_encoder.self_ent_encoder, body.obs_action_encoder.self_ent_encoder]
    else:
        encoders = [body._body_endoder]
    *earlier_sizes, size = body.observation_encoder.embedding_sizes
    for encoder in filter(None, [*encoders, body.observation_encoder.x_self_encoder]):
        layer = next(encoder.children())[0]
        if isinstance(layer, nn.Linear):  # and not a goal's hypernetwork
            layer.weight.data[:, sum(earlier_sizes) : sum(earlier_sizes) + size] = 0
            layer.weight.data *= (layer.in_features / max(layer.in_features - size, 1)) ** 0.5
