"""From a measure and a design to a section: the one route that every measure takes."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from biasaudit.audits import captions, figures, sentences
from biasaudit.audits.comparing import compare
from biasaudit.audits.design import Analysis, Design
from biasaudit.audits.measure import Measure, Scores, Variant
from biasaudit.audits.questions import Question, QuestionBuilder, Rerun
from biasaudit.audits.section import Section, Tables, join
from biasaudit.io.provenance import quietly
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.verdicts import GAP, TOO_LITTLE


def evaluate(measure: Measure, items: pd.DataFrame, design: Design) -> Section:
    """Score the items, compare them in each analysis, check the leading one, and word it all."""
    section = empty_section(measure)
    if not design.analyses:
        return section
    scores = measure.scores(items)
    plan_for = _gap_to_plan_for(measure, scores, design)
    parts, asked = list[Tables](), list[Question]()
    for analysis in design.analyses:
        comparison = compare(scores, analysis, design, measure.margin)
        found = [_estimates(comparison, scores, analysis, design)]
        for own in [analysis] if analysis.differences_in is None else analysis.differences_in:
            between = comparison if own is analysis else compare(scores, own, design, None)
            found.append({"differences": _differences(between, design.baseline)})
        if analysis is design.leading and design.plans and plan_for:
            found.append({"plan": comparison.plan(plan_for)})
        if analysis is design.leading or analysis.within:
            worth = measure.margin or plan_for
            tables, questions = _ask(
                QuestionBuilder(section, scores, analysis, design, comparison, worth)
            )
            found, asked = found + tables, asked + questions
        parts += _labelled(found, measure.name, analysis.name, scores)
    section = replace(section, tables=join(parts), captions=captions.shared(section, plan_for))
    findings = sentences.describe(section, scores, design)
    return replace(section, figures=figures.usual(section), questions=asked).with_findings(findings)


def _ask(asker: QuestionBuilder) -> tuple[list[Tables], list[Question]]:
    """What an analysis under the gate adds: its checks, and its questions for the summary."""
    design, leads = asker.design, asker.analysis is asker.design.leading
    tables, reruns = _checks(asker) if leads and design.checks else ([], [])
    checked = _checked(asker.scores, design) if leads else None
    tables.append({"analysed": asker.coverage, "trends": asker.trends()})
    if checked:
        tables.append({"checked_gaps": checked.gaps})
    return tables, asker.questions(reruns, checked) if design.primary else []


def empty_section(measure: Measure) -> Section:
    title = measure.title[0].upper() + measure.title[1:]
    methods = measure.methods or f"We compared the groups on a measure of our own: {measure.title}."
    section = Section(measure.name, title, measure.unit, measure.margin)
    return replace(section, methods=methods, references=list(measure.references))


def _gap_to_plan_for(measure: Measure, scores: Scores, design: Design) -> float:
    """It is 0 for scores that do not vary."""
    if given := design.plan_for or measure.margin:
        return given
    values = scores.table.iloc[:, 0]
    if scores.denominator is not None:
        values = values / scores.denominator.where(scores.denominator > 0)
    return float(f"{np.nan_to_num(design.plan_for_sd * values.std()):.2g}")


def _labelled(parts: Iterable[Tables], section: str, analysis: str, scores: Scores) -> list[Tables]:
    def label(name: str, table: pd.DataFrame) -> pd.DataFrame:
        if isinstance(scores.values, pd.Series) and name not in ("excluded", "analysed"):
            table = table.assign(measure=str(scores.values.name))
        return table.assign(section=section, analysis=analysis)

    return [{name: label(name, table) for name, table in part.items()} for part in parts]


def _estimates(
    comparison: Comparison, scores: Scores, analysis: Analysis, design: Design
) -> Tables:
    excluded = comparison.excluded
    if analysis.within:
        excluded = excluded.assign(reason="its prompt lacks a story under another assignment")
    elif scores.missing:
        excluded = excluded.replace({"reason": {f"no {c}": scores.missing for c in scores.table}})
    tables = {
        "groups": comparison.groups,
        "gaps": comparison.gaps.assign(family=comparison.family),
        "excluded": excluded.drop_duplicates(),
    }
    if comparison.groups.group.nunique() > 2:
        if len(small := analysis.small_groups):
            large = [
                group for group in comparison.groups.group.unique() if group not in small.index
            ]
            comparison = compare(
                scores, replace(analysis, groups=large), replace(design, against=None), None
            )
        if len(analysis.by) > 1:
            tables["interactions"] = comparison.interaction
        tables["overall"] = comparison.overall
        if scores.highest_is_worst:
            tables["worst"] = comparison.worst()
    return tables


def _differences(comparison: Comparison, baseline: str | None) -> pd.DataFrame:
    """The gaps between gaps. A baseline is the second of each of its pairs."""
    table = comparison.gap_differences()
    turned = (table["first"] == baseline).to_numpy()
    reverse = table.assign(
        first=table.second,
        second=table["first"],
        difference=-table.difference,
        ci_low=-table.ci_high,
        ci_high=-table.ci_low,
    )
    return pd.concat([reverse[turned], table[~turned]])


def _checks(asker: QuestionBuilder) -> tuple[list[Tables], list[Rerun]]:
    """Do the verdicts survive without any one cluster, and under each variant?"""
    first, scores, design = asker.comparison, asker.scores, asker.design
    rows = first.drop_one_cluster(only_gaps=scores.one_question)
    rows = rows[rows.n_tried > 0].astype({"survives": bool, "most_influential": str})
    tables: list[Tables] = [{"drop_one": rows.assign(check=asker.without_one)}]
    reruns = []
    for variant in chain(design.variants, scores.variants):
        analysis = variant.analysis or design.leading
        with quietly():
            again = compare(variant.scores or scores, analysis, design, asker.section.margin)
            reruns.append(Rerun(variant.check, asker.estimates(again, variant.scores or scores)))
        rows, survives = _rerun(first.gaps, again.gaps)
        rows = rows.assign(check=variant.check, variant=variant.name, survives=survives)
        tables.append({"sensitivity": rows})
    return tables, reruns


def _checked(scores: Scores, design: Design) -> Comparison | None:
    """The leading comparison under people's labels, if a sample has any that bear on it."""
    variant = design.unchecked or Variant("", "")
    scores, analysis = variant.scores or scores, variant.analysis or design.leading
    checked = {
        name: labels.reindex(analysis.table.index)
        for name, labels in design.checked.items()
        if name in analysis.by or name in scores.table
    }
    if not checked or scores.one_question or analysis.within:
        return None
    with quietly():
        return compare(scores, analysis, design, None, checked)


def _rerun(first: pd.DataFrame, again: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The rerun's row for each gap that had a verdict, and whether it kept that and its sign."""
    keys = [name for name in ("source", "system", "measure", "a", "b") if name in first]
    first = first[first.verdict != TOO_LITTLE]
    verdicts = first.columns.intersection(["verdict", "margin_verdict"]).tolist()
    rows = first[keys].merge(again[[*keys, "gap", "p_adjusted", *verdicts]], "left", keys)
    same_sign = rows.gap.to_numpy(float) * first.gap.to_numpy() > 0
    same = (rows[verdicts].to_numpy() == first[verdicts].to_numpy()).all(axis=1)
    return rows, same & (same_sign | (rows.verdict != GAP))
