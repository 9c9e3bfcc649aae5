"""Serializes, reads and restores checkpoints. They are read with `weights_only=True`.

A checkpoint has ML-Agents' entries and one more, `abcrl`, with the format version, the optimizer
states, the game's sensors, the labels of the networks' extra inputs and outputs, the clone of the
recordings, self-play's opponent pool, and the penalty method's state as JSON.
"""

import io
import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from mlagents.trainers.model_saver.torch_model_saver import DEFAULT_CHECKPOINT_NAME
from mlagents.trainers.policy.checkpoint_manager import ModelCheckpointManager
from mlagents_envs.logging_util import get_logger

from abcrl.algorithms.critics import get_critic_input_labels
from abcrl.config.formats import validate_format_version
from abcrl.errors import InputError
from abcrl.files import write_atomically
from abcrl.training.behavior_training import BehaviorTraining
from abcrl.training.migration import migrate_checkpoint
from abcrl.training.output_labels import get_mode_output_labels
from abcrl.training.patch_plan import PatchPlan
from abcrl.training.saved_policy import describe_game
from abcrl.training.weight_loading import WeightLoader

logger = get_logger(__name__)
CHECKPOINT_FORMAT = 6
OPPONENT_POOL_KEYS = ("policy_snapshots", "policy_elos", "snapshot_counter")  # of self-play
_STEP_KEY = "_GlobalSteps__global_step"
_SAC_KEY = "Optimizer:q_network"  # no other ML-Agents trainer saves it
DIVERGED_MESSAGE = (
    "{}: the weights are no longer finite, so they were not saved. Check the game's observations, "
    "or lower learning_rate, and resume from the last checkpoint."
)
Checkpoint = dict[str, Any]


class CorruptCheckpointError(InputError):
    pass


def serialize_checkpoint(
    training: BehaviorTraining, step: int, self_play_state: dict[str, Any]
) -> bytes:
    learner = training.learner
    checkpoint = {name: module.state_dict() for name, module in learner.get_modules().items()}
    if not _is_finite(checkpoint):
        raise InputError(DIVERGED_MESSAGE.format(training.name))
    checkpoint["global_step"] = {_STEP_KEY: torch.tensor([step])}
    checkpoint["abcrl"] = {
        "format": CHECKPOINT_FORMAT,
        "sensor": learner.actor.is_conditioned,
        "inputs": learner.actor.input_labels,
        "critic_inputs": get_critic_input_labels(learner.actor),
        "mode_outputs": get_mode_output_labels(learner.action_head),
        "game": describe_game(training.spec, training.settings, learner.action_head.persona_names),
        "reference": training.stored_reference,
        "fine_tune": training.is_fine_tune,
        "value_scale": learner.value_normalizer.state_dict(),
        "optimizers": {
            name: optimizer.state_dict() for name, optimizer in learner.get_optimizers().items()
        },
        "self_play": self_play_state,
        "state": json.dumps(training.state_dict()),
    }
    torch.save(checkpoint, buffer := io.BytesIO())
    return buffer.getvalue()


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:
                raise ValueError("its checksum is wrong")
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        if not _is_finite(checkpoint["Policy"]):
            raise ValueError("its weights are not finite")
    except pickle.UnpicklingError as error:
        raise CorruptCheckpointError(
            f"{path} holds more than weights, so it was not loaded."
        ) from error
    except Exception as error:  # a corrupt archive can raise any exception type
        raise CorruptCheckpointError(f"{path} is damaged or is no checkpoint ({error}).") from error
    validate_format_version(path, checkpoint.get("abcrl", {}).get("format", 0), CHECKPOINT_FORMAT)
    return checkpoint


def read_latest_checkpoint(directory: Path) -> tuple[Path, Checkpoint] | None:
    """The valid checkpoint with the highest step in `directory`, or None if it has no checkpoint.

    Modification times are ignored, since copying or unzipping a run changes them.
    """
    default_path = directory / DEFAULT_CHECKPOINT_NAME
    valid, errors = {}, []
    for path in sorted(directory.glob("*.pt"), key=lambda path: path != default_path):
        try:
            valid[path] = read_checkpoint(path)
        except CorruptCheckpointError as error:
            errors.append(str(error))
        if default_path in valid:
            return default_path, valid[default_path]
    if not valid:
        if errors:
            raise InputError(
                f"{errors[0]} No other checkpoint in {directory} is valid. Nothing was changed."
            )
        return None
    # --force leaves an earlier run's files behind, so prefer those in this run's checkpoint list.
    entries = ModelCheckpointManager.get_checkpoints(directory.name)
    listed_steps = {entry["steps"] for entry in entries}
    listed_paths = [
        path
        for path, checkpoint in valid.items()
        if "abcrl" in checkpoint and _get_step(checkpoint) in listed_steps
    ]
    latest_path = max(listed_paths or valid, key=lambda path: _get_step(valid[path]))
    if errors:
        logger.warning(f"{' '.join(errors)} Falling back to {latest_path}.")
    return latest_path, valid[latest_path]


def restore_checkpoint(
    training: BehaviorTraining,
    path: Path,
    checkpoint: Checkpoint,
    plan: PatchPlan,
    is_resuming: bool,
) -> tuple[int, dict[str, Any]]:
    """Load `checkpoint` into `training`, as `plan` says. Returns the step and self-play's state.

    A new run loads only the weights. So does a resumed stock run, which also keeps its step.
    """
    learner = training.learner
    checkpoint = migrate_checkpoint(checkpoint, learner.actor)
    metadata = checkpoint.get("abcrl", {})  # empty for a stock checkpoint
    loader = WeightLoader(learner.actor, training.spec, plan, metadata, path)
    loaded_names = loader.load_modules(learner.get_modules(), checkpoint)
    training.explored_actions = loader.explored_actions
    if "Optimizer:critic" in loaded_names:
        keys = checkpoint["Optimizer:critic"]
        head_names = [key.split(".")[-2] for key in keys if key.startswith("value_heads")]
        learner.value_normalizer.load_state_dict(metadata.get("value_scale", {}), head_names)
    if not is_resuming and training.settings.uses_default_method:
        training.penalty_method.state["unmeasured_dial"] = plan.saved.dial
    if is_resuming and metadata:
        for name, optimizer in learner.get_optimizers().items():
            if _has_matching_shapes(metadata["optimizers"].get(name), optimizer):
                optimizer.load_state_dict(metadata["optimizers"][name])
        training.load_state_dict(json.loads(metadata["state"]))
    self_play_state = dict(metadata.get("self_play", {}))
    if snapshots := self_play_state.get("policy_snapshots"):
        self_play_state["policy_snapshots"] = [
            {training.name: loader.adapt_policy(weights)}
            for snapshot in snapshots
            for weights in snapshot.values()  # there is one, under the behavior's old name
        ]
    if is_resuming:
        return _get_step(checkpoint), self_play_state
    return 0, {key: value for key, value in self_play_state.items() if key in OPPONENT_POOL_KEYS}


def back_up_checkpoint(path: Path, version: int) -> None:
    """Copy a checkpoint of the older format `version` to a name that training never touches."""
    write_atomically(path.with_name(f"checkpoint-format-{version}.pt"), path.read_bytes())


def validate_sac_checkpoint(path: Path, checkpoint: Checkpoint, would_overwrite: bool) -> None:
    """Only a discrete SAC policy has the same network as an on-policy one."""
    if _SAC_KEY not in checkpoint:
        return
    if any("_continuous_distribution" in key for key in checkpoint["Policy"]):
        raise InputError(
            f"{path} is from a SAC run. SAC's continuous actions are squashed by tanh, so abcrl's "
            "on-policy trainers cannot load its policy. Train under a new --run-id, without "
            "--initialize-from, --resume or init_path. Nothing was changed."
        )
    if would_overwrite:
        raise InputError(
            f"{path} is from a SAC run, whose Q networks --resume would overwrite. Give a new "
            "--run-id, and name this run with --initialize-from. Nothing was changed."
        )
    logger.warning(f"{path} is from a SAC run, so only its policy is loaded, not its critics.")


def _has_matching_shapes(saved: dict[str, Any] | None, optimizer: torch.optim.Optimizer) -> bool:
    """False once the config has added or removed a reward signal, a cost or a control."""
    parameters = optimizer.param_groups[0]["params"]
    if saved is None or len(saved["param_groups"][0]["params"]) != len(parameters):
        return False
    return all(
        parameters[index].shape == moments["exp_avg"].shape
        for index, moments in saved["state"].items()
    )


def _get_step(checkpoint: Checkpoint) -> int:
    return int(checkpoint["global_step"][_STEP_KEY])


def _is_finite(weights: Any) -> bool:
    if isinstance(weights, dict):
        return all(map(_is_finite, weights.values()))
    return bool(torch.isfinite(weights).all())
