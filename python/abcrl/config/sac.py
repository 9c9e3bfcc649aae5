"""Errors for configs written for SAC, of which abcrl has no version. Imports torch."""

from typing import Any

import attrs
from mlagents.trainers.sac.optimizer_torch import SACSettings
from mlagents.trainers.settings import HyperparamSettings

from abcrl.config.converter import SettingError, require_mapping

_SAC_ONLY_KEYS = attrs.fields_dict(SACSettings).keys() - attrs.fields_dict(HyperparamSettings)
_BUFFER_SIZE_REMEDY = (
    "Set buffer_size to the number of steps between updates, such as 10240: "
    "it is not a replay capacity here."
)


def make_sac_error(hyperparameters: Any, *keys: str) -> SettingError:
    """The error, at the key path `keys`, for a behavior that asks for abcrl with SAC."""
    sac_keys = _find_sac_keys(hyperparameters)
    removal = f"Remove {', '.join(sac_keys)}. " if sac_keys else ""
    return SettingError(
        "abcrl has no SAC trainer; its trainers are on-policy. Set trainer_type to abc_ppo. "
        f"{removal}{_BUFFER_SIZE_REMEDY}",
        *keys,
    )


def validate_no_sac_keys(hyperparameters: Any, trainer_type: str) -> None:
    """Raise if the `hyperparameters` section has keys that only SAC has."""
    if sac_keys := _find_sac_keys(hyperparameters):
        raise SettingError(
            f"has settings of SAC, but {trainer_type} is on-policy. "
            f"Remove {', '.join(sac_keys)}. {_BUFFER_SIZE_REMEDY}"
        )


def _find_sac_keys(hyperparameters: Any) -> list[str]:
    return [key for key in require_mapping(hyperparameters) if key.casefold() in _SAC_ONLY_KEYS]
