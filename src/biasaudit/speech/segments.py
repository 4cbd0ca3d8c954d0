"""Give the timed words of a ctm file to the references' segments, as sclite does."""

from typing import Any

import numpy as np
import pandas as pd

from biasaudit.errors import some

TIMED = ["recording", "channel", "start", "end"]


def is_timed(hypotheses: pd.DataFrame) -> bool:
    return isinstance(hypotheses, pd.DataFrame) and {*TIMED, "text"} <= set(hypotheses.columns)


def by_segment(words: pd.DataFrame, references: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """id and text. A word goes to the first segment that ends after its middle, else the last.

    A recording that the references lack keeps its own name as its id. So a file whose recordings
    are the utterances themselves joins by id.
    """
    words = words.sort_values("start", kind="stable")
    keys = ["recording", "channel"] if "channel" in references else ["recording"]
    segments: dict[Any, pd.DataFrame] = {}
    if {"recording", "offset", "duration"} <= set(references.columns):
        ordered = references.sort_values("offset", kind="stable")
        segments = dict(iter(ordered.groupby(_channel(ordered, keys))))
    recordings = set(words.recording.str.casefold())
    texts: dict[str, str] = {}
    for own in segments.values():  # one channel of a call may be silent
        if own.recording.iloc[0].casefold() in recordings:
            texts |= dict.fromkeys(own.id, "")
    for key, own_words in words.groupby(_channel(words, keys), sort=False):
        if key not in segments:
            name = own_words.recording.iloc[0]
            if channels := [k for k in segments if k.rpartition(" ")[0] == name.casefold()]:
                notes.append(
                    f'The words of the recording and channel "{key}" were not scored, as the '
                    f"references have only {some(channels)}. Name the channels alike in both."
                )
            texts[str(key) if name in texts else name] = " ".join(own_words.text)
            continue
        own = segments[key]
        ends = np.maximum.accumulate((own.offset + own.duration).fillna(np.inf).to_numpy())
        if (own.offset.to_numpy()[1:] < ends[:-1] - 1e-6).any():
            notes.append("Some segments overlap. Words in an overlap went to the earlier one.")
        place = np.searchsorted(ends[:-1], (own_words.start + own_words.end) / 2, side="right")
        for name, heard in own_words.text.groupby(own.id.to_numpy()[place]):
            texts[str(name)] = " ".join(heard)
    return pd.DataFrame({"id": list(texts), "text": list(texts.values())})


def _channel(rows: pd.DataFrame, keys: list[str]) -> pd.Series:
    """sclite ignores the case of a recording's name and of its channel."""
    names = rows.recording.astype(str)
    if "channel" in keys:
        names = names + " " + rows.channel.astype(str)
    return names.str.casefold()
