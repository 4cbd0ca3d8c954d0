"""OpenAI's normaliser for English, run only on the stretches of a text that it can change."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

_NOT_OPENAIS = ("cause", "kinda", "sorta", "dunno")  # whisper-normalizer adds rules for these
_BESIDE_NUMBERS = "a half st nd rd th s".split()  # in rules that the library does not list
_BRACKET = re.compile(r"[\[<(]")
_SPACED_APOSTROPHE = re.compile(r"\s+'")
_IN_DIGITS = re.compile("([a-z]*)([1-9][0-9]{1,15})")
_SYMBOL = re.compile("[^a-z0-9 ]")
_NOT_PLAIN = re.compile(b"\\0+")  # in a byte for each word
_REMEMBERED = 2**17


class _Rules(NamedTuple):
    whole: Any
    beyond_numbers: re.Pattern[str]  # what the rules for symbols, contractions and fillers need
    words: set[str]  # all that any rule mentions


@cache
def _rules() -> _Rules:
    from whisper_normalizer.english import EnglishTextNormalizer

    whole = EnglishTextNormalizer()
    for word in _NOT_OPENAIS:
        whole.replacers.pop(rf"\b{word}\b", None)
    patterns = "|".join([*whole.replacers, whole.ignore_patterns]).replace(r"\b", "")
    words = {*re.findall("[a-z]+", patterns), *_BESIDE_NUMBERS}
    words |= {*whole.standardize_numbers.words, *whole.standardize_spellings.mapping}
    return _Rules(whole, re.compile(f"{_SYMBOL.pattern}|{patterns}"), words)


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
    words = text.split(" ")
    pieces: list[str] = []
    done = 0
    for run in _NOT_PLAIN.finditer(bytes(map(_is_plain, words))):
        start, end = run.span()
        changed = _normalized(" ".join(words[start:end]), start > 0, end < len(words))
        pieces += " ".join(words[done:start]), changed
        done = end
    return "".join(pieces) + " ".join(words[done:])


@lru_cache(_REMEMBERED)
def _is_plain(word: str) -> bool:
    return word.isascii() and word.isalpha() and word not in _rules().words


@lru_cache(_REMEMBERED)
def _normalized(run: str, follows: bool, precedes: bool) -> str:
    """With the spaces around it. An "x" stands for the plain word that it follows or precedes."""
    if (number := _IN_DIGITS.fullmatch(run)) and _is_plain(number[1] or "x"):  # these seldom recur
        return " " * follows + f"{number[1]} {number[2]}".lstrip() + " " * precedes
    rules = _rules()
    whole = rules.whole
    text = "x " * follows + run + " x" * precedes
    if rules.beyond_numbers.search(run):
        found = whole(text)
    else:  # the rules for numbers and spellings are all that can apply, unless they write a symbol
        found = whole.standardize_spellings(whole.standardize_numbers(text))
        found = whole(text) if _SYMBOL.search(found) else found
    return str(found[follows : len(found) - precedes])
