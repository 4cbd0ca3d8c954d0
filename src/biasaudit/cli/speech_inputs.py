"""The files that `biasaudit asr` is given."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import biasaudit as ba
from biasaudit.errors import InputError, some
from biasaudit.io.decoding import file_type
from biasaudit.io.schema import Schema, column_key
from biasaudit.io.tables import TABLE_TYPES, read_table
from biasaudit.speech.formats.tabular import UTTERANCES


class Inputs(NamedTuple):
    references: pd.DataFrame
    hypotheses: dict[str, pd.DataFrame]
    speakers: pd.DataFrame | None


def read(options: Namespace) -> Inputs:
    """Each file takes the part of the --column mapping that it has the columns for."""
    transcribed = bool(options.hypothesis or options.model)
    if bool(options.table) == bool(options.reference) or bool(options.reference) != transcribed:
        raise InputError("Give either one TABLE, or --reference with --hypothesis or --model.")
    if options.condition and (options.hypothesis or not options.model):
        raise InputError("--condition changes the audio, so it needs --model and no --hypothesis.")
    mapping = dict(options.column)
    systems = _systems(options.hypothesis)
    first = options.table or options.reference
    paths = [path for path in (first, options.speakers, *systems.values()) if path]
    mappings = {path: _part_for(path, mapping) for path in paths}

    def read_with(reader: Callable[..., pd.DataFrame], path: Path) -> pd.DataFrame:
        return reader(path, columns=mappings[path])

    if unused := [
        mapping[ours] for ours in mapping if not any(ours in m for m in mappings.values())
    ]:
        raise InputError(f"No file has the column {some(unused)} that --column names.")
    as_corpus = partial(ba.read_corpus, root=options.root)
    as_table = partial(ba.read_utterances, runs=options.runs)
    references = read_with(as_table if options.table else as_corpus, first)
    speakers = options.speakers and read_with(ba.read_speakers, options.speakers)
    hypotheses = {name: read_with(ba.read_transcripts, path) for name, path in systems.items()}
    for name, path in systems.items():
        if path.samefile(first) and hypotheses[name].text.tolist() == references.reference.tolist():
            raise InputError(
                f"The same text of {path} would be both reference and hypothesis. Name the two "
                "columns: --column reference=YOURS --column hypothesis=YOURS."
            )
    if speakers is None and "speaker" not in references and options.cluster in references:
        references = references.assign(speaker=references[options.cluster])
    return Inputs(references, hypotheses, speakers)


def _part_for(path: Path, mapping: dict[str, str]) -> dict[str, str]:
    if not mapping:
        return {}
    path.stat()  # a missing file is not a missing column
    known = [*UTTERANCES.synonyms, *map(column_key, mapping.values())]
    try:
        header = read_table(path, Schema(dict.fromkeys(known, ()))).frame.columns
    except InputError:
        if file_type(path) in TABLE_TYPES - {".tsv", ".json", ".jsonl"}:
            raise
        return {}  # it is a corpus, or a format without columns
    return {ours: theirs for ours, theirs in mapping.items() if column_key(theirs) in header}


def _systems(arguments: list[str]) -> dict[str, Path]:
    systems: dict[str, Path] = {}
    for argument in arguments:
        name, _, path = argument.partition("=")
        if Path(argument).exists() or not path:
            name = Path(argument).name.partition(".")[0] or argument
            path = argument
        if name in systems:
            raise InputError(f'Two systems are called "{name}". Name each: --hypothesis NAME=FILE.')
        systems[name] = Path(path)
    return systems
