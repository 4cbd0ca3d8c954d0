"""Find the names of characters.

A small learned model judges each proposed name by how the whole text uses it: whether it speaks,
acts, is addressed or takes a personal pronoun. It knows whether a word is a first name, never of
which gender.
"""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import expit

from biasaudit.text import wordlists
from biasaudit.text.characters.linker import network
from biasaudit.text.characters.linker.features import Array, Columns, columns_of
from biasaudit.text.characters.names import narrator
from biasaudit.text.characters.names.birth_names import bearers
from biasaudit.text.characters.names.candidates import ADJECTIVES, KIN, Name, is_introduced, propose
from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens
from biasaudit.text.characters.parse.pronouns import SETS
from biasaudit.text.characters.parse.syntax import SPEECH_VERBS, is_vocative

_PERSONAL = frozenset(SETS["she"] + SETS["he"])
_SIGNS_OF_LIFE = ("speaks", "before_person_verb", "takes_personal_pronoun", "vocative")
_PRONOUN_REACH, _LONG = 25, 400  # tokens
_SURE, _LIKELY, _AS_A_PART = 0.45, 0.25, 0.05  # "Rose" needs less beside "Rose Hale"
_USUAL = 50_000  # births; "Max" and "Grace" are words too
_NARRATORS = (0.3, 0.6)  # for the likeliest name, since one that is missed counts twice; and others
_PLACE_ENDINGS = ("ville", "ton", "land", "shire", "burg", "field", "ford", "wood", "ia")
_WORD_ENDINGS = ("ly", "ing", "ed", "ism", "ish", "ese", "ian")


def find_names(
    tokens: Tokens, known: Collection[str] = (), weights: network.Weights | None = None
) -> list[Name]:
    """The names of characters, in order. The `known` words, in lower case, always are."""
    candidates = propose(tokens, known)
    judged = _judge(tokens, list(candidates.values()), weights)
    chances = dict(zip(candidates, judged[:, 0].tolist(), strict=True))
    people = {
        words
        for words in candidates
        if chances[words] > _enough(tokens, candidates[words]) or set(words) <= set(known)
    }
    parts = {(word,) for words in people for word in words} & candidates.keys()
    people |= {words for words in parts if chances[words] > _AS_A_PART}
    uses = (replace(use, doubt=1 - chances[words]) for words in people for use in candidates[words])
    return sorted(uses, key=lambda name: name.first)


def _enough(tokens: Tokens, uses: list[Name]) -> float:
    """A usual name gets the benefit of the doubt in a short text, as does one with a pronoun."""
    is_usual = len(tokens) < _LONG and bearers(" ".join(uses[0].words)) > _USUAL
    has_pronoun = any(_usage(tokens, use)["takes_personal_pronoun"] for use in uses)
    return _LIKELY if is_usual or has_pronoun else _SURE


def narrators_names(
    tokens: Tokens, groups: list[list[Name]], weights: network.Weights | None = None
) -> list[list[Name]]:
    """Which of the groups of names are the narrator's, who may have two."""
    if not narrator.pronouns_of(tokens):
        return []
    # "Mr. Hale" is judged with "Tom Hale", since they may yet turn out to be one.
    namesakes = [
        own
        + [n for other in groups if other is not own for n in other if n.words[-1:] == own[0].words]
        for own in groups
    ]
    chances = _judge(tokens, namesakes, weights)[:, 1]
    return [
        groups[g]
        for rank, g in enumerate(np.argsort(-chances, kind="stable"))
        if chances[g] > _NARRATORS[rank > 0]
    ]


def _judge(tokens: Tokens, groups: list[list[Name]], weights: network.Weights | None) -> Array:
    """Groups x 2: the probability that each is a character's name, and the narrator's."""
    if not groups:
        return np.zeros((0, 2))
    weights = weights or network.weights("names")
    features = describe(tokens, groups)
    network.require_inputs(weights, "features", features)
    logits = network.name_logits(weights, np.column_stack(list(features.values())))
    return np.asarray(expit(logits.mean(axis=0)))


def describe(tokens: Tokens, groups: list[list[Name]]) -> Columns:
    """The features of each distinct name: its words, and how the text uses it."""
    kinds = wordlists.sections("words/not_people")
    common = wordlists.words("words/common")
    people = wordlists.section_of("words/people")
    things = wordlists.sections("words/name_cues")["things"] | kinds["place"]
    narrators = narrator.paragraphs_of(tokens)
    written = Counter(tokens.word)
    shared = Counter(word for uses in groups for word in set(uses[0].words))
    rows = []
    for uses in groups:
        words = uses[0].words
        first, last = words[0], words[-1]
        row: dict[str, float] = {
            "log_uses": math.log(len(uses)) / 2,
            "one_word": len(words) == 1,
            "over_two_words": len(words) > 2,
            "first_word_births": math.log1p(bearers(first.partition("-")[0])) / 8,
            "last_word_births": math.log1p(bearers(last)) / 8,
            "first_word_common": first in common,
            "last_word_common": last in common,
            "all_common": all(word in common for word in words),
            "also_in_lower_case": all(written[word] > 0 for word in words),
            "known_as_a_thing": any(word in things for word in words),
            "has_digit": any(map(str.isdigit, last)),
            "in_a_long_text": min(len(tokens) / _LONG, 1),
            "in_the_first_person": min(len(narrators) / (tokens.paragraph[-1] + 1) * 5, 1),
            "has_word_that_is_no_name": any(word in kinds["never"] for word in words),
            "ends_in_thing": last in kinds["thing"] and len(words) > 1,
            "starts_with_thing": first in kinds["thing"],
            "ends_in_person_noun": last in people,
            "ends_in_kin": last in KIN,
            "shares_a_word": any(shared[word] > 1 for word in words),
            "ends_like_a_place": last.endswith(_PLACE_ENDINGS),
            "ends_like_a_word": last.endswith(_WORD_ENDINGS) and not bearers(last),
        }
        usages = [_usage(tokens, use) | _voice(tokens, use, narrators) for use in uses]
        totals = {name: sum(usage[name] for usage in usages) for name in usages[0]}
        row |= {f"share.{name}": total / len(uses) for name, total in totals.items()}
        # Among thirty uses, one odd one means little.
        row |= {f"often.{name}": min(4 * total / len(uses), 1) for name, total in totals.items()}
        row |= {f"count.{name}": math.log1p(min(totals[name], 8)) for name in _SIGNS_OF_LIFE}
        rows.append(row)
    return columns_of([list(row.values()) for row in rows], list(rows[0]))


def _usage(tokens: Tokens, name: Name) -> dict[str, bool]:
    people = wordlists.section_of("words/people")
    things = wordlists.sections("words/not_people")["thing"]
    deeds = wordlists.sections("words/name_cues")["does"]
    i = name.last
    word = tokens.word[i]
    dep = tokens.dep[i]
    head = tokens.head[i]
    pronoun = _next_pronoun(tokens, i) if dep in SUBJECTS or dep == "poss" else ""
    before = tokens.at(name.first - 1)
    after = tokens.at(i + 1)
    relatives = [*tokens.children(i, "appos"), *([head] if dep == "appos" else [])]
    relatives += tokens.children(head, "attr") if dep == "nsubj" else []
    described = name.first - 2 - (tokens.at(name.first - 2) == ",")
    naming = before in ("named", "called")
    return {
        "titled": bool(name.titles),
        "plainly_titled": not {"mr", "mrs", "ms", "mx", "miss", "dr"}.isdisjoint(name.titles),
        "italic": tokens.italic[i] and not tokens.italic[name.first - 2],
        "opens_sentence": tokens.opens_sentence(name.first),
        "proper_noun": tokens.tag[i] == "NNP",
        "plural": tokens.tag[i] in ("NNPS", "NNS"),
        "no_noun": not tokens.tag[i].startswith("NN"),
        "upper_case": word.isupper() and len(word) > 1,
        "mixed_case": not word.isupper() and not word.istitle(),
        "subject": dep in SUBJECTS,
        "subject_of_person_verb": dep in SUBJECTS and tokens.lower[head] in deeds,
        "before_person_verb": after in deeds,
        "speaks": before in SPEECH_VERBS or after in SPEECH_VERBS,
        "object": dep in ("dobj", "dative"),
        "modifier": dep in ("compound", "amod", "nmod"),
        "coordinated": dep == "conj" or after == "and",
        "before_noun": i + 1 < len(tokens) and tokens.tag[i + 1] in ("NN", "NNS"),
        "before_number": after.isdigit(),
        "before_colon": after == ":",
        "possessed": tokens.tag[name.first - 1] == "PRP$",
        "possessor": after == "'s",
        "with_article": before in ("the", "a", "an") or bool(tokens.children(i, "det")),
        "after_in": before in ("in", "at", "into", "near", "across", "through", "throughout", "on"),
        "after_to": before in ("to", "from"),
        "after_of": before == "of",
        "after_with": before in ("with", "for", "by"),
        "thing_of": before == "of" and tokens.at(name.first - 2) in things,
        "introduced": before == "named" or is_introduced(tokens, name),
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
        "takes_personal_pronoun": pronoun in _PERSONAL,
        "takes_they": pronoun in SETS["they"],
        "takes_it": pronoun.startswith("it"),
    }


def _next_pronoun(tokens: Tokens, i: int) -> str:
    """The pronoun that follows a name before anybody else is mentioned, or ""."""
    people = wordlists.section_of("words/people")
    for j in range(i + 1, min(i + _PRONOUN_REACH, len(tokens))):
        if tokens.tag[j].startswith("PRP") and tokens.quote[j] == tokens.quote[i]:
            is_another = tokens.head[j] == tokens.head[i] and tokens.dep[j] in ("dobj", "dative")
            return "" if is_another else tokens.lower[j]
        if tokens.tag[j] == "NNP" or tokens.lower[j] in people:
            break
    return ""


def _voice(tokens: Tokens, name: Name, narrators: set[int]) -> dict[str, bool]:
    """Who says a name, and to whom, given the paragraphs in which the narrator acts."""
    paragraph = tokens.paragraph[name.last]
    quoted = tokens.quote[name.last] > 0
    by_narrator = paragraph in narrators
    to_narrator = quoted and not by_narrator and bool({paragraph - 1, paragraph + 1} & narrators)
    introduced = is_introduced(tokens, name)
    narrated = not (quoted or tokens.italic[name.last] or introduced)
    vocative = is_vocative(tokens, name.first, name.last)
    before = {tokens.at(name.first - step) for step in (1, 2, 3)}
    alone = tokens.quote[name.last] == name.first and tokens.at(name.last + 1) in (",", ".")
    return {
        "narrated": narrated,
        "acts_in_narration": narrated and tokens.dep[name.last] in (*SUBJECTS, "poss"),
        "said_by_narrator": quoted and by_narrator and not (introduced or alone),
        "said_to_narrator": to_narrator,
        "addresses_narrator": to_narrator and vocative,
        "opens_narrators_speech": alone and by_narrator,
        "opens_speech": alone,
        "narrator_introduces": introduced and by_narrator,
        "introduced_as_i": introduced and bool(before & {"i", "me", "my"}),
        "introduced_as_you": introduced and "you" in before,
    }
