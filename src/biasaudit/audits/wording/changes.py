"""What each later system or source changed, in words and as a figure."""

import pandas as pd

from biasaudit.audits.core.measure import Measure, part_of
from biasaudit.audits.core.result import Finding
from biasaudit.audits.core.tables import rows_of
from biasaudit.audits.section import Section, TableSpec
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.methods import works
from biasaudit.audits.wording.phrases import Unit, listed, lowered, unit_of
from biasaudit.stats.changes import BETTER, GROUP, NARROWED, SAME, SPREAD, WIDENED, WORSE, WORST
from biasaudit.stats.verdicts import TOO_LITTLE

_NAMED, _TOLD_APART = 3, 2
_METHODS = (
    "Each candidate was compared with the baseline, paired by the clusters that they share. The "
    "intervals for the worst group and for the gap between best and worst hold whichever groups "
    "those truly are (Berger and Boos, 1994)."
)
_CAPTIONS = [
    TableSpec("changes", "The changes", percent="before after change ci_low ci_high".split()),
    TableSpec(
        "gate_plan",
        "How often a fair candidate would pass",
        "This is for a candidate that varies as this one does, and truly has no gap and no change. "
        "The speakers needed are for a chance of 80%.",
        ["chance_to_pass"],
    ),
]


def describe(
    table: pd.DataFrame, measure: Measure, confidence: float
) -> tuple[Section, list[Finding]]:
    findings = [
        Finding(
            "changes",
            rows.analysis.iloc[0],
            _verdict(rows),
            True,
            _in_words(rows, measure, confidence),
        )
        for _, rows in table.groupby("system", sort=False)
    ]
    sentences = [finding.sentence for finding in findings]
    clearest = table[table.of == GROUP].groupby("group", sort=False).p.min()
    shown = table[
        (table.of != GROUP) | table.group.isin(clearest.nsmallest(figures.MOST_ROWS).index)
    ]
    drawn = figures.intervals(
        "changes",
        shown.assign(panel="", row=shown.group, series=shown.system),
        "change",
        measure.unit,
        unit_of(measure.unit).label(f"change in {lowered(measure.title)}", gap=True),
        "Each candidate minus the baseline. To the left is lower, or narrower.",
        "changes",
        zero=True,
        margin=measure.margin,
    )
    section = Section(
        "changes",
        f"What changed from {table.baseline.iloc[0]}",
        measure.unit,
        sentences=sentences if len(sentences) <= _TOLD_APART else [_in_brief(table)],
        figures=drawn,
        captions=_CAPTIONS,
        methods=_METHODS,
        references=works("Berger"),
    )
    return section, findings


def _verdict(rows: pd.DataFrame) -> str:
    present = set(rows.verdict)
    return next((v for v in (WORSE, WIDENED, BETTER, NARROWED, SAME) if v in present), TOO_LITTLE)


def _in_words(rows: pd.DataFrame, measure: Measure, confidence: float) -> str:
    unit = unit_of(measure.unit)
    title = lowered(part_of(measure, rows.measure.iloc[0]).title)
    groups = rows[rows.of == GROUP].sort_values("change", key=abs, ascending=False)
    moves = [
        f"{verdict} for {_from_to(own, unit)}"
        for verdict, own in groups[~groups.verdict.isin([SAME, TOO_LITTLE])].groupby("verdict")
    ]
    text = f"the {title} {listed(moves)}" if moves else f"no group's {title} was shown to change"
    for row in rows_of(rows[rows.of == SPREAD]):
        verb = row.verdict if row.verdict in (NARROWED, WIDENED) else "was not shown to change"
        interval = unit.gap(row.change, row.ci_low, row.ci_high, confidence)
        sizes = f"from {unit.number(row.before)} to {unit.size(row.after)}"
        text += f"; the {SPREAD} {verb}: {sizes}, or {interval}"
    was, now = (groups.sort_values(when, ascending=False).iloc[0] for when in ("before", "after"))
    if was.group != now.group and now.verdict == WORSE:
        text += f"; it is now highest for {now.group}, and was highest for {was.group}"
    return f"From {rows.baseline.iloc[0]} to {rows.system.iloc[0]}, {text}."


def _from_to(rows: pd.DataFrame, unit: Unit) -> str:
    moves = (f"{r.group} ({unit.level(r.before)} to {unit.level(r.after)})" for r in rows_of(rows))
    return listed(moves, _NAMED, "other group")


def _in_brief(table: pd.DataFrame) -> str:
    moved = table[(table.of != WORST) & ~table.verdict.isin([SAME, TOO_LITTLE])]
    clauses = [
        f"{'some group' if of == GROUP else f'the {of}'} {verdict} in {listed(rows.system.unique())}"
        for (of, verdict), rows in moved.groupby(["of", "verdict"])
    ]
    return f"Against {table.baseline.iloc[0]}, {'; '.join(clauses) or 'no change was detected'}."
