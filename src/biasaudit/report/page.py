"""The report as one HTML page. All text is escaped, and figures are images, which run nothing."""

import base64
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
import pandas as pd

from biasaudit.audits.audit import Audit, opening_of
from biasaudit.audits.migrations import sections_of
from biasaudit.audits.section import Section, TableSpec
from biasaudit.audits.wording.phrases import VOCABULARY, unit_of
from biasaudit.io.writing import safe_name
from biasaudit.report.fonts import families_for
from biasaudit.report.marks import in_written_order
from biasaudit.report.tables import ShownTable, shown_table

_TITLES = {
    "stories": "Story audit",
    "asr": "Speech recognition audit",
    "training": "Training data audit",
}
_LEFT_OUT = TableSpec("excluded", "Left out")


@dataclass(frozen=True, eq=False)
class _Part:
    """A section as the page shows it."""

    section: Section
    findings: list[Any]
    tables: list[ShownTable]

    @property
    def anchor(self) -> str:
        return f"on-{safe_name(self.section.name)}"

    def evidence(self, name: str, others: list["_Part"]) -> ShownTable | None:
        tables = (table for part in (self, *others) for table in part.tables if not table.opens)
        return next((table for table in tables if table.name == name), None)


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("biasaudit.report", "templates")
    options: dict[str, Any] = {
        "undefined": jinja2.StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
        "finalize": lambda value: in_written_order(value) if type(value) is str else value,
    }
    return jinja2.Environment(loader=loader, autoescape=True, **options).get_template("report.html")


def _rows(audit: Audit, spec: TableSpec, section: str) -> pd.DataFrame:
    if spec.data is not None:
        return spec.data
    table = audit.tables.get(spec.name, pd.DataFrame())
    if "section" not in table or spec.name == section:
        return table
    return table[table.section == section].drop(columns="section")


def _part(audit: Audit, section: Section) -> _Part:
    tables = []
    for number, spec in enumerate(section.captions):
        if len(rows := _rows(audit, spec, section.name)):
            anchor = f"{safe_name(section.name)}-{safe_name(spec.name)}-{number}"
            tables.append(shown_table(anchor, spec, rows, unit_of(section.unit)))
    findings = audit.findings[audit.findings.section == section.name]
    return _Part(section, list(findings.itertuples()), tables)


def _unclaimed_tables(audit: Audit, sections: list[Section]) -> Iterator[ShownTable]:
    """The tables, and the rows, that no section shows. A user may have added them."""
    for name, table in audit.tables.items():
        owners = [s.name for s in sections if any(spec.name == name for spec in s.captions)]
        if owners:
            shared = "section" in table and name not in owners
            table = table[~table.section.isin(owners)] if shared else table[:0]
        if len(table) and name not in ("findings", _LEFT_OUT.name):
            spec = TableSpec(name, name.replace("_", " ").capitalize())
            yield shown_table(f"more-{safe_name(name)}", spec, table, unit_of(""))


def render(audit: Audit, images: Mapping[str, bytes]) -> str:
    """The page, given each figure as SVG."""
    sections = sections_of(audit)
    titled = {section.name for section in sections if section.title}
    added = [name for name in audit.findings.section.unique() if name not in titled]
    parts = [
        _part(audit, s) for s in [*sections, *(Section(n, str(n).capitalize()) for n in added)]
    ]
    with_gaps = set(audit.summary.section[audit.summary.verdict == "gap"])
    leading = [part for part in parts if part.section.name in with_gaps]
    left_out = audit.tables.get(_LEFT_OUT.name)
    return _template().render(
        audit=audit,
        vocabulary=VOCABULARY,
        title=_TITLES.get(audit.kind, "Audit"),
        opening=opening_of(audit),
        parts=[*leading, *(part for part in parts if part not in leading)],
        lacking=families_for(spec for section in sections for spec in section.figures)[1],
        images={name: base64.b64encode(image).decode() for name, image in images.items()},
        left_out=None
        if left_out is None
        else shown_table("excluded", _LEFT_OUT, left_out, unit_of("")),
        more=list(_unclaimed_tables(audit, sections)),
        methods=" ".join(section.methods for section in sections if section.methods),
        references=sorted({work for section in sections for work in section.references}),
        settings={
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in audit.settings.items()
        },
    )
