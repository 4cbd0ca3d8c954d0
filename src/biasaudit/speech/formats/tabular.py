"""Transcripts in tables: plain ones, Common Voice's, and NeMo's and SpeechBrain's manifests."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io.decoding import file_type, numbered_lines
from biasaudit.io.delimited import HEADER_WITHIN, SEPARATORS
from biasaudit.io.schema import Schema, column_key, remedy
from biasaudit.io.tables import TABLE_TYPES, Table, read_table

_ID = "utterance_id utt_id uttid utterance utt clip_id segment_id key".split()
_TEXT = "sentence transcript transcription words wrd normalized_text".split()
_REFERENCE = "ref truth ground_truth gold target reference_text ref_text".split()
_HYPOTHESIS = "hyp prediction predicted pred pred_text hypothesis_text hyp_text output".split()
_DATA_ROOT = re.compile(r"^(\{data_root\}|\$data_root)/")  # SpeechBrain's: the manifest's folder
_METADATA = {
    "id": _ID,
    "speaker": "speaker_id spk_id spk client_id reader reader_id".split(),
    "gender": ["sex"],
    "audio": "path audio_filepath audio_path wav file filename file_name".split(),
    "chapter": ["chapter_id"],
    "system": ["model", "recogniser", "recognizer"],
    "duration": [],
    "offset": [],
}

SPEAKERS = Schema(_METADATA, numeric=["duration", "offset"])
UTTERANCES = Schema(
    {
        **_METADATA,
        "reference": [*_REFERENCE, "text", *(name for name in _TEXT if name != "words")],
        "hypothesis": _HYPOTHESIS,
        "errors": ["n_errors", "num_errors"],
        "words": ["n_words", "num_words"],
    },
    numeric=["duration", "offset", "errors", "words"],
    whole=["errors", "words"],
    last_resort=["text", *_TEXT],
)


def transcript_schema(side: str) -> Schema:
    """A table with both sides gives the one asked for; one with a single side gives that."""
    own, other = ["reference", *_REFERENCE], ["hypothesis", *_HYPOTHESIS]
    if side == "hypothesis":
        own, other = other, own
    return replace(
        SPEAKERS,
        synonyms={**_METADATA, side: [*own[1:], "text", *_TEXT, *other]},
        required=[side],
        last_resort=["text", *_TEXT, *other],
    )


def is_table(text: str, path: Path, side: str, columns: Mapping[str, str]) -> bool:
    """Whether a text file has a header, unlike Kaldi's lines of an id and its words."""
    if file_type(path) in TABLE_TYPES - {".tsv"} or re.match(r'\s*(\{\s*"|\[\s*\{)', text):
        return True
    schema = transcript_schema(side)
    for _, line in numbered_lines(text[:50_000])[:HEADER_WITHIN]:
        for separator in SEPARATORS:
            cells = [cell.strip('" ') for cell in line.split(separator)]
            known = schema.score(cells, columns)
            if known > 1 or (len(cells) > 1 and column_key(cells[0]) in {"id", "path", *_ID}):
                return True
    return False


def read(path: Path, side: str, columns: Mapping[str, str]) -> Table:
    mapping = {side if ours == "text" else ours: theirs for ours, theirs in columns.items()}
    table = read_table(path, transcript_schema(side), mapping, verbatim=[side])
    table.notes = [note for note in table.notes if f'"text" was read as "{side}"' not in note]
    table.frame = table.frame.drop(columns="text", errors="ignore").rename(columns={side: "text"})
    complete(table)
    if "id" not in table.frame:
        raise InputError(f'{path} has no "id" column. {remedy("id")}')
    return table


def complete(table: Table) -> None:
    """Name utterances after their audio where they have no id, and find that audio."""
    rows = table.frame
    if "audio" not in rows:
        return
    if "id" not in rows:
        table.require_filled("audio")
        ids = rows.audio
        if "offset" in rows and ids.duplicated().any() and "system" not in rows:
            ids = ids + "@" + rows.offset.fillna(0).astype(float).astype(str)
        rows.insert(0, "id", ids)
        table.notes.append(f"{table.path.name} has no ids, so its audio paths serve as ids.")
    if "offset" not in rows and {"start", "stop", "duration"} <= set(rows.columns):
        _add_offsets(rows)
    folder = table.path.parent
    root = folder / "clips" if (folder / "clips").is_dir() else folder  # as in Common Voice
    rows["audio"] = rows.audio.map(
        lambda path: str(root / _DATA_ROOT.sub("", path)), na_action="ignore"
    )


def _add_offsets(rows: pd.DataFrame) -> None:
    """SpeechBrain gives a stretch's start and stop in samples, and its duration in seconds."""
    start, stop = (pd.to_numeric(rows[name], errors="coerce") for name in ("start", "stop"))
    rows["offset"] = start * rows.duration / (stop - start).where(stop > start)
