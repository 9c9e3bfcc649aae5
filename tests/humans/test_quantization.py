import numpy as np
import pytest

from abcrl.humans.quantization import detect_quantization_step


def simulate_get_axis(rng, change):
    """`Input.GetAxis` moves towards the key's value by `change` at every decision."""
    values = [0.0]
    for key in np.repeat(rng.integers(-1, 2, 300), rng.integers(1, 9, 300)):
        values.append(values[-1] + np.clip(key - values[-1], -change, change))
    return np.array(values)


DEVICES = {
    "raw keys": (lambda rng: rng.integers(-1, 2, 500), 1),
    "throttle": (lambda rng: rng.integers(0, 2, 500), 1),
    "unused": (lambda _: np.zeros(500), 0),
    "mouse": (lambda rng: np.rint(rng.laplace(0, 20, 2000)) / 400, 1 / 400),
    "clipped mouse": (lambda rng: (np.rint(rng.laplace(0, 20, 2000)) * 0.03).clip(-1, 1), 0.03),
    "mouse with no single count": (lambda rng: rng.integers(5, 40, 500) * 0.02, 0.02),
    "GetAxis at 10 Hz": (lambda rng: simulate_get_axis(rng, 0.3), 0.1),
    "GetAxis at 12.5 Hz": (lambda rng: simulate_get_axis(rng, 0.24), 0.04),
    "GetAxis at 50 Hz": (lambda rng: simulate_get_axis(rng, 0.06), 0.02),
    "analogue": (lambda rng: rng.uniform(-1, 1, 2000), 0),
    "analogue with rests and ends": (lambda rng: (rng.normal(0, 1, 300) ** 3).clip(0, 1), 0),
}


@pytest.mark.parametrize("device", DEVICES)
def test_detect_quantization_step_of_device(device):
    record_values, expected = DEVICES[device]
    values = record_values(np.random.default_rng(0)).astype(np.float32)
    assert detect_quantization_step(values) == pytest.approx(expected, rel=1e-5)
