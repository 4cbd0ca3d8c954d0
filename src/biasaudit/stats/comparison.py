"""The result of comparing groups, and the questions that it can answer afterwards."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from biasaudit.errors import InputError, check_choice, check_fraction, some
from biasaudit.results import Printable
from biasaudit.stats.changes import change_table
from biasaudit.stats.multiplicity import adjust_p, describe_family
from biasaudit.stats.pairs import Pair, describe_pairs, pairs_of
from biasaudit.stats.pooling import (
    MAX_JOINT_GROUPS,
    Factors,
    joint_contrasts,
    pooled_gaps,
    pools_of,
)
from biasaudit.stats.power import growth_needed, pilot_df
from biasaudit.stats.robustness import drop_one
from biasaudit.stats.sample import Sample
from biasaudit.stats.verdicts import GAP, Contrast, DecisionRule

RATIOS = ["ratio", "ratio_low", "ratio_high"]

Key = tuple[Any, ...]  # the labels that a table's row starts with


class Part(NamedTuple):
    """One measure's sample, or one stratum of it."""

    key: Key
    sample: Sample


@dataclass(frozen=True)
class Samples:
    """All that a comparison was computed from."""

    parts: list[Part]
    measure_labels: list[str]  # the column that names the measure, where there are several
    per: str | None
    against: Any
    factors: Factors
    standard: DecisionRule

    @property
    def labels(self) -> list[str]:
        return self.measure_labels + ([self.per] if self.per else [])

    @cached_property
    def strata(self) -> list[Part]:
        """One sample for each measure and stratum, labelled with both."""
        if self.per is None:
            return self.parts
        return [
            Part((*key, name), sample.within(s))
            for key, sample in self.parts
            for s, name in enumerate(sample.strata)
        ]

    @cached_property
    def pairs(self) -> list[tuple[Key, Pair]]:
        """One for each row of the gaps."""
        return [
            (key, pair) for key, sample in self.strata for pair in pairs_of(sample, self.against)
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """Groups, the gaps between them, and what was left out.

    Where several measures or strata were compared, each table starts with columns that name them.

    Attributes
    ----------
    groups
        group, n (rows), n_clusters, estimate, ci_low, ci_high, reason.
    gaps
        A row per pair of groups: a, b, gap (a minus b), se, df, ci_low, ci_high, p, p_adjusted,
        detectable, verdict, reason, ratio (a over b), ratio_low and ratio_high. `detectable` is the
        smallest true gap that this sample would find four times in five, at the strictest level of
        its family. `verdict` is "gap", "no gap detected" or "not enough data". `reason` says why a
        figure is missing. Values that can be negative have no ratio. With a margin there are also
        p_within, p_beyond and margin_verdict. Intervals are not adjusted for multiplicity. Where
        all clusters agree on a gap there is no interval, and p is an exact permutation test's.
    excluded
        group, reason, n: the rows that are in no estimate.
    family
        What `p_adjusted` covers, in words.
    """

    groups: pd.DataFrame
    gaps: pd.DataFrame
    excluded: pd.DataFrame
    family: str
    _samples: Samples = field(kw_only=True)

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        return {
            "groups": self.groups,
            "gaps": self.gaps,
            "excluded": self.excluded,
            "family": self.family,
        }

    @cached_property
    def overall(self) -> pd.DataFrame:
        """Do the groups differ at all? Columns: n_groups, f, df1, df2, p, p_adjusted, reason.

        The test is the small-sample Wald test of Tipton and Pustejovsky (2015), over the groups
        that have two clusters or more. With two groups it is the test of their gap.
        """
        return self._joint_tests(interaction=False)

    @cached_property
    def interaction(self) -> pd.DataFrame:
        """With several columns of groups: does the gap in one depend on the others?

        The test is that of `overall`, and so are the columns. Its null hypothesis is that the
        groups' estimates are a sum of one effect for each column.
        """
        if not self._samples.factors:
            raise InputError('An interaction needs two columns, such as by=["gender", "accent"].')
        return self._joint_tests(interaction=True)

    def _joint_tests(self, *, interaction: bool) -> pd.DataFrame:
        rows = []
        for key, sample in self._samples.strata:
            usable = np.flatnonzero(sample.n_clusters > 1)
            factors = self._samples.factors if interaction else {}
            contrasts = joint_contrasts(sample, usable, factors)
            f = np.nan
            df2 = np.nan
            p = np.nan
            reason = "too few clusters for this many groups"
            if len(usable) > MAX_JOINT_GROUPS:
                reason = f"more than {MAX_JOINT_GROUPS} groups"
            elif len(contrasts):
                f, df2, p = sample.joint_test(contrasts)
            rows.append(
                (*key, len(usable), f, len(contrasts), df2, p, reason if np.isnan(p) else "")
            )
        columns = [*self._samples.labels, "n_groups", "f", "df1", "df2", "p", "reason"]
        table = pd.DataFrame(rows, columns=columns)
        p_adjusted = adjust_p(table.p, self._samples.standard.correction)
        table.insert(len(columns) - 1, "p_adjusted", p_adjusted)
        return table

    def worst(self, *, highest: bool = True) -> pd.DataFrame:
        """The group with the highest estimate (or the lowest), and its rivals for that place.

        The worst of many groups looks worse than it is, so its interval is widened to hold for
        all groups at once (Bonferroni). `rivals` lists the groups that a one-sided test, corrected
        over all ordered pairs, does not put behind it: the truly worst group is this one or a
        rival, at the comparison's confidence.

        Parameters
        ----------
        highest
            Whether a high estimate is the bad one, as with an error rate.

        Returns
        -------
        DataFrame
            A row for each measure and stratum, with the group, its estimate, its interval and
            `rivals`.
        """
        alpha = self._samples.standard.alpha
        sign = 1 if highest else -1
        rows = []
        for labels, sample in self._samples.strata:
            found = {g: sample.level_with_interval({g: 1})[0] for g in range(len(sample.groups))}
            found = {g: estimate for g, estimate in found.items() if np.isfinite(estimate.value)}
            if not found:
                continue
            top = max(found, key=lambda g: sign * found[g].value)
            k = len(found)
            rivals = [
                sample.groups[g]
                for g in found
                if g != top
                and not sample.contrast({top: 1, g: -1})[0].p / 2 < alpha / (k * (k - 1))
            ]
            interval = found[top].interval(1 - alpha / k)
            rows.append((*labels, sample.groups[top], found[top].value, *interval, rivals))
        columns = [*self._samples.labels, "group", "estimate", "ci_low", "ci_high", "rivals"]
        return pd.DataFrame(rows, columns=columns)

    def gap_differences(self, *, baseline: Any = None) -> pd.DataFrame:
        """The gap between two gaps: is it larger in one stratum, such as a system, than another?

        The estimate is (a - b in first) - (a - b in second), tested as one contrast. Where the
        strata share clusters (the same speakers, the same prompts) it is thereby paired. Clusters
        pair by their label, so unrelated clusters must not share one. A gap that is significant
        in one stratum and not in the other is no evidence of a difference; this is the test.

        Parameters
        ----------
        baseline
            Compare every stratum with this one. By default, compare all pairs.

        Returns
        -------
        DataFrame
            first, second, a, b, difference, and the other columns of `gaps`. The family of
            `p_adjusted` is the rows of this table.
        """
        samples = self._samples
        if samples.per is None:
            raise InputError(
                'There is one set of gaps only. Compare with per="system" or the like.'
            )
        contrasts = []
        for key, sample in samples.parts:
            for strata in _pairs_of_strata(sample.strata, baseline):
                for pair in pairs_of(sample.within(*strata), samples.against):
                    both, a, b = pair
                    k = len(both.groups)
                    found = both.contrast({a: 1, b: -1, k + a: -1, k + b: 1})
                    contrasts.append(Contrast((*key, *both.strata, *pair.names), *found))
        columns = [*samples.measure_labels, "first", "second", "a", "b"]
        return samples.standard.judge(contrasts, columns, "difference")

    def pooled(self, *, baseline: Any = None) -> pd.DataFrame:
        """One estimate of each gap over all the strata, such as models.

        It is a weighted mean of the gaps within the strata, so a stratum's mix of groups cannot
        make it. A stratum's weight is Mantel and Haenszel's: the product of the two groups' sizes
        over their sum. Three groups or more are each set against the rest, unless the comparison
        names a group in `against`. These are the gaps of an audit's summary.

        Parameters
        ----------
        baseline
            A stratum to leave out of the pool, such as the stories that people wrote.

        Returns
        -------
        DataFrame
            a, b, gap, ci_low, ci_high, p, each side's level, the ratio with its interval, the
            numbers of clusters, p_sources_differ (the test that all the strata have one gap) and
            reason.

        Examples
        --------
        >>> from biasaudit import compare_groups
        >>> table = pd.DataFrame({"model": list("xxxxyyyy"), "gender": list("ffmm") * 2})
        >>> table["score"] = [2, 4, 1, 3, 8, 6, 5, 3]
        >>> found = compare_groups(table, "score", by="gender", cluster=None, per="model")
        >>> found.pooled()[["a", "b", "gap"]]
           a  b  gap
        0  f  m  2.0
        """
        samples = self._samples
        rows = []
        for key, sample in samples.parts:
            if baseline is not None:
                check_choice("baseline", baseline, sample.strata)
            for strata in pools_of(sample, baseline).values():
                rows += [
                    dict(zip(samples.measure_labels, key, strict=True))
                    | gap.figures(samples.standard.confidence)
                    for gap in pooled_gaps(sample, strata, samples.against)
                ]
        return pd.DataFrame(rows)

    def changes(
        self, before: Any, *, highest_is_worst: bool = False, confidence: float | None = None
    ) -> pd.DataFrame:
        """What changed from one stratum to each of the others, as from one model to the next.

        The interval for the gap between the highest group and the lowest holds whichever groups
        those truly are (Berger and Boos, 1994). Clusters that two strata share are paired.

        Parameters
        ----------
        before
            The stratum that came first.
        highest_is_worst
            Whether a high estimate is bad, as an error rate is. A group has then "improved" or "got
            worse", which the margin also covers, and the worst group has a row. Otherwise a group
            "rose" or "fell".
        confidence
            Of the intervals and the verdicts. By default it is the comparison's.

        Returns
        -------
        DataFrame
            A row for each group, and one for the "gap between best and worst", which "narrowed" or
            "widened". It has before, after, change, ci_low, ci_high, p, p_adjusted and verdict.
        """
        samples = self._samples
        rule = replace(samples.standard, confidence=confidence or samples.standard.confidence)
        tables = []
        for key, sample in samples.parts:
            check_choice("before", before, sample.strata)
            table = change_table(sample, before, rule, highest_is_worst)
            labels = dict(zip(samples.measure_labels, key, strict=True))
            tables.append(table.rename(columns={"stratum": samples.per}).assign(**labels))
        return pd.concat(tables, ignore_index=True)

    def drop_one_cluster(self, *, only_gaps: bool = False) -> pd.DataFrame:
        """Does each verdict survive the removal of any one cluster?

        Each gap is estimated again without each cluster in turn, and judged in its family with the
        other p-values as they were. Past 100 clusters, only the 10 that move the gap most are
        tried.

        Parameters
        ----------
        only_gaps
            Check only the rows whose verdict is "gap".

        Returns
        -------
        DataFrame
            a, b, gap, verdict, gap_min, gap_max, p_min, p_max, most_influential (a cluster),
            n_tried, and survives: whether every verdict, and the sign of a gap, stayed the same.
        """
        wanted = self.gaps.verdict == GAP if only_gaps else self.gaps.p.notna()
        pairs = [pair for _, pair in self._samples.pairs]
        found = drop_one(pairs, wanted.tolist(), self._samples.standard)
        return self.gaps[[*self._samples.labels, "a", "b", "gap", "verdict"]].join(found)

    def plan(self, gap: float, *, power: float = 0.8, alpha: float = 0.05) -> pd.DataFrame:
        """Taking this sample as a pilot: how many clusters would detect a true gap of this size?

        The study is assumed to look like the pilot, with more or fewer clusters in the same
        proportions: its standard error falls as their square root. A pilot only estimates the
        variance, and taking it at its word gives too little power on average, so the plan allows
        for that (Julious and Owen, 2006). `clusters_high` gives the total if the variance is at the
        upper end of its one-sided 80% interval (Browne, 1995).

        Parameters
        ----------
        gap
            The true gap to detect, in the units of the values.
        power
            The chance of detecting it.
        alpha
            The level of the test. Divide it by the number of tests that the study will correct for.

        Returns
        -------
        DataFrame
            a, b, clusters_a, clusters_b, clusters (in all, as one may hold both groups), and
            clusters_high. They are missing where the pilot has no standard error.
        """
        check_fraction("power", power)
        check_fraction("alpha", alpha)
        if not 0 < abs(gap) < np.inf:
            raise InputError("gap must be the smallest difference worth finding, and not 0.")
        pairs = [pair for _, pair in self._samples.pairs]
        se = self.gaps.se.to_numpy(float)
        df = self.gaps.df.to_numpy(float)
        known = np.full(len(pairs), np.nan)
        for row in np.flatnonzero(np.isfinite(se)).tolist():
            known[row] = pilot_df(pairs[row].sample.influence(pairs[row].signs), df[row])
        growth = growth_needed(se, df, known, abs(gap), alpha, power)
        high = se * np.sqrt(known / special.chdtri(known, 0.8))
        growth_high = np.maximum(growth, growth_needed(high, df, None, abs(gap), alpha, power))
        either = np.array([s.present[:, [a, b]].any(axis=1).sum() for s, a, b in pairs])
        counts = {
            "clusters_a": growth * [sample.n_clusters[a] for sample, a, _ in pairs],
            "clusters_b": growth * [sample.n_clusters[b] for sample, _, b in pairs],
            "clusters": growth * either,
            "clusters_high": growth_high * either,
        }
        needed = pd.DataFrame({name: np.ceil(n) for name, n in counts.items()}).astype("Int64")
        return self.gaps[[*self._samples.labels, "a", "b"]].join(needed)


def samples_of(comparison: Comparison) -> Samples:
    """What a comparison was computed from, for an audit's further questions."""
    return comparison._samples


def all_differences(comparison: Comparison, baseline: Any) -> pd.DataFrame:
    """The gaps between gaps. A baseline is the second of each of its pairs."""
    table = comparison.gap_differences()
    turned = table["first"] == baseline
    reverse = table.assign(
        first=table.second,
        second=table["first"],
        difference=-table.difference,
        ci_low=-table.ci_high,
        ci_high=-table.ci_low,
    )
    both: pd.DataFrame = pd.concat([reverse[turned], table[~turned]])
    return both


def _pairs_of_strata(strata: list[Any], baseline: Any) -> list[tuple[int, int]]:
    if baseline is None:
        return list(combinations(range(len(strata)), 2))
    if baseline not in strata:
        raise InputError(f'The baseline "{baseline}" is none of {some(strata, 20)}.')
    base = strata.index(baseline)
    return [(s, base) for s in range(len(strata)) if s != base]


def summarise(samples: Samples, excluded: pd.DataFrame) -> Comparison:
    """Estimate every group and every gap, as one family."""
    labels = samples.labels
    standard = samples.standard
    groups = []
    for key, sample in samples.strata:
        rows = np.bincount(sample.group, minlength=len(sample.groups))
        for g, name in enumerate(sample.groups):
            estimate, reason = sample.level_with_interval({g: 1})
            interval = estimate.interval(standard.confidence)
            groups.append(
                (*key, name, rows[g], sample.n_clusters[g], estimate.value, *interval, reason)
            )
    contrasts = []
    ratios = []
    for key, pair in samples.pairs:
        contrasts.append(Contrast((*key, *pair.names), *pair.sample.contrast(pair.signs)))
        ratios.append(pair.sample.ratio({pair.a: 1}, {pair.b: 1}, standard.confidence))
    gaps = standard.judge(contrasts, [*labels, "a", "b"])
    scope = describe_pairs(samples.against)
    if labels:
        varied = labels if len(samples.parts) > 1 or not samples.per else labels[-1:]
        scope += f", for every {' and '.join(varied)}"
    columns = [*labels, "group", "n", "n_clusters", "estimate", "ci_low", "ci_high", "reason"]
    return Comparison(
        pd.DataFrame(groups, columns=columns),
        gaps.join(pd.DataFrame(ratios, columns=RATIOS, dtype=float)),
        excluded,
        describe_family(int(gaps.p.count()), standard.correction, scope),
        _samples=samples,
    )
