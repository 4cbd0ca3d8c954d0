"""Slopes: of a value on a measurement, and of a gap across training runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import check_fraction
from biasaudit.io import frames
from biasaudit.stats.layout import Layout
from biasaudit.stats.pooling import PooledGap, PooledTrend
from biasaudit.stats.sandwich import Estimate, Floats


@dataclass(frozen=True)
class Slope:
    """A slope with its uncertainty.

    Attributes
    ----------
    slope
        The change in the value for one unit of the number.
    se, df
        Its standard error, and the degrees of freedom of its t distribution.
    ci_low, ci_high
        Its confidence interval.
    p
        The two-sided p-value against a slope of zero.
    n
        How many rows were used.
    reason
        Why a figure is NaN, if one is.
    """

    slope: float
    se: float
    df: float
    ci_low: float
    ci_high: float
    p: float
    n: int
    reason: str = ""


def _slope(estimate: Estimate, confidence: float, n: int, reason: str) -> Slope:
    check_fraction("confidence", confidence)
    return Slope(
        estimate.value,
        estimate.se,
        estimate.df,
        *estimate.interval(confidence),
        estimate.p,
        n,
        reason if np.isnan(estimate.se) else "",
    )


def estimate_slope(
    table: pd.DataFrame,
    value: str,
    on: str,
    *,
    cluster: str | Sequence[str] | None,
    denominator: str | None = None,
    adjust: str | Sequence[str] | None = None,
    confidence: float = 0.95,
) -> Slope:
    """Regress a value, or a rate, on a number, with covariates held equal.

    The fit and its CR2 errors are those of `compare_groups`. Rows that lack a number are left out,
    and are not in `n`.

    Parameters
    ----------
    table
        One row for each item.
    value
        The numeric column to explain.
    on
        The numeric column whose slope is wanted.
    cluster
        The column whose rows depend on each other, or several that cross. None declares the
        rows independent.
    denominator
        The column that makes the value a rate, such as the words under the errors.
    adjust
        The columns to hold equal.
    confidence
        The confidence level of the intervals.

    Returns
    -------
    Slope
        The change in the value for one unit of `on`, with its interval.

    Examples
    --------
    >>> table = pd.DataFrame({"x": [0, 1, 2, 3], "y": [1, 3, 4, 8]})
    >>> round(estimate_slope(table, "y", "x", cluster=None).slope, 2)
    2.2
    """
    frames.require_columns(table, [value, on], "the table")
    table = table.assign(**{on: frames.require_numbers(table, on)})
    layout = Layout(by=[], cluster=frames.as_list(cluster), adjust=[on, *frames.as_list(adjust)])
    sample, _ = layout.sample(table, value, denominator)
    estimate = Estimate(np.nan)
    if len(sample.cluster_names) >= 3:
        estimate = sample.estimate(sample.slope({0: 1}))
    reason = f'too small: "{on}" varies too little apart from the covariates'
    return _slope(estimate, confidence, len(sample.totals), reason)


def pooled_trend(
    table: pd.DataFrame,
    values: pd.Series,
    covariates: list[str],
    strata: list[int],
    denominator: "pd.Series | None",
    **layout: Any,
) -> list[PooledGap]:
    """The change from the 10th to the 90th percentile of the first covariate, along a line.

    There is none if no row has a value.
    """
    numbers = table[covariates[0]]
    low, high = numbers.quantile([0.1, 0.9])
    if low == high:
        low, high = numbers.agg(["min", "max"])
    sample, _ = Layout([], adjust=covariates, **layout).sample(table, values, denominator)
    trend = PooledTrend(sample, 0, 0, strata, covariates[0], low, high)
    return [trend] if sample.weights.any() else []


def crossed_slope(
    x: Floats,
    errors: Floats,
    words: Floats,
    in_first: Floats,
    confidence: float = 0.95,
    noise: Floats | None = None,
) -> Slope:
    """The slope of a gap on x, where both the runs and the test speakers are samples.

    Every run (a row of `errors`) is tested on the same speakers (its columns). Its gap is the
    pooled rate of the speakers `in_first` minus that of the others. The slope is sum_r c_r gap_r,
    with the least squares weights c. Its variance has three parts, as in any crossed design::

        V = V_runs + max(V_speakers - V_both, 0)

    V_runs is the regression's own, from the runs' residuals, on R - 2 degrees of freedom.
    V_speakers is the CR2 variance of the slope over speakers. Each includes the noise of one run
    on one speaker, V_both, which is estimated from the speakers' residuals. The degrees of freedom
    are Satterthwaite's. Runs are assumed independent: average those that share their data first.
    Repeats of a run tell how much it varies by itself. With that variance of each gap as `noise`,
    V_runs is at least sum_r c_r^2 noise_r, however well a few runs happen to line up.
    """
    runs = len(x)
    if np.ptp(x) == 0:
        return _slope(
            Estimate(np.nan), confidence, runs, "too small: a slope needs two different shares"
        )
    gaps = np.zeros(runs)
    influence = []
    speaker_df = []
    for sign, chosen in ((1, in_first > 0), (-1, in_first == 0)):
        total = words[chosen].sum()
        rates = errors[:, chosen].sum(axis=1) / total
        leverage = words[chosen] / total
        gaps += sign * rates
        residuals = errors[:, chosen] - np.outer(rates, words[chosen])
        influence.append(residuals / total / np.sqrt(np.maximum(1 - leverage, 1e-12)))
        speaker_df.append(1 / (leverage**2).sum() - 1)
    centred = x - x.mean()
    c = centred / (centred**2).sum()
    value = float(c @ gaps)
    if runs < 3 or min(speaker_df) < 1e-9:
        reason = "too small: an interval needs 3 training sets, and 2 test speakers in each group"
        return _slope(Estimate(value), confidence, runs, reason)

    def of_residuals(values: Floats) -> float:
        left = values - values.mean(axis=0) - np.multiply.outer(centred, c @ values)
        return float((left**2).sum() / (runs - 2) * (c @ c))

    by_runs = of_residuals(gaps)
    both = of_residuals(np.hstack(influence))
    by_runs = by_runs if noise is None else max(by_runs, float(c**2 @ noise))
    by_group = np.array([((c @ part) ** 2).sum() for part in influence])
    variance = by_runs + max(by_group.sum() - both, 0)
    if not variance > 0:
        return _slope(Estimate(value), confidence, runs, "no variation between runs or speakers")
    df = (by_runs + by_group.sum()) ** 2 / (
        by_runs**2 / (runs - 2) + (by_group**2 / speaker_df).sum()
    )
    df = min(df, variance**2 / (by_runs**2 / (runs - 2))) if by_runs else df
    return _slope(Estimate(value, float(np.sqrt(variance)), float(df)), confidence, runs, "")
