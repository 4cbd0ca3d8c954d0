"""The tests that the two papers used, which count every row as independent."""

import warnings
from collections.abc import Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd

from biasaudit.errors import check_choice
from biasaudit.stats.multiplicity import Correction, adjust_p
from biasaudit.stats.sample import prepare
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
    All are SciPy's, two-sided, and assume independent rows. Where rows share a speaker or a
    story they report gaps that are not there. The arguments are those of `compare_groups`.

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
    rows: list[tuple[Any, ...]] = []
    for column in value if several else [value]:
        sample, _ = prepare(table, column, by=by, cluster=None, groups=groups, per=per)
        for s, stratum in enumerate(sample.strata):
            key = ((column,) if several else ()) + ((stratum,) if per else ())
            values = {
                name: sample.totals[(sample.stratum == s) & (sample.group == g)]
                for g, name in enumerate(sample.groups)
            }
            if test == "kruskal-wallis":
                result = _run(test, [v for v in values.values() if len(v)])
                rows.append((*key, test, None, None, *[np.nan] * 4, *result))
                continue
            for (a, x), (b, y) in combinations(values.items(), 2):
                means = [v.mean() if len(v) else np.nan for v in (x, y)]
                rows.append((*key, test, a, b, len(x), len(y), *means, *_run(test, [x, y])))
    labels = ([measure_name] if several else []) + ([per] if per else [])
    tests = pd.DataFrame(rows, columns=[*labels, *_COLUMNS])
    return tests.assign(p_adjusted=adjust_p(tests.p, correction))


def _run(test: Test, samples: list[Floats]) -> tuple[float, float]:
    from scipy import stats

    if len(samples) < 2 or not all(map(len, samples)) or np.ptp(np.concatenate(samples)) == 0:
        return np.nan, np.nan
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # tiny samples: the NaN says it
        result: Any
        if test == "mann-whitney":
            result = stats.mannwhitneyu(samples[0], samples[1])
        elif test == "kruskal-wallis":
            result = stats.kruskal(*samples)
        else:
            result = stats.ttest_ind(samples[0], samples[1], equal_var=test == "student")
    return float(result.statistic), float(result.pvalue)
