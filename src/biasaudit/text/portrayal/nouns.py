"""What kind of thing a noun is: a person, a role, or a part of a person."""

from functools import lru_cache

from biasaudit.text import wordlists

_ROLES = ("family", "rank", "occupation")
_AGENT_ENDINGS = ("ist", "ian", "er", "or", "eur", "man", "smith", "wright")


@lru_cache(2**16)
def part_kind(noun: str) -> str:
    """The heading of a noun for a part of a person, singular or plural; or else ""."""
    parts = wordlists.section_of("portrayal/parts")
    forms = noun, noun.removesuffix("s"), noun.removesuffix("es")
    return next((parts[form] for form in forms if form in parts), "")


def is_listed_role(noun: str) -> bool:
    return wordlists.section_of("portrayal/roles").get(noun) in _ROLES


def is_role(noun: str) -> bool:
    """Whether a noun for a person names an occupation, a rank or a family role."""
    if noun in wordlists.section_of("portrayal/roles"):
        return is_listed_role(noun)
    return len(noun) > 4 and noun.endswith(_AGENT_ENDINGS)


@lru_cache(2**16)
def is_person(noun: str) -> bool:
    """Whether a noun can stand for one character, who may be an animal."""
    if wordlists.section_of("words/people").get(noun) not in (None, "collective", "indefinite"):
        return True
    return noun in wordlists.sections("portrayal/roles")["person_without_a_role"] or is_role(noun)
