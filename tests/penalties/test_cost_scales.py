import numpy as np
import pytest

from abcrl.config.human_like import ControlSettings
from abcrl.penalties.cost_scales import CostScales
from abcrl.specs.conditioning import ConditioningSpec
from penalties.method_factory import make_feature_row, make_penalty_method


def test_update_scales_measures_rare_costs_and_episode_totals():
    cost_scales, costs = CostScales(["rare", "absent", "total"]), np.zeros((1000, 3))
    costs[0, 0], costs[:, 2] = 30, 2
    cost_scales.update_scales(costs, np.full((1000, 3), 0.99))
    cost_scales.update_scales(costs / 2, np.full((1000, 3), 0.99))
    assert cost_scales.scales == pytest.approx([30, 1, 2 * 100 / 5])


def test_get_stats_reports_weight_per_unit_of_cost():
    method = make_penalty_method(controls={"aim": ControlSettings(branch=0, presses_per_minute=6)})
    conditioning = ConditioningSpec.make_batch(np.full(2000, 0.5))
    method.record_decisions(make_feature_row(method, presses_aim=1).repeat(2000, 0), conditioning)
    method.update_multipliers(policy_loss=0.0)
    method.record_reward_std(10.0)  # the moving average is 2
    unscaled = method.get_stats()["presses_aim"]
    assert unscaled > 0

    costs = np.array([[40.0], [-40.0]]).repeat(len(method.feature_cost_names), axis=1)
    method.update_cost_scales(costs, np.zeros_like(costs))
    applied = method.compute_cost_weights(conditioning)[0, 0]
    assert method.get_stats()["presses_aim"] == pytest.approx(unscaled / 40)
    assert method.get_stats()["presses_aim"] == pytest.approx(2 * applied)
