"""Which utterances were audited, and how they were scored."""

from collections.abc import Iterator, Sequence
from typing import cast

import pandas as pd

from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import Section, TableSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.speech.study import SpeechStudy, metric_of
from biasaudit.audits.wording.phrases import listed
from biasaudit.audits.wording.scope import Scope, compared_by
from biasaudit.errors import count
from biasaudit.speech.rates import marked
from biasaudit.speech.wer import ONLY_SYSTEM

_CAPTIONS = [
    TableSpec("systems", "All utterances", percent=["wer"]),
    TableSpec("flagged", "Kept, but worth a look"),
    TableSpec("tags", "Tags in the transcripts"),
]


def scope_of(study: SpeechStudy, kind: str = "asr", conditions: Sequence[str] = ()) -> Scope:
    leading = study.design.leading
    rates = study.rates
    systems = rates.of_systems()
    tables = {"systems": systems, "flagged": rates.flagged(), "tags": rates.tags()}
    if study.runs:
        systems = systems.assign(
            n=systems.n // _runs(study).array, words=systems.words // _runs(study).array
        )
    each = f" by each of {len(systems)} systems" if len(systems) > 1 else ""
    compared = compared_by(leading, listed(leading.by), len(leading.table), _runs(study).sum())
    introduction = f"{_size(systems, study.metric.token)}{each}, {compared}."
    if conditions[1:]:
        introduction += (
            f" They were heard under {count(len(conditions), 'condition')}, and results are for "
            f"“{conditions[0]}” unless they say otherwise."
        )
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
        list(_caveats(study)),
    )


def _runs(study: SpeechStudy) -> pd.Series:
    """How many times each system was trained."""
    leading = study.design.leading
    runs = leading.table[study.runs] if study.runs else leading.strata
    return runs.groupby(leading.strata, observed=True).nunique()


def _caveats(study: SpeechStudy) -> Iterator[str]:
    for system, faults in study.unlike.items():
        yield f"“{system}” cannot be shown to be better or to pass, since {faults}"
    scored = study.rates.scored
    for how, fate in (("drop", "dropped for every system"), ("delete", "scored as all deleted")):
        if n := scored.id[marked(scored, how)].nunique():
            yield f"missing transcripts were {fate}, in {count(n, 'utterance')}"
    single = _runs(study).loc[lambda runs: runs == 1].index
    if len(single) and study.design.baseline is not None:
        yield (
            f"this compares a single run of {listed((f'“{name}”' for name in single), 3)}, so the "
            "intervals do not count the luck of training"
        )


def _size(systems: pd.DataFrame, token: str) -> str:
    return f"{count(systems.n.max(), 'utterance')} ({count(systems.words.max(), token)})"


def data_section(kind: str, tables: Tables, settings: Settings, introduction: str = "") -> Section:
    scored = "from error counts that we supplied"
    if settings["normalizer"]:
        scored = f"after the “{settings['normalizer']}” normalisation"
    systems = count(len(tables["systems"]), "training run" if kind == "training" else "system")
    size = _size(tables["systems"], metric_of(settings).token)
    methods = (
        f"We scored {systems} on up to {size} each, {scored}. "
        f"Speakers were grouped by {listed(settings['by'])}, as given in the metadata."
    )
    return Section("systems", introduction=introduction, methods=methods, captions=_CAPTIONS)
