"""What each command does."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import biasaudit as ba
from biasaudit import data
from biasaudit.audits.audit import opening_of
from biasaudit.audits.speech.audit import configured, require_auditable
from biasaudit.cli import speech_inputs
from biasaudit.errors import InputError, check_choice, some
from biasaudit.io import frames
from biasaudit.io.provenance import note_input, quietly, recording
from biasaudit.io.schema import Schema, column_key
from biasaudit.io.tables import read_table
from biasaudit.report.files import require_room
from biasaudit.runs.listening import store_in
from biasaudit.speech.speakers import usual_spelling
from biasaudit.stats.verdicts import BEYOND, TOO_LITTLE

_EXIT_CODES: dict[str | None, int] = {BEYOND: 3, TOO_LITTLE: 4}
_ALWAYS_WRITTEN = ["summary", "findings", "groups", "gaps"]
_SHARED = ["groups", "against", "cluster", "adjust", "confidence", "margin", "plan_for"]
_DEMO_REMARKS = {
    "stories": (
        "A demonstration, on short stories that the language model SmolLM2-360M-Instruct wrote."
    ),
    "asr": (
        "A demonstration. The voices are synthetic (espeak-ng), so this says nothing about people."
    ),
}


def _finish(audit: ba.Audit, folder: Path, options: Namespace) -> int:
    path = ba.write_report(audit, folder)
    if not options.quiet:
        print(audit, end="\n\n")
    elif audit.gate:
        print(f"Against the margin: {opening_of(audit).gate}")
    print(f"The report is {path}")
    return _EXIT_CODES.get(audit.gate, 0)


def _given(options: Namespace, names: list[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _own(options: Namespace) -> dict[str, Any]:
    """The user's measures, and people's labels for them."""
    measures = [ba.Measure(name, margin=margin) for name, margin in options.measure]
    checked = {column_key(name): column_key(column) for name, column in options.checked}
    return {"measures": measures, "checked": checked}


def demo(options: Namespace) -> int:
    inputs = data.FOLDER / "demo"
    vectors = pd.read_parquet(inputs / "vectors.parquet").set_index("word").astype(float)
    audits = {
        "stories": ba.audit_stories(
            ba.read_stories(inputs / "stories.jsonl"),
            vectors=dict(zip(vectors.index, vectors.to_numpy(), strict=True)),
            topics=ba.TopicDelta(20),
            progress=not options.quiet,
        ),
        "asr": ba.audit_asr(ba.read_utterances(inputs / "utterances.csv")),
    }
    return max(
        _finish(replace(audit, remark=_DEMO_REMARKS[name]), options.out / name, options)
        for name, audit in audits.items()
    )


def report(options: Namespace) -> int:
    return _finish(ba.Audit.load(options.audit), options.out, options)


def stories(options: Namespace) -> int:
    if options.export_labels and options.export_labels.exists():
        raise InputError(
            f"{options.export_labels} exists, and may hold your corrections. Name a new file."
        )
    require_room(options.out, [*_ALWAYS_WRITTEN, "sources", "characters"])
    progress, cache = not options.quiet, options.out / "annotations"
    with recording():
        settings = _story_settings(options)  # before the slow part, since any of it may be refused
        annotator = ba.Annotator(
            options.pipeline,
            linker=options.linker,
            unnamed=options.unnamed,
            any_language=options.any_language,
            cache=cache,
            workers=options.workers,
            progress=progress,
        )
        audit = ba.audit_stories(
            _stories_in(options), annotator=annotator, progress=progress, **settings
        )
    code = _finish(audit, options.out, options)
    if options.export_labels and "characters" in audit.tables:
        ba.export_labels(
            ba.Annotations.load(cache),
            audit.tables["characters"],
            options.export_labels,
            seed=options.seed,
        )
    return code


def _story_settings(options: Namespace) -> dict[str, Any]:
    def read(reader: Callable[[Path], Any], path: str | Path) -> Any:
        content = reader(Path(path))
        note_input(Path(path))
        return content

    settings = _given(
        options, [*_SHARED, "by", "baseline", "topic_margin", "sensitivity", "seed", "vectors"]
    )
    settings |= _own(options)
    settings["stop_words"] = options.stop_words and read(ba.read_lexicon, options.stop_words)
    settings["inferer"] = ba.GenderInferer(
        pronoun_threshold=options.pronoun_threshold, use_names=not options.no_names
    )
    axes = {axis.name: axis for axis in ba.default_axes()}
    for name, poles in options.axis:
        paths = [poles] if Path(poles).is_file() else poles.split(",", 1)
        axes[name] = ba.Axis(name, *(read(ba.read_lexicon, path) for path in paths))
    settings["axes"] = list(axes.values())
    settings["ratings"] = {name: read(ba.read_ratings, path) for name, path in options.ratings}
    traits = {}
    for name, source in options.trait:
        path, _, column = (source, "", "") if Path(source).is_file() else source.rpartition(":")
        reader = partial(ba.read_ratings, column=column) if path and column else ba.read_lexicon
        traits[name] = read(reader, path or source)
    settings |= {"traits": ba.TraitScorer(traits), "agency": options.agency}
    if options.vectors not in ("auto", "train", "pretrained"):
        settings["vectors"] = read(ba.read_vectors, options.vectors)
    if options.labels:
        settings["labels"] = ba.read_labels(options.labels)
    if options.topics == 0:
        settings["topics"] = False
    elif options.topics is not None:
        settings["topics"] = ba.TopicDelta(
            options.topics, seed=options.seed, progress=not options.quiet
        )
    if options.power_verbs:
        power = read(ba.read_power_verbs, options.power_verbs)
        settings["verbs"] = {"power verbs": power, "cognitive verbs": ba.lexicon("cognitive_verbs")}
    return settings


def _stories_in(options: Namespace) -> Iterator[pd.DataFrame]:
    for table in ba.stream_stories(
        options.stories if len(options.stories) > 1 else options.stories[0],
        columns=dict(options.column),
    ):
        yield _with_labels(table, options.as_labels)


def _with_labels(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    frames.require_columns(table, columns, "the input")
    return table.assign(
        **{name: table[name].astype(str).mask(table[name].isna()) for name in columns}
    )


def asr(options: Namespace) -> int:
    require_room(options.out, [*_ALWAYS_WRITTEN, "systems", "speaker_rates", "unit_rates"])
    by = ["gender" if name == "sex" else name for name in options.by or ["gender"]]
    names = [*_SHARED, "normalizer", "tokens", "tags", "unit", "weight", "correction"]
    settings, own = _given(options, names), _own(options)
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
        sensitivity=options.sensitivity,
        **settings,
        **own,
    )
    return _finish(audit, options.out, options)


def _utterances(joined: pd.DataFrame, by: list[str], options: Namespace) -> pd.DataFrame:
    if lacking := [name for name in by if name not in joined]:
        raise InputError(
            f"There is no {some(lacking)} for these speakers; the columns are "
            f"{some(joined.columns, 20)}. Give their metadata with --speakers, or name the "
            f"column with --column {lacking[0]}=YOURS."
        )
    return _with_labels(joined, options.as_labels)


def table(options: Namespace) -> int:
    if not options.measure:
        raise InputError("Name the columns of scores to compare: --measure COLUMN.")
    require_room(options.out, [*_ALWAYS_WRITTEN, "sources"])
    scores, by = [name for name, _ in options.measure], options.by or ["gender"]
    schema = Schema(dict.fromkeys([*by, *scores], ()), required=scores, numeric=scores)
    rows = read_table(options.table, schema, dict(options.column)).finish()
    settings = _given(options, [*_SHARED, "per", "baseline", "weight", "correction", "sensitivity"])
    audit = ba.audit_table(
        _with_labels(rows, options.as_labels), by=by, **settings, **_own(options)
    )
    return _finish(audit, options.out, options)
