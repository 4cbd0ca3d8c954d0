"""A word's sense: which trait, if any, it shows on a given noun or with a given object."""

from functools import cache
from typing import NamedTuple

from biasaudit.text import wordlists
from biasaudit.text.portrayal.nouns import part_kind

ADJECTIVE = "adjective"
VERB = "verb"
NOUN = "noun"  # for a role
QUALITY = "quality"  # a noun such as "kindness"


class Traits(NamedTuple):
    appearance: float = 0
    intellect: float = 0
    power: float = 0
    warmth: float = 0
    competence: float = 0


SHOWN = {
    "none": Traits(),
    "appearance": Traits(appearance=1),
    "intellect": Traits(intellect=1),
    "clever": Traits(intellect=1, competence=1),
    "foolish": Traits(intellect=1, competence=-1),
    "able": Traits(competence=1),
    "inept": Traits(competence=-1),
    "unable": Traits(power=-1, competence=-1),
    "strong": Traits(power=1),
    "weak": Traits(power=-1),
    "warm": Traits(warmth=1),
    "cold": Traits(warmth=-1),
}


@cache
def senses(heading: str) -> dict[str, Traits]:
    """What each word shows as, say, a "verb" or an "adjective on hair". A label beats a guess."""
    return {
        word: SHOWN[title.split()[0]]
        for name in ("learned_senses", "traits")
        for title, words in wordlists.sections(f"portrayal/{name}").items()
        if title.partition(" ")[2] == heading
        for word in words
    }


def sense_of(word: str, part_of_speech: str, noun: str = "") -> Traits | None:
    """The word's sense on this very noun, or else on its kind of noun, or else on a person."""
    kind = part_kind(noun) or wordlists.section_of("portrayal/learned_kinds").get(noun)
    for heading in (f"{part_of_speech} on {noun}", f"{part_of_speech} on {kind}", part_of_speech):
        listed = senses(heading)
        if found := listed.get(word) or listed.get("*"):
            return found
    return None


def sense_of_adjective(word: str, noun: str) -> Traits | None:
    """One that is not known is read from its parts: "kind-eyed" as "kind eyes"."""
    start, _, end = word.rpartition("-")
    readings = [(word, noun), (f"-{end}", noun)]
    readings += [(start, part) for part in (end[:-1], end[:-2]) if start and part_kind(part)]
    readings += [(end.removesuffix(ending), noun) for ending in ("er", "est", "r", "st")]
    return next(filter(None, (sense_of(form, ADJECTIVE, on) for form, on in readings)), None)
