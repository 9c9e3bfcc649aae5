"""Loads YAML into typed settings. Common spellings are accepted; ambiguous values are errors."""

import re
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml

from abcrl.config.converter import StrictConverter, report_setting_errors
from abcrl.errors import InputError

T = TypeVar("T")

MAX_BYTES = 1_000_000
MAX_VALUES = 20_000  # with aliases expanded
MAX_DEPTH = 30

_TAG = "tag:yaml.org,2002:"
# YAML 1.1 would read 010 as 8, 1:30 as 90 and "no" as false. Scalars that match none of these
# patterns stay strings, and are converted later according to the setting's type.
_SCALAR_PATTERNS = {
    "null": r"~|null|Null|NULL|",
    "merge": r"<<",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,17})",
    "float": r"[-+]?[0-9]*\.[0-9]+([eE][-+]?[0-9]+)?",
}
_REMEDIES = {
    "'\\t'": "Indent with spaces, not tabs.",
    "'`'": "Remove any ``` lines, which belong to Markdown.",
    "no-break": "Retype them as plain spaces.",
    "escape": "Write a path with / or in 'single quotes'.",
}
_CONVERTER = StrictConverter()


def read_yaml(path: str | Path) -> dict[str, Any]:
    """Read a UTF-8 or UTF-16 YAML mapping. Keys are always strings."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    return parse_yaml(content, path)


def parse_yaml(content: bytes, path: str | Path) -> dict[str, Any]:
    """Parse `content` as `read_yaml` does. `path` is for error messages."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: is larger than {MAX_BYTES:,} bytes, the limit for a config.")
    try:
        data = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{path}: {_describe_yaml_error(error)}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{path}: is not text ({error.reason} at position {error.position}). Save it as UTF-8."
        ) from None
    except (ValueError, OverflowError):  # PyYAML's errors for an escape outside Unicode
        raise InputError(f"{path}: has a bad \\U escape. {_REMEDIES['escape']}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}: holds no settings. Write them as `key: value` lines.")
    return data


def structure(data: Any, cls: type[T], source: str | Path) -> T:
    """Builds the attrs class `cls` from `data`. An error names `source` and the key's path."""
    with report_setting_errors(source):
        return _CONVERTER.structure(data, cls)


def _describe_yaml_error(error: yaml.MarkedYAMLError) -> str:
    line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
    if isinstance(error, _UnsupportedYamlError):
        return f"{line}{error.problem}"
    cause = ", ".join(filter(None, [error.context, error.problem]))
    if "\xa0" in (getattr(error.problem_mark, "buffer", None) or ""):
        cause += "; the file has no-break spaces"
    remedy = next(
        (remedy for symptom, remedy in _REMEDIES.items() if symptom in cause),
        "Check the indentation, colons and brackets up to there.",
    )
    return f"{line}not valid YAML ({cause}). {remedy}"


class _UnsupportedYamlError(yaml.MarkedYAMLError):
    """Valid YAML that is not allowed in a config."""


class _Loader(yaml.SafeLoader):
    """Rejects duplicate keys, tags and oversized documents before any value is constructed."""

    yaml_implicit_resolvers: ClassVar[dict] = {  # type: ignore[misc]
        None: [
            (_TAG + name, re.compile(f"({pattern})$")) for name, pattern in _SCALAR_PATTERNS.items()
        ]
    }

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._keys: list[str] = []
        self._value_count = 0
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event, initial_count = self.peek_event(), self._value_count
        if getattr(event, "tag", None) not in (None, _TAG + "str"):
            raise self._make_error(
                event, "YAML tags (`!...`) are not supported. Write a plain value."
            )
        if len(self._keys) > MAX_DEPTH:
            raise self._make_error(event, f"nested deeper than {MAX_DEPTH} levels, the limit.")
        self._keys.append(index.value if isinstance(index, yaml.ScalarNode) else "")
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            # A recursive alias has no size yet, and would expand without bound.
            self._value_count += self._sizes.get(node, MAX_VALUES)
        else:
            self._value_count += 1
            self._sizes[node] = self._value_count - initial_count
            if isinstance(node, yaml.MappingNode):
                self._validate_keys(node)
        if self._value_count > MAX_VALUES:
            raise self._make_error(
                event, f"more than {MAX_VALUES:,} values, counting aliases in full: the limit."
            )
        self._keys.pop()
        return node

    def _validate_keys(self, mapping: yaml.MappingNode) -> None:
        lines: dict[str, int] = {}
        for key, _ in mapping.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._make_error(key, "a key must be a plain name.")
            if key.value in lines:
                path = ".".join(filter(None, [*self._keys, key.value]))
                raise self._make_error(key, f"{path} is also on line {lines[key.value]}. Keep one.")
            lines[key.value] = key.start_mark.line + 1
            if key.tag != _TAG + "merge":
                key.tag = _TAG + "str"

    @staticmethod
    def _make_error(element: Any, problem: str) -> _UnsupportedYamlError:
        return _UnsupportedYamlError(problem=problem, problem_mark=element.start_mark)
