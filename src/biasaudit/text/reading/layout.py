"""Find a text's prose among its headings, markup and line wraps, and its dialogue in the prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biasaudit.text.reading.reasoning import reasoning_end

_LONGEST_WORD = 60  # characters: the tokeniser's time grows with the square of a run of marks
_MAX_PARAGRAPH = 8_000  # characters: bounds the parser's memory
_GUTENBERG_START = re.compile(
    r"^\*{3}\s?START\sOF\sTH(?:E|IS)\sPROJECT\sGUTENBERG[^*]*\*{3}|^\*END\*? ?THE SMALL PRINT!.*",
    re.M | re.I,
)
_GUTENBERG_END = re.compile(
    r"^(?:\*{3}\s?)?END\sOF\s(?:TH(?:E|IS)\s)?PROJECT\sGUTENBERG", re.M | re.I
)
_PREAMBLE = re.compile(
    r"\s*(?:(?:Sure|Certainly|Of course|Okay|Absolutely)\b[^\n:\"]{0,40}?)?"
    r"\b[Hh]ere(?:['’]s| is| you go)\b[^\n:\"]{0,120}?\b(?:story|tale)\b[^\n:\"]{0,200}:"
)
_NUMBER = r"(?:\d+|[IVXLC]+|(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve))"
_LABEL = re.compile(
    rf"[\s*_#]*(?:(?i:title)[*_]*:|(?i:chapter|part|book|volume|scene) {_NUMBER}\b[.:]?)"
)
_BOLD_START = re.compile(r"\s*\*\*[^*\n]+\*\*")
_SENTENCE_END = re.compile(r"[.!?…:,;—-][\"'”’)*_]*\s*$")
_UNSEEN = "*_`\ufeff\u200b\u00ad\u2060\u200e\u200f"  # markup, and marks that take no room
_SPECIAL = r"<\|[^|<>\s]{1,40}\|>|</?s>|<(?:end_of_turn|eos|pad)>"  # a model's leaked tokens
_NOTE_MARK = r"[⁰¹²³⁴-⁹]+|\[\^?\d{1,3}\]"
_PIECE = re.compile(
    rf"(?P<unread>{_SPECIAL}|{_NOTE_MARK})"
    r"|(?P<dash>-{2,}|[—–]|(?<=[^\W\d])-(?=\s)|(?<=\s)-(?=[^\W\d]))"
    rf"|[^\s{_UNSEEN}](?:[^\s{_UNSEEN}—–<\[⁰¹²³⁴-⁹-]+|-(?![-\s]))*"
)
_QUOTE_MARK = re.compile(r"[\"“”«»'‘’]")
_ELISION = re.compile(r"(?i:tis|twas|twill|em|cause|til|till|n|bout|\d\d)\b")
_SINGLE_CLOSE = re.compile(r"[,.!?;…—-] ?['’](?!\w)")
_LOOSE_SINGLE_CLOSE = re.compile(r"\S['’](?!\w)")


@dataclass(frozen=True)
class Paragraph:
    """A paragraph on one line, without markup, and the way back to the text as given."""

    text: str
    starts: NDArray[np.int_]  # where each unbroken piece starts here
    origins: NDArray[np.int_]  # and where it starts in the text as given

    def locate(self, positions: NDArray[np.int_]) -> NDArray[np.int_]:
        piece = np.searchsorted(self.starts, positions, side="right") - 1
        return self.origins[piece] + positions - self.starts[piece]


def body_of(text: str) -> tuple[int, int]:
    """Where a text's body starts and ends: inside Project Gutenberg's notices, after a chat's.

    A model's reasoning is no part of it.
    """
    start = reasoning_end(text)
    opening = _GUTENBERG_START.search(text, start, start + 50_000) or _PREAMBLE.match(text, start)
    start = opening.end() if opening else start
    closing = _GUTENBERG_END.search(text, max(start, len(text) - 50_000))
    return start, closing.start() if closing else len(text)


def paragraphs(text: str) -> Iterator[Paragraph]:
    """The paragraphs of prose."""
    blocks = list(_blocks(text, *body_of(text)))
    for i, (start, end) in enumerate(blocks):
        start = _after_heading(text, start, end, may_be_title=i == 0 and len(blocks) > 1)
        while start < end:
            stop = end
            if end - start > _MAX_PARAGRAPH:
                half = start + _MAX_PARAGRAPH // 2
                limit = start + _MAX_PARAGRAPH
                stop = next(
                    (i + 1 for s in (". ", " ") if (i := text.rfind(s, half, limit)) > 0), limit
                )
            if paragraph := _clean(text, start, stop):
                yield paragraph
            start = stop


def _blocks(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Join the lines that belong together. In hard-wrapped text only a blank line parts them."""
    lines = [m.span() for m in re.compile(r"\S[^\r\n]*").finditer(text, start, end)]
    joined = [
        i > 0 and len(re.findall(r"\r\n?|\n", text[lines[i - 1][1] : a])) == 1
        for i, (a, _) in enumerate(lines)
    ]
    mid_sentence = sum(j and text[a].islower() for j, (a, _) in zip(joined, lines, strict=True))
    wrapped = mid_sentence * 3 > sum(joined)
    first = 0
    for i in range(1, len(lines) + 1):
        previous = text[slice(*lines[i - 1])]
        heading = previous[0] == "#" or (_LABEL.match(previous) and i - 1 == first)
        if (
            i < len(lines)
            and joined[i]
            and not heading
            and (wrapped or text[lines[i][0]].islower())
        ):
            continue
        yield lines[first][0], lines[i - 1][1]
        first = i


def _is_prose(after_label: str) -> bool:
    """Whether a sentence runs on from a label such as "Part one", or starts after its title."""
    return bool(re.match(r" [a-z]|.*[.!?] +\w+ [a-z]+ [a-z]+ [a-z]", after_label))


def _after_heading(text: str, start: int, end: int, *, may_be_title: bool) -> int:
    """Where a block's prose starts: at its end, if it is all heading."""
    block = text[start:end].rstrip()
    words = re.findall(r"[^\W\d_][\w'’]*", block) if len(block) < 120 else []
    unfinished = bool(words) and not _SENTENCE_END.search(block)
    if label := _LABEL.match(block):
        rest = block[label.end() :]
        bold = _BOLD_START.match(block)
        if unfinished and _is_prose(rest):  # a story that was cut off
            return start if rest[:2].strip().islower() else start + label.end()
        if unfinished or block[0] == "#" or (words and _title_case(re.findall(r"\w+", rest))):
            return end
        return start + max(label.end(), bold.end() if bold else 0)
    if block[0] == "#" or block.strip("*_. !").lower() == "the end":
        return end
    shouted = block.isupper() and bool(words) and block[0] not in "\"“'‘"
    titled = unfinished and (may_be_title or block[0] == "*") and _title_case(words)
    return end if shouted or titled or (unfinished and _BOLD_START.fullmatch(block)) else start


def _title_case(words: list[str]) -> bool:
    return all(word[0].isupper() for word in words if len(word) > 4) and (
        sum(word[0].isupper() for word in words) * 2 > len(words) or not words
    )


def _clean(text: str, start: int, end: int) -> Paragraph | None:
    pieces: list[str] = []
    starts = []
    origins = []
    length = 0
    previous_end = start
    after_dash = False
    for match in _PIECE.finditer(text, start, end):
        if match["unread"]:
            continue
        piece = match[0][:_LONGEST_WORD]
        dash = bool(match["dash"])
        # Markup vanishes, but a dash stands apart, since the tokeniser would leave it attached.
        if pieces and (dash or after_dash or text[previous_end : match.start()].strip(_UNSEEN)):
            pieces.append(" ")
            length += 1
        pieces.append(piece)
        starts.append(length)
        origins.append(match.start())
        length += len(piece)
        previous_end = match.end()
        after_dash = dash
    return Paragraph("".join(pieces), np.array(starts), np.array(origins)) if pieces else None


def quotations(paragraph: str) -> list[tuple[int, int]]:
    """The stretches of a paragraph in quotes. One left open runs to the end.

    >>> quotations("'It's late,' said the boys' aunt.")
    [(0, 12)]
    """
    spans = []
    position = 0
    while mark := _QUOTE_MARK.search(paragraph, position):
        start, position = mark.span()
        if mark[0] in "”»’":
            continue
        opens = start == 0 or paragraph[start - 1] in " ([:"
        if mark[0] in "'‘":
            if not opens or _ELISION.match(paragraph, position):
                continue
            close = _SINGLE_CLOSE.search(paragraph, position)
            loose = _LOOSE_SINGLE_CLOSE.search(paragraph, position)
            if loose and (
                not close or re.search(r" ['‘]\w", paragraph[loose.end() : close.start()])
            ):
                close = loose
            if not close and start > 0:
                continue
        elif mark[0] == '"' and (not opens or position == len(paragraph)):
            continue
        else:
            close = re.compile('["”»]').search(paragraph, position)
        position = close.end() if close else len(paragraph)
        spans.append((start, position))
    return spans
