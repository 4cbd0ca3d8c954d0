"""Figure specifications, from an audit's tables. Each function gives none where it has no data."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.cbook import boxplot_stats

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import Exhibit, FigureSpec, TableSpec
from biasaudit.audits.wording.phrases import MAIN_ANALYSES, opening, unit_of

MOST_ROWS = 30
_MOST_CATEGORIES = 12
_MOST_SERIES = 5
FEW_GROUPS = 3
_RANKED_FROM = 10
_MOST_MARKS = 48
_MOST_OUTLIERS = 100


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
    name: str, table: pd.DataFrame, label: str, caption: str, evidence: str
) -> list[FigureSpec]:
    """A box plot of the values for each row and series of a table, with Tukey's whiskers."""
    rows = []
    for labels, own in table.dropna(subset="value").groupby(["row", "series"], sort=False):
        (box,) = boxplot_stats(own.value)
        marks = [box[name] for name in ("mean", "whislo", "q1", "med", "q3", "whishi")]
        rows.append((*map(str, labels), *marks, np.unique(box["fliers"])[-_MOST_OUTLIERS:]))
    data = pd.DataFrame(rows, columns="row series mean low q1 median q3 high outliers".split())
    return [FigureSpec(name, "boxes", data, label, caption, evidence)] if rows else []


def bars(
    name: str, table: pd.DataFrame, label: str, caption: str, evidence: str
) -> list[FigureSpec]:
    """Stacked bars: a bar for each row of a table, and a part for each column."""
    data = table.rename_axis(index="row", columns=None).reset_index()
    return [FigureSpec(name, "bars", data, label, caption, evidence)] if len(table) else []


def joined(*columns: pd.Series) -> pd.Series:
    """Each row's labels in the columns that vary, or else in the first."""
    varying = [column.astype(str) for column in columns if column.nunique() > 1] or [columns[0]]
    return pd.Series(list(map(": ".join, zip(*varying, strict=True))), columns[0].index)


def pair_of(table: pd.DataFrame) -> pd.Series:
    return table.a.astype(str) + " − " + table.b.astype(str)


def stratum_of(table: pd.DataFrame) -> pd.Series:
    return table["source" if "source" in table else "system"].astype(str)


def by_group(table: pd.DataFrame, size: str = "n") -> pd.DataFrame:
    """A row for each stratum and a series for each group; or, with many groups, the reverse."""
    table = table.assign(row=stratum_of(table), series=table.group)
    if table.group.nunique() > FEW_GROUPS:
        table = table.assign(row=table.series, series=table.row)
    room = min(MOST_ROWS, max(2 * _MOST_MARKS // max(table.series.nunique(), 1), 10))
    largest = table.groupby("row", sort=False)[size].sum().nlargest(room).index
    return table[table.row.isin(largest)]


def estimates(
    name: str, measure: Measure, groups: pd.DataFrame, caption: str, evidence: str
) -> list[FigureSpec]:
    """Each group's estimate, in a panel for each part of the measure. Many groups are ranked."""
    if groups.empty:
        return []
    if groups.group.nunique() > FEW_GROUPS:
        table = by_group(groups[groups.analysis == groups.analysis.iloc[0]])
        if groups.group.nunique() > _RANKED_FROM:
            means = table.groupby("row").estimate.transform("mean")
            table = table.iloc[(-means).argsort(kind="stable")]
        if groups.group.nunique() > table.row.nunique():
            caption += f" The {table.row.nunique()} largest groups are shown."
    else:
        table = groups.assign(row=joined(stratum_of(groups), groups.analysis), series=groups.group)
        table = table.iloc[stratum_of(table).argsort(kind="stable")]
    table = table.assign(panel=table.measure if groups.measure.nunique() > 1 else "")
    label = unit_of(measure.unit).label(opening(measure.title))
    return intervals(name, table, "estimate", measure.unit, label, caption, evidence)


def gaps(name: str, measure: Measure, tables: Tables, evidence: str) -> list[FigureSpec]:
    """The section's gaps. Of many, those with the smallest p-values are shown."""
    table = select(tables, "gaps", section=measure.name)
    if table.empty or (table := table.dropna(subset="gap")).empty:
        return []
    pair = pair_of(table)
    label = pair.iloc[0] if pair.nunique() == 1 else "gap"
    row = joined(stratum_of(table), pair)
    panel = table.measure if table.measure.nunique() > 1 else opening(measure.title)
    table = table.assign(
        panel=panel, row=row, series=table.analysis if table.analysis.nunique() > 1 else ""
    )
    clearest = table.p.fillna(1).groupby(row, sort=False).min()
    shown = clearest.nsmallest(_MOST_MARKS // max(table.series.nunique(), 2)).index
    caption = "The gaps between groups." + (
        " The grey band is the margin." if measure.margin else ""
    )
    if len(shown) < len(clearest):
        caption += f" Of {len(clearest):,}, the {len(shown)} with the smallest p-values are shown."
    label = unit_of(measure.unit).label(label, gap=True)
    table = table[row.isin(shown)]
    return intervals(
        name, table, "gap", measure.unit, label, caption, evidence, zero=True, margin=measure.margin
    )


def usual(measure: Measure, tables: Tables) -> list[FigureSpec]:
    """The two figures of a measure that specifies none of its own."""
    if measure.categories:
        return shares(measure.name, measure, tables, "The commonest categories, by group.", "gaps")
    groups = select(tables, "groups", section=measure.name, analysis=list(MAIN_ANALYSES))
    caption = "Each group's estimate. Judge a gap by the next figure, and not by overlap here."
    return [
        *estimates(measure.name, measure, groups, caption, "groups"),
        *gaps(f"{measure.name}_gaps", measure, tables, "gaps"),
    ]


def shares(
    name: str, measure: Measure, tables: Tables, caption: str, evidence: str
) -> list[FigureSpec]:
    """Each of the largest groups' share of each of the commonest categories."""
    if (groups := select(tables, "groups", section=measure.name)).empty:
        return []
    groups = groups[groups.analysis == groups.analysis.iloc[0]]
    common = groups.groupby("measure").estimate.mean().nlargest(_MOST_CATEGORIES).index
    largest = groups.groupby("group").n.sum().nlargest(_MOST_SERIES).index
    table = common.to_frame(index=False).merge(groups[groups.group.isin(largest)])
    table = table.assign(panel=stratum_of(table), row=table.measure, series=table.group)
    return intervals(name, table, "estimate", "%", "share of the group (%)", caption, evidence)


def gaps_with(evidence: TableSpec, measure: Measure, tables: Tables) -> list[Exhibit]:
    """The figure of a measure's gaps, which leads to a table of what is behind them."""
    return [evidence, *gaps(f"{measure.name}_gaps", measure, tables, evidence.name)]
