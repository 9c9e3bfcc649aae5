"""A whole `mlagents-learn` config. Only the functions that build trainer settings import torch."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import cattr
import yaml
from mlagents.trainers import settings as stock_settings

from abcrl.config.converter import (
    SettingError,
    match_choice,
    prefix_error_keys,
    report_setting_errors,
    require_mapping,
    unstructure,
)
from abcrl.config.human_like import HumanLike
from abcrl.config.loading import MAX_BYTES, read_yaml
from abcrl.config.overrides import get_nested, merge_sections
from abcrl.config.stock import STOCK_CONVERTER, structure_environment_parameters
from abcrl.config.stock_validation import validate_config_format
from abcrl.errors import InputError

_ABCRL_TRAINER = re.compile(
    r"""(?i)trainer_type["']?\s*:\s*(&\S+\s+)?["']?abc.?(ppo|poca|vtrace|sac)\b"""
)
_COMMENT = re.compile(r"(^|\s)#.*")


@attrs.define
class RunConfig:
    """A validated config."""

    behaviors: dict[str, stock_settings.TrainerSettings]
    default_settings: stock_settings.TrainerSettings | None
    #: The other sections, unstructured and without defaults: flags may still add to them.
    options: dict[str, Any]

    @property
    def trainers(self) -> dict[str, stock_settings.TrainerSettings]:
        """The behaviors and `default_settings`, by full key path."""
        trainers = {f"behaviors.{name}": trainer for name, trainer in self.behaviors.items()}
        return trainers | (
            {"default_settings": self.default_settings} if self.default_settings else {}
        )

    def as_dict(self) -> dict[str, Any]:
        """The unstructured config, with every behavior's inherited settings included."""
        trainers = {"default_settings": self.default_settings, "behaviors": self.behaviors}
        return unstructure(trainers | self.options)


def uses_abcrl(config_path: str | Path) -> bool:
    """Whether a config has an abcrl trainer type, or a `human_like` that ML-Agents would reject.

    Only ASCII bytes are examined, so the result does not depend on the encoding.
    """
    if not Path(config_path).is_file():  # a pipe can be read only once
        return False
    with suppress(OSError, ValueError, RecursionError, yaml.YAMLError):
        with Path(config_path).open("rb") as file:
            text = file.read(MAX_BYTES).decode("ascii", "ignore").replace("\0", "")
        if _ABCRL_TRAINER.search(_COMMENT.sub("", "\n".join(text.splitlines()))):
            return True
        data = yaml.load(text, yaml.BaseLoader)
        behaviors = get_nested(data, "behaviors")
        sections = [data, get_nested(data, "default_settings")]
        sections += behaviors.values() if isinstance(behaviors, Mapping) else []
        sections += [get_nested(section, "hyperparameters") for section in sections]
        return any(get_nested(section, "human_like") is not None for section in sections)
    return False


def load_run_config(config_path: str | Path) -> dict[str, Any]:
    """A validating replacement for ML-Agents' `load_config`, with keys and values normalized."""
    return structure_run_config(read_yaml(config_path), config_path).as_dict()


def structure_run_config(data: Mapping[str, Any], source: str | Path) -> RunConfig:
    """Validates a config that is already in memory. Errors name `source`."""
    with report_setting_errors(source):
        validate_config_format(data)
        deferred = dict.fromkeys(("behaviors", "default_settings", "environment_parameters"), Any)
        options = STOCK_CONVERTER.structure_fields(data, stock_settings.RunOptions, **deferred)
        trainers = _build_trainers(
            options.pop("behaviors", None), options.pop("default_settings", None)
        )
        config = RunConfig(*trainers, options)
        if "environment_parameters" in options:
            with prefix_error_keys("environment_parameters"):
                options["environment_parameters"] = _build_environment_parameters(config)
        return config


def read_human_like(path: str | Path, behavior: str | None = None) -> HumanLike:
    """Read a behavior's `human_like` block from a trainer config, or a top-level one.

    `behavior` is used only if the file has several behaviors.
    """
    data = read_yaml(path)
    settings = extract_human_like(data, behavior, path)
    if settings is None and uses_abcrl(path):  # the block is optional for abcrl trainers
        return HumanLike()
    if settings is None:
        raise InputError(
            f"{path}: has no human_like{f' for {behavior}' if behavior else ''}. "
            "Add it under hyperparameters, with the action that turns as `turn`."
        )
    return settings


def extract_human_like(
    data: Mapping[str, Any], behavior: str | None, source: str | Path
) -> HumanLike | None:
    """Like `read_human_like`, for parsed `data`. Returns None if there is no block."""
    key_path = ("hyperparameters", "human_like")
    defaults = get_nested(data, "default_settings", *key_path) or get_nested(data, "human_like")
    with report_setting_errors(source):
        with prefix_error_keys("behaviors"):
            blocks = {
                name: merge_sections(
                    defaults, get_nested(section, *key_path) or defaults, *key_path
                )
                for name, section in require_mapping(get_nested(data, "behaviors")).items()
            }
            name = _select_behavior(blocks, behavior, has_defaults=defaults is not None)
        block = defaults if name is None else blocks[name]
        with prefix_error_keys(
            *(["human_like"] if name is None else ["behaviors", name, *key_path])
        ):
            return None if block is None else STOCK_CONVERTER.structure(block, HumanLike)


def register_hooks() -> None:
    """Stop ML-Agents from giving a behavior the default hyperparameters of another trainer type."""
    from abcrl.config.behaviors import build_trainer_settings
    from abcrl.config.trainers import TRAINER_SETTINGS

    def structure_trainer(data: Any, cls: type) -> stock_settings.TrainerSettings:
        defaults = unstructure(stock_settings.TrainerSettings.default_override)
        if not any(
            get_nested(part, "trainer_type") in [*TRAINER_SETTINGS] for part in (data, defaults)
        ):
            return stock_settings.TrainerSettings.structure(data, cls)
        with report_setting_errors("trainer settings"):
            return build_trainer_settings(data, defaults)

    cattr.register_structure_hook(stock_settings.TrainerSettings, structure_trainer)


def _build_trainers(
    behaviors: Any, defaults: Any
) -> tuple[dict[str, stock_settings.TrainerSettings], stock_settings.TrainerSettings | None]:
    from abcrl.config.behaviors import build_trainer_settings

    with prefix_error_keys("behaviors"):
        if not require_mapping(behaviors) and defaults is None:
            raise SettingError("names no behavior. Add the game's behavior name under it.")

    # `defaults` may be incomplete if every behavior completes them (e.g. with `demo_path`).
    trainers, default_settings, defaults_error = {}, None, None
    try:
        with prefix_error_keys("default_settings"):
            default_settings = None if defaults is None else build_trainer_settings(defaults)
    except SettingError as error:
        defaults_error = error
    for name, section in require_mapping(behaviors).items():
        try:
            with prefix_error_keys("behaviors", name):
                trainers[name] = build_trainer_settings(section, defaults)
        except SettingError as error:
            if defaults_error and defaults_error.problem == error.problem:
                raise defaults_error from None
            raise
    if defaults_error and not trainers:
        raise defaults_error
    return trainers, default_settings


def _build_environment_parameters(config: RunConfig) -> dict[str, Any]:
    parameters = structure_environment_parameters(config.options["environment_parameters"])
    for name, parameter in parameters.items():
        for index, lesson in enumerate(parameter.curriculum):
            if (criteria := lesson.completion_criteria) and config.default_settings is None:
                with prefix_error_keys(
                    name, "curriculum", f"[{index}]", "completion_criteria", "behavior"
                ):
                    criteria.behavior = match_choice(criteria.behavior, config.behaviors)
    return cattr.unstructure(parameters)


def _select_behavior(
    blocks: Mapping[str, Any], requested: str | None, *, has_defaults: bool
) -> str | None:
    """The behavior whose block applies, or None for the defaults."""
    if requested is not None:
        name = requested.partition("?team=")[0]
        if name not in blocks and (has_defaults or not blocks):
            return None
        return match_choice(name, blocks, "behavior") if len(blocks) > 1 else next(iter(blocks))
    configured = [name for name, block in blocks.items() if block is not None]
    if any(blocks[name] != blocks[configured[0]] for name in configured):
        raise SettingError(f"{', '.join(configured)} differ in human_like. Name one behavior.")
    return next(iter(configured or blocks), None)
