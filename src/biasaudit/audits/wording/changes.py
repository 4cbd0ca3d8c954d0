"""What each later system or source changed, in words and as a figure."""

from collections.abc import Sequence

import pandas as pd

from biasaudit.audits.core.measure import part_of
from biasaudit.audits.core.result import Finding, Result
from biasaudit.audits.core.tables import rows_of
from biasaudit.audits.section import FigureSpec, Section, TableSpec
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.methods import works
from biasaudit.audits.wording.phrases import Unit, listed, lowered, unit_of
from biasaudit.stats.changes import (
    BETTER,
    FELL,
    GROUP,
    NARROWED,
    ROSE,
    SAME,
    SPREAD,
    WIDENED,
    WORSE,
    WORST,
)
from biasaudit.stats.verdicts import TOO_LITTLE

_NAMED = 3
_TOLD_APART = 2
_METHODS = (
    "Each candidate was compared with the baseline, paired by the clusters that they share, with "
    "Bonferroni's correction over the measures. The intervals for the gap between the highest "
    "group and the lowest hold whichever groups those truly are (Berger and Boos, 1994)."
)
_PLAN = TableSpec(
    "gate_plan",
    "How often a fair candidate would pass",
    "This is for a candidate that varies as this one does, and truly has no gap and no change. "
    "The speakers needed are for a chance of 80%.",
    ["chance_to_pass"],
)


def describe(table: pd.DataFrame, results: Sequence[Result]) -> tuple[Section, list[Finding]]:
    by_name = {result.measure.name: result for result in results}
    own = [by_name[name] for name in table.of_section]
    table = table.assign(
        later=figures.stratum_of(table),
        title=[
            lowered(part_of(r.measure, c).title) for r, c in zip(own, table.measure, strict=True)
        ],
        unit=[result.measure.unit for result in own],
        worth=[result.worth for result in own],
    )
    findings = [
        Finding("changes", rows.analysis.iloc[0], _verdict(rows), True, _in_words(rows))
        for _, rows in table.groupby(["later", "title"], sort=False)
    ]
    sentences = [finding.sentence for finding in findings]
    shares = "before after change ci_low ci_high".split() if set(table.unit) == {"%"} else []
    section = Section(
        "changes",
        f"What changed from {table.baseline.iloc[0]}",
        sentences=sentences if len(sentences) <= _TOLD_APART else [_in_brief(table)],
        figures=_figure(table, own[0].measure.margin),
        captions=[TableSpec("changes", "The changes", percent=shares), _PLAN],
        methods=_METHODS,
        references=works("Berger"),
    )
    return section, findings


def _figure(table: pd.DataFrame, margin: float | None) -> list[FigureSpec]:
    """Each group's change in one measure; or the gap's change in each of several."""
    table = table.assign(panel="", row=table.group, series=table.later)
    caption = "Each candidate minus the baseline. To the left is lower, or narrower."
    if table.title.nunique() == 1:
        clearest = table.p.fillna(0).groupby(table.group).min().nsmallest(figures.MOST_ROWS)
        table = table[table.group.isin(clearest.index)]
        unit = table.unit.iloc[0]
        label = unit_of(unit).label(f"change in {table.title.iloc[0]}", gap=True)
    else:
        table = table[table.of == SPREAD].assign(row=lambda rows: rows.title)
        sizes = ["change", "ci_low", "ci_high"]
        table[sizes] = table[sizes].div(table.worth, axis=0)
        label = "change in the gap, in multiples of the smallest gap that matters"
        unit = ""
        margin = 1
    return figures.intervals(
        "changes", table, "change", unit, label, caption, "changes", zero=True, margin=margin
    )


def _verdict(rows: pd.DataFrame) -> str:
    present = set(rows.verdict)
    return next((v for v in (WORSE, WIDENED, BETTER, NARROWED, SAME) if v in present), TOO_LITTLE)


def _in_words(rows: pd.DataFrame) -> str:
    first = rows_of(rows)[0]
    unit = unit_of(first.unit)
    groups = rows[rows.of == GROUP].sort_values("change", key=abs, ascending=False)
    moves = [
        f"{verdict} for {_from_to(own, unit)}"
        for verdict, own in groups[~groups.verdict.isin([SAME, TOO_LITTLE])].groupby("verdict")
    ]
    text = (
        f"{first.title} {listed(moves)}"
        if moves
        else f"no group's {first.title} was shown to change"
    )
    for row in rows_of(rows[rows.of == SPREAD]):
        verb = row.verdict if row.verdict in (NARROWED, WIDENED) else "was not shown to change"
        interval = unit.gap(row.change, row.ci_low, row.ci_high, row.confidence)
        sizes = f"from {unit.number(row.before)} to {unit.size(row.after)}"
        text += f"; the gap between the groups {verb}: {sizes}, or {interval}"
    was, now = (groups.sort_values(when, ascending=False).iloc[0] for when in ("before", "after"))
    # Where a gap has closed, which group is the higher is down to chance.
    has_moved = now.verdict in (WORSE, ROSE) or was.verdict in (BETTER, FELL)
    if was.group != now.group and has_moved and NARROWED not in set(rows.verdict):
        text += f"; it is now highest for {now.group}, and was highest for {was.group}"
    return f"From “{first.baseline}” to “{first.later}”, {text}."


def _from_to(rows: pd.DataFrame, unit: Unit) -> str:
    moves = (f"{r.group} ({unit.level(r.before)} to {unit.level(r.after)})" for r in rows_of(rows))
    return listed(moves, _NAMED, "other group")


def _in_brief(table: pd.DataFrame) -> str:
    table = table.assign(place=figures.joined(table.later, table.title).array)
    moved = table[(table.of != WORST) & table.verdict.isin([WORSE, BETTER, NARROWED, WIDENED])]
    clauses = [
        f"{'some group' if of == GROUP else 'the gap'} {verdict} in {listed(rows.place.unique())}"
        for (of, verdict), rows in moved.groupby(["of", "verdict"])
    ]
    text = "; ".join(clauses) or "no gap was shown to narrow or to widen"
    later = listed((f"“{name}”" for name in table.later.unique()), _NAMED)
    return f"From “{table.baseline.iloc[0]}” to {later}, {text}."
