"""Compare groups: the one computation under both audits."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.stats.comparison import Comparison, summarise
from biasaudit.stats.multiplicity import Correction
from biasaudit.stats.sample import Weight, prepare
from biasaudit.stats.verdicts import Standard

_RESULT_COLUMNS = {"a", "b", "gap", "group", "n", "p", "se", "df", "estimate", "reason", "verdict"}


def compare_groups(
    table: pd.DataFrame,
    value: str | Sequence[Any],
    *,
    by: str | Sequence[str],
    cluster: str | None,
    groups: Sequence[Any] | None = None,
    weight: Weight = "row",
    confidence: float = 0.95,
    denominator: str | None = None,
    per: str | None = None,
    adjust: str | Sequence[str] | None = None,
    correction: Correction = "holm",
    margin: float | None = None,
    measure_name: str = "measure",
) -> Comparison:
    """Estimate a mean, share or rate in each group, and the gaps, respecting clusters.

    A group's estimate is sum(value) / sum(denominator) over its rows. With Y and W those sums in
    cluster c and group g, and h = W_cg / W_g, the variance of a gap is::

        sum_c (u_ca - u_cb)^2,   u_cg = (Y_cg - estimate_g W_cg) / (W_g sqrt(1 - h_cg))

    This is the CR2 sandwich of Bell and McCaffrey (2002). Intervals and p-values come from a t
    distribution with their Satterthwaite degrees of freedom, which fall where clusters are few or
    unequal. Clusters are assumed independent; a cluster may hold several groups.

    Parameters
    ----------
    table
        One row per item. It is not changed.
    value
        The numeric or boolean column to compare. With a list of columns, the results gain a
        column named by `measure_name`, and all their gaps are one family.
    by
        The column of groups. With several, a group is their values joined by " & ". Rows with a
        blank group or a missing value are counted in ``excluded``.
    cluster
        The column whose rows depend on each other, such as the speaker or the book. None declares
        the rows independent.
    groups
        The groups to compare, in order. By default all, sorted.
    weight
        "row" pools the rows. "cluster" gives each cluster's own mean the same weight.
    confidence
        Of the intervals. Verdicts use the level 1 - confidence.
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
        For multiplicity: see `adjust_p`.
    margin
        The largest gap that does not matter. Adds an equivalence test (two one-sided tests,
        Schuirmann 1987), and the test that a gap exceeds the margin.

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
    standard = Standard(confidence, correction, margin)
    several = isinstance(value, Sequence | pd.Index) and not isinstance(value, str)
    values = list(value) if several else [value]
    if not values:
        raise InputError("value must name at least one column.")
    if per in {*_RESULT_COLUMNS, measure_name}:
        raise InputError(f'Results have a column "{per}" of their own. Rename yours.')
    parts, excluded = [], []
    for column in values:
        sample, account = prepare(
            table,
            column,
            by=by,
            cluster=cluster,
            groups=groups,
            weight=weight,
            denominator=denominator,
            adjust=adjust,
            per=per,
        )
        parts.append(((column,) if several else (), sample))
        excluded.append(account)
    # A row without a group is left out of every measure, and is counted once.
    account = pd.concat(excluded).drop_duplicates(ignore_index=True) if several else excluded[0]
    return summarise(parts, [measure_name] if several else [], per, account, standard)
