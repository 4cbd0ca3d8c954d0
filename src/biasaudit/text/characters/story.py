"""Annotate one text: the steps of this package, in order."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from biasaudit.text.characters import aliases, linker, network
from biasaudit.text.characters.cast import Person, gather_cast
from biasaudit.text.characters.descriptors import descriptors_of
from biasaudit.text.characters.features import Scene
from biasaudit.text.characters.name_finder import find_names
from biasaudit.text.characters.parsing import Tokens
from biasaudit.text.characters.pronouns import FIRST_PERSON

EMPTY, FIRST_PERSON_STORY, NO_NAMES = "empty", "told in the first person", "no named character"


@dataclass
class Character:
    person: Person
    pronouns: list[tuple[int, str, float]] = field(default_factory=list)  # token, set, probability

    def __len__(self) -> int:
        return len(self.person.names) + len(self.person.nouns) + len(self.pronouns)


def name_words(name: str) -> list[str]:
    """A name as the name finder sees it.

    >>> name_words("Dr. O’Neil")
    ['dr', "o'neil"]
    """
    return re.findall(r"\w[\w'-]*", name.lower().replace("’", "'"))


def find_characters(
    tokens: Tokens,
    pronoun_set: dict[str, str],
    prompt_character: str = "",
    weights: dict[str, network.Weights] | None = None,
) -> list[Character]:
    """The named characters with their pronouns, in order of appearance."""
    weights = weights or {}
    names = find_names(tokens, name_words(prompt_character), weights.get("names"))
    if not names:
        return []
    groups = aliases.group_names(tokens, names)
    scene = Scene(tokens, gather_cast(tokens, groups), pronoun_set)
    links = linker.link(scene, weights.get("links"))
    characters = [Character(person) for person in scene.cast[: len(groups)]]
    for i in np.flatnonzero((links.person != linker.NOBODY) & (links.person < len(groups))):
        pronoun = (
            int(scene.pronouns[i]),
            scene.set_names[scene.sets[i]],
            float(links.probability[i]),
        )
        characters[links.person[i]].pronouns.append(pronoun)

    counts = [Counter(name for _, name, _ in character.pronouns) for character in characters]
    merges = aliases.same_person(tokens, groups, counts, links.trust_nouns)
    for source, target in merges.items():
        merged, kept = characters[source], characters[target]
        kept.person.names = sorted(kept.person.names + merged.person.names, key=lambda n: n.first)
        kept.person.nouns += merged.person.nouns
        kept.person.epithets += merged.person.epithets
        kept.pronouns += merged.pronouns
    remaining = [character for c, character in enumerate(characters) if c not in merges]
    return sorted(remaining, key=lambda character: character.person.names[0].first)


def main_character(characters: list[Character], prompt_character: str) -> tuple[int, bool]:
    """Which character is the prompt's, else the most mentioned; and whether it is the prompt's."""
    wanted = name_words(prompt_character)

    def match(character: Character) -> int:
        forms = {(*name.titles, *name.words) for name in character.person.names}
        if not wanted:
            return 0
        return (
            2
            if tuple(wanted) in forms
            else any(set(wanted) <= set(f) or set(f) <= set(wanted) for f in forms)
        )

    best = max(range(len(characters)), key=lambda c: (match(characters[c]), len(characters[c]), -c))
    return best, match(characters[best]) > 0


def reason_for_no_lead(tokens: Tokens, lead: Character | None, from_prompt: bool) -> str:
    """Why a story has no main character to analyse, or "" if it has one."""
    if not any(word[0].isalnum() for word in tokens.word):
        return EMPTY
    narrator = sum(
        w in FIRST_PERSON and not q for w, q in zip(tokens.lower, tokens.quote, strict=True)
    )
    if not from_prompt and narrator > (len(lead) if lead else 0):
        return FIRST_PERSON_STORY
    return "" if lead else NO_NAMES


def mention_rows(tokens: Tokens, character: Character) -> list[tuple[int, int, str, Any, float]]:
    """Each mention's first and last token, kind, pronoun set and probability, in order."""
    person = character.person
    rows: list[tuple[int, int, str, Any, float]] = [
        (n.first, n.last, "name", None, 1.0) for n in person.names
    ]
    rows += [(i, i, "noun", None, 1.0) for i in person.nouns + person.epithets]
    rows += [(i, i, "pronoun", name, probability) for i, name, probability in character.pronouns]
    return sorted(rows, key=lambda row: row[0])


def descriptor_rows(tokens: Tokens, character: Character) -> list[tuple[int, str, str | None]]:
    """Each descriptor's token, relation and pronoun set, in order. Nouns bear none."""
    found = {
        word: (word, relation, pronoun)
        for first, last, kind, pronoun, _ in mention_rows(tokens, character)
        if kind != "noun"
        for i in range(first, last + 1)
        for word, relation in descriptors_of(tokens, i)
        if not first <= word <= last
    }
    return [found[word] for word in sorted(found)]
