"""What an agency scorer learns from, and what it is kept from seeing."""

import re
from functools import cache

from biasaudit.text import wordlists
from biasaudit.text.characters.names import birth_names

_TOKEN = re.compile(r"[^\W\d_]+(?:\.(?= [A-Z]))?|\s+|.", re.S)
_PRONOUNS = {
    "she": "they",
    "he": "they",
    "hers": "theirs",
    "herself": "themselves",
    "himself": "themselves",
}
_AFTER_AN_OBJECT = frozenset(
    """a an the to in on at of for from with by as and but or that if so up down out off into about
    when than away back again""".split()
)
_NAME = "Sam"
_COMMON_NAME = 1_000  # births


@cache
def rated_sentences() -> tuple[list[str], list[float]]:
    """The bundled sentences, and their agency from -1 to 1."""
    sentences = []
    ratings = []
    rating = 0.0
    for line in wordlists.lines("portrayal/agency"):
        if line.startswith("["):
            rating = int(line.strip("[]")) / 3
        else:
            sentences.append(line)
            ratings.append(rating)
    return sentences, ratings


@cache
def neutral_forms() -> dict[str, str]:
    """For each gendered noun, a noun without a gender."""
    rows = map(str.split, wordlists.lines("portrayal/neutral_forms"))
    return {word: neutral for neutral, *words in rows for word in words}


def blind(sentence: str) -> str:
    """A sentence without its names, its she and he, and its gendered nouns.

    >>> blind("Mrs. Ada Byrne told her son that he had won."), blind("Tom saw him.")
    ('Sam told their child that they had won.', 'Sam saw them.')
    """
    tokens = _TOKEN.findall(sentence)
    words = [i for i, token in enumerate(tokens) if not token.isspace()]
    for i, after in zip(words, [*words[1:], None], strict=True):
        following = "" if after is None else tokens[after].lower()
        word = tokens[i].rstrip(".")
        stop = tokens[i][len(tokens[i].rstrip(".")) :]
        tokens[i] = _blind_word(word, following, first=i == words[0]) + stop
    return re.sub(rf"{_NAME}(?:\.? {_NAME})+", _NAME, "".join(tokens))


def _blind_word(word: str, following: str, *, first: bool) -> str:
    lower = word.lower()
    if lower in ("her", "him", "his"):  # the next word decides, so that all three get the same
        owns = following[:1].isalpha() and following not in _AFTER_AN_OBJECT
        neutral = "their" if owns else "them"
    elif (
        not (neutral := _PRONOUNS.get(lower, ""))
        and word[:1].isupper()
        and _is_name(lower, first=first)
    ):
        return _NAME
    neutral = neutral or neutral_forms().get(lower, word)
    return neutral[0].upper() + neutral[1:] if word[:1].isupper() else neutral


def _is_name(word: str, *, first: bool) -> bool:
    if word == "i" or not first:
        return word != "i"
    common = word in wordlists.words("words/common")
    return (
        not common
        or word in wordlists.section_of("words/titles")
        or birth_names.popularity().get(word, 0) > _COMMON_NAME
    )
