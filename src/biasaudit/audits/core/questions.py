"""What the summary asks of one measure, whatever the data show, and the checks on the answers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.audits.core.comparing import compare, rows_of_scores
from biasaudit.audits.core.coverage import coverage_of, covers_enough
from biasaudit.audits.core.design import Analysis, Variant
from biasaudit.audits.core.measure import part_of
from biasaudit.audits.core.result import NO_ESTIMATE, Question, Result
from biasaudit.audits.core.scores import Scores
from biasaudit.io.provenance import quietly
from biasaudit.stats.comparison import Comparison, samples_of
from biasaudit.stats.pooling import (
    PooledGap,
    pooled_gaps,
    pooled_interaction,
    pooled_levels,
    pools_of,
)
from biasaudit.stats.robustness import surviving
from biasaudit.stats.sample import REST, Sample
from biasaudit.stats.slopes import pooled_trend

_REFITS = 3
_MOST_PAIRS = 300  # to plan and check one by one
_OF_EXPECTED = {"a": "group", "level_a": "estimate", "level_b": "expected"} | {
    name: name for name in ("gap", "ci_low", "ci_high", "p")
}


class Key(NamedTuple):
    column: str
    source: str
    a: Any
    b: Any


class Rerun(NamedTuple):
    variant: Variant
    comparison: Comparison
    gaps: dict[Key, PooledGap]


@dataclass(frozen=True)
class Inquiry:
    """Puts the questions to an analysis that is under the gate."""

    result: Result
    analysis: Analysis
    comparison: Comparison
    whole: Analysis | None = None  # of which it is a main effect

    @property
    def _leads(self) -> bool:
        return self.analysis is self.result.design.leading

    @property
    def _without_one(self) -> str:
        return f"the removal of one {self.analysis.cluster or 'row'}"

    @cached_property
    def _coverage(self) -> pd.DataFrame:
        return coverage_of(self.result.scores, self.whole or self.analysis)

    def _pools(self, comparison: Comparison) -> Iterator[tuple[str, str, Sample, list[int]]]:
        """Each column that is asked about, with each source and the strata behind that."""
        design = self.result.design
        for (column,), sample in samples_of(comparison).parts:
            if part_of(self.result.measure, column).asked:
                pools = pools_of(sample, design.baseline, together=design.pools)
                yield from ((column, source, sample, strata) for source, strata in pools.items())

    def _pooled(self, comparison: Comparison, scores: Scores) -> dict[Key, PooledGap]:
        analysis = self.analysis
        found: dict[Key, PooledGap] = {}
        for column, source, sample, strata in self._pools(comparison):
            if expected := self.result.measure.expected:
                gaps = pooled_levels(sample, strata, expected)
            elif analysis.trend is None:
                gaps = pooled_gaps(sample, strata, analysis.against)
            else:
                gaps = self._trend(scores, column, strata, analysis.trend)
            found |= {Key(column, source, *gap.names): gap for gap in gaps}
        return found

    def _trend(
        self, scores: Scores, column: str, strata: list[int], numbers: pd.Series
    ) -> list[PooledGap]:
        analysis = self.analysis
        values, denominator = rows_of_scores(scores, analysis.table.index)
        return pooled_trend(
            analysis.table.assign(**{str(numbers.name): numbers}),
            values[column],
            [str(numbers.name), *analysis.adjust],
            strata,
            cluster=analysis.clusters,
            per=analysis.strata[analysis.table.index],
            denominator=denominator,
            weight=self.result.design.weight,
        )

    @cached_property
    def _gaps(self) -> dict[Key, PooledGap]:
        return self._pooled(self.comparison, self.result.scores)

    def _rerun(self, variant: Variant, checked: Mapping[str, Any] | None = None) -> Rerun:
        design = self.result.design
        scores = variant.scores or self.result.scores
        margin = self.result.measure.margin
        with quietly():
            again = compare(scores, variant.analysis or self.analysis, design, margin, checked)
            return Rerun(variant, again, self._pooled(again, scores))

    @cached_property
    def _reruns(self) -> list[Rerun]:
        design = self.result.design
        own = self.result.scores.variants
        if isinstance(own, Mapping):
            own = [Variant(check, check, scores) for check, scores in own.items()]
        wanted = self._leads and design.checks
        return [self._rerun(variant) for variant in chain(design.variants, own)] if wanted else []

    @cached_property
    def _checked(self) -> Rerun | None:
        """The comparison under people's labels, if a sample has any that bear on it."""
        design = self.result.design
        scores = design.unchecked.scores or self.result.scores
        analysis = design.unchecked.analysis or self.analysis
        labels = {
            name: labels.reindex(analysis.table.index)
            for name, labels in design.checked.items()
            if name in analysis.by or name in scores.table
        }
        many = scores.one_question and not self.result.measure.categories
        if not labels or not self._leads or many or analysis.within:
            return None
        return self._rerun(design.unchecked, labels)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The coverage, the trends, the plan and the checks."""
        result = self.result
        stratum = str(self.analysis.strata.name)
        tables = {"analysed": self._coverage.rename(columns={"stratum": stratum})}
        confidence = result.design.rule.confidence
        if result.measure.expected:
            tables["expected"] = pd.DataFrame(
                {stratum: key.source, "measure": key.column} | gap.figures(confidence)
                for key, gap in self._gaps.items()
            ).rename(columns=_OF_EXPECTED)[[stratum, "measure", *_OF_EXPECTED.values()]]
        elif self.analysis.trend is not None:
            tables["trends"] = pd.DataFrame(
                {stratum: key.source, "measure": key.column} | gap.slope(confidence)
                for key, gap in self._gaps.items()
            )
        if self._checked:
            tables["checked_gaps"] = self._checked.comparison.gaps
        many = result.scores.one_question
        comparison = self.comparison
        if len(comparison.gaps[["a", "b"]].drop_duplicates()) > _MOST_PAIRS:
            with quietly():
                against_rest = replace(self.analysis, against=REST)
                comparison = compare(
                    result.scores, against_rest, result.design, result.measure.margin
                )
        if self._leads and result.worth and not many and result.measure.role != "exploratory":
            tables["plan"] = comparison.plan(result.worth)
        if self._leads and result.design.checks:
            rows = comparison.drop_one_cluster(only_gaps=many).query("n_tried > 0")
            rows = rows.astype({"survives": bool, "most_influential": str})
            tables["drop_one"] = rows.assign(check=self._without_one)
        if self._reruns:
            tables["sensitivity"] = pd.concat(
                surviving(
                    self.comparison.gaps, again.gaps, check=variant.check, variant=variant.name
                )
                for variant, again, _ in self._reruns
            )
        return tables

    def questions(self) -> list[Question]:
        if self.result.measure.role == "exploratory":
            return []
        many = self.result.scores.one_question
        families: dict[tuple[str, str], list[Key]] = {}
        for key in self._gaps:
            families.setdefault(("" if many else key.column, key.source), []).append(key)
        questions = []
        for (column, source), keys in families.items():
            gated = self._gated(column, source)
            if many:
                questions.append(self._clearest(keys, gated))
            else:
                questions += map(self._question, keys, self._shared_out(gated, keys))
        return [*questions, *self._interactions()]

    def _gated(self, column: str, source: str) -> pd.DataFrame | None:
        """The gaps under the margin, by people's labels too, and whether each is well covered."""
        design = self.result.design
        is_replaced = not design.pools and source == str(design.baseline)
        if is_replaced or not self.result.measure.margin:
            return None
        gaps = self.comparison.gaps.assign(checked=False)
        if self._checked:
            gaps = pd.concat([gaps, self._checked.comparison.gaps.assign(checked=True)])
        gaps = gaps.rename(columns={self.analysis.strata.name: "stratum"})
        gaps = gaps[gaps.measure == column] if column else gaps
        enough = pd.Series(
            {name: covers_enough(rows) for name, rows in self._coverage.groupby("stratum")}
        )
        gaps = gaps.merge(enough.rename("covered"), "right", left_on="stratum", right_index=True)
        if self.result.measure.expected:  # the groups are meant to differ
            return gaps[:0]
        return gaps if design.pools else gaps[gaps.stratum.astype(str) == source]

    def _shared_out(self, gated: pd.DataFrame | None, keys: list[Key]) -> list[Any]:
        """Each pair of groups is answered for by the one that could lie farther from the rest."""
        if gated is None:
            return [None] * len(keys)
        confidence = self.result.design.rule.confidence
        order = sorted(keys, key=lambda key: -self._gaps[key].estimate.reach(confidence))
        rank = {key.a: place for place, key in enumerate(order)}
        owner = gated[["a", "b"]].map(rank.get).astype(float).min(axis=1).fillna(0)
        return [gated[owner == rank[key.a]] for key in keys]

    def _clearest(self, keys: list[Key], gated: pd.DataFrame | None) -> Question:
        """One question for many gaps, with Bonferroni's correction."""
        tested = [key for key in keys if not np.isnan(self._gaps[key].estimate.p)]
        key = min(tested or keys, key=lambda key: self._gaps[key].estimate.p)
        question = self._question(key, gated)
        p = np.minimum(question.estimate.p * len(tested), 1)
        level = self.result.design.rule.alpha / max(len(tested), 1)
        clear = [other.column for other in tested if self._gaps[other].estimate.p < level]
        return replace(
            question,
            figures=question.figures
            | {"p": p, "also": [c for c in dict.fromkeys(clear) if c != key.column]},
            family=[self._gaps[key].estimate for key in tested or keys],
            influence=None,
            of_many=True,
        )

    def _about(self, column: str, source: str, sample: Sample, used: list[int]) -> dict[str, Any]:
        """A source with too few clusters of a group is in no pooled gap, so its items are lost."""
        design = self.result.design
        strata = self._coverage.stratum.astype(str)
        pooled = design.pools and source != str(design.baseline)
        rows = self._coverage[strata != str(design.baseline) if pooled else strata == source]
        is_used = rows.stratum.isin([sample.strata[s] for s in used])
        return {
            "measure": self.result.measure,
            "column": column,
            "analysis": self.analysis.name,
            "aside": "" if self._leads else self.analysis.name,
            "source": source,
            "cluster": self.analysis.cluster,
            "unlike": source in map(str, self.analysis.unlike),
            "coverage": rows.assign(analysed=rows.analysed.where(is_used, 0)),
        }

    def _question(self, key: Key, gated: pd.DataFrame | None) -> Question:
        design = self.result.design
        confidence = design.rule.confidence
        gap = self._gaps[key]
        figures = gap.figures(confidence) | {"clusters_needed": gap.clusters_for(self.result.worth)}
        if design.pools and not self.result.measure.expected:
            figures |= gap.beside(design.baseline)
        family = [gap.estimate, *self._bins(key)]
        reruns = [(rerun.variant.check, _estimate(rerun, key)) for rerun in self._reruns]
        if design.checks and not self.whole:
            reruns += [(self._without_one, one) for one in gap.without_the_weightiest(_REFITS)]
        if self._checked and self.analysis.trend is None:
            checked = _estimate(self._checked, key)
            low, high = checked.interval(confidence)
            figures |= {"checked_gap": checked.value, "checked_low": low, "checked_high": high}
            family.append(checked)
            reruns.append(("people's labels", checked))
        return Question(
            **self._about(key.column, key.source, gap.sample, gap.pooled_strata),
            figures=figures,
            worth=self.result.measure.margin or self.result.worth or np.nan,
            estimate=gap.estimate,
            family=family,
            gated=gated,
            influence=gap.influence(),
            reruns=reruns,
        )

    def _bins(self, key: Key) -> Iterator[Any]:
        """A flat trend rules out no gap if the values rise and then fall, which its bins show."""
        if self.analysis.trend is None or self.result.measure.expected:
            return
        for column, source, sample, strata in self._pools(self.comparison):
            if (column, source) == key[:2]:
                yield from (gap.estimate for gap in pooled_gaps(sample, strata, None))

    def _interactions(self) -> Iterator[Question]:
        if len(self.analysis.by) < 2 or self.result.scores.one_question:
            return
        for column, source, sample, strata in self._pools(self.comparison):
            figures = pooled_interaction(sample, strata, samples_of(self.comparison).factors)
            yield Question(
                **self._about(column, source, sample, strata),
                figures=figures | {"a": " × ".join(self.analysis.by), "b": ""},
                gated=self._gated(column, source),
            )


def _estimate(rerun: Rerun, key: Key) -> Any:
    return rerun.gaps[key].estimate if key in rerun.gaps else NO_ESTIMATE
