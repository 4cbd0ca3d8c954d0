"""From texts to counts of words and bigrams."""

import hashlib
import heapq
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from biasaudit.io import frames
from biasaudit.text import wordlists
from biasaudit.text.characters.gender.inferer import as_aliases, has_name

Codes = NDArray[np.int32]

_TOKEN = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?|[.,;:!?\"“”()—\d]")
_GAP = -1  # a word that was removed, or punctuation: no bigram spans it
_MIN_BIGRAM = 5


class Cleaner(dict[str, int]):
    """Numbers the words that are kept, and gives `_GAP` for the others.

    A name that is also an ordinary word, such as Rose or Mother, is removed only where it has a
    capital. Removing "mother" everywhere would hide the very topics that are studied.
    """

    def __init__(
        self,
        names: Collection[str],
        stop_words: Collection[str] | None,
        words: Sequence[str] | None = None,
    ) -> None:
        self.names = frozenset(names)
        self._closed = words is not None
        self._never = wordlists.stop_words(stop_words) | (
            self.names - set(wordlists.lines("words/common"))
        )
        self.code_of = {word: code for code, word in enumerate(words or [])}

    def __missing__(self, token: str) -> int:
        word, _, ending = token.lower().replace("’", "'").partition("'")
        if (
            len(word) < 2
            or ending == "t"
            or word in self._never
            or (word in self.names and not token.islower())
        ):
            code = _GAP
        else:
            code = (
                self.code_of.get(word, _GAP)
                if self._closed
                else self.code_of.setdefault(word, len(self.code_of))
            )
        self[token] = code
        return code

    def codes(self, text: str) -> Codes:
        return np.fromiter(map(self.__getitem__, _TOKEN.findall(text)), np.int32)


def training_sample(
    stories: Iterable[tuple[object, str]], cleaner: Cleaner, max_words: int
) -> tuple[list[Codes], int]:
    """Stories drawn by the hash of their id, up to `max_words` kept words, and the total count."""
    heap: list[tuple[int, int, int, Codes]] = []
    words = seen = 0
    limit = 2**64
    for seen, (name, text) in enumerate(stories, 1):
        draw = int.from_bytes(hashlib.sha256(str(name).encode()).digest()[:8])
        if draw < limit:
            codes = cleaner.codes(text)
            size = int((codes != _GAP).sum())
            heapq.heappush(heap, (-draw, seen, size, codes))
            words += size
            while words > max_words and len(heap) > 1:
                last, _, size, _ = heapq.heappop(heap)
                words -= size
                limit = -last
    return [codes for *_, codes in sorted(heap)], seen


def _pairs(codes: Codes) -> NDArray[np.int64]:
    adjacent = (codes[:-1] != _GAP) & (codes[1:] != _GAP)
    return np.asarray(codes[:-1][adjacent].astype(np.int64) << 32 | codes[1:][adjacent])


def commonest_terms(documents: list[Codes], words: list[str], size: int) -> list[str]:
    """The `size` commonest words and bigrams. A bigram is two words with a space between them."""
    everything = np.concatenate([np.append(codes, _GAP) for codes in documents]).astype(np.int32)
    counts = np.bincount(everything[everything != _GAP], minlength=len(words))
    terms = [(-n, word) for word, n in zip(words, counts.tolist(), strict=True) if n]
    pairs, counts = np.unique(_pairs(everything), return_counts=True)
    often = counts >= _MIN_BIGRAM
    terms += [
        (-n, f"{words[pair >> 32]} {words[pair & 0xFFFFFFFF]}")
        for pair, n in zip(pairs[often].tolist(), counts[often].tolist(), strict=True)
    ]
    return [term for _, term in heapq.nsmallest(size, terms)]


@dataclass
class TermCounter:
    """Counts a vocabulary's terms in texts that a cleaner has numbered."""

    terms: list[str]
    cleaner: Cleaner

    def __post_init__(self) -> None:
        code = self.cleaner.code_of
        parts = (term.partition(" ") for term in self.terms)
        # A word is keyed below zero, apart from every pair.
        self._keys = pd.Index([code[a] << 32 | code[b] if b else -1 - code[a] for a, _, b in parts])

    def count(self, codes: Codes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The terms that occur, and how often."""
        keys = np.concatenate([-1 - codes[codes != _GAP], _pairs(codes)])
        places = self._keys.get_indexer(pd.Index(keys))
        return np.unique(places[places >= 0], return_counts=True)

    def matrix(self, documents: list[Codes]) -> sparse.csr_matrix:
        """Documents x terms, without the documents that have none."""
        rows = [row for row in map(self.count, documents) if len(row[0])]
        starts = np.cumsum([0, *(len(terms) for terms, _ in rows)])
        terms, counts = (np.concatenate(part).astype(np.int32) for part in zip(*rows, strict=True))
        return sparse.csr_matrix((counts, terms, starts), shape=(len(rows), len(self.terms)))


def name_words(names: pd.DataFrame | Iterable[str] | None) -> set[str]:
    """The words of the characters' names, in lower case."""
    if isinstance(names, pd.DataFrame):
        frames.require_columns(names, ["name"], "the characters")
        names = names[has_name(names)]
        listed: Iterable[Any] = names.get("aliases", [])
        names = {*names["name"].dropna(), *(alias for cell in listed for alias in as_aliases(cell))}
    given = frames.as_list(names)
    return {word for name in given for word in re.findall(r"[^\W\d_]+", str(name).lower())}
