"""From a measure and a design to a result: the one route that every measure takes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from biasaudit.audits.core.comparing import compare, rows_of_scores
from biasaudit.audits.core.design import Analysis, Design
from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.questions import Inquiry
from biasaudit.audits.core.result import Question, Result
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.core.tables import Tables, join
from biasaudit.stats.comparison import Comparison, all_differences
from biasaudit.stats.pooling import MAX_JOINT_GROUPS


def evaluate(measure: Measure, items: pd.DataFrame, design: Design, sds: float = 0.2) -> Result:
    """Score the items, compare them in each analysis, and check the leading one.

    A measure that names no gap worth finding gets this many standard deviations of its scores.
    """
    scores = measure.scores(items, design)
    design = scores.design or design
    result = Result(measure, scores=scores, design=design)
    parts: list[Tables] = []
    questions: list[Question] = []
    if design.analyses:
        result = replace(result, worth=measure.plan_for or measure.margin or _in_sds(scores, sds))
    for analysis in design.analyses:
        comparison = compare(scores, analysis, design, measure.margin)
        tables = _estimates(comparison, scores, analysis, design)
        if analysis is design.leading:
            result = replace(result, leading=comparison)
        if analysis is design.leading or analysis.within:
            inquiry = Inquiry(result, analysis, comparison)
            tables |= inquiry.tables()
            questions += inquiry.questions()
        if analysis is design.leading and len(analysis.by) > 1 and not scores.one_question:
            questions += _main_effects(result, analysis)
        labels = {"section": measure.name, "analysis": analysis.name}
        parts.append({name: table.assign(**labels) for name, table in tables.items()})
    tables = join(parts)
    evidence = scores.evidence(tables) if callable(scores.evidence) else scores.evidence
    return replace(result, tables={**tables, **evidence}, questions=questions)


def _main_effects(result: Result, whole: Analysis) -> Iterator[Question]:
    """The gaps by each of several grouping columns, with the others held equal."""
    table = whole.table.loc[whole.compared.index]
    if result.measure.expected or table[whole.by].nunique().max() > MAX_JOINT_GROUPS:
        return
    for column in whole.by:
        others = [name for name in whole.by if name != column]
        analysis = replace(
            whole,
            name=f"{' and '.join(others)} held equal",
            table=table.astype(dict.fromkeys(others, str)),
            by=[column],
            groups=None,
            adjust=[*whole.adjust, *others],
            against=None,
        )
        comparison = compare(result.scores, analysis, result.design, result.measure.margin)
        yield from Inquiry(result, analysis, comparison, whole).questions()


def _in_sds(scores: Scores, sds: float) -> float:
    """It is 0 for scores that do not vary."""
    values, denominator = rows_of_scores(scores, scores.table.index)
    first = values.iloc[:, int(values.sum().argmax())] if scores.one_question else values.iloc[:, 0]
    if denominator is not None:
        first = first / denominator.where(denominator > 0)
    return float(f"{np.nan_to_num(sds * first.std()):.2g}")


def _estimates(
    comparison: Comparison, scores: Scores, analysis: Analysis, design: Design
) -> dict[str, pd.DataFrame]:
    excluded = comparison.excluded
    if analysis.within:
        excluded = excluded.assign(reason="its prompt lacks a story under another assignment")
    elif scores.missing:
        excluded = excluded.replace({"reason": {f"no {c}": scores.missing for c in scores.table}})
    between = [comparison]
    if analysis.differences_in is not None:
        between = [compare(scores, own, design) for own in analysis.differences_in]
    tables = {
        "groups": comparison.groups,
        "gaps": comparison.gaps.assign(family=comparison.family),
        "excluded": excluded.drop_duplicates(),
        **join({"differences": all_differences(one, design.baseline)} for one in between),
    }
    if comparison.groups.group.nunique() > 2:
        if len(analysis.by) > 1:
            tables["interactions"] = comparison.interaction
        tables["overall"] = comparison.overall
        if scores.highest_is_worst:
            tables["worst"] = comparison.worst()
    return tables
