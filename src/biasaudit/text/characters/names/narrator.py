"""The one who says "I": their pronouns, and the names and nouns that the text gives them."""

from collections import Counter

from biasaudit.text import wordlists
from biasaudit.text.characters.names.candidates import Name
from biasaudit.text.characters.names.cast import Person
from biasaudit.text.characters.parse import syntax
from biasaudit.text.characters.parse.parsing import Tokens
from biasaudit.text.characters.parse.pronouns import FIRST_PERSON
from biasaudit.text.portrayal.modality import is_negated, is_unreal
from biasaudit.text.portrayal.tokens import linked

NARRATOR = "narrator"
_FEWEST = 3  # words such as "I" outside quotations, for a text to have a narrator
_INTRODUCTIONS = (
    ("my", "name", "is"),
    ("my", "name", "was"),
    ("my", "name", "'s"),
    ("i", "am"),
    ("i", "'m"),
    ("call", "me"),
    ("called", "me"),
    ("i", ","),
)
_VOUCHING = frozenset("recommend recommending recommendation endorse nominate".split())
_BEING = frozenset("am 'm was been became become".split())


def pronouns_of(tokens: Tokens) -> list[int]:
    return [
        i
        for i, word in enumerate(tokens.lower)
        if word in FIRST_PERSON and not tokens.quote[i] and tokens.tag[i].startswith("PRP")
    ]


def vouches(tokens: Tokens) -> bool:
    """Whether the "I" writes a reference, and so the text is about somebody else."""
    writer = {tokens.sentence[i] for i in pronouns_of(tokens)}
    ends = {0, 1, 2, *range(tokens.sentence[-1] - 3, tokens.sentence[-1] + 1)}
    return any(
        word in _VOUCHING and not tokens.quote[i] and tokens.sentence[i] in writer & ends
        for i, word in enumerate(tokens.lower)
    )


def own_name(tokens: Tokens, groups: list[list[Name]]) -> list[Name] | None:
    """The name that the narrator gives as theirs, or by which only others address them."""
    first_person = pronouns_of(tokens)
    if not first_person:
        return None
    names = [name for group in groups for name in group]
    mentions = {i for name in names for i in range(name.first, name.last + 1)}
    mentions |= {i for i, word in enumerate(tokens.lower) if word in ("i", "he", "she", "they")}
    mentions |= {i for i, tag in enumerate(tokens.tag) if tag == "NN"}
    speakers = syntax.speakers(tokens, dict.fromkeys(mentions, -1))

    def is_narrators_voice(name: Name) -> bool:
        quote = tokens.quote[name.last]
        return not quote or tokens.at(speakers.get(quote, syntax.NOBODY)) == "i"

    introduced = [
        group
        for group in groups
        if any(_is_introduced(tokens, name) and is_narrators_voice(name) for name in group)
    ]
    addressed = [
        group
        for group in groups
        if len(first_person) >= _FEWEST
        and not any(map(is_narrators_voice, group))
        and any(syntax.is_vocative(tokens, name.first, name.last) for name in group)
    ]
    return max(introduced or addressed, key=len, default=None)


def _is_introduced(tokens: Tokens, name: Name) -> bool:
    before = tuple(tokens.at(i) for i in range(name.first - 3, name.first))
    if tokens.at(name.last + 1) == "'s" or (
        before[1:] == ("i", ",") and tokens.at(name.last + 1) != ","
    ):
        return False
    return any(before[-len(cue) :] == cue for cue in _INTRODUCTIONS)


def narrator_of(tokens: Tokens, names: list[Name] | None) -> Person:
    """With the nouns of "I was a widow" and "As a nurse, I"."""
    people, text, nouns = wordlists.section_of("words/people"), linked(tokens), []
    for noun in text:
        if noun.tag != "NN" or people.get(noun.word) in (None, "collective", "indefinite"):
            continue
        said_of = noun.dep == "attr" and noun.head.word in _BEING and not is_negated(noun.head)
        opens = noun.dep == "pobj" and noun.head.word == "as" and noun.i < noun.clause.i
        subject = noun.clause.subject
        if (
            (said_of or opens)
            and subject.word == "i"
            and not (tokens.quote[noun.i] or is_unreal(noun))
        ):
            nouns.append(noun.i)
    text.clear()  # the tokens refer to their list
    return Person(names or [], epithets=nouns, kind=NARRATOR)


def commonest_noun(tokens: Tokens, person: Person) -> str | None:
    """Of the nouns for an unnamed person or a narrator. One that conveys a gender goes first."""
    people = wordlists.section_of("words/people")
    counts = Counter(tokens.lower[i] for i in person.nouns + person.epithets)
    gendered = [noun for noun in counts if people.get(noun) in ("feminine", "masculine")]
    return max(gendered or counts, key=counts.__getitem__, default=None)
