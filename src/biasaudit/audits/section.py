"""One part of an audit, as plain data: its tables, figures, captions and methods."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pandas as pd

if TYPE_CHECKING:
    from biasaudit.audits.questions import Question

Tables = Mapping[str, pd.DataFrame]
Settings = Mapping[str, Any]

_FIRST_COLUMNS = ["section", "analysis", "source", "system", "measure"]


class Finding(NamedTuple):
    """A row of the table "findings"."""

    section: str
    analysis: str
    verdict: str
    headline: bool
    sentence: str


@dataclass(frozen=True)
class FigureSpec:
    """What a figure shows. `audits.figures` makes each kind's data, and `report` draws it."""

    name: str
    kind: Literal["intervals", "boxes", "bars", "scatter", "forest", "heat"]
    data: pd.DataFrame
    label: str  # of the axis that has the values
    caption: str
    evidence: str  # the table that the caption leads to
    zero: bool = False  # draw a line at zero
    margin: float | None = None  # shade this far on each side of zero
    stacked: bool = False  # the panels have their own rows, and lie one under another


@dataclass(frozen=True)
class TableSpec:
    """How the page shows one of the audit's tables, or a section's rows of it."""

    name: str
    title: str
    note: str = ""
    percent: list[str] = field(default_factory=list)  # the columns that hold shares or rates
    data: pd.DataFrame | None = None  # an extract to show in the table's place
    opens: bool = False  # it stands beside the answer, at the top of the page


@dataclass(frozen=True)
class Section:
    """What one measure found.

    An audit joins its sections' `tables`, `settings` and `questions` into its own tables, settings
    and summary, and keeps the rest here.
    A section without a title adds only to the tables and to the methods.
    """

    name: str
    title: str = ""
    unit: str = ""
    margin: float | None = None
    introduction: str = ""
    sentences: list[str] = field(default_factory=list)  # its part of the answer at the top
    figures: list[FigureSpec] = field(default_factory=list)
    captions: list[TableSpec] = field(default_factory=list)
    methods: str = ""
    references: list[str] = field(default_factory=list)
    tables: Tables = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)
    questions: "list[Question]" = field(default_factory=list)

    def with_tables(self, **tables: pd.DataFrame) -> "Section":
        """The section with more rows, which go before any that a table already has."""
        return replace(self, tables=join([tables, self.tables]))

    def with_findings(self, findings: Iterable[Finding]) -> "Section":
        return self.with_tables(findings=pd.DataFrame(list(findings), columns=Finding._fields))

    def without(self, name: str) -> "Section":
        return replace(self, tables={k: table for k, table in self.tables.items() if k != name})


def join(parts: Iterable[Tables]) -> dict[str, pd.DataFrame]:
    """The rows of all the tables of each name. A table without rows is left out."""
    by_name = defaultdict(list)
    for tables in parts:
        for name, table in tables.items():
            if len(table):
                by_name[name].append(table)
    joined = {}
    for name, pieces in by_name.items():
        table = pd.concat(pieces, ignore_index=True)
        first = [column for column in _FIRST_COLUMNS if column in table]
        joined[name] = table[[*first, *table.columns.drop(first)]]
    return joined


def select(tables: Tables, name: str, **wanted: Any) -> pd.DataFrame:
    """The rows that have a value, or one of a list, in each column. A missing table has none."""
    table = tables.get(name, pd.DataFrame(columns=list(wanted)))
    for column, values in wanted.items():
        table = table[table[column].isin(values if isinstance(values, list) else [values])]
    return table


def rows_of(table: pd.DataFrame) -> list[Any]:
    """A table's rows, with its columns as their attributes."""
    return list(table.itertuples(index=False))
