"""The ratings in these tests are synthetic, and only check the arithmetic."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abcrl.errors import InputError
from abcrl.study.analysis import analyse_ratings, render_analysis_page
from abcrl.study.builder import ClipOrigin, StudyKey
from abcrl.study.ratings import MAX_RATINGS_BYTES, Rating, read_ratings

CLIPS = {
    "pair1a": ClipOrigin(player="bot", source=""),
    "pair1b": ClipOrigin(player="script", source=""),
}
KEY = StudyKey(study="study-1", players=["bot", "script"], clips=CLIPS)
VALID_CSV = "study,rater,clip,skill,human_likeness\nstudy-1,r1,pair1a,4,1\nstudy-1,r1,pair1b,2,5\n"
RATINGS = [
    Rating("r1", "bot", "skill", 4),
    Rating("r1", "bot", "human_likeness", 1),
    Rating("r1", "script", "skill", 2),
    Rating("r1", "script", "human_likeness", 5),
]


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    path = tmp_path_factory.mktemp("ratings") / "mine (1).csv"

    def write_and_read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_ratings([path.parent], KEY)

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        VALID_CSV,
        VALID_CSV.replace("\n", "\r\n").encode("utf-8-sig") * 2,
        VALID_CSV.replace("\n", "\r"),
        VALID_CSV.replace(",", "\t").encode("utf-16"),
        ("Zoë's ratings\n\n" + VALID_CSV).encode("cp1252"),
        "sep=;\n" + VALID_CSV.replace(",", ";").replace(";4", ";4,0") + ";;;;\n",
        VALID_CSV.upper().replace("_", " ").replace(",", ", "),
        "".join('"' + line.replace(",", '","') + '",note\n' for line in VALID_CSV.split()),
        "".join(",".join(line.split(",")[::-1]) + "\n\n" for line in VALID_CSV.split()),
    ],
)
def test_read_ratings_accepts_spreadsheet_dialects(read_content, content):
    assert read_content(content) == RATINGS


@pytest.mark.parametrize(
    "trailing_line",
    ["Thanks", "Thanks, that was fun, really, a, b, c", "Mean,,,3,3", "study-1,r1,pai"],
)
def test_read_ratings_skips_trailing_text_with_warning(read_content, caplog, trailing_line):
    assert read_content(VALID_CSV + trailing_line) == RATINGS
    assert "line 4: holds no ratings" in caplog.text


def test_read_ratings_skips_unrelated_files_with_warning(tmp_path, caplog):
    (tmp_path / "mine.txt").write_text(VALID_CSV)
    (tmp_path / "notes.txt").write_text("Ask Zoë about study-1 again.", "utf-8")
    (tmp_path / "hers.xlsx").write_bytes(b"PK")
    assert read_ratings([tmp_path], KEY) == RATINGS
    assert "notes.txt: holds no ratings" in caplog.text
    assert "hers.xlsx: is left out" in caplog.text
    (tmp_path / "pasted.txt").write_text("study-1,r2,pair1a,4,1")
    with pytest.raises(InputError, match=r"pasted\.txt: has no row with the columns"):
        read_ratings([tmp_path], KEY)


def test_analyse_ratings_reports_unfinished_rater(read_content):
    analysis = analyse_ratings(
        read_content(VALID_CSV + "study-1,r2,pair1a,4,1"), KEY.players, len(CLIPS)
    )
    assert analysis.unfinished == {"r2": 0.5}
    assert "1 who finished, and 1 who did not (r2 gave 50%" in analysis.describe_raters()
    assert b"r2 gave 50%" in render_analysis_page(analysis)


def test_read_ratings_skips_empty_rating_with_warning(read_content, caplog):
    assert read_content(VALID_CSV.replace(",2,5", ",2")) == RATINGS[:3]
    assert "left out: 1" in caplog.text


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (VALID_CSV.replace(",4,", ",6,"), "line 2: skill is '6'"),
        (VALID_CSV.replace(",4,", ",3.5,"), "line 2: skill is '3.5'"),
        (VALID_CSV.replace(",4,", ",4,0,"), "line 2: has more cells"),
        (VALID_CSV.replace("study-1", "study-2"), "from 'study-2'"),
        (VALID_CSV.replace("pair1b", "pair9b"), "line 3: this study has no clip"),
        (VALID_CSV.replace(",r1,", ",,"), "has no rater"),
        (VALID_CSV + "study-1,r1,pair1a,3,1", "line 4: differs from .* line 2"),
        (b"PK\x03\x04 a workbook", "Save it as CSV"),
        ("x" * (MAX_RATINGS_BYTES + 1), "the limit"),
    ],
    ids=lambda value: value[-20:],
)
def test_read_ratings_error_names_line(read_content, content, expected_message):
    with pytest.raises(InputError, match=rf"mine \(1\)\.csv.*{expected_message}"):
        read_content(content)


@given(st.integers(0, len(VALID_CSV)), st.binary(max_size=3))
def test_read_ratings_mutated_file_parses_or_raises_input_error(read_content, offset, noise):
    try:
        ratings = read_content(
            VALID_CSV[:offset].encode() + noise + VALID_CSV[offset + 1 :].encode()
        )
    except InputError as error:
        assert "ratings" in str(error)
    else:
        assert {rating.value for rating in ratings} <= {1, 2, 3, 4, 5}


def analyse_skill(values_by_player):
    ratings = [
        Rating(rater, player, "skill", value)
        for player, values in values_by_player.items()
        for rater, value in zip("xyz", values, strict=False)
    ]
    return analyse_ratings(ratings, list(values_by_player), 2).questions["skill"]


def test_analyse_ratings_p_values_match_closed_forms():
    analysis = analyse_skill({"bot": [1, 3], "script": [5, 3]})
    assert analysis.players["bot"].counts == [1, 0, 1, 0, 0]
    [comparison] = analysis.comparisons
    # Welch: t = √2 with 2 degrees of freedom. Paired: t = 1 with 1, which is a Cauchy quartile.
    assert comparison.p == pytest.approx(1 - math.sqrt(2) / 2)
    assert comparison.p_by_rater == pytest.approx(0.5)


@pytest.mark.parametrize("script", [[], [5], [5, 5], [1, 1]])
def test_analyse_ratings_no_p_value_without_samples_or_variance(script):
    [comparison] = analyse_skill({"bot": [1, 1], "script": script}).comparisons
    assert (comparison.p, comparison.p_by_rater) == (None, None)


@pytest.mark.parametrize(
    ("bot", "script", "expected"),
    [
        # Differences of 4, 4 and 3 give t = 11 with 2 degrees of freedom: p = 1 - 11 / √123.
        (
            [1, 1, 2],
            [5, 5, 5],
            "script was rated higher than bot for skill (5.00 against 1.33, from 3 raters). "
            "That is unlikely to be chance (p = 0.0082).",
        ),
        ([5, 3], [1, 3], "(4.00 against 2.00, from 2 raters). That could be chance (p = 0.5)."),
        ([2, 4], [4, 2], "bot and script were rated the same for skill (3.00, from 2 raters)."),
        ([4, 5], [1, 2], "Every rater gave the same difference, so a t-test cannot be made."),
        # Pooled, bot would lead with 3.67: its other raters never rated script.
        ([1, 5, 5], [2], "script was rated higher than bot for skill (2.00 against 1.00, from 1 "),
        ([4], [1], "One rater is too few to rule out chance."),
        ([4], [], "No rater rated both bot and script for skill."),
    ],
)
def test_analyse_ratings_conclusion(bot, script, expected):
    [comparison] = analyse_skill({"bot": bot, "script": script}).comparisons
    assert expected in comparison.conclusion


def test_read_ratings_merges_early_and_final_file(read_content, caplog):
    assert sorted(read_content(VALID_CSV.replace(",2,5", ",2,") + VALID_CSV)) == sorted(RATINGS)
    assert not caplog.text
