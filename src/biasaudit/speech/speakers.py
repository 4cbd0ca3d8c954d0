"""Speakers' metadata. A speaker's group always comes from here, never from a name or a voice."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.io.decoding import PathLike, is_binary_table, read_text
from biasaudit.io.labels import WITHHELD
from biasaudit.io.schema import remedy
from biasaudit.io.tables import Table, read_table
from biasaudit.speech.formats import kaldi, librispeech, tabular

_SPELLINGS = {
    **dict.fromkeys(["f", "female", "female_feminine", "woman", "women"], "female"),
    **dict.fromkeys(["m", "male", "male_masculine", "man", "men"], "male"),
}
_NO_ANSWER = {
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "unknown",
    "?",
    "-",
    "do_not_wish_to_say",
}
_KALDI_LINE = re.compile(r"\S+[ \t]+(f|m|female|male)", re.IGNORECASE)


def usual_spelling(label: object) -> object:
    """Return "female" or "male" for their other spellings, and any other label as it is."""
    if not isinstance(label, str):
        return label
    return _SPELLINGS.get(
        unicodedata.normalize("NFKC", label).strip().rstrip(".").casefold(), label
    )


def _is_no_answer(label: str) -> bool:
    return label.strip().casefold() in _NO_ANSWER or bool(re.fullmatch(WITHHELD, label.strip()))


def tidy_metadata(table: Table) -> None:
    """Merge the spellings of a gender, and make a missing answer missing. Both are noted."""
    rows = table.frame
    name = table.path.name
    for column in rows.columns.intersection(["gender", "age", "accent", "accents"]):
        labels = [label for label in rows[column].dropna().unique() if isinstance(label, str)]
        if absent := list(filter(_is_no_answer, labels)):
            unknown = rows[column].isin(absent)
            rows[column] = rows[column].mask(unknown)
            table.notes.append(
                f"{name}: {column} {some(absent)} was read as unknown in "
                f"{count(unknown.sum(), 'row')}."
            )
    if "gender" not in rows:
        return
    labels = sorted(rows.gender.dropna().unique(), key=str)
    for usual in ("female", "male"):
        if others := [label for label in labels if usual_spelling(label) == usual != label]:
            table.notes.append(f'{name}: gender {some(others)} was read as "{usual}".')
    rows["gender"] = rows.gender.map({label: usual_spelling(label) for label in labels})
    if "speaker" in rows:
        table.notes += split_speakers(rows, "speaker", "gender")


def split_speakers(rows: pd.DataFrame, speaker: str, column: str) -> list[str]:
    """A note on speakers who have two labels, if any do."""
    pairs = rows[[speaker, column]].dropna().drop_duplicates()
    if split := sorted(pairs[speaker][pairs[speaker].duplicated()].unique(), key=str):
        return [
            f"The {speaker} {some(split)} appears under more than one {column}. Check the metadata."
        ]
    return []


def read_speakers(path: PathLike, *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read speaker metadata: a table, LibriSpeech's SPEAKERS.TXT, or Kaldi's spk2gender.

    A table has a row per speaker, or a row per utterance with its id and speaker. Spellings of a
    gender merge into "female" and "male"; other labels stay; blank and "NA" become missing.

    Parameters
    ----------
    path
        The file to read.
    columns
        The file's names for the library's, such as ``{"speaker": "talker"}``.

    Returns
    -------
    DataFrame
        speaker, and the file's other columns.
    """
    path = Path(path)
    if path.is_dir():
        path = librispeech.find_metadata(path, "SPEAKERS.TXT") or path / "spk2gender"
    notes: list[str] = []
    text = "" if is_binary_table(path) else read_text(path, notes)
    if librispeech.is_metadata(text):
        table = librispeech.parse_speakers(text, path)
    elif path.name == "spk2gender" or _KALDI_LINE.fullmatch(
        text.strip().partition("\n")[0].strip()
    ):
        table = kaldi.parse_pairs(text, path, "speaker", "gender")
    else:
        table = read_table(path, tabular.SPEAKERS, columns)
        tabular.complete(table)
        if "speaker" not in table.frame:
            if "id" not in table.frame:
                raise InputError(f'{path} has no "speaker" column. {remedy("speaker")}')
            table.frame = table.frame.rename(columns={"id": "speaker"})
            notes.append(f'{path.name}: the column "id" was read as "speaker".')
        table.require_filled("speaker")
        if "id" in table.frame:
            table.require_key("id")
    table.notes += notes
    tidy_metadata(table)
    return table.finish()
