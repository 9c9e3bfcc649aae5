"""Selecting a Unity game's `environment_parameters`: one lesson of each curriculum."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attr
from mlagents.trainers.settings import (
    ConstantSettings,
    EnvironmentParameterSettings,
    ParameterRandomizationSettings,
)
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel

from abcrl.config.converter import prefix_error_keys, report_setting_errors
from abcrl.config.loading import read_yaml
from abcrl.config.overrides import get_nested
from abcrl.config.stock import structure_environment_parameters
from abcrl.errors import InputError

_KEY = "environment_parameters"
_REMEDY = f"To choose the game's {_KEY} yourself, give a --config that has them."


@attr.s(auto_attribs=True, frozen=True)
class Lesson:
    sampler: ParameterRandomizationSettings
    name: str
    number: int  # from 1
    count: int

    def __str__(self) -> str:
        is_constant = isinstance(self.sampler, ConstantSettings)
        value = f"{self.sampler.value:g}" if is_constant else f"[{self.sampler}]"
        suffix = f" ({self.name}, lesson {self.number} of {self.count})"
        return value + suffix * (self.count > 1)


@attr.s(auto_attribs=True, frozen=True)
class Lessons:
    source: str  # a description, for messages
    by_parameter: dict[str, Lesson]

    def __str__(self) -> str:
        return f"The game's {_KEY} are those of {self.source}: {self.values}."

    @property
    def values(self) -> str:
        return ", ".join(f"{name} = {lesson}" for name, lesson in self.by_parameter.items())

    @property
    def samplers(self) -> dict[str, dict[str, Any]]:
        """The samplers in config format, without seeds, so that equal parameters compare equal."""
        unstructure = ParameterRandomizationSettings.unstructure
        samplers = {
            name: dict(unstructure(lesson.sampler)) for name, lesson in self.by_parameter.items()
        }
        for sampler in samplers.values():
            del sampler["sampler_parameters"]["seed"]
        return samplers

    def send_parameters(self, channel: EnvironmentParametersChannel, seed: int) -> None:
        """Queue the samplers for the next reset, seeded from `seed` and not from training's."""
        for offset, (name, lesson) in enumerate(self.by_parameter.items()):
            attr.evolve(lesson.sampler, seed=(seed + offset) % 2**31).apply(name, channel)


def resolve_lessons(
    brains: Sequence[Path], config: Path | None
) -> tuple[Lessons | None, list[str]]:
    """The lessons of `config`, or else of the first run of `brains` with any, and log messages."""
    if config and get_nested(data := read_yaml(config), _KEY) is not None:
        lessons = read_last_lessons(data, config)
        return lessons, [str(lessons or f"The game keeps its own {_KEY}, as {config} gives none.")]
    runs = dict.fromkeys(filter(None, map(_find_run_directory, brains)))
    run_lessons = list(filter(None, map(_read_reached_lessons, runs)))
    if not run_lessons:
        return None, []
    first, *others = run_lessons
    return first, [str(first)] + [
        f"They are the same for every brain, and differ from those of {other.source}: "
        f"{other.values}."
        for other in others
        if other.samplers != first.samplers
    ]


def read_last_lessons(config: Mapping[str, Any], source: str | Path) -> Lessons | None:
    curricula = _parse_curricula(config, source)
    selected = {
        name: _get_lesson(parameter, len(parameter.curriculum))
        for name, parameter in curricula.items()
    }
    return Lessons(str(source), selected) if selected else None


def _find_run_directory(brain: Path) -> Path | None:
    """RUN, if `brain` is RUN/BEHAVIOR.onnx or a checkpoint RUN/BEHAVIOR/BEHAVIOR-5000.onnx."""
    if not (brain.parent / "configuration.yaml").is_file():
        brain = brain.resolve()
        if brain.stem.startswith(f"{brain.parent.name}-"):
            brain = brain.parent
    return brain.parent if (brain.parent / "configuration.yaml").is_file() else None


def _read_reached_lessons(run: Path) -> Lessons | None:
    config, status = run / "configuration.yaml", run / "run_logs" / "training_status.json"
    try:
        curricula = _parse_curricula(read_yaml(config), config)
    except InputError as error:
        raise InputError(f"{error} {_REMEDY}") from error
    selected = {}
    for name, parameter in curricula.items():
        try:
            has_one_lesson = len(parameter.curriculum) == 1
            index = 0 if has_one_lesson else json.loads(status.read_bytes())[name]["lesson_num"]
            selected[name] = _get_lesson(parameter, min(index + 1, len(parameter.curriculum)))
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{status} does not say which lesson of {name} the run reached. {_REMEDY}"
            ) from error
    return Lessons(f"the end of {run}", selected) if selected else None


def _parse_curricula(
    config: Mapping[str, Any], source: str | Path
) -> dict[str, EnvironmentParameterSettings]:
    with report_setting_errors(source), prefix_error_keys(_KEY):
        return structure_environment_parameters(get_nested(config, _KEY) or {})


def _get_lesson(parameter: EnvironmentParameterSettings, number: int) -> Lesson:
    lesson = parameter.curriculum[number - 1]
    return Lesson(lesson.value, lesson.name, number, len(parameter.curriculum))
