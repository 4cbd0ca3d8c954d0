"""The LibriSpeech layout, and its SPEAKERS.TXT and CHAPTERS.TXT."""

from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError
from biasaudit.io.decoding import numbered_lines
from biasaudit.io.tables import Table
from biasaudit.speech.formats.corpus_files import read_text
from biasaudit.speech.formats.kaldi import parse_pairs

# Toolkits put their own prefix or speaker before the corpus's speaker-chapter-utterance.
ID = (
    r"(?:lbi-)?(?:\d+[-_]\d+-)?"
    r"(?P<utterance>(?P<speaker>\d+)-(?P<chapter>\d+)-\d{4})(?:\.flac|\.wav)?"
)


def find_metadata(start: Path, name: str) -> Path | None:
    """Look for a metadata file in a folder and the three above it, as deep as a chapter lies."""
    start = start.resolve()
    return next((f / name for f in [start, *start.parents[:3]] if (f / name).is_file()), None)


def is_metadata(text: str) -> bool:
    return text.lstrip().startswith(";") and "|" in text[:5000]


def _parse_metadata(text: str, path: Path, columns: list[str]) -> Table:
    rows = {}
    for number, line in numbered_lines(text):
        if not line.startswith(";"):
            # The last field is free text, and may itself contain the separator.
            rows[number] = [cell.strip() for cell in line.split("|", len(columns) - 1)]
            if len(rows[number]) < len(columns):
                raise InputError(f"{path}, line {number}: expected {' | '.join(columns)}.")
    if not rows:
        raise InputError(f"{path} is empty. Expected lines of {' | '.join(columns)}.")
    table = Table(pd.DataFrame(list(rows.values()), list(rows), columns), path)
    table.require_key(columns[0])
    minutes = pd.to_numeric(table.frame.minutes, errors="coerce")
    if minutes.isna().any():
        raise InputError(f"{table.where(minutes.isna().idxmax())}: the minutes are not a number.")
    table.frame["minutes"] = minutes
    return table


def parse_speakers(text: str, path: Path) -> Table:
    return _parse_metadata(text, path, ["speaker", "gender", "subset", "minutes", "name"])


def read_chapter_list(path: Path) -> Table:
    """CHAPTERS.TXT, with each reader's gender from the SPEAKERS.TXT beside it."""
    columns = ["chapter", "speaker", "minutes", "subset", "project", "book", "title"]
    table = _parse_metadata(read_text(path, []), path, columns)
    table.frame["duration"] = table.frame.pop("minutes") * 60
    _add_gender(table, path.parent)
    return table


def read_directory(folder: Path, transcripts: list[Path]) -> Table:
    """Every utterance of the chapters under a folder."""
    notes: list[str] = []
    chapters = []
    for path in transcripts:
        rows = parse_pairs(read_text(path, notes), path).frame
        chapters.append(
            rows.assign(
                subset=path.resolve().parents[2].name,
                audio=[str(path.parent / f"{Path(name).name}.flac") for name in rows.id],
            )
        )
    rows = pd.concat(chapters, ignore_index=True)
    table = Table(rows.join(rows.id.str.extract(ID)[["speaker", "chapter"]]), folder, notes, "row")
    _add_gender(table, folder)
    return table


def _add_gender(table: Table, folder: Path) -> None:
    if path := find_metadata(folder, "SPEAKERS.TXT"):
        speakers = parse_speakers(read_text(path, table.notes), path).frame
        table.frame["gender"] = table.frame.speaker.map(speakers.set_index("speaker").gender)
