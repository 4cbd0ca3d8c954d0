"""Correct p-values for being one of many."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from biasaudit.errors import InputError, check_choice
from biasaudit.stats.sandwich import Floats

Correction = Literal["holm", "bonferroni", "benjamini-hochberg", "none"]
_NAMES = {
    "holm": "Holm's correction",
    "bonferroni": "Bonferroni's correction",
    "benjamini-hochberg": "Benjamini and Hochberg's correction",
    "none": "no correction",
}
_DRAWS = 20_000
_FEWEST_HITS = 50


def adjust_p(p: ArrayLike, correction: Correction = "holm") -> Floats:
    """Adjust a family of p-values. Missing ones stay missing and do not count.

    With the m values in rising order, the i-th becomes, at most 1:

    - ``"bonferroni"``: m p(i).
    - ``"holm"``: the largest (m - j + 1) p(j) for j <= i. Like Bonferroni's, it bounds the chance
      of any false alarm under any dependence, and it never finds less (Holm, 1979).
    - ``"benjamini-hochberg"``: the smallest m p(j) / j for j >= i. It bounds the expected share
      of false findings where tests are independent or positively dependent (Benjamini and
      Hochberg, 1995).

    Parameters
    ----------
    p
        The p-values of one family.
    correction
        One of the methods above, or "none".

    Returns
    -------
    ndarray
        The adjusted p-values, in the same order.

    Examples
    --------
    >>> adjust_p([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    check_choice("correction", correction, _NAMES)
    adjusted = np.array(p, dtype=float)
    if ((adjusted < 0) | (adjusted > 1)).any():
        raise InputError("p-values must lie between 0 and 1.")
    m = int(np.isfinite(adjusted).sum())
    order = np.argsort(adjusted, kind="stable")[:m]
    ranked = adjusted[order]
    rank = np.arange(1, m + 1)
    if correction == "bonferroni":
        ranked = ranked * m
    elif correction == "holm":
        ranked = np.maximum.accumulate(ranked * (m - rank + 1))
    elif correction == "benjamini-hochberg" and m:
        ranked = np.atleast_1d(stats.false_discovery_control(ranked))
    adjusted[order] = np.minimum(ranked, 1)
    return adjusted


def adjust_together(p: Floats, influences: "Sequence[pd.Series | None]", seed: int = 0) -> Floats:
    """Adjust the p-values of correlated tests by the distribution of their largest statistic.

    This is the step-down method of Westfall and Young (1993). The statistics are drawn as normal
    scores that correlate as the clusters' influences do, as in a multiplier bootstrap.
    It is never stricter than Holm's correction, which stands in where too few draws are so extreme.
    """
    adjusted = adjust_p(p, "holm")
    order = np.argsort(p, kind="stable")[: int(np.isfinite(p).sum())]
    if len(order) < 2:
        return adjusted
    values, vectors = np.linalg.eigh(_correlation(influences)[np.ix_(order, order)])
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    draws = np.random.default_rng(seed).standard_normal((_DRAWS, len(order)), np.float32)
    scores = np.abs(draws @ root.astype(np.float32))
    largest_left = np.maximum.accumulate(scores[:, ::-1], axis=1)[:, ::-1]
    hits = (largest_left >= -special.ndtri(p[order] / 2)).sum(axis=0)
    holm = adjusted[order]
    drawn = np.where(hits < _FEWEST_HITS, holm, np.clip(hits / _DRAWS, p[order], holm))
    adjusted[order] = np.maximum.accumulate(drawn)
    return adjusted


def _correlation(influences: "Sequence[pd.Series | None]") -> Floats:
    """A test without influences is taken as independent of the others."""
    known = {i: influence for i, influence in enumerate(influences) if influence is not None}
    correlation = np.eye(len(influences))
    if known:
        columns = pd.concat(known, axis=1, sort=False).fillna(0).to_numpy()
        columns = columns / np.linalg.norm(columns, axis=0)
        correlation[np.ix_(list(known), list(known))] = columns.T @ columns
    return correlation


def describe_family(n: int, correction: Correction, what: str) -> str:
    """Say what the adjusted p-values of a table cover."""
    if n <= 1:
        return f"The family is {n} test, so p needs no correction."
    return f"The adjusted p-values use {_NAMES[correction]} over {n:,} tests: {what}."
