"""Population checkpoints: the latest and the previous one, as numpy archives without pickles."""

import io
import json
import logging
from pathlib import Path
from typing import Any

import attr
import numpy as np

from abcrl.config.formats import validate_format_version
from abcrl.errors import InputError
from abcrl.evolution.genome import is_valid_genome
from abcrl.evolution.strategy import Population
from abcrl.files import write_atomically

CHECKPOINT_FORMAT = 1
FILE_NAMES = ("population.npz", "population-before.npz")

logger = logging.getLogger(__name__)


class _CorruptCheckpointError(Exception):
    pass


class CheckpointStore:
    """`identity` is JSON data that describes the run. A checkpoint loads only if it matches.

    `feature_names` label the last axis of `Population.totals`. They may differ between versions.
    """

    def __init__(self, directory: Path, identity: dict[str, Any], feature_names: list[str]) -> None:
        self._feature_names = feature_names
        self._latest_path, self._previous_path = (directory / name for name in FILE_NAMES)
        self._identity = json.loads(json.dumps(identity))
        self._last_saved: bytes | None = None

    def save(self, population: Population, gains: np.ndarray) -> None:
        archive = io.BytesIO()
        np.savez_compressed(
            archive,
            format=CHECKPOINT_FORMAT,
            identity=json.dumps(self._identity | {"features": self._feature_names}),
            gains=gains,
            **attr.asdict(population),
        )
        if self._last_saved:
            write_atomically(self._previous_path, self._last_saved)
        write_atomically(self._latest_path, archive.getvalue())
        self._last_saved = archive.getvalue()

    def load(self) -> tuple[Population, np.ndarray]:
        """The population and the input gains of the latest valid checkpoint."""
        paths = [path for path in (self._latest_path, self._previous_path) if path.exists()]
        if not paths:
            raise InputError(
                f"{self._latest_path} does not exist. Leave out --resume to start the run."
            )
        for path in paths:
            try:
                return self._read_checkpoint(path)
            except _CorruptCheckpointError:
                logger.warning(f"{path} is damaged, and is skipped.")
        raise InputError(
            f"{self._latest_path.parent} has no valid checkpoint. Start again with --force."
        )

    def _read_checkpoint(self, path: Path) -> tuple[Population, np.ndarray]:
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                saved = {
                    key: value if value.ndim else value.item() for key, value in archive.items()
                }
            validate_format_version(path, int(saved.pop("format")), CHECKPOINT_FORMAT)
            identity = json.loads(saved.pop("identity"))
            self._check_identity(identity, path)
            saved["totals"] = self._align_totals(saved["totals"], identity["features"])
            gains, population = saved.pop("gains"), Population(**saved)
            is_valid = all(map(is_valid_genome, population.genomes))
        except InputError:
            raise
        except Exception as error:  # zipfile's, zlib's and numpy's errors share no narrower base
            raise _CorruptCheckpointError from error
        if not is_valid or (population.genomes["inputs"] != len(gains)).any():
            raise _CorruptCheckpointError
        return population, gains

    def _align_totals(self, totals: np.ndarray, saved_names: list[str]) -> np.ndarray:
        """Reorder the last axis by feature name. A feature that was not saved is NaN."""
        columns = dict(zip(saved_names, np.moveaxis(totals, -1, 0), strict=True))
        unmeasured = np.full(totals.shape[:-1], np.nan)
        return np.stack([columns.get(name, unmeasured) for name in self._feature_names], axis=-1)

    def _check_identity(self, saved: dict[str, Any], path: Path) -> None:
        for key, value in self._identity.items():
            if not _is_same_value(saved[key], value):
                raise InputError(
                    f"{path} was made with {key} = {saved[key]}, and now it is {value}. "
                    "Restore that value, or use another --run-id."
                )


def _is_same_value(saved: Any, current: Any) -> bool:
    """Equality, except that a key that an earlier version lacked matches a flag that is off."""
    if isinstance(saved, dict) and isinstance(current, dict):
        current = {
            key: value for key, value in current.items() if key in saved or value is not False
        }
        return saved.keys() == current.keys() and all(
            _is_same_value(saved[key], current[key]) for key in saved
        )
    return saved == current
