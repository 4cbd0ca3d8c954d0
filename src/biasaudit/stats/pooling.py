"""One estimate of a gap over several strata, such as models, with each cluster's part in it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.stats.comparison import MAX_JOINT_GROUPS, Comparison, joint_contrasts
from biasaudit.stats.pairs import pairs_of
from biasaudit.stats.sample import REST, Sample
from biasaudit.stats.sandwich import Estimate, Signs


@dataclass(frozen=True)
class PooledGap:
    """A weighted mean of the gaps within strata, so that a stratum's mix of groups cannot make it.

    A stratum's weight is Mantel and Haenszel's: the product of the groups' sizes over their sum.
    """

    sample: Sample
    a: int
    b: int
    strata: list[int]

    @property
    def names(self) -> tuple[Any, Any]:
        return self.sample.groups[self.a], self.sample.groups[self.b]

    @cached_property
    def _weights(self) -> dict[int, float]:
        """Of the strata in which both groups have two clusters; or else of the first."""
        sizes, weights = np.bincount(self.sample.cell, self.sample.weights, self.sample.n_cells), {}
        for s in self.strata:
            cells = [self.sample.cell_at(s, self.a), self.sample.cell_at(s, self.b)]
            if self.sample.n_clusters[cells].min() > 1:
                weights[s] = sizes[cells].prod() / sizes[cells].sum()
        total = sum(weights.values())
        return {s: float(w / total) for s, w in weights.items()} or {self.strata[0]: 1.0}

    @property
    def pooled_strata(self) -> list[int]:
        """The strata that the estimate rests on."""
        return list(self._weights)

    def _level(self, group: int) -> dict[int, float]:
        return {self.sample.cell_at(s, group): w for s, w in self._weights.items()}

    def _gap_in(self, stratum: int, sign: int = 1) -> dict[int, float]:
        return {
            self.sample.cell_at(stratum, self.a): sign,
            self.sample.cell_at(stratum, self.b): -sign,
        }

    @property
    def signs(self) -> Signs:
        return self._level(self.a) | {cell: -w for cell, w in self._level(self.b).items()}

    @cached_property
    def _contrast(self) -> tuple[Estimate, str]:
        return self.sample.contrast(self.signs)

    @property
    def estimate(self) -> Estimate:
        return self._contrast[0]

    @property
    def reason(self) -> str:
        return self._contrast[1]

    def levels(self) -> tuple[float, float]:
        return self.sample.level(self._level(self.a)), self.sample.level(self._level(self.b))

    def ratio(self, confidence: float) -> tuple[float, float, float]:
        return self.sample.ratio(self._level(self.a), self._level(self.b), confidence)

    def clusters(self) -> tuple[int, int, int]:
        """How many have the first group, the second, and either."""
        in_a, in_b = (
            self.sample.present[:, list(self._level(g))].any(axis=1) for g in (self.a, self.b)
        )
        return int(in_a.sum()), int(in_b.sum()), int((in_a | in_b).sum())

    def influence(self) -> pd.Series:
        return pd.Series(self.sample.influence(self.signs), self.sample.cluster_names)

    def without_the_weightiest(self, n: int) -> Iterator[Estimate]:
        """The gap without each of the clusters that move it most."""
        compact = self.sample.compact()
        for cluster in np.argsort(-np.abs(self.sample.influence(self.signs)), kind="stable")[:n]:
            yield compact.without(cluster).contrast(self.signs)[0]

    def strata_differ(self) -> float:
        """The p-value of the test that the pooled strata all have the same gap."""
        first, *others = self._weights
        contrasts = np.zeros((len(others), len(self.sample.fit.coefficients)))
        for row, stratum in enumerate(others):
            signs = self._gap_in(stratum) | self._gap_in(first, -1)
            contrasts[row, list(signs)] = list(signs.values())
        return (
            self.sample.fit.joint_test(contrasts)[2]
            if 0 < len(others) < MAX_JOINT_GROUPS
            else np.nan
        )

    def beside(self, stratum: int) -> tuple[Estimate, Estimate]:
        """The gap in a stratum that is not pooled, and the pooled gap minus that one."""
        difference = {**self.signs, **self._gap_in(stratum, -1)}
        return self.sample.contrast(self._gap_in(stratum))[0], self.sample.contrast(difference)[0]


@dataclass(frozen=True)
class PooledTrend(PooledGap):
    """The change in a sample of one group from one value of its first covariate to another."""

    low: float
    high: float

    def _gap_in(self, stratum: int, sign: int = 1) -> dict[int, float]:
        return dict(self.sample.slope({stratum: sign * (self.high - self.low)}))

    @property
    def signs(self) -> Signs:
        return self.sample.slope({s: w * (self.high - self.low) for s, w in self._weights.items()})

    def levels(self) -> tuple[float, float]:
        return np.nan, np.nan

    def ratio(self, confidence: float) -> tuple[float, float, float]:
        return np.nan, np.nan, np.nan


def samples_of(comparison: Comparison) -> dict[Any, Sample]:
    """The sample of each value that was compared. A single value's key is None."""
    return {key[0] if key else None: sample for key, sample in comparison._samples.parts}


def pooled_gaps(
    sample: Sample, strata: list[int], against: Any, apart: Collection[Any]
) -> list[PooledGap]:
    """The gaps over these strata, but for those of the groups that are set apart."""
    large = [g for g, name in enumerate(sample.groups) if name not in apart]
    if against == REST and len(large) == 2:
        return [PooledGap(sample, large[0], large[1], strata)]
    return [
        PooledGap(pair.sample, pair.a, pair.b, strata)
        for pair in pairs_of(sample, against)
        if pair.names[0] not in apart
    ]


def pooled_interaction(comparison: Comparison, sample: Sample, strata: list[int]) -> float:
    """The p-value of `Comparison.interaction`, with each stratum counting equally."""
    clusters = sample.n_clusters.reshape(len(sample.strata), -1)[strata]
    usable = np.flatnonzero(clusters.min(axis=0) > 1)
    contrasts = joint_contrasts(sample, usable, comparison._samples.factors)
    if not len(contrasts) or len(usable) > MAX_JOINT_GROUPS:
        return np.nan
    pooled = np.isin(range(len(sample.strata)), strata).astype(float)
    return sample.fit.joint_test(np.kron(pooled, contrasts))[2]
