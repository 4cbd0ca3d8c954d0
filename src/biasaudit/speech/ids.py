"""What utterance ids say, and how two files' ids correspond."""

import re
from collections.abc import Callable

import pandas as pd

from biasaudit.speech.formats import librispeech

_LIBRISPEECH = re.compile(librispeech.ID)
_EXTENSION = re.compile(r"\.(wav|mp3|flac|ogg|opus|m4a|sph)$", re.IGNORECASE)


def _librispeech_id(name: str) -> str:
    found = _LIBRISPEECH.fullmatch(name)
    return found["utterance"] if found else name


_RESPELLINGS: dict[str, Callable[[str], str]] = {
    "letter case": str.casefold,
    "offsets of zero": lambda name: name.removesuffix("@0.0"),
    "audio extensions": lambda name: _EXTENSION.sub("", name),
    "folders": lambda name: re.split(r"[/\\]", name)[-1],
    "toolkits' prefixes to LibriSpeech ids": _librispeech_id,
}


def match_ids(ids: pd.Series, wanted: pd.Series) -> tuple[pd.Series, list[str]]:
    """Respell `ids` as the `wanted` ids that they stand for. Also return what had to be ignored.

    A difference is ignored only while the ids on each side stay distinct.
    """
    ours = ids.tolist()
    theirs = wanted.tolist()
    matched = len(set(ours) & set(theirs))
    ignored = []
    best = ours
    for difference, respell in _RESPELLINGS.items():
        if matched == min(len(ours), len(theirs)):
            break
        new_ours = list(map(respell, ours))
        new_theirs = list(map(respell, theirs))
        distinct = len(set(new_ours)) == len(ours) and len(set(new_theirs)) == len(theirs)
        if not distinct or (new_ours, new_theirs) == (ours, theirs):
            continue
        ours = new_ours
        theirs = new_theirs
        ignored.append(difference)
        if (now := len(set(ours) & set(theirs))) > matched:
            original = dict(zip(theirs, wanted, strict=True))
            best = [original.get(k, name) for k, name in zip(ours, ids, strict=True)]
            matched = now
    return pd.Series(best, index=ids.index), ignored if best != ids.tolist() else []


def identify_speakers(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Add speaker and chapter where all ids are LibriSpeech's. No other scheme is guessed at.

    Toolkits call a LibriSpeech chapter a speaker ("19-198"), which would count one voice as
    several. Such a speaker is corrected; any other that is given stays.
    """
    if rows.empty or not all(_LIBRISPEECH.fullmatch(str(name)) for name in rows.id):
        return rows
    parts = rows.id.str.extract(librispeech.ID)
    if "speaker" in rows:
        given = rows.speaker.astype(str).str.removeprefix("lbi-").str.replace("_", "-")
        if (given == parts.speaker + "-" + parts.chapter).all():
            notes.append("The speakers given are LibriSpeech chapters; they were merged by reader.")
        elif (given != parts.speaker).any():
            return rows
    else:
        notes.append("The ids are LibriSpeech's, so speakers and chapters were read from them.")
    return rows.assign(speaker=parts.speaker, chapter=rows.get("chapter", parts.chapter))
