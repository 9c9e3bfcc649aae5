"""One run of `mlagents-learn`, from its parsed options to its final checkpoint."""

import json
import shutil
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path

import torch
import yaml
from mlagents import torch_utils
from mlagents.plugins.stats_writer import register_stats_writer_plugins
from mlagents.trainers.cli_utils import DetectDefault
from mlagents.trainers.directory_utils import setup_init_path, validate_existing_directories
from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.model_saver.torch_model_saver import DEFAULT_CHECKPOINT_NAME
from mlagents.trainers.settings import RunOptions, TrainerSettings
from mlagents.trainers.stats import StatsReporter
from mlagents.trainers.trainer import TrainerFactory
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.logging_util import get_logger
from mlagents_envs.timers import get_timer_tree

from abcrl.console import escape_unencodable_output
from abcrl.errors import InputError
from abcrl.files import LOCK_FILE, lock_directory, translate_disk_errors, write_atomically
from abcrl.games.catalog import is_in_process
from abcrl.plugin.controller import AbcTrainerController
from abcrl.plugin.env_manager import InProcessEnvManager
from abcrl.plugin.stop_signals import handle_stop_signals
from abcrl.plugin.trainer import TRAINERS
from abcrl.training.status import load_status

logger = get_logger(__name__)


def needs_abcrl_controller(options: RunOptions) -> bool:
    """Whether the run has an in-process game or an abcrl trainer."""
    behaviors = [*options.behaviors.values(), options.default_settings]
    return is_in_process(options.env_settings.env_path) or any(
        behavior is not None and behavior.trainer_type in TRAINERS for behavior in behaviors
    )


def run_training(seed: int, options: RunOptions, area_count: int) -> None:
    """The replacement for `mlagents.trainers.learn.run_training`."""
    escape_unencodable_output()
    run_directory = Path(options.checkpoint_settings.write_path)
    lock = lock_run_directory(options)
    _apply_flags(options)
    with translate_disk_errors(run_directory):
        try:
            with lock:
                _run_controller(seed, options, area_count, run_directory)
        finally:
            _remove_unused_directory(run_directory)


def lock_run_directory(options: RunOptions) -> AbstractContextManager[None]:
    """Validate --resume and --force first, since taking the lock creates the directory."""
    settings = options.checkpoint_settings
    validate_existing_directories(
        settings.write_path, settings.resume, settings.force, settings.maybe_init_path
    )
    # --inference writes no checkpoints, so it may read a run that another process is training.
    return nullcontext() if settings.inference else lock_directory(Path(settings.write_path))


def _apply_flags(options: RunOptions) -> None:
    torch_utils.set_torch_config(options.torch_settings)
    device = torch_utils.default_device()  # ML-Agents never resets the CUDA default set on import
    torch.set_default_device(None if device.type == "cpu" else device)
    flags = DetectDefault.non_default_args
    if "deterministic" in flags:  # ML-Agents applies it only to behaviors named in the config
        for defaults in filter(None, [options.default_settings, TrainerSettings.default_override]):
            defaults.network_settings.deterministic = True
    if "base_port" in flags and options.env_settings.env_path is None:
        logger.warning(
            "--base-port applies only to builds (--env). "
            f"The trainer waits for the editor on port {UnityEnvironment.DEFAULT_EDITOR_PORT}."
        )


def _run_controller(seed: int, options: RunOptions, area_count: int, run_directory: Path) -> None:
    settings = options.checkpoint_settings
    if settings.resume:
        load_status(run_directory)
        for name, behavior in options.behaviors.items():
            if (run_directory / name / DEFAULT_CHECKPOINT_NAME).exists():
                behavior.init_path = None  # otherwise ML-Agents reloads the fine-tune's base
    elif settings.maybe_init_path is not None:
        if options.default_settings is not None:
            for checkpoint in Path(settings.maybe_init_path).glob(f"*/{DEFAULT_CHECKPOINT_NAME}"):
                options.behaviors[checkpoint.parent.name]  # the lookup inserts the default settings
        setup_init_path(options.behaviors, settings.maybe_init_path)
    for writer in register_stats_writer_plugins(options):
        StatsReporter.add_writer(writer)

    parameter_manager = EnvironmentParameterManager(
        options.environment_parameters, seed, settings.resume
    )
    is_training = not settings.inference
    factory = TrainerFactory(
        options.behaviors, str(run_directory), is_training, settings.resume, seed, parameter_manager
    )

    def save_options() -> None:
        text = yaml.dump(options.as_dict(), sort_keys=False)
        write_atomically(run_directory / "configuration.yaml", text.encode())

    controller = AbcTrainerController(factory, settings.run_id, seed, on_start=save_options)
    env_manager = InProcessEnvManager(
        options, seed, area_count, on_editor_stop=controller.request_save
    )
    with handle_stop_signals(controller.interrupt), closing(env_manager):
        controller.start_learning(env_manager)
    if controller.has_started:
        timers = json.dumps(get_timer_tree(), indent=4)
        write_atomically(Path(settings.run_logs_dir) / "timers.json", timers.encode())


def _remove_unused_directory(run_directory: Path) -> None:
    """Delete the directory of a run that never started, so that a retry needs no --force."""
    with suppress(OSError, InputError):
        if {path.name for path in run_directory.rglob("*")} <= {"run_logs", LOCK_FILE}:
            with lock_directory(run_directory):  # raises if another process is starting there
                pass
            shutil.rmtree(run_directory)
