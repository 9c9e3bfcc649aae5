"""Running statistics of the unpenalized score, for every combination of dial and skill."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import attr
import numpy as np

from abcrl.metrics.episode_returns import MovingAverage
from abcrl.metrics.initial_scores import Estimate, InitialScores
from abcrl.specs.conditioning import ConditioningSpec

DEFAULT_EPISODE_COUNT = 10  # the paper's k

# The sums decay with a time constant of this fraction of the scores so far, within these bounds.
_DECAY_FRACTION, _MIN_DECAY_SCORES, _MAX_DECAY_SCORES = 0.1, 40, 5000
# The columns of the sums, which checkpoints store by index. The features' sums follow them.
_WEIGHT, _WEIGHT_SQUARED, _SCORE, _INDIVIDUAL, _SCORE_SQUARED, _INDIVIDUAL_SQUARED = range(6)
_FIRST_FEATURE = 6


class EpisodeResults(NamedTuple):
    """Completed episodes or, in a game whose episodes never end, windows of decisions."""

    score: np.ndarray  # [episodes]: the agent's rewards plus its group's
    own_score: np.ndarray  # [episodes]: without the group's rewards
    conditioning: np.ndarray  # [episodes, ConditioningSpec.SIZE]
    feature_totals: np.ndarray  # [episodes, features]: sums over the decisions
    agent: np.ndarray  # [episodes]: slots


@attr.s(auto_attribs=True, kw_only=True)
class ScoreHistory:
    """Statistics over all conditioning levels. The field names are checkpoint keys."""

    recent: list[float] = attr.Factory(list)  # the last k scores
    count: int = 0
    V_0: float | None = None  # the untrained score
    V_0_decisions: float = 1.0  # the number of decisions that V_0 covers
    best: float | None = None  # the highest lower confidence bound on the mean so far
    window: int = 0  # decisions per score, or 0 for whole episodes


class ScoreStatistics:
    """A level table of exponentially decayed sums. A run with no dial fills only dial 0."""

    def __init__(self, features: list[str], is_pretrained: bool = False) -> None:
        """With `is_pretrained`, the run's first scores are not those of an untrained policy."""
        self._features, self.is_pretrained = features, is_pretrained
        self._column_names = [*map(str, range(_FIRST_FEATURE)), *features]
        self._sums = np.zeros((*ConditioningSpec.TABLE_SHAPE, len(self._column_names)))
        self.k = DEFAULT_EPISODE_COUNT
        # The part of each cell's decisions [..., features] for which a feature was not measured.
        self._unmeasured = np.zeros((*ConditioningSpec.TABLE_SHAPE, len(features)))
        self._feature_squares = np.zeros_like(self._unmeasured)  # sums of the totals' squares
        self.history = ScoreHistory()
        self.initial = InitialScores(is_trained=is_pretrained)

    @property
    def recent_mean_score(self) -> float | None:
        """The paper's V_avg: the mean of the last k scores, at any conditioning."""
        return MovingAverage(self.k, self.history.recent).mean

    @property
    def has_scores(self) -> np.ndarray:
        """A boolean level table."""
        return self._sums[..., _WEIGHT] > 0

    @property
    def unmeasured_features(self) -> set[str]:
        """The features that some dial level has scores but no values for, after a config change."""
        axes = ConditioningSpec.get_other_axes("dial")
        decisions = self._get_decision_sums(self._sums)
        is_unmeasured = (decisions - self._unmeasured).sum(axes) <= 0
        is_unmeasured &= decisions.sum(axes) > 0
        return set(np.array(self._features)[is_unmeasured.any(axis=0)].tolist())

    @property
    def has_score_risen(self) -> bool:
        """Whether the mean over all dial levels, or that at dial 0, is above its initial value."""
        std = self.compute_std()
        overall = Estimate(*self.compute_mean_and_error())
        sums = self._sum_by_level("dial")[0]
        at_dial_0 = Estimate(float(_compute_mean(sums)), float(self._compute_standard_error(sums)))
        return overall.is_above(self.initial.estimate_mean(std)) or at_dial_0.is_above(
            self.initial.estimate_mean(std, unpenalized=True)
        )

    @property
    def has_score_fallen(self) -> bool:
        """Whether even the score at dial 0 and the highest skill is below the initial mean."""
        return self.estimate_initial_score().is_above(self.estimate_free_score())

    def estimate_initial_score(self) -> Estimate:
        return self.initial.estimate_mean(self.compute_std())

    def estimate_free_score(self) -> Estimate:
        """The score at dial 0 and the highest skill."""
        scores, errors = self.compute_scores_by_dial()
        return Estimate(float(scores[0]), float(errors[0]))

    def record_episodes(self, results: EpisodeResults) -> None:
        history, (score, individual, conditioning, feature_totals, agent) = self.history, results
        self.initial.record_scores(agent, score, ConditioningSpec.get_dial(conditioning))
        MovingAverage(self.k, history.recent).add_scores(score.tolist())
        history.count += len(score)
        time_constant = np.clip(
            _DECAY_FRACTION * history.count, _MIN_DECAY_SCORES, _MAX_DECAY_SCORES
        )
        decay = np.exp(-len(score) / time_constant)
        self._sums *= decay
        self._unmeasured *= decay
        self._feature_squares *= decay
        self._sums[..., _WEIGHT_SQUARED] *= decay
        ones = np.ones(len(score))
        columns = [ones, ones, score, individual, score**2, individual**2, feature_totals]
        cells = ConditioningSpec.get_table_index(conditioning)
        np.add.at(self._sums, cells, np.column_stack(columns))
        np.add.at(self._feature_squares, cells, feature_totals**2)
        if len(history.recent) == self.k:
            mean, error = self.compute_mean_and_error()
            if history.V_0 is None:
                history.V_0, history.V_0_decisions = mean, self.compute_mean_length()
            lower_bound = mean - 1.5 * error
            history.best = lower_bound if history.best is None else max(history.best, lower_bound)

    def reset_scores(self) -> None:
        """Discard all but V_0, when the task changes, as at a new curriculum lesson."""
        self._sums[:] = self._unmeasured[:] = self._feature_squares[:] = 0
        self.history = attr.evolve(self.history, recent=[], count=0, best=None)

    def begin_lesson(self) -> None:
        """Start again on a new task, whose scores are not comparable with the previous one's."""
        self._restart_initial_scores("lesson")
        self.reset_scores()

    def discard_features(self, names: Iterable[str]) -> None:
        """Mark the features `names` as not measured in any score so far."""
        for index in map(self._features.index, names):
            self._unmeasured[..., [index]] = self._get_decision_sums(self._sums)
            self._sums[..., _FIRST_FEATURE + index] = self._feature_squares[..., index] = 0

    def set_score_window(self, window: int) -> None:
        """Make later scores cover `window` decisions, or whole episodes if `window` is 0."""
        history = self.history
        if window != history.window:
            if history.count and window:
                self._restart_initial_scores("window")
            elif history.count:
                self.initial = attr.evolve(
                    self.initial,
                    is_first_dial_mixed=True,
                    scores=[],
                    unpenalized_scores=[],
                    needs_next_score={},
                )
            if window and history.V_0 is not None:
                history.V_0 = history.V_0 * window / history.V_0_decisions
            else:
                history.V_0 = None
            history.window, history.V_0_decisions = window, window or 1
            self.reset_scores()

    def compute_gain(self, V_max: float, V_0: float | None = None) -> float:
        """`V_max` minus the untrained score `V_0`, which defaults to the measured one.

        A pretrained run's gain is at least |`V_max`|. Every gain is at least the scores' standard
        deviation, which covers runs whose score does not rise, such as self-play.
        """
        if V_0 is None:
            V_0 = V_max if self.history.V_0 is None else self.history.V_0
            V_0 = min(V_0, V_max - abs(V_max)) if self.is_pretrained else V_0
        return max(V_max - V_0, self.compute_std())

    def compute_mean_and_error(self) -> tuple[float, float]:
        """The mean score over all levels, and its standard error."""
        sums = self._sums.sum(axis=ConditioningSpec.TABLE_AXES)
        return float(_compute_mean(sums)), float(self._compute_standard_error(sums))

    def compute_scores_by_dial(self, individual: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The score at every dial level at the highest skill, and its standard error.

        All skills contribute: a score is taken relative to the mean at its skill. `individual`
        excludes group rewards.
        """
        column = _INDIVIDUAL if individual else _SCORE
        skill_sums, dial_sums = self._sum_by_level("skill"), self._sum_by_level("dial")
        skill_means = _compute_mean(skill_sums, column)
        expected = self._sums[..., _WEIGHT] @ skill_means
        effects = (dial_sums[:, column] - expected) / np.maximum(dial_sums[:, _WEIGHT], 1e-300)
        top_score = skill_means[np.flatnonzero(skill_sums[:, _WEIGHT] > 0).max(initial=0)]
        mean_gain = self.compute_gain(self.compute_mean_and_error()[0])
        gain_ratio = self.compute_gain(top_score) / (mean_gain or 1) or 1
        errors = self._compute_standard_error(dial_sums)
        return top_score + gain_ratio * effects, gain_ratio * errors

    def compute_scores_by_skill(self, individual: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The mean score at every skill level over all dial levels, and one score's std."""
        column = _INDIVIDUAL if individual else _SCORE
        stds = [
            _compute_pooled_std(self._sums[ConditioningSpec.select_cells(skill=level)], column)
            for level in range(ConditioningSpec.LEVEL_COUNT)
        ]
        return _compute_mean(self._sum_by_level("skill"), column), np.array(stds)

    def compute_std(self, **level_indices: int) -> float:
        """One score's standard deviation at a fixed conditioning, pooled over the named cells."""
        return _compute_pooled_std(
            self._sums[ConditioningSpec.select_cells(**level_indices)], _SCORE
        )

    def interpolate_feature_totals(self, dial: float) -> np.ndarray:
        """The features' mean totals per score [skill levels, features], interpolated at `dial`."""
        level_weights = np.maximum(ConditioningSpec.compute_level_weights(dial), 1e-9)

        def interpolate_table(table: np.ndarray) -> np.ndarray:
            rows = np.tensordot(level_weights, table, (0, ConditioningSpec.DIAL_AXIS))
            return rows + 1e-9 * rows.sum(axis=0)  # a skill with no scores gets the overall mean

        sums = interpolate_table(self._sums)
        totals = sums[:, _FIRST_FEATURE:] / np.maximum(sums[:, [_WEIGHT]], 1e-300)
        # A feature that was measured in only some of the decisions is scaled up to all of them.
        decisions = self._get_decision_sums(sums)
        measured = decisions - interpolate_table(self._unmeasured)
        return totals * np.divide(decisions, measured, np.ones_like(totals), where=measured > 0)

    def compute_feature_errors(self, dial_index: int) -> np.ndarray:
        """The standard errors [features] of the mean totals at a dial level and the top skill.

        One event is added to the squares, so that a feature that was never seen is not certain.
        """
        skill_index = np.flatnonzero(
            self.has_scores[ConditioningSpec.select_cells(dial=dial_index)]
        )
        cell = ConditioningSpec.select_cells(dial=dial_index, skill=skill_index[-1])
        sums, weight = self._sums[cell], self._sums[cell][_WEIGHT]
        variances = (self._feature_squares[cell] + 1) / weight - (
            sums[_FIRST_FEATURE:] / weight
        ) ** 2
        return np.sqrt(np.maximum(variances, 0) * sums[_WEIGHT_SQUARED]) / weight

    def compute_mean_length(self) -> float:
        """The mean number of decisions that one score covers."""
        column = _FIRST_FEATURE + self._features.index("time_spent")
        return float(_compute_mean(self._sums.sum(axis=ConditioningSpec.TABLE_AXES), column))

    def state_dict(self) -> dict[str, Any]:
        table = dict(zip(self._column_names, np.moveaxis(self._sums, -1, 0).tolist(), strict=True))
        unmeasured = zip(self._features, np.moveaxis(self._unmeasured, -1, 0), strict=True)
        # A resumed run restarts its episodes, so they cannot complete a partial initial sample.
        is_closed = self.initial.is_closed or bool(self.initial.scores)
        return {
            "history": attr.asdict(self.history),
            "k": self.k,
            "table": table,
            "squares": dict(
                zip(self._features, np.moveaxis(self._feature_squares, -1, 0).tolist(), strict=True)
            ),
            "unmeasured": {name: sums.tolist() for name, sums in unmeasured if sums.any()},
            "initial": attr.asdict(attr.evolve(self.initial, is_closed=is_closed)),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.history, self.k = ScoreHistory(**saved["history"]), saved["k"]
        for column, name in enumerate(self._column_names):
            self._sums[..., column] = saved["table"].get(name, 0)
        for index, name in enumerate(self._features):
            self._unmeasured[..., index] = saved.get("unmeasured", {}).get(name, 0)
            self._feature_squares[..., index] = saved.get("squares", {}).get(name, 0)
        self.discard_features(name for name in self._features if name not in saved["table"])
        if not any(name.startswith("rest_") for name in saved["table"]):
            # Up to 0.4.1, which had no `rest_NAME`, these features had other definitions.
            self.discard_features(
                name for name in self._features if name == "still" or name.startswith("reversals_")
            )
        missing_sample = {"is_trained": self.is_pretrained, "is_closed": True}  # up to 0.4.1
        self.initial = InitialScores(**saved.get("initial", missing_sample))

    def _restart_initial_scores(self, origin: str) -> None:
        is_unknown = self.initial.is_closed and not self.initial.scores
        is_trained = self.initial.is_trained or is_unknown or self.has_score_risen
        self.initial = InitialScores(origin=origin, is_trained=is_trained)

    def _get_decision_sums(self, sums: np.ndarray) -> np.ndarray:
        """The column [..., 1] of `sums` [..., columns] that counts decisions."""
        return sums[..., [_FIRST_FEATURE + self._features.index("time_spent")]]

    def _sum_by_level(self, input_name: str) -> np.ndarray:
        return self._sums.sum(axis=ConditioningSpec.get_other_axes(input_name))

    def _compute_standard_error(self, sums: np.ndarray) -> np.ndarray:
        """The error of the mean score in `sums`; infinite with fewer than two scores."""
        sample_size = sums[..., _WEIGHT] ** 2 / np.maximum(sums[..., _WEIGHT_SQUARED], 1e-300)
        errors = self.compute_std() / np.sqrt(np.maximum(sample_size, 1))
        return np.where(sample_size > 1.5, errors, np.inf)


def _compute_mean(sums: np.ndarray, column: int = _SCORE) -> np.ndarray:
    return sums[..., column] / np.maximum(sums[..., _WEIGHT], 1e-300)


def _compute_pooled_std(sums: np.ndarray, column: int) -> float:
    """The within-cell standard deviation of `column`, pooled over `sums` [..., columns]."""
    cells = sums.reshape(-1, sums.shape[-1])
    squares = cells[:, column + _SCORE_SQUARED - _SCORE]
    residual_squares = squares - cells[:, column] * _compute_mean(cells, column)
    degrees_of_freedom = (cells[:, _WEIGHT] - _compute_mean(cells, _WEIGHT_SQUARED)).sum()
    if degrees_of_freedom <= 1e-6:
        return 0.0
    return float(np.sqrt(max(residual_squares.sum(), 0) / degrees_of_freedom))
