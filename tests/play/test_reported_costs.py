import numpy as np
import pytest
from mlagents_envs.base_env import ActionTuple

from abcrl.config.human_like import HumanLike
from abcrl.errors import InputError
from abcrl.games.catalog import open_game
from abcrl.onnx_models.contract import validate_brain
from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.play.loop import iterate_steps
from abcrl.play.overrides import ConditioningOverrides
from abcrl.reports.metric_estimates import estimate_metrics
from abcrl.serving.live_stats import LiveStats
from onnx_models.toy_brains import TURN, make_toy_brain, save_model
from play.solo import play
from reports.conditioned_brains import make_conditioned_toy_brain

GAMES = "gym:sweeps.small_games"


def make_random_policy():
    rng = np.random.default_rng(0)
    return lambda policy_input: ActionTuple(
        discrete=rng.integers(3, size=(len(policy_input.agent), 1))
    )


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("window", [0, 2])
def test_reported_cost_belongs_to_previous_decision(mode, window):
    game = open_game(f"{GAMES}:Bumps{mode}-v0", areas=3)
    (spec,) = game.behavior_specs.values()
    assert spec.observation_specs[-1].name == "zzAbcRl3 bump"
    episodes = play(game, make_random_policy(), HumanLike(), 300, score_window=window)
    assert episodes.get_total("bump").tolist() == (2 * episodes.get_total("share_0_1")).tolist()
    assert episodes.lengths.tolist() == episodes.scores.tolist()
    assert estimate_metrics(episodes)["bump"].value.mean == pytest.approx(2 / 3, abs=0.1)


def test_live_stats_include_reported_costs():
    def select_bump(policy_input):
        return ActionTuple(discrete=np.ones((len(policy_input.agent), 1)))

    steps = iterate_steps(open_game(f"{GAMES}:BumpsDisabled-v0"), lambda *_: (select_bump, TURN))
    (agents,) = [next(steps) for _ in range(20)][-1].values()
    metrics = LiveStats("Gym", validate_brain(make_toy_brain())).take_snapshot(agents).figures
    by_name = {spec.name: value for spec, value in metrics.items()}
    assert next(iter(by_name)) == "circles"
    assert (by_name["bump"], by_name["flickers_turn"]) == (2, 0)


def test_reported_costs_are_hidden_from_brain(tmp_path):
    brain = save_model(make_conditioned_toy_brain(), tmp_path / "Gym.onnx")
    unpenalised, penalised = (
        evaluate_brain(
            brain, f"{GAMES}:BumpsDisabled-v0", sliders=ConditioningOverrides(dial=dial, skill=0)
        )
        for dial in (0, 1)
    )
    assert (
        estimate_metrics(unpenalised)["bump"].value.mean
        > 5 * estimate_metrics(penalised)["bump"].value.mean
        > 0
    )


def test_reported_costs_are_passed_to_stock_brain(tmp_path):
    weights = np.zeros((5, 3))
    weights[4, 0] = 100  # it bumps, unless it has just bumped
    stock = make_toy_brain(((4,), (1,)), weights=weights, bias=[0, 50, 0])
    episodes = evaluate_brain(save_model(stock, tmp_path / "Gym.onnx"), f"{GAMES}:BumpsDisabled-v0")
    assert episodes.get_total("share_0_1").tolist() == np.ceil(episodes.lengths / 2).tolist()


def test_undeclared_cost_is_logged_once(caplog):
    episodes = play(
        open_game(f"{GAMES}:Declared-v0"), make_random_policy(), HumanLike(), score_window=50
    )
    assert episodes.reported == ["rare"]
    assert caplog.text.count("'bump', which is not measured") == 1


def test_invalid_cost_name_is_rejected():
    with pytest.raises(InputError, match="'hit wall'"):
        open_game(f"{GAMES}:BadName-v0")


def test_game_without_costs_has_no_cost_sensor():
    (spec,) = open_game(f"{GAMES}:Endless-v0").behavior_specs.values()
    assert len(spec.observation_specs) == 1
