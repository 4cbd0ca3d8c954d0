"""NIST's markup for a transcript that can be read in several ways.

``{ A / B }`` offers alternatives, which may be nested, and in which "@" is no word. A word in
parentheses may be left out, and then counts as correct. In stm and ctm files a fragment such as
``th-`` stands for any word that starts so.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

Splitter = Callable[[str], list[str]]
Costs = NDArray[np.int32]  # the edit distance to each prefix of the other transcript

NIST = "nist"  # in the column "markup", for the rows of stm and ctm files
_LONG = 2_000  # tokens, from which a transcript is read in windows
_ANCHOR = 6  # tokens in a row that are right, where a window may end
_FRAGMENT = re.compile(r"(?<!\S)(?:\(?(\w[\w']*)-\)?|-(\w[\w']*))(?!\S)")
_MARK = re.compile(r"([{}/])")
_INNERMOST = re.compile(r"\{( [^{}]*/[^{}]* )\}")
_OPTIONAL = re.compile(r"(?<!\S)\(([^\s()]+)\)(?!\S)")
_ENDS_AS_PROSE = re.compile(r"[.?!।。？！][\"'”’]?\s*$")  # where parentheses are punctuation


class Reading(NamedTuple):
    text: str
    omitted: int  # the tokens of the optional words that it leaves out


class Stretch(NamedTuple):
    text: str
    tokens: list[str]
    omitted: int = 0  # the tokens of an optional word that is left out here


@dataclass
class Choice:
    options: "list[list[Stretch | Choice]]"
    to_the_end: list[Costs] = field(default_factory=list)  # from each option on
    chosen: int = 0


Parts = list[Stretch | Choice]


def has_any(text: str) -> bool:
    return ("{" in text and "/" in text) or bool(
        _OPTIONAL.search(text) and not _ENDS_AS_PROSE.search(text)
    )


def choose(marked: str, other: list[str], split: Splitter, *, nist: bool = False) -> Reading:
    """The reading with the fewest errors against `other`.

    Of equally good options the first is taken.

    >>> choose("a { b / { c / d } } e (uh)", ["a", "d", "e"], str.split)
    Reading(text='a d e', omitted=1)
    """
    parts = _parse(marked, split, nist or not _ENDS_AS_PROSE.search(marked))
    for own, theirs in _windows(parts, other) if len(other) > _LONG else [(parts, other)]:
        if any(isinstance(part, Choice) for part in own):
            nothing = np.arange(len(theirs) + 1, dtype=np.int32)
            _cost_backwards(own, nothing, _Table(theirs[::-1]))
            _choose_forwards(own, nothing, _Table(theirs))
    chosen = list(_chosen(parts))
    text = " ".join(word for stretch in chosen for word in stretch.text.split())
    return Reading(text, sum(stretch.omitted for stretch in chosen))


def as_sclite(reference: str, hypothesis: str, split: Splitter) -> tuple[str, str, int]:
    """Both readings and what they omit, where either side may have optional words and fragments."""

    def reading(marked: str, other: str) -> Reading:
        tokens = split(_OPTIONAL.sub(r"\1", other))
        completed = _FRAGMENT.sub(lambda found: _completions(found, tokens, split), marked)
        return choose(completed, tokens, split, nist=True)

    said = reading(reference, hypothesis)
    heard = reading(hypothesis, said.text)
    return said.text, heard.text, said.omitted + heard.omitted


def _completions(fragment: re.Match[str], tokens: list[str], split: Splitter) -> str:
    """A fragment as alternatives: itself, and the tokens that it could be the start or end of."""
    fits = str.startswith if fragment[1] else str.endswith
    stem = "".join(split(fragment[1] or fragment[2]))
    words = dict.fromkeys(token for token in tokens if stem and fits(token, stem))
    return "{ " + " / ".join([fragment[0], *words]) + " }" if words else fragment[0]


def _chosen(parts: Parts) -> Iterator[Stretch]:
    for part in parts:
        yield from _chosen(part.options[part.chosen]) if isinstance(part, Choice) else [part]


def _windows(parts: Parts, other: list[str]) -> Iterator[tuple[Parts, list[str]]]:
    """Cut both transcripts inside runs on which they agree, as choosing takes quadratic time."""
    items = [i for part in parts for i in (part.tokens if isinstance(part, Stretch) else [part])]
    certain = [item if isinstance(item, str) else "" for item in items]
    cuts = [(0, 0)]
    for run in Levenshtein.opcodes(certain, other, score_hint=_LONG).as_matching_blocks():
        for step in range(run.size // 2 % _LONG, run.size, _LONG):
            since = run.a + step - cuts[-1][0]
            if since > (_LONG // 4 if run.size >= _ANCHOR else _LONG):
                cuts.append((run.a + step, run.b + step))
    for (a, b), (next_a, next_b) in pairwise([*cuts, (len(items), len(other))]):
        own: Parts = []
        for kind, alike in groupby(items[a:next_a], type):
            run_of: list[Any] = list(alike)
            own += [Stretch("", run_of)] if kind is str else run_of
        yield own, other[b:next_b]


def choose_hypothesis(marked: str, reference: str, split: Splitter) -> str:
    """Settle a hypothesis's alternatives one at a time, with the later ones at their first."""

    def errors(text: str) -> int:
        while _INNERMOST.search(text):
            text = _INNERMOST.sub(lambda found: _options(found)[0], text)
        heard = split(text)
        return Levenshtein.distance(split(choose(reference, heard, split).text), heard)

    while found := _INNERMOST.search(marked):
        before = marked[: found.start()]
        after = marked[found.end() :]
        marked = min((before + option + after for option in _options(found)), key=errors)
    return marked


def _options(found: re.Match[str]) -> list[str]:
    return ["" if option.strip() == "@" else option for option in found[1].split("/")]


def _parse(text: str, split: Splitter, optional: bool) -> Parts:
    """Braces that are not closed, or that hold no slash, are ordinary text."""
    levels: list[list[list[str | Choice]]] = [[[]]]  # the options so far of each open brace

    def parts_of(pieces: list[str | Choice]) -> Parts:
        parts: Parts = []
        for piece in pieces:
            parts += _stretches(piece, split, optional) if isinstance(piece, str) else [piece]
        return parts

    def append(*pieces: str | Choice) -> None:
        option = levels[-1][-1]
        for piece in pieces:
            if isinstance(piece, str) and option and isinstance(option[-1], str):
                option[-1] += piece
            else:
                option.append(piece)

    for piece in filter(None, _MARK.split(text)):
        if piece == "{":
            levels.append([[]])
        elif piece == "/" and len(levels) > 1:
            levels[-1].append([])
        elif piece == "}" and len(levels) > 1:
            options = levels.pop()
            if len(options) > 1:
                append(Choice(list(map(parts_of, options))))
            else:
                append("{", *options[0], "}")
        else:
            append(piece)
    while len(levels) > 1:
        for number, option in enumerate(levels.pop()):
            append("/" if number else "{", *option)
    return parts_of(levels[0][0])


def _stretches(text: str, split: Splitter, optional: bool) -> Iterator[Stretch | Choice]:
    if text.strip() == "@":
        return
    for number, piece in enumerate(_OPTIONAL.split(text) if optional else [text]):
        stretch = Stretch(piece, split(piece))
        yield Choice([[stretch], [Stretch("", [], len(stretch.tokens))]]) if number % 2 else stretch


def _cost_backwards(parts: Parts, costs: Costs, table: "_Table") -> Costs:
    for part in reversed(parts):
        if isinstance(part, Choice):
            part.to_the_end = [_cost_backwards(option, costs, table) for option in part.options]
            costs = np.minimum.reduce(part.to_the_end)
        else:
            costs = table.advance(costs, part.tokens[::-1])
    return costs


def _choose_forwards(parts: Parts, costs: Costs, table: "_Table") -> Costs:
    for part in parts:
        if isinstance(part, Choice):
            part.chosen = int(np.argmin([(costs + rest[::-1]).min() for rest in part.to_the_end]))
            costs = _choose_forwards(part.options[part.chosen], costs, table)
        else:
            costs = table.advance(costs, part.tokens)
    return costs


class _Table:
    """The edit distance table against one transcript, a whole row at a time (Myers, 1999).

    RapidFuzz does the same, but cannot start from a given row. A row is two integers, whose bits
    say where it rises and where it falls.
    """

    def __init__(self, tokens: list[str]) -> None:
        self.length = len(tokens)
        self.places = dict[str, int]()
        for i, token in enumerate(tokens):
            self.places[token] = self.places.get(token, 0) | 1 << i

    def advance(self, costs: Costs, tokens: list[str]) -> Costs:
        if not tokens:
            return costs
        steps = np.diff(costs)
        everywhere = (1 << self.length) - 1
        rises = _as_bits(steps > 0)
        falls = _as_bits(steps < 0)
        for token in tokens:
            equal = self.places.get(token, 0)
            unchanged = (((equal & rises) + rises) ^ rises) | equal | falls  # along the diagonal
            grew = (falls | (everywhere ^ (unchanged | rises))) << 1 | 1
            shrank = (rises & unchanged) << 1
            rises = (shrank | (everywhere ^ (unchanged | grew))) & everywhere
            falls = grew & unchanged & everywhere
        steps = self._from_bits(rises) - self._from_bits(falls)
        return np.cumsum(np.append(costs[0] + len(tokens), steps), dtype=np.int32)

    def _from_bits(self, bits: int) -> Costs:
        packed = np.frombuffer(bits.to_bytes(self.length // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=self.length, bitorder="little").astype(np.int32)


def _as_bits(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
