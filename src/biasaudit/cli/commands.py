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
from biasaudit.cli.asr import asr as asr
from biasaudit.cli.questions import with_answers
from biasaudit.cli.shared import ALWAYS_WRITTEN, SHARED, finish, given, own_measures, with_labels
from biasaudit.errors import InputError
from biasaudit.io.provenance import note_input, recording
from biasaudit.io.schema import Schema
from biasaudit.io.tables import read_table
from biasaudit.report.files import require_room

_DEMO_REMARKS = {
    "stories": (
        "A demonstration. SmolLM2-360M-Instruct was asked for a story about each of 24 jobs, and "
        "no prompt spoke of gender."
    ),
    "asr": (
        "A demonstration. wav2vec2-base-960h transcribed three clips by each of 125 speakers of "
        "speechocean762, who are learning English."
    ),
}


def demo(options: Namespace) -> int:
    inputs = data.FOLDER / "demo"
    audits = {
        # So few stories have no topics, and the axes would download their vectors.
        "stories": ba.audit_stories(
            ba.read_stories(inputs / "jobs.jsonl"), by="work", topics=False, axes=[]
        ),
        "asr": ba.audit_asr(
            ba.read_utterances(inputs / "speechocean762.csv"),
            "age_group",
            groups=["child", "adult"],
            explain=["duration", "pitch", "rate", "snr"],
        ),
    }
    return max(
        finish(replace(audit, remark=_DEMO_REMARKS[name]), options.out / name, options)
        for name, audit in audits.items()
    )


def report(options: Namespace) -> int:
    return finish(ba.Audit.load(options.audit), options.out, options)


def stories(options: Namespace) -> int:
    if options.export_labels and options.export_labels.exists():
        raise InputError(
            f"{options.export_labels} exists, and may hold your corrections. Name a new file."
        )
    require_room(options.out, [*ALWAYS_WRITTEN, "sources", "characters"])
    progress = not options.quiet
    cache = options.out / "annotations"
    with recording():
        settings = _story_settings(options)  # before the slow part, since any of it may be refused
        if options.questions or options.reader:
            settings = with_answers(settings, list(_stories_in(options)), options)
        annotator = ba.Annotator(
            options.pipeline,
            linker=options.linker,
            unnamed=not options.named_only,
            any_language=options.any_language,
            cache=cache,
            workers=options.workers,
            progress=progress,
        )
        audit = ba.audit_stories(
            _stories_in(options), annotator=annotator, progress=progress, **settings
        )
    code = finish(audit, options.out, options)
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

    settings = given(
        options,
        [*SHARED, "by", "baseline", "before", "topic_margin", "sensitivity", "seed", "vectors"],
    )
    settings |= own_measures(options)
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
        yield with_labels(table, options.as_labels)


def table(options: Namespace) -> int:
    if not (options.measure or options.categories or options.questions):
        raise InputError("Name what to compare: --measure COLUMN, or --questions FILE.")
    require_room(options.out, [*ALWAYS_WRITTEN, "sources"])
    scores = [name for name, _ in options.measure]
    by = options.by or ["gender"]
    schema = Schema(dict.fromkeys([*by, *scores], ()), required=scores, numeric=scores)
    rows = read_table(options.table, schema, dict(options.column)).finish()
    settings = given(
        options, [*SHARED, "per", "baseline", "before", "weight", "correction", "sensitivity"]
    )
    settings |= {"by": by, **own_measures(options)}
    with recording():
        if options.questions or options.reader:
            rows = rows.assign(id=rows.get("id", rows.index))
            settings = with_answers(settings, rows, options)
        audit = ba.audit_table(with_labels(rows, options.as_labels), **settings)
    return finish(audit, options.out, options)
