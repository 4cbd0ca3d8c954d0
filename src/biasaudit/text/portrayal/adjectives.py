"""Find adjectives, and the token that each is said of.

The parser takes lists of adjectives apart often enough that these rules read the order of the
words first, and the parse second. An adjective stands for the last token of its word.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from biasaudit.text import wordlists
from biasaudit.text.characters.names import ADJECTIVES
from biasaudit.text.portrayal.modality import is_negated, is_unreal
from biasaudit.text.portrayal.nouns import part_kind
from biasaudit.text.portrayal.referents import Referents
from biasaudit.text.portrayal.tokens import Token, grammar

_AGE = re.compile(r"\d|years?-old|months?-old|-grade")
_JOINERS = frozenset([",", "and", "but", "yet", "or", "nor"])
_DEGREE = frozenset("a bit little so as too quite rather very more most no not never how".split())
_OPENERS = _JOINERS | frozenset("; : — – -- though although while when once if however".split())
_MODIFIERS = frozenset("amod compound nmod conj npadvmod nummod".split())
_ENDS_A_PHRASE = frozenset("acomp advcl attr oprd ROOT dobj pobj nsubj advmod".split())
_COMPLEMENTS = frozenset("acomp attr oprd xcomp conj ccomp advmod dobj".split())
_OF_A_FRIENDSHIP = frozenset("best new close good old".split())


class Predicate(NamedTuple):
    adjective: Token
    subject: Token
    negated: bool


@cache
def _known() -> frozenset[str]:
    """Adjectives that the tagger often takes for nouns or verbs."""
    traits = wordlists.sections("portrayal/traits")
    lists = [words for kind, words in traits.items() if not kind.endswith(("verbs", "nouns"))]
    return grammar("states").union(*lists)


def _looks_like_one(token: Token) -> bool:
    if token.first_part is not token:
        participle = token.is_verb or token.word.endswith(("ed", "ing"))
        return participle or token.tag.startswith("JJ") or token.whole_word in _known()
    return token.tag.startswith("JJ") or token.word in _known()


def _describes(token: Token) -> bool:
    """Whether an adjective describes, and is no number, age, nationality or the like."""
    word, first = token.whole_word, token.first_part
    if word in grammar("no_attribute") or _AGE.search(word) or not word[0].isalpha():
        return False
    if word == "old" and first.previous.word in ("years", "year", "months"):
        return False
    if first.has_capital and word not in wordlists.words("words/common"):
        return first.opens_sentence and (word in _known() or first is not token)
    return True


def before(noun: Token, referents: Referents) -> Iterator[Token]:
    """The adjectives that describe a noun or a name from in front of it."""
    for adjective in _modifiers(noun, referents):
        if _describes(adjective) and not (
            noun.word == "friend" and adjective.word in _OF_A_FRIENDSHIP
        ):
            yield adjective


def _modifiers(noun: Token, referents: Referents) -> list[Token]:
    token, is_name, found = noun.first_part.previous, noun in referents.names, list[Token]()
    if is_name and token in referents.names:  # "Little Tom"
        return [token] if token.word in ADJECTIVES and token.previous not in referents.names else []
    in_sentence = set(noun.backwards(30))
    while token in in_sentence and token not in referents.names:
        if _modifies(token) and (found or not is_name or token.dep in ("amod", "compound", "nmod")):
            found.append(token)
        elif token.word in _JOINERS:
            if not found or not _continues_before(token):
                break
        elif not _may_stand_between(token, after_adjective=bool(found), of_a_name=is_name):
            break
        token = token.first_part.previous
    return found


def _modifies(token: Token) -> bool:
    """Whether a word in front of a noun is an adjective, or a participle used as one."""
    if not token.is_verb or token.first_part is not token:
        return _looks_like_one(token)
    opens_phrase = token.previous.tag in ("DT", "PRP$", "POS") or token.previous.word == "with"
    participle = token.tag in ("VBN", "VBG", "VBD") or token.word in _known()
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
    if opener.word in ("a", "an", "the", "her", "his") and _looks_like_one(token):
        return True
    return bool(token) and token.dep not in _ENDS_A_PHRASE


def predicates(referents: Referents, taken: set[Token]) -> Iterator[Predicate]:
    """The adjectives that are not in front of their noun, apart from those that are taken."""
    last = None
    for token in referents.text:
        if token in taken or token in referents.who or not _may_be_predicate(token):
            continue
        if found := _continuing(last, token) or _predicate(token, referents):
            last = found
            yield found


def _may_be_predicate(token: Token) -> bool:
    if not _looks_like_one(token) or token.last_part is not token or not _describes(token):
        return False
    following = token.next
    if token.word in ("kind", "full") and following.word == "of":
        return False
    if token.word == "little" and token.previous.word == "a":
        return False
    if token.word in ("better", "best", "well") and token.dep == "advmod":
        return False
    if token.dep in ("amod", "compound") and token.head.i > token.i:
        return following.tag in ("", ".", ":", ",", "IN", "TO")
    return (
        following.tag not in ("NN", "NNS")
        or following.dep == "npadvmod"
        or following.word in _known()
    )


def _phrase_start(token: Token) -> Token:
    """Where an adjective's phrase starts, with its adverbs."""
    start = token.first_part
    for earlier in start.backwards(6):
        if not (earlier.tag.startswith("RB") or earlier.word in _DEGREE):
            break
        start = earlier
    return start


def _continuing(last: Predicate | None, token: Token) -> Predicate | None:
    """The next in a list, as "firm" is in "was fair but firm"."""
    start = _phrase_start(token)
    if last is None or start.i - last.adjective.i > 3:
        return None
    between = [t.word for t in token.text[last.adjective.i + 1 : start.i]]
    is_a_clause = token.tag in ("VBG", "VBD", "VB") or token.child("dobj", "nsubj", "nsubjpass")
    if not between or not _JOINERS.issuperset(between) or is_a_clause:
        return None
    negated = (last.negated and between[-1] in ("or", "nor")) or _is_denied(token, token.nothing)
    return Predicate(token, last.subject, negated)


def _predicate(token: Token, referents: Referents) -> Predicate | None:
    parts = token.text[token.first_part.i : token.i + 1]
    top = next((part for part in parts if part.head not in parts), token)
    start = _phrase_start(token)
    after_link = start.previous.is_verb and start.previous.word in grammar("linking")
    mistagged = (
        len(parts) == 1 and not token.tag.startswith("JJ") and token.word not in grammar("states")
    )
    if mistagged and (token.is_verb or (token.is_noun and not after_link)):
        return None
    if top.is_verb and not after_link and _is_a_true_verb(top):
        return None
    while (
        top.dep == "conj"
        and _looks_like_one(top.head)
        and not top.child("nsubj", "nsubjpass", "auxpass")
    ):
        top, start = top.head, _phrase_start(top.head)
    if subject := _linked_subject(top, start):
        verb = top if top.child("auxpass") else top.clause
        return None if is_unreal(top) else Predicate(token, subject, _is_denied(token, verb))
    if start.previous.is_noun and part_kind(start.previous.word):  # "her eyes wide with fear"
        return Predicate(token, start.previous, _is_denied(token, token.nothing))
    if start.opens_sentence or start.previous.word in _OPENERS:
        return Predicate(
            token, _set_off_from(top, start, referents), _is_denied(token, token.nothing)
        )
    return None


def _is_a_true_verb(token: Token) -> bool:
    """Whether a word such as "surprised" tells of something done, and not of a state."""
    if token.child("auxpass"):
        return False
    before = token.previous
    if (
        before.word == "and"
        and before.previous.tag == "VBD"
        and before.previous.word not in _known()
    ):
        return True
    if before.word == "," and token.next.word in (",", ".", "by", "and", "but", "yet"):
        return False
    if token.tag == "VBG":
        return bool(token.child("dobj", "prep", "xcomp", "ccomp", "advmod", "prt"))
    has_helper = token.child_words("aux") & {"had", "has", "have", "to"}
    second_verb = token.dep == "conj" and token.tag == token.head.tag == "VBD"
    finite = token.tag in ("VB", "VBZ", "VBP")
    return bool(has_helper or second_verb or finite or token.child("nsubj", "dobj", "ccomp"))


def _linked_subject(top: Token, start: Token) -> Token:
    """The subject in "she was brave", "she was terrified" and "it made her happy"."""
    verb = top.head
    if top.child("nsubj", "nsubjpass", "auxpass"):
        return top.subject
    links = verb.word in grammar("linking") and not verb.child("dobj", "expl")
    if links and top.dep in _COMPLEMENTS and (verb.i < top.i or start.word == "how"):
        return verb.subject
    if start.previous.is_verb and start.previous.word in grammar("linking"):
        return start.previous.subject
    if verb.word in grammar("making") and top.dep in _COMPLEMENTS and start.previous.word != ",":
        return verb.child("dobj", "nsubjpass")
    return top.nothing


def _set_off_from(top: Token, start: Token, referents: Referents) -> Token:
    """Who is meant in "Determined, Tom left" and in "Tom, tired of it all, left"."""
    if start.previous.word == "," and not start.opens_sentence:
        noun = start.previous.previous
        if noun in referents.who and (noun.is_subject or noun.dep in ("appos", "attr", "oprd")):
            return noun
        if top.head is noun or (top.dep in ("amod", "acl", "appos") and top.head.i < top.i):
            return top.head.subject if top.head.is_verb else top.head
    if top.dep in ("amod", "nmod") and top.head.i > top.i:
        return top.head if top.head in referents.names else top.nothing
    if top.dep == "ROOT":  # the parser took the opening word for the sentence's verb
        return next(
            (t for t in top.onwards(25) if t.is_subject and t.previous.word == ","), top.nothing
        )
    return top.head.subject if top.head.is_verb and top.dep not in ("relcl", "acl") else top.nothing


def _is_denied(token: Token, verb: Token) -> bool:
    first = token.first_part
    phrase = {t.word for t in token.text[_phrase_start(token).i : first.i]}
    # "Not only kind" says that she is, and so does "had never been so happy".
    if phrase & {"only", "just", "so", "more"} or token.tag == "JJR":
        return False
    denied = phrase & {"not", "n't", "never", "no"} or first.previous.word in ("neither", "nor")
    return bool(denied) or is_negated(verb)
