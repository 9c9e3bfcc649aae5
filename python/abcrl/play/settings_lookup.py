"""Looking up the `human_like` block with which a behavior is measured."""

from collections.abc import Callable
from pathlib import Path

from abcrl.config.human_like import HumanLike
from abcrl.config.loading import read_yaml
from abcrl.config.overrides import get_nested
from abcrl.config.run import extract_human_like, read_human_like

SettingsLookup = Callable[[str], HumanLike | None]  # by behavior


def create_settings_lookup(config: Path | None) -> SettingsLookup:
    """The blocks of `config`, which may have none if it sets `environment_parameters`."""
    if config is None:
        return lambda _: None
    data = read_yaml(config)
    if get_nested(data, "environment_parameters") is not None:
        return lambda behavior: extract_human_like(data, behavior, config)
    return lambda behavior: read_human_like(config, behavior)
