"""One part of a report, as plain data: its sentences, figures, captions and methods."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd


@dataclass(frozen=True)
class FigureSpec:
    """What a figure shows. `wording.figures` makes each kind's data, and `report` draws it."""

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


Exhibit = FigureSpec | TableSpec | str


@dataclass(frozen=True)
class Section:
    """How one measure is shown. A section without a title stands at the top or the end."""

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
