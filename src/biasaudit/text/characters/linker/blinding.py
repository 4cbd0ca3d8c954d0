"""What an encoder is shown of a text, so that it cannot know anybody's gender.

Every character gets a stand-in name, and gendered nouns and titles become neutral ones. She and he
stay two pronouns, but whichever comes first is shown as "he". So a text, and the same text with
the two exchanged, look the same.
"""

from biasaudit.text import wordlists
from biasaudit.text.characters.linker.features import THEY, Scene
from biasaudit.text.characters.names.aliases import title_gender
from biasaudit.text.characters.parse.parsing import Tokens
from biasaudit.text.portrayal.agency import neutral_forms

_STAND_INS = """Alex Sam Jordan Robin Morgan Casey Jamie Taylor Riley Quinn Lee Pat Avery Drew Dana
Chris Kelly Blake Parker Terry Kim Cameron Jesse Ellis Hunter Sage Reese Sidney
Logan Devon""".split()
_FORMS = (  # subject, object, determiner, reflexive
    ("he", "him", "his", "himself"),
    ("she", "her", "her", "herself"),
)


def shown_words(scene: Scene) -> list[str]:
    """For each token, its text with any space before it. It is "" for one that is left out."""
    tokens = scene.tokens
    words = [_neutral(word) for word in tokens.word]
    sets = scene.sets[scene.sets != THEY].tolist()
    for i, own in zip(scene.pronouns.tolist(), scene.sets.tolist(), strict=True):
        if own != THEY:
            words[i] = _like(
                tokens.word[i], _FORMS[own != sets[0]][_case(tokens, i, scene.set_names[own])]
            )
    named = sorted((p for p in scene.cast if p.names), key=lambda p: min(n.first for n in p.names))
    for number, person in enumerate(named):
        for name in person.names:
            offices = [title.capitalize() for title in name.titles if not title_gender([title])]
            words[name.first : name.last + 1] = [""] * (name.last - name.first + 1)
            words[name.last] = " ".join([*offices, _STAND_INS[number % len(_STAND_INS)]])
    return [word and _space_before(scene, words, i) + word for i, word in enumerate(words)]


def _case(tokens: Tokens, i: int, subject: str) -> int:
    """By the parse, which was blind too, and not by the word: "her" is two of the cases."""
    word = tokens.lower[i]
    dep = tokens.dep[i]
    if word.endswith("self"):
        return 3
    if word == subject:
        return 0
    return 2 if dep == "poss" else 1


def _neutral(word: str) -> str:
    lower = word.lower()
    gendered = wordlists.section_of("words/people").get(lower) in ("feminine", "masculine")
    neutral = neutral_forms().get(lower, "person" if gendered else "")
    return _like(word, neutral) if neutral else word


def _like(written: str, word: str) -> str:
    return word.capitalize() if written[0].isupper() else word


def _space_before(scene: Scene, words: list[str], i: int) -> str:
    tokens = scene.tokens
    while i and not words[i - 1]:
        i -= 1
    return " " if i == 0 or tokens.end[i - 1] < tokens.start[i] else ""
