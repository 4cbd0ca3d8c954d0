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

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

_TINY = 1e-10


class Estimate(NamedTuple):
    value: float
    se: float = np.nan
    df: float = np.nan

    def interval(self, confidence: float) -> tuple[float, float]:
        half = float(special.stdtrit(self.df, (1 + confidence) / 2)) * self.se
        return self.value - half, self.value + half

    @property
    def p(self) -> float:
        """The two-sided p-value against zero."""
        return float(2 * special.stdtr(self.df, -abs(self.value) / self.se))


@dataclass(frozen=True)
class Fit:
    """A fitted model. Its first coefficients are those of the cells."""

    coefficients: Floats
    whitener: Floats  # coefficients x directions: makes the weighted design orthonormal
    leverage: Floats  # clusters x directions: the eigenvalues of each B_c
    rotation: Floats | None  # their eigenvectors; None where every B_c is diagonal
    scores: Floats  # clusters x directions, rotated likewise
    identified: Floats  # projects a contrast on what the design can tell apart
    scale: float  # of the values, to tell no variance from rounding

    def _pad(self, contrasts: Floats) -> Floats:
        padded = np.zeros((len(contrasts), len(self.coefficients)))
        padded[:, : contrasts.shape[1]] = contrasts
        return padded

    def _by_cluster(self, directions: Floats) -> tuple[Floats, float]:
        """Each cluster's influence on orthonormal contrasts, and their degrees of freedom."""
        if self.rotation is None:
            used = directions.any(axis=0)
            leverage, scores = self.leverage[:, used], self.scores[:, used]
            rotated = directions[None, :, used]
        else:
            leverage, scores = self.leverage, self.scores
            rotated = directions @ self.rotation
        free = 1 - leverage
        a = rotated * np.where(free > _TINY, np.maximum(free, _TINY) ** -0.5, 0)[:, None, :]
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

    def estimate(self, contrast: Floats) -> Estimate:
        """Estimate a contrast of the cells. What the data cannot give is NaN."""
        full = self._pad(contrast[None])
        if np.abs(full @ self.identified - full).max() > 1e-6:
            return Estimate(np.nan)
        value = float((full @ self.coefficients)[0])
        direction = full @ self.whitener
        length = np.linalg.norm(direction)
        influence, df = self._by_cluster(direction / length)
        se = float(length * np.linalg.norm(influence))
        return Estimate(value, se, df) if se > _TINY * self.scale else Estimate(value)

    def influence(self, contrast: Floats) -> Floats:
        """Each cluster's term in the standard error of a contrast."""
        return self._by_cluster(self._pad(contrast[None]) @ self.whitener)[0][:, 0]

    def joint_test(self, contrasts: Floats) -> tuple[float, float, float]:
        """Test that all contrasts are zero: F, its denominator's degrees of freedom, and p.

        With Wald statistic Q on q contrasts, F = Q (h - q + 1) / (h q) has q and h - q + 1
        degrees of freedom, where h matches the variance of the sandwich to a Wishart's.
        """
        full, q = self._pad(contrasts), len(contrasts)
        if np.abs(full @ self.identified - full).max() > 1e-6:
            return np.nan, np.nan, np.nan
        basis, triangle = np.linalg.qr((full @ self.whitener).T)
        values = np.linalg.solve(triangle.T, full @ self.coefficients)
        influence, h = self._by_cluster(basis.T)
        covariance = influence.T @ influence
        floor = (_TINY * self.scale / np.linalg.norm(self.whitener)) ** 2
        spectrum = np.linalg.eigvalsh(covariance)
        if not h > q - 1 or spectrum[0] <= max(floor, _TINY * spectrum[-1]):
            return np.nan, np.nan, np.nan
        f = float(values @ np.linalg.solve(covariance, values)) * (h - q + 1) / (h * q)
        return f, h - q + 1, float(special.fdtrc(q, h - q + 1, f))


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


def fit_regression(design: Floats, totals: Floats, weights: Floats, clusters: Codes) -> Fit:
    """Regress totals / weights on the design, with those weights."""
    eigenvalues, vectors = np.linalg.eigh(design.T @ (design * weights[:, None]))
    kept = eigenvalues > _TINY * eigenvalues[-1]
    whitener = vectors[:, kept] / np.sqrt(eigenvalues[kept])
    white = design @ whitener
    coefficients = whitener @ (white.T @ totals)
    residuals = totals - weights * (design @ coefficients)

    member = sparse.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
    blocks = np.stack([member @ (white * (weights * c)[:, None]) for c in white.T], axis=1)
    leverage, rotation = np.linalg.eigh(blocks)
    scores = np.einsum("cp,cpr->cr", member @ (white * residuals[:, None]), rotation)
    return Fit(
        coefficients,
        whitener,
        leverage,
        rotation,
        scores,
        identified=vectors[:, kept] @ vectors[:, kept].T,
        scale=float(np.abs(totals).sum() / weights.sum()),
    )
