"""Parses ratings files, as saved by the study's page or re-saved by a spreadsheet."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from abcrl.errors import InputError
from abcrl.study.builder import StudyKey

QUESTIONS = {"skill": "Skill", "human_likeness": "Human-likeness"}
MAX_RATINGS_BYTES = 5_000_000
_COLUMNS = ["study", "rater", "clip", *QUESTIONS]
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")

logger = logging.getLogger(__name__)


class Rating(NamedTuple):
    rater: str
    player: str
    question: str
    value: int  # 1 to 5


def read_ratings(paths: list[Path], key: StudyKey) -> list[Rating]:
    """Read the ratings in `paths` (files or directories). A duplicate rating counts once."""
    ratings: dict[tuple[str, str, str], tuple[Rating, str]] = {}
    empty_cells = set()  # a rater's later file may fill in what an early save left empty
    for location, row in (
        row for file in _find_ratings_files(paths) for row in _read_rows(file, key)
    ):
        if row["study"] != key.study:
            raise InputError(
                f"{location}: is from {row['study']!r}, and the key from '{key.study}'."
            )
        if row["clip"] not in key.clips:
            raise InputError(f"{location}: this study has no clip {row['clip']!r}.")
        if not row["rater"]:
            raise InputError(f"{location}: has no rater. Give each person's rows one name.")
        for question in QUESTIONS:
            if not row[question]:
                empty_cells.add((row["rater"], row["clip"], question))
                continue
            if not re.fullmatch(r"[1-5]([.,]0*)?", row[question]):
                raise InputError(
                    f"{location}: {question} is {row[question]!r}. Give 1, 2, 3, 4 or 5."
                )
            player = key.clips[row["clip"]].player
            rating = Rating(row["rater"], player, question, int(row[question][0]))
            previous, previous_location = ratings.setdefault(
                (rating.rater, row["clip"], question), (rating, location)
            )
            if previous != rating:
                raise InputError(
                    f"{location}: differs from the same rater's {previous_location}. Keep one."
                )
    if not ratings:
        raise InputError(f"{', '.join(map(str, paths))}: holds no ratings.")
    if empty_count := len(empty_cells - ratings.keys()):
        logger.warning(f"Empty ratings are left out: {empty_count}.")
    return [rating for rating, _ in ratings.values()]


def _find_ratings_files(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for file in sorted(path.rglob("*")):
            if file.name[0] in ".~" or file.is_dir():
                continue
            if file.suffix.lower() in (".csv", ".tsv", ".txt"):
                yield file
            elif file.suffix.lower() in _WORKBOOK_SUFFIXES:
                logger.warning(f"{file}: is left out. If it holds ratings, save it as CSV.")


def _read_rows(path: Path, key: StudyKey) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield (location, row), with cells in lower case. Concatenated files may repeat the header."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_RATINGS_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(content) > MAX_RATINGS_BYTES:
        raise InputError(
            f"{path}: is larger than {MAX_RATINGS_BYTES:,} bytes, the limit for ratings."
        )
    text = content.decode(json.detect_encoding(content), errors="replace").replace("\ufeff", "")
    for delimiter in ",;\t":
        header: list[str] = []
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        try:
            for cells in reader:
                location = f"{path}, line {reader.line_num}"
                cells = [cell.strip().lower() for cell in cells]
                names = [re.sub(r"[\s-]+", "_", cell) for cell in cells]
                if all(names.count(column) == 1 for column in _COLUMNS):
                    header = names
                elif header and any(cells):
                    row = dict.fromkeys(_COLUMNS, "") | dict(zip(header, cells, strict=False))
                    if _is_non_rating_row(row, key):
                        logger.warning(f"{location}: holds no ratings, and is left out.")
                    elif any(cells[len(header) :]):
                        raise InputError(
                            f"{location}: has more cells than the header. Remove them."
                        )
                    else:
                        yield location, row
        except csv.Error as error:
            raise InputError(f"{path}: is not CSV ({error}). Save it as CSV.") from None
        if header:
            return
    if (
        path.suffix.lower() in (".csv", ".tsv", *_WORKBOOK_SUFFIXES)
        or f"{key.study}," in text.lower()
    ):
        columns = ", ".join(_COLUMNS)
        raise InputError(f"{path}: has no row with the columns {columns}. Save it as CSV.")
    logger.warning(f"{path}: holds no ratings, and is left out.")


def _is_non_rating_row(row: dict[str, str], key: StudyKey) -> bool:
    """Whether `row` is free text, a row of averages, or a truncated last line."""
    has_study_identifier = row["study"].startswith("study-") or row["clip"].startswith("pair")
    has_rating = any(row[question] for question in QUESTIONS)
    return row["clip"] not in key.clips and not (has_study_identifier and has_rating)
