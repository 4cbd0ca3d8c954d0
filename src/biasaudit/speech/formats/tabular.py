"""Transcripts in tables: plain ones, Common Voice's, and NeMo's and SpeechBrain's manifests."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io.decoding import file_type, numbered_lines
from biasaudit.io.delimited import SEPARATORS
from biasaudit.io.schema import HEADER_WITHIN, Schema, column_key, remedy
from biasaudit.io.tables import TABLE_TYPES, Table, read_table
from biasaudit.speech.formats.corpus_files import listed
from biasaudit.speech.scoring import COUNTS

_ID = "utterance_id utt_id uttid utterance utt clip_id segment_id key".split()
_TEXT = "sentence transcript transcription words wrd normalized_text".split()
_REFERENCE = "ref truth ground_truth gold target reference_text ref_text".split()
_HYPOTHESIS = "hyp prediction predicted pred pred_text hypothesis_text hyp_text output".split()
_DATA_ROOT = re.compile(r"^(\{data_root\}|\$data_root)/")  # SpeechBrain's: the manifest's folder
_METADATA = {
    "id": _ID,
    "speaker": "speaker_id spk_id spk client_id reader reader_id".split(),
    "gender": ["sex"],
    "audio": "path audio_filepath audio_path audio_file wav file filename file_name".split(),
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
        "substitutions": ["sub", "subs"],
        "deletions": ["del", "dels"],
        "insertions": ["ins"],
    },
    numeric=["duration", "offset", "errors", *COUNTS],
    whole=["errors", *COUNTS],
    last_resort=["text", *_TEXT],
)


def transcript_schema(side: str) -> Schema:
    """A table with both sides gives the one asked for; one with a single side gives that."""
    own = ["reference", *_REFERENCE]
    other = ["hypothesis", *_HYPOTHESIS]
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
    lines = [line for _, line in numbered_lines(text[:50_000])[:HEADER_WITHIN]]
    if any(_is_wide(lines, separator) for separator in SEPARATORS):
        return True
    for line in lines:
        for separator in SEPARATORS:
            cells = [cell.strip('" ') for cell in line.split(separator)]
            # "u2 check the name, model, duration" is an id and its words.
            known = 0 if cells[0].count(" ") > 2 else schema.score(cells, columns)
            if known > 1 or (len(cells) > 1 and column_key(cells[0]) in {"id", "path", *_ID}):
                return True
    return False


def _is_wide(lines: list[str], separator: str) -> bool:
    """Whether all lines start with an id in a cell, and most have the first's 3 or more cells."""
    rows = [line.split(separator) for line in lines]
    if len(rows) < 2 or len(list(filter(None, rows[0]))) < 3:
        return False
    alike = sum(len(row) == len(rows[0]) for row in rows[1:])
    return 2 * alike >= len(rows) - 1 and all(len(row[0].split()) == 1 for row in rows[1:])


def read(path: Path, side: str, columns: Mapping[str, str], root: Path | None) -> Table:
    mapping = {ours: theirs for ours, theirs in columns.items() if ours != "text"}
    if "text" in columns:
        mapping.setdefault(side, columns["text"])
    table = read_table(path, transcript_schema(side), mapping, verbatim=[side])
    if side == "hypothesis" and side not in mapping:
        _refuse_the_reference(table)
    table.notes = [note for note in table.notes if f'"text" was read as "{side}"' not in note]
    table.frame = table.frame.drop(columns="text", errors="ignore").rename(columns={side: "text"})
    complete(table, root=root)
    if "id" not in table.frame:
        raise InputError(f'{path} has no "id" column. {remedy("id")}')
    return table


def _refuse_the_reference(table: Table) -> None:
    """Raise if a reference stands in for the hypothesis, beside another column of sentences."""
    if table.headers["hypothesis"] not in ("reference", *_REFERENCE):
        return
    others = table.frame.drop(columns=["hypothesis", *_METADATA], errors="ignore")
    if texts := [
        name for name in others if others[name].astype(str).str.contains(" ").mean() > 0.5
    ]:
        raise InputError(
            f"{table.path} has a reference, and its hypothesis may be in {some(texts)}. "
            f"{remedy('text')}"
        )


def complete(table: Table, *, may_number: bool = False, root: Path | None = None) -> None:
    """Name utterances after their audio where they have no id, and find that audio.

    A table that needs no joining may have its utterances numbered instead.
    """
    rows = table.frame
    if "id" not in rows and "audio" in rows:
        table.require_filled("audio")
        ids = _after_their_audio(rows)
        if not may_number or not rows.filter(["system"]).assign(id=ids).duplicated().any():
            rows.insert(0, "id", ids)
            table.notes.append(f"{table.path.name} has no ids, so its audio paths serve as ids.")
    if "id" not in rows and may_number:
        rows.insert(0, "id", _numbered(rows))
        table.notes.append(f"{table.path.name} has no ids, so its utterances were numbered.")
    if "audio" not in rows:
        return
    if "offset" not in rows and {"start", "stop", "duration"} <= set(rows.columns):
        _add_offsets(rows)
    folder = table.path.parent
    if "duration" not in rows:
        _add_durations(rows, folder / "clip_durations.tsv")
    start = root or _audio_folder(folder, rows.audio)
    rows["audio"] = rows.audio.map(
        lambda path: str(start / _DATA_ROOT.sub("", path)), na_action="ignore"
    )


def _audio_folder(folder: Path, audio: pd.Series) -> Path:
    """Common Voice keeps its audio in a folder of its own, and leaves that out of its paths."""
    for name in ("clips", "audios"):
        if (folder / name).is_dir() and not audio.str.startswith(f"{name}/").any():
            return folder / name
    return folder


def _after_their_audio(rows: pd.DataFrame) -> pd.Series:
    if "offset" not in rows:
        return rows.audio
    offsets = rows.offset.fillna(0).astype(float)
    return rows.audio.where(offsets == 0, rows.audio + "@" + offsets.astype(str))


def _numbered(rows: pd.DataFrame) -> pd.Series:
    """Systems share a number where the speaker, the file and the reference are the same."""
    same = rows.filter(["speaker", "audio", "reference", "words"]).assign(any="").fillna("")
    turn = same.join(rows.filter(["system"]))
    same["turn"] = turn.groupby(list(turn), dropna=False).cumcount()
    return (same.groupby(list(same), sort=False).ngroup() + 1).astype(str)


def _add_durations(rows: pd.DataFrame, listing: Path) -> None:
    """Common Voice gives milliseconds: in a column, or in a file beside the table."""
    if "duration_ms" in rows:
        rows["duration"] = pd.to_numeric(rows.duration_ms, errors="coerce") / 1000
    elif listing.is_file():
        schema = Schema({"clip": [], "ms": ["duration[ms]"]}, ["clip", "ms"], numeric=["ms"])
        clips = read_table(listed(listing), schema).frame.drop_duplicates("clip")
        rows["duration"] = rows.audio.map(clips.set_index("clip").ms / 1000)


def _add_offsets(rows: pd.DataFrame) -> None:
    """SpeechBrain gives a stretch's start and stop in samples, and its duration in seconds."""
    start, stop = (pd.to_numeric(rows[name], errors="coerce") for name in ("start", "stop"))
    rows["offset"] = start * rows.duration / (stop - start).where(stop > start)
