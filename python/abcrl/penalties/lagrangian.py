"""Lagrange multipliers that constrain features to intervals. A limit has only an upper bound.

Every bound has a multiplier, driven by a PI controller (Stooke, Achiam and Abbeel, "Responsive
Safety in Reinforcement Learning by PID Lagrangian Methods", 2020). Every combination of dial and
skill has separate multipliers, because the features depend on both. At dial 0 they are all 0.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from abcrl.specs.conditioning import ConditioningSpec

INTEGRAL_GAIN, PROPORTIONAL_GAIN = 0.15, 0.3
# multiplier = min(MULTIPLIER_SCALE · (exp(controller output) - 1), MAX_MULTIPLIER)
MULTIPLIER_SCALE, MAX_MULTIPLIER = 0.1, 5.0
# Per-episode feedback is delayed: above this, the policy collapses to the no-op action first.
MAX_EPISODIC_MULTIPLIER = 0.3
_MIN_DECISIONS, _FULL_STEP_DECISIONS = 300, 2000  # per cell, for any update and for a full step
_BOUND_SIGNS = np.array([-1, 1])  # of the lower and the upper bound


class Constraint(NamedTuple):
    low: float
    high: float
    margin: float  # the controller's target is this far inside each bound, to allow for noise
    is_episodic: bool = False  # the bounds apply to an episode's value, not to a per-decision mean


class PiLagrangian:
    def __init__(self, names: list[str], initial_multipliers: ArrayLike = 0.0) -> None:
        """`names` are the constrained features. `initial_multipliers` are their upper bounds'."""
        self.names, table_shape = names, ConditioningSpec.TABLE_SHAPE
        self._integrals, self._errors = np.zeros((2, *table_shape, len(names), len(_BOUND_SIGNS)))
        self._integrals[..., -1] = np.log1p(np.divide(initial_multipliers, MULTIPLIER_SCALE))
        self._integrals[ConditioningSpec.select_cells(dial=0)] = 0
        self._max_multipliers = np.full((len(names), 1), MAX_MULTIPLIER)
        # Since a cell's last update: the sum of every feature, then the sample count.
        self._decision_sums, self._episode_sums = np.zeros((2, *table_shape, len(names) + 1))

    def compute_multipliers(self) -> np.ndarray:
        """A level table of [features]: the upper bound's multiplier minus the lower bound's."""
        outputs = np.maximum(self._integrals + PROPORTIONAL_GAIN * self._errors, 0)
        multipliers = np.minimum(MULTIPLIER_SCALE * np.expm1(outputs), self._max_multipliers)
        return multipliers @ _BOUND_SIGNS

    def record_features(
        self, values: np.ndarray, conditioning: np.ndarray, is_episodic: bool
    ) -> None:
        """Accumulate `values` [rows, features]. Rows are episodes if `is_episodic`."""
        sums = self._episode_sums if is_episodic else self._decision_sums
        rows = np.column_stack([values, np.ones(len(values))])
        np.add.at(sums, ConditioningSpec.get_table_index(conditioning), rows)

    def update_multipliers(self, constraints: list[Constraint]) -> None:
        """Raise the multiplier of every violated bound and lower the others."""
        low, high, margin, is_episodic = np.array(constraints, float).reshape(-1, 4).T
        max_multipliers = np.where(is_episodic, MAX_EPISODIC_MULTIPLIER, MAX_MULTIPLIER)
        self._max_multipliers = max_multipliers[:, None]
        is_ready = self._decision_sums[..., -1] >= _MIN_DECISIONS
        is_ready[ConditioningSpec.select_cells(dial=0)] = False
        episode_sums, decision_sums = self._episode_sums[is_ready], self._decision_sums[is_ready]
        sums = np.where(is_episodic, episode_sums[:, :-1], decision_sums[:, :-1])
        counts = np.where(is_episodic, episode_sums[:, -1:], decision_sums[:, -1:])
        means = (sums / np.maximum(counts, 1))[..., None]
        has_samples = counts[..., None] > 0

        violations = (means - np.stack([low + margin, high - margin], axis=1)) * _BOUND_SIGNS
        errors = np.arcsinh(np.clip(violations / np.maximum(2 * margin, 1e-9)[:, None], -10, 10))
        errors *= has_samples
        fraction = np.minimum(decision_sums[:, -1] / _FULL_STEP_DECISIONS, 1)
        step_size = np.sqrt(fraction)[:, None, None]
        integrals = self._integrals[is_ready] + INTEGRAL_GAIN * step_size * errors
        max_integrals = np.log1p(self._max_multipliers / MULTIPLIER_SCALE)
        self._integrals[is_ready] = np.clip(integrals, 0, max_integrals)
        self._errors[is_ready] += 0.5 * step_size * (errors - self._errors[is_ready]) * has_samples
        self._decision_sums[is_ready] = self._episode_sums[is_ready] = 0

    def state_dict(self) -> dict[str, Any]:
        return dict(zip(self.names, np.moveaxis(self._integrals, -2, 0).tolist(), strict=True))

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for column, name in enumerate(self.names):
            if name in saved:
                self._integrals[..., column, :] = saved[name]
