"""Where the clusters' own residuals understate the variance, and what to use instead.

The sandwich takes each cluster's residual for its variance. That fails in four known ways, and each
has a guard here. A guard only ever widens an interval, and does nothing on tidy data.

- A cluster that supplies much of its group pulls the estimate to itself, and so hides its own
  error. It is given the variance that the group's other clusters show, as a permutation of the
  clusters would give it.
- Where the scores are skewed, a small group often lacks the few large values, and then has both a
  low mean and a low variance. Its interval is at least what all the groups' clusters together
  would give a group of its size.
- A group in which no cluster differs is given the variance of the others.
- The variance of a share depends on the share, so it is taken at the value that is being tested and
  not at the estimate. That is the score interval of Wilson (1927) and Newcombe (1998).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from biasaudit.stats.sandwich import Estimate, Floats, fit_cells

_DOMINANT_SHARE, _DOMINANT_SIZE = 0.1, 4  # of its cell, and in median clusters
_TAIL = 0.025


def _residuals_of(totals: Floats, weights: Floats) -> Floats:
    """From each cell's mean, with CR2's correction for a cluster's share of the cell."""
    sizes = weights.sum(axis=1, keepdims=True).clip(1e-300)
    free = 1 - weights / sizes
    residuals = totals - weights * (totals.sum(axis=1, keepdims=True) / sizes)
    return np.asarray(residuals / np.sqrt(np.where(free > 1e-10, free, np.inf)))


@dataclass(frozen=True)
class Guards:
    """Of the cells of a sample, from their sums as cells x clusters."""

    totals: Floats
    weights: Floats
    scale: float  # of the values, to tell no variance from rounding

    @cached_property
    def _sizes(self) -> Floats:
        return np.where(self.weights.any(axis=1), self.weights.sum(axis=1), 1)

    @cached_property
    def _means(self) -> Floats:
        return np.asarray(self.totals.sum(axis=1) / self._sizes)

    @cached_property
    def _clusters(self) -> Floats:
        return np.asarray((self.weights > 0).sum(axis=1).clip(1))

    @cached_property
    def _residuals(self) -> Floats:
        return _residuals_of(self.totals, self.weights)

    @cached_property
    def variances(self) -> Floats:
        """The sandwich's, for each cell's estimate."""
        errors = np.linalg.norm(self._residuals, axis=1) / self._sizes
        return np.where(errors > 1e-9 * self.scale, errors**2, 0)

    @cached_property
    def _dominant(self) -> dict[int, Floats]:
        """For each cell that has any, which clusters dominate it."""
        found = {}
        least = _DOMINANT_SHARE * self._sizes
        for cell in np.flatnonzero(self.weights.max(axis=1, initial=0) > least).tolist():
            weights = self.weights[cell]
            large = weights > max(least[cell], _DOMINANT_SIZE * np.median(weights[weights > 0]))
            if large.any():
                found[cell] = large
        return found

    def _for_dominance(self, cells: Sequence[int], signs: Floats) -> tuple[float, float]:
        """The factor on a contrast's variance, and the degrees of freedom behind it."""
        if not (dominated := [cell for cell in cells if cell in self._dominant]):
            return 1, 0
        large = np.any([self._dominant[cell] for cell in dominated], axis=0)
        alike = self.weights[dominated].any(axis=0) & ~large
        totals = self.totals[cells] * ~large
        weights = self.weights[cells] * ~large
        per_unit = signs / self._sizes[cells]
        plain = ((per_unit @ self._residuals[cells]) ** 2).sum()
        if alike.sum() < 2 or not plain:
            return 1, 0
        terms = (per_unit @ _residuals_of(totals, weights)) ** 2
        shares = (np.abs(per_unit) @ self.weights[cells]) ** 2
        variance = terms.sum() + shares[large].sum() * terms[alike].sum() / shares[alike].sum()
        return (variance / plain, alike.sum() - 1) if variance > plain else (1, 0)

    @cached_property
    def _moments(self) -> Floats:
        """For each cell: its clusters, and the sums of their standardised squares and cubes."""
        standard = self._residuals / np.sqrt(np.where(self.weights > 0, self.weights, 1))
        squares = standard * standard
        return np.array([self._clusters, squares.sum(axis=1), (squares * standard).sum(axis=1)])

    def _for_skew(self, cells: Sequence[int], signs: Floats, df: float) -> float:
        """The least variance of a contrast, by the pooled clusters of its cells.

        It counts more as their skewness goes from one to two of its standard errors. A small
        group's mean misleads only in its short tail, which is taken to be a gamma distribution's.
        """
        n, squares, cubes = self._moments[:, cells].sum(axis=1)
        skewness = abs(cubes) * n**0.5 / squares**1.5
        by_chance = 6 * max(n - 2, 1) / ((n + 1) * (n + 3))
        trust = min((skewness**2 / by_chance - 1) / 3, 1)
        if trust <= 0:
            return 0
        sizes = self._sizes[cells]
        own = signs**2 @ self.variances[cells]
        pooled = self.variances[cells] @ sizes**2 / sizes.sum() * (signs**2 @ (1 / sizes))
        clusters = self._clusters[cells]
        lean = skewness * abs(signs**3 @ clusters**-2.0) / (signs**2 @ (1 / clusters)) ** 1.5
        shape = 4 / max(lean, 0.01) ** 2
        short_tail = (shape - special.gammaincinv(shape, _TAIL)) / shape**0.5
        return float(own + trust * (pooled * (short_tail / special.stdtrit(df, _TAIL)) ** 2 - own))

    def widened(
        self, estimate: Estimate, cells: Sequence[int], signs: Floats, *, skewed: bool = True
    ) -> Estimate:
        """An estimate of a contrast of these cells, perhaps adjusted, with a guarded error."""
        own = self.variances[cells]
        if not (plain := signs**2 @ own) or not estimate.se > 0:
            return estimate
        variance = float(plain)
        if not own.all():
            clusters = self._clusters[cells]
            variance += (own * clusters)[own > 0].mean() * (signs**2 / clusters)[own == 0].sum()
        if skewed:
            variance = max(variance, self._for_skew(cells, signs, estimate.df))
        factor, df = self._for_dominance(cells, signs)
        se = estimate.se * max(factor, float(variance / plain)) ** 0.5
        return estimate._replace(se=se, df=max(estimate.df, df))

    def each(self, cells: Sequence[int]) -> Floats:
        """The guarded variance of each of some cells, as it is when set against the others."""
        guarded = self.variances[cells].copy()
        for place, cell in enumerate(cells if guarded.any() else []):
            guarded[place] *= self._for_dominance([cell], np.ones(1))[0]
            others = self._sizes[cells].sum() - self._sizes[cell]
            if self._sizes[cell] < others:
                signs = -self._sizes[cells] / others
                of_others = (
                    signs**2 @ self.variances[cells] - signs[place] ** 2 * self.variances[cell]
                )
                signs[place] = 1
                least = self._for_skew(cells, signs, max(self._clusters[cell] - 1, 1))
                guarded[place] = max(guarded[place], least - of_others)
        return guarded

    @cached_property
    def _clump(self) -> float:
        """How many events come together in a cluster: the design effect, and at least 1."""
        binomial = self._sizes @ (self._means * (1 - self._means))
        if binomial < 1e-9:
            return float(self._sizes.sum() / self._clusters.sum())
        return max(float(self.variances @ self._sizes**2 / binomial), 1)

    def score_slopes(self, cells: Sequence[int], signs: Floats) -> tuple[float, float]:
        """How fast the variance of a contrast of shares grows as it is supposed higher, and lower.

        The supposed change is shared out as the cells' variances are. A cell that is supposed to
        move towards one half counts two more events and non-events (Agresti and Coull, 1998), so
        that one without any event can move at all.
        """
        shares = self._means[cells]
        sizes = self._sizes[cells] / self._clump
        slopes = signs * (1 - 2 * shares) / sizes
        centred = (shares * sizes + 2) / (sizes + 4)

        def growth(way: Floats) -> float:
            moved = np.where(way > 0, centred, shares)
            variances = signs**2 * moved * (1 - moved) / sizes
            return max(float(way @ variances / variances.sum()), 0) if variances.any() else 0

        return growth(slopes), growth(-slopes)


def gap_in_events(totals: Floats, chances: Floats) -> Estimate:
    """The guarded gap between two cells' rates, from their counts as clusters x cells."""
    fit = fit_cells(totals, chances)
    guards = Guards(totals.T, chances.T, fit.scale)
    signs = np.array([1.0, -1.0])
    gap = guards.widened(fit.estimate({0: 1, 1: -1}), [0, 1], signs)
    rise, fall = guards.score_slopes([0, 1], signs)
    return gap._replace(rise=rise, fall=fall)
