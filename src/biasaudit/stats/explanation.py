"""How much of a gap each covariate accounts for.

The raw gap minus the adjusted one is exactly the sum, over the covariates, of each one's slope
times the groups' difference in it. The parts do not depend on the covariates' order (Gelbach, 2016,
Journal of Labor Economics 34(2)). Their errors come from the jackknife over clusters, so they allow
for the uncertainty of the differences as well as of the slopes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from biasaudit.stats.sandwich import Codes, Estimate, Floats

TOGETHER = "all together"
_MOST_DELETIONS = 200  # beyond this many clusters, the jackknife deletes several at a time


@dataclass(frozen=True)
class Explanation:
    """Rows that have every covariate. The gap is that of group 0 minus group 1."""

    totals: Floats
    weights: Floats
    group: Codes
    clusters: pd.DataFrame  # a column for each way in which rows depend on each other
    covariates: pd.DataFrame  # numbers, or labels as text
    confidence: float = 0.95

    @cached_property
    def _terms(self) -> pd.DataFrame:
        """A column for each number, and for each label but the first, by covariate and label."""
        terms = {
            name: column.to_frame("")
            if pd.api.types.is_numeric_dtype(column)
            else pd.get_dummies(column).iloc[:, 1:]
            for name, column in self.covariates.items()
        }
        return pd.concat(terms, axis=1).astype(float)

    @cached_property
    def _spreads(self) -> Floats:
        return np.asarray(self._terms.std(ddof=0).where(self._terms.nunique() > 1, np.inf))

    def _refits(self, cluster: Codes) -> Floats:
        """A row for all the data, then one without each cluster: the gap, the slopes, the parts."""
        x = np.asarray(self._terms - self._terms.mean()) / self._spreads
        weighted = np.column_stack([x * self.weights[:, None], self.totals])
        n_clusters = cluster.max() + 1
        cells = np.zeros((n_clusters, self.group.max() + 1, weighted.shape[1] + 1))
        np.add.at(cells, (cluster, self.group), np.column_stack([weighted, self.weights]))
        sums, sizes = np.split(_without_each(cells), [-1], axis=2)
        products = [x[cluster == c].T @ weighted[cluster == c] for c in range(n_clusters)]
        means = sums / np.where(sizes > 1e-9, sizes, np.inf)
        within = _without_each(np.array(products)) - sums[..., :-1].mT @ means
        slopes = (np.linalg.pinv(within[..., :-1], 1e-10, hermitian=True) @ within[..., -1:])[
            ..., 0
        ]
        differences = means[:, 0] - means[:, 1]
        parts = slopes * differences[:, :-1]
        return np.column_stack([differences[:, -1], slopes, parts])

    @cached_property
    def _jackknife(self) -> tuple[Floats, Floats, float]:
        """The estimates, rows whose products sum to their covariance, and degrees of freedom."""
        deviations = []
        df = np.inf
        for _, labels in self.clusters.items():
            cluster = pd.factorize(labels, sort=True)[0] % _MOST_DELETIONS
            estimates, *refits = self._refits(cluster)
            deviations.append((np.array(refits) - estimates) * np.sqrt(1 - 1 / len(refits)))
            n = np.array([len(np.unique(cluster[self.group == g])) for g in (0, 1)])
            welch = (1 / n).sum() ** 2 / (1 / n**2 / (n - 1)).sum()
            df = min(df, welch, len(refits) - 1)
        return estimates, np.concatenate(deviations), df

    def _described(self, name: str, combination: Floats) -> dict[str, float]:
        estimates, deviations, df = self._jackknife
        se = float(np.linalg.norm(deviations @ combination))
        estimate = Estimate(estimates @ combination, se, df)
        low, high = estimate.interval(self.confidence)
        return {name: estimate.value, "ci_low": low, "ci_high": high}

    def effects(self) -> pd.DataFrame:
        """Within the groups: the change for one SD of a number, or from the first label."""
        picks = np.eye(1 + 2 * len(self._spreads))[1 : 1 + len(self._spreads)]
        terms = self._terms.columns.to_frame(index=False).set_axis(["covariate", "label"], axis=1)
        terms["sd"] = np.where(terms.label == "", self._spreads, np.nan)
        per_sd = picks * np.where(terms.label == "", 1, 1 / self._spreads)[:, None]
        effects = pd.DataFrame(self._described("effect", pick) for pick in per_sd)
        return terms.join(effects)[np.isfinite(self._spreads)]

    def parts(self) -> pd.DataFrame:
        """What each covariate accounts for, and all together, also as a share of the raw gap."""
        owners = self._terms.columns.get_level_values(0)
        rows = []
        for name in [*self.covariates, TOGETHER]:
            pick = np.append(np.zeros(1 + len(owners)), (owners == name) | (name == TOGETHER))
            overlap = np.nan if name == TOGETHER else self._overlap(self.covariates[name])
            accounted = self._described("accounts_for", pick)
            rows.append({"covariate": name, **accounted, **self._share(pick), "overlap": overlap})
        return pd.DataFrame(rows)

    def _share(self, pick: Floats) -> dict[str, float]:
        """With Fieller's interval. That is unbounded, so missing, if the raw gap could be zero."""
        estimates, deviations, df = self._jackknife
        both = np.column_stack([np.eye(len(pick))[0], pick])
        gap, part = estimates @ both
        errors = deviations @ both * special.stdtrit(df, (1 + self.confidence) / 2)
        (a, b), (_, c) = np.outer([gap, part], [gap, part]) - errors.T @ errors
        if a <= 0:
            return dict.fromkeys(["share", "share_low", "share_high"], np.nan)
        half = np.sqrt(max(b**2 - a * c, 0))
        return {"share": part / gap, "share_low": (b - half) / a, "share_high": (b + half) / a}

    def _overlap(self, column: pd.Series) -> float:
        """The share of one group's rows that could be matched with the other's, from 0 to 1."""
        a, b = (column[self.group == g].value_counts(normalize=True) for g in (0, 1))
        excess = a.sub(b, fill_value=0).sort_index()
        if pd.api.types.is_numeric_dtype(column):
            return float(1 - excess.cumsum().abs().max())
        return float(1 - excess.abs().sum() / 2)


def _without_each(by_cluster: Any) -> Floats:
    total = by_cluster.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - by_cluster])
