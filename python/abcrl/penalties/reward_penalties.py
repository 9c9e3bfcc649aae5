"""The ABC-RL paper's methods, which train on the reward r - Λ·C."""

from typing import Any

import numpy as np

from abcrl.metrics.bands import compute_statistical_penalty
from abcrl.metrics.score_statistics import EpisodeResults
from abcrl.penalties.adaptive_weight import compute_adaptive_weight, convert_weight_to_dial
from abcrl.penalties.penalty_method import PenaltyMethod, SigmoidParameters
from abcrl.specs.conditioning import ConditioningSpec


class RewardPenalty(PenaltyMethod):
    """Computes the penalty Λ·C. Subclasses define Λ in `compute_weight`."""

    @property
    def has_threshold(self) -> bool:
        scores = self.scores
        if scores.recent_mean_score is None:
            return False
        if self.settings.V_th is not None:
            # V_th is an episode's score, so windows count only once episodes evidently never end.
            return not scores.history.window or scores.history.count >= 3 * scores.k
        # The best score so far estimates V_max only after the score has risen significantly.
        noise = max(scores.compute_std(), 4 * scores.compute_mean_and_error()[1])
        has_improved = self.estimate_unpenalized_score()[1] > noise
        return bool(self.baseline or self.is_self_play or has_improved)

    def select_default_dial(self) -> float:
        lambda_max = self.compute_sigmoid_parameters().lambda_max
        return float(convert_weight_to_dial(self.compute_weight(), lambda_max))

    def compute_step_penalty(self, feature_values: np.ndarray, dial: np.ndarray) -> np.ndarray:
        """Λ·C [rows], with C by Equation 20, for `feature_values` [rows, features]."""
        features, names = self.feature_extractor.features, self.feature_extractor.names
        coefficients = [
            features[name].weight * (name in self.requested_cost_names) for name in names
        ]
        return self._compute_row_weights(dial) * (feature_values @ coefficients)

    def compute_episode_penalty(self, results: EpisodeResults) -> np.ndarray:
        """Λ times the statistical penalty of the features that have a band: [episodes]."""
        if not self.bands:
            return np.zeros(len(results.score))
        values = self.feature_extractor.summarise_episodes(results.feature_totals, self.per)
        values = values[:, [self.feature_extractor.names.index(name) for name in self.bands]]
        weights = self._compute_row_weights(ConditioningSpec.get_dial(results.conditioning))
        return weights * compute_statistical_penalty(values, [*self.bands.values()])

    def _measure_unpenalized_score(self) -> float:
        """No episode is unpenalized, so the best mean score so far approximates V_max."""
        best = self.scores.history.best
        return (
            self.scores.compute_mean_and_error()[0] if best is None or self.is_self_play else best
        )

    def _compute_row_weights(self, dial: np.ndarray) -> np.ndarray:
        return self.compute_weight() * (dial**2 if self.samples_dial else np.ones_like(dial))


class NoPenalty(RewardPenalty):
    """`method: none`: Λ = 0, so costs are only measured."""

    def compute_weight(self) -> float:
        return 0.0


class ConstantPenalty(RewardPenalty):
    """The paper's Const: Λ = W, which defaults to 1."""

    def compute_weight(self) -> float:
        return 1.0 if self.settings.W is None else self.settings.W

    def compute_sigmoid_parameters(self) -> SigmoidParameters:
        return super().compute_sigmoid_parameters()._replace(W=self.compute_weight())


class AbcPenalty(RewardPenalty):
    """ABC-RL, Algorithm 1: Λ follows Equation 16."""

    def compute_weight(self) -> float:
        W, h, V_th, *_ = self.compute_sigmoid_parameters()
        V_avg = self.scores.recent_mean_score or 0.0
        return float(compute_adaptive_weight(V_avg, W, h, V_th)) if self.has_threshold else 0.0

    def _is_dial_sampled(self, has_component: bool) -> bool:
        return has_component


class AbCpoPenalty(RewardPenalty):
    """AB-CPO, Algorithm 2: Λ is the reciprocal of a Lagrange multiplier λ on the score."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.state["lambda"] = self.settings.lambda_0
        self._has_new_episode = False

    def compute_weight(self) -> float:
        """Equation 14, with the denominator clipped below at δ."""
        if not self.has_threshold:
            return 0.0
        return 1 / max(self.settings.delta, self._compute_next_multiplier())

    def compute_sigmoid_parameters(self) -> SigmoidParameters:
        max_weight = 1 / self.settings.delta
        return super().compute_sigmoid_parameters()._replace(W=max_weight, lambda_max=max_weight)

    def record_episodes(self, results: EpisodeResults) -> None:
        super().record_episodes(results)
        self._has_new_episode = True

    def update_multipliers(self, policy_loss: float) -> None:
        """Update λ if an episode has ended and |`policy_loss`| is below `stable_loss`."""
        is_stable = abs(policy_loss) < self.settings.stable_loss
        if self.has_threshold and self._has_new_episode and is_stable:
            self.state["lambda"] = max(0.0, self._compute_next_multiplier())
        self._has_new_episode = False

    def get_stats(self) -> dict[str, float]:
        return super().get_stats() | {"Lagrange multiplier": self.state["lambda"]}

    def _compute_next_multiplier(self) -> float:
        """λ + μ·(V_th - V_avg)."""
        shortfall = self.compute_sigmoid_parameters().V_th - (self.scores.recent_mean_score or 0.0)
        return self.state["lambda"] + self.settings.mu * shortfall
