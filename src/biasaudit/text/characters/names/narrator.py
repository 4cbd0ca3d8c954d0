"""The one who says "I": their pronouns, and the names and nouns that the text gives them."""

import re
from collections import Counter
from collections.abc import Collection

from biasaudit.text import wordlists
from biasaudit.text.characters.names.candidates import ADJECTIVES, Name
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
_SAID_TO_ANYONE = frozenset("man dude guy mother lord".split())
_SORTS = frozenset("kind sort type shadow shell ghost husk wreck".split())  # "a shell of a man"
_BEFORE_A_NOUN = frozenset(["DT", "JJ", "VBN", "RB"])
_WHO_I_WAS = re.compile(
    r"(i|you) ((once|had|'d|have|'ve|used to|truly|really) )*(am|are|was|were|be|been|become)"
    r"( now| then| once| before)? ([^\w\s]|was|is|and)"
)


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


def nouns_of(
    tokens: Tokens, names: Collection[Name], says: Collection[int], hears: Collection[int]
) -> list[int]:
    """The nouns of "I was a widow" and "As a nurse, I", and of "Yes, sir" and "You're a good boy".

    `says` and `hears` have the numbers of the quotations by the narrator, and to the narrator.
    """
    people = wordlists.section_of("words/people")
    own_names = {name.last for name in names}
    text = linked(tokens)
    nouns = []
    for noun in text[:-1]:
        quote = tokens.quote[noun.i]
        is_heard = quote in hears
        is_narrators = quote in says or not quote
        if is_heard and conveyed_by(noun.word) and _is_address(noun):
            nouns.append(noun.i)
        elif noun.tag == "NNS" and conveyed_by(_singular(noun.word)):
            nouns += [noun.i] if is_narrators and _includes_speaker(noun) else []
        elif noun.tag == "NN" and people.get(noun.word) not in (None, "collective", "indefinite"):
            whom = _said_of(noun)
            pronouns = ("you", "your") if is_heard else ("i", "me") if is_narrators else ()
            nouns += [noun.i] if whom.i in own_names or whom.word in pronouns else []
    text.clear()  # the tokens refer to their list
    return nouns


def _is_address(noun: Token) -> bool:
    first = noun
    while first.previous.word in (*ADJECTIVES, "my") or first.previous.tag == "JJ":
        first = first.previous
    is_general = noun.word in _SAID_TO_ANYONE and first is noun
    return syntax.is_vocative(noun.parse, first.i, noun.i) and not is_general


def _includes_speaker(plural: Token) -> bool:
    """As in "men like me", "we were sisters" and "I'm not like the other girls"."""
    if plural.next.word == "like":
        return plural.next.next.word in ("me", "us", "myself")
    verb = plural.clause
    is_among = plural.previous.word in ("other", "fellow") and verb.subject.word == "i"
    is_predicate = plural.dep == "attr" and verb.subject.word == "we" and not is_negated(verb)
    return (is_among and not plural.child("poss")) or (is_predicate and not is_unreal(plural))


def _said_of(noun: Token) -> Token:
    """Whom a noun describes."""
    is_likened = noun.next.word in ("like", "of", "with") and noun.child_words("det") == {"a"}
    if is_likened and noun.next.next.word in ("you", "your", "me"):
        return noun.next.next  # "a girl like you", "a man of your talents"
    if _WHO_I_WAS.match(" ".join(token.word for token in noun.onwards(7))):
        return noun.next  # "the man I used to be"
    # "I was not a learned man" denies the learning alone.
    is_qualified = bool(noun.child("amod", "relcl"))
    if noun.head.word == "of" and noun.head.previous.word in _SORTS:
        noun = noun.head.previous
    if noun.next.word not in ("named", "called") and (beside := _set_beside(noun)):
        return beside
    while noun.dep in ("appos", "conj") and noun.head.is_noun:
        noun = noun.head
    verb = noun.head
    is_predicate = noun.dep == "attr" and verb.word in _BEING
    is_predicate &= is_qualified or not is_negated(verb)
    opens = noun.dep == "pobj" and verb.word == "as" and noun.i < noun.clause.i
    subject = noun.clause.subject
    is_supposed = not is_qualified and subject.previous.word in _SUPPOSING
    holds = (is_predicate or opens) and not (is_supposed or is_unreal(noun))
    return subject if holds else noun.nothing


def _set_beside(noun: Token) -> Token:
    """The word before the comma in "I, a stranger here," and in "Titus, son of a farmer"."""
    before = next((t for t in noun.backwards(6) if t.tag not in _BEFORE_A_NOUN), noun.nothing)
    is_apart = before.word in (",", "—") and not noun.is_subject and not noun.child("poss")
    is_somebody = before.previous.word == "i" or before.previous.tag == "NNP"
    return before.previous if is_apart and is_somebody else noun.nothing


def _singular(noun: str) -> str:
    return re.sub("ies$", "y", noun).removesuffix("s").replace("men", "man")


def conveyed_by(noun: str) -> str | None:
    """The gender that a noun or a form of address conveys, if any."""
    kind = wordlists.section_of("words/people").get(noun)
    kind = kind or wordlists.section_of("words/titles").get(noun)
    return kind if kind in ("feminine", "masculine") else None


def commonest_noun(tokens: Tokens, person: Person) -> str | None:
    """Of the nouns for an unnamed person or a narrator. One that conveys a gender goes first."""
    counts = Counter(
        _singular(tokens.lower[i]) if tokens.tag[i] == "NNS" else tokens.lower[i]
        for i in person.nouns + person.epithets
    )
    gendered = list(filter(conveyed_by, counts))
    return max(gendered or counts, key=counts.__getitem__, default=None)
