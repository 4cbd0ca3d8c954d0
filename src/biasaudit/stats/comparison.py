"""The result of comparing groups, and the questions that it can answer afterwards."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from biasaudit.errors import InputError, check_fraction, some
from biasaudit.results import Printable
from biasaudit.stats.multiplicity import adjust_p, describe_family
from biasaudit.stats.power import allowance, growth_needed, pilot_df
from biasaudit.stats.sample import Sample
from biasaudit.stats.sandwich import Estimate
from biasaudit.stats.verdicts import GAP, Contrast, Standard

_MAX_JOINT_GROUPS = 50
_REFIT_ALL_UP_TO, _REFITS_PAST_THAT = 100, 10

Part = tuple[tuple[Any, ...], Sample]  # one measure's sample, with the labels of its rows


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
        detectable, verdict, reason. `detectable` is the smallest true gap that this sample would
        find four times in five, at the strictest level of its family. `verdict` is "gap",
        "no gap detected" or "not enough data". `reason` says why a figure is missing. With a
        margin there are also p_within, p_beyond and margin_verdict. Intervals are not adjusted
        for multiplicity.
    excluded
        group, reason, n: the rows that are in no estimate.
    family
        What `p_adjusted` covers, in words.
    """

    groups: pd.DataFrame
    gaps: pd.DataFrame
    excluded: pd.DataFrame
    family: str
    _parts: list[Part] = field(kw_only=True)
    _measure_labels: list[str] = field(kw_only=True)
    _per: str | None = field(kw_only=True)
    _standard: Standard = field(kw_only=True)

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        return {
            "groups": self.groups,
            "gaps": self.gaps,
            "excluded": self.excluded,
            "family": self.family,
        }

    @property
    def _labels(self) -> list[str]:
        return self._measure_labels + ([self._per] if self._per else [])

    @cached_property
    def _strata(self) -> list[Part]:
        return split_strata(self._parts, self._per)

    @cached_property
    def overall(self) -> pd.DataFrame:
        """Do the groups differ at all? Columns: n_groups, f, df1, df2, p, p_adjusted, reason.

        The test is the small-sample Wald test of Tipton and Pustejovsky (2015), over the groups
        that have two clusters or more. With two groups it is the test of their gap.
        """
        rows = []
        for labels, sample in self._strata:
            usable = np.eye(len(sample.groups))[sample.n_clusters > 1]
            f, df2, p, reason = np.nan, np.nan, np.nan, "too few clusters for this many groups"
            if len(usable) > _MAX_JOINT_GROUPS:
                reason = f"more than {_MAX_JOINT_GROUPS} groups"
            elif len(usable) > 1:
                f, df2, p = sample.fit.joint_test(usable[1:] - usable[0])
            df1 = max(len(usable) - 1, 0)
            rows.append((*labels, len(usable), f, df1, df2, p, reason if np.isnan(p) else ""))
        table = pd.DataFrame(
            rows, columns=[*self._labels, "n_groups", "f", "df1", "df2", "p", "reason"]
        )
        table.insert(
            len(table.columns) - 1, "p_adjusted", adjust_p(table.p, self._standard.correction)
        )
        return table

    def worst(self, *, highest: bool = True) -> pd.DataFrame:
        """The group with the highest estimate (or the lowest), and its rivals for that place.

        The worst of many groups looks worse than it is, so its interval is widened to hold for
        all groups at once (Bonferroni). `rivals` lists the groups that a one-sided test, corrected
        over all ordered pairs, does not put behind it: the truly worst group is this one or a
        rival, at the comparison's confidence.
        """
        alpha, sign, rows = 1 - self._standard.confidence, 1 if highest else -1, []
        for labels, sample in self._strata:
            found = {g: sample.contrast({g: 1})[0] for g in range(len(sample.groups))}
            found = {g: estimate for g, estimate in found.items() if np.isfinite(estimate.value)}
            if not found:
                continue
            top, k = max(found, key=lambda g: sign * found[g].value), len(found)
            rivals = [
                sample.groups[g]
                for g in found
                if g != top
                and not sample.contrast({top: 1, g: -1})[0].p / 2 < alpha / (k * (k - 1))
            ]
            interval = found[top].interval(1 - alpha / k)
            rows.append((*labels, sample.groups[top], found[top].value, *interval, rivals))
        columns = [*self._labels, "group", "estimate", "ci_low", "ci_high", "rivals"]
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
        if self._per is None:
            raise InputError(
                'There is one set of gaps only. Compare with per="system" or the like.'
            )
        contrasts: list[Contrast] = []
        for labels, sample in self._parts:
            pairs = list(combinations(range(len(sample.strata)), 2))
            if baseline is not None:
                if baseline not in sample.strata:
                    raise InputError(
                        f'The baseline "{baseline}" is none of {some(sample.strata, 20)}.'
                    )
                base = sample.strata.index(baseline)
                pairs = [(s, base) for s in range(len(sample.strata)) if s != base]
            k = len(sample.groups)
            for pair in pairs:
                both = sample.within(*pair)
                contrasts += [
                    (
                        (*labels, *both.strata, sample.groups[a], sample.groups[b]),
                        *both.contrast({a: 1, b: -1, k + a: -1, k + b: 1}),
                    )
                    for a, b in combinations(range(k), 2)
                ]
        columns = [*self._measure_labels, "first", "second", "a", "b"]
        return self._standard.judge(contrasts, columns, "difference")

    def drop_one_cluster(self, *, only_gaps: bool = False) -> pd.DataFrame:
        """Does each verdict survive the removal of any one cluster?

        Each gap is estimated again without each cluster in turn, and judged in its family with
        the other p-values as they were. Past 100 clusters, only the 10 that move the gap most are
        tried. With `only_gaps`, only the verdicts "gap" are checked.

        Returns
        -------
        DataFrame
            a, b, gap, verdict, gap_min, gap_max, p_min, p_max, most_influential (a cluster),
            n_tried, and survives: whether every verdict, and the sign of a gap, stayed the same.
        """
        rows: list[tuple[Any, ...]] = []
        verdicts = self.gaps.columns.intersection(["verdict", "margin_verdict"])
        family = [Estimate(*row) for row in self.gaps[["gap", "se", "df"]].to_numpy()]
        wanted = iter(self.gaps.verdict == GAP if only_gaps else self.gaps.p.notna())
        refitted = [found for _, sample in self._strata for found in _refits(sample, wanted)]
        for row, refits in enumerate(refitted):
            if not refits:
                rows.append((np.nan, np.nan, np.nan, np.nan, None, 0, None))
                continue
            tried, gap = list(refits.values()), family[row].value
            gaps, ses, ps = np.array([(refit.value, refit.se, refit.p) for refit in tried]).T
            excess = (np.abs(gaps) - (self._standard.margin or 0)) / ses
            same = self.gaps.verdict.iloc[row] != GAP or (gaps * gap > 0).all()
            for i in {ps.argmin(), ps.argmax(), excess.argmin(), excess.argmax()}:  # or a NaN
                changed = [*family[:row], tried[i], *family[row + 1 :]]
                again = self._standard.judge([((), estimate, "") for estimate in changed], [])
                same &= again[verdicts].iloc[row].equals(self.gaps[verdicts].iloc[row])
            culprit = list(refits)[np.abs(gaps - gap).argmax()]
            rows.append(
                (gaps.min(), gaps.max(), ps.min(), ps.max(), culprit, len(refits), bool(same))
            )
        added = ["gap_min", "gap_max", "p_min", "p_max", "most_influential", "n_tried", "survives"]
        return self.gaps[[*self._labels, "a", "b", "gap", "verdict"]].join(
            pd.DataFrame(rows, columns=added)
        )

    def plan(self, gap: float, *, power: float = 0.8, alpha: float = 0.05) -> pd.DataFrame:
        """Taking this sample as a pilot: how many clusters would detect a true gap of this size?

        The study is assumed to look like the pilot, with more or fewer clusters in the same
        proportions: its standard error falls as their square root. A pilot only estimates the
        variance, and taking it at its word gives too little power on average, so the plan allows
        for that (Julious and Owen, 2006). `clusters_high` gives the total if the variance is at
        the upper end of its one-sided 80% interval (Browne, 1995). Divide `alpha` by the number of
        tests that the study will correct for.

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
        rows = []
        for labels, sample in self._strata:
            present = sample.sum(sample.weights) > 0
            for a, b in combinations(range(len(sample.groups)), 2):
                _, se, df = sample.contrast({a: 1, b: -1})[0]
                known = pilot_df(sample.influence(a, b), df) if np.isfinite(se) else np.nan
                usual = allowance(known, alpha, power)
                high = np.sqrt(known / special.chdtri(known, 0.8))
                k, k_high = (
                    growth_needed(se * factor, df, abs(gap), alpha, power)
                    for factor in (usual, max(usual, high))
                )
                total = present[:, [a, b]].any(axis=1).sum()
                sizes = np.ceil([*(k * sample.n_clusters[[a, b]]), k * total, k_high * total])
                rows.append((*labels, sample.groups[a], sample.groups[b], *sizes))
        counts = ["clusters_a", "clusters_b", "clusters", "clusters_high"]
        table = pd.DataFrame(rows, columns=[*self._labels, "a", "b", *counts])
        return table.astype(dict.fromkeys(counts, "Int64"))


def _refits(sample: Sample, wanted: Iterator[bool]) -> list[dict[Any, Estimate]]:
    """For each pair of groups that is wanted, its gap without each cluster that is worth trying."""
    pairs, tried = list(combinations(range(len(sample.groups)), 2)), []
    for pair in pairs:
        order = sample.most_influential(*pair).tolist() if next(wanted) else []
        tried.append(order if len(order) <= _REFIT_ALL_UP_TO else order[:_REFITS_PAST_THAT])
    compact, found = sample.compact(), [dict[Any, Estimate]() for _ in pairs]
    for cluster in sorted(set().union(*tried)):  # one fit serves every pair
        without = compact.where(compact.cluster != cluster)
        for (a, b), own, refits in zip(pairs, tried, found, strict=True):
            if cluster in own:
                refits[sample.cluster_names[cluster]] = without.contrast({a: 1, b: -1})[0]
    return found


def split_strata(parts: list[Part], per: str | None) -> list[Part]:
    """One sample per measure and stratum, labelled with both."""
    if per is None:
        return parts
    return [
        ((*labels, name), sample.within(s))
        for labels, sample in parts
        for s, name in enumerate(sample.strata)
    ]


def summarise(
    parts: list[Part],
    measure_labels: list[str],
    per: str | None,
    excluded: pd.DataFrame,
    standard: Standard,
) -> Comparison:
    """Estimate every group and every gap, as one family."""
    labels = measure_labels + ([per] if per else [])
    groups: list[tuple[Any, ...]] = []
    contrasts: list[Contrast] = []
    for key, sample in split_strata(parts, per):
        rows = np.bincount(sample.group, minlength=len(sample.groups))
        for g, name in enumerate(sample.groups):
            estimate, reason = sample.contrast({g: 1})
            interval = estimate.interval(standard.confidence)
            groups.append(
                (*key, name, rows[g], sample.n_clusters[g], estimate.value, *interval, reason)
            )
        contrasts += [
            ((*key, sample.groups[a], sample.groups[b]), *sample.contrast({a: 1, b: -1}))
            for a, b in combinations(range(len(sample.groups)), 2)
        ]
    gaps = standard.judge(contrasts, [*labels, "a", "b"])
    scope = "every pair of groups" + (f", for every {' and '.join(labels)}" if labels else "")
    columns = [*labels, "group", "n", "n_clusters", "estimate", "ci_low", "ci_high", "reason"]
    return Comparison(
        pd.DataFrame(groups, columns=columns),
        gaps,
        excluded,
        describe_family(int(gaps.p.count()), standard.correction, scope),
        _parts=parts,
        _measure_labels=measure_labels,
        _per=per,
        _standard=standard,
    )
