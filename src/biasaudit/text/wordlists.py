"""The bundled word lists."""

from collections.abc import Iterable
from functools import cache

from biasaudit import data


@cache
def lines(name: str) -> list[str]:
    """The lines of a list under data/, without its comments."""
    text = (data.FOLDER / f"{name}.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


@cache
def words(name: str) -> frozenset[str]:
    """The words of a list that has one on each line."""
    return frozenset(lines(name))


@cache
def sections(name: str) -> dict[str, frozenset[str]]:
    """The words under each "[heading]" of a list."""
    parts = " ".join(lines(name)).split("[")[1:]
    return {part.partition("]")[0]: frozenset(part.partition("]")[2].split()) for part in parts}


@cache
def section_of(name: str) -> dict[str, str]:
    """Each word of a list, with the first heading that it stands under."""
    return {word: title for title, words in reversed(sections(name).items()) for word in words}


def stop_words(own: Iterable[str] | None) -> frozenset[str]:
    """The user's, or else spaCy's for English."""
    from spacy.lang.en.stop_words import STOP_WORDS

    return frozenset(STOP_WORDS if own is None else map(str.lower, own))
