"""Which utterances were audited, and how they were scored."""

from typing import cast

from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import Section, TableSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.speech.study import SpeechStudy, metric_of
from biasaudit.audits.wording.phrases import listed
from biasaudit.audits.wording.scope import Scope, compared_by
from biasaudit.errors import count
from biasaudit.speech.wer import ONLY_SYSTEM

_CAPTIONS = [
    TableSpec("systems", "All utterances", percent=["wer"]),
    TableSpec("flagged", "Kept, but worth a look"),
    TableSpec("tags", "Tags in the transcripts"),
]


def scope_of(study: SpeechStudy, kind: str = "asr") -> Scope:
    leading = study.design.leading
    rates = study.rates
    systems = rates.of_systems()
    tables = {"systems": systems, "flagged": rates.flagged(), "tags": rates.tags()}
    each = f" by each of {len(systems)} systems" if len(systems) > 1 else ""
    compared = compared_by(
        leading, listed(leading.by), len(leading.table), leading.strata.nunique()
    )
    introduction = f"{_size(tables, study.metric.token)}{each}, {compared}."
    section = data_section(kind, tables, cast(Settings, study.settings), introduction)
    name = "{} speakers" if leading.by == ["gender"] else "the “{}” speakers"
    return Scope(
        kind,
        ("utterance", "utterances"),
        ONLY_SYSTEM,
        name.format,
        study.design,
        leading,
        section,
        tables,
        study.settings,
    )


def _size(tables: Tables, token: str) -> str:
    systems = tables["systems"]
    return f"{count(systems.n.max(), 'utterance')} ({count(systems.words.max(), token)})"


def data_section(kind: str, tables: Tables, settings: Settings, introduction: str = "") -> Section:
    scored = "from error counts that we supplied"
    if settings["normalizer"]:
        scored = f"after the “{settings['normalizer']}” normalisation"
    systems = count(len(tables["systems"]), "training run" if kind == "training" else "system")
    methods = (
        f"We scored {systems} on up to {_size(tables, metric_of(settings).token)} each, {scored}. "
        f"Speakers were grouped by {listed(settings['by'])}, as given in the metadata."
    )
    return Section("systems", introduction=introduction, methods=methods, captions=_CAPTIONS)
