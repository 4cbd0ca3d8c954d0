"""Put an audit together from its sections."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from biasaudit.audits import answer, measures, released
from biasaudit.audits.audit import INLINE_ROWS, Audit, as_stored
from biasaudit.audits.design import Design
from biasaudit.audits.evaluate import evaluate
from biasaudit.audits.measure import Measure
from biasaudit.audits.section import Finding, Section, join
from biasaudit.audits.summary import summarise
from biasaudit.io import storage
from biasaudit.io.provenance import Provenance, versions


def evaluate_own(own: Iterable[Measure], items: pd.DataFrame, design: Design) -> list[Section]:
    """A section for each of the user's measures, named apart from the built-in ones."""
    return [
        evaluate(replace(m, name=f"{m.name} (yours)", score=m.scores(items)), items, design)
        if m.name in measures.NAMES
        else evaluate(m, items, design)
        for m in own
    ]


def assemble(kind: str, sections: list[Section], record: Provenance) -> Audit:
    """Join the sections' tables and settings, and then let each say how it is to be shown."""
    settings = {name: value for section in sections for name, value in section.settings.items()}
    settings["margins"] = {s.name: s.margin for s in sections if s.margin}
    settings = storage.plain(settings)
    questions = [question for section in sections for question in section.questions]
    tables = {"findings": pd.DataFrame(columns=Finding._fields).astype({"headline": bool})}
    tables |= join(section.tables for section in sections)
    tables["summary"] = summarise(questions, settings["confidence"])
    tables = {name: _as_stored(released.in_order(name, table)) for name, table in tables.items()}
    bare = [replace(section, tables={}, settings={}, questions=[]) for section in sections]
    if kind != "training":  # its answer is its findings' own sentences
        bare.append(answer.section(tables, settings, sum(len(s.sentences) for s in bare)))
    shown = list(map(as_stored, measures.present(bare, tables, settings)))
    return Audit(kind, tables, settings, record.notes, record.files(), versions(), sections=shown)


def _as_stored(table: pd.DataFrame) -> pd.DataFrame:
    """A table as it will be after saving and loading, so that both are drawn alike."""
    if len(table) <= INLINE_ROWS:
        return storage.table_from(storage.table_record(table))
    table.attrs = {}
    return table
