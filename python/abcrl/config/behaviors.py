"""One behavior's trainer settings, from its own section and `default_settings`. Imports torch."""

import re
from typing import Any

import attrs
import cattr
from mlagents.plugins import all_trainer_settings
from mlagents.plugins.trainer_type import register_trainer_plugins
from mlagents.trainers.poca.optimizer_torch import POCASettings
from mlagents.trainers.ppo.optimizer_torch import PPOSettings
from mlagents.trainers.sac.optimizer_torch import SACSettings
from mlagents.trainers.settings import TrainerSettings, strict_to_cls

from abcrl.config.converter import (
    SettingError,
    match_choice,
    prefix_error_keys,
    require_mapping,
    translate_validation_errors,
)
from abcrl.config.overrides import get_nested, merge_sections, omit_keys
from abcrl.config.sac import make_sac_error, validate_no_sac_keys
from abcrl.config.stock import STOCK_CONVERTER, isolate_stock_parser
from abcrl.config.trainers import TRAINER_SETTINGS

_CHECKED_TRAINERS = TRAINER_SETTINGS | {
    "ppo": PPOSettings,
    "sac": SACSettings,
    "poca": POCASettings,
}
_TRAINER_DEFAULTS = {"abc_vtrace": {"threaded": True, "time_horizon": 32}}
_ALWAYS_PRESENT = ("hyperparameters", "network_settings")  # an empty section inherits the defaults


def build_trainer_settings(behavior: Any, defaults: Any = None) -> TrainerSettings:
    """Validate the `behavior` section, with missing keys taken from `defaults`."""
    data = omit_keys(inherit_defaults(behavior, defaults), {"framework"})
    values = STOCK_CONVERTER.structure_fields(data, TrainerSettings, hyperparameters=Any)
    trainer_type, cls = _resolve_trainer(data)
    with prefix_error_keys("hyperparameters"):
        values["hyperparameters"] = _build_hyperparameters(data, cls, trainer_type)
    values.pop("trainer_type", None)  # outside mlagents-learn, no trainer type is registered
    with isolate_stock_parser():
        values = _TRAINER_DEFAULTS.get(trainer_type, {}) | values
        settings = TrainerSettings.structure(values, TrainerSettings)
    settings.trainer_type = trainer_type
    return settings


def inherit_defaults(behavior: Any, defaults: Any) -> dict[str, Any]:
    """Merge `behavior` over `defaults`, without the hyperparameters that its trainer lacks."""
    behavior = require_mapping(behavior)
    if defaults is None:
        return dict(behavior)
    behavior = omit_keys(
        behavior, {key for key in _ALWAYS_PRESENT if get_nested(behavior, key) is None}
    )
    # As in ML-Agents, a behavior's reward signals extend the defaults', even implicit ones.
    if get_nested(defaults, "reward_signals") is None:
        defaults = merge_sections(require_mapping(defaults), {"reward_signals": {"extrinsic": {}}})
    default_keys, behavior_keys = (
        set(attrs.fields_dict(_resolve_trainer(data)[1]))
        for data in (defaults, merge_sections(defaults, behavior))
    )
    shared = omit_keys(get_nested(defaults, "hyperparameters"), default_keys - behavior_keys)
    return merge_sections(
        omit_keys(defaults, {"hyperparameters"}) | {"hyperparameters": shared}, behavior
    )


def _resolve_trainer(data: Any) -> tuple[str, type]:
    """Return the trainer type of the section `data`, and its hyperparameter class."""
    configured = get_nested(merge_sections({"trainer_type": "ppo"}, data), "trainer_type")
    with prefix_error_keys("trainer_type"):
        name = STOCK_CONVERTER.structure(configured, str)
        if re.fullmatch("abc.?sac", name.casefold()):
            raise make_sac_error(get_nested(data, "hyperparameters"))
        if name.casefold() not in _CHECKED_TRAINERS | all_trainer_settings:
            register_trainer_plugins()  # outside mlagents-learn, plugins are not loaded yet
        registered = _CHECKED_TRAINERS | all_trainer_settings
        try:
            name = match_choice(name, registered)
        except SettingError as error:
            raise SettingError(f"{error.problem} For another plugin's, install it here.") from None
    return name, registered[name]


def _build_hyperparameters(trainer: Any, cls: type, trainer_type: str) -> Any:
    data = require_mapping(get_nested(trainer, "hyperparameters"))
    if trainer_type not in TRAINER_SETTINGS and get_nested(data, "human_like") is not None:
        if trainer_type == "sac":
            raise make_sac_error(data, "human_like")
        raise SettingError(
            f"needs one of the trainer types {', '.join(TRAINER_SETTINGS)}, not {trainer_type}. "
            "Change trainer_type.",
            "human_like",
        )
    if trainer_type in TRAINER_SETTINGS:
        validate_no_sac_keys(data, trainer_type)
    if trainer_type not in _CHECKED_TRAINERS:  # another plugin's keys are not validated
        with isolate_stock_parser(), translate_validation_errors(TypeError):
            return strict_to_cls(data, cls)
    values = STOCK_CONVERTER.structure_fields(data, cls)
    if schedule := values.get("learning_rate_schedule"):
        # As in ML-Agents, the other schedules default to it. Under `adaptive` they are linear.
        inherited = "constant" if schedule.value == "constant" else "linear"
        values = dict.fromkeys(("beta_schedule", "epsilon_schedule"), inherited) | values
    if trainer_type == "abc_vtrace" and "batch_size" in values:
        values.setdefault("buffer_size", values["batch_size"])
    with isolate_stock_parser():
        settings: Any = cattr.structure(values, cls)  # drops any schedule that this trainer lacks
    if settings.batch_size > settings.buffer_size:
        raise SettingError(
            f"is {settings.batch_size}, more than buffer_size ({settings.buffer_size}). "
            "Lower it, or raise buffer_size.",
            "batch_size",
        )
    return settings
