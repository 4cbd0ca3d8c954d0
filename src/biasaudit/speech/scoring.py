"""Count errors. jiwer defines them; bulk counting calls its engine, RapidFuzz, directly."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from biasaudit.speech import alternatives
from biasaudit.speech.normalizers import ASCII
from biasaudit.speech.tokens import Tokenizer

KINDS = ["substitutions", "deletions", "insertions"]
COUNTS = ["words", *KINDS]
_IGNORED = re.compile("(?i:IGNORE_?TIME_?SEGMENT_?IN_?SCORING)")  # NIST's mark, in both spellings
# In Arrow's syntax: what may start a tag or markup, or needs more of `basic` than a table of bytes.
_NOT_PLAIN = rf"[\[<>/({{&[:^ascii:]]|(^|[^A-Za-z])'|'([^A-Za-z]|$)|{_IGNORED.pattern}"


@dataclass(frozen=True)
class Pairs:
    """Transcripts whose markup is resolved."""

    said: list[str]
    heard: list[str]
    omitted: NDArray[np.int64]  # each pair's optional tokens that were left out
    plain: NDArray[np.bool_]  # the pairs in which `_NOT_PLAIN` finds nothing
    tokenizer: Tokenizer

    @cached_property
    def _text(self) -> Callable[[str], str]:
        return cache(self.tokenizer.text)  # systems share their references

    @cached_property
    def _by_table(self) -> list[bool]:
        """The pairs that a table of bytes is enough to normalise."""
        applies = self.tokenizer.normalizer == "basic" and self.tokenizer.kind != "character"
        return [applies and plain for plain in self.plain.tolist()]

    @cached_property
    def counts(self) -> pd.DataFrame:
        """`COUNTS` for each pair."""
        found: list[int] = []
        for said, heard, by_table in zip(self.said, self.heard, self._by_table, strict=True):
            split = _split_plain if by_table else self._split
            reference = split(said)
            hypothesis = reference if heard == said else split(heard)
            found += len(reference), len(hypothesis), *_errors(reference, hypothesis)
        words, written, errors, substitutions = np.array(found, np.int64).reshape(-1, 4).T
        # Deletions and insertions are the other errors, and differ as the two lengths do.
        others = errors - substitutions
        deletions = (others + words - written) // 2
        columns = words + self.omitted, substitutions, deletions, others - deletions
        return pd.DataFrame(dict(zip(COUNTS, columns, strict=True)))

    def _split(self, transcript: str) -> Sequence[Any]:
        text = self._text(transcript)
        return text if self.tokenizer.kind == "character" else text.split()

    @cached_property
    def _coded(self) -> tuple[list[str], list[str]]:
        """All the texts with one character for each token, and the token behind each code."""
        codes = defaultdict[str, str](map(chr, count()).__next__)

        @cache
        def coded(text: str, by_table: bool) -> str:
            if by_table:
                tokens: Sequence[str] = text.encode().translate(ASCII).decode().split()
            else:
                tokens = self._split(text)
            return "".join(map(codes.__getitem__, tokens))

        texts = list(map(coded, [*self.said, *self.heard], 2 * self._by_table))
        return texts, list(codes)

    @cached_property
    def references(self) -> list[str]:
        """With one character for each token, so that strings' methods find runs of tokens."""
        return self._coded[0][: len(self.said)]

    @cached_property
    def hypotheses(self) -> list[str]:
        return self._coded[0][len(self.said) :]

    def token(self, code: str) -> str:
        return self._coded[1][ord(code)]


def _split_plain(transcript: str) -> Sequence[Any]:
    return transcript.encode().translate(ASCII).split()


def _errors(reference: Sequence[Any], hypothesis: Sequence[Any]) -> tuple[int, int]:
    """All the errors, and the substitutions among them."""
    if reference == hypothesis:
        return 0, 0
    edits = Levenshtein.editops(reference, hypothesis)
    spare = len(edits) - abs(len(reference) - len(hypothesis))
    if spare > 1:  # two of them may be an insertion and a deletion
        spare = [edit[0] for edit in edits.as_list()].count("replace")
    return len(edits), spare


def pair_up(
    references: Sequence[str] | pd.Series,
    hypotheses: Sequence[str] | pd.Series,
    tokenizer: Tokenizer,
    nist: Any = False,
) -> Pairs:
    """`nist` says, of each pair or of all, whether it came from an stm or a ctm file."""
    sides = [pa.array(side, pa.large_string()) for side in (references, hypotheses)]
    plain = ~np.any([pc.match_substring_regex(side, _NOT_PLAIN) for side in sides], axis=0)
    nist = np.broadcast_to(nist, len(plain))
    said, heard = (side.to_numpy(zero_copy_only=False).tolist() for side in sides)
    omitted = np.zeros(len(plain), np.int64)
    for row in np.flatnonzero(nist | ~plain).tolist():
        said[row], heard[row], omitted[row] = _resolve(said[row], heard[row], nist[row], tokenizer)
    return Pairs(said, heard, omitted, plain & ~nist, tokenizer)


def is_ignored(reference: str) -> bool:
    return bool(_IGNORED.search(reference))


def _resolve(
    reference: str, hypothesis: str, nist: bool, tokenizer: Tokenizer
) -> tuple[str, str, int]:
    """The readings that are scored, and the optional tokens that they omit."""
    split = tokenizer.split
    if is_ignored(reference):
        return "", "", 0
    if "{ " in hypothesis:  # a ctm file may offer alternatives too
        hypothesis = alternatives.choose_hypothesis(hypothesis, reference, split)
    if nist:
        return alternatives.as_sclite(tokenizer.without_tags(reference), hypothesis, split)
    if not alternatives.has_any(reference):
        return reference, hypothesis, 0
    reading = alternatives.choose(tokenizer.without_tags(reference), split(hypothesis), split)
    return reading.text, hypothesis, reading.omitted


def pairs_of(rows: pd.DataFrame, tokenizer: Tokenizer) -> Pairs:
    nist = rows.markup.isin([alternatives.NIST]).to_numpy() if "markup" in rows else False
    return pair_up(rows.reference, rows.hypothesis, tokenizer, nist)


def alignments(rows: pd.DataFrame, tokenizer: Tokenizer) -> list[list[tuple[str, str, str]]]:
    """Each row's alignment as jiwer gives it, in stretches of (kind, reference, hypothesis)."""
    pairs = pairs_of(rows, tokenizer)

    def written(codes: Any) -> str:
        return tokenizer.separator.join(map(pairs.token, codes))

    return [
        [
            (kind.replace("replace", "substitute"), written(said[a:b]), written(heard[c:d]))
            for kind, a, b, c, d in Levenshtein.opcodes(said, heard).as_list()
        ]
        for said, heard in zip(pairs.references, pairs.hypotheses, strict=True)
    ]
