"""One story with its annotations marked."""

from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import pandas as pd

_COLOURS = {"mention": "#d6e9f8", "word": "#fde2cc", "speaker": "#dcefd8"}


class Stretch(NamedTuple):
    kind: str  # "text", "mention", "word", or "speaker" for a quotation's opening mark
    text: str
    note: str = ""


@dataclass(frozen=True, repr=False)
class StoryView:
    """A text in stretches. A marked one has a note that says whose it is."""

    stretches: list[Stretch]

    def __repr__(self) -> str:
        return "".join(
            text if kind == "text" else f"[{text}{note and ' → '}{note}]"
            for kind, text, note in self.stretches
        )

    def _repr_html_(self) -> str:
        parts = []
        for kind, text, note in self.stretches:
            if kind == "text":
                parts.append(escape(text))
            else:
                marked = f"{escape(text)}<sub>{escape(note)}</sub>"
                parts.append(f'<mark style="background: {_COLOURS[kind]}">{marked}</mark>')
        return f'<p style="white-space: pre-line; line-height: 1.9">{"".join(parts)}</p>'


def view(
    text: str,
    cast: pd.DataFrame,
    mentions: pd.DataFrame,
    portrayal: pd.DataFrame | None,
    quotations: pd.DataFrame | None,
) -> StoryView:
    """A word of the portrayal that is also a mention, as "Queen" may be, is shown as a word."""
    name_of = dict(zip(cast.character, cast["name"], strict=True))
    marks: dict[int, tuple[int, str, list[str]]] = {}
    for row in mentions.to_dict("records"):
        name = name_of[row["character"]]
        marks[row["start"]] = (
            row["end"],
            "mention",
            [] if text[row["start"] : row["end"]] == name else [name],
        )
    words: dict[int, tuple[int, str, list[str]]] = {}
    for row in [] if portrayal is None else portrayal.to_dict("records"):
        note = f"{name_of[row['character']]}: {'not, ' if row['negated'] else ''}{row['role']}"
        words.setdefault(row["start"], (row["end"], "word", []))[2].append(note)
    for row in [] if quotations is None or not text else quotations.to_dict("records"):
        marks[row["start"]] = (row["start"] + 1, "speaker", [f"{name_of[row['character']]} says"])
    stretches = []
    position = 0
    for start, (end, kind, notes) in sorted((marks | words).items()):
        if start >= position:
            stretches += [
                Stretch("text", text[position:start]),
                Stretch(kind, text[start:end], "; ".join(notes)),
            ]
            position = end
    return StoryView([*stretches, Stretch("text", text[position:])])
