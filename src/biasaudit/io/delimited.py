"""Split CSV, TSV and their relatives into rows, and find the header among them."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from biasaudit.errors import InputError
from biasaudit.io.decoding import MAX_RECORD_BYTES
from biasaudit.io.schema import HEADER_WITHIN

Row = tuple[int, list[Any]]  # the line that it starts on, and its cells
HeaderScore = Callable[[Sequence[Any]], int]  # how many known column names a row has

SEPARATORS = "\t,;|"


def has_content(cells: Sequence[Any]) -> bool:
    return any(cell is not None and str(cell).strip() for cell in cells)


def _width(cells: Sequence[Any]) -> int:
    return sum(has_content([cell]) for cell in cells)


def find_header(rows: Sequence[Row], score: HeaderScore) -> int:
    """The position of the header: the first row with known names, unless it is only a title."""
    top = [cells for _, cells in rows[:HEADER_WITHIN]]
    scores = [score(cells) for cells in top]
    usual = Counter(map(_width, top)).most_common(1)[0][0]
    for position, cells in enumerate(top):
        if scores[position] >= min(max(scores), 2) and _width(cells) >= min(usual, 2):
            return position
    return scores.index(max(scores))


def split_rows(text: str, path: Path, score: HeaderScore) -> tuple[list[Row], str]:
    """Return the rows from the header on, and the separator."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    lines = text.split("\n")
    separator, start = _locate_header(lines, score)
    body = lines[start - 1 :]
    if separator == "\t" and (rows := _one_row_per_line(body, start)):
        return rows, separator
    return [row for row in _parse(body, separator, start, path) if has_content(row[1])], separator


def _locate_header(lines: list[str], score: HeaderScore) -> tuple[str, int]:
    """Try each separator on the first lines. Return the best, and the header's line number."""
    top = [(n, line[:10_000]) for n, line in enumerate(lines[:1000], 1) if line.strip()]
    trials = []
    for separator in SEPARATORS:
        rows: list[Row] = [
            (n, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            for n, line in top[:HEADER_WITHIN]
        ]
        if rows := [row for row in rows if has_content(row[1])]:
            line, cells = rows[find_header(rows, score)]
            trials.append(((score(cells), -line, len(cells)), separator, line))
    # With one column no separator is seen, and a tab leaves the commas of a text alone.
    _, separator, line = max(trials, key=lambda trial: trial[0], default=(0, "\t", 1))
    return separator, line


def _one_row_per_line(lines: list[str], start: int) -> list[Row] | None:
    """Read a TSV whose quotes are plain text, as Common Voice's are. None if it is not one."""
    rows = [(n, line.split("\t")) for n, line in enumerate(lines, start) if line.strip()]
    width = len(rows[0][1]) if rows else 0
    if width < 2 or not all(1 < len(cells) <= width for _, cells in rows):
        return None
    quoted = [cell.strip() for _, cells in rows for cell in cells if cell.lstrip().startswith('"')]
    if all(len(c) > 1 and c[-1] == '"' and '"' not in c[1:-1].replace('""', "") for c in quoted):
        return None  # every quote is a CSV writer's
    # A quoted cell that runs over several lines makes short lines that add up to one full row.
    if any(len(cells) < width for _, cells in rows):
        try:
            parsed = [row for row in csv.reader(lines, delimiter="\t", strict=True) if row]
        except csv.Error:
            return rows
        if all(len(cells) == width for cells in parsed):
            return None
    return rows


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
