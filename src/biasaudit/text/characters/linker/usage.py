"""How a name, a noun or a pronoun is used in its sentence."""

from functools import cache
from typing import NamedTuple

from biasaudit.text import wordlists
from biasaudit.text.characters.parse import syntax
from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens


class Syntax(NamedTuple):
    """How a name, a noun or a pronoun stands in its sentence."""

    subject: bool = False
    object: bool = False
    after_preposition: bool = False
    possessor: bool = False
    predicate: bool = False
    in_main_clause: bool = False
    with_speech_verb: bool = False
    coordinated: bool = False
    vocative: bool = False
    in_dialogue: bool = False
    possessed: bool = False
    indefinite: bool = False
    with_verb_towards_another: bool = False
    acts: bool = False  # in the narration, as "she nodded" and "her eyes narrowed" do
    owns_person: bool = False
    inward: bool = False  # "she wondered", "her stomach": it is told from their point of view
    outward: bool = False  # "she seemed", "her face": it is seen from somebody else's


class PronounUse(NamedTuple):
    """What else is known of a pronoun by itself."""

    reflexive: bool
    themself: bool
    opens_sentence: bool
    opens_paragraph: bool
    owns_plural: bool
    owns_one_each: bool
    owns_shared: bool
    owns_given: bool
    owns_gained: bool
    owns_subject: bool
    owns_object: bool
    verb_towards_another: bool
    near_together: bool
    is_one_person: bool
    follows_speech: bool


@cache
def _cues(kind: str) -> frozenset[str]:
    words = wordlists.sections("words/cues")[kind]
    if kind != "towards_another":
        return words
    stems = {word.removesuffix("e") for word in words}
    inflected = {stem + ending for stem in stems for ending in ("ed", "ing", "s", "es")}
    return words | inflected | {"saw", "seeing", "taught", "heard", "studied", "spotted"}


class Usage:
    """Reads the mentions of a text. `person_at` says whom each name and noun stands for."""

    def __init__(self, tokens: Tokens, person_at: dict[int, int]) -> None:
        self.tokens = tokens
        self.person_at = person_at
        self._syntax: dict[tuple[int, int], Syntax] = {}

    def _role(self, i: int) -> int:
        """The token that carries a mention's role: "girl" in "a girl named Mara smiled"."""
        tokens = self.tokens
        for _ in range(3):
            head = tokens.head[i]
            above = tokens.head[head] if tokens.lower[head] in ("named", "called") else head
            same = self.person_at.get(above, -1) == self.person_at.get(i, -2) and above != i
            if not same and tokens.dep[i] != "conj":
                break
            i = above if same else head
        return i

    def of(self, first: int, i: int) -> Syntax:
        if (first, i) not in self._syntax:
            self._syntax[first, i] = self._read_syntax(first, i)
        return self._syntax[first, i]

    def _read_syntax(self, first: int, i: int) -> Syntax:
        tokens = self.tokens
        role = self._role(i)
        is_in_a_tag = tokens.tag[i] != "PRP$" and syntax.is_in_a_tag(tokens, i)
        dep = "nsubj" if is_in_a_tag else tokens.dep[role]
        head = tokens.head[role]
        verb = syntax.clause_of(tokens, role)
        owns_person = dep == "poss" and head in self.person_at
        owns_subject = dep == "poss" and tokens.dep[head] in SUBJECTS and not owns_person
        return Syntax(
            subject=dep in SUBJECTS,
            object=dep in ("dobj", "dative"),
            after_preposition=dep == "pobj",
            possessor=dep == "poss",
            predicate=dep in ("attr", "oprd", "appos"),
            in_main_clause=tokens.dep[verb] in ("ROOT", "conj"),
            with_speech_verb=is_in_a_tag or tokens.lower[verb] in syntax.SPEECH_VERBS,
            coordinated=self.is_coordinated(i),
            vocative=syntax.is_vocative(tokens, first, i),
            in_dialogue=tokens.quote[i] > 0,
            possessed=bool(tokens.children(i, "poss")),
            indefinite=any(tokens.lower[d] in ("a", "an") for d in tokens.children(role, "det")),
            with_verb_towards_another=tokens.lower[verb] in _cues("towards_another"),
            acts=(dep in SUBJECTS or owns_subject) and not tokens.quote[i],
            owns_person=owns_person,
            inward=tokens.lower[head] in _cues("inward"),
            outward=tokens.lower[head] in _cues("outward"),
        )

    def is_coordinated(self, i: int) -> bool:
        tokens = self.tokens
        partners = [
            *tokens.children(i, "conj"),
            *([tokens.head[i]] if tokens.dep[i] == "conj" else []),
        ]
        return any(tokens.tag[j].startswith(("NN", "PRP")) for j in partners)

    def of_pronoun(self, i: int) -> PronounUse:
        tokens = self.tokens
        head = self.tokens.head[i]
        owns = tokens.dep[i] == "poss"
        people = wordlists.section_of("words/people")
        predicates = tokens.children(head, "attr") if tokens.dep[i] in SUBJECTS else []
        return PronounUse(
            reflexive=tokens.lower[i].endswith(("self", "selves")),
            themself=tokens.lower[i] == "themself",
            opens_sentence=tokens.opens_sentence(i),
            opens_paragraph=i == 0 or tokens.paragraph[i - 1] != tokens.paragraph[i],
            owns_plural=owns and tokens.tag[head] == "NNS",
            owns_one_each=owns and tokens.lower[head] in _cues("one_each"),
            owns_shared=owns and tokens.lower[head] in _cues("shared"),
            owns_given=owns and tokens.lower[head] in _cues("given"),
            owns_gained=owns and tokens.lower[head] in _cues("gained"),
            owns_subject=owns and tokens.dep[head] in SUBJECTS,
            owns_object=owns and tokens.dep[head] == "dobj",
            verb_towards_another=tokens.lower[syntax.clause_of(tokens, i)]
            in _cues("towards_another"),
            near_together=any(tokens.at(j) in _cues("together") for j in range(i - 2, i + 6)),
            is_one_person=any(
                tokens.tag[a] == "NN" and tokens.lower[a] in people for a in predicates
            ),
            follows_speech=tokens.quote[i - 1] > tokens.quote[i],
        )
