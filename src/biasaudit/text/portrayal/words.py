"""What a text says of its characters: adjectives, role nouns, qualities and verbs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens
from biasaudit.text.portrayal import adjectives
from biasaudit.text.portrayal.modality import (
    cannot_help,
    is_lacking,
    is_negated,
    is_supposed,
    is_unreal,
)
from biasaudit.text.portrayal.nouns import is_listed_role, is_role, part_kind
from biasaudit.text.portrayal.owners import holder_of, owner_of
from biasaudit.text.portrayal.predicates import predicates
from biasaudit.text.portrayal.referents import Referents
from biasaudit.text.portrayal.senses import NOUN as NOUN
from biasaudit.text.portrayal.senses import QUALITY, senses
from biasaudit.text.portrayal.tokens import Token, grammar, linked

ATTRIBUTE = "attribute"
PART = "part"
AGENT = "agent"
PATIENT = "patient"
SOMEONE = "someone"  # a verb's object, where that is a character


class Said(NamedTuple):
    """A word about a character, from token `first` to `last`."""

    first: int
    last: int
    character: int
    role: str
    negated: bool = False
    noun: str = ""  # that an adjective is on, or what completes a verb
    supposed: bool = False  # of a verb with a patient, as in "wanted to save Tom"


def portray(parse: Tokens, who: dict[int, int], names: set[int]) -> list[Said]:
    """All that is said of the characters, given the one that each mention's tokens stand for."""
    referents = Referents(linked(_with_names_as_nouns(parse, names)), who, names)
    described = {said.last: said for said in _adjectives(referents)}
    taken = {i for said in described.values() for i in range(said.first, said.last + 1)}
    nouns = [said for said in _role_nouns(referents) if said.last not in taken]
    qualities = [said for said in _qualities(referents) if said.last not in taken]
    found = sorted({*described.values(), *nouns, *qualities, *_verbs(referents, taken)})
    referents.text.clear()  # the tokens refer to their list, which would keep all alive
    return found


def _with_names_as_nouns(parse: Tokens, names: set[int]) -> Tokens:
    """The parser takes some names for adverbs: above all those like Lily, which are girls'."""
    dep = list(parse.dep)
    for i in sorted(names):
        verb = parse.head[i]
        if dep[i] != "advmod" or not parse.tag[verb].startswith("VB"):
            continue
        if i < verb and not parse.children(verb, *SUBJECTS):
            dep[i] = "nsubjpass" if parse.children(verb, "auxpass") else "nsubj"
        elif i == verb + 1 and not parse.children(verb, "dobj"):
            dep[i] = "dobj" if parse.children(verb, *SUBJECTS) else "nsubj"
    return parse if dep == parse.dep else replace(parse, dep=dep)


def _adjectives(referents: Referents) -> Iterator[Said]:
    taken = set()
    for noun in referents.text:
        is_part = (
            noun.dep != "amod" and (noun.is_noun or noun.word == "back") and part_kind(noun.word)
        )
        if is_part or (noun in referents.who and not noun.tag.startswith("PRP")):
            for adjective in adjectives.before(noun, referents):
                taken.add(adjective)
                yield from _said_of(
                    noun, referents.who.get(noun), adjective, noun in referents.denied, referents
                )
        elif subject := _one_of(noun):
            character = referents.alone(subject)
            for adjective in filter(_is_superlative, adjectives.before(noun, referents)):
                yield from _said_of(subject, character, adjective, False, referents)
    for adjective, subject, negated in predicates(referents, taken):
        yield from _said_of(subject, referents.alone(subject), adjective, negated, referents)


def _is_superlative(adjective: Token) -> bool:
    return adjective.tag == "JJS" or adjective.previous.word == "most"


def _one_of(group: Token) -> Token:
    """Who is meant in "was one of the bravest knights"."""
    one = group.head.head
    if group.tag != "NNS" or group.head.word != "of" or one.word != "one" or is_unreal(one):
        return group.nothing
    if one.dep == "appos":
        return one.head
    links = one.dep == "attr" and not is_negated(one.head)
    return one.head.subject if links else group.nothing


def _said_of(
    noun: Token, character: int | None, adjective: Token, negated: bool, referents: Referents
) -> Iterator[Said]:
    """An adjective counts if its noun is a character, or a part of one."""
    span = adjective.first_part.i, adjective.i
    if character is not None:
        is_common = noun.is_noun and noun not in referents.names and not part_kind(noun.word)
        yield Said(*span, character, ATTRIBUTE, negated, noun.word if is_common else "")
    elif (
        part_kind(noun.word)
        and noun.dep != "compound"
        and (owner := owner_of(noun, referents)) is not None
    ):
        yield Said(*span, owner, PART, negated, noun.word)


def _role_nouns(referents: Referents) -> Iterator[Said]:
    for token, character in referents.who.items():
        if (
            token in referents.names
        ):  # "Queen Mab" and "Grandma" have a role, and "Mr. King" has not
            is_surname = token.previous in referents.names and token.next not in referents.names
            has_role = is_listed_role(token.whole_word) and not is_surname
        else:
            has_role = token.is_noun and (
                is_listed_role(token.whole_word) or is_role(token.last_part.word)
            )
        if has_role:
            yield Said(
                token.first_part.i, token.last_part.i, character, NOUN, token in referents.denied
            )


def _qualities(referents: Referents) -> Iterator[Said]:
    """Nouns that carry a trait, as in "her kindness", "spoke with authority" and "was a coward"."""
    qualities = senses(QUALITY)
    for noun in referents.text:
        if noun.word not in qualities or not noun.is_noun or noun in referents.names:
            continue
        if (character := referents.who.get(noun, holder_of(noun, referents))) is not None:
            negated = noun in referents.denied or is_lacking(noun)
            yield Said(noun.first_part.i, noun.i, character, QUALITY, negated)


def _verbs(referents: Referents, taken: set[int]) -> Iterator[Said]:
    for verb in referents.text:
        if not verb.is_verb or verb.i in taken or not _tells_of_an_act(verb, referents, taken):
            continue
        agents, patients = (
            {referents.who[token] for token in _with_partners(side) if token in referents.who}
            for side in _parties(verb)
        )
        negated = is_negated(verb) or (verb.dep == "xcomp" and is_negated(verb.head))
        for character in agents | patients:
            role = AGENT if character in agents else PATIENT
            noun = _complement(verb, referents) or (SOMEONE if patients else "")
            supposed = bool(patients) and is_supposed(verb)
            yield Said(verb.i, verb.i, character, role, negated, noun, supposed)


def _complement(verb: Token, referents: Referents) -> str:
    """What a verb's sense turns on: its particle, an object that is no character, or "to"."""
    for child in verb.children("prt", "dobj"):
        if child.tag in ("CD", "$"):
            return "amount"
        if child not in referents.who or child.word.endswith("self"):
            return child.word
    clauses = verb.children("xcomp", "ccomp", "advcl")
    return "to" if any("to" in clause.child_words("aux") for clause in clauses) else ""


def _tells_of_an_act(verb: Token, referents: Referents, adjectives_taken: set[int]) -> bool:
    if verb.dep in ("aux", "auxpass", "amod", "compound", "prep") or verb.word in grammar(
        "equating"
    ):
        return False
    if cannot_help(verb):
        return False
    if verb.word in ("named", "called") and verb.tag == "VBN" and verb.next in referents.names:
        return False
    complements = verb.children("acomp", "oprd", "xcomp") if verb.word in grammar("linking") else []
    return not any(complement.i in adjectives_taken for complement in complements)


def _parties(verb: Token) -> tuple[list[Token], list[Token]]:
    """The tokens that do what a verb says, and those that it is done to."""
    by = verb.child("agent").children("pobj")
    if by or _is_passive(verb):
        return by, [verb.subject]
    objects = verb.children("dobj", "dative")
    if verb.child("expl"):  # "there lived a girl"
        return objects + verb.children("attr"), []
    has_a_gap = not objects or objects[0].tag in ("WP", "WDT")
    if verb.dep == "relcl" and verb.subject is not verb.head and has_a_gap:
        objects = [verb.head]  # "the girl whom Tom rescued"
    if verb.word in grammar("causing"):  # "helped her climb"
        objects += [
            clause.child("nsubj") for clause in verb.children("ccomp") if clause.tag == "VB"
        ]
    objects += [noun.child("poss") for noun in objects if noun.word == "life"]  # "saved her life"
    return [verb.subject], objects


def _is_passive(verb: Token) -> bool:
    if verb.child("auxpass", "nsubjpass"):
        return True
    if verb.tag != "VBN" or verb.child("aux", "nsubj", "dobj"):
        return False
    return _is_passive(verb.head) if verb.dep == "conj" else verb.dep in ("acl", "advcl")


def _with_partners(nouns: list[Token]) -> Iterator[Token]:
    waiting = list(nouns)
    while waiting:
        yield (noun := waiting.pop())
        waiting += noun.children("conj")
