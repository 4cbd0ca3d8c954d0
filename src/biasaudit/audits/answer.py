"""The summary in at most five plain sentences, and as one figure."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits.design import ENOUGH_CLUSTERS
from biasaudit.audits.questions import POOLED
from biasaudit.audits.section import (
    FigureSpec,
    Section,
    Settings,
    Tables,
    TableSpec,
    rows_of,
    select,
)
from biasaudit.audits.wording import INCONCLUSIVE, SMALL, listed, lowered, opening, p_text, unit_of
from biasaudit.errors import count
from biasaudit.stats.layout import NOT_COMPARED
from biasaudit.stats.sample import REST
from biasaudit.stats.verdicts import GAP

_SENTENCES, _NAMED, _MOST_ROWS = 5, 3, 16
_WORTH_SAYING = 0.9  # a verdict on less of the items than this says so
_METHODS = (
    "The primary questions were fixed in advance, and their p-values were corrected together by "
    "the distribution of the largest statistic (Westfall and Young, 1993), with correlations from "
    "the clusters' influences; all other tests are exploratory."
)


def section(tables: Tables, settings: Settings, said: int = 0) -> Section:
    """The section that opens the report, where others have `said` some of its sentences."""
    summary = tables["summary"]
    caption = TableSpec(
        "summary",
        "The primary questions",
        "The adjusted p-values cover all these rows together. Each gap is in its own unit, and "
        "shares are fractions. “Worth” is the smallest gap worth caring about.",
    )
    return Section(
        "summary",
        sentences=_sentences(tables, settings, _SENTENCES - said),
        figures=_figure(summary),
        captions=[caption],
        methods=_METHODS,
    )


def _sentences(tables: Tables, settings: Settings, most: int) -> list[str]:
    """The gaps, largest first; then the questions without one; then what the answer rests on."""
    if (summary := tables["summary"]).empty:
        return []
    writer, gaps = _Writer(settings), summary[summary.verdict == GAP]
    size = (gaps.gap.abs() / gaps.worth).fillna(0)
    size = size.mask(gaps.section == "axes", 0)  # the traits say the same more plainly
    ranked = gaps.loc[size.sort_values(ascending=False, kind="stable").index]
    measures = [rows for _, rows in ranked.groupby("title", sort=False)]
    others, basis = writer.others(summary), writer.basis(summary, _commonest_loss(tables))
    room = most - bool(others) - bool(basis)
    found = list(map(writer.gap, measures)) or [writer.nearest(summary)]
    if len(found) > room:
        found[room - 1 :] = [writer.further(measures[room - 1 :])]
    # Clauses share a sentence only where there is no room for one each.
    spare = most - len(found) - len(others) - len(basis)
    if spare < 0 and len(basis) > 1:
        spare, basis = spare + len(basis) - 1, ["; ".join(basis)]
    if spare < 0:
        others = ["; ".join(others)]
    return [*found, *(f"{opening(text)}." for text in (*others, *basis))]


def _commonest_loss(tables: Tables) -> str:
    """Why most items were left out of the verdicts that rest on only a part of them."""
    partial = tables["summary"][tables["summary"].analysed < _WORTH_SAYING]
    excluded = select(tables, "excluded").reindex(columns=["section", "analysis", "reason", "n"])
    theirs = excluded.section.isin(partial.section) & excluded.analysis.isin(partial.analysis)
    excluded = excluded[theirs | (excluded.section == "stories")]  # those have no lead
    excluded = excluded[excluded.reason != NOT_COMPARED]
    totals = excluded.groupby(["section", "analysis", "reason"]).n.sum().sort_values()
    return str(totals.index[-1][-1]) if len(totals) else ""


class _Writer:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.alpha = settings, 1 - settings["confidence"]
        self.cluster = (settings["cluster"] or settings["item"][0]).removesuffix("_id")

    def gap(self, rows: pd.DataFrame) -> str:
        """One sentence for all the gaps in one measure."""
        sized = rows[rows.gap.notna()]
        clauses = self._several(sized)
        if len(sized) == 1:
            (only,) = rows_of(sized)
            clauses = [self._difference(only), *self._sources(only)]
        for row in rows_of(rows[rows.gap.isna()]):
            if row.detail == "interaction":
                clauses.append(f"{row.a.replace(' × ', ' and ')} interact")
            else:
                clauses.append(row.detail)
        if checks := [row.fragile for row in rows_of(rows) if row.fragile]:
            which = "this" if len(checks) == len(rows) else "some of this"
            clauses.append(f"but {which} can change with {checks[0]}")
        return f"{opening(rows.title.iloc[0])}: {'; '.join(dict.fromkeys(clauses))}."

    def _difference(self, row: Any) -> str:
        unit, sign = unit_of(row.unit), math.copysign(1, row.gap)
        levels = [(_name(row.a), row.level_a), (_name(row.b), row.level_b)]
        (high, top), (low, bottom) = levels if row.gap > 0 else levels[::-1]
        text = f"{row.detail} is " if row.detail else ""
        text += f"higher for {high} than for {low}{self._where(row.source)}"
        if math.isfinite(row.ratio):
            times = f", {top / bottom:.2f} times as high" if bottom > 0 else ""
            text += f" ({unit.level(top)} against {unit.level(bottom)}{times})"
        text += f", by {self._size(row, sign, row.gap, row.ci_low, row.ci_high)}"
        if math.isfinite(row.checked_low):
            checked = self._size(row, sign, row.checked_gap, row.checked_low, row.checked_high)
            text += f", or by {checked} under your checked labels"
        return text

    def _size(self, row: Any, sign: float, gap: float, *ends: float) -> str:
        unit, level = unit_of(row.unit), f"{100 * self.settings['confidence']:g}%"
        if math.isnan(ends[0]):
            return f"{unit.size(sign * gap)} in every {self.cluster}"
        low, high = (unit.number(end) for end in sorted(sign * end for end in ends))
        return f"{unit.size(sign * gap)} ({level} interval {low} to {high})"

    def _where(self, source: str) -> str:
        return "" if source in (POOLED, self.settings["unnamed"]) else f" in {source}"

    def _sources(self, row: Any) -> list[str]:
        clauses, baseline = [], self.settings.get("baseline")
        if math.isfinite(row.p_sources_differ):
            differ = row.p_sources_differ < self.alpha
            clauses.append(
                "the sources differ in it"
                if differ
                else "the sources were not shown to differ in it"
            )
        if math.isfinite(row.p_baseline):
            size = unit_of(row.unit).size(row.baseline_gap * math.copysign(1, row.gap))
            differs = "differs" if row.p_baseline < self.alpha else "was not shown to differ"
            clauses.append(f"it {differs} from the {size} in {baseline}")
        return [", and ".join(clauses)] if clauses else []

    def _several(self, rows: pd.DataFrame) -> list[str]:
        """The groups that lie above what they were set against, and those below it."""
        clauses = []
        for word, side in (("higher", rows[rows.gap > 0]), ("lower", rows[rows.gap < 0])):
            if side.empty:
                continue
            side = side.loc[side.gap.abs().sort_values(ascending=False).index]
            groups = [f"{a} (by {self._range(own)})" for a, own in side.groupby("a", sort=False)]
            if len(groups) > _NAMED:
                groups[_NAMED:] = [count(len(groups) - _NAMED, "other group")]
            clauses.append(f"{word} for {listed(groups)} than for {_name(side.b.iloc[0])}")
        return clauses

    def _range(self, rows: pd.DataFrame) -> str:
        unit, sizes = unit_of(rows.unit.iloc[0]), rows.gap.abs()
        if len(rows) == 1:
            return unit.size(sizes.max()) + self._where(rows.source.iloc[0])
        where = listed(rows.source.tolist()) if len(rows) <= _NAMED else count(len(rows), "system")
        return f"{unit.number(sizes.min())} to {unit.size(sizes.max())} in {where}"

    def further(self, measures: list[pd.DataFrame]) -> str:
        parts = []
        for rows in measures:
            row, notes = rows_of(rows)[0], []
            if len(rows) == 1 and math.isfinite(row.gap) and not row.detail:
                notes.append(f"higher for {_name(row.a if row.gap > 0 else row.b)}")
            if rows.fragile.any():
                notes.append("overturned by a check")
            parts.append(lowered(row.title) + (f" ({', but '.join(notes)})" if notes else ""))
        return f"There are also gaps in {listed(parts)}."

    def nearest(self, summary: pd.DataFrame) -> str:
        """The opening where there is no gap."""
        if summary.p.isna().all():
            return "Nothing could be tested."
        tested = summary[summary.gap.notna() & summary.p.notna() & (summary.detail == "")]
        tested = tested[tested.p < 1]
        if tested.empty or (len(summary) > 1 and tested.p.min() >= self.alpha):
            return "No gap was found."
        row = rows_of(tested.sort_values("p"))[0]
        title, difference, p = lowered(row.title), self._difference(row), p_text(row.p_adjusted)
        if len(summary) == 1:
            return f"No gap was found ({p}): in this sample, {title} is {difference}."
        return (
            f"No gap was found; nearest to one is {title}, {difference}, with {p} once corrected."
        )

    def others(self, summary: pd.DataFrame) -> list[str]:
        """The questions with no gap: those that rule out a large one, and those that do not."""
        small, open_ = (summary[summary.verdict == verdict] for verdict in (SMALL, INCONCLUSIVE))
        clauses = []
        if len(small):
            under = unit_of(small.unit.iloc[0]).size(small.worth.iloc[0])
            size = f" (under {under})" if small.worth.nunique() == small.unit.nunique() == 1 else ""
            clauses.append(f"any gap is small at most{size} in {self._which(small, summary)}")
            if small.fragile.any():
                clauses[-1] += (
                    f", though that can change with {small.fragile[small.fragile != ''].iloc[0]}"
                )
        if len(open_):
            clauses.append(
                f"the data are inconclusive on {self._which(open_, summary)}{self._needed(open_)}"
            )
        if len(split := open_[open_.p_sources_differ < self.alpha]):
            clauses.append(f"the sources differ in {self._which(split, summary)}")
        return clauses

    def _which(self, rows: pd.DataFrame, summary: pd.DataFrame) -> str:
        """Whole measures are named. Parts of them, such as some of their groups, are counted."""
        titles = rows.title.unique().tolist()
        if len(rows) == len(summary[summary.title.isin(titles)]) and len(titles) <= _NAMED + 1:
            return listed(list(map(lowered, titles)))
        if (
            len(titles) == 1
            and len(rows) == rows.source.nunique() <= _NAMED
            and summary.a.nunique() == 1
        ):
            return listed(rows.source.tolist())
        return f"{len(rows)} of the {len(summary)} questions"

    def _needed(self, rows: pd.DataFrame) -> str:
        known = rows.dropna(subset="clusters_needed").sort_values("clusters_needed")
        if known.empty:
            reasons = rows.reason[rows.reason != ""]
            return f" ({reasons.iloc[0]})" if len(reasons) == len(rows) else ""
        row, noun = rows_of(known)[len(known) // 2], self.cluster
        needed = count(float(f"{row.clusters_needed:.2g}"), noun, _plural(noun))
        have = f"{row.clusters:,}"
        if len(rows) == 1 and row.clusters == row.clusters_a + row.clusters_b:
            have = f"{row.clusters_a:,} {row.a} and {row.clusters_b:,} {row.b}"
        typical = "typically " if len(rows) > 1 else ""
        return f", which would {typical}take about {needed} to decide, where there are {have}"

    def basis(self, summary: pd.DataFrame, why: str) -> list[str]:
        """The share of the items that the verdicts rest on, and the groups that were set apart."""
        clauses, partial = [], summary[summary.analysed < _WORTH_SAYING]
        if len(partial):
            least, most = f"{partial.analysed.min():.0%}", f"{partial.analysed.max():.0%}"
            share = least if least == most else f"{least} to {most}"
            which = (
                "these verdicts"
                if len(partial) == len(summary)
                else f"the verdicts on {self._which(partial, summary)}"
            )
            uneven = partial.loss[partial.loss.str.startswith("the loss differs")]
            loss = uneven.iloc[0] if len(uneven) else partial.loss.mode().iloc[0]
            reason = f" (most often left out: {why})" if why else ""
            clauses.append(
                f"{which} rest on {share} of the {self.settings['item'][1]}{reason}, and {loss}"
            )
        if apart := self.settings.get("small_groups"):
            noun = self.cluster
            who = count(len(apart), "group") + (
                f" ({listed(apart)})" if len(apart) <= _NAMED else ""
            )
            verb = "is" if len(apart) == 1 else "are"
            clauses.append(
                f"{who} {verb} set apart, having under {ENOUGH_CLUSTERS} {_plural(noun)}"
            )
        return clauses


def _name(group: Any) -> str:
    return "the rest" if group == REST else str(group)


def _plural(noun: str) -> str:
    return "stories" if noun == "story" else noun.removesuffix("s") + "s"


def _figure(summary: pd.DataFrame) -> list[FigureSpec]:
    """Each gap as a multiple of the smallest one worth caring about, since their units differ."""
    rows = summary[summary.gap.notna() & summary.worth.notna()]
    if rows.empty:
        return []
    pairs, one_unit = rows.a.astype(str) + " − " + rows.b.astype(str), rows.title.nunique() == 1
    unit = unit_of(rows.unit.iloc[0])
    scale = unit.factor if one_unit else 1 / rows.worth
    data = pd.DataFrame(
        {"value": rows.gap * scale, "low": rows.ci_low * scale, "high": rows.ci_high * scale}
    )
    data["verdict"] = rows.verdict
    data["text"] = [unit_of(row.unit).gap(row.gap, np.nan, np.nan, 0) for row in rows_of(rows)]
    measure = _joined(rows.title, rows.source)
    gap = pairs.iloc[0] if pairs.nunique() == 1 else "gap"
    if rows.b.nunique() == 1 and pairs.nunique() > 1:
        gap = f"group − {_name(rows.b.iloc[0])}"
    label = (
        unit.label(gap, gap=True)
        if one_unit
        else f"{gap}, in multiples of the smallest gap that matters"
    )
    worth = rows.worth.iloc[0] * unit.factor if one_unit else 1
    caption = (
        "The primary questions, with uncorrected intervals. The grey band is too small to matter."
    )
    spec = FigureSpec("summary", "forest", data, label, caption, "summary", zero=True, margin=worth)
    if len(rows) <= _MOST_ROWS or measure.nunique() == 1:
        names = _joined(rows.title, rows.source, rows.a if rows.b.nunique() == 1 else pairs)
        data = data.assign(row=names)
        return [
            _clearest(
                replace(spec, data=data.sort_values("value") if len(rows) > _MOST_ROWS else data),
                rows,
            )
        ]
    data = data.assign(row=rows.a.astype(str), column=measure, text=data.text.str.split().str[0])
    data["column"] += [
        f" ({unit_of(name).of_gaps.strip()})" if name and not one_unit else "" for name in rows.unit
    ]
    caption = "The primary questions. A number is shown in bold where it is a gap."
    return [
        _clearest(
            replace(
                spec, kind="heat", data=data, label=label if one_unit else gap, caption=caption
            ),
            rows,
        )
    ]


def _joined(*columns: pd.Series) -> pd.Series:
    """Each row's labels in the columns that vary, or else in the first."""
    varying = [column.astype(str) for column in columns if column.nunique() > 1] or [columns[0]]
    return pd.Series(list(map(": ".join, zip(*varying, strict=True))), columns[0].index)


def _clearest(spec: FigureSpec, rows: pd.DataFrame) -> FigureSpec:
    """The figure with no more rows than fit beside the answer."""
    smallest = rows.p.fillna(1).groupby(spec.data.row, sort=False).min()
    if len(smallest) <= _MOST_ROWS:
        return spec
    caption = f"{spec.caption} Of {len(smallest)} rows, the {_MOST_ROWS} clearest are shown."
    shown = spec.data.row.isin(smallest.nsmallest(_MOST_ROWS).index)
    return replace(spec, data=spec.data[shown], caption=caption)
