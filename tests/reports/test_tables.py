import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from abcrl.reports.tables import Table, format_markdown_table, print_table


def test_print_table_splits_wide_table_without_truncation(capsys):
    names = [f"checkpoint-{number:06}" for number in range(30)]
    scores = [f"{number}.0 ± 0.5" for number in range(30)]
    print_table(Table("Bot", "Means.", ["", *names], [["Score", *scores]]))
    lines = capsys.readouterr().out.splitlines()
    assert [name for line in lines if "check" in line for name in line.split()] == names
    rows = [line.split(maxsplit=1) for line in lines if "±" in line]
    assert [title for title, _ in rows] == ["Score"] * 4
    assert " ".join(cells for _, cells in rows).split() == " ".join(scores).split()


@pytest.mark.parametrize(
    "name",
    ["a|b", "_lean_", "**x**", "~~old~~", "<img src=x>", "[a](b)", "&amp;", "`x`", "a\\|b"],
)
def test_format_markdown_table_escapes_markup(name):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    cells = [
        token.children
        for token in parser.parse(format_markdown_table(["Variant"], [[name]]))
        if token.children
    ]
    assert [(part.type, part.content) for part in cells[1]] == [("text", name)]


def test_format_markdown_table_aligns_by_display_width():
    lines = format_markdown_table(
        ["Variant", "Score"], [["ボット", "1"], ["learning_rate=3", "2"]]
    ).splitlines()
    assert len(set(map(cell_len, lines))) == 1
    assert "learning_rate=3" in lines[-1]
