"""Groups that are the quartiles of a number, such as age."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from biasaudit.io import frames
from biasaudit.io.provenance import warn

_MOST_NUMBERS = 10
_BINS = 4


def binned(
    table: pd.DataFrame, by: list[str], groups: Sequence[Any] | None
) -> "tuple[pd.DataFrame, pd.Series | None]":
    """The table with each grouping number in quartiles; and the number, if it groups alone."""
    many_valued = [] if groups else [name for name in by if _is_many_valued_number(table, name)]
    trend = None
    for name in many_valued:
        use = "gives its trend and draws it" if len(by) == 1 else "compares it"
        warn(
            f'"{name}" is a number, so the audit {use} in bins. If its values are codes, make '
            "them text (--as-labels)."
        )
        numbers = pd.Series(frames.require_numbers(table, name), table.index, name=name)
        table = table.assign(**{name: _quartiles(numbers)})
        if len(by) == 1:
            trend = numbers.reset_index(drop=True)
    return table, trend


def _is_many_valued_number(table: pd.DataFrame, name: str) -> bool:
    if name not in table or table[name].nunique() <= _MOST_NUMBERS:
        return False
    frames.refuse_thousands(table[name])
    return pd.api.types.is_numeric_dtype(table[name])


def _quartiles(numbers: pd.Series) -> Any:
    bins = pd.qcut(numbers, _BINS, labels=False, duplicates="drop")
    if bins.nunique() < 2:  # nearly all are one value
        bins = pd.qcut(numbers.rank(method="dense").drop_duplicates(), _BINS, labels=False)
        bins = numbers.map(dict(zip(numbers[bins.index], bins, strict=True)))
    names = numbers.groupby(bins).agg(lambda own: f"{own.min():g} to {own.max():g}")
    return pd.Categorical(bins.map(names), names.unique(), ordered=True)
