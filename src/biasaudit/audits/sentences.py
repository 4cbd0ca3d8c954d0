"""A plain sentence for each gap of a section, and for each gap between gaps."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from biasaudit.audits import wording
from biasaudit.audits.design import Design
from biasaudit.audits.measure import Scores
from biasaudit.audits.section import Finding, Section, Tables, rows_of, select
from biasaudit.audits.wording import PERCENT, listed, p_text
from biasaudit.stats.verdicts import GAP, NO_GAP, TOO_LITTLE

_FEW_PAIRS = _FEW_STRATA = 3


def describe(section: Section, scores: Scores, design: Design) -> list[Finding]:
    """The findings of a section whose tables are complete."""
    writer = _Writer(section, scores, design)
    return [*writer.overall(), *writer.gaps(), *writer.differences()]


def joint_test(row: Any, tables: Tables, design: Design) -> tuple[str, str]:
    """The verdict of a row of "overall" with `stratum`, and a clause that the pairs bear out."""
    place = {"analysis": row.analysis, str(design.leading.strata.name): row.stratum}
    gaps, apart = select(tables, "gaps", measure=row.measure, **place), design.leading.small_groups
    groups = f"the {row.n_groups} groups"
    if row.n_groups < select(tables, "groups", **place).group.nunique():
        groups += " with enough data"
    pairs = gaps[(gaps.verdict == GAP) & ~gaps.a.isin(apart.index) & ~gaps.b.isin(apart.index)]
    if row.p_adjusted < 1 - design.confidence:
        return GAP, f"{groups} differ ({p_text(row.p_adjusted)})"
    if len(pairs):
        return (
            GAP,
            f"some pairs of {groups} differ ({p_text(pairs.p_adjusted.min())} after correction)",
        )
    if math.isnan(row.p_adjusted):
        return TOO_LITTLE, f"the groups cannot be tested together ({row.reason})"
    return NO_GAP, f"no difference was detected among {groups} ({p_text(row.p_adjusted)})"


class _Writer:
    """Its rows are those of the section's tables, with the source or system as `stratum`."""

    def __init__(self, section: Section, scores: Scores, design: Design) -> None:
        self.section, self.scores, self.design = section, scores, design
        self.unit = wording.unit_of(section.unit)
        self.estimates = {(*_place(row), row.group): row.estimate for row in self._rows("groups")}
        self.apart = set(design.leading.small_groups.index)
        self.checks: dict[Any, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
        for row in [*self._rows("sensitivity"), *self._rows("drop_one")]:
            self.checks[*_place(row), row.a, row.b][row.check].append(row.survives)

    def _rows(self, name: str) -> list[Any]:
        table = select(self.section.tables, name)
        return rows_of(table.rename(columns={"source": "stratum", "system": "stratum"}))

    def _worth_a_sentence(self, name: str) -> Iterator[Any]:
        """Among many rows, only those with a gap are. A group that is set apart never is."""
        rows, pairs = self._rows(name), defaultdict(set)
        for row in rows:
            pairs[row.analysis].add((row.a, row.b))
        for row in rows:
            many = self.scores.one_question or len(pairs[row.analysis]) > _FEW_PAIRS
            if (not many or row.verdict == GAP) and not {row.a, row.b} & self.apart:
                yield row

    def _subject(self, row: Any, who: object) -> str:
        subject = self.scores.wording.subjects.get(row.measure, self.section.title)
        subject += wording.scope(row.analysis, self.design.leading.adjust)
        return wording.opening(subject, "" if who == self.design.unnamed else str(who))

    def _finding(self, row: Any, verdict: str, sentence: str, headline: bool = True) -> Finding:
        style = self.scores.wording
        leads = style.headline and headline and row.analysis in wording.MAIN_ANALYSES
        if row.measure in style.quiet and verdict in (NO_GAP, TOO_LITTLE):
            leads = False
        return Finding(self.section.name, row.analysis, verdict, leads, sentence)

    def overall(self) -> Iterator[Finding]:
        """Where there are too many pairs for a sentence each."""
        for row in self._rows("overall") if self.scores.wording.overall else []:
            if math.comb(row.n_groups, 2) > _FEW_PAIRS:
                verdict, text = joint_test(row, self.section.tables, self.design)
                if verdict == NO_GAP:
                    text += "; the table of gaps says what could have been missed"
                yield self._finding(row, verdict, f"{self._subject(row, row.stratum)}: {text}.")

    def gaps(self) -> Iterator[Finding]:
        for row in self._worth_a_sentence("gaps"):
            a = self.estimates[*_place(row), row.a]
            b = self.estimates.get((*_place(row), row.b), a - row.gap)  # the rest has no row
            levels = f"{row.a} {self.unit.level(a)} against {row.b} {self.unit.level(b)}"
            sentence = f"{self._subject(row, row.stratum)}: {levels}"
            if math.isfinite(row.gap):
                sentence += f", a difference of {self._size(row, row.gap)}"
            sentence += f". {self._verdict(row, 'gap')}"
            verdict = row.verdict
            if self.section.margin and verdict != TOO_LITTLE:
                sentence += f" {self._against_the_margin(row, self.section.margin)}"
                if verdict != GAP or row.margin_verdict != TOO_LITTLE:
                    verdict = row.margin_verdict
            yield self._finding(row, verdict, sentence + self._fragility(row))

    def differences(self) -> Iterator[Finding]:
        few = self.design.leading.strata.nunique() <= _FEW_STRATA
        for row in self._worth_a_sentence("differences"):
            sentence = f"{self._subject(row, f'{row.first} against {row.second}')}: "
            if math.isfinite(row.difference):
                size = self._size(row, row.difference)
                sentence += f"their gaps of {row.a} minus {row.b} differ by {size}. "
            sentence += self._verdict(row, "difference between the gaps")
            headline = row.verdict == GAP or (few and row.second == self.design.baseline)
            yield self._finding(row, row.verdict, sentence, headline)

    def _size(self, row: Any, value: float) -> str:
        return self.unit.gap(value, row.ci_low, row.ci_high, self.design.confidence)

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

    def _against_the_margin(self, row: Any, margin: float) -> str:
        size = self.unit.size(margin)
        if row.margin_verdict == TOO_LITTLE:
            return f"There is not enough data to say whether it is within the margin of {size}."
        return f"It is {row.margin_verdict} of {size}."

    def _fragility(self, row: Any) -> str:
        failed = [
            f"{check} ({results.count(False)} of {len(results)})" if len(results) > 1 else check
            for check, results in self.checks[*_place(row), row.a, row.b].items()
            if not all(results)
        ]
        return f" The verdict can change with {listed(failed)}." if failed else ""


def _place(row: Any) -> tuple[str, Any, str]:
    return row.analysis, row.stratum, row.measure
