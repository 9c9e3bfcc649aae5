"""cattrs hooks that accept common spellings of values, and name the key path in errors."""

import difflib
import math
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs
import cattr

from abcrl.errors import InputError

_BOOLEAN_WORDS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEAN_WORDS |= {"false": False, "no": False, "off": False, "0": False}
_UNSET = ("", "auto", "none", "null")
_SEQUENCES = (list, tuple, Sequence)
_MAPPINGS = (dict, Mapping)


class SettingError(Exception):
    """An invalid setting. `keys` is its key path, which grows as the exception propagates."""

    def __init__(self, problem: str, *keys: str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.keys = keys


@contextmanager
def prefix_error_keys(*keys: str) -> Iterator[None]:
    """Prepend `keys` to the key path of a `SettingError` raised in the block."""
    try:
        yield
    except SettingError as error:
        raise SettingError(error.problem, *keys, *error.keys) from None


@contextmanager
def report_setting_errors(source: str | Path) -> Iterator[None]:
    """Convert a `SettingError` to an `InputError` that names `source` and the key path."""
    try:
        yield
    except SettingError as error:
        path = ".".join(error.keys).replace(".[", "[")
        raise InputError(": ".join(filter(None, [str(source), path, error.problem]))) from None


@contextmanager
def translate_validation_errors(*error_types: type[Exception]) -> Iterator[None]:
    """Convert a validator's `ValueError`, `InputError` or `error_types` to a `SettingError`."""
    error_types += (ValueError, InputError)
    try:
        yield
    except error_types as error:
        # attrs' validators add the field and the value as further arguments.
        message = str(error.args[0] if error.args else error)
        if bound := re.fullmatch(r"'(\w+)' (must be [<>]=? \S+): (\S+)", message):
            raise SettingError(f"{bound[2]}, not {bound[3]}.", bound[1]) from None
        raise SettingError(message) from None


def match_choice(value: Any, choices: Iterable[str], kind: str = "choice") -> str:
    """Match `value` to `choices` case-insensitively, or raise with the closest choice."""
    names = list(choices)
    by_folded = {name.casefold(): name for name in names}
    folded = str(value).strip().casefold()
    if value in names:
        return value
    if folded in by_folded:
        return by_folded[folded]
    nearest = difflib.get_close_matches(folded[:100], by_folded, n=1, cutoff=0.5)
    suggestion = f" Did you mean {by_folded[nearest[0]]}?" if nearest else ""
    raise SettingError(
        f"unknown {kind} {_format_value(value)}.{suggestion} Valid {kind}s: {', '.join(names)}."
    )


def require_mapping(data: Any) -> Mapping[str, Any]:
    """Return `data` if it is a mapping, or {} for an empty section (None); otherwise raise."""
    if data is None:
        return {}
    if not isinstance(data, Mapping):
        raise _make_type_error("`key: value` lines under it", data)
    return data


def unstructure(value: Any) -> Any:
    """Convert settings to the dicts, lists and scalars that round-trip through YAML and JSON."""
    if attrs.has(type(value)):
        return {
            field.name: unstructure(getattr(value, field.name))
            for field in attrs.fields(type(value))
            if field.init
        }
    if isinstance(value, Mapping):
        return {unstructure(key): unstructure(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [unstructure(item) for item in value]
    if isinstance(value, Enum):
        return value.value
    return str(value) if isinstance(value, PurePath) else value


class StrictConverter(cattr.Converter):
    """Structures attrs classes, and raises for unknown keys and ambiguous values."""

    def __init__(self) -> None:
        super().__init__()
        self.register_structure_hook(bool, _structure_bool)
        self.register_structure_hook(int, _structure_int)
        self.register_structure_hook(float, _structure_float)
        self.register_structure_hook(Enum, _structure_enum)
        self.register_structure_hook(str, _structure_str)
        self.register_structure_hook(Path, lambda value, _: Path(_structure_str(value, str)))
        self.register_structure_hook_func(attrs.has, self._structure_instance)
        self.register_structure_hook_func(lambda t: get_origin(t) is Literal, _structure_literal)
        self.register_structure_hook_func(
            lambda t: _get_base_type(t) in _SEQUENCES, self._structure_sequence
        )
        self.register_structure_hook_func(
            lambda t: _get_base_type(t) in _MAPPINGS, self._structure_mapping
        )
        self.register_structure_hook_func(
            lambda t: _get_base_type(t) in (Union, UnionType), self._structure_union
        )

    def structure_fields(self, data: Any, cls: type, **types: Any) -> dict[str, Any]:
        """Structure the fields of `cls` that are in `data`. `types` overrides field types."""
        fields = [field for field in attrs.fields(cls) if field.init]
        types = get_type_hints(cls) | types
        values = self.structure_keys(
            data, {field.name: types.get(field.name, Any) for field in fields}
        )
        for field in fields:
            if field.default is attrs.NOTHING and field.name not in values:
                raise SettingError(f"needs the key {field.name}. Add it.")
        return values

    def structure_keys(self, data: Any, types: Mapping[str, Any]) -> dict[str, Any]:
        """Normalize the keys of `data` to those of `types`, and structure every value."""
        values = {}
        for key, value in require_mapping(data).items():
            name = match_choice(key, types, "key")
            if name in values:
                raise SettingError("is given twice, in different letter case. Keep one.", name)
            with prefix_error_keys(name):
                values[name] = self.structure(value, types[name])
        return values

    def _structure_instance(self, data: Any, cls: type) -> Any:
        if isinstance(data, cls):
            return data
        with translate_validation_errors():
            return cls(**self.structure_fields(data, cls))

    def _structure_sequence(self, data: Any, cls: Any) -> Any:
        if data is None:
            raise _make_type_error("a list", data)
        items = data if isinstance(data, list | tuple) else [data]
        types = get_args(cls) or (Any, ...)
        if _get_base_type(cls) is not tuple or types[-1] is ...:
            types = types[:1] * len(items)
        if len(types) != len(items):
            raise _make_type_error(f"a list of {len(types)} values", data)
        values = []
        for index, (item, item_type) in enumerate(zip(items, types, strict=True)):
            with prefix_error_keys(f"[{index}]"):
                values.append(self.structure(item, item_type))
        return tuple(values) if _get_base_type(cls) is tuple else values

    def _structure_mapping(self, data: Any, cls: Any) -> dict:
        key_type, value_type = get_args(cls) or (Any, Any)
        values = {}
        for key, value in require_mapping(data).items():
            name = self.structure(key, key_type)
            if name in values:
                raise SettingError("is given twice. Keep one.", str(key))
            with prefix_error_keys(str(key)):
                values[name] = self.structure(value, value_type)
        return values

    def _structure_union(self, data: Any, union: Any) -> Any:
        members = [member for member in get_args(union) if member is not NoneType]
        if NoneType in get_args(union):
            numeric = int in members or float in members
            if data is None or (numeric and str(data).strip().casefold() in _UNSET):
                return None
        # Try the member of the data's node kind first; its error is raised if none matches.
        members.sort(key=lambda member: _get_node_kind(member) != _get_node_kind(type(data)))
        errors = []
        for member in members:
            try:
                return self.structure(data, member)
            except SettingError as error:
                errors.append(error)
        raise errors[0]


def _get_base_type(cls: Any) -> Any:
    return get_origin(cls) or cls


def _get_node_kind(cls: Any) -> str:
    if attrs.has(cls) or _get_base_type(cls) in _MAPPINGS:
        return "section"
    return "list" if _get_base_type(cls) in _SEQUENCES else "scalar"


def _format_value(value: Any) -> str:
    return repr(value[:60]) if isinstance(value, str) else reprlib.repr(value)


def _make_type_error(expected: str, value: Any) -> SettingError:
    if value is None:
        return SettingError(f"has no value. Give {expected}, or remove the key.")
    return SettingError(f"needs {expected}, not {_format_value(value)}.")


def _structure_float(value: Any, cls: type) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        example = "a whole number such as 5000 or 5e3" if cls is int else "a number such as 0.5"
        raise _make_type_error(example, value)
    return number


def _structure_int(value: Any, cls: type) -> int:
    number = _structure_float(value, int)
    if not number.is_integer() or abs(number) > 2**53:
        raise _make_type_error("a whole number of at most 15 digits", value)
    return int(number)


def _structure_bool(value: Any, cls: type) -> bool:
    word = str(value).strip().casefold()
    if word not in _BOOLEAN_WORDS:
        raise _make_type_error("true or false", value)
    return _BOOLEAN_WORDS[word]


def _structure_str(value: Any, cls: type) -> Any:
    if issubclass(cls, Enum):
        return _structure_enum(value, cls)
    if isinstance(value, bool | float):  # the original text is lost: 1.10 was parsed as 1.1
        raise _make_type_error("text (put it in quotes)", value)
    if not isinstance(value, str | int | PurePath) or "\0" in str(value):
        raise _make_type_error("text", value)
    return str(value)


def _structure_enum(value: Any, cls: type[Enum]) -> Enum:
    return _select_choice(unstructure(value), {str(member.value): member for member in cls})


def _structure_literal(value: Any, cls: Any) -> Any:
    return _select_choice(value, {str(choice): choice for choice in get_args(cls)})


def _select_choice(value: Any, choices: dict[str, Any]) -> Any:
    if value is None:
        raise _make_type_error(f"one of {', '.join(choices)}", value)
    return choices[match_choice(value, choices)]
