"""What a behavior's training takes from its personas' recordings."""

import copy
import hashlib
from functools import reduce
from itertools import zip_longest

import numpy as np
import torch
from mlagents_envs.base_env import ActionSpec, BehaviorSpec
from torch import nn

from abcrl.algorithms.reference_policy import ClonedReference
from abcrl.humans.personas import Persona
from abcrl.humans.quantization import detect_quantization_step
from abcrl.penalties.persona_penalty import PersonaTarget
from abcrl.policy.action_head import ActionHead, ImitationSpec
from abcrl.policy.actor import DIAL_CENTERS, Actor
from abcrl.rollout.buffer import Rollout
from abcrl.specs.action_changes import intersect_action_specs
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.training.demonstration_rollout import build_demonstration_rollout

# The SD of a clone's initial weights on the persona. From 0, it would tell the personas apart by
# their action history instead, and ignore the persona at rest and after a change of persona.
INITIAL_PERSONA_SPREAD = 1.0


class _AbsentCamera(nn.Module):
    """Replaces the encoder of a camera that the recordings lack, which would waste time."""

    def __init__(self, encoding_size: int) -> None:
        super().__init__()
        self._encoding_size = encoding_size

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return torch.zeros(len(frames), self._encoding_size, device=frames.device)


class Imitation:
    """The reference policy sees the scene's sensors that every recording has, which may be none."""

    def __init__(self, personas: list[Persona], spec: BehaviorSpec) -> None:
        self._personas, self._sensors = personas, spec.observation_specs
        self._episodes = episodes = [
            episode for persona in personas for episode in persona.episodes
        ]
        self._is_shared = [
            all(episode.observations[index] is not None for episode in episodes)
            for index in range(len(self._sensors))
        ]
        self.has_observations = any(
            np.ptp(values, axis=0).any()
            for episode in episodes
            for values, is_shared in zip(episode.observations, self._is_shared, strict=True)
            if is_shared
        )
        axes = np.concatenate([episode.continuous for episode in episodes]).T
        recorded = {episode.recorded_actions or spec.action_spec for episode in episodes}
        shared = reduce(intersect_action_specs, recorded)
        # A mask hides a newer action from an older recording's likelihood, but an axis has none.
        sizes = zip_longest(*(actions.discrete_branches for actions in recorded), fillvalue=0)
        cloned = ActionSpec(shared.continuous_size, tuple(map(max, sizes)))
        self.spec = ImitationSpec(
            [persona.name for persona in personas],
            np.array([detect_quantization_step(values) for values in axes]),
            *(None if actions == spec.action_spec else actions for actions in (shared, cloned)),
        )
        self.targets = list(map(_make_target, personas))

    def build_rollout(self, action_head: ActionHead) -> Rollout:
        """All personas' steps, at the dial whose features are 0, so the clone ignores the dial.

        An unshared sensor reads zeros, and an unshared camera has no pixels.
        """
        shapes = [(0, 0, 0) if len(s.shape) == 3 else s.shape for s in self._sensors]
        episodes = [
            episode._replace(
                continuous=episode.continuous.clip(-1, 1),
                observations=[
                    values
                    if is_shared
                    else np.zeros((len(episode.discrete) + 1, *shape), np.float32)
                    for values, is_shared, shape in zip(
                        episode.observations, self._is_shared, shapes, strict=True
                    )
                ],
            )
            for episode in self._episodes
        ]
        rollout = build_demonstration_rollout(episodes, action_head)
        row_counts = [
            sum(len(episode.discrete) + 1 for episode in persona.episodes)
            for persona in self._personas
        ]
        conditioning = ConditioningSpec.make_batch(
            DIAL_CENTERS[0],
            ConditioningSpec.get_skill(rollout.batch.conditioning),
            np.repeat(1 + np.arange(len(row_counts)), row_counts),
        )
        return rollout._replace(batch=rollout.batch._replace(conditioning=conditioning))

    def create_reference(self, actor: Actor, sequence_length: int) -> ClonedReference:
        """An untrained reference policy, copied from the untrained `actor`."""
        reference = ClonedReference(copy.deepcopy(actor), sequence_length)
        if actor.action_head.has_persona_input:
            weights = reference.actor.from_persona.data.normal_(0, INITIAL_PERSONA_SPREAD)
            weights -= weights.mean(dim=0)  # a decision with no persona is then their average
        encoder = reference.actor.network_body.observation_encoder
        for index, sensor in enumerate(self._sensors):
            if len(sensor.shape) == 3 and not self._is_shared[index]:
                encoder.processors[index] = _AbsentCamera(encoder.embedding_sizes[index])
        return reference


def compute_reference_digest(reference: ClonedReference, steps: Rollout) -> str:
    """Identifies the data and the network. A stored reference with the same digest is reused."""
    batch, digest = steps.batch, hashlib.blake2b(digest_size=16)
    layout = {key: value.shape for key, value in reference.actor.state_dict().items()}
    head = reference.actor.action_head
    digest.update(
        repr([layout, head.output_rows, head.max_delay, reference.sequence_length]).encode()
    )
    arrays = (
        batch.conditioning,
        batch.action_history.round(3),
        batch.action_mask,
        batch.sampled,
        batch.discrete,
    )
    for values in (*arrays, *batch.obs):
        digest.update(np.ascontiguousarray(values))
    return digest.hexdigest()


def _make_target(persona: Persona) -> PersonaTarget:
    rewards = np.concatenate([episode.rewards for episode in persona.episodes])
    rate = float(rewards.mean(dtype=np.float64)) if rewards.any() else None
    return PersonaTarget(persona.name, persona.minutes, persona.score, rate)
