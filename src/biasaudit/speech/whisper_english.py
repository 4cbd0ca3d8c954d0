"""OpenAI's normaliser for English, run only on the stretches of a text that it can change."""

import copy
import re
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

_NOT_OPENAIS = ("cause", "kinda", "sorta", "dunno")  # whisper-normalizer adds rules for these
_BESIDE_NUMBERS = "a half st nd rd th s".split()  # in rules that the library does not list
_BRACKET = re.compile(r"[\[<(]")
_SPACED_APOSTROPHE = re.compile(r"\s+'")
_REMEMBERED = 2**17


class _Rules(NamedTuple):
    whole: Any
    without_contractions: Any
    contraction: re.Pattern[str]
    words: set[str]  # all that any rule mentions


@cache
def _rules() -> _Rules:
    from whisper_normalizer.english import EnglishTextNormalizer

    whole = EnglishTextNormalizer()
    for word in _NOT_OPENAIS:
        whole.replacers.pop(rf"\b{word}\b", None)
    shorter = copy.copy(whole)
    shorter.replacers = {}
    patterns = "|".join([*whole.replacers, whole.ignore_patterns]).replace(r"\b", "")
    words = {*re.findall("[a-z]+", patterns), *_BESIDE_NUMBERS}
    words |= {*whole.standardize_numbers.words, *whole.standardize_spellings.mapping}
    return _Rules(whole, shorter, re.compile(f"'|{patterns}"), words)


def whisper(text: str) -> str:
    """OpenAI's normaliser for English.

    No rule reaches across a plain word, and the stretches between plain words recur.

    >>> whisper("Mr. Grey won't pay forty two dollars for it")
    'mister gray will not pay $42 for it'
    """
    whole = _rules().whole
    if _BRACKET.search(text):  # these do reach across words
        return str(whole(text))
    text = text.lower()
    if "'" in text:  # it joins the word before, even over an "um"
        text = _SPACED_APOSTROPHE.sub("'", re.sub(whole.ignore_patterns, "", text))
    runs = [(plain, " ".join(words)) for plain, words in groupby(text.split(" "), _is_plain)]
    return "".join(
        run if plain else _normalized(run, place > 0, place < len(runs) - 1)
        for place, (plain, run) in enumerate(runs)
    )


@lru_cache(_REMEMBERED)
def _is_plain(word: str) -> bool:
    return word.isascii() and word.isalpha() and word not in _rules().words


@lru_cache(_REMEMBERED)
def _normalized(run: str, follows: bool, precedes: bool) -> str:
    """With the spaces around it. An "x" stands for the plain word that it follows or precedes."""
    rules = _rules()
    normalizer = rules.whole if rules.contraction.search(run) else rules.without_contractions
    text = normalizer("x " * follows + run + " x" * precedes)
    return str(text[follows : len(text) - precedes])
