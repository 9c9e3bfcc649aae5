"""Every patch to ML-Agents, each with its reason.

A run that uses no abcrl trainer and no in-process game keeps ML-Agents' config loader, environment
manager and controller, and learns exactly as it would without this package.
"""

import functools
import importlib
import io
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from mlagents.trainers import settings
from mlagents.trainers.exception import TrainerConfigError, TrainerError
from mlagents.trainers.model_saver import torch_model_saver
from mlagents.trainers.torch_entities import model_serialization
from mlagents.trainers.trainer import trainer_factory
from mlagents_envs.exception import UnityException

from abcrl.errors import InputError
from abcrl.files import write_atomically


@functools.cache
def apply_patches() -> None:
    # Imported here so that `defer_load_error` stays usable when one of these imports fails.
    from abcrl.config.run import load_run_config, register_hooks, uses_abcrl
    from abcrl.plugin import run, self_play

    # ML-Agents drops unknown keys, reads 'false' as true and validates few ranges.
    register_hooks()
    load_stock, load_abcrl = settings.load_config, _exit_on_user_error(load_run_config)
    settings.load_config = lambda path: (load_abcrl if uses_abcrl(path) else load_stock)(path)

    # ML-Agents hard-codes its environment manager, controller and agent manager. They listen on
    # every network interface, process one agent at a time, and overwrite a run that fails to load.
    learn_globals = _find_learn_globals()
    run_stock, run_abcrl = learn_globals["run_training"], _exit_on_user_error(run.run_training)

    # ML-Agents takes no lock, so a stock run would overwrite the checkpoints of an active run.
    # `lock_run_directory` runs ML-Agents' check for an existing directory, which is disabled
    # afterwards because taking the lock creates the directory.
    def run_stock_with_lock(seed: int, options: settings.RunOptions, area_count: int) -> None:
        with ExitStack() as stack:
            _exit_on_user_error(lambda: stack.enter_context(run.lock_run_directory(options)))()
            check_name = "validate_existing_directories"
            stack.callback(learn_globals.update, {check_name: learn_globals[check_name]})
            learn_globals[check_name] = lambda *_: None
            run_stock(seed, options, area_count)

    def run_training(seed: int, options: settings.RunOptions, area_count: int) -> None:
        _exit_on_user_error(_validate_torch_device)(options.torch_settings.device)
        run_function = run_abcrl if run.needs_abcrl_controller(options) else run_stock_with_lock
        run_function(seed, options, area_count)

    learn_globals["run_training"] = run_training

    # ML-Agents' one-hot encoding, used by POCA, curiosity and GAIL, triggers a torch warning.
    warnings.filterwarnings("ignore", "The use of `x.T` on tensors", module="mlagents")

    # GhostTrainer reads one trajectory at a time, and saves its ELO only on a clean exit.
    trainer_factory.GhostTrainer = self_play.create_ghost_trainer

    # Stock trainers, which may share a run with abcrl's, do not write checkpoints atomically. From
    # torch 2.9 export also defaults to an exporter that needs onnxscript and lacks opset 9.
    torch_model_saver.torch = SimpleNamespace(nn=torch.nn, load=torch.load, save=_save_atomically)
    onnx = SimpleNamespace(export=_export_atomically)
    model_serialization.torch = SimpleNamespace(zeros=torch.zeros, ones=torch.ones, onnx=onnx)


def defer_load_error(error: Exception) -> None:
    """Exit with `error` once a config names an abcrl trainer.

    ML-Agents only logs a plugin's import error, and then reports its trainer types as unknown.
    """
    load_stock = settings.load_config

    def load_config(path: str) -> Any:
        config = load_stock(path)
        if "'trainer_type': 'abc_" in repr(config):
            sys.exit(f"abcrl could not be loaded: {error!r}. Install it again.")
        return config

    settings.load_config = load_config


def _exit_on_user_error(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `function` to exit with a one-line message, not a traceback, on invalid input."""

    def wrapper(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (InputError, TrainerConfigError, TrainerError, UnityException) as error:
            sys.exit(f"abcrl: {error}")

    return wrapper


def _validate_torch_device(device: str | None) -> None:
    """ML-Agents first uses `device` after the game has started, and fails with a traceback."""
    try:
        if device is not None:
            torch.zeros(1, device=device).cpu()
    except Exception as error:  # the type depends on the device and on torch's build
        reason = str(error).splitlines()[0].partition(". ")[0].rstrip(".")
        raise InputError(
            f"--torch-device (torch_settings.device) is {device!r}, which torch cannot use: "
            f"{reason}. Give cpu, or leave it out."
        ) from error


def _find_learn_globals() -> dict[str, Any]:
    """The globals of the running `learn.py`, which `-m` or a debugger executes as `__main__`."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "parse_command_line" and "run_training" in frame.f_globals:
            return frame.f_globals
    return vars(importlib.import_module("mlagents.trainers.learn"))


def _save_atomically(state: Any, path: str) -> None:
    torch.save(state, buffer := io.BytesIO())
    write_atomically(Path(path), buffer.getvalue())


def _export_atomically(model: Any, inputs: Any, path: str, **options: Any) -> None:
    buffer: Any = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracer warnings, and this exporter's deprecation
        torch.onnx.export(model, inputs, buffer, dynamo=False, **options)
    write_atomically(Path(path), buffer.getvalue())
