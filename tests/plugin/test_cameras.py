"""With a camera, rollouts use a copy of the encoder, and the critic trains in the background."""

import time

import pytest
import torch

from abcrl.algorithms import ppo
from plugin.cue_game import CAMERA, HYBRID, VECTOR, Team

TEAM = Team((CAMERA, VECTOR), HYBRID)
CPU_FLAGS = ("--torch-device", "cpu")  # a GPU run neither copies the encoder nor defers the critic


def load_networks(run):
    saved = torch.load(run.directory / "Bot" / "checkpoint.pt")
    return saved["Policy"], saved["Optimizer:critic"]


@pytest.mark.parametrize("trainer_type", ["abc_ppo", "abc_poca"])
def test_background_critic_update_matches_synchronous_update(train, monkeypatch, trainer_type):
    settings, delayed_updates = {"trainer_type": trainer_type, "max_steps": 900}, []
    settings["hyperparameters"] = {"batch_size": 128}  # enough frames for two cores

    def train_after_delay(*arguments, original=ppo.Ppo._train_critic):
        time.sleep(1)
        delayed_updates.append(original(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(ppo, "needs_both_cores", lambda *_: False)
        expected = load_networks(train(TEAM, *CPU_FLAGS, run_id="synchronous", **settings))
    monkeypatch.setattr(ppo.Ppo, "_train_critic", train_after_delay)
    actual = load_networks(train(TEAM, *CPU_FLAGS, **settings))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
    assert len(delayed_updates) == 3


def test_encoder_session_uses_latest_weights(train, monkeypatch):
    errors = []

    def record_error(learner, rollout, *others, original=ppo.Ppo.train_on_rollout):
        latest_rows = rollout.transition_start_rows[-50:]
        with torch.no_grad():
            outputs = learner.actor.apply_output_layer(
                learner.recompute_hidden(rollout, latest_rows[:, None])
            ).numpy()
        errors.append(abs(outputs - rollout.batch.actor_outputs[latest_rows]).max())
        original(learner, rollout, *others)

    monkeypatch.setattr(ppo.Ppo, "train_on_rollout", record_error)
    train(TEAM, *CPU_FLAGS, max_steps=900)
    assert len(errors) == 3
    assert max(errors) < 1e-3
