"""`training_status.json`: lesson numbers, ELO and the checkpoint list, saved at each checkpoint."""

import json
import threading
from pathlib import Path, PureWindowsPath

from mlagents.trainers.exception import TrainerError
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusMetaData, StatusType

from abcrl.errors import InputError
from abcrl.files import write_atomically

_STATUS_FILE = Path("run_logs", "training_status.json")
_SAVE_LOCK = threading.Lock()  # threaded trainers checkpoint independently


def save_status(run_directory: Path) -> None:
    with _SAVE_LOCK:
        status = {name: dict(entry) for name, entry in [*GlobalTrainingStatus.saved_state.items()]}
        status[StatusType.STATS_METADATA.value] = StatusMetaData().to_dict()
        write_atomically(run_directory / _STATUS_FILE, json.dumps(status, indent=4).encode())


def load_status(run_directory: Path) -> None:
    try:
        GlobalTrainingStatus.load_state(str(run_directory / _STATUS_FILE))
        for behavior_name, status in GlobalTrainingStatus.saved_state.items():
            # Old checkpoints are deleted by these paths. In a copied run they still point into the
            # original run, so they are rebased on `run_directory`.
            directory = run_directory / behavior_name
            for entry in status.get(StatusType.CHECKPOINTS.value, []):
                paths = [entry["file_path"], *entry["auxillary_file_paths"]]
                rebased_paths = [str(directory / PureWindowsPath(path).name) for path in paths]
                entry["file_path"], *entry["auxillary_file_paths"] = rebased_paths
    except (ValueError, TypeError, KeyError, AttributeError, TrainerError) as error:
        raise InputError(
            f"{run_directory / _STATUS_FILE} is damaged. Restore it, or delete it to resume from "
            "the first lesson."
        ) from error
