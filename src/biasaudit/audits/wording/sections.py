"""How each measure is shown: its own figures and captions, or else the usual ones."""

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import FigureSpec, Section, TableSpec
from biasaudit.audits.wording import captions, figures
from biasaudit.audits.wording.phrases import opening


def section_of(measure: Measure, tables: Tables, plan_for: float) -> Section:
    """An exhibit that is text introduces the section."""
    exhibits = list((measure.exhibits or figures.usual)(measure, tables))
    own = [spec for spec in exhibits if isinstance(spec, TableSpec)]
    return Section(
        measure.name,
        opening(measure.title),
        measure.unit,
        measure.margin,
        introduction=" ".join(text for text in exhibits if isinstance(text, str)),
        figures=[spec for spec in exhibits if isinstance(spec, FigureSpec)],
        captions=[*own, *captions.shared(measure.unit, plan_for)],
        methods=measure.methods,
        references=list(measure.references),
    )
