"""What counts as the same words."""

import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

from biasaudit.errors import InputError, check_choice

Normalizer = str | Callable[[str], Any]
NORMALIZERS = ("none", "basic", "whisper")


class _Punctuation(dict[int, str]):
    """A table for str.translate that learns each character on first sight."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character in "'’‘ʼ":
            character = "'"
        elif unicodedata.category(character).startswith("P"):
            character = " "
        self[code] = character
        return character


_PUNCTUATION = _Punctuation()
_ASCII = bytes(range(128)).decode().lower().translate(_PUNCTUATION).encode().ljust(256)  # faster


def basic(text: str) -> str:
    """Apply NFKC and case folding, and make punctuation a space.

    Combining marks stay, and so does an apostrophe that touches a letter.

    >>> basic("Don’t GO, ' the dogs' well-known 'tis")
    "don't go the dogs' well known 'tis"
    """
    return " ".join(_basic_words(text))


def _basic_words(text: str) -> list[str]:
    if text.isascii():
        text = text.encode().translate(_ASCII).decode()
    else:  # folding can undo a composition, so compose again after it
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        text = text.translate(_PUNCTUATION)
    if "'" in text:
        pieces = text.split("'")
        text = pieces[0]
        for before, after in pairwise(pieces):
            text += ("'" if _is_letter(before[-1:]) or _is_letter(after[:1]) else " ") + after
    return text.split()


def _is_letter(character: str) -> bool:
    return bool(character) and unicodedata.category(character)[0] in "LM"


@cache
def _whisper() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    normalizer: Callable[[str], str] = EnglishTextNormalizer()
    return normalizer


def name_of(normalizer: Normalizer) -> str:
    """The name that results give a normaliser. Raises for one that does not exist."""
    if callable(normalizer):
        return str(getattr(normalizer, "__name__", type(normalizer).__name__))
    check_choice("normalizer", normalizer, NORMALIZERS)
    return normalizer


def word_splitter(normalizer: Normalizer) -> Callable[[str], list[str]]:
    """A function from a transcript to its normalised words."""
    if normalizer == "none":
        return str.split
    if normalizer == "basic":
        return _basic_words
    normalize = normalizer if callable(normalizer) else _whisper()

    def words(text: str) -> list[str]:
        result = normalize(text)
        if isinstance(result, str):
            return result.split()
        if isinstance(result, list):  # jiwer's transforms end in a list of lists of words
            parts = [[part] if isinstance(part, str) else part for part in result]
            return [word for part in parts for piece in part for word in piece.split()]
        raise InputError(f"The normaliser must return text; it returned {type(result).__name__}.")

    return words
