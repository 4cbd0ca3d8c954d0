"""What `biasaudit asr` does."""

from argparse import Namespace

import pandas as pd

import biasaudit as ba
from biasaudit.audits.speech.audit import configured, require_auditable
from biasaudit.cli import speech_inputs
from biasaudit.cli.shared import ALWAYS_WRITTEN, SHARED, finish, given, own_measures, with_labels
from biasaudit.errors import InputError, check_choice, some
from biasaudit.io.provenance import quietly
from biasaudit.report.files import require_room
from biasaudit.runs.listening import store_in
from biasaudit.speech.speakers import usual_spelling


def asr(options: Namespace) -> int:
    require_room(options.out, [*ALWAYS_WRITTEN, "systems", "speaker_rates", "unit_rates"])
    by = ["gender" if name == "sex" else name for name in options.by or ["gender"]]
    names = [*SHARED, "normalizer", "tokens", "tags", "unit", "weight", "correction"]
    settings = given(options, names)
    own = own_measures(options)
    if options.groups and by == ["gender"]:
        settings["groups"] = list(map(usual_spelling, options.groups))
    references, hypotheses, speakers = speech_inputs.read(options)
    if options.model:  # all that can be refused is, before the slow part
        with quietly():
            corpus = _utterances(
                ba.join_transcripts(references, hypotheses, speakers, missing=options.missing),
                by,
                options,
            )
        corpus = corpus.drop_duplicates("id").drop(columns="system", errors="ignore")
        comparator = {name: value for name, value in settings.items() if name != "plan_for"}
        require_auditable(corpus, configured(None, corpus, by, comparator), own["measures"])
        if options.baseline is not None:
            check_choice("baseline", options.baseline, [*hypotheses, *options.model])
    for model in options.model:
        hypotheses[model] = ba.transcribe(
            ba.TransformersRecognizer(
                model, language=None if options.language == "auto" else options.language
            ),
            references,
            store=store_in(options.transcripts or options.out / "transcripts", model),
            progress=not options.quiet,
        )
    utterances = ba.join_transcripts(references, hypotheses, speakers, missing=options.missing)
    audit = ba.audit_asr(
        _utterances(utterances, by, options),
        by,
        baseline=options.baseline,
        runs=options.runs,
        missing=options.missing if options.runs else None,
        sensitivity=options.sensitivity,
        **settings,
        **own,
    )
    return finish(audit, options.out, options)


def _utterances(joined: pd.DataFrame, by: list[str], options: Namespace) -> pd.DataFrame:
    if lacking := [name for name in by if name not in joined]:
        raise InputError(
            f"There is no {some(lacking)} for these speakers; the columns are "
            f"{some(joined.columns, 20)}. Give their metadata with --speakers, or name the "
            f"column with --column {lacking[0]}=YOURS."
        )
    return with_labels(joined, options.as_labels)
