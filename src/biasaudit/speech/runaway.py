"""Output that runs away from the speech: loops, and long inserted stretches."""

import re

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from biasaudit.speech.scoring import Pairs

REPEATS = 4
INSERTED = 10
_LONGEST_PHRASE = 20
RULE = (
    f"Output counts as runaway if it repeats a word or a phrase {REPEATS} times in a row and at "
    f"least {REPEATS - 1} times more than the reference has it, or if a stretch of errors adds "
    f"{INSERTED} words or more. A stretch ends where two words in a row are right. In a script "
    "without spaces, each character counts as a word."
)
_LOOP = re.compile(rf"(.{{1,{_LONGEST_PHRASE}}}?)\1{{{REPEATS - 1},}}", re.DOTALL)


def runs_away(pairs: Pairs) -> NDArray[np.bool_]:
    """For each pair, whether `RULE` holds."""
    added = (pairs.counts.insertions + pairs.counts.substitutions).to_numpy()
    found = np.zeros(len(added), bool)
    for row in np.flatnonzero(added >= REPEATS - 1).tolist():
        reference = pairs.references[row]
        hypothesis = pairs.hypotheses[row]
        found[row] = _loops(reference, hypothesis) or (
            added[row] >= INSERTED and _inserts(reference, hypothesis)
        )
    return found


def _loops(reference: str, hypothesis: str) -> bool:
    if max(map(hypothesis.count, set(hypothesis)), default=0) < REPEATS:
        return False
    phrases = (loop[1] for loop in _LOOP.finditer(hypothesis))
    return any(
        hypothesis.count(phrase) - reference.count(phrase) >= REPEATS - 1 for phrase in phrases
    )


def _inserts(reference: str, hypothesis: str) -> bool:
    added = 0
    for stretch in Levenshtein.opcodes(reference, hypothesis):
        length = stretch.dest_end - stretch.dest_start
        if stretch.tag == "equal" and length > 1:
            added = 0
        added += length - (stretch.src_end - stretch.src_start)
        if added >= INSERTED:
            return True
    return False
