"""An unbiased sample of the scores at the start of training, to compare later scores with."""

from typing import NamedTuple

import attr
import numpy as np

_MIN_SAMPLE_SIZE = 10
# Standard errors. A rise is tested twice, so this keeps false positives near 1%.
_SIGNIFICANCE = 2.5


class Estimate(NamedTuple):
    """A mean and its standard error, which is infinite if too few scores were measured."""

    mean: float
    error: float

    @property
    def is_measured(self) -> bool:
        return bool(np.isfinite(self.error))

    def is_above(self, other: "Estimate") -> bool:
        """Whether the difference is significant. False if either is not measured."""
        return bool(self.mean - other.mean > _SIGNIFICANCE * np.hypot(self.error, other.error))


@attr.s(auto_attribs=True, kw_only=True)
class InitialScores:
    """Every agent's first score, and more until the sample is large enough.

    Whether a score is included is decided before its episode starts. The first k episodes to
    *finish* would be the shortest ones, and in a survival game the lowest scores.
    The field names are checkpoint keys.
    """

    origin: str = "run"  # what started: the "run", a curriculum "lesson", or "window" scores
    is_trained: bool = False  # the policy had learnt something by then
    # Each agent's first episode spans several score windows, and so several dial levels.
    is_first_dial_mixed: bool = False
    is_closed: bool = False
    scores: list[float] = attr.Factory(list)
    unpenalized_scores: list[float] = attr.Factory(list)  # those played entirely at dial 0
    needs_next_score: dict[str, bool] = attr.Factory(dict)  # by agent slot, once it has scored

    def record_scores(self, agents: np.ndarray, scores: np.ndarray, dials: np.ndarray) -> None:
        """All arguments are [scores], in order of completion. `agents` are slots."""
        if self.is_closed:
            return
        for agent, score, dial in zip(map(str, agents.tolist()), scores, dials, strict=True):
            if self.needs_next_score.get(agent, True):
                self.scores.append(float(score))
                is_dial_mixed = self.is_first_dial_mixed and agent not in self.needs_next_score
                if dial == 0 and not is_dial_mixed:
                    self.unpenalized_scores.append(float(score))
                self.needs_next_score[agent] = len(self.scores) < _MIN_SAMPLE_SIZE

    def estimate_mean(self, min_std: float, unpenalized: bool = False) -> Estimate:
        """The mean over all dial levels or, if `unpenalized`, at dial 0.

        `min_std` bounds the standard deviation from below, since a small sample can understate it.
        """
        scores = self.unpenalized_scores if unpenalized else self.scores
        if len(scores) < 2:
            return Estimate(0.0, np.inf)
        std = max(float(np.std(scores, ddof=1)), min_std)
        return Estimate(float(np.mean(scores)), std / len(scores) ** 0.5)
