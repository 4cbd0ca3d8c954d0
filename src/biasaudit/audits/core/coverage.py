"""How much of the items, and of each group's, an estimate rests on."""

import pandas as pd

from biasaudit.audits.core.design import Analysis
from biasaudit.audits.core.scores import Scores
from biasaudit.io import frames

_ENOUGH = 0.5  # of the items, and of each group's
_TINY = 10  # items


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
    return table.assign(group=table.group.astype(object).where(known, frames.UNKNOWN), known=known)


def covers_enough(coverage: pd.DataFrame) -> bool:
    """Whether half of the items were analysed, and half of each group's."""
    half_of_all = coverage.analysed.sum() >= _ENOUGH * coverage["items"].sum()
    return bool(half_of_all and (shares_by_group(coverage) >= _ENOUGH).all())


def shares_by_group(coverage: pd.DataFrame) -> pd.Series:
    """The share analysed of each group. Among many groups, the tiny ones are left out."""
    sums = coverage[coverage.known].groupby("group", sort=False)[["analysed", "items"]].sum()
    if len(sums) > 2:
        sums = sums[sums["items"] >= _TINY]
    return sums.analysed / sums["items"]
