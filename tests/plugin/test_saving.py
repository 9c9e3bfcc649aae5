"""Saving and loading checkpoints, including every failure that could lose one."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from abcrl.algorithms.ppo import Ppo
from abcrl.plugin import trainer as trainer_module
from abcrl.training import checkpoints
from plugin.conftest import make_behavior_config
from plugin.cue_game import RAYS, CueGame, Team

SHORT_RUN = {"max_steps": 1000, "checkpoint_interval": 400}
CHECKPOINT = Path("results/run/Bot/checkpoint.pt")


def read_files(directory=Path("results")):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def read_saved_step(path=CHECKPOINT):
    return next(iter(checkpoints.read_checkpoint(path)["global_step"].values())).item()


@pytest.mark.parametrize("method", [{}, {"method": "ab_cpo", "V_th": 2, "stable_loss": 1}])
def test_method_state_is_restored_by_resume_only(train, method):
    first = train(Team(), human_like=method, max_steps=2000).training
    assert first.penalty_method.compute_weight() > 0
    resumed = train(Team(), "--resume", human_like=method, max_steps=2000).training
    assert resumed.state_dict() == first.state_dict()
    assert resumed.penalty_method.compute_weight() == first.penalty_method.compute_weight()
    np.testing.assert_array_equal(
        resumed.learner.value_normalizer.scales, first.learner.value_normalizer.scales
    )
    for name, optimizer in first.learner.get_optimizers().items():
        torch.testing.assert_close(
            resumed.learner.get_optimizers()[name].state_dict()["state"],
            optimizer.state_dict()["state"],
            check_device=False,  # loading leaves Adam's step counts on the CPU
        )

    fine_tuned = train(
        Team(), "--initialize-from", "run", run_id="new", human_like=method, max_steps=1
    )
    assert fine_tuned.training.penalty_method.scores.recent_mean_score is None
    assert not fine_tuned.training.learner.optimizers[0].state


@pytest.mark.parametrize("names", [("Bot", "Bot"), ("Goalie", "Striker")])
def test_self_play_resume_keeps_learning_team(run_learn, names):
    self_play = {"save_steps": 500, "team_change": 1000, "swap_steps": 200}
    config = {"default_settings": make_behavior_config(Team(), self_play=self_play)}

    def get_learning_team_after(decisions, *flags):
        rewards = iter(range(decisions))

        def interrupt_when_exhausted(is_correct):
            if next(rewards, None) is None:
                raise KeyboardInterrupt
            return float(is_correct)

        teams = {
            f"{names[0]}?team=0": Team(reward_function=interrupt_when_exhausted),
            f"{names[1]}?team=1": Team(),
        }
        run = run_learn(config, CueGame(teams), *flags)
        return run.trainers[names[0]].controller.get_learning_team

    assert get_learning_team_after(1500) == 1
    assert get_learning_team_after(300, "--resume") == 1
    assert get_learning_team_after(700, "--resume") == 0


def test_resumed_fine_tune_ignores_init_path(train):
    train(Team(), run_id="base", max_steps=300)
    options = {"init_path": "results/base/Bot/checkpoint.pt", **SHORT_RUN}
    train(Team(), **options)
    before = checkpoints.read_checkpoint(CHECKPOINT)["Policy"]
    train(Team(), "--resume", **options)
    torch.testing.assert_close(checkpoints.read_checkpoint(CHECKPOINT)["Policy"], before)


@pytest.mark.parametrize(
    "corrupt", [lambda data: data[:999], lambda d: d[:500] + bytes(9) + d[509:]]
)
def test_corrupt_checkpoint_falls_back_with_warning(train, caplog, corrupt):
    train(Team(), **SHORT_RUN)
    newest = CHECKPOINT.with_name(f"Bot-{read_saved_step()}.pt")
    for path in (CHECKPOINT, newest):
        path.write_bytes(corrupt(path.read_bytes()))
    train(Team(), "--resume", **SHORT_RUN)
    assert "checkpoint.pt is damaged" in caplog.text
    assert f"Falling back to {Path('results/run/Bot/Bot-8')}" in caplog.text


def test_failed_load_overwrites_nothing(train):
    train(Team(), **SHORT_RUN)
    before = read_files()
    with pytest.raises(SystemExit, match=r"hidden_units went from 16 to 32"):
        train(Team(), "--resume", network_settings={"hidden_units": 32})
    with pytest.raises(SystemExit, match=r"checkpoint.pt does not fit"):
        train(Team((RAYS,)), "--resume")
    assert read_files() == before

    for path in CHECKPOINT.parent.glob("*.pt"):
        path.write_bytes(b"")
    before = read_files()
    with pytest.raises(SystemExit, match=r"checkpoint.pt is damaged.*No other checkpoint"):
        train(Team(), "--resume")
    assert read_files() == before


class CodeExecutingPickle:
    def __reduce__(self):
        return os.mkdir, ("executed",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"Policy": CodeExecutingPickle()}, "holds more than weights"),
        ({"Policy": {}, "abcrl": {"format": 99}}, "has format 99"),
        ([1, 2], "is no checkpoint"),
    ],
)
def test_invalid_checkpoint_is_rejected_by_name(train, content, message):
    torch.save(content, "other.pt")
    with pytest.raises(SystemExit, match=f"other.pt.*{message}"):
        train(Team(), init_path="other.pt")
    assert not Path("executed").exists()


@pytest.mark.parametrize("reward", [1e38, float("nan")])
def test_invalid_reward_names_agent_and_saves_weights(train, reward):
    rewards = iter([1.0] * 803 + [reward] + [1.0] * 999)
    with pytest.raises(SystemExit, match=r"Bot\?team=0: agent 3 was given a reward of"):
        train(Team(reward_function=lambda _: next(rewards)))
    assert read_saved_step() > 500


@pytest.mark.parametrize("threaded", [False, True])
def test_non_finite_weights_are_not_saved(train, monkeypatch, threaded):
    original = Ppo.train_on_rollout

    def diverge(self, rollout, evaluator, old_log_probs, step):
        if step > 600:
            self.actor.action_model._discrete_distribution.branches[0].bias.data[:] = torch.nan
        original(self, rollout, evaluator, old_log_probs, step)

    monkeypatch.setattr(Ppo, "train_on_rollout", diverge)
    with pytest.raises(SystemExit, match="no longer finite"):
        train(Team(), threaded=threaded, **SHORT_RUN)
    assert 400 <= read_saved_step() < 600


def test_full_disk_preserves_previous_files(train, monkeypatch):
    train(Team(), **SHORT_RUN)
    before = {
        path: data
        for path, data in read_files().items()
        if path.suffix in (".pt", ".onnx", ".json")
    }

    def fail_large_fsync(descriptor):
        if os.fstat(descriptor).st_size > 5000:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_large_fsync)
    with pytest.raises(SystemExit, match=r"Cannot write .*\.pt: No space left"):
        train(Team(), "--resume", **SHORT_RUN | {"max_steps": 2000})
    assert before.items() <= read_files().items()
    assert not list(Path("results").rglob("*.tmp"))


@pytest.fixture
def lock_files(monkeypatch):
    """Makes matching files impossible to replace or delete, as open files are on Windows."""

    def wrap_operation(operation, pattern):
        def deny_if_locked(*paths):
            if Path(paths[-1]).match(pattern):
                raise PermissionError(errno.EACCES, "Access is denied", paths[-1])
            return operation(*paths)

        return deny_if_locked

    def lock_files(pattern):
        monkeypatch.setattr("abcrl.files.RENAME_RETRY_DELAYS", [0])
        monkeypatch.setattr(Path, "replace", wrap_operation(Path.replace, pattern))
        monkeypatch.setattr(os, "remove", wrap_operation(os.remove, pattern))

    return lock_files


def test_locked_brain_does_not_stop_training(train, lock_files):
    lock_files("Bot.onnx")
    with pytest.raises(SystemExit, match=r"Bot.onnx: Access is denied. The brain is in .*Bot-10"):
        train(Team(), **SHORT_RUN)
    assert read_saved_step() >= 1000


def test_locked_old_checkpoint_is_kept(train, lock_files, caplog):
    train(Team(), keep_checkpoints=1, **SHORT_RUN)
    (old,) = CHECKPOINT.parent.glob("*.onnx")
    lock_files(old.name)
    train(Team(), "--resume", keep_checkpoints=1, **SHORT_RUN | {"max_steps": 2000})
    assert read_saved_step() >= 2000
    assert f"Cannot delete the old checkpoint {old}" in caplog.text


def test_export_is_validated_before_first_step(train, monkeypatch):
    monkeypatch.setattr("abcrl.training.behavior_training.export_brain", lambda *_: {}["onnx"])
    team = Team()
    with pytest.raises(KeyError, match="onnx"):  # and is not called an unknown trainer type
        train(team)
    assert not team.action_log


def test_keep_checkpoints_limits_files_and_list(train):
    train(Team(), keep_checkpoints=2, **SHORT_RUN)
    status = json.loads(Path("results/run/run_logs/training_status.json").read_text())
    listed = [Path(entry["file_path"]) for entry in status["Bot"]["checkpoints"]]
    assert sorted(CHECKPOINT.parent.glob("*.onnx")) == sorted(listed)
    assert len(listed) == 2


def test_resumed_copy_leaves_original_unchanged(train):
    train(Team(), keep_checkpoints=2, **SHORT_RUN)
    shutil.copytree("results/run", "results/copy")
    before = read_files(Path("results/run"))
    train(Team(), "--resume", run_id="copy", keep_checkpoints=2, **SHORT_RUN | {"max_steps": 2000})
    assert read_files(Path("results/run")) == before
    assert len(list(Path("results/copy/Bot").glob("*.onnx"))) == 2


def test_killed_fine_tune_resumes_from_base_weights(train, monkeypatch):
    train(Team(), run_id="base", **SHORT_RUN)
    with monkeypatch.context() as killed:
        killed.setattr(trainer_module.AbcTrainer, "save_model", lambda _: None)
        train(Team(), "--initialize-from", "base", max_steps=1)
    resumed = train(Team(), "--resume", max_steps=1).training
    base = checkpoints.read_checkpoint(Path("results/base/Bot/checkpoint.pt"))
    torch.testing.assert_close(
        resumed.learner.actor.state_dict(), base["Policy"], check_device=False
    )
    assert resumed.is_fine_tune


def test_save_failure_does_not_affect_other_behaviors(run_learn, monkeypatch):
    monkeypatch.setattr(checkpoints, "_is_finite", lambda _: next(finite))
    finite = iter([True, True, False, True])  # A and B at step 0, then A and B at exit
    config = {"behaviors": {name: make_behavior_config(Team(), max_steps=300) for name in "AB"}}
    with pytest.raises(SystemExit, match="A: the weights are no longer finite"):
        run_learn(config, CueGame({f"{name}?team=0": Team() for name in "AB"}))
    assert [path.name for path in Path("results/run").glob("*.onnx")] == ["B.onnx"]


def test_inference_changes_no_state_or_files(train):
    trained = train(Team(), **SHORT_RUN).training.state_dict()
    before, rewards = read_files(), iter(range(2000))

    def interrupt_when_exhausted(is_correct):
        if next(rewards, None) is None:
            raise KeyboardInterrupt
        return float(is_correct)

    run = train(
        Team(reward_function=interrupt_when_exhausted), "--resume", "--inference", **SHORT_RUN
    )
    assert run.training.state_dict() == trained
    assert run.get_curve("Costs/shaking")
    assert all(read_files()[path] == before[path] for path in before if path.suffix != ".json")
