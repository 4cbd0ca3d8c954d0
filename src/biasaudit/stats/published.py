"""The tests that the two papers used, which count every row as independent."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd

from biasaudit.errors import check_choice
from biasaudit.io import frames
from biasaudit.stats.layout import Layout
from biasaudit.stats.multiplicity import Correction, adjust_p
from biasaudit.stats.sandwich import Floats

Test = Literal["mann-whitney", "kruskal-wallis", "welch", "student"]
_COLUMNS = ["test", "a", "b", "n_a", "n_b", "mean_a", "mean_b", "statistic", "p"]


def published_test(
    table: pd.DataFrame,
    value: str | Sequence[Any],
    *,
    by: str | Sequence[str],
    test: Test,
    groups: Sequence[Any] | None = None,
    per: str | None = None,
    correction: Correction = "bonferroni",
    measure_name: str = "measure",
) -> pd.DataFrame:
    """Run one of the papers' tests, to set beside a clustered estimate and not in its place.

    Garnerin et al. (2021) used Mann-Whitney's U for two samples and Kruskal-Wallis's H for more.
    Lucy and Bamman (2021) used t-tests: Welch's in the text, Student's in the released analysis.
    All are SciPy's, two-sided, and assume independent rows. Where rows share a speaker or a story
    they report gaps that are not there.

    Parameters
    ----------
    table
        One row for each item.
    value
        The numeric column to compare, or several.
    by
        The column of groups, or several for their intersections.
    test
        "mann-whitney", "kruskal-wallis", "welch" or "student".
    groups
        The groups to compare, in order. By default all of them.
    per
        Compare within each value of this column, such as each source.
    correction
        How the p-values are corrected for being many. See `adjust_p`.
    measure_name
        What the results call the column that names the value, where there are several.

    Returns
    -------
    DataFrame
        test, a, b, n_a, n_b, mean_a, mean_b, statistic, p, p_adjusted: a row per pair of groups,
        or one row with a and b missing for Kruskal-Wallis. U is that of group a. The family of
        `p_adjusted` is the rows of this table.

    Examples
    --------
    >>> table = pd.DataFrame({"gender": list("fffmmm"), "wer": [1, 2, 4, 3, 5, 6]})
    >>> published_test(table, "wer", by="gender", test="mann-whitney")[["statistic", "p"]]
       statistic    p
    0        1.0  0.2
    """
    check_choice("test", test, ["mann-whitney", "kruskal-wallis", "welch", "student"])
    several = not isinstance(value, str)
    layout = Layout(frames.as_list(by), cluster=[], groups=groups, per=per)
    columns = list(value) if several else [value]
    rows: list[tuple[Any, ...]] = []
    for column, (sample, _) in zip(columns, layout.samples(table, columns), strict=True):
        for s, stratum in enumerate(sample.strata):
            key = [column] if several else []
            key += [stratum] if per else []
            own = sample.within(s)
            values = {name: own.totals[own.group == g] for g, name in enumerate(own.groups)}
            found = _all_groups(values) if test == "kruskal-wallis" else _each_pair(test, values)
            rows += [(*key, test, *row) for row in found]
    labels = ([measure_name] if several else []) + ([per] if per else [])
    tests = pd.DataFrame(rows, columns=[*labels, *_COLUMNS])
    return tests.assign(p_adjusted=adjust_p(tests.p, correction))


def _varies(samples: list[Floats]) -> bool:
    return len(samples) > 1 and all(map(len, samples)) and bool(np.ptp(np.concatenate(samples)))


def _all_groups(values: dict[Any, Floats]) -> list[tuple[Any, ...]]:
    from scipy import stats

    samples = [sample for sample in values.values() if len(sample)]
    result = tuple(stats.kruskal(*samples)) if _varies(samples) else (np.nan, np.nan)
    return [(None, None, *[np.nan] * 4, *result)]


def _each_pair(test: Test, values: dict[Any, Floats]) -> list[tuple[Any, ...]]:
    """SciPy tests many pairs at once if their sizes are alike. Ties decide how it finds U's p."""
    pairs = list(combinations(values, 2))
    batches = defaultdict(list)
    for a, b in pairs:
        if _varies([values[a], values[b]]):
            sizes = len(values[a]), len(values[b])
            tied = test == "mann-whitney" and len({*values[a], *values[b]}) < sum(sizes)
            batches[sizes, tied].append((a, b))
    results = dict.fromkeys(pairs, (np.nan, np.nan))
    for batch in batches.values():
        first, second = (
            np.array([values[name] for name in side]) for side in zip(*batch, strict=True)
        )
        found = _run(test, first, second)
        results.update(zip(batch, zip(found.statistic, found.pvalue, strict=True), strict=True))
    means = {name: sample.mean() if len(sample) else np.nan for name, sample in values.items()}
    return [
        (a, b, len(values[a]), len(values[b]), means[a], means[b], *results[a, b]) for a, b in pairs
    ]


def _run(test: Test, first: Floats, second: Floats) -> Any:
    from scipy import stats

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # tiny samples: the NaN says it
        if test == "mann-whitney":
            return stats.mannwhitneyu(first, second, axis=1)
        return stats.ttest_ind(first, second, axis=1, equal_var=test == "student")
