"""Validation of ML-Agents' own keys, where it accepts bad values or gives no remedy."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
from mlagents.trainers import settings as stock_settings

from abcrl.config.converter import SettingError, require_mapping
from abcrl.config.human_like import HumanLike
from abcrl.config.overrides import get_nested, omit_keys

_FRACTIONS = ("gamma", "lambd", "epsilon", "tau", "play_against_latest_model_ratio")
_COUNTS = (
    *("batch_size", "buffer_size", "num_epoch", "max_steps", "time_horizon", "summary_freq"),
    *("checkpoint_interval", "hidden_units", "sequence_length", "encoding_size"),
    *("save_steps", "swap_steps", "team_change", "window"),
    *("num_envs", "num_areas", "timeout_wait", "width", "height"),
)
_NON_NEGATIVE = (
    *("beta", "strength", "num_layers", "steps", "samples_per_update", "buffer_init_steps"),
    *("st_dev", "min_lesson_length", "time_scale", "capture_frame_rate"),
)
#: The inclusive range of each ML-Agents key, in any section.
_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(_FRACTIONS, (0, 1)),
    **dict.fromkeys(_COUNTS, (1, math.inf)),
    **dict.fromkeys(_NON_NEGATIVE, (0, math.inf)),
    "learning_rate": (1e-12, 1),
    "keep_checkpoints": (-1, math.inf),
    "seed": (-1, 2**31 - 1),
    "base_port": (1, 65535),
}
_EMPTY_MESSAGES = {
    "reward_signals": "is empty, so nothing could be learned. Add extrinsic, or remove it.",
    "curriculum": "needs at least one lesson.",
}

#: The correct parent section of keys that are often indented wrongly.
_PARENT_SECTIONS = {
    **{f.name.casefold(): "hyperparameters.human_like" for f in attrs.fields(HumanLike)},
    **dict.fromkeys(
        attrs.fields_dict(stock_settings.OnPolicyHyperparamSettings), "hyperparameters"
    ),
    **dict.fromkeys(attrs.fields_dict(stock_settings.NetworkSettings), "network_settings"),
    **dict.fromkeys(("sequence_length", "memory_size"), "network_settings.memory"),
    **dict.fromkeys(attrs.fields_dict(stock_settings.TrainerSettings), "the behavior's name"),
    "human_like": "a behavior's hyperparameters, with trainer_type abc_ppo, abc_poca or abc_vtrace",
}
_USE_RECURRENT_MESSAGE = (
    "is no longer read by ML-Agents. Remove it. A bot has memory only if network_settings has "
    "`memory: {sequence_length: 64, memory_size: 128}`."
)
#: Keys that top-level sections had up to ML-Agents 0.16, in trainer, curriculum and sampler files.
_OLD_KEYS = ("trainer", "use_recurrent", "thresholds", "sampler-type")
_OLD_SECTIONS = {"default", "curriculum", "parameter_randomization"}
# Under `python -m`, that script fails in ML-Agents 1.1.0, because it registers no trainers.
_UPGRADE_COMMAND = (
    'python -c "import mlagents.plugins.trainer_type as t, mlagents.trainers.upgrade_config as u; '
    't.get_default_trainer_types(); u.main()" OLD.yaml NEW.yaml'
)


def validate_values(values: Mapping[str, Any]) -> None:
    """Validate the structured `values` of one section."""
    for key, value in values.items():
        if key in _RANGES:
            low, high = _RANGES[key]
            if not low <= value <= high:
                allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                raise SettingError(f"must be {allowed}, not {value}.", key)
        if key in _EMPTY_MESSAGES and not value:
            raise SettingError(_EMPTY_MESSAGES[key], key)
    if values.get("even_checkpoints") and values.get("keep_checkpoints", 1) < 1:
        raise SettingError("must be at least 1 with even_checkpoints.", "keep_checkpoints")
    for index, lesson in enumerate(values.get("curriculum", [])[:-1]):
        if "completion_criteria" not in lesson:
            problem = "needs completion_criteria, as every lesson but the last does."
            raise SettingError(problem, "curriculum", f"[{index}]")


def validate_key_nesting(data: Any, valid_keys: Iterable[str]) -> None:
    """Raise for a key of `data` that is not in `valid_keys` but is valid in another section."""
    for key in omit_keys(require_mapping(data), {name.casefold() for name in valid_keys}):
        if key.casefold() == "use_recurrent":
            raise SettingError(_USE_RECURRENT_MESSAGE, key)
        if key.casefold() in _PARENT_SECTIONS:
            raise SettingError(f"belongs directly under {_PARENT_SECTIONS[key.casefold()]}.", key)


def validate_config_format(config: Mapping[str, Any]) -> None:
    """Raise if `config` has the format of ML-Agents 0.18 or earlier."""
    unknown_sections = omit_keys(config, set(attrs.fields_dict(stock_settings.RunOptions)))
    for name, content in unknown_sections.items():
        if name in _OLD_SECTIONS or any(get_nested(content, key) is not None for key in _OLD_KEYS):
            raise SettingError(
                "is in the format of ML-Agents 0.18 or earlier. Convert the file with ML-Agents' "
                f"upgrade script: {_UPGRADE_COMMAND}",
                name,
            )
