"""Split CSV, TSV and their relatives into rows, and find the header among them."""

import csv
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from biasaudit.errors import InputError
from biasaudit.io.decoding import MAX_RECORD_BYTES
from biasaudit.io.schema import HEADER_WITHIN

Row = tuple[int, list[Any]]  # the line that it starts on, and its cells
HeaderScore = Callable[[Sequence[Any]], int]  # how many known column names a row has

SEPARATORS = "\t,;|"
_NO_NAME = re.compile(r"[-+.,\d]+|.*[.!:]|[\[{].*|.{60,}", re.DOTALL)  # numbers, prose and JSON


def width_of(cells: Iterable[Any]) -> int:
    """How many of the cells are filled."""
    return sum(cell is not None and bool(str(cell).strip()) for cell in cells)


def _are_names(cells: Sequence[Any]) -> bool:
    return not any(_NO_NAME.fullmatch(str(cell).strip()) for cell in cells)


def find_header(rows: Sequence[Row], score: HeaderScore) -> int:
    """The position of the header: the first row with known names, unless it is only a title.

    A cell such as "model" may be data, so a doubtful row yields to as wide a row of names above it.
    """
    top = [cells for _, cells in rows[:HEADER_WITHIN]]
    enough = min(max(map(score, top)), 2)
    usual = min(statistics.mode(map(width_of, top)), 2)
    known = max(top, key=lambda cells: (score(cells) >= enough, width_of(cells) >= usual))
    position = top.index(known)
    if enough == 2 and _are_names(known):
        return position
    rivals = (i for i in range(position) if width_of(top[i]) >= max(width_of(known), 2))
    return next((i for i in rivals if _are_names(top[i])), position)


def split_rows(text: str, path: Path, score: HeaderScore) -> tuple[list[Row], str]:
    """Return the rows from the header on, and the separator."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    lines = text.split("\n")
    separator, start = _locate_header(lines, score)
    body = lines[start - 1 :]
    if separator == "\t" and (rows := _one_row_per_line(body, start)):
        return rows, separator
    return [row for row in _parse(body, separator, start, path) if width_of(row[1])], separator


def _locate_header(lines: list[str], score: HeaderScore) -> tuple[str, int]:
    """Try each separator on the first lines. Return the best, and the header's line number."""
    top = [(n, line[:10_000]) for n, line in enumerate(lines[:1000], 1) if line.strip()]
    trials = []
    for separator in SEPARATORS:
        rows: list[Row] = [
            (n, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            for n, line in top[:HEADER_WITHIN]
        ]
        if rows := [row for row in rows if width_of(row[1])]:
            line, cells = rows[find_header(rows, score)]
            trials.append(((score(cells), -line, len(cells)), separator, line))
    # With one column no separator is seen, and a tab leaves the commas of a text alone.
    _, separator, line = max(trials, key=lambda trial: trial[0], default=(0, "\t", 1))
    return separator, line


def _one_row_per_line(lines: list[str], start: int) -> list[Row] | None:
    """Read a TSV whose quotes are plain text, as Common Voice's are. None if it is not one."""
    rows = [(n, line.split("\t")) for n, line in enumerate(lines, start) if line.strip()]
    widths = [len(cells) for _, cells in rows]
    if not rows or min(widths) < 2 or max(widths) > widths[0]:
        return None
    try:
        reader = csv.reader(lines, delimiter="\t", strict=True)
        parsed = [len(cells) for cells in reader if width_of(cells)]
    except csv.Error:
        return rows
    # A quoted cell that runs over several lines makes short lines that add up to one full row.
    adds_up = set(parsed) == {widths[0]} != set(widths)
    return None if adds_up or parsed == widths else rows


def _parse(lines: list[str], separator: str, start: int, path: Path) -> Iterator[Row]:
    reader = csv.reader(
        (line + "\n" for line in lines),
        delimiter=separator,
        strict=True,
        skipinitialspace=lines[0].count(separator) == lines[0].count(separator + " ") > 0,
    )
    line = start
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: the row cannot be read ({error}). A cell that starts with a "
            'double quote must end with one, and quotes inside it are doubled ("").'
        ) from None
