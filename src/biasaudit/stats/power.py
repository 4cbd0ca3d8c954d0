"""What a sample can detect, and how large one has to be."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import special

from biasaudit.stats.sandwich import Floats

_FEW = 100  # values of df: for more, a spline through this many is as good and far faster


def detectable_gap(se: Floats, df: Floats, alpha: float, power: float = 0.8) -> Floats:
    """The smallest true gap that a two-sided t-test at level `alpha` finds with this power.

    It is se times the noncentrality at which a noncentral t exceeds the critical value with that
    probability. Rejections on the wrong side do not count.
    """
    distinct, place = np.unique(df, return_inverse=True)
    shifts = np.full(len(distinct), np.nan)
    # Under a few degrees of freedom the curve is steep, and changes to the rough formula.
    smooth = (distinct > 4) & np.isfinite(distinct)
    if smooth.sum() > _FEW:
        shifts[smooth] = _spline(alpha, power)(1 / distinct[smooth])
    rest = np.isnan(shifts)
    shifts[rest] = _noncentrality(distinct[rest], alpha, power)
    return np.asarray(se * shifts[place])


def _noncentrality(df: Floats, alpha: float, power: float) -> Floats:
    critical = special.stdtrit(df, 1 - alpha / 2)
    # The exact inverse gives up on the huge critical values of one or two degrees of freedom,
    # where the denominator of t is all that varies.
    shift = critical * np.sqrt(special.chdtri(df, 1 - power) / df)
    exact = critical < 100
    with np.errstate(all="ignore"):
        shift[exact] = special.nctdtrinc(df[exact], 1 - power, critical[exact])
    return np.asarray(shift)


@lru_cache
def _spline(alpha: float, power: float) -> Callable[[Floats], Floats]:
    """The noncentrality as a function of 1 / df."""
    from scipy.interpolate import CubicSpline

    grid = np.linspace(1e-6, 1 / 4, _FEW)
    return CubicSpline(grid, _noncentrality(1 / grid, alpha, power))


def growth_needed(
    se: Floats,
    df: Floats,
    known: Floats | None,
    gap: float,
    alpha: float = 0.05,
    power: float = 0.8,
) -> Floats:
    """By what factor the clusters must multiply for a gap to be found with this power.

    With k times the clusters, the standard error is se / sqrt(k) and the degrees of freedom are
    about k (df + 1) - 1. `known` is the `pilot_df`, or None to take the variance at its word.
    """
    if known is not None:
        se = se * _allowance(known, alpha, power)
    low, high = np.log(2 / (df + 1)), np.full(len(df), np.log(1e12))
    for _ in range(36):  # bisection, to nine digits
        middle = (low + high) / 2
        k = np.exp(middle)
        enough = detectable_gap(se / np.sqrt(k), k * (df + 1) - 1, alpha, power) <= gap
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.where(np.isfinite(se), np.exp(high), np.nan)


def pilot_df(influence: Floats, df: float) -> float:
    """How well a pilot knows its variance, as degrees of freedom.

    The variance is the sum of the clusters' squared influences. Where a few of them make up most
    of it, it is known less well than `df`, which assumes normal errors, says. A small pilot often
    lacks those few, so the result is at most half of `df`, as for an excess kurtosis of 2.
    """
    squares = influence[influence != 0] ** 2
    most = max(df / 2, 1)
    spread = len(squares) * squares.var(ddof=1) if len(squares) > 1 else 0
    return float(np.clip(2 * squares.sum() ** 2 / spread, 1, most)) if spread > 0 else most


def _allowance(df: Floats, alpha: float, power: float) -> Floats:
    """The factor on a pilot's standard error at which studies planned from such pilots have this
    power on average, and not only if the pilot's variance is right (Julious and Owen, 2006)."""
    critical = special.ndtri(1 - alpha / 2)
    return np.asarray(special.nctdtrit(df, critical, power) / (critical + special.ndtri(power)))
