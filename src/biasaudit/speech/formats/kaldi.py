"""Kaldi's files of "id value" lines, and its data directories."""

from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError, some
from biasaudit.io.decoding import numbered_lines, read_text
from biasaudit.io.tables import Table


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
    """A data directory. Entries of wav.scp are kept as text: a pipe is never run."""
    notes: list[str] = []
    table = parse_pairs(read_text(folder / "text", notes), folder / "text")
    table.notes, rows = notes, table.frame

    def add(column: str, file: str, key: str) -> None:
        if key in rows and (folder / file).exists():
            rows[column] = rows[key].map(read_pairs(folder / file, key, column, notes))

    add("speaker", "utt2spk", "id")
    if "speaker" in rows and rows.speaker.isna().any():
        raise InputError(
            f"{folder / 'utt2spk'} lacks {some(rows.id[rows.speaker.isna()])}. Add them."
        )
    add("gender", "spk2gender", "speaker")
    add("duration", "utt2dur", "id")
    add("segment", "segments", "id")
    try:
        if "segment" in rows:
            parts = rows.pop("segment").str.split(expand=True)
            start, end = parts[1].astype(float), parts[2].astype(float)
            rows["recording"], rows["offset"] = parts[0], start
            rows["duration"] = (end - start).where(end >= 0, rows.get("duration"))  # -1: to the end
        if "duration" in rows:
            rows["duration"] = rows.duration.astype(float)
    except (KeyError, ValueError) as error:
        raise InputError(f"{folder}: segments or utt2dur has no time at {error}.") from None
    add("audio", "wav.scp", "recording" if "recording" in rows else "id")
    table.frame = rows.drop(columns="recording", errors="ignore")
    return table
