"""Small errors that change what an English sentence says: a lost negation, a lost number."""

import re
from collections import Counter

from biasaudit.speech.whisper_english import whisper

_NEGATION = re.compile(
    r"\b(no|not|never|none|nothing|nobody|nowhere|neither|nor|cannot|without|aint"
    r"|(do|does|did|is|was|were|are|has|have|had|could|would|should)nt)\b"
)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_LONE_OH = re.compile(r"^\W*oh?\b", re.IGNORECASE)  # an exclamation, which would be read as 0


def loses_negation(reference: str, hypothesis: str) -> bool:
    """Whether the hypothesis has fewer negations.

    >>> loses_negation("I can't go", "I can go"), loses_negation("I can't go", "I cannot go")
    (True, False)
    """
    return _negations(hypothesis) < _negations(reference)


def _negations(text: str) -> int:
    return len(_NEGATION.findall(whisper(text.replace("’", "'"))))


def loses_number(reference: str, hypothesis: str) -> bool:
    """Whether a number is missing or changed, however each is written.

    >>> loses_number("take fifteen", "take 50"), loses_number("two six four", "2 6 4")
    (True, False)
    """
    said, heard = map(_numbers, (reference, hypothesis))
    return "".join(said) != "".join(heard) and bool(Counter(said) - Counter(heard))


def _numbers(text: str) -> list[str]:
    return _NUMBER.findall(re.sub(r"\bone\b", "1", whisper(_LONE_OH.sub("", text))))
