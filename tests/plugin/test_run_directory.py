"""The run directory's lock, and one-line messages for disk errors."""

import errno
import threading
from pathlib import Path

import pytest
from mlagents.trainers import learn
from mlagents.trainers.exception import UnityTrainerException
from tensorboard.summary.writer.record_writer import RecordWriter

from plugin.cue_game import Team
from plugin.test_stopping import make_team_with_callback


@pytest.mark.parametrize("flag", ["--force", "--resume"])
def test_lock_rejects_second_trainer(train, flag):
    def start_second_trainer():
        with pytest.raises(SystemExit, match=r"Another process is writing to results.run"):
            train(Team(), flag, max_steps=300)

    assert (
        train(make_team_with_callback(start_second_trainer), max_steps=700).load_brain().card.steps
        > 700
    )
    assert train(Team(), flag, max_steps=800).load_brain().card.steps > 800


class LaunchReachedError(Exception):
    pass


@pytest.fixture
def train_stock(train, monkeypatch):
    """Runs a stock trainer up to the launch of its game, where it calls `on_launch`."""

    def run(*flags, on_launch=lambda: None):
        def launch(*_):
            on_launch()
            raise LaunchReachedError

        monkeypatch.setattr(learn, "create_environment_factory", launch)
        train(Team(), *flags, trainer_type="ppo")

    return run


@pytest.mark.parametrize("flag", ["--force", "--resume"])
def test_lock_rejects_stock_run(train, train_stock, flag):
    def start_stock():
        with pytest.raises(SystemExit, match="Another process is writing"):
            train_stock(flag)

    assert (
        train(make_team_with_callback(start_stock, at=100), max_steps=300).load_brain().card.steps
        > 300
    )


def test_stock_run_takes_lock_and_requires_force(train_stock):
    def start_second_trainer():
        with pytest.raises(SystemExit, match="Another process is writing"):
            train_stock("--force")

    with pytest.raises(LaunchReachedError):
        train_stock(on_launch=start_second_trainer)
    with pytest.raises(SystemExit, match="Previous data from this run ID was found"):
        train_stock()
    with pytest.raises(LaunchReachedError):
        train_stock("--force")


def test_stock_directory_validation_is_restored(train_stock):
    with pytest.raises(LaunchReachedError):
        train_stock()
    with pytest.raises(UnityTrainerException, match="Previous data from this run ID was found"):
        learn.validate_existing_directories("results/run", False, False, None)


def test_denied_rename_is_retried(train, monkeypatch):
    denied, replace = set(), Path.replace

    def deny_first_rename(temporary_path, path):
        if path not in denied:
            denied.add(path)
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(temporary_path, path)

    monkeypatch.setattr(Path, "replace", deny_first_rename)
    assert train(Team(), max_steps=300).load_brain().card.steps > 300


def test_read_only_directory_exits_with_message(train, monkeypatch):
    def raise_read_only(path, *_):
        raise OSError(errno.EROFS, "Read-only file system", path)

    monkeypatch.setattr(Path, "mkdir", lambda path, **_: raise_read_only(path))
    with pytest.raises(SystemExit, match=r"Cannot write results.*Read-only.*Choose a directory"):
        train(Team())


def test_full_disk_in_tensorboard_writer_exits_with_message(train, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    tracebacks = []
    monkeypatch.setattr(threading, "excepthook", tracebacks.append)
    with pytest.raises(SystemExit, match=r"Cannot write results.run: No space left.*Free"):
        train(
            make_team_with_callback(
                lambda: monkeypatch.setattr(RecordWriter, "write", raise_disk_full)
            )
        )
    assert not tracebacks
    assert Path("results/run/Bot.onnx").exists()
