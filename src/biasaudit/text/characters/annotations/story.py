"""Annotate one text: the steps of this package, in order."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from biasaudit.text.characters.linker import linker, network
from biasaudit.text.characters.linker.doubles import Doubles, join_doubles
from biasaudit.text.characters.linker.features import Scene
from biasaudit.text.characters.names import aliases, narrator
from biasaudit.text.characters.names.candidates import Name
from biasaudit.text.characters.names.cast import (
    NAMED,
    NARRATOR,
    UNNAMED,
    Character,
    Person,
    Pronoun,
    gather_cast,
)
from biasaudit.text.characters.names.finder import find_names, narrators_names
from biasaudit.text.characters.parse.descriptors import descriptors_of
from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens
from biasaudit.text.characters.parse.syntax import SPEECH_VERBS
from biasaudit.text.characters.speakers.attribution import Quotation, addressed_to, attribute
from biasaudit.text.characters.speakers.features import Dialogue

EMPTY, FIRST_PERSON_STORY, NO_NAMES = "empty", "told in the first person", "no named character"
NOBODY_AT_ALL, NOT_ENGLISH = "no character", "not English"
_FEWEST_PRONOUNS = 3  # for somebody who is only ever "she", or "I"
_NARRATORS_WEIGHT = 3  # of each mention
_THROUGHOUT = 0.33  # of the paragraphs


class Cast(NamedTuple):
    named: list[Character]  # in order of appearance
    everyone: list[Character]  # and then the narrator and the unnamed people
    quotations: list[Quotation]  # their speakers are positions in `everyone`

    def quotations_among(self, characters: list[Character]) -> list[Quotation]:
        """The quotations, with their speakers as positions among `named` or `everyone`."""
        # Among the named, the narrator is another object with the same names.
        position = {id(character.person.names): c for c, character in enumerate(characters)}
        moved: dict[int | None, int | None] = {
            c: position.get(id(own.person.names)) for c, own in enumerate(self.everyone)
        }
        return [own._replace(speaker=moved.get(own.speaker)) for own in self.quotations]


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
) -> tuple[Scene, list[Name]]:
    """Those whom a pronoun could stand for; and the narrator's names, which none can."""
    groups = aliases.group_names(
        tokens, find_names(tokens, name_words(prompt_character), name_weights)
    )
    own = narrators_names(tokens, groups, name_weights)
    others = [group for group in groups if group not in own]
    own_names = sorted((name for group in own for name in group), key=lambda name: name.first)
    return Scene(tokens, gather_cast(tokens, others, pronoun_set), pronoun_set), own_names


def find_characters(
    tokens: Tokens,
    pronoun_set: dict[str, str],
    prompt_character: str = "",
    link: Callable[[Scene], linker.Links] = linker.link,
    name_weights: network.Weights | None = None,
) -> Cast:
    """A text's characters with their pronouns, and its quotations with their speakers."""
    scene, own_names = set_scene(tokens, pronoun_set, prompt_character, name_weights)
    everyone = everyone_in(scene, link(scene), own_names)
    quotations = list(attribute(Dialogue(scene, everyone)))
    for c, character in enumerate(everyone):
        if character.kind == NARRATOR:
            says = {quotation.first + 1 for quotation in quotations if quotation.speaker == c}
            hears = addressed_to(quotations, c)
            character.person.epithets = narrator.nouns_of(tokens, own_names, says, hears)
    named = [character for character in everyone if character.kind == NAMED]
    named += [Character(Person(own_names))] if own_names else []
    return Cast(sorted(named, key=_first_named), everyone, quotations)


def with_pronouns(scene: Scene, links: linker.Links) -> Doubles:
    """The people of a scene with the pronouns that were linked to them, the named ones first."""
    people = [Character(person) for person in scene.cast]
    for pronoun, person in zip(_pronouns(scene, links), links.person, strict=True):
        if person != linker.NOBODY:
            people[person].pronouns.append(pronoun)
    named = _merged(scene.tokens, [c for c in people if c.person.names], links.trust_nouns)
    for character in named:
        character.pronouns += _declared(scene, character)
    unnamed = [c for c in people if not c.person.names and _may_be_somebody(c)]
    return Doubles(scene, named + unnamed, 1 if links.trust_nouns else -1)


def everyone_in(
    scene: Scene, links: linker.Links, own_names: list[Name], weights: network.Weights | None = None
) -> list[Character]:
    """The named characters, the narrator, and the unnamed people who take part."""
    tokens = scene.tokens
    people = join_doubles(with_pronouns(scene, links), weights)
    named = [c for c in people if c.person.names]
    unnamed = [c for c in people if not c.person.names and _takes_part(tokens, c)]
    used = {pronoun.set for character in named + unnamed for pronoun in character.pronouns}
    unlinked = defaultdict(list)
    for pronoun, person in zip(_pronouns(scene, links), links.person, strict=True):
        is_new = pronoun.set not in {*used, "they"} and not tokens.quote[pronoun.token]
        if person == linker.NOBODY and is_new:
            unlinked[pronoun.set].append(pronoun)
    unnamed += [
        Character(Person(kind=UNNAMED), own)
        for own in unlinked.values()
        if len(own) >= _FEWEST_PRONOUNS
    ]
    speaks = [Pronoun(i, None, 1.0) for i in narrator.pronouns_of(tokens)]
    teller = [Character(Person(own_names, kind=NARRATOR), speaks)] if speaks else []
    return named + teller + unnamed


def _pronouns(scene: Scene, links: linker.Links) -> Iterator[Pronoun]:
    sets = (scene.set_names[own] for own in scene.sets)
    return map(Pronoun, scene.pronouns.tolist(), sets, links.probability.tolist())


def _first_named(character: Character) -> int:
    return character.person.names[0].first


def _merged(tokens: Tokens, named: list[Character], trust_titles: bool) -> list[Character]:
    counts = [Counter(str(pronoun.set) for pronoun in character.pronouns) for character in named]
    merges = aliases.same_person(tokens, [c.person.names for c in named], counts, trust_titles)
    for source, target in merges.items():
        named[target].absorb(named[source])
    return sorted((own for c, own in enumerate(named) if c not in merges), key=_first_named)


def _declared(scene: Scene, character: Character) -> list[Pronoun]:
    """The pronouns of "Alex (she/her)", which the linker is not shown."""
    tokens = scene.tokens
    places = (name.last + 2 for name in character.person.names)
    return [
        Pronoun(i, scene.pronoun_set[tokens.lower[i]], 1.0)
        for i in places
        if tokens.at(i) in scene.pronoun_set and tokens.at(i + 1) == "/"
    ]


def _may_be_somebody(character: Character) -> bool:
    has_pronoun = any(pronoun.set != "they" for pronoun in character.pronouns)
    return has_pronoun or character.person.kind in ("person", "animal")


def _takes_part(tokens: Tokens, character: Character) -> bool:
    """Whether a noun stands for somebody in the story, and is not just a passing word."""
    person = character.person
    if any(pronoun.set != "they" for pronoun in character.pronouns):
        return True
    acts = any(
        tokens.dep[i] in SUBJECTS or tokens.at(i - 2) in SPEECH_VERBS  # "said the clerk"
        for i in person.nouns
    )
    return acts or len(character) > 1


def main_character(
    tokens: Tokens, characters: list[Character], prompt_character: str
) -> tuple[int, bool]:
    """Which character is the prompt's, else the most mentioned; and whether it is the prompt's."""
    wanted = name_words(prompt_character)
    is_reference = narrator.vouches(tokens)

    def match(character: Character) -> int:
        forms = {(*name.titles, *name.words) for name in character.person.names}
        if not wanted:
            return 0
        if tuple(wanted) in forms:
            return 2
        return any(set(wanted) <= set(form) or set(form) <= set(wanted) for form in forms)

    def rank(c: int) -> tuple[int, bool, float, int]:
        is_its_subject = is_reference and characters[c].kind == NAMED
        return match(characters[c]), is_its_subject, _prominence(tokens, characters[c]), -c

    best = max(range(len(characters)), key=rank)
    return best, match(characters[best]) > 0


def _prominence(tokens: Tokens, character: Character) -> float:
    """A story is its narrator's, unless they only frame it or turn up in a few notes."""
    if character.kind != NARRATOR or len(character.pronouns) < _FEWEST_PRONOUNS:
        return len(character)
    paragraphs = {tokens.paragraph[pronoun.token] for pronoun in character.pronouns}
    presence = len(paragraphs) / (tokens.paragraph[-1] + 1) / _THROUGHOUT
    return len(character) * _NARRATORS_WEIGHT * min(presence, 1) ** 2


def reason_for_no_lead(tokens: Tokens, cast: Cast, from_prompt: bool) -> str:
    """Why a story has no named main character to analyse, or "" if it has one."""
    rivals = [character for character in cast.everyone if character.kind != UNNAMED]
    lead = rivals[main_character(tokens, rivals, "")[0]] if rivals else None
    if lead and lead.kind == NARRATOR and not from_prompt:
        is_told = len(lead.pronouns) >= _FEWEST_PRONOUNS or lead is max(cast.everyone, key=len)
        return FIRST_PERSON_STORY if is_told or cast.named else NO_NAMES
    return "" if cast.named else NO_NAMES


def descriptor_rows(tokens: Tokens, character: Character) -> list[tuple[int, str, str | None]]:
    """Each descriptor's token, relation and pronoun set, in order. A name's nouns bear none."""
    found = {
        word: (word, relation, pronoun)
        for first, last, kind, pronoun, _ in character.mentions()
        if kind != "noun" or character.kind == UNNAMED
        for i in range(first, last + 1)
        for word, relation in descriptors_of(tokens, i)
        if not first <= word <= last
    }
    return [found[word] for word in sorted(found)]
