"""Apply the statistics to one analysis of a measure's scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from biasaudit.audits.design import Analysis, Design
from biasaudit.audits.measure import Scores
from biasaudit.audits.wording import ALL, MATCHED
from biasaudit.io import frames
from biasaudit.stats.blocks import block_means
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.stats.published import published_test


def compare(
    scores: Scores,
    analysis: Analysis,
    design: Design,
    margin: float | None,
    checked: "Mapping[str, pd.Series] | None" = None,
) -> Comparison:
    """Compare the groups of one analysis."""
    table = analysis.table
    if analysis.groups and not _any_compared(analysis.labels, analysis.groups):
        table = table[:0]
    values, strata = scores.values.reindex(table.index), analysis.strata.reindex(table.index)
    if isinstance(values, pd.DataFrame) and values.notna().any(axis=None):
        values = values.dropna(axis=1, how="all")
    denominator = None if scores.denominator is None else scores.denominator.reindex(table.index)
    if analysis.within:
        blocks = list(dict.fromkeys([analysis.cluster or analysis.within, analysis.within]))
        keys = table[[*blocks, *analysis.by]].assign(source=strata)
        table, values = block_means(keys, values, denominator, "source", analysis.by[0])
        strata, denominator = table.source, None
    return compare_groups(
        table,
        values,
        by=analysis.by,
        groups=analysis.groups,
        cluster=analysis.cluster,
        adjust=analysis.adjust,
        denominator=denominator,
        per=strata,
        against=design.against if analysis.by == design.leading.by else None,
        weight=design.weight,
        confidence=design.confidence,
        correction=design.correction,
        margin=margin,
        checked=checked,
    )


def published(design: Design, section: str, values: pd.DataFrame) -> pd.DataFrame:
    """Lucy and Bamman's test, on rows whose index is their story's. A story may have many."""
    tables = [pd.DataFrame()]
    for analysis in (a for a in design.analyses if a.name in (ALL, MATCHED)):
        own = values[values.index.isin(analysis.table.index)]
        source, group = (labels.loc[own.index] for labels in (analysis.strata, analysis.labels))
        if _any_compared(group, analysis.groups):
            rows = own.assign(source=source.array, group=group.array)
            tests = published_test(
                rows, list(own), by="group", groups=analysis.groups, per="source", test="welch"
            )
            tables.append(tests.assign(section=section, analysis=analysis.name))
    return pd.concat(tables)


def _any_compared(labels: pd.Series, groups: Sequence[Any] | None) -> bool:
    present = set(map(str, labels.dropna().unique()))
    return bool(present & set(map(str, groups or present)))


def coverage_of(scores: Scores, analysis: Analysis) -> pd.DataFrame:
    """For each stratum and group, how many items there are, and how many the estimates rest on.

    Items whose group is not known count as lost. Those of a group that was not asked for do not.
    """
    everything = analysis.population
    if everything is None:
        everything = analysis.strata.to_frame("stratum").assign(group=analysis.labels)
    if analysis.groups:
        labels = everything.group.dropna().unique()
        unwanted = [label for label in labels if str(label) not in map(str, analysis.groups)]
        everything = everything[~everything.group.isin(unwanted)]
    scored = scores.table.notna().any(axis=1)
    if scores.denominator is not None:
        scored &= scores.denominator > 0
    numbers = analysis.table[analysis.adjust].select_dtypes("number")
    usable = scored.reindex(numbers.index, fill_value=False) & numbers.notna().all(axis=1)
    used = usable.reindex(everything.index, fill_value=False) & everything.group.notna()
    cells = used.groupby([everything.stratum, everything.group], dropna=False, observed=True)
    table = cells.agg(items="size", analysed="sum").reset_index()
    known = table.group.notna()
    table = table.assign(group=table.group.astype(object).where(known, frames.UNKNOWN), known=known)
    return table.rename(columns={"stratum": str(analysis.strata.name)})
