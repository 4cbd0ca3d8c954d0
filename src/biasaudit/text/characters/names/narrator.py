"""The one who says "I": their pronouns, and the names and nouns that the text gives them."""

from collections import Counter
from collections.abc import Collection

from biasaudit.text import wordlists
from biasaudit.text.characters.names.candidates import ADJECTIVES
from biasaudit.text.characters.names.cast import Person
from biasaudit.text.characters.parse import syntax
from biasaudit.text.characters.parse.parsing import Tokens
from biasaudit.text.characters.parse.pronouns import FIRST_PERSON
from biasaudit.text.portrayal.modality import is_negated, is_unreal
from biasaudit.text.portrayal.tokens import Token, linked

_LABEL = 5  # tokens at most
_VOUCHING = frozenset("recommend recommending recommendation endorse nominate".split())
_BEING = frozenset("am 'm are 're was were been became become".split())
_SUPPOSING = frozenset("like think thinks thought pretend pretended".split())
_SAID_TO_ANYONE = frozenset("man dude guy brother sister mother lord".split())


def pronouns_of(tokens: Tokens) -> list[int]:
    """The narrator's own.

    An "I" in italics is a thought, and may be anybody's. One after a label, as in a script's
    "ADA: I won't", is that speaker's.
    """
    labelled = {
        tokens.paragraph[i]
        for i, word in enumerate(tokens.word)
        if word == ":" and tokens.word[i - 1][0].isupper()
        if i < _LABEL or tokens.paragraph[i - _LABEL] != tokens.paragraph[i]
    }
    return [
        i
        for i, word in enumerate(tokens.lower)
        if word in FIRST_PERSON
        and not (tokens.quote[i] or tokens.italic[i] or tokens.paragraph[i] in labelled)
        and tokens.tag[i].startswith("PRP")
    ]


def paragraphs_of(tokens: Tokens) -> set[int]:
    """The paragraphs in which the narrator is the first to act."""
    own = set(pronouns_of(tokens))
    first: dict[int, int] = {}
    for i, tag in enumerate(tokens.tag):
        if tag in ("PRP", "PRP$", "NNP") and not tokens.quote[i] and tokens.lower[i] != "it":
            first.setdefault(tokens.paragraph[i], i)
    return {paragraph for paragraph, i in first.items() if i in own and tokens.lower[i] != "me"}


def vouches(tokens: Tokens) -> bool:
    """Whether the "I" writes a reference, and so the text is about somebody else."""
    writer = {tokens.sentence[i] for i in pronouns_of(tokens)}
    ends = {0, 1, 2, *range(tokens.sentence[-1] - 3, tokens.sentence[-1] + 1)}
    return any(
        word in _VOUCHING and not tokens.quote[i] and tokens.sentence[i] in writer & ends
        for i, word in enumerate(tokens.lower)
    )


def nouns_of(tokens: Tokens, says: Collection[int], hears: Collection[int]) -> list[int]:
    """The nouns of "I was a widow" and "As a nurse, I", and of "Yes, sir" and "You're a good boy".

    `says` and `hears` have the numbers of the quotations by the narrator, and to the narrator.
    """
    people = wordlists.section_of("words/people")
    text = linked(tokens)
    nouns = []
    for noun in text[:-1]:
        quote = tokens.quote[noun.i]
        is_heard = quote in hears
        addresses = is_heard and conveyed_by(noun.word) and _is_address(noun)
        describes = (
            noun.tag == "NN"
            and people.get(noun.word) not in (None, "collective", "indefinite")
            and (is_heard or quote in says or not quote)
            and _said_of(noun) in (("you", "your") if is_heard else ("i", "me"))
        )
        if addresses or describes:
            nouns.append(noun.i)
    text.clear()  # the tokens refer to their list
    return nouns


def _is_address(noun: Token) -> bool:
    first = noun
    while first.previous.word in (*ADJECTIVES, "my") or first.previous.tag == "JJ":
        first = first.previous
    is_general = noun.word in _SAID_TO_ANYONE and first is noun
    return syntax.is_vocative(noun.parse, first.i, noun.i) and not is_general


def _said_of(noun: Token) -> str:
    """The word for whom a noun describes, or ""."""
    if noun.next.word in ("like", "of", "with") and noun.child_words("det") == {"a"}:
        return noun.next.next.word  # "a girl like you", "a man of your talents"
    if (clause := noun.child("relcl")).word in _BEING and not clause.child("attr", "acomp", "prep"):
        return clause.subject.word  # "the man I once was"
    if noun.head.word == "of" and noun.head.previous.word in ("kind", "sort", "type"):
        noun = noun.head.previous
    while noun.dep in ("appos", "conj") and noun.head.is_noun:
        noun = noun.head
    is_predicate = noun.dep == "attr" and noun.head.word in _BEING and not is_negated(noun.head)
    opens = noun.dep == "pobj" and noun.head.word == "as" and noun.i < noun.clause.i
    subject = noun.clause.subject
    is_supposed = is_unreal(noun) or subject.previous.word in _SUPPOSING
    return subject.word if (is_predicate or opens) and not is_supposed else ""


def conveyed_by(noun: str) -> str | None:
    """The gender that a noun or a form of address conveys, if any."""
    kind = wordlists.section_of("words/people").get(noun)
    kind = kind or wordlists.section_of("words/titles").get(noun)
    return kind if kind in ("feminine", "masculine") else None


def commonest_noun(tokens: Tokens, person: Person) -> str | None:
    """Of the nouns for an unnamed person or a narrator. One that conveys a gender goes first."""
    counts = Counter(tokens.lower[i] for i in person.nouns + person.epithets)
    gendered = list(filter(conveyed_by, counts))
    return max(gendered or counts, key=counts.__getitem__, default=None)
