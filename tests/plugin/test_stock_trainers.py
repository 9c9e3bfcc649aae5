"""ML-Agents' trainers under the patches of `abcrl_compat`."""

import json

import onnx
import pytest

from plugin.cue_game import HYBRID, Team

SAC = {"batch_size": 32, "buffer_size": 1000, "steps_per_update": 20.0, "save_replay_buffer": True}
CASES = {
    "ppo": {"reward_signals": {"curiosity": {"strength": 0.01}, "rnd": {"strength": 0.01}}},
    "sac": {"hyperparameters": SAC},
    "poca": {"network_settings": {"memory": {"memory_size": 8, "sequence_length": 4}}},
    "abc_ppo": {},
}


@pytest.mark.parametrize("trainer_type", CASES)
def test_trainer_resumes_and_exports_for_unity(train, trainer_type):
    team = Team(actions=HYBRID, group_size=2 * (trainer_type == "poca"))
    settings = {"trainer_type": trainer_type, **CASES[trainer_type]}
    train(team, "--env", "abcrl:cue", max_steps=300, **settings)
    run = train(team, "--env", "abcrl:cue", "--resume", max_steps=600, **settings)
    status = json.loads((run.directory / "run_logs/training_status.json").read_text())
    assert status["Bot"]["final_checkpoint"]["steps"] >= 600
    model = onnx.load(run.directory / "Bot.onnx")
    assert (model.ir_version, [opset.version for opset in model.opset_import]) == (4, [9])
