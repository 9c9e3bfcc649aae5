import pytest

from abcrl.reports.pages import is_abcrl_report, render_page


def test_render_page_adds_generator_tag(tmp_path):
    path = tmp_path / "report.html"
    path.write_bytes(render_page("base.html"))
    assert b'<meta name="generator" content="abcrl">' in path.read_bytes()
    assert is_abcrl_report(path)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('<meta name="generator" content="abcrl">', True),
        ("<style>:root { --ink: #1d262d; --faint: #66727c; }</style>", True),
        ('<meta name="generator" content="Hugo"><p>Notes on abcrl</p>', False),
    ],
    ids=["current", "release-0.4.1", "other-generator"],
)
def test_is_abcrl_report_by_content(tmp_path, content, expected):
    path = tmp_path / "report.html"
    path.write_text(content)
    assert is_abcrl_report(path) is expected


def test_is_abcrl_report_missing_file_or_directory(tmp_path):
    assert not is_abcrl_report(tmp_path / "missing.html")
    assert not is_abcrl_report(tmp_path)
