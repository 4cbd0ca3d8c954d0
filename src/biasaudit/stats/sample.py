"""The rows that enter an estimate, sorted into cells and clusters."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from biasaudit.stats.sandwich import (
    Codes,
    Estimate,
    Fit,
    Floats,
    Signs,
    fit_cells,
    fit_regression,
    gaps_without_each,
)

Weight = Literal["row", "cluster"]
REST = "rest"
_EXACT_LEVEL = 0.05  # an exact test that cannot go below this is not worth a place in a family


@dataclass(frozen=True)
class Sample:
    """Rows sorted into cells. A cell is one group within one stratum, such as a system."""

    groups: list[Any]
    strata: list[Any]
    cluster_names: NDArray[Any]
    cluster_noun: str
    weight: Weight
    group: Codes
    stratum: Codes
    cluster: Codes
    totals: Floats
    weights: Floats
    numbers: Floats  # rows x numeric covariates, perhaps none
    levels: Codes  # rows x categorical covariates, perhaps none

    @property
    def adjusted(self) -> bool:
        return bool(self.numbers.size or self.levels.size)

    def _where(self, keep: NDArray[Any]) -> Self:
        return replace(
            self,
            group=self.group[keep],
            stratum=self.stratum[keep],
            cluster=self.cluster[keep],
            totals=self.totals[keep],
            weights=self.weights[keep],
            numbers=self.numbers[keep],
            levels=self.levels[keep],
        )

    def within(self, *strata: int) -> Self:
        """The sample with only these strata, in this order."""
        if list(strata) == list(range(len(self.strata))):
            return self
        position = np.full(len(self.strata), -1)
        position[list(strata)] = range(len(strata))
        renamed = replace(
            self, strata=[self.strata[s] for s in strata], stratum=position[self.stratum]
        )
        return renamed._where(renamed.stratum >= 0)

    def without(self, cluster: int) -> Self:
        """The sample without one cluster."""
        return self._where(self.cluster != cluster)

    def versus_rest(self, group: int) -> Self:
        """The sample with two groups: this one, and all the others together."""
        others = (self.group != group).astype(np.intp)
        name = "all others" if REST in self.groups else REST
        return replace(self, groups=[self.groups[group], name], group=others)

    @cached_property
    def against_the_rest(self) -> list[Self]:
        compact = self.compact()
        return [compact.versus_rest(group) for group in range(len(self.groups))]

    def compact(self) -> Self:
        """The same estimates from one row for each cluster, cell and set of covariates."""
        key = self.cluster * self.n_cells + self.cell
        for covariate in (*self.levels.T, *self.numbers.T):
            distinct, codes = np.unique(covariate, return_inverse=True)
            key = np.unique(key, return_inverse=True)[1] * len(distinct) + codes
        _, first, merged = np.unique(key, return_index=True, return_inverse=True)
        return replace(
            self._where(first),
            totals=np.bincount(merged, self.totals).astype(float),
            weights=np.bincount(merged, self.weights).astype(float),
        )

    @property
    def n_cells(self) -> int:
        return len(self.strata) * len(self.groups)

    @cached_property
    def cell(self) -> Codes:
        return self.stratum * len(self.groups) + self.group

    def sum(self, values: Floats | None = None) -> Floats:
        """Add up values, or count rows, as clusters x cells."""
        shape = len(self.cluster_names), self.n_cells
        sums = np.bincount(self.cluster * shape[1] + self.cell, values, shape[0] * shape[1])
        return sums.reshape(shape).astype(float, copy=False)

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        """Clusters x cells: whether the cluster gives the cell some weight."""
        return self.sum(self.weights) > 0

    @cached_property
    def n_clusters(self) -> NDArray[np.int_]:
        """How many clusters give each cell some weight."""
        return np.asarray(self.present.sum(axis=0))

    def _weighted(self) -> tuple[Floats, Floats]:
        """Each row's total and weight, scaled where every cluster is to count the same."""
        if self.weight == "row":
            return self.totals, self.weights
        size = self.sum(self.weights)[self.cluster, self.cell]
        share = np.divide(1, size, out=np.zeros_like(size), where=size > 0)
        return self.totals * share, self.weights * share

    @cached_property
    def fit(self) -> Fit:
        if not self.adjusted or not self.weights.any():
            totals, weights = self._weighted()
            return fit_cells(self.sum(totals), self.sum(weights))
        rows = Sample.compact(self)
        totals, weights = rows._weighted()
        covariates = rows._covariates()
        cells = _indicators(rows.cell, self.n_cells)
        slopes = [
            sparse.diags_array((rows.stratum == s).astype(float)) @ covariates
            for s in range(len(self.strata))
        ]
        design = sparse.csr_array(sparse.hstack([cells, *slopes]))
        fit = fit_regression(design, totals, weights, rows.cluster, len(self.cluster_names))
        # A cell's coefficient becomes its estimate at the average covariates.
        average = weights @ covariates / weights.sum()
        stratum_of_cell = np.eye(len(self.strata)).repeat(len(self.groups), axis=0)
        change = np.eye(design.shape[1])
        change[: self.n_cells, self.n_cells :] = np.kron(stratum_of_cell, average)
        return fit.in_terms_of(change)

    def _covariates(self) -> sparse.csr_array:
        """The numbers, standardised, and an indicator for each label but one."""
        parts = [sparse.csr_array((self.numbers - self.numbers.mean(axis=0)) / self._spreads)]
        for codes in self.levels.T:
            distinct, codes = np.unique(codes, return_inverse=True)
            parts.append(_indicators(codes, len(distinct))[:, 1:])
        return sparse.csr_array(sparse.hstack(parts))

    @property
    def _spreads(self) -> Floats:
        ranges = np.ptp(self.numbers, axis=0)
        return np.where(ranges > 0, ranges, 1)

    def slope(self, strata: Signs) -> Signs:
        """The contrast for a weighted sum of the strata's slopes on the first numeric covariate."""
        width = self._slopes_per_stratum
        return {self.n_cells + s * width: w / self._spreads[0] for s, w in strata.items()}

    def influence(self, signs: Signs) -> Floats:
        """Each cluster's term in the standard error of a contrast."""
        return self.fit.influence(signs)

    def most_influential(self, signs: Signs) -> Codes:
        """The clusters that bear on a contrast, led by those that move it most."""
        moved = np.abs(self.influence(signs))
        cells = self._has_rows if self.adjusted else self._has_rows[list(signs)]
        bearing = np.flatnonzero(cells.any(axis=0))
        return bearing[np.argsort(-moved[bearing], kind="stable")]

    @cached_property
    def _has_rows(self) -> NDArray[np.bool_]:
        """Cells x clusters."""
        return np.ascontiguousarray(self.sum().T > 0)

    @cached_property
    def _cell_sums(self) -> tuple[Floats, Floats]:
        totals, weights = (np.ascontiguousarray(self.sum(rows).T) for rows in self._weighted())
        return totals, weights

    def gaps_without(self, a: int, b: int, clusters: Codes) -> Floats | None:
        """A row of `Estimate`'s fields for each cluster left out; or None if that needs refits."""
        if self.adjusted or self.n_clusters[[a, b]].min() < 3:
            return None
        if not self._cluster_variances[[a, b]].all():
            return None
        bearing = np.flatnonzero(self._has_rows[a] | self._has_rows[b])
        totals, weights = (sums[[[a], [b]], bearing] for sums in self._cell_sums)
        found = gaps_without_each(totals, weights, np.searchsorted(bearing, clusters))
        varies = found[:, 1].min() > 1e-8 * self.fit.scale
        return np.column_stack([found, np.full(len(found), np.nan)]) if varies else None

    def contrast(self, signs: Signs) -> tuple[Estimate, str]:
        """Estimate a signed sum of cells. The text says why a figure is missing, if one is."""
        fewest = min(map(self._cell_of, signs), key=self.n_clusters.__getitem__)
        name = f'"{self.groups[fewest % len(self.groups)]}"'
        if len(self.strata) > 1:
            name += f' in "{self.strata[fewest // len(self.groups)]}"'
        if self.n_clusters[fewest] == 0:
            return Estimate(np.nan), f"too small: {name} has no data"
        estimate = self.fit.estimate(signs)
        if math.isnan(estimate.value):
            return estimate, "the covariates cannot be told apart from the group"
        if self.n_clusters[fewest] == 1:
            reason = f"too small: {name} has 1 {self.cluster_noun}, and an interval needs 2 or more"
            return Estimate(estimate.value), reason
        if math.isnan(estimate.se):
            exact = estimate._replace(exact_p=self._exact_p(signs, estimate.value))
            return exact, f"no variation from one {self.cluster_noun} to another"
        if borrowed := self._borrowed_variance(signs):
            estimate = estimate._replace(se=math.sqrt(estimate.se**2 + borrowed))
        return estimate, ""

    def _borrowed_variance(self, signs: Signs) -> float:
        """What the cells without variation would add, if they varied as the others do.

        Twenty clusters without a rare event do not show that the group never has it.
        """
        if self.adjusted or self._cluster_variances.all():
            return 0.0
        variances = self._cluster_variances[list(signs)]
        if not variances.any():
            return 0.0
        shares = np.square(list(signs.values())) / self.n_clusters[list(signs)]
        return float(variances[variances > 0].mean() * shares[variances == 0].sum())

    @cached_property
    def _cluster_variances(self) -> Floats:
        """For each cell, the variance of its estimate times its number of clusters."""
        totals, weights = self._cell_sums
        sizes = np.where(weights.any(axis=1), weights.sum(axis=1), 1)[:, None]
        residuals = (totals - weights * totals.sum(axis=1, keepdims=True) / sizes) / sizes
        errors = np.linalg.norm(residuals, axis=1)
        return np.where(errors > 1e-9 * self.fit.scale, errors**2 * self.n_clusters, 0)

    def cell_at(self, stratum: int, group: int) -> int:
        return stratum * len(self.groups) + group

    def _cell_of(self, coefficient: int) -> int:
        """A slope stands for the first cell of its stratum."""
        if coefficient < self.n_cells:
            return coefficient
        return (coefficient - self.n_cells) // self._slopes_per_stratum * len(self.groups)

    @property
    def _slopes_per_stratum(self) -> int:
        return (len(self.fit.coefficients) - self.n_cells) // len(self.strata)

    def _exact_p(self, signs: Signs, gap: float) -> float:
        """The permutation test of a gap on which all clusters agree.

        Only one dealing of the groups is as extreme, in each direction. A cluster with both groups
        can be dealt in two ways, and the others are shared out between the groups.
        """
        sides = [[cell for cell in signs if signs[cell] * side > 0] for side in (1, -1)]
        two_groups = all(len({cell % len(self.groups) for cell in cells}) == 1 for cells in sides)
        if self.adjusted or not two_groups or abs(gap) <= 1e-9 * self.fit.scale:
            return np.nan
        in_a, in_b = (self.present[:, cells].any(axis=1) for cells in sides)
        dealings = special.comb((in_a ^ in_b).sum(), (in_a & ~in_b).sum())
        p = float(2 * 0.5 ** (in_a & in_b).sum() / dealings)
        return p if p < _EXACT_LEVEL else np.nan

    def level(self, signs: Signs) -> float:
        """The value of a contrast, without its uncertainty."""
        if self.adjusted or not all(self.n_clusters[cell] for cell in signs):
            return self.contrast(signs)[0].value
        return float(sum(self.fit.coefficients[cell] * weight for cell, weight in signs.items()))

    def ratio(self, a: Signs, b: Signs, confidence: float) -> tuple[float, float, float]:
        """One level over another, with an interval by the delta method on the logarithm.

        It means nothing for values that can be negative, and is then missing.
        """
        if not self._never_negative:
            return np.nan, np.nan, np.nan
        top, bottom = self.level(a), self.level(b)
        if not (top >= 0 and bottom > 0):
            return np.nan, np.nan, np.nan
        if top == 0:
            return 0.0, np.nan, np.nan
        slopes = {c: w / top for c, w in a.items()} | {c: -w / bottom for c, w in b.items()}
        logarithm = self.contrast(slopes)[0]._replace(value=math.log(top / bottom))
        with np.errstate(over="ignore"):
            low, high = np.exp(logarithm.interval(confidence))
        return top / bottom, low, high

    @cached_property
    def _never_negative(self) -> bool:
        return bool((self.totals >= 0).all())


def _indicators(codes: Codes, n: int) -> sparse.csr_array:
    rows = np.arange(len(codes))
    return sparse.csr_array((np.ones(len(codes)), (rows, codes)), shape=(len(codes), n))
