"""ML-Agents' own keys: `STOCK_CONVERTER` normalizes and validates them for ML-Agents' parser."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import attrs
from mlagents.trainers import settings as stock_settings
from mlagents.trainers.exception import TrainerConfigError

from abcrl.config.converter import (
    StrictConverter,
    prefix_error_keys,
    translate_validation_errors,
    unstructure,
)
from abcrl.config.stock_validation import validate_key_nesting, validate_values


def _is_stock(cls: type) -> bool:
    return attrs.has(cls) and any(base.__module__.startswith("mlagents") for base in cls.__mro__)


class _StockConverter(StrictConverter):
    """Structures an ML-Agents section into a dict that ML-Agents' parser reads correctly.

    That parser drops unknown keys, reads 'false' as true, and fails on 1e4 without naming the key.
    """

    def __init__(self) -> None:
        super().__init__()
        signal_classes = {
            signal_type.value: signal_type.to_settings()
            for signal_type in stock_settings.RewardSignalType
        }
        self.register_structure_hook_func(_is_stock, self.structure_fields)
        self.register_structure_hook_func(
            lambda cls: cls == attrs.fields(stock_settings.TrainerSettings).reward_signals.type,
            lambda data, _: self.structure_keys(data, signal_classes),
        )
        self.register_structure_hook(
            stock_settings.ParameterRandomizationSettings, self._structure_parameter
        )
        self.register_structure_hook(
            stock_settings.EnvironmentParameterSettings, self._structure_parameter
        )

    def structure_fields(self, data: Any, cls: type, **types: Any) -> dict[str, Any]:
        validate_key_nesting(data, attrs.fields_dict(cls))
        values = super().structure_fields(data, cls, **types)
        if _is_stock(cls):
            # None is their default, but `encoding_size: None` would become hidden_units.
            values = {key: value for key, value in values.items() if value is not None}
            validate_values(values)
        return values

    def _structure_parameter(self, data: Any, cls: type) -> Any:
        """A number, a sampler or, except inside a lesson, a curriculum."""
        if not isinstance(data, Mapping):
            return self.structure(data, float)
        types = {
            "sampler_type": stock_settings.ParameterRandomizationType,
            "sampler_parameters": Any,
        }
        if cls is stock_settings.EnvironmentParameterSettings:
            types["curriculum"] = list[stock_settings.Lesson]
        values = self.structure_keys(data, types)
        validate_values(values)
        if (sampler_type := values.get("sampler_type")) and (key := "sampler_parameters") in values:
            with prefix_error_keys(key):
                values[key] = self.structure_fields(values[key], sampler_type.to_settings())
        return values


STOCK_CONVERTER = _StockConverter()


@contextmanager
def isolate_stock_parser() -> Iterator[None]:
    """Disable ML-Agents' config logging, and its global defaults from the previous config.

    It logs to standard output, which would corrupt the output of --json.
    """
    defaults, stock_settings.TrainerSettings.default_override = (
        stock_settings.TrainerSettings.default_override,
        None,
    )
    stock_settings.logger.disabled = True
    try:
        with translate_validation_errors(TrainerConfigError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        stock_settings.TrainerSettings.default_override, stock_settings.logger.disabled = (
            defaults,
            False,
        )


def structure_environment_parameters(
    data: Any,
) -> dict[str, stock_settings.EnvironmentParameterSettings]:
    """Structure every parameter as a curriculum; a number or a sampler has one lesson."""
    cls: Any = stock_settings.EnvironmentParameterSettings
    parameters: dict[str, Any] = {}
    for name, checked in STOCK_CONVERTER.structure(data, dict[str, cls]).items():
        with prefix_error_keys(name), isolate_stock_parser():
            parameters |= cls.structure({name: unstructure(checked)}, cls)
    return parameters
