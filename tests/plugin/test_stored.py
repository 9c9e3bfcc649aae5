"""Files of every released format must load completely. Add directories; never rewrite one.

A directory is named for its checkpoint's format. Those in CUE_SENSORS are runs of the cue game, and
the others are of Banana Collector.
"""

import json
import shutil
from pathlib import Path

import attr
import numpy as np
import pytest
import torch
import yaml
from mlagents_envs.base_env import ActionSpec

from abcrl.onnx_models.contract import validate_brain
from abcrl.play.brain_evaluator import evaluate_brain
from abcrl.play.brain_policy import BrainPolicy
from abcrl.play.overrides import ConditioningOverrides
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.specs.sensors import TURN_SENSOR
from abcrl.training import checkpoints
from abcrl.training.migration import migrate_checkpoint
from onnx_models.random_brains import RandomBrain
from play.solo import play
from plugin.cue_game import GOAL, HYBRID, VECTOR, CueGame, Team

STORED = Path(__file__).parents[1] / "stored"
BANANA_ACTIONS = ActionSpec(0, (3, 3))
BEHAVIOR_DIRECTORY = Path("results/run/Bot")
PRIOR_PREFIXES = ("reflexes", "hands", "action_head")  # before format 6, which dropped them
FIRST_BIAS = "network_body._body_endoder.seq_layers.0.bias"
MIGRATED_PREFIXES = (*PRIOR_PREFIXES, FIRST_BIAS, "from_history")
CUE_SENSORS = {
    "2_lstm": (VECTOR,),
    "2_teams": (VECTOR,),
    "2_vtrace": (VECTOR, TURN_SENSOR),
    "2_goal": (VECTOR, GOAL),
    "2_goal2": (VECTOR, GOAL),
    "2_given": (VECTOR, TURN_SENSOR),
}


def copy_stored_run(name):
    """Copy a stored run into ML-Agents' layout, and return its config and checkpoint."""
    stored = STORED / name
    BEHAVIOR_DIRECTORY.mkdir(parents=True)
    (logs := BEHAVIOR_DIRECTORY.with_name("run_logs")).mkdir()
    for pattern, destination in {
        "*.pt": BEHAVIOR_DIRECTORY,
        "*.onnx": BEHAVIOR_DIRECTORY.parent,
        "*.json": logs,
        "*.yaml": ".",
    }.items():
        for path in stored.glob(pattern):
            shutil.copy(path, destination)
    config = yaml.safe_load((stored / "config.yaml").read_bytes())
    return config, checkpoints.read_checkpoint(stored / "checkpoint.pt")


def get_step(checkpoint):
    return next(iter(checkpoint["global_step"].values())).item()


@pytest.mark.parametrize("name", [path.name for path in sorted(STORED.glob("[0-9]"))])
def test_stored_run_resumes_and_evaluates(run_learn, name):
    config, saved = copy_stored_run(name)
    brain = validate_brain(STORED / name / "Bot.onnx")
    assert brain.card.profile.features["shaking"].mean > 0
    assert set(evaluate_brain(Path(brain.source), "abcrl:banana", areas=1, episodes=1).lengths) == {
        500
    }

    finished = run_learn(config, None, "--env", "abcrl:banana", "--resume")
    for field in ("steps", "human_like", "profile"):
        assert getattr(finished.load_brain().card, field) == getattr(brain.card, field)
    # These are recomputed from stored sums, and processors round the last bit differently.
    for point, stored in zip(finished.load_brain().card.dial, brain.card.dial, strict=True):
        np.testing.assert_allclose(*(np.hstack(attr.astuple(p)) for p in (point, stored)), 1e-12)
    scores = json.loads(saved["abcrl"]["state"])["shaping"]["scores"]
    assert (
        scores.get("history", scores)["V_0"] == finished.training.penalty_method.scores.history.V_0
    )
    weights = finished.training.learner.actor.state_dict()
    for key, stored in saved["Policy"].items():
        if int(name) >= 6 or not key.startswith(MIGRATED_PREFIXES):
            torch.testing.assert_close(weights[key].cpu(), stored[..., : weights[key].shape[-1]])

    config["behaviors"]["Bot"]["max_steps"] += 15_000
    longer = run_learn(config, None, "--env", "abcrl:banana", "--resume")
    assert longer.load_brain().card.steps > brain.card.steps


@pytest.mark.parametrize("name", ["1", "2", "3", "4"])
def test_value_heads_before_format_5_keep_their_values(run_learn, name):
    config, saved = copy_stored_run(name)
    learner = run_learn(config, None, "--env", "abcrl:banana", "--resume").training.learner
    critic, stored_scales = saved["Optimizer:critic"], saved["abcrl"]["value_scale"]
    encoding = torch.randn(8, learner.critic.get_value_heads()[0].in_features)
    outputs = learner.critic.apply_value_heads(encoding).detach().cpu().numpy()
    values = learner.value_normalizer.denormalize_outputs(outputs, np.arange(8))
    values_by_head = dict(zip(learner.value_normalizer.state_dict(), values.T, strict=True))
    assert "extrinsic" in stored_scales
    for head in stored_scales.keys() & values_by_head.keys():
        weight, bias = (critic[f"value_heads.value_heads.{head}.{k}"] for k in ("weight", "bias"))
        expected = stored_scales[head][0] * (encoding.cpu() @ weight[0] + bias)
        np.testing.assert_allclose(values_by_head[head], expected, rtol=1e-4, atol=1e-6)


def test_format_4_cost_scale_moves_to_method_state():
    state = {"shaping": {"multipliers": {"wall.bump": [], "unseen": []}, "scores": {"table": {}}}}
    heads = {"extrinsic": [8.0, 8.0, -1.0], "cost_wall_bump": [64.0, 64.0, 0.0]}
    checkpoint = checkpoints.read_checkpoint(STORED / "4/checkpoint.pt")
    checkpoint["abcrl"] |= {"value_scale": heads, "state": json.dumps(state)}
    migrated = migrate_checkpoint(checkpoint, RandomBrain(actions=BANANA_ACTIONS).actor)["abcrl"]
    assert json.loads(migrated["state"])["shaping"]["cost_scales"] == {"wall.bump": 64}
    assert migrated["value_scale"] == {"extrinsic": {"scale": 8}, "cost_wall_bump": {"scale": 64}}


@pytest.mark.parametrize("name", ["3", "3_recordings", "4", "5"])
def test_hidden_layer_before_format_6_keeps_its_values(run_learn, caplog, name):
    """Those formats' dial features were not centered, and their history can be shorter."""
    config, saved = copy_stored_run(name)
    actor = run_learn(
        config, None, "--env", "abcrl:banana", "--resume"
    ).training.learner.actor.cpu()
    assert Path("results/run/Bot.onnx").read_bytes() == (STORED / name / "Bot.onnx").read_bytes()
    assert "critic is reinitialized" not in caplog.text

    old, dial, skill = saved["Policy"], 0.75, 1.0
    history = torch.randn(8, actor.action_head.history_size, device="cpu")
    encoding = torch.zeros(8, actor.observation_encoding_size, device="cpu")
    conditioning = torch.from_numpy(ConditioningSpec.make_batch([dial] * 8, skill))
    actual, _ = actor.forward_body(encoding, conditioning, history, memory=None)
    features = [1.5 * dial, 3 * 0.25, 0, 0]
    if handicap := actor.action_head.handicap:
        features[2:] = 4 * skill, 4 * handicap.get_delay_steps(skill) / handicap.max_delay
    size = min(len(old["from_history"]), history.shape[1])
    expected = old[FIRST_BIAS] + history.new_tensor(features) @ old["from_setting"]
    expected = expected + history[:, :size] @ old["from_history"][:size]
    torch.testing.assert_close(actual, torch.nn.functional.silu(expected))


def test_format_5_value_statistics_are_restored(run_learn):
    config, saved = copy_stored_run("5")
    learner = run_learn(config, None, "--env", "abcrl:banana", "--resume").training.learner
    assert any(saved["abcrl"]["value_scale"]["extrinsic"]["means"])
    assert learner.value_normalizer.state_dict() == saved["abcrl"]["value_scale"]


def test_format_3_run_with_recordings_trains_further_and_is_backed_up(run_learn):
    config, saved = copy_stored_run("3_recordings")
    config["behaviors"]["Bot"]["max_steps"] += 12_000
    longer = run_learn(config, None, "--env", "abcrl:banana", "--resume")
    assert longer.load_brain().card.steps > get_step(saved)
    assert (BEHAVIOR_DIRECTORY / "checkpoint-format-3.pt").exists()


@pytest.mark.parametrize("name", CUE_SENSORS)
def test_format_2_run_keeps_score_and_is_backed_up(run_learn, caplog, name):
    config, saved = copy_stored_run(name)
    team_ids = range(2 if name == "2_teams" else 1)

    def make_game():
        options = {
            "sensors": CUE_SENSORS[name],
            "actions": HYBRID,
            "group_size": 2 * (len(team_ids) > 1),
        }
        return CueGame({f"Bot?team={index}": Team(**options) for index in team_ids})

    settings = config["behaviors"]["Bot"]
    settings |= {"max_steps": get_step(saved) + 500, "summary_freq": 250}
    run = run_learn(config, make_game(), "--resume")
    assert run.get_curve("Environment/Score")[0] > 9  # each had 9.8 or more, of 10
    assert "is reinitialized" not in caplog.text
    assert 500 <= run.load_brain().card.steps - get_step(saved) < 1000
    assert checkpoints.read_checkpoint(BEHAVIOR_DIRECTORY / "checkpoint.pt")["abcrl"]["format"] > 2
    older = (BEHAVIOR_DIRECTORY / "checkpoint-format-2.pt").read_bytes()
    assert older == (STORED / name / "checkpoint.pt").read_bytes()


def test_format_2_run_keeps_lesson_and_opponents(run_learn):
    config, saved = copy_stored_run("2_teams")
    teams = {f"Bot?team={index}": Team(actions=HYBRID, group_size=2) for index in (0, 1)}
    config["behaviors"]["Bot"] |= {"max_steps": get_step(saved) + 100, "summary_freq": 50}
    config["behaviors"]["Bot"]["self_play"]["save_steps"] = 9999
    run = run_learn(config, CueGame(teams), "--resume")
    assert run.get_curve("Environment/Lesson Number/level")[0] == 1
    stored_state, trainer = saved["abcrl"]["self_play"], run.trainers["Bot"]
    assert trainer.policy_elos == pytest.approx(stored_state["policy_elos"], abs=15)
    key = "action_model._continuous_distribution.mu.weight"
    for old, new in zip(stored_state["policy_snapshots"], trainer.policy_snapshots, strict=True):
        assert torch.equal(old["Bot"][key], new["Bot"][key].cpu())


def test_format_2_dial_brain_reproduces_actions():
    """`actions.json` holds the actions that abcrl 0.2.0 selected with this brain."""
    game = CueGame(Team(actions=HYBRID, agent_count=2))
    team, spec = game.teams["Bot?team=0"], game.behavior_specs["Bot?team=0"]
    brain = validate_brain(STORED / "2_vtrace/Bot.onnx")
    player = BrainPolicy(brain, spec, deterministic=True, sliders=ConditioningOverrides(V_th=5))
    play(game, player, brain.card.human_like, 3)
    actions = np.array(
        [np.hstack([action.continuous, action.discrete]) for action in team.action_log]
    )
    expected = json.loads((STORED / "2_vtrace/actions.json").read_bytes())
    assert actions[:30] == pytest.approx(np.array(expected), abs=1e-4)
