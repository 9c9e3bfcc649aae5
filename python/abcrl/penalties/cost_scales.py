"""The typical magnitude of every constrained cost, so that one multiplier range fits any unit."""

import numpy as np

_MAX_HORIZON = 1000  # steps, for a discount of 1
_MAX_SCALED_RETURN = 5.0  # the bound on an episode total's mean discounted sum, after scaling


class CostScales:
    """A running maximum per cost. It is 1 for a cost of ±1, however rare."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._magnitudes = np.zeros(len(names))

    @property
    def scales(self) -> np.ndarray:
        """[costs]; 1 for a cost that has always been 0."""
        return np.where(self._magnitudes > 0, self._magnitudes, 1)

    def update_scales(self, costs: np.ndarray, discounts: np.ndarray) -> None:
        """Grow the scales to fit `costs` and their `discounts`, both [steps, costs]."""
        squares = np.square(costs, dtype=np.float64)
        # √(Σc⁴ / Σc²) is the size of the nonzero costs, unaffected by the number of zeros.
        step_sizes = np.sqrt(np.square(squares).sum(0) / np.maximum(squares.sum(0), 1e-300))
        horizons = 1 / np.maximum(1 - discounts.mean(0), 1 / _MAX_HORIZON)
        return_sizes = np.abs(costs.mean(0)) * horizons / _MAX_SCALED_RETURN
        self._magnitudes = np.max([self._magnitudes, step_sizes, return_sizes], axis=0)

    def state_dict(self) -> dict[str, float]:
        return dict(zip(self._names, self._magnitudes.tolist(), strict=True))

    def load_state_dict(self, saved: dict[str, float]) -> None:
        self._magnitudes = np.array([saved.get(name, 0.0) for name in self._names])
