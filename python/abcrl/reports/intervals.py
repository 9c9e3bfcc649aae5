"""95% confidence intervals."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


class Estimate(NamedTuple):
    """A mean and the half-width of its interval. `margin` is None for a single sample."""

    mean: float
    margin: float | None

    def as_dict(self) -> dict[str, float | None]:
        if self.margin is None:
            return {"mean": self.mean, "low": None, "high": None}
        return {"mean": self.mean, "low": self.mean - self.margin, "high": self.mean + self.margin}

    def format_interval(self, decimals: int | None = None) -> str:
        """Format as "mean ± margin". Without `decimals`, use three significant digits."""
        if decimals is None:
            magnitude = max(abs(self.mean), self.margin or 0) or 1
            decimals = max(0, 2 - int(np.floor(np.log10(magnitude))))
        mean = f"{self.mean:,.{decimals}f}"
        return mean if self.margin is None else f"{mean} ± {self.margin:,.{decimals}f}"


def is_significantly_greater(sample: np.ndarray, other_sample: np.ndarray) -> bool:
    """Whether Welch's 95% interval for mean(`sample`) - mean(`other_sample`) lies above 0."""
    if min(len(sample), len(other_sample)) < 2:
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # SciPy warns of a constant sample
        result = stats.ttest_ind(sample, other_sample, equal_var=False)
    return bool(result.statistic > 0 and result.pvalue < 0.05)


def estimate_mean(
    values: ArrayLike, per: ArrayLike = 1.0, groups: ArrayLike | None = None
) -> Estimate:
    """Estimate the ratio sum(`values`) / sum(`per`), with a Student's t interval.

    `values` is [samples], and `per` is a scalar or [samples], so the default is the mean. Samples
    with the same label in `groups` may be correlated: only group sums are assumed independent.
    """
    values = np.asarray(values, np.float64)
    labels = np.arange(len(values)) if groups is None else groups
    _, group_indices = np.unique(labels, return_inverse=True)
    sums = np.bincount(group_indices, values)
    sizes = np.bincount(group_indices, np.broadcast_to(per, values.shape))
    if not sizes.any():  # such as the fraction of fine turns, for a policy that never turns
        return Estimate(0.0, None)
    mean = float(sums.sum() / sizes.sum())
    if len(sums) < 2:
        return Estimate(mean, None)
    standard_error = np.std(sums - mean * sizes, ddof=1) / np.sqrt(len(sums)) / sizes.mean()
    return Estimate(mean, float(stats.t.ppf(0.975, len(sums) - 1) * standard_error))
