"""The primary questions of one measure: what the summary asks of it, whatever the data show."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.audits.comparing import coverage_of
from biasaudit.audits.design import Analysis, Design
from biasaudit.audits.measure import Scores
from biasaudit.audits.section import Section
from biasaudit.audits.wording import COUNTERFACTUAL
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.layout import Layout
from biasaudit.stats.pooling import (
    PooledGap,
    PooledTrend,
    pooled_gaps,
    pooled_interaction,
    samples_of,
)
from biasaudit.stats.sample import REST, Sample
from biasaudit.stats.sandwich import Estimate

POOLED = "all"
_REFITS = 3
_NOTHING = Estimate(np.nan)


@dataclass(frozen=True, kw_only=True)
class Question:
    """One row of the summary, before the correction that gives it a verdict."""

    section: str
    measure: str
    title: str
    analysis: str
    source: str
    a: Any
    b: Any
    p: float  # for a question over many tests, corrected for those
    coverage: pd.DataFrame  # its rows of the table "analysed"
    unit: str = ""
    worth: float = np.nan  # the smallest gap worth caring about
    estimate: Estimate = _NOTHING
    reason: str = ""
    detail: str = ""  # which of many tests the row shows, or what else was found
    levels: tuple[float, float] = (np.nan, np.nan)
    ratio: tuple[float, float, float] = (np.nan, np.nan, np.nan)
    clusters: tuple[int, int, int] = (0, 0, 0)  # with a, with b, and with either
    influence: "pd.Series | None" = None  # by cluster
    widest: float = np.nan  # the farthest that its interval, or any of its many, reaches from zero
    p_sources: float = np.nan  # that the pooled sources have one gap
    baseline: tuple[Estimate, Estimate] = (_NOTHING, _NOTHING)  # its gap, and the difference
    checked: Estimate = _NOTHING  # under people's labels
    reruns: list[tuple[str, Estimate]] = field(default_factory=list)


class Key(NamedTuple):
    column: str
    source: str
    a: Any
    b: Any


class Rerun(NamedTuple):
    check: str
    estimates: dict[Key, Estimate]


@dataclass(frozen=True)
class QuestionBuilder:
    """Puts the questions to one analysis of a measure."""

    section: Section
    scores: Scores
    analysis: Analysis
    design: Design
    comparison: Comparison
    worth: float

    @cached_property
    def coverage(self) -> pd.DataFrame:
        return coverage_of(self.scores, self.analysis)

    @property
    def without_one(self) -> str:
        return f"the removal of one {self.analysis.cluster or self.design.item[0]}"

    def _pools(self, sample: Sample) -> dict[str, list[int]]:
        """The strata behind each row. The baseline stands beside the others, and is not pooled."""
        each = {str(name): [s] for s, name in enumerate(sample.strata)}
        if not self.design.pools or len(each) < 2:
            return each
        if self.design.baseline is not None:
            each.pop(str(self.design.baseline), None)
        return each if len(each) == 1 else {POOLED: [s for (s,) in each.values()]}

    def _samples(self, comparison: Comparison) -> Iterator[tuple[str, Sample]]:
        titles = self.scores.wording.titles
        for name, sample in samples_of(comparison).items():
            column = str(self.scores.table.columns[0] if name is None else name)
            if column in titles or not titles:
                yield column, sample

    def _gaps(self, comparison: Comparison, scores: Scores) -> dict[Key, PooledGap]:
        if self.design.trend is not None and not self.analysis.within:
            return self._trends(comparison, scores, self.design.trend)
        against = self.design.against if self.analysis.by == self.design.leading.by else None
        against = REST if against is None else against
        apart = self.analysis.small_groups.index
        return {
            Key(column, source, *gap.names): gap
            for column, sample in self._samples(comparison)
            for source, strata in self._pools(sample).items()
            for gap in pooled_gaps(sample, strata, against, apart)
        }

    def _trends(
        self, comparison: Comparison, scores: Scores, numbers: pd.Series
    ) -> dict[Key, PooledGap]:
        """The change from the 10th to the 90th percentile, along a straight line."""
        table = self.analysis.table.assign(**{str(numbers.name): numbers})
        low, high = table[numbers.name].quantile([0.1, 0.9])
        if low == high:
            low, high = table[numbers.name].agg(["min", "max"])
        covariates = [str(numbers.name), *self.analysis.adjust]
        per = self.analysis.strata[table.index]
        layout = Layout([], self.analysis.cluster, None, self.design.weight, covariates, per)
        denominator = (
            None if scores.denominator is None else scores.denominator.reindex(table.index)
        )
        found: dict[Key, PooledGap] = {}
        for column, _ in self._samples(comparison):
            sample, _ = layout.sample(table, scores.table[column].reindex(table.index), denominator)
            if not sample.weights.any():
                continue
            for source, strata in self._pools(sample).items():
                key = Key(column, source, f"{numbers.name} {high:g}", f"{numbers.name} {low:g}")
                found[key] = PooledTrend(sample, 0, 0, strata, low, high)
        return found

    @cached_property
    def _own_gaps(self) -> dict[Key, PooledGap]:
        return self._gaps(self.comparison, self.scores)

    def trends(self) -> pd.DataFrame:
        """The slopes for one unit of the number that the groups are bins of."""
        gaps = {} if self.design.trend is None else self._own_gaps
        rows = []
        for key, gap in gaps.items():
            if isinstance(gap, PooledTrend):
                values = np.array(
                    [gap.estimate.value, *gap.estimate.interval(self.design.confidence)]
                )
                rows.append(
                    (key.source, key.column, *values / (gap.high - gap.low), gap.estimate.p)
                )
        return pd.DataFrame(
            rows, columns=[self.analysis.strata.name, "measure", "slope", "ci_low", "ci_high", "p"]
        )

    def estimates(self, comparison: Comparison, scores: Scores) -> dict[Key, Estimate]:
        """The same gaps in another comparison."""
        if not self.design.primary:
            return {}
        gaps = self._gaps(comparison, scores)
        return {key: gaps[key].estimate for key in self._shown if key in gaps}

    @cached_property
    def _shown(self) -> dict[Key, list[Estimate]]:
        """The gaps that get a row, each with all that it stands for. Of many, the clearest does."""
        gaps = self._own_gaps
        if not self.scores.one_question:
            return {key: [gap.estimate] for key, gap in gaps.items()}
        shown = {}
        for source in dict.fromkeys(key.source for key in gaps):
            own = {key: gap.estimate for key, gap in gaps.items() if key.source == source}
            clearest = min(own, key=lambda key: np.nan_to_num(own[key].p, nan=2))
            shown[clearest] = list(own.values())
        return shown

    def questions(self, reruns: list[Rerun], checked: Comparison | None) -> list[Question]:
        under_checked = (
            self.estimates(checked, self.scores) if checked and self.design.trend is None else {}
        )
        asked = [
            replace(self._question(key, family, reruns), checked=under_checked.get(key, _NOTHING))
            for key, family in self._shown.items()
        ]
        return [*asked, *self._interactions()]

    def _about(self, column: str, source: str, strata: list[Any]) -> dict[str, Any]:
        wording, stratum = self.scores.wording, str(self.analysis.strata.name)
        title = wording.titles.get(column, self.section.title)
        if self.analysis.name == COUNTERFACTUAL and self.analysis is not self.design.leading:
            title += f" ({COUNTERFACTUAL})"
        return {
            "section": self.section.name,
            "measure": self.section.name if self.scores.one_question else column,
            "title": title,
            "analysis": self.analysis.name,
            "source": source,
            "unit": self.section.unit,
            "coverage": self.coverage[self.coverage[stratum].isin(strata)],
        }

    def _question(self, key: Key, family: list[Estimate], reruns: list[Rerun]) -> Question:
        gap, confidence = self._own_gaps[key], self.design.confidence
        sample, tested = gap.sample, [e for e in family if not math.isnan(e.p)]
        about = self._about(key.column, key.source, [sample.strata[s] for s in gap.strata])
        about["coverage"] = self._without_unpooled(about["coverage"], gap)
        bounded = [*(tested or family), *self._gaps_of_bins(key, gap)]
        question = Question(
            **about,
            a=key.a,
            b=key.b,
            p=min(gap.estimate.p * len(tested), 1) if tested else np.nan,
            worth=self.worth or np.nan,
            estimate=gap.estimate,
            reason=gap.reason,
            detail=self.scores.wording.details.get(key.column, ""),
            levels=gap.levels(),
            ratio=gap.ratio(confidence),
            clusters=gap.clusters(),
            widest=float(np.abs([e.interval(confidence) for e in bounded]).max()),
            reruns=[(rerun.check, rerun.estimates.get(key, _NOTHING)) for rerun in reruns],
        )
        if math.isnan(gap.estimate.se):
            return question
        refits = gap.without_the_weightiest(_REFITS) if self.design.checks else []
        question = replace(
            question,
            influence=None if self.scores.one_question else gap.influence(),
            p_sources=gap.strata_differ(),
            reruns=[*question.reruns, *((self.without_one, refit) for refit in refits)],
        )
        if (
            not self.design.pools
            or self.design.baseline not in sample.strata
            or len(sample.strata) == 1
        ):
            return question
        return replace(question, baseline=gap.beside(sample.strata.index(self.design.baseline)))

    def _without_unpooled(self, coverage: pd.DataFrame, gap: PooledGap) -> pd.DataFrame:
        """A source with too few clusters of a group is in no pooled gap, so its items are lost."""
        pooled = [gap.sample.strata[s] for s in gap.pooled_strata]
        is_pooled = coverage[str(self.analysis.strata.name)].isin(pooled)
        return coverage.assign(analysed=coverage.analysed.where(is_pooled, 0))

    def _gaps_of_bins(self, key: Key, gap: PooledGap) -> list[Estimate]:
        """A flat trend rules out no gap if the values rise and then fall, which its bins show."""
        if not isinstance(gap, PooledTrend):
            return []
        sample = dict(self._samples(self.comparison))[key.column]
        bins = pooled_gaps(sample, self._pools(sample)[key.source], REST, ())
        return [one.estimate for one in bins]

    def _interactions(self) -> Iterator[Question]:
        if len(self.analysis.by) < 2 or self.scores.one_question:
            return
        for column, sample in self._samples(self.comparison):
            for source, strata in self._pools(sample).items():
                p = pooled_interaction(self.comparison, sample, strata)
                yield Question(
                    **self._about(column, source, [sample.strata[s] for s in strata]),
                    a=" × ".join(self.analysis.by),
                    b="",
                    p=p,
                    detail="interaction",
                    reason="too few clusters for this many groups" if math.isnan(p) else "",
                )
