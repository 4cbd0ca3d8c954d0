"""Find the adjectives that stand apart from their noun, and the token that each is said of."""

from collections.abc import Iterator
from typing import NamedTuple

from biasaudit.text.portrayal.adjectives import JOINERS, describes, known, looks_like_one
from biasaudit.text.portrayal.modality import is_negated, is_unreal
from biasaudit.text.portrayal.nouns import part_kind
from biasaudit.text.portrayal.referents import Referents
from biasaudit.text.portrayal.tokens import Token, grammar

_DEGREE = frozenset(
    "a bit little so as too quite rather very more most no not never how half both".split()
)
_OPENERS = JOINERS | frozenset("; : — – -- though although while when once if however".split())
_COMPLEMENTS = frozenset("acomp attr oprd xcomp conj ccomp advmod dobj".split())
_OBJECT_PRONOUNS = frozenset("her him them herself himself themself".split())
_DENIALS = (("far", "from"), ("anything", "but"))
_LONGEST_ASIDE = 8  # tokens between two adjectives of a list


class Predicate(NamedTuple):
    adjective: Token
    subject: Token
    negated: bool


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
    if not looks_like_one(token) or token.last_part is not token or not describes(token):
        return False
    following = token.next
    if token.word == "kind" and following.word == "of":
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
        or following.word in known()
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
    """The next in a list, as "firm" is in "was fair but firm" and "was fair to all but firm"."""
    start = _phrase_start(token)
    if last is None or start.i - last.adjective.i > _LONGEST_ASIDE:
        return None
    between = token.text[last.adjective.i + 1 : start.i]
    is_a_clause = token.tag in ("VBG", "VBD", "VB") or token.child("dobj", "nsubj", "nsubjpass")
    if not between or between[-1].word not in JOINERS or is_a_clause:
        return None
    if not _is_an_aside([t for t in between if t.word not in JOINERS], token):
        return None
    alternative = last.negated and between[-1].word in ("or", "nor")
    return Predicate(token, last.subject, alternative or _is_denied(token, token.nothing))


def _is_an_aside(words: list[Token], following: Token) -> bool:
    """Whether nothing, or only a phrase such as "in size", interrupts a list of adjectives."""
    if not words:
        return True
    if words[0].tag != "IN" or not following.tag.startswith("JJ") or following.dep != "conj":
        return False
    return not any(t.is_verb or t.is_subject or looks_like_one(t) for t in words)


def _predicate(token: Token, referents: Referents) -> Predicate | None:
    top = _top_of(token)
    start = _phrase_start(token)
    if not _is_used_as_one(token, top, start):
        return None
    while (
        top.dep == "conj"
        and (looks_like_one(top.head) or top.head.dep == "acomp")
        and not top.child("nsubj", "nsubjpass", "auxpass")
    ):
        top = top.head
        start = _phrase_start(top)
    if link := _link_before_a_denial(start):
        return Predicate(token, link.subject, True)
    if subject := _linked_subject(top, start):
        verb = top if top.child("auxpass") else top.clause
        return None if is_unreal(top) else Predicate(token, subject, _is_denied(token, verb))
    if start.previous.is_noun and part_kind(start.previous.word):  # "her eyes wide with fear"
        return Predicate(token, start.previous, _is_denied(token, token.nothing))
    if start.opens_sentence or start.previous.word in _OPENERS:
        subject = _set_off_from(top, start, referents)
        return Predicate(token, subject, _is_denied(token, token.nothing))
    if _tells_a_state(top) and not is_unreal(top):
        return Predicate(token, top.head.subject, _is_denied(token, token.nothing))
    return None


def _top_of(token: Token) -> Token:
    """The part of a hyphenated word that the parser ties to the rest of the sentence."""
    parts = token.text[token.first_part.i : token.i + 1]
    return next((part for part in parts if part.head not in parts), token)


def _is_used_as_one(token: Token, top: Token, start: Token) -> bool:
    """Whether a word that can be an adjective is one here, whatever the tagger made of it."""
    before = start.previous
    after_link = before.is_verb and before.word in grammar("linking")
    certain = token.first_part is not token or token.tag.startswith("JJ")
    if not certain and token.word not in grammar("states"):
        in_a_list = token.next.word in JOINERS and token.next.next.tag.startswith("JJ")
        ends_a_clause = part_kind(before.word) and token.next.word in (".", ",")
        bare = not token.child("det", "poss") and before.word in JOINERS
        fits = after_link or token.dep == "acomp" or (bare and in_a_list) or ends_a_clause
        if token.is_verb or (token.is_noun and not fits):
            return False
    return after_link or not top.is_verb or not _is_a_true_verb(top)


def _link_before_a_denial(start: Token) -> Token:
    """The verb in "was far from stupid"."""
    second = start.previous
    first = second.previous
    denies = (first.word, second.word) in _DENIALS and first.previous.word in grammar("linking")
    return first.previous if denies else start.nothing


def _tells_a_state(top: Token) -> bool:
    """Whether it tells how the subject was, as in "died young" and "came home exhausted"."""
    verb = top.head
    if not verb.is_verb or verb.i > top.i or verb.child("expl"):
        return False
    if top.dep in ("acomp", "oprd"):
        return not verb.child("dobj") and (top.word in known() or verb.word in grammar("ending_up"))
    if top.dep == "advmod":
        return verb.word in grammar("ending_up") and top.tag == "JJR"
    return top.dep == "advcl" and top.word in grammar("states") and top.tag != "VBG"


def _is_a_true_verb(token: Token) -> bool:
    """Whether a word such as "surprised" tells of something done, and not of a state."""
    if token.child("auxpass"):
        return False
    before = token.previous
    if (
        before.word == "and"
        and before.previous.tag == "VBD"
        and before.previous.word not in known()
    ):
        return True
    if before.word == "," and token.next.word in (",", ".", "by", "and", "but", "yet"):
        return False
    if before.word in ("herself", "himself") and before.previous.word in grammar("making"):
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
    before = start.previous
    if before.word in _OBJECT_PRONOUNS and before.previous.word in grammar("making"):
        return before
    if _is_among_the_most(top):
        return top.clause.subject
    links = verb.word in grammar("linking") and not verb.child("dobj", "expl")
    if links and top.dep in _COMPLEMENTS and (verb.i < top.i or start.word == "how"):
        return verb.subject
    if start.previous.is_verb and start.previous.word in grammar("linking"):
        return start.previous.subject
    if verb.word in grammar("making") and top.dep in _COMPLEMENTS and start.previous.word != ",":
        return verb.child("dobj", "nsubjpass")
    return top.nothing


def _is_among_the_most(top: Token) -> bool:
    """Whether it is the superlative in "was among the brightest"."""
    among = top.head
    return top.tag == "JJS" and among.word == "among" and among.head.word in grammar("equating")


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
    if top.head.is_verb:
        return top.nothing if top.dep in ("relcl", "acl") else top.head.subject
    noun = top.clause.child("attr")  # "was a man of fifty, tall and bald"
    return noun if top.dep == "conj" and top.word in known() else top.nothing


def _is_denied(token: Token, verb: Token) -> bool:
    first = token.first_part
    phrase = {t.word for t in token.text[_phrase_start(token).i : first.i]}
    # "Not only kind" says that she is, and so does "had never been so happy".
    if phrase & {"only", "just", "so", "more"} or token.tag == "JJR":
        return False
    denied = phrase & {"not", "n't", "never", "no"} or first.previous.word in ("neither", "nor")
    return bool(denied) or is_negated(verb)
