"""Kaldi's files of "id value" lines, and its data directories."""

import shlex
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io.decoding import numbered_lines
from biasaudit.io.tables import Table, numbers_or_labels
from biasaudit.speech.formats.corpus_files import read_text

FLAC = "flac -c -d -s"
_NOT_METADATA = {"utt", "spk", "dur", "num_frames", "num_samples", "uniq"}


def parse_pairs(text: str, path: Path, key: str = "id", value: str = "text") -> Table:
    """Lines of an id and the rest. An id alone has an empty value."""
    lines = numbered_lines(text)
    rows = [[*line.split(maxsplit=1), ""][:2] for _, line in lines]
    table = Table(pd.DataFrame(rows, columns=[key, value], index=[n for n, _ in lines]), path)
    if not rows:
        raise InputError(f"{path} is empty. Expected lines of an id and its {value}.")
    table.require_key(key)
    return table


def read_pairs(path: Path, key: str, value: str, notes: list[str]) -> pd.Series:
    return parse_pairs(read_text(path, notes), path, key, value).frame.set_index(key)[value]


def read_directory(folder: Path) -> Table:
    """A data directory. A pipe in wav.scp is never run."""
    notes: list[str] = []
    table = parse_pairs(read_text(folder / "text", notes), folder / "text")
    table.notes = notes
    rows = table.frame

    def add(column: str, file: str, key: str) -> None:
        if key in rows and (folder / file).exists():
            rows[column] = rows[key].map(read_pairs(folder / file, key, column, notes))

    add("speaker", "utt2spk", "id")
    if "speaker" in rows and rows.speaker.isna().any():
        raise InputError(
            f"{folder / 'utt2spk'} lacks {some(rows.id[rows.speaker.isna()])}. Add them."
        )
    add("gender", "spk2gender", "speaker")
    for file in sorted([*folder.glob("spk2*"), *folder.glob("utt2*")]):
        column = file.name[4:]
        if column.isidentifier() and column not in {*_NOT_METADATA, *rows.columns}:
            add(column, file.name, "speaker" if file.name.startswith("spk") else "id")
            if column in rows:
                rows[column] = numbers_or_labels(table, column)
    add("duration", "utt2dur", "id")
    add("segment", "segments", "id")
    try:
        if "segment" in rows:
            parts = rows.pop("segment").str.split(expand=True)
            start = parts[1].astype(float)
            end = parts[2].astype(float)
            rows["recording"] = parts[0]
            rows["offset"] = start
            rows["duration"] = (end - start).where(end >= 0, rows.get("duration"))  # -1: to the end
            if 3 in parts:
                rows["audio_channel"] = parts[3].astype(float)
        if "duration" in rows:
            rows["duration"] = rows.duration.astype(float)
    except (KeyError, ValueError) as error:
        raise InputError(f"{folder}: segments or utt2dur has no time at {error}.") from None
    add("audio", "wav.scp", "recording" if "recording" in rows else "id")
    if "audio" in rows:
        rows["audio"] = rows.audio.map(_path_in, na_action="ignore")
    return table


def _path_in(entry: str) -> str:
    """The file behind a pipe that only decodes FLAC. Any other entry stays as it is."""
    try:
        words = shlex.split(entry)
    except ValueError:
        return entry
    decodes = len(words) > 3 and words[0] == "flac" and words[-1] == "|"
    flags = "".join(words[1:-2]).replace("-", "")
    return words[-2] if decodes and set(flags) in ({"c", "d"}, {"c", "d", "s"}) else entry
