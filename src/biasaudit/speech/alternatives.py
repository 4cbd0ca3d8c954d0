"""NIST's markup for a transcript that can be read in several ways.

``{ A / B }`` offers alternatives, which may be nested, and in which "@" is no word. A word in
parentheses may be left out, and then counts as correct.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Splitter = Callable[[str], list[str]]
Costs = NDArray[np.int32]  # the edit distance to each prefix of the other transcript

_MARK = re.compile(r"([{}/])")
_INNERMOST = re.compile(r"\{( [^{}]*/[^{}]* )\}")
_OPTIONAL = re.compile(r"(?<!\S)\(([^\s()]+)\)(?!\S)")
_ENDS_AS_PROSE = re.compile(r"[.?!।。？！][\"'”’]?\s*$")  # where parentheses are punctuation


class Reading(NamedTuple):
    text: str
    omitted: int  # the tokens of the optional words that it leaves out
    errors: int


class Stretch(NamedTuple):
    text: str
    tokens: list[str]
    omitted: int = 0  # the tokens of an optional word that is left out here


@dataclass
class Choice:
    options: "list[list[Stretch | Choice]]"
    to_the_end: list[Costs] = field(default_factory=list)  # from each option on


Parts = list[Stretch | Choice]


def has_any(text: str) -> bool:
    return ("{" in text and "/" in text) or bool(
        _OPTIONAL.search(text) and not _ENDS_AS_PROSE.search(text)
    )


def choose(marked: str, other: list[str], split: Splitter) -> Reading:
    """The reading with the fewest errors against `other`.

    Of equally good options the first is taken.

    >>> choose("a { b / { c / d } } e (uh)", ["a", "d", "e"], str.split)
    Reading(text='a d e', omitted=1, errors=0)
    """
    parts = _parse(marked, split)
    nothing, chosen = np.arange(len(other) + 1, dtype=np.int32), list[Stretch]()
    _cost_backwards(parts, nothing, _Table(other[::-1]))
    costs = _choose_forwards(parts, nothing, _Table(other), chosen)
    text = " ".join(word for stretch in chosen for word in stretch.text.split())
    return Reading(text, sum(stretch.omitted for stretch in chosen), int(costs[-1]))


def choose_hypothesis(marked: str, reference: str, split: Splitter) -> str:
    """Settle a hypothesis's alternatives one at a time, with the later ones at their first."""

    def errors(text: str) -> int:
        while _INNERMOST.search(text):
            text = _INNERMOST.sub(lambda found: _options(found)[0], text)
        return choose(reference, split(text), split).errors

    while found := _INNERMOST.search(marked):
        before, after = marked[: found.start()], marked[found.end() :]
        marked = min((before + option + after for option in _options(found)), key=errors)
    return marked


def _options(found: re.Match[str]) -> list[str]:
    return ["" if option.strip() == "@" else option for option in found[1].split("/")]


def _parse(text: str, split: Splitter) -> Parts:
    """Braces that are not closed, or that hold no slash, are ordinary text."""
    optional = not _ENDS_AS_PROSE.search(text)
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


def _choose_forwards(parts: Parts, costs: Costs, table: "_Table", chosen: list[Stretch]) -> Costs:
    for part in parts:
        if isinstance(part, Choice):
            best = int(np.argmin([(costs + rest[::-1]).min() for rest in part.to_the_end]))
            costs = _choose_forwards(part.options[best], costs, table, chosen)
        else:
            costs = table.advance(costs, part.tokens)
            chosen.append(part)
    return costs


class _Table:
    """The edit distance table against one transcript, a whole row at a time (Myers, 1999).

    RapidFuzz does the same, but cannot start from a given row. A row is two integers, whose bits
    say where it rises and where it falls.
    """

    def __init__(self, tokens: list[str]) -> None:
        self.length, self.places = len(tokens), dict[str, int]()
        for i, token in enumerate(tokens):
            self.places[token] = self.places.get(token, 0) | 1 << i

    def advance(self, costs: Costs, tokens: list[str]) -> Costs:
        if not tokens:
            return costs
        steps, everywhere = np.diff(costs), (1 << self.length) - 1
        rises, falls = _as_bits(steps > 0), _as_bits(steps < 0)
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
