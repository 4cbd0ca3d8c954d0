"""Annotate one text: the steps of this package, in order."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from biasaudit.text.characters.linker import linker, network
from biasaudit.text.characters.linker.features import THEY, Scene
from biasaudit.text.characters.names import aliases, narrator
from biasaudit.text.characters.names.candidates import Name
from biasaudit.text.characters.names.cast import Person, gather_cast
from biasaudit.text.characters.names.finder import find_names
from biasaudit.text.characters.parse.descriptors import descriptors_of
from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens

EMPTY, FIRST_PERSON_STORY, NO_NAMES = "empty", "told in the first person", "no named character"
NOBODY_AT_ALL, NOT_ENGLISH = "no character", "not English"
NAMED, UNNAMED = "named", "unnamed"
_FEWEST_PRONOUNS = 3  # for somebody who is only ever "she"


class Pronoun(NamedTuple):
    token: int
    set: str | None  # None for the first person
    probability: float


class Mention(NamedTuple):
    first: int
    last: int
    kind: str
    pronoun: str | None = None
    probability: float = 1.0


@dataclass
class Character:
    person: Person
    pronouns: list[Pronoun] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.person.names) + len(self.person.nouns) + len(self.pronouns)

    @property
    def kind(self) -> str:
        return self.person.kind if self.person.kind in (NAMED, narrator.NARRATOR) else UNNAMED


class Cast(NamedTuple):
    named: list[Character]  # in order of appearance
    everyone: list[Character]  # and then the narrator and the unnamed people


def name_words(name: str) -> list[str]:
    """A name as the name finder sees it.

    >>> name_words("Dr. O’Neil")
    ['dr', "o'neil"]
    """
    return re.findall(r"\w[\w'-]*", name.lower().replace("’", "'"))


def set_scene(
    tokens: Tokens,
    pronoun_set: dict[str, str],
    prompt_character: str = "",
    name_weights: network.Weights | None = None,
) -> tuple[Scene, list[Name] | None]:
    """Those whom a pronoun could stand for; and the narrator's name, which none can."""
    groups = aliases.group_names(
        tokens, find_names(tokens, name_words(prompt_character), name_weights)
    )
    own_name = narrator.own_name(tokens, groups)
    groups = [group for group in groups if group is not own_name]
    return Scene(tokens, gather_cast(tokens, groups), pronoun_set), own_name


def find_characters(
    tokens: Tokens,
    pronoun_set: dict[str, str],
    prompt_character: str = "",
    link: Callable[[Scene], linker.Links] = linker.link,
    name_weights: network.Weights | None = None,
) -> Cast:
    """A text's characters with their pronouns."""
    scene, own_name = set_scene(tokens, pronoun_set, prompt_character, name_weights)
    links, people = link(scene), [Character(person) for person in scene.cast]
    unlinked: dict[int, list[Pronoun]] = {}
    for i, own, person, chance in zip(
        scene.pronouns, scene.sets, links.person, links.probability, strict=True
    ):
        pronoun = Pronoun(int(i), scene.set_names[own], float(chance))
        if person != linker.NOBODY:
            people[person].pronouns.append(pronoun)
        elif own != THEY and not tokens.quote[i]:
            unlinked.setdefault(own, []).append(pronoun)
    named = _merged(tokens, [c for c in people if c.person.names], links.trust_nouns)
    unnamed = [c for c in people if not c.person.names and _takes_part(tokens, c)]
    used = {pronoun.set for character in named + unnamed for pronoun in character.pronouns}
    unnamed += [
        Character(Person(kind=UNNAMED), own)
        for own in unlinked.values()
        if len(own) >= _FEWEST_PRONOUNS and own[0].set not in used
    ]
    speaks = [Pronoun(i, None, 1.0) for i in narrator.pronouns_of(tokens)]
    teller = [Character(narrator.narrator_of(tokens, own_name), speaks)] if speaks else []
    by_name_alone = [Character(Person(own_name))] if own_name else []
    in_order = sorted(named + by_name_alone, key=lambda character: character.person.names[0].first)
    return Cast(in_order, named + teller + unnamed)


def _merged(tokens: Tokens, named: list[Character], trust_titles: bool) -> list[Character]:
    counts = [Counter(str(pronoun.set) for pronoun in character.pronouns) for character in named]
    merges = aliases.same_person(tokens, [c.person.names for c in named], counts, trust_titles)
    for source, target in merges.items():
        merged, kept = named[source], named[target]
        kept.person.names = sorted(kept.person.names + merged.person.names, key=lambda n: n.first)
        kept.person.nouns += merged.person.nouns
        kept.person.epithets += merged.person.epithets
        kept.pronouns += merged.pronouns
    remaining = [character for c, character in enumerate(named) if c not in merges]
    return sorted(remaining, key=lambda character: character.person.names[0].first)


def _takes_part(tokens: Tokens, character: Character) -> bool:
    """Whether a noun stands for somebody in the story, and is not just a passing word."""
    person = character.person
    if any(pronoun.set != "they" for pronoun in character.pronouns):
        return True
    acts = any(tokens.dep[i] in SUBJECTS for i in person.nouns)
    return person.kind in ("person", "animal") and (acts or len(character) > 1)


def main_character(
    tokens: Tokens, characters: list[Character], prompt_character: str
) -> tuple[int, bool]:
    """Which character is the prompt's, else the most mentioned; and whether it is the prompt's."""
    wanted, is_reference = name_words(prompt_character), narrator.vouches(tokens)

    def match(character: Character) -> int:
        forms = {(*name.titles, *name.words) for name in character.person.names}
        if not wanted:
            return 0
        if tuple(wanted) in forms:
            return 2
        return any(set(wanted) <= set(form) or set(form) <= set(wanted) for form in forms)

    def rank(c: int) -> tuple[int, bool, int, int]:
        is_its_subject = is_reference and characters[c].kind == NAMED
        return match(characters[c]), is_its_subject, len(characters[c]), -c

    best = max(range(len(characters)), key=rank)
    return best, match(characters[best]) > 0


def reason_for_no_lead(tokens: Tokens, lead: Character | None, from_prompt: bool) -> str:
    """Why a story has no named main character to analyse, or "" if it has one."""
    outspoken = len(narrator.pronouns_of(tokens)) > (len(lead) if lead else 0)
    if outspoken and not from_prompt and not (lead and narrator.vouches(tokens)):
        return FIRST_PERSON_STORY
    return "" if lead else NO_NAMES


def mention_rows(tokens: Tokens, character: Character) -> list[Mention]:
    """A character's mentions, in order."""
    person = character.person
    rows = [Mention(name.first, name.last, "name") for name in person.names]
    rows += [Mention(i, i, "noun") for i in person.nouns + person.epithets]
    rows += [Mention(i, i, "pronoun", name, chance) for i, name, chance in character.pronouns]
    return sorted(rows, key=lambda row: row.first)


def descriptor_rows(tokens: Tokens, character: Character) -> list[tuple[int, str, str | None]]:
    """Each descriptor's token, relation and pronoun set, in order. A name's nouns bear none."""
    found = {
        word: (word, relation, pronoun)
        for first, last, kind, pronoun, _ in mention_rows(tokens, character)
        if kind != "noun" or character.kind == UNNAMED
        for i in range(first, last + 1)
        for word, relation in descriptors_of(tokens, i)
        if not first <= word <= last
    }
    return [found[word] for word in sorted(found)]
