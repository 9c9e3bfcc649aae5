"""A resumed run continues from the latest step, and rewrites no file unless it has trained."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch

from abcrl.onnx_models.contract import validate_brain
from abcrl.plugin.controller import AbcTrainerController
from abcrl.specs.sensors import SLIDER_SENSORS, make_cost_sensor
from abcrl.training import checkpoints
from onnx_models.random_brains import get_actions, run_graph
from plugin.conftest import make_behavior_config
from plugin.cue_game import BUFFER, GOAL, HYBRID, VECTOR, CueGame, Team

RUN_DIRECTORY = Path("results/run")


def read_run_files():
    suffixes = (".pt", ".onnx", ".yaml")
    return {path: path.read_bytes() for path in RUN_DIRECTORY.rglob("*") if path.suffix in suffixes}


@pytest.mark.parametrize(
    "changes", [{}, {"threaded": True}, {"trainer_type": "ppo"}], ids=["abcrl", "threaded", "stock"]
)
def test_finished_behavior_is_saved_before_kill(run_learn, monkeypatch, changes):
    def interrupt_when_saved(is_correct):
        if (RUN_DIRECTORY / "Quick.onnx").exists():
            raise KeyboardInterrupt
        return float(is_correct)

    def run(reward, *flags):
        behaviors = {
            "Quick": make_behavior_config(Team(), max_steps=300, **changes),
            "Slow": make_behavior_config(Team()),
        }
        game = CueGame({"Quick?team=0": Team(), "Slow?team=0": Team(reward_function=reward)})
        return run_learn({"behaviors": behaviors}, game, *flags)

    monkeypatch.setattr(AbcTrainerController, "_save_models", lambda _: None)  # as after a kill
    run(interrupt_when_saved)
    validate_brain(RUN_DIRECTORY / "Quick.onnx")
    assert run(interrupt_when_saved, "--resume").trainers["Quick"].get_step > 300


@pytest.mark.parametrize("with_status", [True, False])
def test_latest_checkpoint_is_selected_by_step(train, with_status):
    settings = {"max_steps": 1000, "checkpoint_interval": 300}
    steps = train(Team(), **settings).trainers["Bot"].get_step
    (RUN_DIRECTORY / "Bot/checkpoint.pt").unlink()
    if not with_status:
        (RUN_DIRECTORY / "run_logs/training_status.json").unlink()
    # Modification times in name order, as after unzipping: Bot-1… is the oldest.
    for time, path in enumerate(sorted(RUN_DIRECTORY.glob("Bot/*.pt"))):
        os.utime(path, (time, time))
    team = Team()
    assert train(team, "--resume", **settings).trainers["Bot"].get_step == steps
    assert not team.action_log


def test_checkpoint_fallback_ignores_overwritten_run(train):
    train(Team(), max_steps=900)
    steps = train(Team(), "--force", max_steps=300).trainers["Bot"].get_step
    (RUN_DIRECTORY / "Bot/checkpoint.pt").write_bytes(b"")
    assert train(Team(), "--resume", max_steps=300).trainers["Bot"].get_step == steps


def test_resume_leaves_finished_stock_run_unchanged(train):
    train(Team(), "--env", "abcrl:cue", trainer_type="ppo", max_steps=300)
    before = read_run_files()
    train(Team(), "--resume", max_steps=300)
    assert read_run_files() == before
    assert train(Team(), "--resume", max_steps=900).load_brain().card.steps > 900


def run_fine_tune(train, trainer, before, after, network):
    """Fine-tune a stock run for one step, and assert that the action distributions match."""
    options = {"network_settings": network, "max_steps": 1000}
    stock = train(Team(before, HYBRID), "--env", "abcrl:cue", trainer_type=trainer, **options)
    options |= {"trainer_type": f"abc_{trainer}", "max_steps": 1, "run_id": "abcrl"}
    abcrl_run = train(Team(after, HYBRID), "--initialize-from", "run", **options)
    rng, action_statistics = np.random.default_rng(0), []
    observations = [
        rng.random((1, *sensor.shape)).repeat(5000, 0)
        for sensor in abcrl_run.training.spec.observation_specs
    ]
    for run in (stock, abcrl_run):
        actions = get_actions(
            run_graph(run.load_brain().model, [observations] * 2, dial=0), kind=""
        )[-1]
        action_statistics.append(np.hstack([actions.mean(0), actions.std(0)]))
    assert action_statistics[1] == pytest.approx(action_statistics[0], abs=0.05)
    assert abcrl_run.load_brain().card.setting.dial == 0
    return abcrl_run


@pytest.mark.parametrize(
    ("sensors", "trainer", "network"),
    [
        ((VECTOR, BUFFER), "ppo", {"normalize": True}),
        ((VECTOR, GOAL), "ppo", {}),
        ((VECTOR,), "poca", {"memory": {"sequence_length": 4, "memory_size": 8}}),
    ],
)
def test_fine_tune_preserves_stock_policy_with_component(train, sensors, trainer, network):
    abcrl_run = run_fine_tune(train, trainer, sensors, (*sensors, *SLIDER_SENSORS), network)
    key = "value_heads.value_heads.extrinsic.weight"
    saved = checkpoints.read_checkpoint(RUN_DIRECTORY / "Bot/checkpoint.pt")["Optimizer:critic"]
    actual = abcrl_run.training.learner.critic.network.state_dict()[key]
    assert torch.equal(actual.cpu(), saved[key])


@pytest.mark.parametrize(("sensor_count", "normalize"), [(1, False), (2, True)])
def test_fine_tune_removes_stock_component_inputs(train, sensor_count, normalize):
    before, after = (VECTOR, *SLIDER_SENSORS[:sensor_count]), (VECTOR, *SLIDER_SENSORS)
    run_fine_tune(train, "ppo", before, after, {"normalize": normalize})


def test_fine_tune_removes_stock_cost_inputs(train):
    team, options = Team((VECTOR, make_cost_sensor(["bump"]))), {"max_steps": 1}
    train(team, "--env", "abcrl:cue", trainer_type="ppo", **options)
    abcrl_run = train(team, "--initialize-from", "run", run_id="abcrl", **options)
    key = "network_body._body_endoder.seq_layers.0.weight"
    stock = checkpoints.read_checkpoint(RUN_DIRECTORY / "Bot/checkpoint.pt")["Policy"][key]
    assert torch.equal(abcrl_run.training.learner.actor.state_dict()[key].cpu(), stock[:, :-1])


@pytest.mark.parametrize("trainer_type", ["abc_ppo", "abc_vtrace"])
def test_resume_adds_and_removes_signals_costs_and_skill(train, trainer_type):
    train(Team(), trainer_type=trainer_type, max_steps=3000)
    controls = {"answer": {"branch": 0, "presses_per_minute": 600}}
    more = {
        "reward_signals": {
            "curiosity": {"strength": 0.01, "network_settings": {"hidden_units": 8}}
        },
        "human_like": {"controls": controls, "skill": {"reaction_ms": [0, 0]}},
    }
    for steps, changes in ((3600, more), (4200, {})):
        run = train(Team(), "--resume", trainer_type=trainer_type, max_steps=steps, **changes)
        assert run.get_curve()[0] > 7.5
        assert run.load_brain().card.steps > steps
