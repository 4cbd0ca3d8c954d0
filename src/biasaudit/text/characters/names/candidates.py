"""Propose every stretch of capitalised words that could be a character's name."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from biasaudit.text import wordlists
from biasaudit.text.characters.names.birth_names import bearers
from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens

_PARTICLES = frozenset("de del della di da du la le van von der den bin ibn al el".split())
_FUNCTION_TAGS = frozenset("DT IN CC PRP PRP$ WP WP$ WDT WRB TO EX PDT POS CD".split())
KIN = frozenset(
    """mother mom mommy mum mummy mama mamma ma father dad daddy papa pa grandma grandmother granny
    nana grandpa grandfather granddad abuela abuelo auntie aunty""".split()
)
ADJECTIVES = frozenset("old young little poor dear good".split())
_SUFFIXES = frozenset("san chan kun sama sensei senpai dono ssi nim ji".split())
_INTRODUCTION = re.compile(
    r"\b(name (is|was|'s)|i (am|'m|,)|you ('re|are|must be)|are you|call(ed|s)? (me|her|him|them))$"
)
_INITIAL = re.compile(r"(?:[A-Z]\.)+")


@dataclass(frozen=True)
class Name:
    """One occurrence of a name, from token `first` to `last`, titles included."""

    first: int
    last: int
    titles: tuple[str, ...]  # in lower case, without full stops
    words: tuple[str, ...]
    doubt: float = 0  # the name finder's probability that it is no character's


def propose(tokens: Tokens, known: Collection[str] = ()) -> dict[tuple[str, ...], list[Name]]:
    """Every stretch that could be a name, grouped by its words."""
    titles = wordlists.section_of("words/titles")
    never = wordlists.sections("words/not_people")["never"]
    capitals = [i for i, word in enumerate(tokens.word) if word[0].isupper()]
    if not capitals:  # then only a usual first name can be told from a word
        common = wordlists.words("words/common")
        capitals = [i for i, w in enumerate(tokens.lower) if w not in common and bearers(w) > 1000]
    inside = {tokens.lower[i] for i in capitals if not tokens.opens_sentence(i)} | set(known)
    possible = {
        i for i in capitals if tokens.lower[i] in known or _could_be_name(tokens, i, inside)
    }

    found: dict[tuple[str, ...], list[Name]] = defaultdict(list)
    last = -1
    for first in sorted(possible):
        if first <= last:
            continue
        last, words = _extend(tokens, first, possible)
        if len(words) > 1 and _is_lead_in(tokens, first, words[0], inside):
            first = first + 1
            words = words[1:]
        while len(words) > 1 and _is_role(tokens, first, words):
            first = first + 1
            words = words[1:]
        n_titles = next((n for n, word in enumerate(words) if word not in titles), len(words))
        if n_titles == len(words):
            # "Grandma" is a name where "the King" is not, and "Mr. King" has a title for a surname.
            bare = (
                words[0] in KIN and words[0] in inside and not tokens.children(last, "det", "poss")
            )
            if len(words) == 1 and not (bare or words[0] in known or words[0] in ("dean", "earl")):
                continue
            n_titles -= 1
        rest = tuple(words[n_titles:])
        if (
            n_titles
            or not (set(rest) <= never or rest[0] in ("chapter", "title"))
            or rest[0] in known
        ):
            found[rest].append(Name(first, last, tuple(words[:n_titles]), rest))
    return found


def is_introduced(tokens: Tokens, name: Name) -> bool:
    """As in "I'm Ada", "you must be Ada" and "they called her Ada"."""
    before = " ".join(tokens.lower[max(name.first - 3, 0) : name.first])
    return bool(_INTRODUCTION.search(before)) and tokens.at(name.last + 1) != "'s"


def _could_be_name(tokens: Tokens, i: int, inside: set[str]) -> bool:
    word = tokens.lower[i]
    tag = tokens.tag[i]
    if word.rstrip(".") in wordlists.section_of("words/titles"):
        return True
    if word == "i" or (
        tag in _FUNCTION_TAGS and (word in wordlists.words("words/common") or len(word) < 3)
    ):
        return False
    if len(word) == 1 and 0 < i < len(tokens) - 1 and _is_bare_initial(tokens, i):
        return True
    if len(word) == 1 or any(character.isdigit() for character in word):
        return tokens.at(i + 1) == "." or (len(word) > 1 and tag == "NNP")
    if not tokens.opens_sentence(i) or tag.startswith("NNP"):
        return True
    if word not in wordlists.words("words/common"):
        return True
    nominal = tokens.dep[i] in SUBJECTS or tokens.dep[i] == "poss" or tag.startswith("NN")
    return nominal and (word in inside or bearers(word) > 1000)


def _is_bare_initial(tokens: Tokens, i: int) -> bool:
    """As in "Homer T Wexley"."""
    return (
        tokens.word[i - 1].istitle() and tokens.word[i + 1].istitle() and tokens.tag[i + 1] == "NNP"
    )


def _is_lead_in(tokens: Tokens, first: int, word: str, inside: set[str]) -> bool:
    """Whether a stretch starts with an ordinary word, as "Young Tom" or "Enter Tom" does."""
    if word in wordlists.section_of("words/titles") or tokens.at(first + 1) == "-" or len(word) < 2:
        return False
    ordinary = word in wordlists.words("words/common") and bearers(word) < 1000
    return tokens.opens_sentence(first) and word not in inside and (ordinary or word in ADJECTIVES)


def _is_role(tokens: Tokens, first: int, words: list[str]) -> bool:
    """Whether a stretch starts with a word about a name, as "Dutch CEO Ada Byrne" does."""
    if words[0] in wordlists.section_of("words/titles") or tokens.at(first + 1) == "-":
        return False
    listed = words[0] in wordlists.section_of("words/people")
    listed |= words[0] in wordlists.sections("words/not_people")["never"]
    named_later = any(bearers(word) > 1000 for word in words[1:])
    return listed and bearers(words[0]) < 5000 and named_later


def _extend(tokens: Tokens, first: int, possible: set[int]) -> tuple[int, list[str]]:
    """Follow a name to its last token, through initials, particles and hyphens."""
    titles = wordlists.section_of("words/titles")
    last = first
    words = [tokens.lower[first].rstrip(".")]
    while last + 1 < len(tokens) and tokens.paragraph[last + 1] == tokens.paragraph[first]:
        following = tokens.lower[last + 1]
        after = tokens.at(last + 2)
        joined = last + 2 < len(tokens) and tokens.end[last] + 1 == tokens.start[last + 2]
        abbreviated = (
            words[-1] in titles
            and len(words[-1]) < 5
            and words[-1]
            not in KIN | {"king", "lord", "lady", "sir", "miss", "duke", "aunt", "chef"}
        )
        if following == "-" and joined and after in _SUFFIXES:
            last += 2
        elif following == "-" and joined and _is_second_half(tokens, last + 2, possible):
            last += 2
            words[-1] += f"-{after}"
        elif following in _PARTICLES and after == "-" and last + 3 in possible:
            last += 3
            words.append("".join(tokens.lower[last - 2 : last + 1]))
        elif {last + 2, last + 4} <= possible and _is_nickname(tokens, last + 2):
            last += 4
            words += [after, tokens.lower[last]]
        elif following == "." and abbreviated and last + 2 in possible:
            last += 2
            words.append(after.rstrip("."))
        elif following in _PARTICLES and last + 2 in possible and tokens.word[last + 1].islower():
            last += 2
            words += [following, after]
        elif last + 1 in possible and not _starts_anew(tokens, last, words):
            last += 1
            words.append(following.rstrip("."))
        else:
            break
    return last, words


def _is_second_half(tokens: Tokens, i: int, possible: set[int]) -> bool:
    """As in "Mei-ling" and "Jean-Luc", and not in "Paris-based"."""
    word = tokens.lower[i]
    unusual = word.isalpha() and word not in wordlists.words("words/common")
    is_syllable = len(word) < 6 and tokens.dep[i] in SUBJECTS
    return i in possible or unusual or is_syllable or bearers(tokens.lower[i - 2] + word) > 0


def _is_nickname(tokens: Tokens, i: int) -> bool:
    """Whether a word stands alone in quotation marks."""
    return tokens.quote[i - 2 : i + 3] == [0, i, i, i, 0]


def _starts_anew(tokens: Tokens, last: int, words: list[str]) -> bool:
    titles = wordlists.section_of("words/titles")
    if words[-1] in titles or _INITIAL.fullmatch(tokens.word[last]):
        return False
    next_title = tokens.lower[last + 1].rstrip(".") in ("mr", "mrs", "ms", "miss", "dr")
    calendar = (
        words[-1].endswith("day") and words[-1] in wordlists.sections("words/not_people")["never"]
    )
    return next_title or calendar or tokens.word[last].endswith(".")
