"""The multipliers, against a simulated policy whose feature responds to the weight on it."""

import numpy as np
import pytest

from abcrl.penalties.lagrangian import Constraint, PiLagrangian
from abcrl.specs.conditioning import ConditioningSpec


def simulate_training(constraint, get_equilibrium, response_rate=0.4, skill=1):
    """The feature's last 20 values, and the Lagrangian. `get_equilibrium` takes the weight."""
    lagrangian, values = PiLagrangian(["feature"]), [get_equilibrium(0)]
    cell = ConditioningSpec.get_table_index(ConditioningSpec.make_batch(0.5, skill))
    for _ in range(150):
        weight = lagrangian.compute_multipliers()[cell].item()
        values.append(values[-1] + response_rate * (get_equilibrium(weight) - values[-1]))
        for dial in (0, 0.5):
            conditioning = ConditioningSpec.make_batch(np.full(2000, dial), skill)
            lagrangian.record_features(np.full((2000, 1), values[-1]), conditioning, False)
        lagrangian.update_multipliers([constraint])
    return np.array(values[-20:]), lagrangian


@pytest.mark.parametrize("mean", [0.1, 0.5])
@pytest.mark.parametrize(("response_rate", "sd"), [(0.1, 0.03), (0.4, 0.02), (0.6, 0.03)])
def test_lagrangian_converges_to_band_from_either_side(mean, sd, response_rate):
    values, _ = simulate_training(
        Constraint(mean - sd, mean + sd, sd / 2), lambda weight: 0.3 - weight / 4, response_rate
    )
    assert values == pytest.approx(mean, abs=sd)


@pytest.mark.parametrize("halving_weight", [0.01, 0.3])
def test_lagrangian_meets_limit_without_suppressing_feature(halving_weight):
    values, _ = simulate_training(
        Constraint(-np.inf, 0.02, 0.003), lambda weight: 0.2 / (1 + weight / halving_weight)
    )
    assert ((values > 0.01) & (values < 0.02)).all()


def test_lagrangian_penalizes_only_violating_cells_above_dial_0():
    _, satisfied = simulate_training(Constraint(-np.inf, 0.5, 0.05), lambda _: 0.2)
    assert not satisfied.compute_multipliers().any()
    _, violated = simulate_training(Constraint(-np.inf, 0.1, 0.01), lambda _: 0.2, skill=0)
    assert np.argwhere(violated.compute_multipliers()).tolist() == [[2, 0, 0]]
