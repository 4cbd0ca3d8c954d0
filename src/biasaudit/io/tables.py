"""The one table reader under every file input."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.io import delimited, frames
from biasaudit.io.decoding import (
    MAX_RECORD_BYTES,
    TOO_LONG,
    PathLike,
    decode,
    file_type,
    read_bytes,
)
from biasaudit.io.delimited import width_of
from biasaudit.io.labels import WITHHELD, label_key
from biasaudit.io.provenance import stamp
from biasaudit.io.records import Records, nested, parse_records
from biasaudit.io.schema import Schema, column_key
from biasaudit.io.writing import unguard

TABLE_TYPES = {".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet"}
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][-+]?\d+)?")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_DIGITS = re.compile(r"[-+0-9.,eE]+")
_TOTAL = re.compile(r"(Grand [Tt]otal|Totals?|TOTAL|Sum):?[-\d.,% ]*")
# The cells by which Qualtrics' and SurveyMonkey's second and third header rows are told.
_SURVEY_HEADER = re.compile(r"""'(\{"ImportId"|(Response ID|Start Date|Open-Ended Response)')""")
_NO_NUMBER = rf"(?i:|na|#?n/a|nan|null|none|{WITHHELD})"


@dataclass
class Table:
    """A file's rows, indexed by where they stand in it, and what was guessed in reading them."""

    frame: pd.DataFrame
    path: Path
    notes: list[str] = field(default_factory=list)
    unit: str = "line"
    typed: bool = False  # whether the format tells numbers from text
    separator: str = ""
    headers: dict[str, str] = field(default_factory=dict)  # what the file called each column

    def where(self, number: object) -> str:
        return f"{self.path}, {self.unit} {number}"

    def note(self, text: str) -> None:
        self.notes.append(f"{self.path.name}: {text}")

    def require_filled(self, column: str) -> None:
        blank = self.frame.index[frames.is_blank(self.frame[column])]
        if len(blank):
            raise InputError(
                f'{self.where(blank[0])}: "{column}" is empty. Fill it in or remove the row.'
            )

    def require_key(self, *columns: str, seen: dict[Any, Any] | None = None) -> None:
        """Raise unless these columns are filled and tell every row from the others.

        `seen` has the keys of the file's earlier batches, and gets those of this one.
        """
        for column in columns:
            self.require_filled(column)
        seen = {} if seen is None else seen
        for line, *cells in self.frame[list(columns)].astype(object).itertuples():
            key = tuple(cells)
            if key in seen:
                raise InputError(
                    f"{self.where(line)}: {' and '.join(columns)} {some(key)} appears twice (first "
                    f"on {self.unit} {seen[key]}). Remove one, or give each its own id."
                )
            seen[key] = line

    def finish(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The rows as users get them: renumbered, with the notes reported and attached."""
        rows = self.frame if frame is None else frame
        return stamp(rows.reset_index(drop=True), self.notes, [self.path])


def read_table(
    path: PathLike,
    schema: Schema,
    columns: Mapping[str, str] | None = None,
    verbatim: Sequence[str] = (),
) -> Table:
    """Read CSV, TSV, xlsx, JSON, JSON Lines or Parquet, gzipped or not, by its content.

    The schema's columns become text, or numbers where it says so. Text is stripped, and missing
    where blank, except in the `verbatim` columns, where it is kept whole and is never missing.
    """
    mapping = columns or {}
    table = load(Path(path), partial(schema.header_score, mapping=mapping))
    return conform(table, schema, mapping, verbatim)


def conform(
    table: Table, schema: Schema, mapping: Mapping[str, str], verbatim: Sequence[str]
) -> Table:
    """Give a table's cells the names and types of the schema."""
    if table.frame.empty:
        if len(table.frame.columns):
            schema.rename(list(table.frame.columns), mapping, table.path, [])
        raise InputError(f"{table.path} has no rows of data. A table needs a header and a row.")
    frame = table.frame
    for name in mapping.values():
        column, _, steps = name.partition(".")
        if column in frame and name not in frame:
            frame[name] = frame[column].map(partial(nested, path=steps))
    names = schema.rename(list(frame.columns), mapping, table.path, table.notes)
    table.headers = dict(zip(names, map(column_key, frame.columns), strict=True))
    frame.columns = pd.Index(names)
    for name in frame.columns:
        if name in schema.numeric:
            frame[name] = _numbers(table, name, whole=name in schema.whole)
        elif name in schema.synonyms:
            frame[name] = _texts(table, name, verbatim=name in verbatim)
        elif table.typed and not _is_numbers_with_gaps(frame[name]):
            frame[name] = frame[name].infer_objects()
        else:
            frame[name] = numbers_or_labels(table, name)
    return table


def _is_numbers_with_gaps(cells: pd.Series) -> bool:
    if pd.api.types.infer_dtype(cells) not in ("mixed", "mixed-integer"):
        return False
    return all(type(cell) in (int, float) or re.fullmatch(_NO_NUMBER, str(cell)) for cell in cells)


def load(path: Path, score: delimited.HeaderScore) -> Table:
    """A file's cells as they stand."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a table file in it.")
    if path.suffix.lower() == ".parquet" and path.exists():
        return next(parquet_batches(path, path))
    data = read_bytes(path)
    table = Table(pd.DataFrame(), path)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return next(parquet_batches(io.BytesIO(data), path))
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is in Excel's old .xls format. Save it as .xlsx or CSV.")
    if data.startswith(b"PK\x03\x04"):
        table.unit = "row"
        return _from_rows(table, _sheet_rows(data, table, score))
    text = decode(data, path, table.notes)
    if not text.strip():
        return table
    if re.match(r"\s*(\{\s*[\"}]|\[\s*[\[{\]])", text) or "json" in file_type(path):
        records, table.unit = parse_records(text, path)
        return from_records(table, records)
    rows, table.separator = delimited.split_rows(text, path, score)
    return _from_rows(table, [(n, list(map(unguard, cells))) for n, cells in rows])


def parquet_batches(source: Path | io.BytesIO, path: Path, rows: int = 0) -> Iterator[Table]:
    """A Parquet file in batches of so many rows, or else in one."""
    import pyarrow.parquet as pq

    first = 1
    try:
        file = pq.ParquetFile(source)
        for batch in file.iter_batches(rows) if rows else [file.read()]:
            frame = batch.to_pandas()
            frame = frame.reset_index(drop=not any(frame.index.names))
            frame.index = pd.RangeIndex(first, first + len(frame))
            frame.attrs = {}
            first += len(frame)
            yield Table(frame, path, unit="row", typed=True)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a readable Parquet file ({error}).") from None


def from_records(table: Table, records: Records) -> Table:
    key_of = cache(column_key)
    rows = {}
    for number, record in records:
        rows[number] = {key_of(key): value for key, value in record.items()}
        if len(rows[number]) < len(record):
            raise InputError(f"{table.where(number)}: two keys differ only in case. Rename one.")
    table.frame = pd.DataFrame(list(rows.values()), list(rows), dtype=object)
    table.typed = True
    return table


def _sheet_rows(data: bytes, table: Table, score: delimited.HeaderScore) -> list[delimited.Row]:
    try:
        book = pd.read_excel(
            io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (zipfile.BadZipFile, KeyError, OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{table.path} is not a readable xlsx workbook ({error}).") from None
    sheets = {}
    for title, sheet in book.items():
        cells = enumerate(sheet.to_numpy(), 1)
        if rows := [(n, list(map(_unescaped, row))) for n, row in cells if width_of(row)]:
            sheets[title] = rows[delimited.find_header(rows, score) :]
    scores = {title: score(rows[0][1]) for title, rows in sheets.items()}
    fitting = [title for title in sheets if scores[title] == max(scores.values())]
    if len(fitting) > 1:
        raise InputError(
            f"{table.path}: the sheets {some(fitting)} could each be the table. Keep one sheet."
        )
    if len(sheets) > 1:
        table.note(f"only the sheet {some(fitting)} was read.")
    return sheets[fitting[0]] if fitting else []


def _unescaped(cell: Any) -> Any:
    """A workbook stores a control character, such as a carriage return, as _x000D_."""
    from openpyxl.utils.escape import unescape

    return re.sub("\r\n?", "\n", unescape(cell)) if isinstance(cell, str) else cell


def _from_rows(table: Table, rows: list[delimited.Row]) -> Table:
    """Make a frame of a header and rows. With tabs, a row may leave off its empty last cells."""
    if not rows:
        return table
    (header_line, header), *body = rows
    if header_line > 1:
        table.note(f"the header is on {table.unit} {header_line}.")
    names = [cell.strip() for cell in map(str, header)]
    needed = 0 if table.separator == "\t" else max(i for i, name in enumerate(names, 1) if name)
    for number, cells in body:
        if len(cells) < needed or width_of(cells[len(names) :]):
            raise InputError(
                f"{table.where(number)}: the row has {count(len(cells), 'cell')}, but the header "
                f"({some(names, 12)}) has {len(names)}. Add the missing cells, or put double "
                "quotes around any cell that contains the separator."
            )
    data = _without_headers_or_total(table, header, body)
    frame = pd.DataFrame(list(data.values()), list(data), dtype=object).reindex(
        columns=range(len(names))
    )
    kept = {
        i: name or f"column_{i + 1}"
        for i, name in enumerate(names)
        if name or width_of(frame[i].dropna())
    }
    table.frame = frame[list(kept)].rename(columns=kept)
    return table


def _without_headers_or_total(
    table: Table, header: list[Any], body: list[delimited.Row]
) -> dict[int, list[Any]]:
    surveys = max((n for n, cells in body[:2] if _SURVEY_HEADER.search(str(cells))), default=0)
    data = dict(body)
    if repeats := [number for number, cells in body if cells == header or number <= surveys]:
        table.note(f"further header rows were left out ({table.unit} {some(repeats)}).")
    for number in repeats:
        del data[number]
    if min(len(data), len(header)) > 1 and _TOTAL.fullmatch(
        " ".join(map(str, body[-1][1])).strip()
    ):
        table.note(f"the total on {table.unit} {data.popitem()[0]} was left out.")
    return data


def _texts(table: Table, name: str, *, verbatim: bool) -> pd.Series:
    cells = table.frame[name]
    values = []
    for number, value in cells.items():
        if isinstance(value, dict | list | np.ndarray | bytes):
            raise InputError(
                f'{table.where(number)}: "{name}" must be text, not {type(value).__name__}.'
            )
        if not isinstance(value, str):
            value = "" if pd.isna(value) else label_key(value)
        elif len(value) > MAX_RECORD_BYTES:
            raise InputError(f'{table.where(number)}: "{name}" {TOO_LONG}. Split it.')
        elif not value.isascii() and _HALF_CHARACTER.search(value):
            value = _HALF_CHARACTER.sub("\ufffd", value)
            table.notes.append(f"{table.where(number)}: half a character was replaced by U+FFFD.")
        values.append(value if verbatim else value.strip() or None)
    if verbatim and (absent := cells.isna().sum()):
        table.note(f'"{name}" is absent in {count(absent, "row")}, and read as empty.')
    return pd.Series(values, cells.index)


def _numbers(table: Table, name: str, *, whole: bool = False) -> pd.Series:
    cells = _texts(table, name, verbatim=False).fillna("").astype(str)
    filled = cells[~cells.str.fullmatch(_NO_NUMBER)]
    doubtful = filled[filled.isin(frames.in_thousands(filled))]
    # A point is a decimal one, but for where commas are, or where "1.200" stands beside "940".
    if len(doubtful) and (table.separator == ";" or doubtful.str.contains(",|0$").any()):
        frames.refuse_thousands(filled.rename(name), f"{table.where(doubtful.index[0])}: ")
    commas = filled.str.contains(",")
    if commas.any() and filled.str.contains(r"\.").any():
        raise InputError(
            f'{table.where(commas.idxmax())}: "{name}" has numbers with commas and numbers with '
            "points. Use one decimal mark, and no thousands separator."
        )
    numbers = pd.to_numeric(filled.str.replace(",", ".").map(frames.in_digits), errors="coerce")
    wrong = ~np.isfinite(numbers.astype(float))
    if whole:  # "1.000" may be a thousand
        wrong |= (numbers % 1 > 0) | filled.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}")
    if wrong.any():
        number = numbers.index[wrong][0]
        kind = "whole number such as 1200" if whole else "number"
        raise InputError(
            f'{table.where(number)}: "{name}" must be a {kind}, not "{cells[number]}". Correct it, '
            "or leave it blank."
        )
    return numbers.reindex(cells.index)


def numbers_or_labels(table: Table, name: str) -> pd.Series:
    """A column that no reader knows: numbers if every cell plainly is one, else as written."""
    texts = _texts(table, name, verbatim=False)
    values = [v for v in texts.dropna().unique() if not re.fullmatch(_NO_NUMBER, v)]
    words = [value for value in values if not _DIGITS.fullmatch(value)]
    if 0 < 2 * len(words) <= len(values):
        table.note(f'"{name}" was read as labels and not as numbers, because of {some(words)}.')
    if values and all(map(_PLAIN_NUMBER.fullmatch, values)):
        try:
            numbers = _numbers(table, name)
        except InputError:
            return texts
        if numbers.nunique() == len(values):  # "1.1" and "1.10" may be two labels
            return numbers
    return texts
