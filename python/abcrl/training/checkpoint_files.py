"""Writes a behavior's checkpoint files, with ML-Agents' file names and checkpoint list."""

import time
from pathlib import Path

from mlagents.trainers.model_saver.torch_model_saver import DEFAULT_CHECKPOINT_NAME
from mlagents.trainers.policy.checkpoint_manager import ModelCheckpoint, ModelCheckpointManager
from mlagents_envs.logging_util import get_logger

from abcrl.files import write_atomically
from abcrl.training.status import save_status

logger = get_logger(__name__)


def save_checkpoint(
    directory: Path, step: int, weights: bytes, brain: bytes, score: float | None, keep_count: int
) -> ModelCheckpoint:
    """Write into the behavior's `directory`, then delete all but `keep_count` checkpoints."""
    behavior_name = directory.name
    weights_path = directory / f"{behavior_name}-{step}.pt"
    brain_path = weights_path.with_suffix(".onnx")
    write_atomically(weights_path, weights)
    write_atomically(directory / DEFAULT_CHECKPOINT_NAME, weights)
    write_atomically(brain_path, brain)

    checkpoint = ModelCheckpoint(step, str(brain_path), score, time.time(), [str(weights_path)])
    entries = ModelCheckpointManager.get_checkpoints(behavior_name)
    entries[:] = [entry for entry in entries if entry["steps"] != step]
    try:
        ModelCheckpointManager.add_checkpoint(behavior_name, checkpoint, keep_count)
    except PermissionError as error:  # Windows cannot delete a file that another program has open
        logger.warning(f"Cannot delete the old checkpoint {error.filename}: {error.strerror}.")
    save_status(directory.parent)
    return checkpoint
