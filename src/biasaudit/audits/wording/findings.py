"""A plain sentence for each gap of a measure, and for each gap between gaps."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from biasaudit.audits.core.measure import part_of
from biasaudit.audits.core.result import Finding, Result
from biasaudit.audits.core.tables import rows_of
from biasaudit.audits.wording import phrases
from biasaudit.audits.wording.phrases import PERCENT, p_text
from biasaudit.stats.verdicts import GAP, NO_GAP, TOO_LITTLE

_FEW_PAIRS = 3


def describe(result: Result, unnamed: str) -> list[Finding]:
    name = result.measure.name
    found = [Finding(name, "", TOO_LITTLE, True, text) for text in result.scores.cautions]
    writer = _Writer(result, unnamed)
    overview = writer.of_many_columns() if result.scores.one_question else writer.of_many_groups()
    return [*result.findings, *found, *overview, *writer.gaps(), *writer.differences()]


class _Writer:
    """Its rows are those of the result's tables, with the source or system as `stratum`."""

    def __init__(self, result: Result, unnamed: str) -> None:
        self.result = result
        self.unnamed = unnamed
        self.unit = phrases.unit_of(result.measure.unit)
        self.levels = {(*_place(row), row.group): row.estimate for row in self._rows("groups")}
        self.checks: dict[Any, list[tuple[str, bool]]] = defaultdict(list)
        for row in [*self._rows("sensitivity"), *self._rows("drop_one")]:
            self.checks[*_place(row), row.a, row.b].append((row.check, row.survives))

    def _table(self, name: str) -> Any:
        if (table := self.result.tables.get(name)) is None:
            return pd.DataFrame()
        return table.rename(columns={"source": "stratum", "system": "stratum"})

    def _rows(self, name: str) -> list[Any]:
        return rows_of(self._table(name))

    def _worth_a_sentence(self, name: str) -> Iterator[Any]:
        """Among many rows, only those with a gap are."""
        rows = self._rows(name)
        pairs = Counter(analysis for analysis, *_ in {(r.analysis, r.a, r.b) for r in rows})
        few = 0 if self.result.scores.one_question else _FEW_PAIRS
        return (row for row in rows if pairs[row.analysis] <= few or row.verdict == GAP)

    def _finding(self, row: Any, who: object, column: str, verdict: str, text: str) -> Finding:
        measure = self.result.measure
        part = part_of(measure, column)
        subject = part.title + phrases.qualifier(row.analysis, self.result.design.leading.adjust)
        start = phrases.opening(subject, "" if who == self.unnamed else str(who))
        leads = measure.role != "exploratory" and row.analysis in phrases.MAIN_ANALYSES
        if self.result.scores.one_question and column != measure.name:
            leads = False
        return Finding(
            measure.name, row.analysis, verdict, leads and part.asked, f"{start}: {text}"
        )

    def of_many_groups(self) -> Iterator[Finding]:
        """The joint test, where there are too many pairs for a sentence each or one is worst."""
        worst = {_place(row): row for row in self._rows("worst")}
        with_gaps = {_place(row) for row in self._rows("gaps") if row.verdict == GAP}
        for row in self._rows("overall"):
            if not worst and math.comb(row.n_groups, 2) <= _FEW_PAIRS:
                continue
            groups = f"the {row.n_groups} groups"
            verdict, text = NO_GAP, f"no difference was detected among {groups}"
            if row.p_adjusted < self.result.design.rule.alpha:
                verdict, text = GAP, f"{groups} differ"
            elif math.isnan(row.p_adjusted):
                verdict, text = TOO_LITTLE, f"the groups cannot be tested together ({row.reason})"
            text += "." if verdict == TOO_LITTLE else f" ({p_text(row.p_adjusted)})."
            if verdict != GAP and _place(row) in with_gaps:
                verdict, text = GAP, f"some pairs of {groups} differ."
            if top := worst.get(_place(row)):
                rivals = f"the data cannot tell it from {len(top.rivals)} of the others"
                text += f" It is highest for {top.group}, at {self.unit.level(top.estimate)}; "
                text += f"{rivals}." if top.rivals else "it is above every other."
            yield self._finding(row, row.stratum, row.measure, verdict, text)

    def of_many_columns(self) -> Iterator[Finding]:
        """One finding for all the columns of each analysis and source."""
        gaps = self._table("gaps")
        for _, rows in gaps.groupby(["analysis", "stratum"], sort=False) if len(gaps) else []:
            tested = rows[rows.p.notna()]
            shown = rows[rows.verdict == GAP].sort_values("gap", key=abs)
            top = rows_of(shown if len(shown) else rows)[-1]
            if len(shown):
                text = (
                    f"there is a gap in {shown.measure.nunique()} of {tested.measure.nunique()}. "
                    f"The largest is in {part_of(self.result.measure, top.measure).title}, where "
                    f"{top.a} minus {top.b} is {self._size(top, top.gap)}."
                )
                verdict = GAP
            elif len(tested):
                missed = self.unit.size(tested.detectable.median())
                text = (
                    f"no gap was detected in any of {tested.measure.nunique()}; for a typical one, "
                    f"a gap under {missed} could have been missed."
                )
                verdict = NO_GAP
            else:
                text = f"there is not enough data for a verdict ({top.reason})."
                verdict = TOO_LITTLE
            yield self._finding(top, top.stratum, self.result.measure.name, verdict, text)

    def gaps(self) -> Iterator[Finding]:
        margin = self.result.measure.margin
        for row in self._worth_a_sentence("gaps"):
            a = self.levels[*_place(row), row.a]
            b = self.levels.get((*_place(row), row.b), a - row.gap)  # the rest has no row
            text = f"{row.a} {self.unit.level(a)} against {row.b} {self.unit.level(b)}"
            if math.isfinite(row.gap):
                text += f", a difference of {self._size(row, row.gap)}"
            text += f". {self._verdict(row, 'gap')}"
            verdict = row.verdict
            if margin and verdict != TOO_LITTLE:
                where = f"It is {row.margin_verdict}"
                if row.margin_verdict == TOO_LITTLE:
                    where = "There is not enough data to say whether it is within the margin"
                text += f" {where} of {self.unit.size(margin)}."
                if verdict != GAP or row.margin_verdict != TOO_LITTLE:
                    verdict = row.margin_verdict
            yield self._finding(row, row.stratum, row.measure, verdict, text + self._fragility(row))

    def differences(self) -> Iterator[Finding]:
        for row in self._worth_a_sentence("differences"):
            text = self._verdict(row, "difference between the gaps")
            if math.isfinite(row.difference):
                size = self._size(row, row.difference)
                text = f"their gaps of {row.a} minus {row.b} differ by {size}. {text}"
            who = f"{row.first} against {row.second}"
            finding = self._finding(row, who, row.measure, row.verdict, text)
            yield finding._replace(headline=finding.headline and row.verdict == GAP)

    def _size(self, row: Any, value: float) -> str:
        return self.unit.gap(value, row.ci_low, row.ci_high, self.result.design.rule.confidence)

    def _verdict(self, row: Any, what: str) -> str:
        if row.verdict == TOO_LITTLE:
            return f"There is not enough data for a verdict ({row.reason})."
        p = p_text(row.p_adjusted)
        if row.p_adjusted != row.p:
            p += " after correction"
        if row.verdict == GAP:
            return f"This is a {what} ({p})."
        if not math.isfinite(row.detectable):
            return f"No {what} was detected ({p})."
        missed = f"one under {self.unit.size(row.detectable)}"
        if self.unit is PERCENT and row.detectable >= 1:
            missed = "even a very large one"
        return f"No {what} was detected ({p}); {missed} could have been missed."

    def _fragility(self, row: Any) -> str:
        failed = phrases.overturned_by(self.checks[*_place(row), row.a, row.b])
        return f" The verdict can change with {failed}." if failed else ""


def _place(row: Any) -> tuple[str, Any, str]:
    return row.analysis, row.stratum, row.measure
