"""Whose body, dress or mind a noun is."""

from biasaudit.text.portrayal.modality import is_unreal
from biasaudit.text.portrayal.nouns import is_person, part_kind
from biasaudit.text.portrayal.referents import Referents
from biasaudit.text.portrayal.tokens import Token, grammar

_ON_A_FACE = frozenset("smile grin frown look expression smirk".split())
_REACH = 30  # tokens
_FACES = frozenset("face lips eyes features".split())


def owner_of(part: Token, referents: Referents) -> int | None:
    """The character, if it is one."""
    owner = _by_syntax(part, referents)
    if owner is not None or part.child("poss"):
        return owner
    if part.word in _ON_A_FACE:  # "a gentle smile played on Tom's lips"
        face = next((token for token in part.onwards(10) if token.word in _FACES), None)
        if face:
            return _by_syntax(face, referents)
    return _in_focus(part, referents)


def holder_of(quality: Token, referents: Referents) -> int | None:
    """The character who has a quality, or acts with it."""
    if quality.dep == "compound" or quality.word in grammar("epithets"):  # "her hero"
        return None
    if not quality.child("poss") and quality.next.word != "of":
        verb = quality.clause
        if verb.child("auxpass") and verb.word not in grammar("displaying"):
            return None  # "was treated with kindness"
        if verb.word in grammar("displaying") or quality.head.word == "without":
            return None if is_unreal(quality) else referents.alone(verb.subject)
    return _by_syntax(quality, referents)


def _by_syntax(part: Token, referents: Referents) -> int | None:
    noun = part
    for _ in range(4):
        if owner := noun.child("poss"):
            return referents.who.get(noun.clause.head if owner.word == "whose" else owner)
        if (named := _owner_after_of(noun)) in referents.who:
            return referents.who[named]
        head = noun.head
        if noun.dep == "dobj" and head.word in grammar("gesturing") and _is_a_limb(noun):
            return referents.alone(head.subject)
        if (
            noun.dep == "dobj"
            and head.word in grammar("showing")
            and part_kind(noun.word) == "expression"
        ):
            return referents.alone(head.subject)
        if noun.dep == "dobj" and head.word in grammar("having"):
            return None if is_unreal(noun) else referents.alone(head.subject)
        if noun.dep == "dobj" and head.dep == "pcomp" and head.previous.word == "with":
            return _accompanied(noun, head.previous, referents)  # "with brooding eyes"
        if noun.dep == "pobj" and head.word in ("with", "in"):
            return _accompanied(noun, head, referents)
        if noun.dep in ("conj", "appos"):
            noun = head
        elif noun.dep == "pobj" and head.word == "of":  # "a mop of hair", "a man of even temper"
            noun = head.head
            if noun in referents.who:
                return referents.alone(noun)
        else:
            break
    return None


def _owner_after_of(part: Token) -> Token:
    """The owner in "the troubled eyes of Tom". In "the eyes of a hawk" there is none."""
    owner = part.next.child("pobj") if part.next.word == "of" else part.nothing
    return part.nothing if owner.child_words("det") & {"a", "an"} else owner


def _is_a_limb(noun: Token) -> bool:
    """Whether it is the subject's own, as in "raised a pale hand"."""
    return part_kind(noun.word) == "body" and "the" not in noun.child_words("det")


def _accompanied(noun: Token, preposition: Token, referents: Referents) -> int | None:
    """The owner in "a boy with a kind heart" and in "she spoke in a soft voice"."""
    kind = part_kind(noun.word)
    describes = preposition.head.word in grammar("equating")
    if (noun.word == "manner" and not describes) or (
        preposition.word == "in" and kind not in ("dress", "expression")
    ):
        return None
    before = (
        preposition.previous.previous if preposition.previous.word == "," else preposition.previous
    )
    if before in referents.names and before.dep not in ("dobj", "pobj") and kind != "expression":
        return referents.who[before]
    above = preposition.head
    while above.dep in ("conj", "prep") and above.tag == "IN":
        above = above.head
    if above.word in ("named", "called"):
        return referents.who.get(above.next)
    if above.is_verb:
        return referents.alone(above.subject)
    if above.dep in ("dobj", "pobj") and kind == "expression":  # "greeted Tom with a warm smile"
        return referents.alone(above.clause.subject)
    if above in referents.who or is_person(above.word):
        return referents.who.get(above)
    return _by_syntax(above, referents) if above.dep in ("pobj", "conj") else None


def _in_focus(part: Token, referents: Referents) -> int | None:
    """The parser often loses the thread of a portrait, which goes on about the same person."""
    is_of_another = part.next.word == "of" or "the" in part.child_words("det")
    if is_of_another or part.is_subject or part.word in ("manner", "back"):
        return None
    sentence = set(part.backwards(_REACH))
    for token in reversed(part.text[max(part.i - _REACH, 0) : part.i]):
        if token.is_noun and part_kind(token.word) and token in sentence:
            return owner_of(token, referents)
        if token.dep != "poss" and (token in referents.names or is_person(token.word)):
            # "was a tall man, of perhaps forty, with thin lips"
            portrays = token.head.word in grammar("equating") and part.dep not in ("dobj", "attr")
            shows = part_kind(part.word) in ("looks", "body")
            return referents.who.get(token) if portrays and shows else None
    return None
