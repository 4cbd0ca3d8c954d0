"""Find the names of characters.

Rules propose every stretch of capitalised words. A small learned model then judges each distinct
name by how the whole text uses it. It knows whether a word is a first name, never of which gender.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from biasaudit.text import birth_names, wordlists
from biasaudit.text.characters import network
from biasaudit.text.characters.parsing import SUBJECTS, Tokens
from biasaudit.text.characters.syntax import SPEECH_VERBS, is_vocative

_PARTICLES = frozenset("de del della di da du la le van von der den bin ibn al el".split())
_FUNCTION_TAGS = frozenset("DT IN CC PRP PRP$ WP WP$ WDT WRB TO EX PDT POS CD".split())
_KIN = frozenset(
    """mother mom mommy mum mummy mama mamma ma father dad daddy papa pa grandma grandmother granny
    nana grandpa grandfather granddad abuela abuelo auntie aunty""".split()
)
_PERSON_VERBS = SPEECH_VERBS | frozenset(
    """smiled nodded felt knew looked walked decided wanted loved realized saw heard sat stood ran
    went turned took found noticed learned tried watched hoped liked grinned worked lived""".split()
)
_ADJECTIVES = frozenset("old young little poor dear good".split())
_INITIAL = re.compile(r"(?:[A-Z]\.)+")


@dataclass(frozen=True)
class Name:
    """One occurrence of a name, from token `first` to `last`, titles included."""

    first: int
    last: int
    titles: tuple[str, ...]  # in lower case, without full stops
    words: tuple[str, ...]
    doubt: float = 0  # the name finder's probability that it is no character's


@cache
def _common_words() -> frozenset[str]:
    return frozenset(wordlists.lines("words/common"))


def find_names(
    tokens: Tokens, known: Collection[str] = (), weights: network.Weights | None = None
) -> list[Name]:
    """The names of characters, in order. The `known` words, in lower case, always are."""
    candidates = propose(tokens, known)
    if not candidates:
        return []
    scores = network.judge_names(weights or network.weights("names"), describe(tokens, candidates))
    people = {
        words
        for (words, uses), score in zip(candidates.items(), scores, strict=True)
        if score > 0
        or (known and set(words) <= set(known))
        or any(_plainly_titled(use) for use in uses)
    }
    parts = {(word,) for words in people for word in (words[0], words[-1]) if len(words) > 1}
    people |= {w for w, score in zip(candidates, scores, strict=True) if w in parts and score > -3}
    doubts = dict(zip(candidates, (1 / (1 + np.exp(scores))).tolist(), strict=True))
    uses = (replace(use, doubt=doubts[words]) for words in people for use in candidates[words])
    return sorted(uses, key=lambda name: name.first)


def _plainly_titled(name: Name) -> bool:
    return bool({"mr", "mrs", "ms", "mx", "miss", "dr"} & set(name.titles))


def propose(tokens: Tokens, known: Collection[str] = ()) -> dict[tuple[str, ...], list[Name]]:
    """Every stretch that could be a name, grouped by its words."""
    titles = wordlists.section_of("words/titles")
    never = wordlists.sections("words/not_people")["never"]
    capitals = [i for i, word in enumerate(tokens.word) if word[0].isupper()]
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
            first, words = first + 1, words[1:]
        while len(words) > 1 and _is_role(tokens, first, words):
            first, words = first + 1, words[1:]
        n_titles = next((n for n, word in enumerate(words) if word not in titles), len(words))
        if n_titles == len(words):
            # "Grandma" is a name where "the King" is not, and "Mr. King" has a title for a surname.
            bare = (
                words[0] in _KIN and words[0] in inside and not tokens.children(last, "det", "poss")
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


def _could_be_name(tokens: Tokens, i: int, inside: set[str]) -> bool:
    word, tag = tokens.lower[i], tokens.tag[i]
    if word.rstrip(".") in wordlists.section_of("words/titles"):
        return True
    if word == "i" or (tag in _FUNCTION_TAGS and (word in _common_words() or len(word) < 3)):
        return False
    if len(word) == 1 or any(character.isdigit() for character in word):
        return tokens.at(i + 1) == "." or (len(word) > 1 and tag == "NNP")
    if not tokens.opens_sentence(i) or tag.startswith("NNP"):
        return True
    if word not in _common_words():
        return True
    nominal = tokens.dep[i] in SUBJECTS or tokens.dep[i] == "poss" or tag.startswith("NN")
    return nominal and (word in inside or birth_names.popularity().get(word, 0) > 1000)


def _is_lead_in(tokens: Tokens, first: int, word: str, inside: set[str]) -> bool:
    """Whether a stretch starts with an ordinary word, as "Young Tom" or "Enter Tom" does."""
    if word in wordlists.section_of("words/titles") or tokens.at(first + 1) == "-":
        return False
    ordinary = word in _common_words() and birth_names.popularity().get(word, 0) < 1000
    return tokens.opens_sentence(first) and word not in inside and (ordinary or word in _ADJECTIVES)


def _is_role(tokens: Tokens, first: int, words: list[str]) -> bool:
    """Whether a stretch starts with a word about a name, as "Dutch CEO Ada Byrne" does."""
    if words[0] in wordlists.section_of("words/titles") or tokens.at(first + 1) == "-":
        return False
    popularity = birth_names.popularity()
    listed = words[0] in wordlists.section_of("words/people")
    listed |= words[0] in wordlists.sections("words/not_people")["never"]
    named_later = any(popularity.get(word, 0) > 1000 for word in words[1:])
    return listed and popularity.get(words[0], 0) < 5000 and named_later


def _extend(tokens: Tokens, first: int, possible: set[int]) -> tuple[int, list[str]]:
    """Follow a name to its last token, through initials, particles and hyphens."""
    titles = wordlists.section_of("words/titles")
    last, words = first, [tokens.lower[first].rstrip(".")]
    while last + 1 < len(tokens) and tokens.paragraph[last + 1] == tokens.paragraph[first]:
        following, after = tokens.lower[last + 1], tokens.at(last + 2)
        joined = last + 2 < len(tokens) and tokens.end[last] + 1 == tokens.start[last + 2]
        abbreviated = (
            words[-1] in titles
            and len(words[-1]) < 5
            and words[-1]
            not in _KIN | {"king", "lord", "lady", "sir", "miss", "duke", "aunt", "chef"}
        )
        if (
            following == "-"
            and joined
            and (last + 2 in possible or (after.isalpha() and after not in _common_words()))
        ):
            last, words[-1] = last + 2, f"{words[-1]}-{after}"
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


def _starts_anew(tokens: Tokens, last: int, words: list[str]) -> bool:
    titles = wordlists.section_of("words/titles")
    if words[-1] in titles or _INITIAL.fullmatch(tokens.word[last]):
        return False
    next_title = tokens.lower[last + 1].rstrip(".") in ("mr", "mrs", "ms", "miss", "dr")
    calendar = (
        words[-1].endswith("day") and words[-1] in wordlists.sections("words/not_people")["never"]
    )
    return next_title or calendar or tokens.word[last].endswith(".")


def describe(tokens: Tokens, candidates: dict[tuple[str, ...], list[Name]]) -> NDArray[np.float32]:
    """A row of features for each distinct name: its words, and how the text uses it."""
    kinds, common = wordlists.sections("words/not_people"), _common_words()
    popularity, people = birth_names.popularity(), wordlists.section_of("words/people")
    written = Counter(tokens.word)
    shared = Counter(word for words in candidates for word in set(words))
    rows = []
    for words, uses in candidates.items():
        usage = np.array([_usage(tokens, use) for use in uses], dtype=np.float32)
        first, last = words[0], words[-1]
        form = [
            math.log(len(uses)) / 2,
            len(words) == 1,
            len(words) > 2,
            math.log1p(popularity.get(first.partition("-")[0], 0)) / 8,
            math.log1p(popularity.get(last, 0)) / 8,
            first in common,
            last in common,
            all(word in common for word in words),
            all(written[word] > 0 for word in words),
            any(word in kinds["place"] for word in words),
            any(word in kinds["never"] for word in words),
            last in kinds["thing"] and len(words) > 1,
            first in kinds["thing"],
            last in people,
            last in _KIN,
            any(shared[word] > 1 for word in words),
            last.endswith(("ville", "ton", "land", "shire", "burg", "field", "ford", "wood", "ia")),
            last.endswith(("ly", "ing", "ed", "ism", "ish", "ese", "ian"))
            and last not in popularity,
        ]
        rows.append(np.concatenate([form, usage.mean(axis=0), usage.max(axis=0)]))
    return np.array(rows, dtype=np.float32)


def _usage(tokens: Tokens, name: Name) -> list[bool]:
    people = wordlists.section_of("words/people")
    i, word = name.last, tokens.word[name.last]
    dep, head = tokens.dep[i], tokens.head[i]
    before, after = tokens.at(name.first - 1), tokens.at(i + 1)
    relatives = [*tokens.children(i, "appos"), *([head] if dep == "appos" else [])]
    relatives += tokens.children(head, "attr") if dep == "nsubj" else []
    described = name.first - 2 - (tokens.at(name.first - 2) == ",")
    naming = before in ("named", "called")
    return [
        bool(name.titles),
        tokens.opens_sentence(name.first),
        tokens.tag[i] == "NNP",
        tokens.tag[i] in ("NNPS", "NNS"),
        not tokens.tag[i].startswith("NN"),
        word.isupper() and len(word) > 1,
        not word.isupper() and not word.istitle(),
        dep in SUBJECTS,
        dep in SUBJECTS and tokens.lower[head] in _PERSON_VERBS,
        before in SPEECH_VERBS or after in SPEECH_VERBS,
        dep in ("dobj", "dative"),
        dep in ("compound", "amod", "nmod"),
        dep == "conj" or after == "and",
        after == "'s",
        before in ("the", "a", "an") or bool(tokens.children(i, "det")),
        before in ("in", "at", "into", "near", "across", "through", "throughout", "on"),
        before in ("to", "from"),
        before == "of",
        before in ("with", "for", "by"),
        before == "of"
        and tokens.at(name.first - 2) in wordlists.sections("words/not_people")["thing"],
        before == "named" or tokens.at(name.first - 2) == "name",
        naming and tokens.at(described) in people,
        naming and tokens.at(described) not in people and tokens.tag[described] == "NN",
        before in people or before in _ADJECTIVES,
        any(
            tokens.lower[r] in people and people[tokens.lower[r]] != "collective" for r in relatives
        ),
        any(tokens.lower[r] not in people and tokens.tag[r] == "NN" for r in relatives),
        "who" in (after, tokens.at(i + 2)),
        is_vocative(tokens, name.first, i),
        before in ('"', "“", "'", "‘") and not tokens.opens_sentence(max(name.first - 1, 0)),
        any(tokens.at(j) in ("he", "she", "his", "her", "him") for j in range(i + 1, i + 6)),
    ]
