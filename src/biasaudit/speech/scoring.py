"""Count word errors. jiwer defines them; bulk counting calls its engine, RapidFuzz, directly."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

COUNTS = ["words", "substitutions", "deletions", "insertions"]
_ALTERNATIVES = re.compile(r"\{([^{}]*/[^{}]*)\}")

Splitter = Callable[[str], list[str]]


def count_errors(
    references: Sequence[str], hypotheses: Sequence[str], split: Splitter
) -> NDArray[np.int64]:
    """A row of `COUNTS` for each pair of transcripts."""
    number = defaultdict[str, int](
        count().__next__
    ).__getitem__  # exact, where a hash might collide
    rows = []
    for reference, hypothesis in zip(references, hypotheses, strict=True):
        truth, heard = word_pair(reference, hypothesis, split)
        if truth == heard:
            rows.append((len(truth), 0, 0, 0))
            continue
        edits = Levenshtein.editops(list(map(number, truth)), list(map(number, heard)))
        kinds = [edit[0] for edit in edits.as_list()]
        rows.append(
            (len(truth), kinds.count("replace"), kinds.count("delete"), kinds.count("insert"))
        )
    return np.array(rows, dtype=np.int64).reshape(-1, len(COUNTS))


def word_pair(reference: str, hypothesis: str, split: Splitter) -> tuple[list[str], list[str]]:
    """The words that are scored against each other."""
    heard = split(hypothesis)
    if "{" in reference:
        reference = _choose_alternatives(reference, heard, split)
    return split(reference), heard


def _choose_alternatives(reference: str, heard: list[str], split: Splitter) -> str:
    """Resolve NIST's ``{ A / B }`` to the reading with the fewest errors. "@" is no word.

    This is the edit distance table, with each cell remembering the choices that led to it.
    """
    pieces = _ALTERNATIVES.split(reference)
    row: list[tuple[int, tuple[int, ...]]] = [(i, ()) for i in range(len(heard) + 1)]
    stretches = [
        ["" if option.strip() == "@" else option for option in piece.split("/")]
        if i % 2
        else [piece]
        for i, piece in enumerate(pieces)
    ]
    for options in stretches:
        ends = []
        for choice, option in enumerate(options):
            current = [(cost, (*path, choice)) for cost, path in row]
            for word in split(option):
                above, current = current, [(current[0][0] + 1, current[0][1])]
                for i, other in enumerate(heard):
                    moves = (above[i], word != other), (above[i + 1], 1), (current[i], 1)
                    current.append(min((cost + step, path) for (cost, path), step in moves))
            ends.append(current)
        row = [min(cells) for cells in zip(*ends, strict=True)]
    return " ".join(options[choice] for options, choice in zip(stretches, row[-1][1], strict=True))


def alignment(reference: str, hypothesis: str, split: Splitter) -> list[tuple[str, str, str]]:
    """jiwer's alignment, as stretches of (kind, reference words, hypothesis words)."""
    import jiwer

    truth, heard = word_pair(reference, hypothesis, split)
    chunks = jiwer.process_words(" ".join(truth), " ".join(heard)).alignments[0]
    return [
        (
            chunk.type,
            " ".join(truth[chunk.ref_start_idx : chunk.ref_end_idx]),
            " ".join(heard[chunk.hyp_start_idx : chunk.hyp_end_idx]),
        )
        for chunk in chunks
    ]
