"""Count errors. jiwer defines them; bulk counting calls its engine, RapidFuzz, directly."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from biasaudit.speech import alternatives
from biasaudit.speech.tokens import Tokenizer

KINDS = ["substitutions", "deletions", "insertions"]
COUNTS = ["words", *KINDS]
IGNORED = "IGNORE_TIME_SEGMENT_IN_SCORING"  # NIST's reference for a stretch that is not scored


@dataclass(frozen=True)
class Pairs:
    """Transcripts as they are scored. Each is a string with one character for each token."""

    references: list[Any]
    hypotheses: list[Any]
    omitted: NDArray[np.int64]  # each reference's optional tokens that were left out
    vocabulary: Any  # the token behind each character's code; None where tokens are characters

    def token(self, code: str | int) -> str:
        if self.vocabulary is None:
            return str(code)
        return str(self.vocabulary[ord(code) if isinstance(code, str) else code].as_py())

    @cached_property
    def counts(self) -> pd.DataFrame:
        """`COUNTS` for each pair."""
        errors, substitutions = [], []
        for reference, hypothesis in zip(self.references, self.hypotheses, strict=True):
            edits = (
                Levenshtein.editops(reference, hypothesis).as_list()
                if reference != hypothesis
                else []
            )
            errors.append(len(edits))
            substitutions.append([edit[0] for edit in edits].count("replace") if edits else 0)
        said = np.fromiter(map(len, self.references), np.int64)
        written = np.fromiter(map(len, self.hypotheses), np.int64)
        # Deletions and insertions are the other errors, and differ as the two lengths do.
        others = np.array(errors, np.int64) - substitutions
        deletions = (others + said - written) // 2
        columns = said + self.omitted, np.array(substitutions), deletions, others - deletions
        return pd.DataFrame(dict(zip(COUNTS, columns, strict=True)))


def pair_up(references: Sequence[str], hypotheses: Sequence[str], tokenizer: Tokenizer) -> Pairs:
    """Resolve the transcripts' markup, and normalise each distinct text once."""
    texts, n = [*references, *hypotheses], len(references)
    omitted = np.zeros(n, np.int64)
    for row, (reference, hypothesis) in enumerate(zip(references, hypotheses, strict=True)):
        if "{" in reference or "(" in reference or "_" in reference or "{" in hypothesis:
            texts[row], texts[n + row], omitted[row] = _resolve(reference, hypothesis, tokenizer)
    distinct = list(dict.fromkeys(texts))
    coded, vocabulary = list(map(tokenizer.text, distinct)), None
    if tokenizer.kind != "character":
        coded, vocabulary = _encode(coded)
    everything = list(map(dict(zip(distinct, coded, strict=True)).__getitem__, texts))
    return Pairs(everything[:n], everything[n:], omitted, vocabulary)


def is_ignored(reference: str) -> bool:
    return reference.strip().upper() == IGNORED


def _resolve(reference: str, hypothesis: str, tokenizer: Tokenizer) -> tuple[str, str, int]:
    """The readings that are scored, and the optional tokens that the reference then omits."""
    split = tokenizer.split
    if is_ignored(reference):
        return "", "", 0
    if "{ " in hypothesis:  # a ctm file may offer alternatives too
        hypothesis = alternatives.choose_hypothesis(hypothesis, reference, split)
    if not alternatives.has_any(reference):
        return reference, hypothesis, 0
    reference, omitted, _ = alternatives.choose(reference, split(hypothesis), split)
    return reference, hypothesis, omitted


def _encode(texts: list[str]) -> tuple[list[Any], Any]:
    """Number the words, and write each number as a character: RapidFuzz reads strings fastest."""
    words = pc.utf8_split_whitespace(pa.array(texts, pa.large_string()))
    flat = words.flatten()
    numbered = flat.dictionary_encode()
    codes = numbered.indices.to_numpy().astype("<u4", copy=False)
    everything: Any = (
        codes.tobytes().decode("utf-32-le", "surrogatepass")
        if len(numbered.dictionary) <= sys.maxunicode
        else codes.tolist()
    )
    bounds = pairwise(words.offsets.to_numpy().tolist())
    # Arrow finds one empty word in an empty text.
    coded = [everything[a : b if text else a] for text, (a, b) in zip(texts, bounds, strict=True)]
    return coded, numbered.dictionary


def alignment(reference: str, hypothesis: str, tokenizer: Tokenizer) -> list[tuple[str, str, str]]:
    """The alignment that jiwer gives, as stretches of (kind, reference, hypothesis)."""
    pairs = pair_up([reference], [hypothesis], tokenizer)
    (reference,), (hypothesis,) = pairs.references, pairs.hypotheses
    return [
        (
            "substitute" if stretch.tag == "replace" else stretch.tag,
            tokenizer.separator.join(
                map(pairs.token, reference[stretch.src_start : stretch.src_end])
            ),
            tokenizer.separator.join(
                map(pairs.token, hypothesis[stretch.dest_start : stretch.dest_end])
            ),
        )
        for stretch in Levenshtein.opcodes(reference, hypothesis)
    ]
