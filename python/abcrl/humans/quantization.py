"""The resolution of the device that reported an axis."""

import numpy as np

_MIN_STEP = 2e-4
_TOLERANCE, _MIN_SHARE = 0.05, 0.98  # this share of the values must be this near a multiple


def detect_quantization_step(values: np.ndarray) -> float:
    """The step of which every value inside ±1 is a multiple, or 0 if there is none.

    It is 1 for raw keys and throttles, one count for a mouse, and for `Input.GetAxis` at a fixed
    frame rate the common divisor of its ramps up from 0 and down from 1.
    """
    magnitudes = np.abs(values[values != 0]).astype(np.float64)
    interior = magnitudes[magnitudes < 1 - _MIN_STEP]
    if not len(interior):
        return float(len(magnitudes) > 0)
    gaps = np.diff(np.unique(interior), prepend=0)
    gaps = gaps[gaps > _MIN_STEP]
    for step in (*gaps[:1], *np.sort(gaps)[:1]):
        # The rounding error of one gap would add up over many counts, so the estimate is refined.
        counts = np.rint(interior / step)
        step = interior @ counts / max(counts @ counts, 1)
        if step and np.mean(np.abs(interior / step - counts) < _TOLERANCE) >= _MIN_SHARE:
            return float(step)
    return 0.0
