"""Figure specifications, from an audit's tables. Each function gives none where it has no data."""

from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits.section import FigureSpec, Section, Tables, select
from biasaudit.audits.wording import MAIN_ANALYSES, unit_of

MOST_ROWS = 30
FEW_GROUPS, _RANKED_FROM, _MOST_MARKS, _MOST_OUTLIERS = 3, 10, 48, 100


def intervals(
    name: str,
    table: pd.DataFrame,
    value: str,
    unit: str,
    label: str,
    caption: str,
    evidence: str,
    **options: Any,
) -> list[FigureSpec]:
    """A mark with its interval for each row of a table with panel, row and series.

    A row with `dot` is drawn as a faint dot.
    """
    if table.empty or table[value].isna().all():
        return []
    factor = unit_of(unit).factor
    data = table[["panel", "row", "series"]].astype(str)
    data = data.assign(value=table[value], low=table.ci_low, high=table.ci_high)
    data[["value", "low", "high"]] *= factor
    data["dot"] = table["dot"].eq(True) if "dot" in table else False
    if (data.low.isna() & data.value.notna() & ~data["dot"]).any():
        caption += " A hollow mark has no interval."
    if margin := options.get("margin"):
        options["margin"] = margin * factor
    return [
        FigureSpec(
            name, "intervals", data.dropna(subset="value"), label, caption, evidence, **options
        )
    ]


def boxes(
    name: str, table: pd.DataFrame, values: pd.Series, label: str, caption: str, evidence: str
) -> list[FigureSpec]:
    """A box plot of the values for each row and series of a table, with Tukey's whiskers."""
    rows = []
    for (row, series), own in values.dropna().groupby([table.row, table.series], sort=False):
        q1, median, q3 = own.quantile([0.25, 0.5, 0.75])
        inside = own.between(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1))
        outliers = np.unique(own[~inside])[-_MOST_OUTLIERS:].tolist()
        box = own[inside].min(), q1, median, q3, own[inside].max()
        rows.append((str(row), str(series), own.mean(), *box, outliers))
    columns = ["row", "series", "mean", "low", "q1", "median", "q3", "high", "outliers"]
    return (
        [FigureSpec(name, "boxes", pd.DataFrame(rows, columns=columns), label, caption, evidence)]
        if rows
        else []
    )


def bars(
    name: str, table: pd.DataFrame, label: str, caption: str, evidence: str
) -> list[FigureSpec]:
    """Stacked bars: a bar for each row of a table, and a part for each column."""
    data = table.rename_axis(index="row", columns=None).reset_index()
    return [FigureSpec(name, "bars", data, label, caption, evidence)] if len(table) else []


def stratum_of(table: pd.DataFrame) -> pd.Series:
    return (table.source if "source" in table else table.system).astype(str)


def by_group(table: pd.DataFrame, size: str = "n") -> pd.DataFrame:
    """A row for each stratum and a series for each group; or, with many groups, the reverse."""
    table = table.assign(row=stratum_of(table), series=table.group)
    if table.group.nunique() > FEW_GROUPS:
        table = table.assign(row=table.series, series=table.row)
    room = min(MOST_ROWS, max(2 * _MOST_MARKS // max(table.series.nunique(), 1), 10))
    largest = table.groupby("row", sort=False)[size].sum().nlargest(room).index
    return table[table.row.isin(largest)]


def estimates(
    name: str, section: Section, groups: pd.DataFrame, caption: str, evidence: str
) -> list[FigureSpec]:
    """Each group's estimate, in a panel for each part of the measure or for each analysis."""
    if groups.empty:
        return []
    panel = groups.measure if groups.measure.nunique() > 1 else _analysis(groups)
    table = by_group(groups.assign(panel=panel))
    if groups.group.nunique() > _RANKED_FROM:
        table = table.sort_values(
            "estimate", key=lambda own: -own.groupby(table.row).transform("mean"), kind="stable"
        )
        if groups.group.nunique() > table.row.nunique():
            caption += f" The {table.row.nunique()} largest groups are shown."
    label = unit_of(section.unit).label(section.title)
    return intervals(name, table, "estimate", section.unit, label, caption, evidence)


def gaps(name: str, section: Section, tables: Tables, evidence: str) -> list[FigureSpec]:
    """The section's gaps. Of many, those with the smallest p-values are shown."""
    table = select(tables, "gaps", section=section.name)
    if table.empty or (table := table.dropna(subset="gap")).empty:
        return []
    pair, strata = table.a.astype(str) + " − " + table.b.astype(str), stratum_of(table)
    label, row = str(pair.iloc[0]), strata
    if pair.nunique() > 1:
        label, row = "gap", pair if strata.nunique() == 1 else strata + ": " + pair
    panel = table.measure if table.measure.nunique() > 1 else section.title
    table = table.assign(panel=panel, row=row, series=_analysis(table))
    clearest = table.p.fillna(1).groupby(row, sort=False).min()
    shown = clearest.nsmallest(_MOST_MARKS // max(table.series.nunique(), 2)).index
    caption = "The gaps between groups." + (
        " The grey band is the margin." if section.margin else ""
    )
    if len(shown) < len(clearest):
        caption += f" Of {len(clearest):,}, the {len(shown)} with the smallest p-values are shown."
    texts = unit_of(section.unit).label(label, gap=True), caption, evidence
    table = table[row.isin(shown)]
    return intervals(name, table, "gap", section.unit, *texts, zero=True, margin=section.margin)


def usual(section: Section) -> list[FigureSpec]:
    """The two figures of a measure that specifies none of its own."""
    groups = select(section.tables, "groups", analysis=list(MAIN_ANALYSES))
    if len(groups) and groups.measure.nunique() > 1:
        groups = groups[groups.analysis == groups.analysis.iloc[0]]
    caption = "Each group's estimate. Judge a gap by the next figure, and not by overlap here."
    return [
        *estimates(section.name, section, groups, caption, "groups"),
        *gaps(f"{section.name}_gaps", section, section.tables, "gaps"),
    ]


def _analysis(table: pd.DataFrame) -> "pd.Series | str":
    """The analysis is named only where there are several."""
    return table.analysis if table.analysis.nunique() > 1 else ""
