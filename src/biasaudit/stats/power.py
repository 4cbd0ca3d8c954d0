"""What a sample can detect, and how large one has to be."""

import numpy as np
from scipy import special

from biasaudit.stats.sandwich import Floats


def detectable_gap(se: Floats, df: Floats, alpha: float, power: float = 0.8) -> Floats:
    """The smallest true gap that a two-sided t-test at level `alpha` finds with this power.

    It is se times the noncentrality at which a noncentral t exceeds the critical value with that
    probability. Rejections on the wrong side do not count.
    """
    critical = special.stdtrit(df, 1 - alpha / 2)
    with np.errstate(all="ignore"):
        shift = special.nctdtrinc(df, 1 - power, critical)
    # The exact inverse gives up on the huge critical values of one or two degrees of freedom,
    # where the denominator of t is all that varies.
    rough = critical * np.sqrt(special.chdtri(df, 1 - power) / df)
    return np.asarray(se * np.where(critical < 100, shift, rough))


def growth_needed(se: float, df: float, gap: float, alpha: float, power: float) -> float:
    """By what factor the clusters must multiply for a gap to be found with this power.

    With k times the clusters, the standard error is se / sqrt(k) and the degrees of freedom are
    about k (df + 1) - 1.
    """
    if not np.isfinite(se):
        return np.nan
    low, high = np.log(2 / (df + 1)), np.log(1e12)
    for _ in range(50):
        k = np.exp((low + high) / 2)
        found = detectable_gap(np.array(se / np.sqrt(k)), np.array(k * (df + 1) - 1), alpha, power)
        low, high = (low, np.log(k)) if found <= gap else (np.log(k), high)
    return float(np.exp(high))


def pilot_df(influence: Floats, df: float) -> float:
    """How well a pilot knows its variance, as degrees of freedom.

    The variance is the sum of the clusters' squared influences. Where a few of them make up most
    of it, it is known less well than `df`, which assumes normal errors, says. A small pilot often
    lacks those few, so the result is at most half of `df`, as for an excess kurtosis of 2.
    """
    squares, most = influence[influence != 0] ** 2, max(df / 2, 1)
    spread = len(squares) * squares.var(ddof=1) if len(squares) > 1 else 0
    return float(np.clip(2 * squares.sum() ** 2 / spread, 1, most)) if spread > 0 else most


def allowance(df: float, alpha: float, power: float) -> float:
    """The factor on a pilot's standard error at which studies planned from such pilots have this
    power on average, and not only if the pilot's variance is right (Julious and Owen, 2006)."""
    critical = special.ndtri(1 - alpha / 2)
    return float(special.nctdtrit(df, critical, power) / (critical + special.ndtri(power)))
