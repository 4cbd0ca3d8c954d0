"""One estimate of a gap over several strata, such as models, with each cluster's part in it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from biasaudit.errors import InputError, some
from biasaudit.io.labels import label_key
from biasaudit.io.provenance import warn
from biasaudit.stats.pairs import Pair, pairs_of
from biasaudit.stats.power import growth_needed, pilot_df
from biasaudit.stats.sample import Sample
from biasaudit.stats.sandwich import Estimate, Floats, Signs

POOLED = "all"
EXPECTED = "expected"
MAX_JOINT_GROUPS = 50
_FIGURES = """a b gap ci_low ci_high p level_a level_b ratio ratio_low ratio_high clusters_a
    clusters_b clusters p_sources_differ reason""".split()
Factors = Mapping[Any, tuple[Any, ...]]  # each group's values in several grouping columns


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
        sizes = np.bincount(self.sample.cell, self.sample.weights, self.sample.n_cells)
        weights = {}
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
        return self._contrast_in(self.sample)

    def _contrast_in(self, sample: Sample) -> tuple[Estimate, str]:
        return sample.contrast(self.signs)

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

    def influence(self) -> "pd.Series | None":
        """Each cluster's term in the standard error, if those terms alone make it up."""
        terms = self.sample.influence(self.signs) if np.isfinite(self.estimate.se) else np.zeros(0)
        if not terms.any() or self.sample.crossed.size:
            return None
        return pd.Series(terms, self.sample.cluster_names)

    def clusters_for(self, gap: float) -> float:
        """How many clusters would find a true gap of this size. See `Comparison.plan`."""
        _, se, df, *_ = self.estimate
        if np.isnan(se) or not gap or self.sample.crossed.size:
            return np.nan
        known = pilot_df(self.sample.influence(self.signs), df)
        growth = growth_needed(np.array([se]), np.array([df]), np.array([known]), abs(gap))
        return float(np.ceil(growth[0] * self.clusters()[2]))

    def figures(self, confidence: float) -> dict[str, Any]:
        """The estimate and what goes with it, as a row of a table."""
        values = (
            *self.names,
            self.estimate.value,
            *self.estimate.interval(confidence),
            self.estimate.p,
            *self.levels(),
            *self.ratio(confidence),
            *self.clusters(),
            self.strata_differ(),
            self.reason,
        )
        return dict(zip(_FIGURES, values, strict=True))

    def without_the_weightiest(self, n: int) -> Iterator[Estimate]:
        """The gap without each of the clusters that move it most."""
        if np.isnan(self.estimate.se):
            return
        compact = self.sample.compact()
        for cluster in np.argsort(-np.abs(self.sample.influence(self.signs)), kind="stable")[:n]:
            yield self._contrast_in(compact.without(cluster))[0]

    def strata_differ(self) -> float:
        """The p-value of the test that the pooled strata all have the same gap."""
        first, *others = self._weights
        if np.isnan(self.estimate.se) or not 0 < len(others) < MAX_JOINT_GROUPS:
            return np.nan
        contrasts = np.zeros((len(others), len(self.sample.fit.coefficients)))
        for row, stratum in enumerate(others):
            signs = self._gap_in(stratum) | self._gap_in(first, -1)
            contrasts[row, list(signs)] = list(signs.values())
        return self.sample.joint_test(contrasts)[2]

    def beside(self, baseline: Any) -> dict[str, float]:
        """The gap in a stratum that is not pooled, and the pooled gap minus that one."""
        if baseline not in self.sample.strata or len(self.sample.strata) == 1:
            return {}
        stratum = self.sample.strata.index(baseline)
        difference, _ = self.sample.contrast({**self.signs, **self._gap_in(stratum, -1)})
        return {
            "baseline_gap": self.sample.contrast(self._gap_in(stratum))[0].value,
            "baseline_difference": difference.value,
            "p_baseline": difference.p,
        }

    def slope(self, confidence: float) -> dict[str, float]:
        """For one unit of what sets the two sides apart."""
        low, high = self.estimate.interval(confidence)
        changes = {"slope": self.estimate.value, "ci_low": low, "ci_high": high}
        return {name: change / self._span for name, change in changes.items()} | {
            "p": self.estimate.p
        }

    @property
    def _span(self) -> float:
        return 1


@dataclass(frozen=True)
class PooledTrend(PooledGap):
    """The change in a sample of one group from one value of its first covariate to another."""

    number: str
    low: float
    high: float

    @property
    def names(self) -> tuple[Any, Any]:
        return f"{self.number} {self.high:g}", f"{self.number} {self.low:g}"

    @property
    def _span(self) -> float:
        return self.high - self.low

    def _gap_in(self, stratum: int, sign: int = 1) -> dict[int, float]:
        return dict(self.sample.slope({stratum: sign * self._span}))

    @property
    def signs(self) -> Signs:
        return self.sample.slope({s: w * self._span for s, w in self._weights.items()})

    def levels(self) -> tuple[float, float]:
        return np.nan, np.nan

    def ratio(self, confidence: float) -> tuple[float, float, float]:
        return np.nan, np.nan, np.nan


@dataclass(frozen=True)
class PooledLevel(PooledGap):
    """One group's level, less a known figure."""

    expected: float

    @property
    def names(self) -> tuple[Any, Any]:
        return self.sample.groups[self.a], EXPECTED

    def _gap_in(self, stratum: int, sign: int = 1) -> dict[int, float]:
        return {self.sample.cell_at(stratum, self.a): sign}

    @property
    def signs(self) -> Signs:
        return self._level(self.a)

    def _contrast_in(self, sample: Sample) -> tuple[Estimate, str]:
        level, reason = sample.level_with_interval(self.signs)
        moved = {name: getattr(level, name) - self.expected for name in ("value", "least", "most")}
        return level._replace(**moved, exact_p=np.nan), reason

    def levels(self) -> tuple[float, float]:
        return self.sample.level(self.signs), self.expected

    def ratio(self, confidence: float) -> tuple[float, float, float]:
        return np.nan, np.nan, np.nan


def pooled_levels(
    sample: Sample, strata: list[int], expected: Mapping[Any, float]
) -> list[PooledGap]:
    """Each group that has a known figure, against that figure."""
    known = {label_key(group): float(figure) for group, figure in expected.items()}
    groups = list(map(label_key, sample.groups))
    if absent := known.keys() - set(groups):
        if len(absent) == len(known):
            raise InputError(f"expected has none of the groups {some(groups)}.")
        warn(f"There is an expected figure, and no data, for {some(sorted(absent))}.")
    return [
        PooledLevel(sample, g, g, strata, known[key])
        for g, key in enumerate(groups)
        if key in known
    ]


def pools_of(sample: Sample, baseline: Any, *, together: bool = True) -> dict[str, list[int]]:
    """The strata behind each estimate. A baseline stands beside the others, and is not pooled."""
    each = {str(name): [s] for s, name in enumerate(sample.strata)}
    if not together or len(each) < 2:
        return each
    if baseline is not None:
        each.pop(str(baseline), None)
    return each if len(each) == 1 else {POOLED: [s for (s,) in each.values()]}


def pooled_gaps(sample: Sample, strata: list[int], against: Any) -> list[PooledGap]:
    """Each group against one of them, or by default against all the others together.

    Where only two groups are large enough for an interval, they are set against each other.
    """
    if len(sample.groups) < 3 or (
        against is not None and label_key(against) in map(label_key, sample.groups)
    ):
        pairs = pairs_of(sample, against)
    else:
        clusters = sample.n_clusters.reshape(len(sample.strata), -1)[strata].max(axis=0)
        large = np.flatnonzero(clusters > 1).tolist()
        pairs = [Pair(sample, *large)] if len(large) == 2 else []
        alone = np.flatnonzero(clusters == 1 if pairs else clusters)
        pairs += [Pair(sample.against_the_rest[g], 0, 1) for g in alone]
    return [PooledGap(*pair, strata) for pair in pairs]


def pooled_interaction(sample: Sample, strata: list[int], factors: Factors) -> dict[str, Any]:
    """The p-value of `Comparison.interaction`, with each stratum counting equally."""
    clusters = sample.n_clusters.reshape(len(sample.strata), -1)[strata]
    usable = np.flatnonzero(clusters.min(axis=0) > 1)
    contrasts = joint_contrasts(sample, usable, factors)
    if not len(contrasts) or len(usable) > MAX_JOINT_GROUPS:
        p = np.nan
    else:
        pooled = np.isin(range(len(sample.strata)), strata).astype(float)
        p = sample.joint_test(np.kron(pooled, contrasts))[2]
    reason = "too few clusters for this many groups" if np.isnan(p) else ""
    return {"p": p, "reason": reason, "detail": "interaction"}


def joint_contrasts(sample: Sample, groups: Any, factors: Factors) -> Floats:
    """Contrasts that are all zero if these groups are alike; or, given their factors, additive."""
    if not len(groups):
        return np.empty((0, len(sample.groups)))
    effects = np.ones((len(groups), 1))
    if factors:
        levels = pd.DataFrame([factors[sample.groups[g]] for g in groups], dtype=str)
        effects = pd.get_dummies(levels).to_numpy(float)
    return np.asarray(linalg.null_space(effects.T).T @ np.eye(len(sample.groups))[groups])
