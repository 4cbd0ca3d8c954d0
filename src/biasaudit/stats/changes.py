"""What changed from one stratum to another on the same clusters, as from one system to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from biasaudit.stats.multiplicity import adjust_p
from biasaudit.stats.pairs import pairs_of
from biasaudit.stats.sample import Sample
from biasaudit.stats.sandwich import Estimate, Floats, Signs
from biasaudit.stats.verdicts import TOO_LITTLE, DecisionRule

GROUP, WORST, SPREAD = "group", "worst group", "gap between best and worst"
BETTER, WORSE, FELL, ROSE = "improved", "got worse", "fell", "rose"
NARROWED, WIDENED, SAME = "narrowed", "widened", "no change detected"
_COLUMNS = "stratum baseline of group before after change ci_low ci_high".split()
_FOR_RIVALS = 0.1  # of the error rate: spent on which groups could be the highest or the lowest
_DRAWS = 4_000


class Change(NamedTuple):
    before: float
    after: float
    low: float
    high: float


@dataclass(frozen=True)
class Changes:
    """A sample with two strata: the earlier and the later."""

    sample: Sample
    confidence: float

    def _contrast(self, before: Signs, after: Signs) -> Signs:
        signs = {self.sample.cell_at(0, group): -sign for group, sign in before.items()}
        return signs | {self.sample.cell_at(1, group): sign for group, sign in after.items()}

    def _level(self, stratum: int, groups: Signs) -> float:
        return self.sample.level(
            {self.sample.cell_at(stratum, g): sign for g, sign in groups.items()}
        )

    def of_group(self, group: int) -> tuple[Change, Estimate]:
        """Where every cluster changed alike, the estimate has the p-value of a sign test."""
        estimate, _ = self.sample.contrast(self._contrast({group: 1}, {group: 1}))
        clusters = self.sample.n_clusters[
            [self.sample.cell_at(0, group), self.sample.cell_at(1, group)]
        ].min()
        rounding = 1e-7 * self.sample.fit.scale
        if abs(estimate.value) < rounding and not estimate.se > rounding:
            estimate = Estimate(0.0)
        if np.isnan(estimate.se) and np.isfinite(estimate.value) and clusters > 1:
            estimate = estimate._replace(exact_p=2 * 0.5**clusters)
        levels = self._level(0, {group: 1}), self._level(1, {group: 1})
        return Change(*levels, *estimate.interval(self.confidence)), estimate

    def of_highest(self, groups: list[int]) -> Change:
        """The change in the highest of the groups' levels, whichever group has it each time."""
        earlier, later = ([{g: 1.0} for g in self._rivals(s, groups, 1)] for s in (0, 1))
        return self._of_largest(earlier, later)

    def of_spread(self, groups: list[int]) -> Change:
        """The change in the gap between the highest level and the lowest."""
        earlier, later = (
            [
                {a: 1.0, b: -1.0}
                for a, b in product(self._rivals(s, groups, 1), self._rivals(s, groups, -1))
                if a != b
            ]
            for s in (0, 1)
        )
        return self._of_largest(earlier, later)

    def _rivals(self, stratum: int, groups: list[int], sign: int) -> list[int]:
        """The groups that could truly be the highest, or with a sign of -1 the lowest."""
        top = max(groups, key=lambda g: sign * self._level(stratum, {g: 1}))
        level = _FOR_RIVALS * (1 - self.confidence) / (len(groups) - 1)

        def is_behind(group: int) -> bool:
            signs = {self.sample.cell_at(stratum, top): 1, self.sample.cell_at(stratum, group): -1}
            return bool(self.sample.contrast(signs)[0].p / 2 < level)

        return [g for g in groups if g == top or not is_behind(g)]

    def _of_largest(self, earlier: Sequence[Signs], later: Sequence[Signs]) -> Change:
        """The change in the largest of several contrasts, given those that could be the largest.

        It is no less than any later contrast minus the truly largest earlier one. That one is not
        known, so the interval holds for each that it could be (Berger and Boos, 1994); and
        likewise at the upper end.
        """
        was = max(earlier, key=lambda signs: self._level(0, signs))
        now = max(later, key=lambda signs: self._level(1, signs))
        lows = [self._interval(signs, signs if signs in later else now)[0] for signs in earlier]
        highs = [self._interval(signs if signs in earlier else was, signs)[1] for signs in later]
        return Change(self._level(0, was), self._level(1, now), np.min(lows), np.max(highs))

    def _interval(self, before: Signs, after: Signs) -> tuple[float, float]:
        estimate, _ = self.sample.contrast(self._contrast(before, after))
        return estimate.interval(1 - (1 - self.confidence) * (1 - 2 * _FOR_RIVALS))


def change_table(
    sample: Sample, before: Any, rule: DecisionRule, highest_is_worst: bool
) -> pd.DataFrame:
    """The table of `Comparison.changes`.

    The groups' changes are one family. The other rows are judged by their intervals.
    """
    rows = [
        row
        for both in _with_each_later(sample, before)
        for row in _rows(Changes(both, rule.confidence), highest_is_worst)
    ]
    table = pd.DataFrame([row[:-1] for row in rows], columns=_COLUMNS)
    estimates = [row[-1] for row in rows]
    table["p"] = [1.0 if e.value == 0 and np.isfinite(e.p) else e.p for e in estimates]
    table["p_adjusted"] = adjust_p(table.p, rule.correction)
    of_group = table.of == GROUP
    clear = np.where(of_group, table.p_adjusted < rule.alpha, table.ci_low * table.ci_high > 0)
    known = table.ci_low.notna() | table.p.notna()
    spread = table.of == SPREAD
    rose = table.change > 0
    up, down = (WORSE, BETTER) if highest_is_worst else (ROSE, FELL)
    table["verdict"] = np.select(
        [~known, ~clear, spread & rose, spread, rose],
        [TOO_LITTLE, SAME, WIDENED, NARROWED, up],
        down,
    )
    if rule.margin is None or not highest_is_worst:
        return table
    within, beyond = rule.p_values_of_rises(estimates)
    verdicts = rule.margin_verdicts(within, adjust_p(beyond, rule.correction))
    return table.assign(margin_verdict=np.where(of_group, verdicts, ""))


def _with_each_later(sample: Sample, before: Any) -> list[Sample]:
    first = sample.strata.index(before)
    return [sample.within(first, s) for s in range(len(sample.strata)) if s != first]


def _rows(changes: Changes, with_worst: bool) -> Iterator[tuple[Any, ...]]:
    """The first columns of the table, and then a group's estimate."""
    earlier, later = changes.sample.strata

    def row(of: str, group: Any, change: Change, estimate: Estimate) -> tuple[Any, ...]:
        before, after, low, high = change
        return later, earlier, of, group, before, after, after - before, low, high, estimate

    tested = []
    for g, name in enumerate(changes.sample.groups):
        change, estimate = changes.of_group(g)
        yield row(GROUP, name, change, estimate)
        if np.isfinite(estimate.p):
            tested.append(g)
    if len(tested) > 1:
        if with_worst:
            yield row(WORST, WORST, changes.of_highest(tested), Estimate(np.nan))
        yield row(SPREAD, SPREAD, changes.of_spread(tested), Estimate(np.nan))


def pass_plans(
    sample: Sample, before: Any, against: Any, margin: float, confidence: float
) -> pd.DataFrame:
    """For each later stratum, its chance to pass, and the clusters for a chance of 80%."""
    rows = []
    k = len(sample.groups)
    for both in _with_each_later(sample, before):
        gaps = [(pair.sample, pair.signs) for pair in pairs_of(both.within(1), against)]
        plan = PassPlan(both, gaps, [{k + g: 1, g: -1} for g in range(k)], margin, confidence)
        clusters = int(both.present.any(axis=1).sum())
        needed = np.ceil(clusters * plan.growth_for(0.8))
        rows.append((both.strata[1], clusters, plan.chance(), needed))
    return pd.DataFrame(rows, columns=["system", "clusters", "chance_to_pass", "clusters_needed"])


@dataclass(frozen=True)
class PassPlan:
    """How often a gate passes where all that it tests is truly zero.

    Each gap must be shown to be within the margin, and each change to be below it. The estimates
    are drawn as normal, with the covariance that the sample gives them.
    """

    sample: Sample
    gaps: list[tuple[Sample, Signs]]
    changes: list[Signs]
    margin: float
    confidence: float

    @cached_property
    def _tests(self) -> tuple[Floats, Floats, Floats]:
        """Draws x tests of each estimate in units of its error; and each one's error and df."""
        contrasts = [*self.gaps, *((self.sample, signs) for signs in self.changes)]
        estimates = np.array([sample.contrast(signs)[0] for sample, signs in contrasts])
        influence = np.array([sample.influence(signs) for sample, signs in contrasts])
        left, singular, _ = np.linalg.svd(influence, full_matrices=False)
        normal = np.random.default_rng(0).standard_normal((_DRAWS, len(singular)))
        draws = normal @ (left * singular).T
        draws[:, : len(self.gaps)] = np.abs(draws[:, : len(self.gaps)])
        _, se, df, *_ = estimates.T
        steady = np.isnan(se) & (np.arange(len(contrasts)) >= len(self.gaps))
        return draws[:, ~steady], se[~steady], df[~steady]

    def chance(self, growth: float = 1) -> float:
        """With this many times the clusters. It is NaN if some gap has no standard error."""
        draws, se, df = self._tests
        if np.isnan(se).any():
            return np.nan
        critical = special.stdtrit(np.maximum(growth * (df + 1) - 1, 1), self.confidence)
        return float(((draws + critical * se) < self.margin * growth**0.5).all(axis=1).mean())

    def growth_for(self, chance: float) -> float:
        if np.isnan(self.chance()):
            return np.nan
        low, high = np.log(1e-3), np.log(1e12)
        if self.chance(np.exp(low)) >= chance:
            return float(np.exp(low))
        return float(
            np.exp(optimize.bisect(lambda k: self.chance(np.exp(k)) - chance, low, high, xtol=0.01))
        )
