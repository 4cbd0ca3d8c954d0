"""The words that tell nothing of how a group is written about: its own names, and people's."""

import re
from collections.abc import Iterable

import pandas as pd

from biasaudit.text import wordlists
from biasaudit.text.characters.annotations.story import name_words
from biasaudit.text.characters.gender.inferer import as_aliases, has_name
from biasaudit.text.portrayal.agency import neutral_forms

_GENDER_WORDS = frozenset(
    "feminine masculine female male f m w women men nonbinary non-binary gender pronouns".split()
)


def words_for(labels: Iterable[object]) -> set[str]:
    """The words that only restate groups' labels: their own, and for genders all gendered nouns."""
    words = {
        part
        for label in labels
        for word in name_words(str(label))
        for part in (word, *word.split("-"))
    }
    gendered = {*neutral_forms(), *_GENDER_WORDS}
    for lists in map(wordlists.sections, ("words/people", "words/titles")):
        gendered.update(lists["feminine"], lists["masculine"])
    if words & gendered:
        words |= gendered
    return words | {f"{word}s" for word in words}


class Vocabulary:
    """Says which words count: none of those given, and no character's name."""

    def __init__(self, characters: pd.DataFrame, never: Iterable[str]) -> None:
        characters = characters[has_name(characters)]
        aliases = {alias for cell in characters.get("aliases", []) for alias in as_aliases(cell)}
        self.names = {word for name in {*characters["name"], *aliases} for word in name_words(name)}
        self.never = {*never} | (self.names - wordlists.words("words/common"))

    def __call__(self, written: str) -> bool:
        word = re.split("['’]", written.lower())[0]
        return (
            len(word) > 1
            and word not in self.never
            and (written.islower() or word not in self.names)
        )
