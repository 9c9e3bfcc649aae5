"""Case-insensitive access to, and merging of, unstructured config sections."""

from collections.abc import Mapping
from typing import Any

# An override that sets one of these keys removes the other.
_EXCLUSIVE_KEYS = {"branch": "continuous", "continuous": "branch"}


def merge_sections(base: Any, overrides: Any, *key_path: str) -> Any:
    """Merge `overrides` into `base`, the section at `key_path`. Keys match case-insensitively.

    A mapping of personas is one value, so it is replaced.
    """
    is_personas = [key.casefold() for key in key_path[-2:]] == ["human_like", "humans"]
    if is_personas or not (isinstance(base, Mapping) and isinstance(overrides, Mapping)):
        return overrides
    overridden = {key.casefold() for key in overrides}
    overridden |= {_EXCLUSIVE_KEYS[key] for key in overridden & _EXCLUSIVE_KEYS.keys()}
    inherited = {key: value for key, value in base.items() if key.casefold() not in overridden}
    return inherited | {
        key: merge_sections(get_nested(base, key), value, *key_path, key)
        for key, value in overrides.items()
    }


def get_nested(data: Any, *keys: str) -> Any:
    """The value at the case-insensitive key path `keys`, or None."""
    for key in keys:
        if not isinstance(data, Mapping):
            return None
        matches = (value for name, value in data.items() if name.casefold() == key.casefold())
        data = data.get(key, next(matches, None))
    return data


def omit_keys(data: Any, keys: set[str]) -> Any:
    """Return the section `data` without `keys`, which must be lower case."""
    if not isinstance(data, Mapping):
        return data
    return {key: value for key, value in data.items() if key.casefold() not in keys}
