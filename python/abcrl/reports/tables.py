"""Tables for the terminal, for pages and in Markdown."""

import re
import sys
from collections.abc import Callable
from typing import NamedTuple

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Column
from rich.table import Table as TerminalTable
from rich.text import Text

_COLUMN_GAP = 3  # characters between columns
# Characters that Markdown could parse as markup, an entity, mathematics, an emoji or a link. An
# underscore inside a word is literal, so learning_rate is not escaped.
_MARKUP_PATTERN = re.compile(
    r"[\\|<>\[\]`*~&$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|(?<=www)\.", re.IGNORECASE
)


class Table(NamedTuple):
    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]


def print_table(table: Table) -> None:
    """Print `table`, split into several that repeat the first column if it is too wide."""
    console = Console() if sys.stdout.isatty() else Console(width=200)  # no wrapping in a log
    console.print(Text.assemble((table.title, "bold"), f". {table.caption}"))
    for column_indices in _split_columns(table, console.width):
        columns = [
            Column(Text(table.header[index]), justify="right" if index else "left", overflow="fold")
            for index in column_indices
        ]
        grid = TerminalTable(*columns, box=box.SIMPLE_HEAD)
        for row in table.rows:
            grid.add_row(*(Text(row[index]) for index in column_indices))
        console.print(grid)


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def escape_markdown(text: str) -> str:
    """Return `text` on one line, escaped so that Markdown renders it literally."""
    return _MARKUP_PATTERN.sub(r"\\\g<0>", collapse_whitespace(text))


def format_markdown_table(
    header: list[str], rows: list[list[str]], format_cell: Callable[[str], str] = escape_markdown
) -> str:
    """Format a table whose columns are aligned by display width."""
    lines = [list(map(format_cell, row)) for row in [header, *rows]]
    widths = [max(3, *map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(set_cell_size, line, widths))} |\n" for line in lines)


def _split_columns(table: Table, width: int) -> list[list[int]]:
    """Return groups of column indices that fit in `width`. Each starts with column 0."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [_COLUMN_GAP + max(map(cell_len, column)) for column in columns]
    groups = [[0, 1]]
    for index in range(2, len(widths)):
        if sum(widths[column] for column in [*groups[-1], index]) >= width:
            groups.append([0])
        groups[-1].append(index)
    return groups
