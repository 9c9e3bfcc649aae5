"""The job and result records of one run. Their field names are stored JSON keys."""

import json
import re
from pathlib import Path
from typing import Any

import attr

from abcrl.config.converter import unstructure
from abcrl.config.formats import validate_format_version
from abcrl.config.human_like import HumanLike
from abcrl.config.loading import structure
from abcrl.files import write_atomically

RESULT_FORMAT = 1
JOB_FILE, RESULT_FILE, LOG_FILE = "job.json", "result.json", "log.txt"


@attr.s(auto_attribs=True, kw_only=True)
class EvaluationConfig:
    seed: int
    episodes: int | None
    measures: dict[str, HumanLike]  # by behavior, and the same for every variant
    score_window: int | None = None


@attr.s(auto_attribs=True, kw_only=True)
class Job:
    game: str
    variant: str
    seed: int
    config: dict[str, Any]  # for mlagents-learn, in full: it holds the game, areas and seed too
    evaluation: EvaluationConfig
    name: str  # of the run directory; ends in a digest of everything that training depends on
    versions: dict[str, str] = attr.Factory(dict)  # digests of "abcrl" and of "the game"

    def __str__(self) -> str:
        return f"{self.game}, {self.variant}, seed {self.seed}"


@attr.s(auto_attribs=True, kw_only=True)
class BehaviorResult:
    figures: dict[str, float]  # the means that `abcrl evaluate` reports, then other features'
    rate_unit: str
    titles: dict[str, str] = attr.Factory(dict)  # of the controls' measures and the costs
    brain: str = ""  # file name in the run directory
    score_margin: float = 0.0  # half of its 95% interval
    random_score: float | None = None  # of random actions, under the same conditions
    random_margin: float = 0.0
    score_window: int = 0  # nonzero if any episode reached that length
    lessons: str = ""  # the game's environment_parameters, as text
    statistics: dict[str, float] = attr.Factory(dict)  # from the game's StatsRecorder


@attr.s(auto_attribs=True, kw_only=True)
class RunResult:
    format: int = RESULT_FORMAT
    evaluation: EvaluationConfig
    behaviors: dict[str, BehaviorResult]


def make_slug(name: str) -> str:
    """`name` reduced to characters that are safe in a file name."""
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:60]


def list_files(path: Path) -> list[Path]:
    """`path` if it is a file, or else all files below it, sorted."""
    return sorted(file for file in [path, *path.rglob("*")] if file.is_file())


def read_files(path: Path) -> dict[str, bytes]:
    """The content of `list_files(path)`, keyed by path relative to the parent of `path`."""
    path = path.resolve()
    return {
        file.relative_to(path.parent).as_posix(): file.read_bytes() for file in list_files(path)
    }


def save_record(record: Job | RunResult, path: Path) -> None:
    write_atomically(path, json.dumps(unstructure(record), indent=1).encode())


def load_result(job: Job, directory: Path) -> RunResult | None:
    """The run's result, unless it is missing, corrupt or from another evaluation."""
    path = directory / RESULT_FILE
    try:
        fields = json.loads(path.read_bytes())
        validate_format_version(path, fields["format"], RESULT_FORMAT)
        if {"score_window": None} | fields["evaluation"] != json.loads(
            json.dumps(unstructure(job.evaluation))
        ):
            return None
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return structure(fields, RunResult, path)
