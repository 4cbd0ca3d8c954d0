"""The tables that the page shows, in words and units for a reader."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from biasaudit.audits.section import TableSpec
from biasaudit.audits.wording.phrases import PERCENT, VOCABULARY, Unit
from biasaudit.io.writing import safe_name

_MOST_ROWS = 400
_IN_UNITS = (
    "estimate gap difference ci_low ci_high detectable gap_min gap_max mean_a mean_b slope".split()
)
_IDS = ("unit", "speaker", "story", "id", "group", "a", "b")
_UNSHOWN = ["family", "se", "p_within", "p_beyond"]


@dataclass(frozen=True)
class ShownTable:
    anchor: str
    name: str
    title: str
    note: str
    opens: bool
    header: list[str]
    numeric: list[bool]
    rows: list[list[Any]]
    more: int  # the rows that are only in the file

    @property
    def file(self) -> str:
        return f"{safe_name(self.name)}.csv"


def is_marked(value: Any) -> bool:
    """Whether a cell is a text with marks: a list of stretches, each a kind and two strings."""
    return pd.api.types.is_list_like(value) and any(map(pd.api.types.is_list_like, value))


def _cell(column: str, value: Any, unit: Unit | None) -> Any:
    if is_marked(value):
        return list(value)
    if pd.api.types.is_list_like(value):
        return ", ".join(map(str, value))
    if pd.isna(value):
        return ""
    if column == "verdict":
        return VOCABULARY.get(value, value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if column in _IDS or not isinstance(value, int | float):
        return str(value)
    if unit:
        return unit.number(value)
    if column == "p" or column.startswith("p_"):
        return "<0.0001" if value < 1e-4 else f"{value:#.2g}"
    whole = float(value).is_integer() or abs(value) >= 1000
    return (f"{value:,.0f}" if whole else f"{value:.3g}").replace("-", "−")


def shown_table(anchor: str, spec: TableSpec, table: pd.DataFrame, unit: Unit) -> ShownTable:
    """A table's first rows as text, without its empty columns."""
    note = spec.note
    if "family" in table:
        families = table[["analysis", "family"]].drop_duplicates().to_numpy()
        note += "".join(f" {analysis.capitalize()}: {family}" for analysis, family in families)
    shown = table[:_MOST_ROWS].drop(columns=_UNSHOWN, errors="ignore").rename(columns=str)
    shown = shown.loc[:, [(shown[c].notna() & (shown[c].astype(str) != "")).any() for c in shown]]
    units = dict.fromkeys(_IN_UNITS, unit) | dict.fromkeys(spec.percent, PERCENT)
    header = [name.replace("_", " ") for name in shown.columns]
    return ShownTable(
        anchor,
        spec.name,
        spec.title,
        note.strip(),
        spec.opens,
        header=[
            units[c].label(text) if c in units else text
            for c, text in zip(shown.columns, header, strict=True)
        ],
        numeric=[pd.api.types.is_numeric_dtype(kind) for kind in shown.dtypes],
        rows=[
            [_cell(str(column), value, units.get(str(column))) for column, value in row.items()]
            for row in shown.to_dict("records")
        ],
        more=len(table) - len(shown),
    )
