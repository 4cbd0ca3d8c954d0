"""A release gate: what each candidate system changed, against the baseline on the same speech."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits import figures
from biasaudit.audits.comparing import compare
from biasaudit.audits.measures.wer import scores_of
from biasaudit.audits.section import Finding, Section, Settings, Tables, TableSpec, rows_of, select
from biasaudit.audits.speech_study import SpeechStudy, metric_of
from biasaudit.audits.wording import PERCENT, listed
from biasaudit.errors import count
from biasaudit.stats.changes import Change, Changes, PassPlan
from biasaudit.stats.multiplicity import adjust_p
from biasaudit.stats.pairs import pairs_of
from biasaudit.stats.pooling import samples_of
from biasaudit.stats.sample import Sample
from biasaudit.stats.sandwich import Estimate
from biasaudit.stats.verdicts import TOO_LITTLE, DecisionRule

GROUP, WORST, SPREAD = "group", "worst group", "gap between best and worst"
BETTER, WORSE, NARROWED, WIDENED = "improved", "got worse", "narrowed", "widened"
SAME = "no change detected"
_COLUMNS = "system baseline of group before after change ci_low ci_high".split()
_POWER, _NAMED, _TOLD_APART = 0.8, 3, 2
_METHODS = (
    "Each candidate was compared with the baseline on the same speakers. The intervals for the "
    "worst group and for the gap between best and worst hold whichever groups those truly are "
    "(Berger and Boos, 1994)."
)


def section(study: SpeechStudy) -> Section:
    design, margin = study.design, study.comparator.margin
    if design.baseline is None:
        return Section("changes")
    standard = DecisionRule(design.confidence, design.correction, margin)
    (everything,) = samples_of(
        compare(scores_of(study), design.leading, replace(design, against="rest"), None)
    ).values()
    baseline = everything.strata.index(design.baseline)
    rows, plans = list[tuple[Any, ...]](), list[dict[str, Any]]()
    for candidate in (s for s in range(len(everything.strata)) if s != baseline):
        sample = everything.within(baseline, candidate)
        rows += _rows(Changes(sample, design.confidence), design.leading.small_groups.index)
        if margin:
            plans.append(_plan(sample, study, margin))
    table = _judged(rows, standard).assign(
        section="changes", analysis=design.leading.name, measure=study.metric.short
    )
    told = {system: _in_words(own, study) for system, own in table.groupby("system", sort=False)}
    findings = [
        Finding("changes", design.leading.name, _verdict(table[table.system == system]), True, text)
        for system, text in told.items()
    ]
    found = Section(
        "changes",
        f"What changed from {design.baseline}",
        "%",
        sentences=list(told.values()) if len(told) <= _TOLD_APART else [_in_brief(table)],
        methods=_METHODS,
    )
    return found.with_findings(findings).with_tables(changes=table, gate_plan=pd.DataFrame(plans))


def _rows(changes: Changes, small: pd.Index) -> Iterator[tuple[Any, ...]]:
    """The first columns, and then a group's estimate."""
    sample, (baseline, candidate) = changes.sample, changes.sample.strata

    def row(of: str, group: Any, change: Change, estimate: Estimate) -> tuple[Any, ...]:
        before, after, low, high = change
        return candidate, baseline, of, group, before, after, after - before, low, high, estimate

    large = []
    for g, name in enumerate(sample.groups):
        change, estimate = changes.of_group(g)
        yield row(GROUP, name, change, estimate)
        if name not in small and np.isfinite(estimate.value):
            large.append(g)
    if len(large) > 1:
        yield row(WORST, WORST, changes.of_highest(large), Estimate(np.nan))
        yield row(SPREAD, SPREAD, changes.of_spread(large), Estimate(np.nan))


def _judged(rows: list[tuple[Any, ...]], standard: DecisionRule) -> pd.DataFrame:
    """The groups' changes are one family. The other rows are judged by their intervals."""
    table = pd.DataFrame([row[:-1] for row in rows], columns=_COLUMNS)
    estimates, of_group = [row[-1] for row in rows], (table.of == GROUP).to_numpy()
    table["p"] = [1.0 if e.value == 0 and np.isfinite(e.p) else e.p for e in estimates]
    table["p_adjusted"] = adjust_p(table.p, standard.correction)
    clear = np.where(of_group, table.p_adjusted < standard.alpha, table.ci_low * table.ci_high > 0)
    known = table.ci_low.notna() | (of_group & table.p.notna())
    spread, rose = table.of == SPREAD, table.change > 0
    table["verdict"] = np.select(
        [~known, ~clear, spread & rose, spread, rose],
        [TOO_LITTLE, SAME, WIDENED, NARROWED, WORSE],
        BETTER,
    )
    if standard.margin is None:
        return table
    within, beyond = standard.p_values_of_rises(estimates)
    verdicts = standard.margin_verdicts(within, adjust_p(beyond, standard.correction))
    return table.assign(margin_verdict=np.where(of_group, verdicts, ""))


def _plan(sample: Sample, study: SpeechStudy, margin: float) -> dict[str, Any]:
    k, design = len(sample.groups), study.design
    gaps = [(pair.sample, pair.signs) for pair in pairs_of(sample.within(1), design.against)]
    plan = PassPlan(sample, gaps, [{k + g: 1, g: -1} for g in range(k)], margin, design.confidence)
    clusters = int(sample.present.any(axis=1).sum())
    return {
        "system": sample.strata[1],
        "clusters": clusters,
        "chance_to_pass": plan.chance(),
        "clusters_needed": np.ceil(clusters * plan.growth_for(_POWER)),
    }


def _verdict(rows: pd.DataFrame) -> str:
    present = set(rows.verdict)
    return next((v for v in (WORSE, WIDENED, BETTER, NARROWED, SAME) if v in present), TOO_LITTLE)


def _in_words(rows: pd.DataFrame, study: SpeechStudy) -> str:
    groups, clauses = rows[rows.of == GROUP], []
    for verdict in (WORSE, BETTER):
        own = groups[groups.verdict == verdict].sort_values("change", key=abs, ascending=False)
        named = [f"{row.group} ({_from_to(row)})" for row in rows_of(own)]
        if len(named) > _NAMED:
            named[_NAMED:] = [count(len(named) - _NAMED, "other group")]
        if named:
            clauses.append(f"{verdict} for {listed(named)}")
    text = f"the {study.metric.name} {' and '.join(clauses)}"
    if not clauses:
        text = f"no group's {study.metric.name} was shown to change"
    for row in rows_of(rows[rows.of == SPREAD]):
        verb = row.verdict if row.verdict in (NARROWED, WIDENED) else "was not shown to change"
        interval = PERCENT.gap(row.change, row.ci_low, row.ci_high, study.design.confidence)
        sizes = f"from {PERCENT.number(row.before)} to {PERCENT.size(row.after)}"
        text += f"; the {SPREAD} {verb}: {sizes}, or {interval}"
    was, now = (
        groups.sort_values(when, ascending=False).group.iloc[0] for when in ("before", "after")
    )
    if was != now and groups.verdict[groups.group == now].eq(WORSE).all():
        text += f"; it is now highest for {now}, and was highest for {was}"
    return f"From {rows.baseline.iloc[0]} to {rows.system.iloc[0]}, {text}."


def _from_to(row: Any) -> str:
    return f"{PERCENT.level(row.before)} to {PERCENT.level(row.after)}"


def _in_brief(table: pd.DataFrame) -> str:
    phrases = {
        WORSE: "some group got worse in",
        BETTER: "some group improved in",
        WIDENED: f"the {SPREAD} widened in",
        NARROWED: f"the {SPREAD} narrowed in",
    }
    rows, clauses = table[table.of != WORST], []
    for verdict, phrase in phrases.items():
        if systems := rows.system[rows.verdict == verdict].unique().tolist():
            clauses.append(f"{phrase} {listed(systems)}")
    return f"Against {table.baseline.iloc[0]}, {'; '.join(clauses) or 'no change was detected'}."


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if (table := select(tables, "changes")).empty:
        return section
    groups = table[table.of == GROUP].groupby("group", sort=False).p.min()
    shown = table[(table.of != GROUP) | table.group.isin(groups.nsmallest(figures.MOST_ROWS).index)]
    drawn = figures.intervals(
        "changes",
        shown.assign(panel="", row=shown.group, series=shown.system),
        "change",
        "%",
        f"change in {metric_of(settings).name} (points)",
        "Each candidate minus the baseline, on the same speakers. To the left is better.",
        "changes",
        zero=True,
        margin=settings["margins"].get("wer"),
    )
    plan = TableSpec(
        "gate_plan",
        "How often a fair candidate would pass",
        "This is for a candidate that varies as this one does, and truly has no gap and no change. "
        "The speakers needed are for a chance of 80%.",
        ["chance_to_pass"],
    )
    changes = TableSpec("changes", "The changes", percent=_COLUMNS[4:])
    return replace(section, figures=drawn, captions=[changes, plan])
