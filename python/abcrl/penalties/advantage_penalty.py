"""The default method (`W: auto`), which penalizes the advantage instead of the reward.

Every cost has a value head. Its advantage is subtracted from the reward's, which is normalized to
a standard deviation of 1, so the weights do not depend on the game's reward units. Episodes are
sampled at every dial level, and costs are weighted by dial². Episodes at dial 0 are unpenalized,
so they measure V_max throughout the run. docs/method.md gives the objective.
"""

from typing import Any

import numpy as np

from abcrl.metrics.metric_specs import build_metric_specs
from abcrl.metrics.score_statistics import EpisodeResults
from abcrl.penalties.adaptive_weight import compute_adaptive_weight
from abcrl.penalties.advantages import normalize_by_level, subtract_cost_advantages
from abcrl.penalties.cost_scales import CostScales
from abcrl.penalties.dial_selection import select_dial
from abcrl.penalties.lagrangian import Constraint, PiLagrangian
from abcrl.penalties.penalty_method import PenaltyMethod, SigmoidParameters
from abcrl.specs.conditioning import ConditioningSpec

# Costs that the learner computes from the policy and the discriminator; the others are features.
# The values are their names in checkpoints and TensorBoard tags.
KL_COST, DISCRIMINATOR_COST = "divergence", "judge"
REFERENCE_LEVEL = 2  # the index of dial 0.5, whose mean score is the V_avg of Equation 16
REFERENCE_DIAL = ConditioningSpec.LEVELS[REFERENCE_LEVEL]

# Weights at dial 1: per nat, per reversal, and per excess circle of net turn.
COST_WEIGHTS = {KL_COST: 0.16, "shaking": 0.6, "spinning": 3.0}
# The divergence is a sum over actions. Beyond this many, they share the weight of this many.
MAX_KL_ACTION_COUNT = 6
# Episodes at each dial level once the score has risen, and further ones around the default dial.
# Dial 0 has more than the others because V_th is derived from its score.
BASE_COUNTS, FOCUS_COUNT = (2, 1, 1, 1, 1), 4
# A new policy's costs rise from 0 over this share of the run, or this many steps if that is fewer.
# At full weight, they would teach it to stay at rest before it has found any reward.
WARMUP_SHARE, MAX_WARMUP_STEPS = 0.4, 500_000
GATE_WIDTH = 0.12  # h, as a fraction of the score that training gained
LIMIT_MARGIN = 0.3  # a feature oscillates around its target, which is this fraction below the limit
_REWARD_STD_STEP_SIZE = 0.2


class AdvantagePenalty(PenaltyMethod):
    """The costs' order is `feature_cost_names` (constrained ones first), `policy_cost_names`."""

    default_keep = 0.93

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        settings, features = self.settings, self.feature_extractor.features
        weights = dict(self._get_cost_weights())
        regularized = [
            control.name for control in self.feature_extractor.controls if not control.free
        ]
        reversals = [name for key in regularized if (name := f"reversals_{key}") in features]
        weights |= dict.fromkeys(reversals, weights.get("shaking", 0))
        fixed_costs = [
            name for name in (*self.requested_cost_names, *reversals) if weights.get(name)
        ]

        key_features = [f"{kind}_{key}" for key in regularized for kind in ("presses", "held")]
        limited_features = [
            name for name in key_features if name in features and features[name].limit
        ]
        constrained = list(dict.fromkeys([*limited_features, *settings.costs, *self.bands]))
        self._lagrangian = PiLagrangian(
            constrained, [features[name].initial_multiplier for name in constrained]
        )
        self._constrained_columns = [
            self.feature_extractor.names.index(n) for n in self._lagrangian.names
        ]
        self.feature_cost_names = [*self._lagrangian.names, *fixed_costs]
        self.policy_cost_names = [
            name for name in (KL_COST, DISCRIMINATOR_COST) if regularized and name in weights
        ]
        self._cost_scales = CostScales(self._lagrangian.names)
        self._fixed_weights = np.array([weights[n] for n in fixed_costs + self.policy_cost_names])
        self._warmup_factor = 1.0
        self.state["reward_spread"] = 0.0  # moving average of the reward advantage's std
        # A pretrained policy keeps its behavior (dial 0) until every dial level has scores.
        self.state["unmeasured_dial"] = 0.0 if self.scores.is_pretrained else float(REFERENCE_DIAL)

    def penalize_advantages(
        self,
        reward_advantages: np.ndarray,
        cost_advantages: np.ndarray,
        conditioning: np.ndarray,
        cost_action_mask: np.ndarray,
    ) -> np.ndarray:
        """Subtract the weighted `cost_advantages` [steps, costs] from `reward_advantages`.

        `reward_advantages` [steps, 1] is already normalized, and `cost_action_mask` comes from
        `build_cost_action_mask`.
        """
        weights = self.compute_cost_weights(conditioning)
        advantages = subtract_cost_advantages(
            reward_advantages, cost_advantages * weights, cost_action_mask
        )
        return normalize_by_level(advantages, conditioning)

    def build_cost_action_mask(
        self, action_indices: list[int], regularized_action_count: int
    ) -> np.ndarray:
        """[costs, actions]: 1 where the action is penalized for the cost.

        `action_indices` index the continuous actions and then the branches. Its first
        `regularized_action_count` entries have a prior, and only they incur the policy costs.
        """
        feature_mask = self.feature_extractor.get_cost_action_mask(self.feature_cost_names)[
            :, action_indices
        ]
        policy_mask = np.zeros((len(self.policy_cost_names), len(action_indices)))
        policy_mask[:, :regularized_action_count] = 1
        return np.vstack([feature_mask, policy_mask])

    def compute_cost_weights(self, conditioning: np.ndarray) -> np.ndarray:
        """The weights [rows, costs] per unit of cost, relative to a reward advantage of std 1."""
        cells = ConditioningSpec.get_table_index(conditioning)
        constrained = self._compute_constraint_weights()[cells]
        fixed = self._compute_cost_scales(conditioning)[:, None] * self._fixed_weights
        return np.hstack([constrained, fixed])

    def compute_gate(self) -> float:
        """Equation 16 as a factor in (0, 2) on the costs' weights; 1 until scores are measured."""
        if not self.has_threshold:
            return 1.0
        _, h, V_th, *_ = self.compute_sigmoid_parameters()
        V_avg = self.scores.compute_scores_by_dial()[0][REFERENCE_LEVEL]
        return float(compute_adaptive_weight(V_avg, 2, h, V_th))

    def compute_weight(self) -> float:
        """Λ in reward units, for reporting. The loss uses `compute_cost_weights`."""
        return self.compute_sigmoid_parameters().W * self.compute_gate() / 2

    def compute_sigmoid_parameters(self) -> SigmoidParameters:
        """W is the maximum penalty per reversal, in reward units. The loss uses only h and V_th."""
        base, settings = super().compute_sigmoid_parameters(), self.settings
        weights, gain = COST_WEIGHTS, self.estimate_unpenalized_score()[1]
        W = 2 * weights["shaking"] * self.state["reward_spread"]
        alpha = weights["spinning"] / weights["shaking"] if settings.alpha is None else base.alpha
        h = settings.h or GATE_WIDTH * gain or 1.0
        return SigmoidParameters(W, h, min(base.V_th, self._get_threshold_cap()), alpha, W or 1.0)

    @property
    def has_threshold(self) -> bool:
        return bool(np.isfinite(self.scores.compute_scores_by_dial()[1]).all())

    @property
    def has_score_improved(self) -> bool:
        """Whether there is a learnt score to protect: it rose, or began trained and did not fall.

        True in self-play, with a baseline, or if the initial score was not measured.
        """
        scores = self.scores
        if self.is_self_play or self.baseline or not scores.estimate_initial_score().is_measured:
            return True
        return not scores.has_score_fallen if scores.initial.is_trained else scores.has_score_risen

    def select_default_dial(self) -> float:
        if not self.has_threshold:
            return self.state["unmeasured_dial"]
        # Constraints do not apply at dial 0. Without a score gain, every dial would seem free.
        min_dial = ConditioningSpec.LEVELS[1] if self._constrained_columns else 0
        max_dial = 1 if self.has_score_improved else REFERENCE_DIAL
        is_threshold_given = bool(self.baseline) or self.settings.V_th is not None
        metrics = build_metric_specs(self.feature_extractor)
        are_metrics_measured = self.scores.unmeasured_features.isdisjoint(
            m.feature for m in metrics
        )
        return select_dial(
            self.scores,
            self.feature_extractor,
            self.compute_sigmoid_parameters().V_th,
            dial_range=(min_dial, max_dial),
            is_threshold_relative=not is_threshold_given and np.isinf(self._get_threshold_cap()),
            stops_at_human_thresholds=are_metrics_measured,
        )

    def get_dial_counts(self) -> tuple[int, ...]:
        """Once the score has risen, the two levels around the default dial get more episodes."""
        has_risen = self.has_threshold and self.has_score_improved and self.scores.has_score_risen
        if not has_risen:
            return super().get_dial_counts()
        shares = ConditioningSpec.compute_level_weights(self.select_default_dial())
        return tuple((BASE_COUNTS + np.rint(FOCUS_COUNT * shares).astype(int)).tolist())

    def get_constraints(self) -> dict[str, Constraint]:
        """The constraint on every feature that has a limit or a band, by the feature's name."""
        unpenalized_totals = self.scores.interpolate_feature_totals(0).sum(axis=0)
        decision_count = unpenalized_totals[self.feature_extractor.names.index("time_spent")]
        constraints = {}
        for name, column in zip(self._lagrangian.names, self._constrained_columns, strict=True):
            cost = self.feature_extractor.features[name]
            if band := self.bands.get(name):
                is_episodic = cost.is_episode_total or bool(self.per)
                constraints[name] = Constraint(band.low, band.high, band.sd / 2, is_episodic)
            elif cost.limit or (decision_count and name not in self.scores.unmeasured_features):
                limit = cost.limit or cost.compute_default_limit(
                    unpenalized_totals[column] / decision_count, self.settings.decision_rate
                )
                constraints[name] = Constraint(-np.inf, limit, LIMIT_MARGIN * abs(limit))
            else:
                constraints[name] = Constraint(-np.inf, np.inf, 1)
        return constraints

    def record_progress(self, step: int, max_steps: int) -> None:
        if not self.scores.is_pretrained:
            self._warmup_factor = min(step / min(WARMUP_SHARE * max_steps, MAX_WARMUP_STEPS), 1)

    def record_reward_std(self, reward_std: float) -> None:
        """Track the std of the reward's advantage, which converts weights to reward units."""
        change = reward_std - self.state["reward_spread"]
        self.state["reward_spread"] += _REWARD_STD_STEP_SIZE * change

    def update_cost_scales(self, costs: np.ndarray, discounts: np.ndarray) -> None:
        """`costs` and `discounts` [steps, costs] are those that the value heads train on."""
        count = len(self._constrained_columns)
        self._cost_scales.update_scales(costs[:, :count], discounts[:, :count])

    def record_decisions(self, feature_values: np.ndarray, conditioning: np.ndarray) -> None:
        """Add `feature_values` [rows, features] to the next multiplier update."""
        if self._constrained_columns:
            values = feature_values[:, self._constrained_columns]
            self._lagrangian.record_features(values, conditioning, is_episodic=False)

    def record_episodes(self, results: EpisodeResults) -> None:
        super().record_episodes(results)
        values = self.feature_extractor.summarise_episodes(results.feature_totals, self.per)
        self._lagrangian.record_features(
            values[:, self._constrained_columns], results.conditioning, is_episodic=True
        )

    def update_multipliers(self, policy_loss: float) -> None:
        if self._constrained_columns:
            self._lagrangian.update_multipliers(list(self.get_constraints().values()))

    def get_stats(self) -> dict[str, float]:
        """A cost's weight is in reward per unit of cost, at the reference dial and top skill."""
        weights = self.compute_cost_weights(ConditioningSpec.make_batch(REFERENCE_DIAL))[0]
        names = [*self.feature_cost_names, *self.policy_cost_names]
        stats = dict(zip(names, weights * self.state["reward_spread"], strict=True))
        if self.scores.recent_mean_score is not None:
            stats["V_avg"] = self.scores.compute_scores_by_dial()[0][REFERENCE_LEVEL]
        stats |= {"gate": self.compute_gate(), "dial": self.select_default_dial()}
        return super().get_stats() | stats

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {
            "multipliers": self._lagrangian.state_dict(),
            "cost_scales": self._cost_scales.state_dict(),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        super().load_state_dict(saved)
        self._lagrangian.load_state_dict(saved.get("multipliers", {}))
        self._cost_scales.load_state_dict(saved.get("cost_scales", {}))

    def _get_cost_weights(self) -> dict[str, float]:
        weights, controls = dict(COST_WEIGHTS), self.feature_extractor.controls
        action_count = sum(len(control.axes) or 1 for control in controls if not control.free)
        weights[KL_COST] *= MAX_KL_ACTION_COUNT / max(action_count, MAX_KL_ACTION_COUNT)
        if self.settings.alpha is not None:
            weights["spinning"] = self.settings.alpha * weights["shaking"]
        return weights

    def _compute_cost_scales(self, conditioning: np.ndarray) -> np.ndarray:
        """The factor [rows] on the weights of `_get_cost_weights`."""
        return (
            self._warmup_factor * self.compute_gate() * ConditioningSpec.get_dial(conditioning) ** 2
        )

    def _is_dial_sampled(self, has_component: bool) -> bool:
        return True

    def _measure_unpenalized_score(self) -> float:
        return float(self.scores.compute_scores_by_dial()[0][0])

    def _get_threshold_cap(self) -> float:
        """The upper bound on V_th from the human score; infinite if the config sets a target."""
        human_score = self.profile.score if self.profile else None
        if human_score is None or self._has_score_target or self.scores.history.window:
            return np.inf
        return human_score

    @property
    def _has_score_target(self) -> bool:
        settings = self.settings
        return settings.V_th is not None or bool(settings.keep or settings.baseline)

    def _compute_constraint_weights(self) -> np.ndarray:
        """The gated multipliers per unit of cost: a level table of [constraints].

        The gate relaxes a configured limit or band only if a score target is configured too.
        """
        features, names = self.feature_extractor.features, self._lagrangian.names
        is_configured = [name in self.bands or bool(features[name].limit) for name in names]
        has_target = self._has_score_target or not np.isinf(self._get_threshold_cap())
        is_ungated = np.array(is_configured, bool) & (not has_target)
        gate = np.where(is_ungated, 1, min(self.compute_gate(), 1))
        return self._lagrangian.compute_multipliers() * gate / self._cost_scales.scales
