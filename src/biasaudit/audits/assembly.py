"""Put an audit together: decide on its results, and then say what was decided."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits import released
from biasaudit.audits.audit import INLINE_ROWS, Audit
from biasaudit.audits.columns import linear_covariates
from biasaudit.audits.core.decide import decide
from biasaudit.audits.core.design import Design
from biasaudit.audits.core.evaluate import evaluate
from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.result import Finding, Result
from biasaudit.audits.core.tables import join
from biasaudit.audits.section import Section, TableSpec
from biasaudit.audits.wording import changes, findings, methods, summary
from biasaudit.audits.wording.answer import Writer
from biasaudit.audits.wording.phrases import listed
from biasaudit.audits.wording.scope import Scope
from biasaudit.audits.wording.sections import section_of
from biasaudit.io import storage
from biasaudit.io.provenance import Provenance, versions
from biasaudit.stats.checked import agreement

_SENTENCES = 5
_SUMMARY = Section(
    "summary",
    captions=[
        TableSpec(
            "summary",
            "The primary questions",
            "The adjusted p-values cover all these rows together. Each gap is in its own unit, and "
            "shares are fractions. “Worth” is the smallest gap worth caring about, and “why” says "
            "how the interval stands to it.",
        ),
        TableSpec("agreement", "Agreement with people's labels", percent=["same"]),
    ],
    methods=(
        "The summary has the questions that biasaudit asks of any such data, and one for each "
        "measure that we added. Their p-values were corrected together by the distribution of the "
        "largest statistic (Westfall and Young, 1993), with correlations from the clusters' "
        "influences; all other tests are exploratory."
    ),
    references=methods.works("Westfall"),
)


def evaluate_own(
    own: Iterable[Measure], items: pd.DataFrame, design: Design, sds: float = 0.2
) -> list[Result]:
    """The user's measures, named apart from the built-in ones."""
    results = []
    for measure in own:
        said = (
            measure.methods or f"We compared the groups on a measure of our own: {measure.title}."
        )
        if measure.name in released.SECTION_NAMES:
            scores = measure.scores(items, design)
            measure = replace(
                measure,
                name=f"{measure.name} (yours)",
                score=replace(scores, design=scores.design or design),
                denominator=None,
                parts={measure.name: measure.title, **measure.parts},
            )
        results.append(evaluate(replace(measure, methods=said), items, design, sds))
    return results


def assemble(scope: Scope, results: Sequence[Result], record: Provenance) -> Audit:
    answer = decide(results, scope.design.rule)
    verdicts = summary.table(answer)
    sections = [scope.section]
    found = [finding for result in results for finding in findings.describe(result, scope.unnamed)]
    if len(answer.changes):
        section, moves = changes.describe(answer.changes, results)
        sections.append(section)
        found += moves
    tables = {"findings": pd.DataFrame(found, columns=Finding._fields).astype({"headline": bool})}
    tables |= join(
        [
            scope.tables,
            {"changes": answer.changes, "agreement": _agreement(scope, results)},
            *(r.tables for r in results),
        ]
    )
    tables["summary"] = verdicts[summary.COLUMNS]
    tables = {name: _as_stored(released.in_order(name, table)) for name, table in tables.items()}

    writer = Writer(
        verdicts, replace(scope, caveats=[*scope.caveats, *_unchecked(scope, results)]), tables
    )
    settings = storage.plain(_settings(scope, results)) | {
        "gate": answer.gate,
        "gate_cause": writer.cause_of_gate(answer),
    }
    sections += [section_of(result.measure, tables, result.worth) for result in results]
    if scope.kind != "training" and len(verdicts):  # its answer is its findings' own sentences
        sentences = writer.sentences(_SENTENCES - sum(len(s.sentences) for s in sections))
        for_a_paper = TableSpec(
            "summary",
            "The summary, for a paper",
            summary.caption_for_a_paper(verdicts, scope.section.introduction),
            data=summary.for_a_paper(verdicts, scope.design.rule.confidence),
        )
        sections.append(
            replace(
                _SUMMARY,
                sentences=sentences,
                figures=summary.figure(verdicts),
                captions=[for_a_paper, *_SUMMARY.captions],
            )
        )
    sections.append(methods.statistics(sections, settings))
    return Audit(
        scope.kind,
        tables,
        settings,
        record.notes,
        record.files(),
        versions(record, text=scope.kind == "stories"),
        sections=list(_as_shown(sections)),
    )


def _agreement(scope: Scope, results: Sequence[Result]) -> pd.DataFrame:
    """How far the labels that people checked are the model's."""
    leading = scope.design.unchecked.analysis or scope.leading
    given = {name: leading.table[name] for name in leading.by}
    for result in results:
        if result.measure.name in scope.design.checked:
            values = result.scores.table.dropna()
            given[result.measure.name] = (
                values.idxmax(axis=1) if result.measure.categories else values.iloc[:, 0]
            )
    return pd.DataFrame(
        {"labels": name, **agreement(given[name], people)}
        for name, people in scope.design.checked.items()
        if name in given
    )


def _unchecked(scope: Scope, results: Sequence[Result]) -> list[str]:
    """A caveat on what a model read and no person checked."""
    readers = {r.measure.name: getattr(r.measure.score, "attrs", {}).get("reader") for r in results}
    readers |= scope.settings.get("groups_read_by", {})
    unchecked = {
        n: model for n, model in readers.items() if model and n not in scope.design.checked
    }
    if not unchecked:
        return []
    models = listed(dict.fromkeys(unchecked.values()))
    return [
        f"what is said of {listed(unchecked)} rests on a model's reading ({models}), which no "
        "person has checked"
    ]


def _settings(scope: Scope, results: Sequence[Result]) -> dict[str, Any]:
    design = scope.design
    leading = scope.leading
    settings = {name: getattr(leading, name) for name in "by groups against adjust".split()}
    settings |= {
        "cluster": leading.clusters if len(leading.clusters) > 1 else leading.cluster,
        "guarded": True,
        "baseline": design.baseline,
        "weight": design.weight,
        "confidence": design.rule.confidence,
        "correction": design.rule.correction,
        "leading": leading.name,
        "adjust_linearly": linear_covariates(leading),
        "unnamed": scope.unnamed,
        "item": scope.item,
        "checked": list(design.checked),
        "margins": {r.measure.name: r.measure.margin for r in results if r.measure.margin},
        **scope.settings,
    }
    for result in results:
        settings |= result.scores.settings
    return settings


def _as_shown(sections: list[Section]) -> Iterable[Section]:
    """With their data as it is stored. A user's measure may be called as an earlier figure is."""
    taken = set()
    for section in sections:
        figures = []
        for figure in section.figures:
            while figure.name in taken:
                figure = replace(figure, name=f"{figure.name}_2")
            taken.add(figure.name)
            figures.append(replace(figure, data=_as_stored(figure.data)))
        captions = [
            spec if spec.data is None else replace(spec, data=_as_stored(spec.data))
            for spec in section.captions
        ]
        yield replace(section, figures=figures, captions=captions)


def _as_stored(table: pd.DataFrame) -> pd.DataFrame:
    """A table as it will be after saving and loading, so that both are drawn alike."""
    columns = {}
    for name, column in table.items():
        if column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype):
            if len(table) <= INLINE_ROWS:
                column = pd.Series(storage.plain(column), dtype=object).infer_objects()
        elif column.dtype == float:
            column = pd.Series(np.where(np.isinf(column.to_numpy()), np.nan, column))
        columns[str(name)] = column.array
    return pd.DataFrame(columns)
