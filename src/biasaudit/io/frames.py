"""Checks on the DataFrames that users pass in."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.errors import InputError, count, some
from biasaudit.io.labels import one_spelling

UNKNOWN = "unknown"
_TRUTH_VALUES = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_IN_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,]\d{3})+")


def as_list(columns: str | Iterable[str] | None) -> list[str]:
    """One name, several or none, as a list."""
    if columns is None:
        return []
    return [columns] if isinstance(columns, str) else list(columns)


def require_columns(table: pd.DataFrame, columns: Iterable[Any], what: str) -> None:
    """Raise unless `table` is a DataFrame that has each of the columns once."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{what} must be a pandas DataFrame; got {type(table).__name__}.")
    columns = list(dict.fromkeys(columns))
    if missing := [column for column in columns if column not in table.columns]:
        raise InputError(
            f"There is no column {some(missing)} in {what}. "
            f"The columns are {some(table.columns, 30)}: rename one, or name another."
        )
    if twice := set(columns) & set(table.columns[table.columns.duplicated()]):
        raise InputError(f"{what} has the column {some(twice)} twice. Drop or rename one.")


def row_names(table: pd.DataFrame, mask: Any) -> str:
    """Point at rows by their id where they have one, else by their index."""
    rows = table[np.asarray(mask)]
    key = next((column for column in ("id", "story") if column in rows), None)
    return f"{key} {some(rows[key])}" if key else f"row {some(rows.index)}"


def require_unique(table: pd.DataFrame, columns: list[str], what: str) -> None:
    """Raise if two rows have the same key."""
    repeated = table.duplicated(columns)
    if repeated.any():
        keys = table.loc[repeated, columns].astype(str).agg(" / ".join, axis=1).unique()
        raise InputError(
            f"In {what}, {' / '.join(columns)} {some(keys)} appears more than once. "
            "Remove the repeats, or give each row its own id."
        )


def is_blank(column: pd.Series) -> NDArray[np.bool_]:
    """Which cells are missing, or hold only white space."""
    codes, values = pd.factorize(column)
    blank = [isinstance(value, str) and not value.strip() for value in values.tolist()]
    return np.array([*blank, True])[codes]  # a missing cell has the code -1


def _refuse(table: pd.DataFrame, wrong: Any, fault: str, remedy: str) -> None:
    if wrong.any():
        raise InputError(
            f"{fault} in {count(wrong.sum(), 'row')} ({row_names(table, wrong)}). {remedy}"
        )


def require_filled(table: pd.DataFrame, column: Any, remedy: str) -> None:
    """Raise if the column has blank cells."""
    cells = column_of(table, column)
    _refuse(table, is_blank(cells), f'"{cells.name}" is blank', remedy)


def require_text(table: pd.DataFrame, column: str) -> list[str]:
    """Return a column of strings. A missing cell is an error, never the word "nan"."""
    values = table[column].tolist()
    _refuse(
        table,
        np.array([not isinstance(value, str) for value in values]),
        f'"{column}" is missing or not text',
        f'To treat missing text as empty, use table.fillna({{"{column}": ""}}).',
    )
    return values


def column_of(table: pd.DataFrame, column: Any) -> pd.Series:
    """A column by its name. A Series with a value for each row stands for itself."""
    if not isinstance(column, pd.Series):
        require_columns(table, [column], "the table")
        found: pd.Series = table[column]
        return found
    if not column.index.equals(table.index):
        raise InputError(f'The values "{column.name}" must have the same index as the table.')
    return column


def in_thousands(cells: pd.Series) -> list[str]:
    """The cells such as "1.200" or "1,200", unless another such as "0.5" shows what the mark is."""
    if pd.api.types.is_numeric_dtype(cells):
        return []
    written = [str(cell) for cell in cells.dropna().unique()]
    marked = [cell for cell in written if not cell.removeprefix("-").isdigit()]
    if not all(map(_IN_THOUSANDS.fullmatch, marked)):
        return []
    all_have_one_point = all(cell.count(".") == 1 for cell in written)
    return [] if all_have_one_point else marked


def refuse_thousands(cells: pd.Series, place: str = "") -> None:
    """Raise if the cells are numbers that could be read in two ways."""
    if doubtful := in_thousands(cells):
        raise InputError(
            f'{place}"{doubtful[0]}" in "{cells.name}" could have a decimal mark or a thousands '
            "separator. Write numbers as 1200 or 1.2."
        )


def require_numbers(table: pd.DataFrame, column: Any) -> NDArray[np.float64]:
    """Return a column as floats, with NaN where it is missing. TRUE and yes are 1."""
    given = cells = column_of(table, column)
    if not pd.api.types.is_numeric_dtype(given):
        refuse_thousands(given)
        cells = given.astype(object).map(in_digits)
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    wrong = ~np.isfinite(values) & given.notna().to_numpy()
    fault = f'"{given.name}" must hold finite numbers, but has {some(given[wrong])}'
    _refuse(table, wrong, fault, "Correct these cells, or make them NaN.")
    return np.asarray(values)


def in_digits(cell: Any) -> Any:
    """A number as Python writes it. TRUE and yes are 1, and FALSE and no are 0."""
    if not isinstance(cell, str):
        return cell
    return _TRUTH_VALUES.get(cell.strip().casefold()) or normalize("NFKC", cell).replace("−", "-")


def require_counts(table: pd.DataFrame, column: Any) -> NDArray[np.float64]:
    """Return a column of numbers that are present and not negative."""
    values = require_numbers(table, column)
    fault = f'"{column_of(table, column).name}" is missing or negative'
    _refuse(table, ~(values >= 0), fault, "Give 0 or more.")
    return values


def group_labels(table: pd.DataFrame, by: Sequence[str]) -> pd.Series:
    """Each row's group: the `by` values joined by " & ", or missing if any of them is blank."""
    labels, *others = columns = [one_spelling(table[column]) for column in by]
    blank = np.logical_or.reduce(list(map(is_blank, columns)))
    for column in others:
        labels = labels.astype(str) + " & " + column.astype(str)
    if not blank.any():
        return labels
    return labels.mask(blank) if is_ordered(labels) else labels.astype(object).mask(blank)


def is_ordered(labels: pd.Series) -> bool:
    """Whether the labels are categories with an order of their own."""
    return isinstance(labels.dtype, pd.CategoricalDtype) and bool(labels.dtype.ordered)


def tally(labels: pd.DataFrame) -> pd.DataFrame:
    """The distinct rows, sorted, and n: how often each occurs. A missing label is "unknown".

    >>> tally(pd.DataFrame({"group": ["male", None, "male", "unknown"]}))
         group  n
    0     male  2
    1  unknown  2
    """
    known = labels.astype(object).where(labels.notna(), UNKNOWN)
    counts = Counter(known.itertuples(index=False, name=None))
    return pd.DataFrame([(*key, counts[key]) for key in in_order(counts)], columns=[*labels, "n"])


def in_order(values: Iterable[Any]) -> list[Any]:
    """Sort labels, even of mixed types."""
    values = list(values)
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=str)
