"""The answer in a few plain sentences."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from biasaudit.audits.core.decide import INCONCLUSIVE, SMALL, Answer, Reason
from biasaudit.audits.core.tables import Tables, rows_of, select
from biasaudit.audits.wording.figures import stratum_of
from biasaudit.audits.wording.phrases import listed, lowered, opening, plural, unit_of
from biasaudit.audits.wording.scope import Scope
from biasaudit.errors import count
from biasaudit.stats.changes import GROUP
from biasaudit.stats.layout import NOT_COMPARED
from biasaudit.stats.pooling import EXPECTED, POOLED
from biasaudit.stats.verdicts import BEYOND, GAP, WITHIN

_NAMED = 3
_RANKED = 8
_FEW = 10  # clusters
_WORTH_SAYING = 0.9  # a verdict on less of the items than this says so
_CLAIM = "{A} score {higher} on {title} than {B} do"
_CAUSES = {
    Reason.UNSEEN: "rests on under half of the items of a source or of a group",
    Reason.WIDE: "has an interval that is too wide",
    Reason.UNTESTED: "could not be tested",
    Reason.LARGE: "is shown to exceed it",
    Reason.UNLIKE: "was not measured on the baseline's items",
}


@dataclass(frozen=True)
class Writer:
    summary: pd.DataFrame
    scope: Scope
    tables: Tables

    def sentences(self, most: int) -> list[str]:
        """The gaps, largest first; then the questions without one; then what it all rests on."""
        summary = self.summary
        gaps = summary[(summary.verdict == GAP) & (summary.role != "check")]
        # A gap that fails the gate goes first, and one that is too small to matter goes last.
        ranked = gaps.assign(
            fails=gaps.why == Reason.LARGE,
            matters=gaps.why != Reason.SMALL,
            primary=gaps.role == "primary",
            main=gaps.aside.str.endswith("held equal"),
            size=(gaps.gap.abs() / gaps.worth).fillna(0),
        ).sort_values(
            ["fails", "matters", "primary", "main", "size"], ascending=False, kind="stable"
        )
        measures = [rows for _, rows in ranked.groupby(["section", "measure"], sort=False)]
        others = self._others(len(gaps) > 0)
        ranking = self._ranking(rows_of(ranked if len(gaps) else summary)[0])
        basis = self._basis()
        rest = [clauses for clauses in (others, basis) if clauses]
        room = max(most - len(rest), 1)
        found = list(map(self._gaps, measures[:room]))
        if len(measures) > room > 1:
            found[-1] = self._further(measures[room - 1 :])
        sentences = [*found, *map("; ".join, rest)]
        if len(sentences) < most:
            sentences[1:1] = ranking
        else:
            sentences[0] = "; ".join([sentences[0], *ranking])
        if basis:  # each caveat gets a sentence, as far as there is room
            alone = min(max(most - len(sentences), 0), len(basis) - 1)
            sentences[-1:] = [*basis[:alone], "; ".join(basis[alone:])]
        return [f"{opening(text)}." for text in sentences]

    def _ranking(self, top: Any) -> list[str]:
        """The levels of many groups, in the measure and the source of this row."""
        rows = self.summary[(self.summary.title == top.title) & (self.summary.source == top.source)]
        rows = rows.dropna(subset="level_a").sort_values("level_a", ascending=False)
        if len(rows) < _NAMED or not self._is_rest(top.b):
            return []
        ranks = list(map(self._ranked, rows_of(rows)))
        if len(ranks) > _RANKED:
            ranks[_RANKED - 3 : -2] = [count(len(ranks) - _RANKED + 1, "other")]
        what = f"{lowered(top.part.title)}{self._where(top.source)}"
        return [f"from highest to lowest in {what}, the groups are {listed(ranks)}"]

    def _ranked(self, row: Any) -> str:
        """A small group may be first or last by chance, so its size is given."""
        noun = self._cluster(row)
        size = (
            f", from {count(row.clusters_a, noun, plural(noun))}" if row.clusters_a < _FEW else ""
        )
        return f"{row.a} ({self._level(row, row.level_a)}{size})"

    def _level(self, row: Any, level: float) -> str:
        """A z-score is given as the score for each 100 of what was scored."""
        if row.part.shares is None:
            return unit_of(row.unit).level(level)
        mean, spread, _ = row.part.shares
        return f"{100 * (mean + spread * level):.1f}".replace("-", "−")

    def _gaps(self, rows: pd.DataFrame) -> str:
        """One sentence for all the gaps in one measure."""
        top, *others = rows_of(rows)
        clauses = [self._claim(top), *self._sources(top), *self._also(top, others)]
        if top.also:
            clauses.append(f"the groups also differ in {listed(top.also, _NAMED)}")
        if top.b == EXPECTED and top.unit == "%" and top.level_b != 0.5:
            leans = (top.gap > 0) == (top.level_b > 0.5)
            clauses.append(f"that {'amplifies' if leans else 'softens'} the known imbalance")
        if top.why == Reason.SMALL:
            clauses.append("the gap is real, but too small to matter")
        if checks := rows.fragile[rows.fragile != ""].tolist():
            which = "this" if top.fragile else "some of this"
            clauses.append(f"but {which} can change with {checks[0]}")
        return "; ".join(dict.fromkeys(clauses))

    def _claim(self, row: Any) -> str:
        """Who has more than whom, and by how much. A group that meets the rest is the subject."""
        if math.isnan(row.gap):
            return f"{lowered(row.title)}: {self._untold(row)}"
        sides = [(row.a, row.level_a), (row.b, row.level_b)]
        sign = math.copysign(1, row.gap)
        is_lower = sign < 0 and (self._is_rest(row.b) or row.b == EXPECTED)
        (a, level_a), (b, level_b) = sides if sign > 0 or is_lower else sides[::-1]
        claim = row.part.claim or _CLAIM
        if row.b == EXPECTED:
            claim = "{A} score {higher} on {title} than expected"
        elif math.isnan(row.level_a) and self.scope.leading.trend is not None:
            claim = "{title} is {higher} for {a} than for {b}"
        text = claim.format(
            measure=lowered(row.name),
            A=self._name(a),
            B=self._name(b),
            a=a,
            b=b,
            title=lowered(row.part.title),
            more="less" if is_lower else "more",
            higher="lower" if is_lower else "higher",
        )
        text += f"{self._where(row.source)}{f' ({row.aside})' if row.aside else ''}: "
        if math.isfinite(level_a):
            per = f" per 100 {row.part.shares[2]}" if row.part.shares else ""
            text += f"{self._level(row, level_a)} against {self._level(row, level_b)}{per}, "
        text += f"a gap of {self._size(row, sign, row.gap, row.ci_low, row.ci_high)}"
        if math.isfinite(row.checked_low):
            checked = self._size(row, sign, row.checked_gap, row.checked_low, row.checked_high)
            text += f", or of {checked} under your checked labels"
        return text

    def _untold(self, row: Any) -> str:
        """What a row without a gap of its own found."""
        if row.detail == "interaction":
            return f"{row.a.replace(' × ', ' and ')} interact"
        return str(row.detail)

    def _is_rest(self, label: Any) -> bool:
        return label not in self.scope.leading.names and label in ("rest", "all others")

    def _name(self, label: Any) -> str:
        if label == EXPECTED:
            return "the known figure"
        return "the others" if self._is_rest(label) else self.scope.name_group(label)

    def _size(self, row: Any, sign: float, gap: float, *ends: float) -> str:
        unit = unit_of(row.unit)
        if math.isnan(ends[0]):
            every = f" in every {self._cluster(row)}" if math.isfinite(row.p) else ""
            return unit.size(sign * gap) + every
        low, high = (unit.number(end) for end in sorted(sign * end for end in ends))
        level = 100 * self.scope.design.rule.confidence
        return f"{unit.size(sign * gap)} ({level:g}% interval {low} to {high})"

    def _cluster(self, row: Any) -> str:
        """What one of a row's clusters is called."""
        return (
            row.cluster.removesuffix("_id") if isinstance(row.cluster, str) else self.scope.item[0]
        )

    def _where(self, *sources: str) -> str:
        is_whole = sources[0] == POOLED or self.scope.leading.strata.nunique() == 1
        return "" if is_whole else f" in {listed((f'“{name}”' for name in sources), _NAMED)}"

    def _sources(self, row: Any) -> list[str]:
        alpha = self.scope.design.rule.alpha
        clauses = ["the sources differ in it"] if row.p_sources_differ < alpha else []
        if math.isfinite(row.p_baseline):
            size = unit_of(row.unit).size(row.baseline_gap * math.copysign(1, row.gap))
            differs = "differs" if row.p_baseline < alpha else "was not shown to differ"
            clauses.append(f"it {differs} from the {size} in {self.scope.design.baseline}")
        return clauses

    def _also(self, top: Any, others: list[Any]) -> list[str]:
        """The measure's other gaps, by their direction."""
        clauses = [self._untold(row) for row in others if math.isnan(row.gap)]
        for word, sign in (("higher", 1), ("lower", -1)):
            places: dict[str, list[str]] = {}
            for row in (row for row in others if row.gap * sign > 0):
                if top.aside and not row.aside:
                    continue  # the main effects say it more simply
                than = "" if self._is_rest(row.b) else f" than for {self._name(row.b)}"
                places.setdefault(self._name(row.a) + than, []).append(row.source)
            named = [who + self._where(*sources) for who, sources in places.items()]
            if named:
                also = "also " if sign * top.gap > 0 else ""
                clauses.append(f"it is {also}{word} for {listed(named, _NAMED, 'other group')}")
        return clauses

    def _further(self, measures: list[pd.DataFrame]) -> str:
        parts = [
            lowered(rows.title.iloc[0]).removesuffix(f" ({rows.aside.iloc[0]})")
            + " (overturned by a check)" * all(rows.fragile)
            for rows in measures
        ]
        return f"there are also gaps in {listed(parts)}"

    def _others(self, after_gaps: bool) -> list[str]:
        """The questions with no gap: those that leave one open, and those that rule one out."""
        summary = self.summary
        small = summary[summary.verdict == SMALL]
        open_ = summary[summary.verdict == INCONCLUSIVE]
        asked_for = summary[(summary.verdict == GAP) & (summary.role == "check")]
        clauses = []
        if len(split := open_[open_.p_sources_differ < self.scope.design.rule.alpha]):
            clauses.append(f"the sources differ in {self._which(split)}")
        if len(open_):
            clauses.append(
                f"the data cannot tell whether there is a gap in {self._which(open_)}"
                + self._needed(open_)
            )
        if len(small):
            under = unit_of(small.unit.iloc[0]).size(small.worth.iloc[0])
            size = f" (under {under})" if small.worth.nunique() == small.unit.nunique() == 1 else ""
            none = len(small) == len(summary) and "changes" not in self.tables
            clauses.append(
                "no gap was found: " * none
                + f"any gap in {self._which(small)} is small at most{size}"
            )
        if len(summary) == 1 and not after_gaps and summary.gap.notna().all():
            clauses.append(f"in this sample, {self._claim(rows_of(summary)[0])}")
        if checks := [check for check in (*small.fragile, *open_.fragile) if check]:
            clauses.append(f"but that can change with {checks[0]}")
        if len(asked_for):
            clauses.append(f"as the prompts asked, the groups differ in {self._which(asked_for)}")
        return clauses

    def _which(self, rows: pd.DataFrame) -> str:
        """Whole measures are named, and so are a few parts of one. Others are counted."""
        summary = self.summary
        titles = list(map(lowered, rows.title.unique()))
        if len(rows) == summary.title.isin(rows.title).sum() and len(titles) <= _NAMED + 1:
            return listed(titles)
        if len(titles) == 1 and len(rows) <= _NAMED:
            parts = [
                f"{row.a}{self._where(row.source)}"
                if summary.a.nunique() > 1
                else f"“{row.source}”"
                for row in rows_of(rows)
            ]
            return f"{titles[0]} for {listed(parts)}"
        if len(rows) == len(summary):
            return f"each of the {len(summary)} questions"
        return f"{len(rows)} of the {len(summary)} questions"

    def _needed(self, rows: pd.DataFrame) -> str:
        known = rows[rows.clusters_needed > rows.clusters].sort_values("clusters_needed")
        if known.empty:
            return f" ({rows.reason.iloc[0]})" if all(rows.reason) else ""
        row = rows_of(known)[len(known) // 2]
        noun = self._cluster(row)
        have = f"{row.clusters:,}"
        if len(rows) == 1 and row.clusters == row.clusters_a + row.clusters_b:
            have = f"{row.clusters_a:,} {row.a} and {row.clusters_b:,} {row.b}"
        measure = f" in {lowered(row.title)}" if rows.title.nunique() > 1 else ""
        if self._is_rest(row.b) and len(rows) > 1:
            measure += f" for {self._name(row.a)}"
        return (
            f", and finding one of {unit_of(row.unit).size(row.worth)}{measure} would take "
            f"{count(row.clusters_needed, noun, plural(noun))}, where there are {have}"
        )

    def _basis(self) -> list[str]:
        """The share of the items that the verdicts rest on, and the groups without an interval."""
        summary = self.summary
        clauses = list(self.scope.caveats)
        if len(partial := summary[summary.analysed < _WORTH_SAYING]):
            shares = (f"{share:.0%}" for share in partial.analysed.agg(["min", "max"]))
            which = "" if len(partial) == len(summary) else f" on {self._which(partial)}"
            loss = partial.loss.mode().iloc[0]
            for row in rows_of(partial[partial.loss.str.startswith("the loss differs")])[:1]:
                is_shared = (partial.loss == row.loss).all()
                loss = row.loss if is_shared else f"in {lowered(row.title)} {row.loss}"
            clauses.append(
                f"the verdicts{which} rest on {' to '.join(dict.fromkeys(shares))} of the "
                f"{self.scope.item[1]}{self._commonest_loss(partial)}, and {loss}"
            )
        alone = summary[(summary.clusters_a == 1) & (summary.title == summary.title.iloc[0])]
        alone = alone.drop_duplicates("a")
        if len(alone) and len(self.scope.leading.names) > 2:
            levels = [
                f"“{row.a}” ({unit_of(row.unit).level(row.level_a)}{self._where(row.source)})"
                for row in rows_of(alone)
            ]
            noun = self._cluster(rows_of(alone)[0])
            where = f" in {lowered(alone.title.iloc[0])}" if summary.title.nunique() > 1 else ""
            clauses.append(
                f"with one {noun} there is no interval{where} for {listed(levels, _NAMED)}"
            )
        return clauses

    def _commonest_loss(self, partial: pd.DataFrame) -> str:
        excluded = select(self.tables, "excluded")
        excluded = excluded.reindex(columns=["section", "analysis", "reason", "n"])
        # Sections count different things, so only the one with the most rows is asked.
        theirs = excluded.section == partial.section.value_counts().idxmax()
        theirs &= excluded.analysis.isin(partial.analysis)
        of_all = excluded.section == self.scope.kind  # such as the stories without a lead
        excluded = excluded[(theirs | of_all) & (excluded.reason != NOT_COMPARED)]
        totals = excluded.groupby(["section", "analysis", "reason"]).n.sum().sort_values()
        return f" (most often left out: {totals.index[-1][-1]})" if len(totals) else ""

    def cause_of_gate(self, answer: Answer) -> str:
        """The first thing that keeps the gate from passing."""
        if answer.gate in (None, WITHIN):
            return ""
        for row in rows_of(self.summary[self.summary.margin_verdict == answer.gate]):
            why = f" ({row.reason})" if row.reason else ""
            what = f"{lowered(row.title)} ({row.a} against {row.b}){self._where(row.source)}"
            return f"the gap in {what} {_CAUSES[row.why]}{why}"
        if answer.unmeasured:
            return f"{lowered(answer.unmeasured[0].measure.title)} could not be measured"
        rows = select(self.tables, "changes", of=GROUP, margin_verdict=answer.gate)
        row = rows_of(rows.assign(later=stratum_of(rows)))[0]
        fate = "got that much worse" if answer.gate == BEYOND else "may have got that much worse"
        return f"{self._name(row.group)} {fate} from “{row.baseline}” to “{row.later}”"
