"""From a measure and a design to a section: the one route that every measure takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits import captions, figures, sentences
from biasaudit.audits.design import Analysis, Design
from biasaudit.audits.measure import Measure, Scores
from biasaudit.audits.section import Section, Tables, join
from biasaudit.audits.wording import ALL, MATCHED
from biasaudit.io.provenance import quietly
from biasaudit.stats.blocks import block_means
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.stats.published import published_test
from biasaudit.stats.verdicts import GAP, TOO_LITTLE


def evaluate(measure: Measure, items: pd.DataFrame, design: Design) -> Section:
    """Score the items, compare them in each analysis, check the leading one, and word it all."""
    section = empty_section(measure)
    if not design.analyses:
        return section
    scores = measure.scores(items)
    plan_for = _gap_to_plan_for(measure, scores, design)
    parts: list[Tables] = []
    for analysis in design.analyses:
        comparison = compare(scores, analysis, design, measure.margin)
        found = [_estimates(comparison, scores, analysis)]
        for own in [analysis] if analysis.differences_in is None else analysis.differences_in:
            between = comparison if own is analysis else compare(scores, own, design, None)
            found.append({"differences": _differences(between, design.baseline)})
        if analysis is design.leading and design.plans and plan_for:
            found.append({"plan": comparison.plan(plan_for)})
        if analysis is design.leading and design.checks:
            found += _checks(comparison, scores, design, measure.margin)
        parts += _labelled(found, measure.name, analysis.name, scores)
    tables = join(parts)
    section = replace(section, tables=tables, captions=captions.shared(section, plan_for))
    findings = sentences.describe(section, scores, design)
    return replace(section, figures=figures.usual(section)).saying(findings)


def empty_section(measure: Measure) -> Section:
    title = measure.title[0].upper() + measure.title[1:]
    methods = measure.methods or f"We compared the groups on a measure of our own: {measure.title}."
    section = Section(measure.name, title, measure.unit, measure.margin)
    return replace(section, methods=methods, references=list(measure.references))


def compare(scores: Scores, analysis: Analysis, design: Design, margin: float | None) -> Comparison:
    """Compare the groups of one analysis."""
    table = analysis.table
    if analysis.groups and not _any_compared(analysis.labels, analysis.groups):
        table = table[:0]
    values, strata = scores.values.reindex(table.index), analysis.strata.reindex(table.index)
    if isinstance(values, pd.DataFrame) and values.notna().any(axis=None):
        values = values.dropna(axis=1, how="all")
    denominator = None if scores.denominator is None else scores.denominator.reindex(table.index)
    if analysis.within:
        blocks = list(dict.fromkeys([analysis.cluster or analysis.within, analysis.within]))
        keys = table[[*blocks, *analysis.by]].assign(source=strata)
        table, values = block_means(keys, values, denominator, "source", analysis.by[0])
        strata, denominator = table.source, None
    return compare_groups(
        table,
        values,
        by=analysis.by,
        groups=analysis.groups,
        cluster=analysis.cluster,
        adjust=analysis.adjust,
        denominator=denominator,
        per=strata,
        against=design.against if analysis.by == design.leading.by else None,
        weight=design.weight,
        confidence=design.confidence,
        correction=design.correction,
        margin=margin,
    )


def published(design: Design, section: str, values: pd.DataFrame) -> pd.DataFrame:
    """Lucy and Bamman's test, on rows whose index is their story's. A story may have many."""
    tables = [pd.DataFrame()]
    for analysis in (a for a in design.analyses if a.name in (ALL, MATCHED)):
        own = values[values.index.isin(analysis.table.index)]
        source, group = (labels.loc[own.index] for labels in (analysis.strata, analysis.labels))
        if _any_compared(group, analysis.groups):
            rows = own.assign(source=source.array, group=group.array)
            tests = published_test(
                rows, list(own), by="group", groups=analysis.groups, per="source", test="welch"
            )
            tables.append(tests.assign(section=section, analysis=analysis.name))
    return pd.concat(tables)


def _any_compared(labels: pd.Series, groups: Sequence[Any] | None) -> bool:
    present = set(map(str, labels.dropna().unique()))
    return bool(present & set(map(str, groups or present)))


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
        if isinstance(scores.values, pd.Series) and name != "excluded":
            table = table.assign(measure=str(scores.values.name))
        return table.assign(section=section, analysis=analysis)

    return [{name: label(name, table) for name, table in part.items()} for part in parts]


def _estimates(comparison: Comparison, scores: Scores, analysis: Analysis) -> Tables:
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


def _checks(
    first: Comparison, scores: Scores, design: Design, margin: float | None
) -> Iterator[Tables]:
    """Do the verdicts survive without any one cluster, and under each variant?"""
    rows = first.drop_one_cluster(only_gaps=scores.one_question)
    rows = rows[rows.n_tried > 0].astype({"survives": bool, "most_influential": str})
    check = f"the removal of one {design.leading.cluster or design.item}"
    yield {"drop_one": rows.assign(check=check)}
    for variant in chain(design.variants, scores.variants):
        analysis = variant.analysis or design.leading
        with quietly():
            again = compare(variant.scores or scores, analysis, design, margin)
        rows, survives = _rerun(first.gaps, again.gaps)
        rows = rows.assign(check=variant.check, variant=variant.name, survives=survives)
        yield {"sensitivity": rows}


def _rerun(first: pd.DataFrame, again: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The rerun's row for each gap that had a verdict, and whether it kept that and its sign."""
    keys = [name for name in ("source", "system", "measure", "a", "b") if name in first]
    first = first[first.verdict != TOO_LITTLE]
    verdicts = first.columns.intersection(["verdict", "margin_verdict"]).tolist()
    rows = first[keys].merge(again[[*keys, "gap", "p_adjusted", *verdicts]], "left", keys)
    same_sign = rows.gap.to_numpy(float) * first.gap.to_numpy() > 0
    same = (rows[verdicts].to_numpy() == first[verdicts].to_numpy()).all(axis=1)
    return rows, same & (same_sign | (rows.verdict != GAP))
