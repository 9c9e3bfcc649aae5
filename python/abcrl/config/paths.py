"""The file and directory paths in a trainer config."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from abcrl.config.overrides import get_nested
from abcrl.errors import InputError

_PATH_KEYS = (
    ("hyperparameters", "human_like", "humans"),
    ("hyperparameters", "human_like", "baseline"),
    ("reward_signals", "gail", "demo_path"),
    ("behavioral_cloning", "demo_path"),
    ("init_path",),
)


class ConfigPath(NamedTuple):
    key: str  # the full key path, for messages
    section: Any  # the mapping or list that contains the path
    name: str | int  # the key or index within `section`

    @property
    def path(self) -> Path:
        return Path(self.section[self.name])

    def validate_exists(self, source: str | Path) -> None:
        if not self.path.exists():
            raise InputError(
                f"{source}: {self.key}: {self.path} does not exist. "
                f"Correct it; a relative path starts from the working directory, {Path.cwd()}."
            )


def is_in_another_run(init_path: str) -> bool:
    """Whether this is a bare file name, which ML-Agents looks for in the --initialize-from run."""
    return Path(init_path).name == init_path and not Path(init_path).exists()


def find_config_paths(config: dict[str, Any]) -> Iterator[ConfigPath]:
    """Yield every path in `config` (from `load_run_config`), except `env_path`."""
    trainers = {f"behaviors.{name}": trainer for name, trainer in config["behaviors"].items()}
    for prefix, trainer in (trainers | {"default_settings": config["default_settings"]}).items():
        for *keys, name in _PATH_KEYS:
            value = get_nested(trainer, *keys, name)
            if value is not None and not (name == "init_path" and is_in_another_run(value)):
                key = ".".join([prefix, *keys, name])
                yield from _find_nested_paths(key, get_nested(trainer, *keys), name)


def _find_nested_paths(key: str, section: Any, name: str | int) -> Iterator[ConfigPath]:
    """Yield `section[name]`, or the paths in it: `humans` can be a list or a mapping."""
    value = section[name]
    if isinstance(value, dict):
        for persona in value:
            yield from _find_nested_paths(f"{key}.{persona}", value, persona)
    elif isinstance(value, list):
        for index in range(len(value)):
            yield from _find_nested_paths(f"{key}[{index}]", value, index)
    elif not value.lower().startswith("abcrl:"):  # a shipped profile
        yield ConfigPath(key, section, name)
