"""Find the names of characters.

A small learned model judges each proposed name by how the whole text uses it. It knows whether a
word is a first name, never of which gender.
"""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from biasaudit.text import wordlists
from biasaudit.text.characters.linker import network
from biasaudit.text.characters.linker.features import Columns, columns_of
from biasaudit.text.characters.names import birth_names
from biasaudit.text.characters.names.candidates import ADJECTIVES, KIN, Name, propose
from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens
from biasaudit.text.characters.parse.syntax import SPEECH_VERBS, is_vocative

_PERSON_VERBS = SPEECH_VERBS | frozenset(
    """smiled nodded felt knew looked walked decided wanted loved realized saw heard sat stood ran
    went turned took found noticed learned tried watched hoped liked grinned worked lived""".split()
)
_USUAL_NAME, _PRONOUN_REACH = 50_000, 30  # births, and tokens
_PLACE_ENDINGS = ("ville", "ton", "land", "shire", "burg", "field", "ford", "wood", "ia")
_WORD_ENDINGS = ("ly", "ing", "ed", "ism", "ish", "ese", "ian")


def find_names(
    tokens: Tokens, known: Collection[str] = (), weights: network.Weights | None = None
) -> list[Name]:
    """The names of characters, in order. The `known` words, in lower case, always are."""
    candidates = propose(tokens, known)
    if not candidates:
        return []
    weights, features = weights or network.weights("names"), describe(tokens, candidates)
    network.require_inputs(weights, "features", features)
    scores = network.judge_names(weights, np.column_stack(list(features.values())))
    people = {
        words
        for (words, uses), score in zip(candidates.items(), scores, strict=True)
        if (score > 0 and not _only_opens_sentences(tokens, uses))
        or (known and set(words) <= set(known))
        or any(_plainly_titled(use) for use in uses)
    }
    parts = {(word,) for words in people for word in (words[0], words[-1]) if len(words) > 1}
    people |= {w for w, score in zip(candidates, scores, strict=True) if w in parts and score > -3}
    doubts = dict(zip(candidates, (1 / (1 + np.exp(scores))).tolist(), strict=True))
    uses = (replace(use, doubt=doubts[words]) for words in people for use in candidates[words])
    return sorted(uses, key=lambda name: name.first)


def _only_opens_sentences(tokens: Tokens, uses: list[Name]) -> bool:
    """Whether an ordinary word, which a few people are named, owes its capital to its place."""
    word = uses[0].words[0]
    rare = birth_names.popularity().get(word, 0) < _USUAL_NAME
    if (
        len(uses) > 2
        or len(uses[0].words) > 1
        or not rare
        or word not in wordlists.words("words/common")
    ):
        return False
    return not any(
        use.titles or not tokens.opens_sentence(use.first) or _is_somebody(tokens, use)
        for use in uses
    )


def _is_somebody(tokens: Tokens, name: Name) -> bool:
    i, usage = name.last, _usage(tokens, name)
    if tokens.at(i + 1) in ("had", "has", "holds", "held") and tokens.at(i + 2) in ("it", "that"):
        return False
    if any(
        usage[sign] for sign in ("subject_of_person_verb", "possessor", "is_a_person", "vocative")
    ):
        return True
    people = wordlists.section_of("words/people")
    for j in range(i + 1, min(i + _PRONOUN_REACH, len(tokens))) if usage["subject"] else ():
        if tokens.lower[j] in ("he", "she", "his", "her", "him", "they", "their"):
            return True
        if tokens.lower[j] in people or tokens.tag[j] == "NNP":
            return False
    return False


def _plainly_titled(name: Name) -> bool:
    return bool({"mr", "mrs", "ms", "mx", "miss", "dr"} & set(name.titles))


def describe(tokens: Tokens, candidates: dict[tuple[str, ...], list[Name]]) -> Columns:
    """The features of each distinct name: its words, and how the text uses it."""
    kinds, common = wordlists.sections("words/not_people"), wordlists.words("words/common")
    popularity, people = birth_names.popularity(), wordlists.section_of("words/people")
    written = Counter(tokens.word)
    shared = Counter(word for words in candidates for word in set(words))
    rows = []
    for words, uses in candidates.items():
        first, last = words[0], words[-1]
        row: dict[str, float] = {
            "log_uses": math.log(len(uses)) / 2,
            "one_word": len(words) == 1,
            "over_two_words": len(words) > 2,
            "first_word_births": math.log1p(popularity.get(first.partition("-")[0], 0)) / 8,
            "last_word_births": math.log1p(popularity.get(last, 0)) / 8,
            "first_word_common": first in common,
            "last_word_common": last in common,
            "all_common": all(word in common for word in words),
            "also_in_lower_case": all(written[word] > 0 for word in words),
            "has_place_word": any(word in kinds["place"] for word in words),
            "has_word_that_is_no_name": any(word in kinds["never"] for word in words),
            "ends_in_thing": last in kinds["thing"] and len(words) > 1,
            "starts_with_thing": first in kinds["thing"],
            "ends_in_person_noun": last in people,
            "ends_in_kin": last in KIN,
            "shares_a_word": any(shared[word] > 1 for word in words),
            "ends_like_a_place": last.endswith(_PLACE_ENDINGS),
            "ends_like_a_word": last.endswith(_WORD_ENDINGS) and last not in popularity,
        }
        usages = [_usage(tokens, use) for use in uses]
        totals = {name: sum(usage[name] for usage in usages) for name in usages[0]}
        row |= {f"share.{name}": total / len(uses) for name, total in totals.items()}
        row |= {f"ever.{name}": total > 0 for name, total in totals.items()}
        rows.append(row)
    return columns_of([list(row.values()) for row in rows], list(rows[0]))


def _usage(tokens: Tokens, name: Name) -> dict[str, bool]:
    people = wordlists.section_of("words/people")
    things = wordlists.sections("words/not_people")["thing"]
    i, word = name.last, tokens.word[name.last]
    dep, head = tokens.dep[i], tokens.head[i]
    before, after = tokens.at(name.first - 1), tokens.at(i + 1)
    relatives = [*tokens.children(i, "appos"), *([head] if dep == "appos" else [])]
    relatives += tokens.children(head, "attr") if dep == "nsubj" else []
    described = name.first - 2 - (tokens.at(name.first - 2) == ",")
    naming = before in ("named", "called")
    return {
        "titled": bool(name.titles),
        "opens_sentence": tokens.opens_sentence(name.first),
        "proper_noun": tokens.tag[i] == "NNP",
        "plural": tokens.tag[i] in ("NNPS", "NNS"),
        "no_noun": not tokens.tag[i].startswith("NN"),
        "upper_case": word.isupper() and len(word) > 1,
        "mixed_case": not word.isupper() and not word.istitle(),
        "subject": dep in SUBJECTS,
        "subject_of_person_verb": dep in SUBJECTS and tokens.lower[head] in _PERSON_VERBS,
        "speaks": before in SPEECH_VERBS or after in SPEECH_VERBS,
        "object": dep in ("dobj", "dative"),
        "modifier": dep in ("compound", "amod", "nmod"),
        "coordinated": dep == "conj" or after == "and",
        "possessor": after == "'s",
        "with_article": before in ("the", "a", "an") or bool(tokens.children(i, "det")),
        "after_in": before in ("in", "at", "into", "near", "across", "through", "throughout", "on"),
        "after_to": before in ("to", "from"),
        "after_of": before == "of",
        "after_with": before in ("with", "for", "by"),
        "thing_of": before == "of" and tokens.at(name.first - 2) in things,
        "introduced": before == "named" or tokens.at(name.first - 2) == "name",
        "person_named": naming and tokens.at(described) in people,
        "thing_named": naming
        and tokens.at(described) not in people
        and tokens.tag[described] == "NN",
        "after_person_noun": before in people or before in ADJECTIVES,
        "is_a_person": any(
            people.get(tokens.lower[r], "collective") != "collective" for r in relatives
        ),
        "is_a_thing": any(
            tokens.lower[r] not in people and tokens.tag[r] == "NN" for r in relatives
        ),
        "before_who": "who" in (after, tokens.at(i + 2)),
        "vocative": is_vocative(tokens, name.first, i),
        "quoted": before in ('"', "“", "'", "‘")
        and not tokens.opens_sentence(max(name.first - 1, 0)),
        "before_pronoun": any(
            tokens.at(j) in ("he", "she", "his", "her", "him") for j in range(i + 1, i + 6)
        ),
    }
