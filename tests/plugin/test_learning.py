"""Every type of sensor, action, network and trainer learns the cue game."""

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec

from abcrl.games.lockstep import make_sensor_spec
from abcrl.specs.sensors import SLIDER_SENSORS
from onnx_models.random_brains import get_actions, run_graph
from plugin.conftest import make_behavior_config
from plugin.cue_game import (
    BUFFER,
    CAMERA,
    CONTINUOUS,
    GOAL,
    GRID,
    HYBRID,
    RAYS,
    VECTOR,
    CueGame,
    Team,
)

LSTM = {"memory": {"sequence_length": 4, "memory_size": 16}}
SHARED = {"shared_critic": True}
LOW_LEARNING_RATE = {"hyperparameters": {"learning_rate": 0.003}}
POCA, VTRACE = {"trainer_type": "abc_poca"}, {"trainer_type": "abc_vtrace", "max_steps": 8000}
CASES = {
    "hybrid masked": (Team(actions=HYBRID, is_masked=True), {}),
    "continuous": (Team(actions=CONTINUOUS), {}),
    "one agent": (Team(agent_count=1), {}),
    "camera": (Team((VECTOR, CAMERA)), LOW_LEARNING_RATE | {"max_steps": 6000}),
    "grid": (Team((GRID,)), LOW_LEARNING_RATE),
    "buffer": (Team((RAYS, BUFFER)), LOW_LEARNING_RATE),
    "goal": (Team((RAYS, GOAL)), {}),
    "dial": (Team((VECTOR, *SLIDER_SENSORS)), {"network_settings": {"normalize": True}}),
    "irregular": (Team(is_irregular=True), {}),
    "shared critic": (Team(), {"hyperparameters": SHARED}),
    "threaded": (Team(), {"threaded": True}),
    "lstm": (
        Team(needs_memory=True, episode_length=4, is_irregular=True),
        {"network_settings": LSTM},
    ),
    "lstm shared": (
        Team(needs_memory=True, episode_length=4),
        {"network_settings": LSTM, "hyperparameters": SHARED},
    ),
    "groups": (Team(group_size=2), POCA),
    "groups irregular lstm": (
        Team(actions=HYBRID, group_size=2, is_irregular=True),
        POCA | {"network_settings": LSTM, "max_steps": 8000},
    ),
    "vtrace": (Team(actions=HYBRID, is_irregular=True), VTRACE),
    "vtrace lstm": (
        Team(needs_memory=True, episode_length=4),
        VTRACE | {"network_settings": LSTM},
    ),
    "empty sensor": (
        Team((make_sensor_spec("empty", 0), VECTOR)),
        {"network_settings": {"normalize": True}},
    ),
    "only a buffer": (Team((BUFFER,)), LOW_LEARNING_RATE),
    "odd branches": (Team(actions=ActionSpec(0, (2, 1, 40, 3))), {}),
    "ab_cpo": (Team(), {"human_like": {"method": "ab_cpo", "V_th": 8}}),
}


def compute_accuracy(run, name="Bot"):
    """The fraction of correct answers in the last two summaries."""
    lengths = run.get_curve("Environment/Episode Length", name)[-2:]
    return np.sum(run.get_curve("Environment/Score", name)[-2:]) / np.sum(lengths)


@pytest.mark.parametrize("case", CASES)
def test_trainer_learns_and_exports_matching_brain(train, case):
    team, changes = CASES[case]
    run = train(team, **changes)
    max_accuracy = (
        0.8 if team.group_size and team.is_irregular else 1
    )  # groupmates often decide on different steps
    assert compute_accuracy(run) > 0.82 * max_accuracy
    assert list(run.load_brain().observations.values()) == [sensor.shape for sensor in team.sensors]
    assert run.game.is_closed


def test_stock_and_abcrl_trainers_share_run(run_learn):
    teams = {"Bot?team=0": Team(), "Stock?team=0": Team((CAMERA, VECTOR))}
    stock = make_behavior_config(teams["Stock?team=0"], trainer_type="ppo", max_steps=3000)
    run = run_learn(
        {"behaviors": {"Bot": make_behavior_config(Team()), "Stock": stock}}, CueGame(teams)
    )
    assert compute_accuracy(run) > 0.82
    assert run.get_curve(behavior="Stock")[-1] > run.get_curve(behavior="Stock")[0]
    assert run.load_brain("Stock").card is None


def test_teams_share_policy_without_self_play(run_learn):
    teams = {"Bot?team=0": Team(is_irregular=True), "Bot?team=1": Team(is_irregular=True)}
    assert (
        compute_accuracy(
            run_learn({"behaviors": {"Bot": make_behavior_config(Team())}}, CueGame(teams))
        )
        > 0.82
    )


@pytest.mark.parametrize(("trainer", "group_size"), [("abc_ppo", 0), ("abc_poca", 2)])
def test_self_play_swaps_teams_and_updates_elo(run_learn, trainer, group_size):
    teams = {f"Bot?team={index}": Team(group_size=group_size, episode_length=3) for index in (0, 1)}
    self_play = {"save_steps": 500, "team_change": 1500, "swap_steps": 200}
    config = {
        "behaviors": {
            "Bot": make_behavior_config(Team(), trainer_type=trainer, self_play=self_play)
        }
    }
    run = run_learn(config, CueGame(teams))
    assert compute_accuracy(run) > 0.82
    assert run.game.reset_count == 3
    elo = run.trainers["Bot"].current_elo
    assert elo > 1250

    config["behaviors"]["Bot"]["max_steps"] = 4001
    resumed = run_learn(config, CueGame(teams), "--resume")
    assert resumed.trainers["Bot"].initial_elo == elo
    assert len(resumed.trainers["Bot"].policy_snapshots) >= 7


@pytest.mark.parametrize("signal", ["curiosity", "rnd"])
def test_intrinsic_reward_trains_with_extrinsic(train, signal):
    signals = {signal: {"strength": 0.01, "network_settings": {"hidden_units": 8}}}
    run = train(Team((CAMERA, VECTOR, *SLIDER_SENSORS)), reward_signals=signals, max_steps=3000)
    assert run.get_curve(f"Policy/{signal.capitalize()} Reward per Decision")[-1] > 0
    assert run.get_curve()[-1] > run.get_curve()[0] + 1


def test_last_summary_reports_training(train):
    assert train(Team(), max_steps=1000).get_curve("Is Training") == [1, 1]


def test_seeded_run_is_reproducible(train):
    first, second = (train(Team(is_irregular=True), run_id=name, max_steps=1500) for name in "ab")
    assert first.curves == second.curves


def test_memory_is_bounded_with_new_agent_ids(train):
    run = train(Team(is_irregular=True), max_steps=6000)
    assert next(run.game._ids) > 500
    assert next(run.trainers["Bot"].slot_counter) <= 8
    assert len(run.training._buffer._columns[0]) < 2000


@pytest.mark.parametrize(("trainer", "group_size"), [("abc_ppo", 0), ("abc_poca", 2)])
def test_curriculum_uses_unpenalized_score(run_learn, trainer, group_size):
    team, penalty = Team(group_size=group_size), {"method": "constant", "W": 1000}
    criteria = {"behavior": "Bot", "threshold": 4, "min_lesson_length": 20, "require_reset": True}
    lessons = [
        {"name": "easy", "value": 0, "completion_criteria": criteria},
        {"name": "hard", "value": 1},
    ]
    config = {
        "behaviors": {
            "Bot": make_behavior_config(team, penalty, trainer_type=trainer, max_steps=1000)
        },
        "environment_parameters": {"level": {"curriculum": lessons}},
    }
    run = run_learn(config, CueGame(team))
    assert min(run.get_curve("Environment/Score")) > 3  # the penalty alone is in the hundreds
    assert run.get_curve("Environment/Lesson Number/level")[-1] == 1
    assert run.game.reset_count == 2

    config["behaviors"]["Bot"]["max_steps"] = 1600
    resumed = run_learn(config, CueGame(team), "--resume")
    assert resumed.get_curve("Environment/Lesson Number/level")[0] == 1
    assert resumed.game.reset_count == 1


@pytest.mark.parametrize("method", ["none", "constant", "ab_cpo"])
def test_unconditioned_brain_ignores_dial_input(train, method):
    brain = train(
        Team((VECTOR, *SLIDER_SENSORS)), human_like={"method": method}, max_steps=600
    ).load_brain()
    assert not brain.is_adjustable
    observations = [[np.random.default_rng(0).random((200, 4))]] * 3
    low, high = (get_actions(run_graph(brain.model, observations, dial), "") for dial in (0, 1))
    np.testing.assert_array_equal(low, high)


def test_reward_penalty_warns_without_costs(train, caplog):
    train(Team(), human_like={"turn": None, "W": 1}, max_steps=1)
    assert "no cost to penalize: give 'turn', 'costs' or 'humans'" in caplog.text
