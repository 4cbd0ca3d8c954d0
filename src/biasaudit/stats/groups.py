"""Compare groups: the one computation under both audits."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.stats.checked import checked_sample
from biasaudit.stats.comparison import Comparison, Key, Part, Samples, summarise
from biasaudit.stats.layout import Layout
from biasaudit.stats.multiplicity import Correction
from biasaudit.stats.sample import Weight
from biasaudit.stats.verdicts import DecisionRule

_RESULT_COLUMNS = {"a", "b", "gap", "group", "n", "p", "se", "df", "estimate", "reason", "verdict"}


def compare_groups(
    table: pd.DataFrame,
    value: "str | Sequence[Any] | pd.Series | pd.DataFrame",
    *,
    by: str | Sequence[str],
    cluster: str | Sequence[str] | None,
    groups: Sequence[Any] | None = None,
    weight: Weight = "row",
    confidence: float = 0.95,
    denominator: "str | pd.Series | None" = None,
    per: "str | pd.Series | None" = None,
    adjust: str | Sequence[str] | None = None,
    correction: Correction = "holm",
    margin: float | None = None,
    measure_name: str = "measure",
    against: Any = None,
    checked: "Mapping[str, str | pd.Series] | None" = None,
) -> Comparison:
    """Estimate a mean, share or rate in each group, and the gaps, respecting clusters.

    A group's estimate is sum(value) / sum(denominator) over its rows. With Y and W those sums in
    cluster c and group g, and h = W_cg / W_g, the variance of a gap is::

        sum_c (u_ca - u_cb)^2,   u_cg = (Y_cg - estimate_g W_cg) / (W_g sqrt(1 - h_cg))

    This is the CR2 sandwich of Bell and McCaffrey (2002). Intervals and p-values come from a t
    distribution with their Satterthwaite degrees of freedom, which fall where clusters are few or
    unequal. Clusters are assumed independent; a cluster may hold several groups. The variance is
    widened where that formula is known to be too bold: where one cluster supplies much of a group,
    where a small group meets skewed scores, and for values of 0 and 1, which get a score interval.

    Parameters
    ----------
    table
        One row per item. It is not changed.
    value
        The numeric or boolean column to compare. With a list of columns, the results gain a
        column named by `measure_name`, and all their gaps are one family. Values that are not in
        the table can be a Series or a DataFrame with its index, and so can `denominator` and `per`.
    by
        The column of groups. With several, a group is their values joined by " & ". Rows with a
        blank group or a missing value are counted in ``excluded``.
    cluster
        The column whose rows depend on each other, such as the speaker or the book. None declares
        the rows independent. Several columns are crossed, as prompts are with the names that fill
        them (Cameron, Gelbach and Miller, 2011); the first is the one that is counted and dropped.
    groups
        The groups to compare, in order. By default all, sorted or in their categories' order.
    weight
        "row" pools the rows. "cluster" gives each cluster's own mean the same weight.
    confidence
        The confidence level of the intervals. Verdicts use the level 1 - confidence.
    denominator
        Makes the estimate a ratio of sums, such as errors per word.
    per
        Compare within each value of this column, such as each system, as one family.
        `Comparison.gap_differences` then compares the gaps.
    adjust
        Covariates to hold equal, by weighted linear regression with the same clustered errors.
        Numbers enter linearly. Labels enter as categories, with blank as one of them. A group's
        estimate is then the prediction at the average covariates.
    correction
        How the p-values are corrected for being many. See `adjust_p`.
    margin
        The largest gap that does not matter. Adds an equivalence test (two one-sided tests,
        Schuirmann 1987), and the test that a gap exceeds the margin.
    measure_name
        What the results call the column that names the value, where there are several.
    against
        Compare each group with this one, or with "rest": all the other compared groups together.
        By default, and for "rest" with two groups, every pair is compared.
    checked
        From a column of `by` or a value to the column with people's labels for it, which is blank
        outside a random sample of the rows. The estimates are then those under people's labels,
        by prediction-powered inference (Angelopoulos et al., 2023): the checked rows' own estimate,
        corrected by how the model's estimate on them differs from its estimate on all rows. The
        intervals count the labels' errors, and `n` counts the checked rows.

    Returns
    -------
    Comparison
        The groups' estimates, the gaps, and the rows that were left out.

    Examples
    --------
    >>> table = pd.DataFrame(
    ...     {"book": list("AABBCC"), "gender": list("fmfmfm"), "score": [3, 1, 5, 4, 9, 6]}
    ... )
    >>> gaps = compare_groups(table, "score", by="gender", cluster="book").gaps
    >>> gaps[["a", "b", "gap", "se", "df", "p"]].round(3)
       a  b  gap     se   df      p
    0  f  m  2.0  0.577  2.0  0.074
    """
    standard = DecisionRule(confidence, correction, margin)
    layout = Layout(
        frames.as_list(by), frames.as_list(cluster), groups, weight, frames.as_list(adjust), per
    )
    if not layout.by:
        raise InputError("by must name at least one column to group the rows by.")
    frames.require_columns(table, layout.by, "the table")
    columns, several = _value_columns(table, value)
    stratum = None if per is None else str(frames.column_of(table, per).name)
    if stratum in {*_RESULT_COLUMNS, measure_name}:
        raise InputError(f'Results have a column "{stratum}" of their own. Rename yours.')
    if unknown := set(checked or {}) - {*layout.by, *(column.name for column in columns)}:
        raise InputError(f"checked names {some(unknown)}, which is neither a value nor in by.")
    if checked:
        if not layout.cluster and not table.index.is_unique:
            raise InputError("With checked and no cluster, the table's index must be unique.")
        prepared = [checked_sample(layout, table, c, denominator, checked) for c in columns]
    else:
        prepared = list(layout.samples(table, columns, denominator))
    parts = [
        Part((column.name,) if several else (), sample)
        for column, (sample, _) in zip(columns, prepared, strict=True)
    ]
    # A row without a group is left out of every measure, and is counted once.
    excluded = pd.concat([account for _, account in prepared]).drop_duplicates(ignore_index=True)
    labels = [measure_name] if several else []
    samples = Samples(parts, labels, stratum, against, _factors(table, layout.by), standard)
    return summarise(samples, excluded)


def _value_columns(table: pd.DataFrame, value: Any) -> tuple[list[pd.Series], bool]:
    """The columns to compare, and whether they were given as several."""
    if isinstance(value, pd.DataFrame):
        columns = [frames.column_of(table, column) for _, column in value.items()]
    elif isinstance(value, Sequence | pd.Index) and not isinstance(value, str):
        columns = [frames.column_of(table, name) for name in value]
    else:
        return [frames.column_of(table, value)], False
    if not columns:
        raise InputError("value must name at least one column.")
    return columns, True


def _factors(table: pd.DataFrame, by: Sequence[str]) -> dict[Any, Key]:
    if len(by) < 2:
        return {}
    cells = table[list(by)].drop_duplicates()
    return dict(zip(frames.group_labels(cells, by), map(tuple, cells.to_numpy()), strict=True))
