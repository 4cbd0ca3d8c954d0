"""What `biasaudit asr` does."""

from argparse import Namespace
from math import inf

import pandas as pd

import biasaudit as ba
from biasaudit.audits.speech import hearing
from biasaudit.audits.speech.audit import configured, require_auditable
from biasaudit.cli import speech_inputs
from biasaudit.cli.shared import ALWAYS_WRITTEN, SHARED, finish, given, own_measures, with_labels
from biasaudit.errors import InputError, check_choice, count, some
from biasaudit.io.frames import require_numbers
from biasaudit.io.provenance import quietly, stamp
from biasaudit.report.files import require_room
from biasaudit.runs.listening import few_of_each_speaker
from biasaudit.speech.joining import has_repeats
from biasaudit.speech.speakers import usual_spelling


def asr(options: Namespace) -> int:
    require_room(options.out, [*ALWAYS_WRITTEN, "systems", "speaker_rates", "unit_rates"])
    usual = "gender" if options.cut is None else "age"
    by = ["gender" if name == "sex" else name for name in options.by or [usual]]
    settings = given(
        options, [*SHARED, "normalizer", "tokens", "tags", "unit", "weight", "correction"]
    )
    if options.groups and by == ["gender"]:
        settings["groups"] = list(map(usual_spelling, options.groups))
    own = own_measures(options)
    references, hypotheses, speakers = speech_inputs.read(options)
    given_too = {} if options.model else hypotheses
    joined = ba.join_transcripts(references, given_too, speakers, missing=options.missing)
    utterances = _utterances(joined, by, options)
    folder = options.transcripts or options.out / "transcripts"
    if options.model:  # all that can be refused is, before the slow part
        conditions = hearing.named(options.condition)
        if hypotheses:
            with quietly():
                ba.join_transcripts(utterances, hypotheses, missing=options.missing)
        changes = {name: value for name, value in settings.items() if name != "plan_for"}
        comparator = configured(None, utterances, by, changes)
        require_auditable(utterances, comparator, own["measures"], options.explain or [])
        if options.baseline is not None:
            check_choice("baseline", options.baseline, [*hypotheses, *options.model])
        language = None if options.language == "auto" else options.language
        models = {
            name: ba.TransformersRecognizer(name, language=language) for name in options.model
        }
        utterances = hearing.transcribed(
            utterances, models, conditions, folder, not options.quiet, hypotheses, options.missing
        )
    if options.meaning:
        own["measures"].append(ba.MeaningDistance())
    audit = ba.audit_asr(
        utterances,
        by,
        explain=options.explain == [] or options.explain or False,
        baseline=options.baseline,
        runs=options.runs,
        missing=options.missing if has_repeats(utterances) else None,
        transcripts=folder,
        progress=not options.quiet,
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
    if options.cut is not None:
        joined = joined.assign(**{by[0]: _sides(joined, by[0], options.cut)})
    if options.per_speaker is not None:
        if options.per_speaker < 1 or options.hypothesis:
            raise InputError("--per-speaker takes 1 or more, and does not go with --hypothesis.")
        drawn = few_of_each_speaker(joined.drop_duplicates("id"), options.per_speaker)
        note = f"At most {count(options.per_speaker, 'utterance')} of each speaker were drawn."
        joined = stamp(joined[joined.id.isin(drawn.id)], [note], parents=[joined])
    return with_labels(joined, options.as_labels)


def _sides(rows: pd.DataFrame, column: str, cut: float) -> pd.Categorical:
    names = [f"under {cut:g}", f"{cut:g} and over"]
    return pd.cut(require_numbers(rows, column), [-inf, cut, inf], right=False, labels=names)
