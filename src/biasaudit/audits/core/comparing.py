"""Apply the statistics to one analysis of a measure's scores."""

from collections.abc import Mapping

import pandas as pd

from biasaudit.audits.core.design import Analysis, Design
from biasaudit.audits.core.scores import Scores
from biasaudit.stats.blocks import block_means
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups


def rows_of_scores(scores: Scores, index: pd.Index) -> tuple[pd.DataFrame, "pd.Series | None"]:
    """The values and the denominator of some items. One without a denominator has no value."""
    values = scores.table.reindex(index)
    if scores.denominator is None:
        return values, None
    denominator = scores.denominator.reindex(index)
    # Without a reason for it, a zero is a count like any other: an empty reference has insertions.
    has_value = denominator > 0 if scores.missing else denominator.notna()
    return values.where(has_value, axis=0), denominator.fillna(0)


def compare(
    scores: Scores,
    analysis: Analysis,
    design: Design,
    margin: float | None = None,
    checked: "Mapping[str, pd.Series] | None" = None,
) -> Comparison:
    """Compare the groups of one analysis."""
    table = analysis.table if analysis.names or not analysis.groups else analysis.table[:0]
    strata = analysis.strata.reindex(table.index)
    values, denominator = rows_of_scores(scores, table.index)
    if values.notna().any(axis=None):
        values = values.dropna(axis=1, how="all")
    if analysis.within:
        blocks = list(dict.fromkeys([*analysis.clusters, analysis.within]))
        keys = table[[*blocks, *analysis.by]].assign(source=strata)
        table, values = block_means(keys, values, denominator, "source", analysis.by[0])
        strata = table.source
        denominator = None
    return compare_groups(
        table,
        values,
        by=analysis.by,
        groups=analysis.groups,
        cluster=analysis.clusters,
        adjust=analysis.adjust,
        denominator=denominator,
        per=strata,
        against=analysis.against,
        weight=design.weight,
        confidence=design.rule.confidence,
        correction=design.rule.correction,
        margin=margin,
        checked=checked,
    )
