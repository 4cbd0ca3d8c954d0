"""An audit's tables, by name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import pandas as pd

Tables = Mapping[str, pd.DataFrame]

_FIRST_COLUMNS = ["section", "analysis", "source", "system", "measure"]


def join(parts: Iterable[Tables]) -> dict[str, pd.DataFrame]:
    """The rows of all the tables of each name. A table without rows is left out."""
    by_name = defaultdict(list)
    for tables in parts:
        for name, table in tables.items():
            if len(table):
                by_name[name].append(table)
    joined = {}
    for name, pieces in by_name.items():
        table = (
            pd.concat(pieces, ignore_index=True) if pieces[1:] else pieces[0].reset_index(drop=True)
        )
        first = [column for column in _FIRST_COLUMNS if column in table]
        in_order = first == list(table)[: len(first)]
        joined[name] = table if in_order else table[[*first, *table.columns.drop(first)]]
    return joined


def select(tables: Tables, name: str, **wanted: Any) -> pd.DataFrame:
    """The rows that have a value, or one of a list, in each column. A missing table has none."""
    table = tables.get(name, pd.DataFrame(columns=list(wanted)))
    for column, values in wanted.items():
        table = table[table[column].isin(values if isinstance(values, list) else [values])]
    return table


def rows_of(table: pd.DataFrame) -> list[Any]:
    """A table's rows, with its columns as their attributes."""
    names = list(map(str, table.columns))
    return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in table.to_numpy(object)]
