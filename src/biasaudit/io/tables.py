"""The one table reader under every file input."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.io import delimited
from biasaudit.io.decoding import PathLike, decode, file_type, read_bytes
from biasaudit.io.provenance import stamp
from biasaudit.io.records import parse_records
from biasaudit.io.schema import Schema, column_key
from biasaudit.io.writing import unguard

TABLE_TYPES = {".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet"}
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][-+]?\d+)?")
_DIGITS = re.compile(r"[-+0-9.,eE]+")
_AMBIGUOUS_COMMA = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_NO_NUMBER = {"", "na", "n/a", "nan", "null", "none", "#n/a"}


@dataclass
class Table:
    """A file's rows, indexed by where they stand in it, and what was guessed in reading them."""

    frame: pd.DataFrame
    path: Path
    notes: list[str] = field(default_factory=list)
    unit: str = "line"

    def where(self, number: object) -> str:
        return f"{self.path}, {self.unit} {number}"

    def require_filled(self, column: str) -> None:
        blank = self.frame[column].fillna("").str.strip() == ""
        if blank.any():
            raise InputError(
                f'{self.where(blank.idxmax())}: "{column}" is empty. Fill it in or remove the row.'
            )

    def require_key(self, *columns: str) -> None:
        """Raise unless these columns are filled and tell every row from the others."""
        for column in columns:
            self.require_filled(column)
        keys = self.frame[list(columns)]
        repeated = keys.duplicated()
        if repeated.any():
            key = keys[repeated].iloc[0]
            lines = keys.index[(keys == key).all(axis=1)]
            named = ", ".join(f'{column} "{value}"' for column, value in key.items())
            raise InputError(
                f"{self.where(lines[1])}: {named} appears twice (first on {self.unit} {lines[0]}). "
                "Remove one, or give each its own id."
            )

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
    table, mapping = Table(pd.DataFrame(), Path(path)), columns or {}
    typed = _load(table, partial(schema.score, mapping=mapping))
    return conform(table, schema, mapping, verbatim, typed=typed)


def conform(
    table: Table,
    schema: Schema,
    mapping: Mapping[str, str],
    verbatim: Sequence[str],
    *,
    typed: bool,
) -> Table:
    """Give a table's cells the names and types of the schema."""
    if table.frame.empty:
        if len(table.frame.columns):
            schema.rename(list(table.frame.columns), mapping, table.path, [])
        raise InputError(f"{table.path} has no rows of data. A table needs a header and a row.")
    frame = table.frame
    frame.columns = pd.Index(schema.rename(list(frame.columns), mapping, table.path, table.notes))
    for name in frame.columns:
        if name in schema.numeric:
            frame[name] = _numbers(table, name, whole=name in schema.whole)
        elif name in schema.synonyms:
            frame[name] = _texts(table, name, verbatim=name in verbatim)
        else:
            frame[name] = frame[name].infer_objects() if typed else numbers_or_labels(table, name)
    return table


def _load(table: Table, score: delimited.HeaderScore) -> bool:
    """Fill the table with the file's cells. Return whether the format has types of its own."""
    path = table.path
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a table file in it.")
    if file_type(path) == ".parquet" and path.suffix != ".gz" and path.exists():
        return _load_parquet(table, path)
    data = read_bytes(path)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _load_parquet(table, io.BytesIO(data))
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is in Excel's old .xls format. Save it as .xlsx or CSV.")
    if data.startswith(b"PK\x03\x04"):
        table.unit = "row"
        _from_rows(table, _sheet_rows(data, table, score), pad=True)
        return False
    text = decode(data, path, table.notes)
    if not text.strip():
        return False
    if re.match(r"\s*(\{\s*[\"}]|\[\s*[\[{\]])", text) or "json" in file_type(path):
        records, table.unit = parse_records(text, path)
        from_records(table, records)
        return True
    rows, separator = delimited.split_rows(text, path, score)
    _from_rows(
        table, [(n, [unguard(c) for c in cells]) for n, cells in rows], pad=separator == "\t"
    )
    return False


def _load_parquet(table: Table, source: Path | io.BytesIO) -> bool:
    try:
        frame = pd.read_parquet(source)
    except (OSError, ValueError) as error:
        raise InputError(f"{table.path} is not a readable Parquet file ({error}).") from None
    table.frame, table.unit = frame.reset_index(drop=not any(frame.index.names)), "row"
    table.frame.index = pd.RangeIndex(1, len(frame) + 1)
    table.frame.attrs = {}
    return True


def from_records(table: Table, records: list[tuple[int, dict[str, Any]]]) -> None:
    keys = {key: column_key(key) for key in {key for _, record in records for key in record}}
    rows = [{keys[key]: value for key, value in record.items()} for _, record in records]
    for row, (number, record) in zip(rows, records, strict=True):
        if len(row) < len(record):
            raise InputError(f"{table.where(number)}: two keys differ only in case. Rename one.")
    table.frame = pd.DataFrame(rows, index=[number for number, _ in records], dtype=object)


def _sheet_rows(data: bytes, table: Table, score: delimited.HeaderScore) -> list[delimited.Row]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers misstate them
            cells = enumerate(sheet.iter_rows(values_only=True), 1)
            rows = [(n, list(row)) for n, row in cells if delimited.has_content(row)]
            if rows:
                sheets[sheet.title] = rows[delimited.find_header(rows, score) :]
    except (zipfile.BadZipFile, KeyError, OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{table.path} is not a readable xlsx workbook ({error}).") from None
    best = max((score(rows[0][1]) for rows in sheets.values()), default=0)
    fitting = [title for title, rows in sheets.items() if score(rows[0][1]) == best]
    if len(fitting) > 1:
        raise InputError(
            f"{table.path}: the sheets {some(fitting)} could each be the table. Keep one sheet."
        )
    if len(sheets) > 1:
        table.notes.append(f'{table.path.name}: only the sheet "{fitting[0]}" was read.')
    return sheets[fitting[0]] if fitting else []


def _from_rows(table: Table, rows: list[delimited.Row], *, pad: bool) -> None:
    """Make a frame of a header and rows. With `pad`, a row may leave off its empty last cells."""
    if not rows:
        return
    (header_line, header), body = rows[0], rows[1:]
    if header_line > 1:
        table.notes.append(f"{table.path.name}: the header is on {table.unit} {header_line}.")
    names = ["" if cell is None else str(cell).strip() for cell in header]
    width = len(names)
    needed = max(i for i, name in enumerate(names, 1) if name)
    for number, cells in body:
        if delimited.has_content(cells[width:]) or (len(cells) < needed and not pad):
            raise InputError(
                f"{table.where(number)}: the row has {count(len(cells), 'cell')}, but the header "
                f"({some(names, 12)}) has {width}. Add the missing cells, or put double quotes "
                "around any cell that contains the separator."
            )
    if repeats := [number for number, cells in body if cells == header]:
        table.notes.append(f"{table.path.name}: the header repeats on line {some(repeats)}.")
        body = [row for row in body if row[1] != header]
    frame = pd.DataFrame(
        [cells[:width] + [None] * (width - len(cells)) for _, cells in body],
        index=[number for number, _ in body],
        columns=[name or f"column_{i}" for i, name in enumerate(names, 1)],
        dtype=object,
    )
    keep = [
        i
        for i, name in enumerate(names)
        if name or delimited.has_content(frame.iloc[:, i].tolist())
    ]
    table.frame = frame.iloc[:, keep].copy()


def _texts(table: Table, name: str, *, verbatim: bool) -> pd.Series:
    values: list[str | None] = []
    absent = 0
    for number, value in zip(table.frame.index, table.frame[name].tolist(), strict=True):
        if isinstance(value, dict | list | np.ndarray | bytes):
            raise InputError(
                f'{table.where(number)}: "{name}" must be text, not {type(value).__name__}.'
            )
        if not isinstance(value, str):
            absent += pd.isna(value)
            whole = isinstance(value, float) and value.is_integer()
            value = "" if pd.isna(value) else str(int(value) if whole else value)
        elif not value.isascii() and re.search("[\ud800-\udfff]", value):
            value = re.sub("[\ud800-\udfff]", "\ufffd", value)
            table.notes.append(f"{table.where(number)}: half a character was replaced by U+FFFD.")
        values.append(value if verbatim else value.strip() or None)
    if absent and verbatim:
        table.notes.append(
            f'{table.path.name}: "{name}" is absent in {count(absent, "row")}, and read as empty.'
        )
    return pd.Series(values, index=table.frame.index)


def _numbers(table: Table, name: str, *, whole: bool = False) -> pd.Series:
    cells = _texts(table, name, verbatim=False).fillna("").astype(str)
    filled = cells[~cells.str.casefold().isin(_NO_NUMBER)]
    commas = filled[filled.str.contains(",")]
    # "1,234" is a thousand or a fraction. Another cell such as "0,5" settles it.
    if len(commas) and commas.map(_AMBIGUOUS_COMMA.fullmatch).notna().all():
        raise InputError(
            f'{table.where(commas.index[0])}: "{commas.iloc[0]}" in "{name}" could have a decimal '
            "comma or a thousands separator. Write numbers as 1234 or 1.234."
        )
    if len(commas) and filled.str.contains(".", regex=False).any():
        raise InputError(
            f'{table.where(commas.index[0])}: "{name}" has numbers with commas and numbers with '
            "points. Use one decimal mark, and no thousands separator."
        )
    numbers = pd.to_numeric(filled.str.replace(",", "."), errors="coerce")
    wrong = ~np.isfinite(numbers.astype(float))
    if whole:  # "1.000" may be a thousand
        wrong |= (numbers % 1 > 0) | filled.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}")
    if wrong.any():
        number, kind = numbers.index[wrong][0], "whole number such as 1200" if whole else "number"
        raise InputError(
            f'{table.where(number)}: "{name}" must be a {kind}, not "{cells[number]}".'
        )
    return numbers.reindex(cells.index)


def numbers_or_labels(table: Table, name: str) -> pd.Series:
    """A column that no reader knows: numbers if every cell plainly is one, else as written."""
    texts = _texts(table, name, verbatim=False)
    values = [v for v in texts.dropna().unique() if v.casefold() not in _NO_NUMBER]
    words = [value for value in values if not _DIGITS.fullmatch(value)]
    if 0 < 2 * len(words) <= len(values):
        table.notes.append(
            f'{table.path.name}: "{name}" was read as labels and not as numbers, because of '
            f"{some(words)}."
        )
    if values and all(map(_PLAIN_NUMBER.fullmatch, values)):
        try:
            numbers = _numbers(table, name)
        except InputError:
            return texts
        if numbers.nunique() == len(values):  # "1.1" and "1.10" may be two labels
            return numbers
    return texts
