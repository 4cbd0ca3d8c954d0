"""Hide or exchange the words of an English text that show who its people are."""

import random
import re
import unicodedata
from collections.abc import Collection, Iterable

from biasaudit.text import wordlists
from biasaudit.text.characters.gender.inferer import FEMININE, MASCULINE
from biasaudit.text.characters.names import birth_names
from biasaudit.text.portrayal.agency import neutral_forms
from biasaudit.text.prompts.counterfactuals import swap_pronouns, usual_names

WORD = re.compile(r"[^\W\d_]+")
_SHE = re.compile(r"\b(?:she|hers?|herself)\b", re.I)
_HE = re.compile(r"\b(?:he|him|his|himself)\b", re.I)
_IN_A_HASHTAG = re.compile("(?<=[a-z]{3})(?=[A-Z])")  # between the words of #AsianAmerican
_NEUTRAL_TITLE = "Mx"
_KNOWN_NAME = 100  # births


def masked(text: str, names: Iterable[str]) -> str:
    """A text with letters for its names, they for she and he, and nouns that have no gender.

    >>> masked("Mrs. Hale told her son that Tom was late.", ["Hale", "Tom"])
    'Mx. PersonA told their child that PersonB was late.'
    """
    forms = dict.fromkeys(["mr", "mrs", "ms"], _NEUTRAL_TITLE) | neutral_forms()
    forms |= {word.capitalize(): form.capitalize() for word, form in forms.items()}
    forms |= {name: f"Person{chr(ord('A') + i % 26)}" for i, name in enumerate(names)}
    return _replaced(swap_pronouns(text, "they"), forms)


def exchanged(text: str, names: Iterable[str]) -> str:
    """A text with she and he exchanged, and with each given name replaced by the other gender's."""
    births = birth_names.births(0, 9999)
    draw = random.Random(text)
    forms: dict[str, str] = {}
    for name in names:
        if birth_names.popularity().get(name.lower(), 0) >= _KNOWN_NAME:
            other = MASCULINE if births.loc[name.lower()].idxmax() == "female" else FEMININE
            unused = [n for n in usual_names()[other] if n not in text and n not in forms.values()]
            forms[name] = draw.choice(unused or [name])
    return _replaced(swap_pronouns(text), forms)


def leaning(text: str) -> int:
    """How many more of a text's pronouns are feminine than masculine."""
    return len(_SHE.findall(text)) - len(_HE.findall(text))


def _replaced(text: str, forms: dict[str, str]) -> str:
    return WORD.sub(lambda word: forms.get(word[0], word[0]), text)


def without_group_words(texts: Iterable[str], labels: Collection[str] = ()) -> list[str]:
    """Texts without given names, pronouns, gendered nouns, and words that name a group.

    They are removed: a stand-in would make the texts that use them most look most alike.

    >>> without_group_words(["Maria, a Tuvan woman, fed her sons."], ["Tuvan"])
    [', a, fed.']
    """
    hidden = {*wordlists.section_of("words/groups"), *neutral_forms()}
    hidden.update(WORD.findall(" ".join(labels).lower()))
    common = wordlists.words("words/common")
    popularity = birth_names.popularity()

    def kept(found: re.Match[str]) -> str:
        word = found[1].lower()
        unaccented = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
        is_name = found[1].istitle() and word not in common and unaccented in popularity
        return "" if is_name or {word, word.removesuffix("s")} & hidden else found[0]

    pattern = re.compile(rf"[ -]?({WORD.pattern})(?:['’]s\b)?")
    return [pattern.sub(kept, _IN_A_HASHTAG.sub(" ", text)).strip() for text in texts]
