"""Clusters of several kinds that cross, as prompts do with names, or speakers with training runs.

The variance is that of Cameron, Gelbach and Miller (2011): the sum of the variances by each kind,
less the noise of their intersections, which each of those has counted::

    V = V_1 + V_2 - V_12

With few clusters of a kind their V_12 is far too large, since it holds the clusters' own effects,
which a fitted mean has taken out of V_1 and V_2. So those effects are swept out of it first, as in
an analysis of variance. V is never less than the largest of its parts, and the degrees of freedom
are Satterthwaite's for their sum.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biasaudit.stats.sandwich import Codes, Estimate, Floats


def joint_codes(*columns: Codes) -> Codes:
    """Number the combinations that occur."""
    codes = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        codes = pd.factorize(codes * (column.max(initial=0) + 1) + column)[0]
    return codes


def swept(
    totals: Floats, weights: Floats, cell: Codes, kinds: Sequence[Codes]
) -> tuple[Floats, float]:
    """The totals less each cluster's own mean in each cell, and the share of freedom left."""
    units = joint_codes(cell, *kinds).max() + 1
    free = units + (len(kinds) - 1) * len(np.unique(cell))
    for kind in kinds:
        codes = joint_codes(cell, kind)
        means = np.bincount(codes, totals) / np.bincount(codes, weights).clip(1e-300)
        totals = totals - weights * means[codes]
        free -= len(means)
    return totals, float(free / units)


def combined(by_kind: Sequence[Estimate], shared: float) -> Estimate:
    """From an estimate clustered by each kind, and V_12, which is infinite for nested kinds."""
    varying = [estimate for estimate in by_kind if estimate.se > 0]
    variances = np.array([estimate.se**2 for estimate in varying])
    df = np.array([estimate.df for estimate in varying])
    smaller = np.sort(variances)[:-1]
    variance = variances.sum() - np.minimum(smaller, shared).sum()
    pooled_df = np.clip(variance**2 / (variances**2 / df).sum(), df.min(), df.max())
    if np.isinf(shared):
        pooled_df = df[variances.argmax()]
    return by_kind[0]._replace(se=float(np.sqrt(variance)), df=float(pooled_df))
