"""Writes a behavior's training statistics to TensorBoard and the console."""

import numpy as np
from mlagents.trainers.stats import StatsReporter
from mlagents_envs.logging_util import get_logger
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod

from abcrl.config.human_like import Method
from abcrl.config.trainers import get_learning_rate_schedule
from abcrl.metrics.metric_specs import build_metric_specs, compute_metric_values
from abcrl.penalties.advantage_penalty import AdvantagePenalty
from abcrl.penalties.persona_penalty import PersonaPenalty
from abcrl.rollout.step_processor import ProcessedSteps
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.training.behavior_training import BehaviorTraining
from abcrl.training.cards import get_measured_levels
from abcrl.training.summary import format_training_summary

logger = get_logger(__name__)
# Episodes below this fraction of their peak length, with no gain in score, are ended deliberately.
_EARLY_TERMINATION_FRACTION = 0.5
_CONSOLE_METRIC_COUNT = 4
_MIN_PERSONA_MINUTES = 2.0


class StatsLogger:
    def __init__(self, reporter: StatsReporter, training: BehaviorTraining) -> None:
        self._reporter, self._training = reporter, training
        self._feature_names = training.penalty_method.feature_extractor.names
        self._feature_totals = np.zeros(len(self._feature_names))  # since the last `write_stats`
        self._peak = 0.0, 0.0  # the highest mean episode length, and the score at that time
        self._log_assumptions()

    def record_steps(self, processed: ProcessedSteps) -> None:
        """Record features and returns. The returns are the game's, and include no penalty."""
        add_stat, histogram = self._reporter.add_stat, StatsAggregationMethod.HISTOGRAM
        self._feature_totals += processed.feature_values.sum(axis=0)
        extrinsic = self._training.learner.reward_providers.get("extrinsic")
        for individual_return, group_return, length in zip(
            processed.episode_returns.individual_return.tolist(),
            processed.episode_returns.group_return.tolist(),
            processed.episode_lengths.tolist(),
            strict=True,
        ):
            add_stat("Environment/Cumulative Reward", individual_return, histogram)
            add_stat("Environment/Episode Length", length)
            if extrinsic:
                scaled_return = (individual_return + group_return) * extrinsic.strength
                add_stat("Policy/Extrinsic Reward", scaled_return)
            if self._training.has_group_critic:
                add_stat("Environment/Group Cumulative Reward", group_return, histogram)
        for score in processed.scored_results.score.tolist():
            add_stat("Environment/Score", score)

    def record_update(self, stats: dict[str, float]) -> None:
        for tag, value in stats.items():
            self._reporter.add_stat(tag, abs(value) if tag == "Losses/Policy Loss" else value)

    def write_stats(self, step: int, is_learning: bool) -> None:
        method, reporter = self._training.penalty_method, self._reporter
        extractor, scores, stats = method.feature_extractor, method.scores, method.get_stats()
        totals_by_name = dict(zip(self._feature_names, self._feature_totals, strict=True))
        decision_count = max(totals_by_name.pop("time_spent"), 1)
        for name, total in totals_by_name.items():
            reporter.set_stat(f"Costs/{name}", total / decision_count)
        if not (scores.has_scores.any() or method.baseline):
            del stats["V_max"]  # not yet measured
        for name, value in stats.items():
            reporter.set_stat(f"Weights/{name}", value)
        dial, totals = method.select_default_dial(), self._feature_totals
        unmeasured: set[str] = set()
        if method.samples_dial and scores.has_scores.any():
            totals = scores.interpolate_feature_totals(dial)[-1]
            unmeasured = scores.unmeasured_features
            mean_scores, _ = scores.compute_scores_by_dial()
            for index in get_measured_levels(scores, "dial"):
                level = ConditioningSpec.LEVELS[index]
                reporter.set_stat(f"Dial/Score at {level:g}", mean_scores[index])
        values = compute_metric_values(extractor, totals)
        metrics = [
            (metric, value)
            for metric, value in zip(build_metric_specs(extractor), values, strict=True)
            if metric.feature not in unmeasured
        ]
        for metric, value in metrics:
            reporter.set_stat(f"Controls/{metric.name}", value)
        self._feature_totals[:] = 0
        reporter.add_stat("Is Training", float(is_learning))
        reporter.write_stats(step)

        fields = [
            f"{metric.name}: {value:.{metric.decimals}f}"
            for metric, value in metrics[:_CONSOLE_METRIC_COUNT]
        ]
        weight = f"Dial: {dial:.2f}." if "dial" in stats else f"Lambda: {stats['Lambda']:.4g}."
        logger.info(". ".join([self._training.name, *fields, weight]))
        if not method.settings.uses_default_method and method.compute_weight():
            self._warn_on_early_termination()

    def log_final_summary(self) -> None:
        method, card = self._training.penalty_method, self._training.build_card()
        if isinstance(method, AdvantagePenalty):
            logger.info(format_training_summary(card, method, self._training.episode_prefix_scores))
        elif method.settings.method in (Method.ABC, Method.AB_CPO) and not method.has_threshold:
            logger.warning(
                f"{card.behavior}'s score has not yet risen, so there is no V_th and its costs are "
                "not yet penalized."
            )
        elif card.W:
            logger.info(
                f"{card.behavior}. On the brain's card: W {card.W:.4g}, h {card.h:.4g}, "
                f"V_th {card.V_th:.4g}, alpha {card.alpha:.4g}."
            )

    def _log_assumptions(self) -> None:
        name, method = self._training.name, self._training.penalty_method
        settings = method.settings
        if settings.decisions_per_second is None:
            logger.info(
                f"{name} is taken to decide {settings.decision_rate:g} times a second, as is usual "
                "in ML-Agents. If it does not, set human_like.decisions_per_second."
            )
        hyperparameters = self._training.learner.hyperparameters
        if settings.uses_default_method:
            if (schedule := get_learning_rate_schedule(hyperparameters)).value != "adaptive":
                logger.info(
                    f"{name} keeps learning_rate_schedule: {schedule.value}. Without that key, the "
                    "rate adapts to each update, which often saves game steps."
                )
            for persona in method.personas if isinstance(method, PersonaPenalty) else ():
                if persona.minutes < _MIN_PERSONA_MINUTES:
                    logger.warning(
                        f"{name} has only {persona.minutes:.1f} minutes of recordings of "
                        f"{persona.name!r}, so the likeness will be rough. Record at least 5."
                    )
        elif not (method.requested_cost_names or method.bands or settings.method is Method.NONE):
            logger.warning(f"{name} has no cost to penalize: give 'turn', 'costs' or 'humans'.")

    def _warn_on_early_termination(self) -> None:
        """Under r - Λ·C with a large Λ, ending an episode early can maximize the return."""
        scores = self._training.penalty_method.scores
        (score, error), length = scores.compute_mean_and_error(), scores.compute_mean_length()
        if scores.history.window or scores.history.V_0 is None:
            return
        self._peak = max(self._peak, (length, score))
        peak_length, score_at_peak = self._peak
        has_score_risen = score >= score_at_peak + 2 * max(error, scores.compute_std())
        if length < _EARLY_TERMINATION_FRACTION * peak_length and not has_score_risen:
            self._peak = np.inf, -np.inf  # disables further warnings
            logger.warning(
                f"{self._training.name}'s episodes have fallen from {peak_length:.0f} decisions to "
                f"{length:.0f}, and its score has not risen. It may have learnt to end them to "
                "escape the penalty. Lower W, or leave `method` and `W` out."
            )
