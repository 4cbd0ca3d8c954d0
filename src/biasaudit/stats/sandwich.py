"""Least squares with cluster-robust errors that stay honest in small samples.

Every estimate in the library is a contrast of weighted least squares coefficients. A group's
mean, share or pooled rate is the coefficient of its indicator; an adjusted one has covariates
beside the indicators. The variance is the bias-reduced sandwich CR2, and the reference
distribution has Satterthwaite degrees of freedom.

With the weighted design made orthonormal, let ``B_c`` be cluster c's share of the Gram matrix
(its leverage), ``s_c`` its score and ``l`` the contrast. Then::

    a_c = (I - B_c)^(-1/2) l
    variance = sum_c (a_c' s_c)^2
    df = tr(M)^2 / tr(M^2),   M_cd = [c = d] a_c' B_c a_c - (B_c a_c)' (B_d a_d)

Clusters must be independent of each other. Rows within one may depend on each other in any way,
and may belong to different groups.

References
----------
Bell and McCaffrey (2002), Survey Methodology 28(2), for CR2 and its degrees of freedom.
Tipton and Pustejovsky (2015), Journal of Educational and Behavioral Statistics 40(6), for the
test of several contrasts. The tests hold both equal to R's clubSandwich.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Signs = Mapping[int, float]  # a contrast: the weight of each coefficient that it uses

_TINY = 1e-10


class Estimate(NamedTuple):
    """A number with its uncertainty. Its fields may also be arrays, for many at once."""

    value: Any
    se: Any = np.nan
    df: Any = np.nan
    exact_p: Any = np.nan  # of a permutation test, where there is no standard error
    rise: Any = 0.0  # what the variance gains for each unit that the truth is supposed higher
    fall: Any = 0.0  # and lower
    least: Any = -np.inf  # of the values that the truth can have
    most: Any = np.inf

    def p_above(self, supposed: Any) -> Any:
        """The one-sided p-value against a true value of no more than this."""
        excess = self.value - supposed
        variance = self.se**2 + np.maximum(self.fall * excess, -self.rise * excess)
        return special.stdtr(self.df, -excess / np.sqrt(variance))

    def interval(self, confidence: float) -> tuple[Any, Any]:
        """The values that a two-sided test does not reject, so that the two always agree."""
        t = special.stdtrit(self.df, (1 + confidence) / 2)

        def half(slope: Any) -> Any:
            lean = t * slope / 2
            return t * (lean + np.hypot(lean, self.se))

        low = np.maximum(self.value - half(self.fall), self.least)
        return low, np.minimum(self.value + half(self.rise), self.most)

    @property
    def p(self) -> Any:
        """The two-sided p-value against zero."""
        return self.p_beyond(0)

    def p_beyond(self, margin: float) -> Any:
        """The two-sided p-value against a size of no more than the margin."""
        p = 2 * np.minimum(self.p_above(margin), self.negated.p_above(margin))
        # Clusters that all agree on a gap beyond the margin still do once it is taken off.
        exact = np.where((np.abs(self.value) > margin) | (margin == 0), self.exact_p, np.nan)
        return np.where(np.isnan(self.se), exact, np.minimum(p, 1))[()]

    @property
    def negated(self) -> "Estimate":
        return self._replace(
            value=-self.value, rise=self.fall, fall=self.rise, least=-self.most, most=-self.least
        )

    def reach(self, confidence: float) -> float:
        """The largest size that the interval allows. Without an interval, any size is allowed."""
        largest = float(np.abs(self.interval(confidence)).max())
        return math.inf if math.isnan(largest) else largest


def stacked(estimates: "Sequence[Estimate] | Floats") -> Estimate:
    """Many estimates as one whose fields are arrays."""
    return Estimate(*np.array(estimates, dtype=float).reshape(-1, len(Estimate._fields)).T)


@dataclass(frozen=True)
class Fit:
    """A fitted model. Its first coefficients are those of the cells."""

    coefficients: Floats
    whitener: Floats  # coefficients x directions: makes the weighted design orthonormal
    leverage: Floats  # a row for each cluster: the eigenvalues of B_c, perhaps without its zeros
    rotation: Floats | None  # their eigenvectors, as columns; None where every B_c is diagonal
    scores: Floats  # a row for each cluster: s_c along those eigenvectors
    identified: Floats  # projects a contrast on what the design can tell apart
    scale: float  # of the values, to tell no variance from rounding

    def in_terms_of(self, change: Floats) -> "Fit":
        """The same fit, with the coefficients ``change @ coefficients``."""
        return replace(
            self,
            coefficients=change @ self.coefficients,
            whitener=change @ self.whitener,
            identified=change @ self.identified @ np.linalg.inv(change),
        )

    def _pad(self, contrasts: Floats) -> Floats:
        padded = np.zeros((len(contrasts), len(self.coefficients)))
        padded[:, : contrasts.shape[1]] = contrasts
        return padded

    def _by_cluster(self, directions: Floats) -> tuple[Floats, float]:
        """Each cluster's influence on orthonormal contrasts, and their degrees of freedom."""
        if self.rotation is None:
            used = directions.any(axis=0)
            leverage = self.leverage[:, used]
            scores = self.scores[:, used]
            rotated = directions[None, :, used]
        else:
            leverage = self.leverage
            scores = self.scores
            rotated = directions @ self.rotation
        a = rotated * _inflation(leverage)[:, None, :]
        influence = np.einsum("cqp,cp->cq", a, scores)

        ba = a * leverage[:, None, :]
        own = np.einsum("csp,ctp->cst", a, ba)
        if self.rotation is not None:
            ba = ba @ self.rotation.transpose(0, 2, 1)
        n, q, p = ba.shape
        shared = np.einsum("csp,ctp->cst", ba, ba)
        # Sum over all pairs of clusters through one Gram matrix, then put the diagonal right.
        flat = ba.reshape(n, q * p)
        gram = (flat.T @ flat).reshape(q, p, q, p)
        spread = (gram**2).sum() + np.einsum("sitj,tisj->", gram, gram)
        for sign, block in ((1, own - shared), (-1, shared)):
            spread += sign * ((np.einsum("css->c", block) ** 2).sum() + (block**2).sum())
        return influence, float(q * (q + 1) / spread) if spread > 0 else np.nan

    def _vector(self, signs: Signs) -> Floats:
        vector = np.zeros((1, len(self.coefficients)))
        vector[0, list(signs)] = list(signs.values())
        return vector

    def estimate(self, signs: Signs) -> Estimate:
        """Estimate a contrast. What the data cannot give is NaN."""
        found = self._of_cells(signs) if self.rotation is None else self._of_regression(signs)
        return found if found.se > _TINY * self.scale else Estimate(found.value)

    def _of_regression(self, signs: Signs) -> Estimate:
        full = self._vector(signs)
        if np.abs(full @ self.identified - full).max() > 1e-6 * np.abs(full).max():
            return Estimate(np.nan)
        direction = full @ self.whitener
        length = np.linalg.norm(direction)
        influence, df = self._by_cluster(direction / length)
        value = float((full @ self.coefficients)[0])
        return Estimate(value, float(length * np.linalg.norm(influence)), df)

    @cached_property
    def _cell_influences(self) -> Floats:
        """Cells x clusters."""
        influence = self.scores * _inflation(self.leverage) * self.whitener.diagonal()
        return np.ascontiguousarray(influence.T)

    @cached_property
    def _cell_moments(self) -> tuple[Floats, Floats]:
        """The cells' covariance, and the matrix T for which tr(M^2) = x' T x, with x = l^2.

        Where every B_c is diagonal these two give any contrast, without a pass over the clusters.
        """
        inflation = _inflation(self.leverage)
        influence = self._cell_influences
        inflated = self.leverage * inflation
        own = self.leverage * (inflation > 0)
        shared = inflated**2
        trace = (inflated.T @ inflated) ** 2 + own.T @ own - shared.T @ shared
        return influence @ influence.T, trace

    def _of_cells(self, signs: Signs) -> Estimate:
        cells = np.array(list(signs))
        weights = np.array(list(signs.values()), dtype=float)
        if not self.identified[cells, cells].all():
            return Estimate(np.nan)
        covariance, spread = (moments[cells[:, None], cells] for moments in self._cell_moments)
        value = float(weights @ self.coefficients[cells])
        variance = weights @ covariance @ weights
        if variance <= 1e-13 * (weights**2 @ covariance.diagonal()):  # only rounding is left
            return Estimate(value)
        squares = (weights * self.whitener[cells, cells]) ** 2
        trace = float(squares @ spread @ squares)
        df = float(squares.sum()) ** 2 / trace if trace > 0 else np.nan
        return Estimate(value, math.sqrt(variance), df)

    def influence(self, signs: Signs) -> Floats:
        """Each cluster's term in the standard error of a contrast."""
        if self.rotation is None:
            return np.asarray(np.array(list(signs.values())) @ self._cell_influences[list(signs)])
        rotated = (self._vector(signs) @ self.whitener)[0] @ self.rotation
        return np.asarray((rotated * _inflation(self.leverage) * self.scores).sum(axis=1))

    def joint_test(
        self, contrasts: Floats, plain: Floats, guarded: Floats
    ) -> tuple[float, float, float]:
        """Test that all contrasts are zero: F, its denominator's degrees of freedom, and p.

        With Wald statistic Q on q contrasts, F = Q (h - q + 1) / (h q) has q and h - q + 1
        degrees of freedom, where h matches the variance of the sandwich to a Wishart's. The
        sandwich is widened as the cells' variances are from `plain` to `guarded`.
        """
        full = self._pad(contrasts)
        q = len(contrasts)
        if np.abs(full @ self.identified - full).max() > 1e-6:
            return np.nan, np.nan, np.nan
        basis, triangle = np.linalg.qr((full @ self.whitener).T)
        values = np.linalg.solve(triangle.T, full @ self.coefficients)
        influence, h = self._by_cluster(basis.T)
        covariance = influence.T @ influence
        of_cells = np.linalg.solve(triangle.T, full)[:, : len(plain)]
        if unpaired := (of_cells**2 @ plain).sum():
            covariance += (
                covariance.trace() / unpaired * (of_cells * (guarded - plain)) @ of_cells.T
            )
        floor = (_TINY * self.scale / np.linalg.norm(self.whitener)) ** 2
        spectrum = np.linalg.eigvalsh(covariance)
        if not h > q - 1 or spectrum[0] <= max(floor, _TINY * spectrum[-1]):
            return np.nan, np.nan, np.nan
        f = float(values @ np.linalg.solve(covariance, values)) * (h - q + 1) / (h * q)
        return f, h - q + 1, float(special.fdtrc(q, h - q + 1, f))


def _inflation(leverage: Floats) -> Floats:
    """CR2's factor (1 - h)^(-1/2), or 0 where a cluster alone decides a direction."""
    free = 1 - leverage
    return np.where(free > _TINY, np.maximum(free, _TINY) ** -0.5, 0)


def fit_cells(totals: Floats, weights: Floats) -> Fit:
    """Fit each cell's ratio of sums, from clusters x cells sums. An empty cell is unidentified."""
    size = weights.sum(axis=0)
    inverse = np.divide(1, size, out=np.zeros_like(size), where=size > 0)
    coefficients = totals.sum(axis=0) * inverse
    return Fit(
        coefficients,
        whitener=np.diag(np.sqrt(inverse)),
        leverage=weights * inverse,
        rotation=None,
        scores=(totals - weights * coefficients) * np.sqrt(inverse),
        identified=np.diag((size > 0).astype(float)),
        scale=float((np.abs(totals).sum(axis=0) * inverse).max(initial=0)),
    )


def gaps_without_each(totals: Floats, weights: Floats, left_out: Codes) -> Floats:
    """The gap between two cells, its standard error and its df, without each of some clusters.

    The sums are cells x clusters, and each cell must keep two clusters. This is `fit_cells` and
    `Fit.estimate` for all the refits at once, as cells x refits x clusters.
    """
    kept = np.arange(totals.shape[1]) != left_out[:, None]
    totals = totals[:, None] * kept
    weights = weights[:, None] * kept
    size = weights.sum(axis=2, keepdims=True)
    means = totals.sum(axis=2, keepdims=True) / size
    leverage = weights / size
    inflation = _inflation(leverage)
    influence = (totals - weights * means) * inflation / size
    inflated = leverage * inflation / np.sqrt(size)
    gram = np.einsum("arc,brc->abr", inflated, inflated)
    own = (leverage / size).sum(axis=0)
    shared = (inflated**2).sum(axis=0)
    trace = (gram**2).sum(axis=(0, 1)) + (own**2 - shared**2).sum(axis=1)
    se = np.sqrt(((influence[0] - influence[1]) ** 2).sum(axis=1))
    return np.column_stack([means[0] - means[1], se, (1 / size).sum(axis=0)[:, 0] ** 2 / trace])


def fit_regression(
    design: sparse.csr_array, totals: Floats, weights: Floats, clusters: Codes, n_clusters: int
) -> Fit:
    """Regress totals / weights on the design, with those weights."""
    weighted = sparse.diags_array(np.sqrt(weights)) @ design
    eigenvalues, vectors = np.linalg.eigh((weighted.T @ weighted).toarray())
    kept = eigenvalues > _TINY * eigenvalues[-1]
    whitener = vectors[:, kept] / np.sqrt(eigenvalues[kept])
    coefficients = whitener @ (whitener.T @ (design.T @ totals))
    residuals = totals - weights * (design @ coefficients)

    shape = n_clusters, len(clusters)
    by_cluster = sparse.csr_array((residuals, (clusters, np.arange(len(clusters)))), shape=shape)
    leverage, rotation = _leverages(weighted @ whitener, clusters, n_clusters)
    return Fit(
        coefficients,
        whitener,
        leverage,
        rotation,
        scores=np.einsum("cp,cpr->cr", by_cluster @ design @ whitener, rotation),
        identified=vectors[:, kept] @ vectors[:, kept].T,
        scale=float(np.abs(totals).sum() / weights.sum()),
    )


def _leverages(rows: Floats, clusters: Codes, n_clusters: int) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of each B_c, from the SVD of the cluster's own rows.

    A cluster of r rows has r of them at most, so the work is linear in the design's width.
    """
    sizes = np.bincount(clusters, minlength=n_clusters)
    order = np.argsort(clusters, kind="stable")
    starts = np.cumsum(sizes) - sizes
    rank = min(sizes.max(), rows.shape[1])
    leverage = np.zeros((n_clusters, rank))
    rotation = np.zeros((n_clusters, rows.shape[1], rank))
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        blocks = rows[order[starts[alike, None] + np.arange(size)]]
        _, singular, vectors = np.linalg.svd(blocks, full_matrices=False)
        leverage[alike, : singular.shape[1]] = singular**2
        rotation[alike, :, : singular.shape[1]] = vectors.transpose(0, 2, 1)
    return leverage, rotation
