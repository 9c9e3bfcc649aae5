"""Adapters to ML-Agents' reward providers: extrinsic, curiosity, RND and GAIL."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from mlagents.torch_utils import default_device
from mlagents.trainers.buffer import BufferKey, ObservationKeyPrefix
from mlagents.trainers.settings import GAILSettings, RewardSignalSettings, RewardSignalType
from mlagents.trainers.torch_entities.components.reward_providers import (
    BaseRewardProvider,
    GAILRewardProvider,
    create_reward_provider,
)
from mlagents.trainers.torch_entities.components.reward_providers.gail_reward_provider import (
    DiscriminatorNetwork,
)
from mlagents_envs.base_env import BehaviorSpec

from abcrl.rollout.buffer import Rollout

DemonstrationLoader = Callable[[str], Rollout]  # takes a config's `demo_path`


class _BufferField(np.ndarray):
    def to_ndarray(self) -> np.ndarray:
        return np.asarray(self)


class ProviderBatch(dict[Any, np.ndarray]):
    """The steps at `rows`, with the part of `AgentBuffer`'s interface that providers use.

    Continuous actions are those sent to the game, which is what demonstrations record.
    """

    def __init__(self, rollout: Rollout, rows: np.ndarray) -> None:
        batch, self._rollout, self._rows = rollout.batch, rollout, rows
        self.num_experiences = len(rows)
        self[BufferKey.DONE] = batch.done[rollout.next_index[rows]]
        self[BufferKey.MASKS] = np.ones(len(rows), np.float32)
        if batch.continuous.shape[1]:
            self[BufferKey.CONTINUOUS_ACTION] = batch.continuous[rows]
        if batch.discrete.shape[1]:
            self[BufferKey.DISCRETE_ACTION] = batch.discrete[rows]

    def __missing__(self, key: tuple[ObservationKeyPrefix, int]) -> np.ndarray:
        """Gather a sensor's current or next observations on first use."""
        prefix, sensor_index = key
        is_current = prefix is ObservationKeyPrefix.OBSERVATION
        rows = self._rows if is_current else self._rollout.next_index[self._rows]
        obs = self._rollout.batch.obs[sensor_index][rows]
        self[key] = (obs / np.float32(255) if obs.dtype == np.uint8 else obs).view(_BufferField)
        return self[key]


class _DemonstrationBuffer:
    def __init__(self, demonstrations: Rollout) -> None:
        self._demonstrations, self._steps = demonstrations, demonstrations.transition_start_rows
        self._rng = np.random.default_rng(torch.initial_seed())

    def sample_mini_batch(self, batch_size: int, _sequence_length: int) -> ProviderBatch:
        return ProviderBatch(self._demonstrations, self._rng.choice(self._steps, batch_size))


class _GailProvider(GAILRewardProvider):
    """The stock provider without its loader, which pairs observations with the wrong action."""

    name = "GAIL"

    def __init__(self, spec: BehaviorSpec, settings: GAILSettings, demonstrations: Rollout) -> None:
        BaseRewardProvider.__init__(self, spec, settings)
        self._discriminator_network = DiscriminatorNetwork(spec, settings).to(default_device())
        self._demo_buffer = _DemonstrationBuffer(demonstrations)
        parameters = self._discriminator_network.parameters()
        self.optimizer = torch.optim.Adam(parameters, lr=settings.learning_rate)


def build_reward_providers(
    spec: BehaviorSpec,
    reward_signals: dict[RewardSignalType, RewardSignalSettings],
    load_demonstrations: DemonstrationLoader,
) -> dict[str, BaseRewardProvider]:
    """A provider for every entry of `reward_signals`, by the signal's name."""
    return {
        signal_type.value: _GailProvider(spec, settings, load_demonstrations(settings.demo_path))
        if signal_type is RewardSignalType.GAIL
        else create_reward_provider(signal_type, spec, settings)
        for signal_type, settings in reward_signals.items()
    }
