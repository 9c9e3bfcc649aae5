"""The handicaps that the skill controls: observation delay, aim noise and attention lapses."""

import math
from typing import TypeVar

import torch
from torch import nn

from abcrl.config.human_like import Skill
from abcrl.policy.tensor_ops import BlockSelector, is_zero

AIM_NOISE_SECONDS = 0.3  # the correlation time of the aim noise
LAPSE_SECONDS = 1.0
# With `lapses: auto`, the share of time in a lapse at skill 0 follows the range of `reaction_ms`.
_LAPSE_SHARE_PER_REACTION_SECOND, _MAX_LAPSE_SHARE = 0.5, 0.4
Level = TypeVar("Level", torch.Tensor, float)


def interpolate_by_skill(endpoints: list[float], skill: Level) -> Level:
    """Interpolate linearly between `endpoints`, which are [at skill 1, at skill 0]."""
    return skill * (endpoints[0] - endpoints[1]) + endpoints[1]


class SkillHandicap(nn.Module):
    """The handicaps of the `skill` settings, as functions of a skill [batch, 1] from 0 to 1."""

    def __init__(self, skill: Skill, decisions_per_second: float) -> None:
        super().__init__()
        self._delays = [ms / 1000 * decisions_per_second - 1e-3 for ms in skill.reaction_ms]
        self.max_delay = math.ceil(self._delays[1])
        self._aim_errors = skill.aim_error
        self._aim_noise_decay = math.exp(-1 / decisions_per_second / AIM_NOISE_SECONDS)
        reaction_range = (skill.reaction_ms[1] - skill.reaction_ms[0]) / 1000
        default_share = min(_LAPSE_SHARE_PER_REACTION_SECOND * reaction_range, _MAX_LAPSE_SHARE)
        share = default_share if skill.lapses is None else skill.lapses
        self.lapse_length = math.ceil(LAPSE_SECONDS * decisions_per_second) if share else 0
        self._lapse_probabilities = [0, share / (1 - share) / max(self.lapse_length, 1)]

    def compute_delay(self, skill: torch.Tensor) -> torch.Tensor:
        """The delay in decisions, rounded up so that no reaction is faster than `reaction_ms`."""
        return interpolate_by_skill(self._delays, skill).ceil()

    def get_delay_steps(self, skill: float) -> int:
        return int(self.compute_delay(torch.tensor(skill)))

    def update_lapse_steps(
        self, lapse_steps: torch.Tensor, skill: torch.Tensor, uniform: torch.Tensor
    ) -> torch.Tensor:
        """The next `lapse_steps`: the decisions since the current lapse began, or 0 outside one.

        During a lapse the policy keeps acting on the last observation from before it.
        """
        probability = interpolate_by_skill(self._lapse_probabilities, skill)
        starts = (uniform + lapse_steps < probability).float()
        half_length = self.lapse_length / 2
        continues = is_zero(lapse_steps - half_length, half_length - 0.5)
        return starts + continues * (lapse_steps + 1)

    def add_aim_noise(
        self,
        continuous: torch.Tensor,
        aim_noise: torch.Tensor,
        skill: torch.Tensor,
        uniform: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The noisy `continuous` actions, and the next `aim_noise`, an AR(1) process with SD 1.

        The error is proportional to the action. It is autocorrelated, because independent noise at
        every decision would look like shaking.
        """
        decay = self._aim_noise_decay
        aim_noise = aim_noise * decay + (uniform - 0.5) * math.sqrt(12 * (1 - decay**2))
        gain = (aim_noise * interpolate_by_skill(self._aim_errors, skill) + 1).relu()
        return continuous * gain, aim_noise


class DelayLine(nn.Module):
    """A queue [batch, size] of observation encodings, newest first. It starts as zeros."""

    def __init__(self, max_delay: int, encoding_size: int) -> None:
        super().__init__()
        self.size = max_delay * encoding_size
        self._select_age = BlockSelector(max_delay + 1, encoding_size)

    def forward(
        self, encoding: torch.Tensor, queue: torch.Tensor, delay: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The encoding of `delay` [batch, 1] decisions ago, and the queue with `encoding` added."""
        queue = torch.cat([encoding, queue], dim=1)
        return self._select_age(queue, delay), queue[:, : self.size]
