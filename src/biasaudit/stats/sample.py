"""The rows that enter an estimate, sorted into cells and clusters."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from biasaudit.stats import crossed
from biasaudit.stats.guards import Guards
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
    crossed: Codes  # rows x further kinds of cluster, perhaps none
    crossed_nouns: list[str]
    events: bool  # whether each total counts events among as many chances as its weight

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
            crossed=self.crossed[keep],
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
        for covariate in (*self.levels.T, *self.numbers.T, *self.crossed.T):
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
        if self.adjusted or self.crossed.size or self.n_clusters[[a, b]].min() < 3:
            return None
        if not self._guards.variances[[a, b]].all():
            return None
        bearing = np.flatnonzero(self._has_rows[a] | self._has_rows[b])
        totals, weights = (sums[[[a], [b]], bearing] for sums in self._cell_sums)
        found = gaps_without_each(totals, weights, np.searchsorted(bearing, clusters))
        if found[:, 1].min() <= 1e-8 * self.fit.scale:
            return None
        # The guards stay as they were for the whole sample.
        whole = self.estimate({a: 1, b: -1})
        plain = self.fit.estimate({a: 1, b: -1})
        found[:, 1:] *= whole.se / plain.se, whole.df / plain.df
        return np.column_stack([found, np.tile(whole[3:], (len(found), 1))])

    def contrast(self, signs: Signs) -> tuple[Estimate, str]:
        """Estimate a signed sum of cells. The text says why a figure is missing, if one is."""
        fewest = min(map(self._cell_of, signs), key=self.n_clusters.__getitem__)
        if self.n_clusters[fewest] == 0:
            return Estimate(np.nan), f"too small: {self._name(fewest)} has no data"
        estimate = self.estimate(signs)
        if math.isnan(estimate.value):
            return estimate, "the covariates cannot be told apart from the group"
        for sample in (self, *self._by_crossed):
            if (cell := sample._with_one_cluster(signs, alone=sample is not self)) is not None:
                has = f"{self._name(cell)} has 1 {sample.cluster_noun}"
                return Estimate(
                    estimate.value
                ), f"too small: {has}, and an interval needs 2 or more"
        if math.isnan(estimate.se):
            exact = estimate._replace(exact_p=self._exact_p(signs, estimate.value))
            return exact, f"no variation from one {self.cluster_noun} to another"
        return estimate, ""

    def _name(self, cell: int) -> str:
        stratum, group = divmod(cell, len(self.groups))
        place = f' in "{self.strata[stratum]}"' if len(self.strata) > 1 else ""
        return f'"{self.groups[group]}"{place}'

    def _with_one_cluster(self, signs: Signs, *, alone: bool) -> int | None:
        """A cell that has one cluster. With `alone`, one that it shares with no other cell."""
        for cell in map(self._cell_of, signs):
            if self.n_clusters[cell] == 1 and not (
                alone and self.present[self.present[:, cell]].sum() > 1
            ):
                return cell
        return None

    def estimate(self, signs: Signs) -> Estimate:
        """A contrast, with the guards against awkward data and over every kind of cluster."""
        found = self._guarded(signs)
        if not self.crossed.size or math.isnan(found.se):
            return found
        residuals, freedom = self._swept
        shared = residuals.fit.estimate(signs).se ** 2 / freedom if freedom > 0 else np.inf
        others = [sample._guarded(signs) for sample in self._by_crossed]
        return crossed.combined([found, *others], np.nan_to_num(shared, posinf=np.inf))

    def _guarded(self, signs: Signs) -> Estimate:
        found = self.fit.estimate(signs)
        if math.isnan(found.value):
            return found
        cells = list(map(self._cell_of, signs))
        weights = np.array(list(signs.values()), dtype=float)
        of_shares = self.events and max(signs) < self.n_cells
        found = self._guards.widened(found, cells, weights, skewed=not of_shares)
        if not of_shares:
            return found
        _, se, df, *_ = found
        if math.isnan(se) and (weights > 0).all() and abs(found.value * (1 - found.value)) < 1e-12:
            se = 1e-12  # a share of none or all still has a score interval
            df = max(self.n_clusters[cells].sum() - 1, 1)
        limits = np.minimum(weights, 0).sum(), np.maximum(weights, 0).sum()
        if not limits[0] - 1e-9 <= found.value <= limits[1] + 1e-9:  # as an adjusted one can be
            limits = -np.inf, np.inf
        slopes = self._guards.score_slopes(cells, weights)
        return Estimate(found.value, se, df, np.nan, *slopes, *limits)

    @cached_property
    def _guards(self) -> Guards:
        return Guards(*self._cell_sums, self.fit.scale)

    def _clustered_by(self, codes: Codes, noun: str = "") -> "Sample":
        """The same estimates, with other clusters."""
        totals, weights = self._weighted()
        own = {field.name: getattr(self, field.name) for field in fields(Sample)}
        return replace(
            Sample(**own),
            cluster=codes,
            cluster_names=np.arange(codes.max(initial=0) + 1),
            cluster_noun=noun,
            weight="row",
            totals=totals,
            weights=weights,
            crossed=self.crossed[:, :0],
        )

    @cached_property
    def _by_crossed(self) -> list["Sample"]:
        return list(map(self._clustered_by, self.crossed.T, self.crossed_nouns))

    @cached_property
    def _swept(self) -> tuple["Sample", float]:
        kinds = [self.cluster, *self.crossed.T]
        joint = self._clustered_by(crossed.joint_codes(*kinds))
        totals, freedom = crossed.swept(joint.totals, joint.weights, self.cell, kinds)
        return replace(joint, totals=totals), freedom

    def joint_test(self, contrasts: Floats) -> tuple[float, float, float]:
        """`Fit.joint_test`, with the guards. Of several kinds of cluster, the least sure counts."""
        used = np.flatnonzero(np.abs(contrasts[:, : self.n_cells]).max(axis=0) > 1e-12).tolist()
        guarded = self._guards.variances.copy()
        guarded[used] = self._guards.each(used)
        tests = [self.fit.joint_test(contrasts, self._guards.variances, guarded)]
        tests += [sample.joint_test(contrasts) for sample in self._by_crossed]
        return max(tests, key=lambda test: np.nan_to_num(test[2], nan=2))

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

        Only one assignment of the groups is as extreme, in each direction. A cluster with both
        groups has two ways, and the others are shared out between the groups.
        """
        sides = [[cell for cell in signs if signs[cell] * side > 0] for side in (1, -1)]
        two_groups = all(len({cell % len(self.groups) for cell in cells}) == 1 for cells in sides)
        if self.adjusted or not two_groups or abs(gap) <= 1e-9 * self.fit.scale:
            return np.nan
        in_a, in_b = (self.present[:, cells].any(axis=1) for cells in sides)
        assignments = special.comb((in_a ^ in_b).sum(), (in_a & ~in_b).sum())
        p = float(2 * 0.5 ** (in_a & in_b).sum() / assignments)
        return p if p < _EXACT_LEVEL else np.nan

    def level(self, signs: Signs) -> float:
        """The value of a contrast, without its uncertainty."""
        if self.adjusted or not all(self.n_clusters[cell] for cell in signs):
            return float(self.contrast(signs)[0].value)
        return float(sum(self.fit.coefficients[cell] * weight for cell, weight in signs.items()))

    def ratio(self, a: Signs, b: Signs, confidence: float) -> tuple[float, float, float]:
        """One level over another, with an interval by the delta method on the logarithm.

        It means nothing for values that can be negative, and is then missing.
        """
        if not self._never_negative:
            return np.nan, np.nan, np.nan
        top = self.level(a)
        bottom = self.level(b)
        if not (top >= 0 and bottom > 0):
            return np.nan, np.nan, np.nan
        if top == 0:
            return 0.0, np.nan, np.nan
        slopes = {c: w / top for c, w in a.items()} | {c: -w / bottom for c, w in b.items()}
        linear, _ = self.contrast(slopes)
        logarithm = Estimate(math.log(top / bottom), linear.se, linear.df)
        with np.errstate(over="ignore"):
            low, high = np.exp(logarithm.interval(confidence))
        return top / bottom, low, high

    def level_with_interval(self, signs: Signs) -> tuple[Estimate, str]:
        """A level, whose interval keeps to the range that the values have by their nature."""
        level, reason = self.contrast(signs)
        if self._are_shares and 0 <= level.value <= 1:
            level = level._replace(least=0, most=1)
        return level, reason

    @cached_property
    def _are_shares(self) -> bool:
        return self._never_negative and bool((self.totals <= self.weights).all())

    @cached_property
    def _never_negative(self) -> bool:
        return bool((self.totals >= 0).all())


def _indicators(codes: Codes, n: int) -> sparse.csr_array:
    rows = np.arange(len(codes))
    return sparse.csr_array((np.ones(len(codes)), (rows, codes)), shape=(len(codes), n))
