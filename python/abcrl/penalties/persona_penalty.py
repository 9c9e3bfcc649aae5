"""The default method with recordings: stay as close to each person as their score allows.

This is Equation 3 of the ABC-RL paper, with the distance from the person as its cost: minimize that
distance, subject to a score of at least V_th. Each persona has its own V_th, the person's score,
and its own Lagrange multiplier on the reward, which applies at dial 1.
"""

from typing import Any, NamedTuple

import numpy as np

from abcrl.metrics.score_statistics import EpisodeResults, ScoreStatistics
from abcrl.penalties.adaptive_weight import compute_adaptive_weight
from abcrl.penalties.advantage_penalty import DISCRIMINATOR_COST, KL_COST, AdvantagePenalty
from abcrl.penalties.dial_selection import select_persona_dial
from abcrl.specs.conditioning import ConditioningSpec

COST_WEIGHTS = {
    KL_COST: 1.0,
    DISCRIMINATOR_COST: 2.0,
}  # per nat and per logit, before `_compute_cost_scales`
LOW_DIAL_SCALE = 0.5  # near dial 0, the costs' scale is this times dial², whatever the multiplier
MULTIPLIER_RANGE = 0.05, 5.0
INTEGRAL_GAIN = 0.25  # the change in log(multiplier) for a score that is off by the tolerance
MIN_TOLERANCE = 0.15  # of the person's score. The tolerance is at least one score's SD
HUMAN_SCORE_FACTOR = 1.17  # the default dial scores this multiple of the people's score
DIAL_COUNTS = (1, 1, 1, 2, 4)  # episodes at each dial level
_MAX_ERROR, _MIN_GATE = 1.5, 0.5


class PersonaTarget(NamedTuple):
    name: str
    minutes: float  # of recordings
    score: float | None  # the mean of the person's whole episodes, if they have rewards
    reward_rate: float | None  # their mean reward per decision


class PersonaPenalty(AdvantagePenalty):
    def __init__(
        self, *args: Any, personas: list[PersonaTarget], has_observations: bool, **kwargs: Any
    ) -> None:
        """`has_observations` is whether the reference policy sees any of the game."""
        super().__init__(*args, **kwargs)
        self.personas, self._has_observations = personas, has_observations
        self.persona_scores = [
            ScoreStatistics(self.feature_extractor.names, self.scores.is_pretrained)
            for _ in personas
        ]
        self._log_multipliers = np.zeros(len(personas))
        self._pending_scores: list[list[float]] = [[] for _ in personas]  # at dial 1 and skill 1
        self.state["unmeasured_dial"] *= 2  # a new policy is the clone, which is dial 1

    def get_human_score(self, index: int) -> float | None:
        """The person's score over the span that the bot's scores cover, if it is known."""
        persona, window = self.personas[index], self.scores.history.window
        if window and persona.reward_rate is not None:
            return persona.reward_rate * window
        return persona.score

    def compute_multipliers(self) -> np.ndarray:
        """The reward's weight [personas] at dial 1: the integral term over Equation 16's gate."""
        gates = np.ones(len(self.personas))
        for index, scores in enumerate(self.persona_scores):
            (*_, V_avg), (*_, error) = scores.compute_scores_by_dial()
            if (V_th := self.get_human_score(index)) is not None and np.isfinite(error):
                gates[index] = compute_adaptive_weight(V_avg, 2, self._get_tolerance(index), V_th)
        multipliers = np.exp(self._log_multipliers) / np.maximum(gates, _MIN_GATE)
        return np.clip(multipliers, *MULTIPLIER_RANGE)

    def get_dial_counts(self) -> tuple[int, ...]:
        return DIAL_COUNTS

    def record_episodes(self, results: EpisodeResults) -> None:
        super().record_episodes(results)
        conditioning = results.conditioning
        is_controlled = (ConditioningSpec.get_level_inputs(conditioning) == 1).all(axis=1)
        indices = _get_persona_indices(conditioning)
        for index in np.unique(indices):
            is_persona, scores = indices == index, self.persona_scores[index]
            scores.set_score_window(self.scores.history.window)
            scores.record_episodes(EpisodeResults(*(column[is_persona] for column in results)))
            self._pending_scores[index] += results.score[is_persona & is_controlled].tolist()

    def update_multipliers(self, policy_loss: float) -> None:
        """Raise the multiplier of a persona that scores under its person, and lower the others."""
        super().update_multipliers(policy_loss)
        for index, scores in enumerate(self._pending_scores):
            if scores and (V_th := self.get_human_score(index)) is not None:
                error = (V_th - np.mean(scores)) / self._get_tolerance(index)
                self._log_multipliers[index] += INTEGRAL_GAIN * np.clip(
                    error, -_MAX_ERROR, _MAX_ERROR
                )
            scores.clear()
        self._log_multipliers = np.clip(self._log_multipliers, *np.log(MULTIPLIER_RANGE))

    def begin_lesson(self) -> None:
        for scores in (self.scores, *self.persona_scores):
            scores.begin_lesson()

    def select_default_dial(self) -> float:
        if not self.has_threshold:
            return self.state["unmeasured_dial"]
        return select_persona_dial(self.scores, self.compute_sigmoid_parameters().V_th)

    def get_stats(self) -> dict[str, float]:
        multipliers = zip(self.personas, self.compute_multipliers(), strict=True)
        return super().get_stats() | {f"reward of {p.name}": value for p, value in multipliers}

    def state_dict(self) -> dict[str, Any]:
        entries = zip(self.personas, self.persona_scores, self._log_multipliers, strict=True)
        return super().state_dict() | {
            "personas": {
                persona.name: {"scores": scores.state_dict(), "log_multiplier": value}
                for persona, scores, value in entries
            }
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        super().load_state_dict(saved)
        for index, persona in enumerate(self.personas):
            if entry := saved.get("personas", {}).get(persona.name):
                self.persona_scores[index].load_state_dict(entry["scores"])
                self._log_multipliers[index] = entry["log_multiplier"]

    def _get_cost_weights(self) -> dict[str, float]:
        return COST_WEIGHTS

    def _compute_cost_scales(self, conditioning: np.ndarray) -> np.ndarray:
        """1 / multiplier at dial 1, falling smoothly to 0 at dial 0."""
        squares = ConditioningSpec.get_dial(conditioning) ** 2
        multipliers = self.compute_multipliers()[_get_persona_indices(conditioning)]
        return squares / (squares * multipliers + (1 - squares) / LOW_DIAL_SCALE)

    def _get_threshold_cap(self) -> float:
        """If the recordings have no rewards, a clone that sees the game stands for its person."""
        if self._has_score_target:
            return np.inf
        targets = [self.get_human_score(index) for index in range(len(self.personas))]
        if None in targets and not self._has_observations:
            return np.inf
        score = np.mean(
            [
                scores.compute_scores_by_dial()[0][-1] if target is None else target
                for target, scores in zip(targets, self.persona_scores, strict=True)
            ]
        )
        return float(score + (HUMAN_SCORE_FACTOR - 1) * abs(score))

    def _get_tolerance(self, index: int) -> float:
        """The h of a persona's Equation 16."""
        scores = self.persona_scores[index]
        return (
            max(scores.compute_std(dial=-1), MIN_TOLERANCE * abs(self.get_human_score(index) or 0))
            or 1.0
        )


def _get_persona_indices(conditioning: np.ndarray) -> np.ndarray:
    return np.maximum(ConditioningSpec.get_persona(conditioning).astype(np.int64) - 1, 0)
