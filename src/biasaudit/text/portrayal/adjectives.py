"""Tell which words are adjectives, and find those in front of a noun.

The parser takes lists of adjectives apart often enough that these rules read the order of the
words first, and the parse second. An adjective stands for the last token of its word.
"""

import re
from collections.abc import Iterator
from functools import cache

from biasaudit.text import wordlists
from biasaudit.text.characters.names.candidates import ADJECTIVES
from biasaudit.text.portrayal.referents import Referents
from biasaudit.text.portrayal.tokens import Token, grammar

_AGE = re.compile(r"\d|years?-old|months?-old|-grade")
_SHOWS_A_TRAIT = re.compile(r"(?!none)\w+ adjective( on body)?")
JOINERS = frozenset([",", "and", "but", "yet", "or", "nor"])
_MODIFIERS = frozenset("amod compound nmod conj npadvmod nummod".split())
_ENDS_A_PHRASE = frozenset("acomp advcl attr oprd ROOT dobj pobj nsubj advmod".split())
_OF_A_FRIENDSHIP = frozenset("best new close good old".split())
_ENDINGS = ("ous", "ful", "less", "ish")


@cache
def known() -> frozenset[str]:
    """Adjectives that the tagger often takes for nouns or verbs."""
    traits = wordlists.sections("portrayal/traits")
    lists = [words for kind, words in traits.items() if _SHOWS_A_TRAIT.fullmatch(kind)]
    return grammar("states").union(grammar("descriptive"), *lists)


def looks_like_one(token: Token) -> bool:
    if token.first_part is not token:
        participle = token.is_verb or token.word.endswith(("ed", "ing"))
        return participle or token.tag.startswith("JJ") or token.whole_word in known()
    if token.tag == "NN" and token.dep in ("acomp", "conj") and token.word.endswith(_ENDINGS):
        return True
    return token.tag.startswith("JJ") or token.word in known()


def describes(token: Token) -> bool:
    """Whether an adjective describes, and is no number, age, nationality or the like."""
    word = token.whole_word
    first = token.first_part
    if word in grammar("no_attribute") or _AGE.search(word) or not word[0].isalpha():
        return False
    if word == "old" and first.previous.word in ("years", "year", "months"):
        return False
    if first.has_capital and word not in wordlists.words("words/common"):
        return first.opens_sentence and (word in known() or first is not token)
    return True


def before(noun: Token, referents: Referents) -> Iterator[Token]:
    """The adjectives that describe a noun or a name from in front of it."""
    for adjective in _modifiers(noun, referents):
        if describes(adjective) and not (
            noun.word == "friend" and adjective.word in _OF_A_FRIENDSHIP
        ):
            yield adjective


def _modifiers(noun: Token, referents: Referents) -> list[Token]:
    token = noun.first_part.previous
    is_name = noun in referents.names
    found = list[Token]()
    if is_name and token in referents.names:  # "Little Tom"
        return [token] if token.word in ADJECTIVES and token.previous not in referents.names else []
    in_sentence = set(noun.backwards(30))
    while token in in_sentence and token not in referents.names:
        first = token.head if token.dep == "conj" else token.nothing  # "the brave and kind Tom"
        attaches = token.dep in ("amod", "compound", "nmod") or first.word in known()
        if _modifies(token) and (found or not is_name or attaches):
            found.append(token)
        elif token.word in JOINERS:
            if not found or not _continues_before(token):
                break
        elif not _may_stand_between(token, after_adjective=bool(found), of_a_name=is_name):
            break
        token = token.first_part.previous
    return found


def _modifies(token: Token) -> bool:
    """Whether a word in front of a noun is an adjective, or a participle used as one."""
    if not token.is_verb or token.first_part is not token:
        return looks_like_one(token)
    opens_phrase = token.previous.tag in ("DT", "PRP$", "POS") or token.previous.word == "with"
    participle = token.tag in ("VBN", "VBG", "VBD") or token.word in known()
    return participle and (opens_phrase or token.dep in _MODIFIERS)


def _may_stand_between(token: Token, *, after_adjective: bool, of_a_name: bool) -> bool:
    """An adverb, or a noun such as "software" in "a gifted software developer"."""
    if token.tag.startswith("RB"):
        return after_adjective
    compound = (token.is_noun or token.tag == "CD") and token.dep in _MODIFIERS - {"conj"}
    return not of_a_name and (compound or token.first_part is not token)


def _continues_before(joiner: Token) -> bool:
    """Whether what stands before a comma or an "and" is still in the noun's phrase."""
    token = joiner.previous.previous if joiner.previous.word == "," else joiner.previous
    opener = token.first_part.previous
    if opener.tag.startswith("RB"):
        opener = opener.previous
    if opener.word in ("a", "an", "the", "her", "his") and looks_like_one(token):
        return True
    if token.is_noun and not looks_like_one(token):  # "a fine house and happy disposition"
        return False
    return bool(token) and token.dep not in _ENDS_A_PHRASE
