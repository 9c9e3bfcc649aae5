"""`learning_rate_schedule: adaptive`, which follows each update's KL divergence."""

import math

import numpy as np

TARGET_KL = 0.03  # nats per action
# An update on fewer steps than this has less evidence, and a smaller target.
TARGET_STEP_COUNT, IMITATION_STEP_COUNT = 2048, 10_240
MAX_KL = 0.15  # the rate falls below the config's only beyond this, whatever the step count
MAX_FACTOR = 33.0  # the rate stays within this factor of the config's
# Or the config's, if that is higher. At 1e-2 a duel bot learns more slowly, though on target.
MAX_LEARNING_RATE = 3e-3
MAX_INITIAL_CLONE_RATE = 1e-5
MAX_EPOCH_FACTOR = 2.0  # at the highest rate, an update takes up to this multiple of `num_epoch`
_MAX_CHANGE = 2.0  # of `factor`, after one update


class AdaptiveLearningRate:
    """One `factor` on the size of an update, which goes to the rate first and then to the epochs.

    The rate also falls linearly over the run. A step's divergence grows with the square of the
    rate, so the target falls with the square of the fraction of the run that remains.
    """

    def __init__(self, initial_rate: float, is_imitating: bool = False) -> None:
        """With `is_imitating`, the factor starts at its minimum, and only follows the target.

        A clone has narrow distributions, which one update at the config's rate can ruin.
        """
        self._min_factor = 1 / MAX_FACTOR
        if is_imitating:
            self._min_factor = min(self._min_factor, MAX_INITIAL_CLONE_RATE / (initial_rate or 1))
        self.factor = self._min_factor if is_imitating else 1.0
        self._max_kl = 0 if is_imitating else MAX_KL
        self._target_step_count = IMITATION_STEP_COUNT if is_imitating else TARGET_STEP_COUNT
        self._max_rate_factor = np.clip(MAX_LEARNING_RATE / (initial_rate or 1), 1, MAX_FACTOR)

    @property
    def rate_factor(self) -> float:
        return float(min(self.factor, self._max_rate_factor))

    @property
    def epoch_factor(self) -> float:
        return self.factor / self.rate_factor

    def update_factor(
        self, kl_divergence: float, step_count: int, remaining_fraction: float
    ) -> None:
        """Follow the `kl_divergence` of an update on `step_count` steps."""
        target = TARGET_KL * min(step_count / self._target_step_count, 1)

        def compute_factor(kl_target: float) -> float:
            change = remaining_fraction * math.sqrt(kl_target / max(kl_divergence, 1e-12))
            return self.factor * float(np.clip(change, 1 / _MAX_CHANGE, _MAX_CHANGE))

        factor = max(compute_factor(target), min(compute_factor(self._max_kl), 1))
        self.factor = float(
            np.clip(factor, self._min_factor, self._max_rate_factor * MAX_EPOCH_FACTOR)
        )
