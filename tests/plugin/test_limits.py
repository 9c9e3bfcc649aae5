"""Limits, bands and costs, end to end."""

from pathlib import Path

import attr
import numpy as np
import pytest
import yaml

from abcrl.costs.cost import Cost
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.specs.sensors import SLIDER_SENSORS, make_cost_sensor
from plugin.conftest import make_behavior_config
from plugin.cue_game import VECTOR, Team

# Each dial level has separate multipliers, which need many decisions.
MANY_AGENTS = {"agent_count": 64}
LONG_RUN = {
    "max_steps": 120_000,
    "summary_freq": 10_000,
    "hyperparameters": {
        "buffer_size": 2048,
        "batch_size": 1024,
        "learning_rate_schedule": "constant",
        "beta": 0.05,
        "beta_schedule": "constant",
    },
}


def get_feature_mean(run, dial, feature):
    method = run.training.penalty_method
    totals = dict(
        zip(
            method.feature_extractor.names,
            method.scores.interpolate_feature_totals(dial)[-1],
            strict=True,
        )
    )
    return totals[feature] / totals["time_spent"]


@attr.s(auto_attribs=True, kw_only=True)
class PressCost(Cost):
    branch: int

    def measure(self, moves):
        return moves.discrete[:, self.branch] > 0


def test_custom_cost_auto_limit_is_half_of_unpenalized(train, monkeypatch, tmp_path):
    (tmp_path / "my_costs-1.dist-info").mkdir()
    (tmp_path / "my_costs-1.dist-info/METADATA").write_text("Name: my_costs\nVersion: 1")
    entry_point = f"[abcrl.costs]\npressing = {__name__}:PressCost"
    (tmp_path / "my_costs-1.dist-info/entry_points.txt").write_text(entry_point)
    monkeypatch.syspath_prepend(tmp_path)
    costs = {"pressing": {"branch": 1, "limit": "auto"}}
    controls = {"idle": {"branch": 1, "free": True}}
    run = train(Team(**MANY_AGENTS), human_like={"costs": costs, "controls": controls}, **LONG_RUN)
    assert get_feature_mean(run, 0.5, "pressing") < 0.5 * run.get_curve("Costs/pressing")[0]
    assert run.training.penalty_method.get_constraints()["pressing"].high == pytest.approx(
        get_feature_mean(run, 0, "pressing") / 2, rel=0.01
    )
    assert max(run.get_curve("Weights/pressing")) > 0


def test_press_limit_is_met_at_positive_dials(train):
    controls = {"jump": {"branch": 1, "presses_per_minute": 20}}
    settings = LONG_RUN | {"max_steps": 250_000}  # dial ¼ has few episodes, and converges last
    run = train(Team(**MANY_AGENTS), human_like={"controls": controls, "turn": None}, **settings)
    unpenalized, *constrained = (
        get_feature_mean(run, dial, "presses_jump") * 600 for dial in ConditioningSpec.LEVELS
    )
    assert max(constrained) < 25 < unpenalized
    assert run.load_brain().card.score > 8


def test_manual_band_raises_action_share(train):
    profile = {
        "format": 1,
        "branches": [2, 3],
        "source": "typed",
        "features": {"share_1_2": {"mean": 0.7, "sd": 0.15}},
    }
    Path("band.yaml").write_text(yaml.dump(profile))
    run = train(
        Team(**MANY_AGENTS), human_like={"humans": "band.yaml"}, **LONG_RUN | {"max_steps": 200_000}
    )
    shares = run.get_curve("Costs/share_1_2")
    assert shares[0] < 0.45
    assert 0.55 < np.mean(shares[-10:]) < 0.85


class CostReportingTeam(Team):
    """Reports a bump after each decision that takes action 2 of the last branch."""

    def step(self, actions):
        self.bumps = actions.discrete[:, -1] == 2
        super().step(actions)

    def get_observations(self, rows):
        obs = super().get_observations(rows)
        obs[-1][:, 1] = self.bumps[rows] if self.action_log else 0
        return obs


@pytest.mark.parametrize("human_like", [{}, {"method": "constant", "W": 1}], ids=["limit", "W"])
def test_reported_cost_is_measured_and_reduced(train, human_like):
    team = CostReportingTeam(
        (VECTOR, *SLIDER_SENSORS, make_cost_sensor(["fall", "bump"])), **MANY_AGENTS
    )
    costs = {"costs": {"bump": {"limit": 0.02}}, "turn": None}
    run = train(team, human_like=human_like | costs, **LONG_RUN)
    assert run.get_curve("Costs/bump") == run.get_curve("Costs/share_1_2")
    assert not any(run.get_curve("Costs/fall"))
    assert get_feature_mean(run, 0.5, "bump") < 0.05
    assert len(run.load_brain().observations) == 3


def test_unreported_cost_is_named(train):
    with pytest.raises(SystemExit, match=r"costs.bump: .* The game reports fall"):
        train(Team((VECTOR, make_cost_sensor(["fall"]))), human_like={"costs": {"bump": {}}})


def test_built_in_event_can_be_limited(run_learn):
    human_like = {"turn": None, "costs": {"coins": {"limit": 1e-4}}}
    settings = make_behavior_config(Team(), human_like, max_steps=4000, summary_freq=2000)
    run = run_learn({"behaviors": {"Bot": settings}}, None, "--env", "abcrl:platformer")
    assert np.sum(run.get_curve("Costs/coins")) > 0
    assert "coins" in run.training.penalty_method.get_constraints()


class EarlyTerminationTeam(Team):
    """Action 0 of every branch at once is likely to end the episode."""

    def step(self, actions):
        is_terminating = ~actions.discrete.any(axis=1) & (self.rng.random(self.agent_count) < 0.6)
        self.episode_step[is_terminating] = self.episode_length - 1
        super().step(actions)


@pytest.mark.parametrize(("W", "warned"), [(50, True), (1e-4, False)])
def test_constant_penalty_warns_on_early_termination(train, caplog, W, warned):
    team = EarlyTerminationTeam(episode_length=50, reward_function=lambda _: 0.01)
    train(team, human_like={"method": "constant", "W": W}, summary_freq=200, max_steps=4000)
    assert ("to escape the penalty" in caplog.text) == warned
