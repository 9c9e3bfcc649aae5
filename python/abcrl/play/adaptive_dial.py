"""Equation 16 at run time, as the Unity component applies it."""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from abcrl.metrics.episode_returns import EpisodeTracker, MovingAverage
from abcrl.onnx_models.card import Card
from abcrl.onnx_models.conditioning_input import compute_skill_share
from abcrl.penalties.adaptive_weight import compute_adaptive_weight, convert_weight_to_dial
from abcrl.play.policy import PolicyInput
from abcrl.specs.agent_state import grow_to_fit
from abcrl.specs.conditioning import ConditioningSpec


def compute_score_offset(card: Card, score: float, skill: float, persona: int) -> float:
    """`score` minus the mean that `card` expects of `skill` and the persona number `persona`.

    It is rescaled to the SD of a score at the highest skill, pooled over personas. So V_th and h
    are relative to the persona's own score, and a lower skill does not lower the dial.
    """
    expected_score, scale = card.own_score, 1.0
    if card.skills:
        levels, scores, stds = np.array(
            [(point.skill, point.own_score, point.spread) for point in card.skills]
        ).T
        expected_score, std = np.interp(skill, levels, scores), np.interp(skill, levels, stds)
        scale = stds[-1] / std if std and stds[-1] else 1.0
    if persona and card.has_persona_input:
        scores, stds = np.array([(entry.own_score, entry.spread) for entry in card.personas]).T
        expected_score += compute_skill_share(card, skill) * (scores[persona - 1] - scores.mean())
        scale *= np.sqrt(np.mean(stds**2)) / stds[persona - 1] if stds.all() else 1.0
    return float((score - expected_score) * scale)


class AdaptiveDialController:
    """Sets each agent's dial at run time: its Λ follows V_avg, the mean of its last k scores.

    A card's `score_window` continues across the ends of episodes. Each score is standardised for
    the skill and the persona of its last decision.
    """

    def __init__(self, card: Card) -> None:
        self._card = card
        self._max_skill_score = card.skills[-1].own_score if card.skills else card.own_score
        self._tracker = EpisodeTracker(card.score_window)
        # Offsets from the card's score, by slot. A new agent starts with k offsets of zero.
        self._recent_offsets: dict[int, MovingAverage] = defaultdict(
            lambda: MovingAverage(card.episodes, [0.0] * card.episodes)
        )
        # [slots]
        self._mean_offsets, self._skills = np.zeros(0), np.zeros(0)
        self._personas = np.zeros(0, np.int64)

    def compute_dial(
        self,
        policy_input: PolicyInput,
        skill: ArrayLike = ConditioningSpec.MAX_SKILL,
        persona: ArrayLike = ConditioningSpec.ANY_PERSONA,
    ) -> np.ndarray:
        """The dial [agents] for this decision. Call it exactly once for each decision.

        `skill` and the persona number `persona` are this decision's, as scalars or [agents].
        """
        card, agent = self._card, policy_input.agent
        if agent.max() >= len(self._mean_offsets):
            self._tracker.add_slots(agent)
            self._mean_offsets, self._skills, self._personas = (
                grow_to_fit(values, agent)
                for values in (self._mean_offsets, self._skills, self._personas)
            )
        has_decided = self._tracker.lengths[agent] > 0
        slots, rewards = agent[has_decided], policy_input.reward[has_decided]
        done = policy_input.episode_start[has_decided] & (not card.score_window)
        completed = self._tracker.record_rewards(slots, done, rewards, np.zeros(len(slots)))
        for slot, score in zip(slots[completed.rows], completed.individual_return, strict=True):
            offsets = self._recent_offsets[slot]
            offsets.add_scores(
                [compute_score_offset(card, score, self._skills[slot], self._personas[slot])]
            )
            self._mean_offsets[slot] = offsets.mean
        self._tracker.record_decisions(agent)
        self._skills[agent], self._personas[agent] = skill, persona
        V_avg = self._max_skill_score + self._mean_offsets[agent]
        weight = compute_adaptive_weight(V_avg, card.W, card.h, card.V_th)
        return convert_weight_to_dial(weight, card.lambda_max)
