"""What the linker sees of each pronoun, mention and person.

Nothing here tells she from he, apart from whether a pronoun agrees with a title or a noun, and
nothing depends on which name a character has.
"""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biasaudit.text import wordlists
from biasaudit.text.characters.names.cast import Person
from biasaudit.text.characters.parse import syntax
from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens

Array = NDArray[Any]
Columns = dict[str, Array]  # features by name

FAR = 10**6
SHE, HE, THEY = range(3)  # the numbers of the pronoun sets; the user's own come after them
_ANNOUNCEMENT = re.compile(
    r"non ?-? ?binary|genderqueer|genderfluid|agender|they / them|they/them|\bmx\b"
)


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


class Governors(NamedTuple):
    """The tokens that syntax ties a pronoun to."""

    subject: int
    subject_above: int
    root_subject: int
    object: int
    object_above: int
    possession: int
    speaker: int


def columns_of(rows: Sequence[Any], names: Sequence[str], dtype: Any = np.float32) -> Columns:
    return dict(zip(names, np.array(rows, dtype).reshape(-1, len(names)).T, strict=True))


@cache
def _cues(kind: str) -> frozenset[str]:
    words = wordlists.sections("words/cues")[kind]
    if kind != "towards_another":
        return words
    stems = {word.removesuffix("e") for word in words}
    inflected = {stem + ending for stem in stems for ending in ("ed", "ing", "s", "es")}
    return words | inflected | {"saw", "seeing", "taught", "heard", "studied", "spotted"}


class Scene:
    """A text's pronouns and mentions, as arrays."""

    def __init__(self, tokens: Tokens, cast: list[Person], pronoun_set: dict[str, str]) -> None:
        self.tokens = tokens
        self.cast = cast
        self.pronoun_set = pronoun_set
        self.set_names = list(dict.fromkeys(["she", "he", "they", *pronoun_set.values()]))
        listed = {j for i, word in enumerate(tokens.lower) if word == "/" for j in (i - 1, i + 1)}
        # "they/them" names the pronouns and refers to nobody.
        at = [i for i, word in enumerate(tokens.lower) if word in pronoun_set and i not in listed]
        self.pronouns = np.array(at, dtype=int)
        self.sets = np.array(
            [self.set_names.index(pronoun_set[tokens.lower[i]]) for i in at], dtype=int
        )
        self.sentence, self.paragraph, self.quote = (
            np.array(values) for values in (tokens.sentence, tokens.paragraph, tokens.quote)
        )
        spans = sorted(
            [(n.last, n.first, p) for p, person in enumerate(cast) for n in person.names]
            + [(i, i, p) for p, person in enumerate(cast) for i in person.nouns]
        )
        self.at, self._first, self.who = np.array(spans, dtype=int).reshape(-1, 3).T
        self.person_at = {i: p for last, first, p in spans for i in range(first, last + 1)}
        self.person_at |= {i: p for p, person in enumerate(cast) for i in person.epithets}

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

    def syntax_of(self, first: int, i: int) -> Syntax:
        tokens = self.tokens
        role = self._role(i)
        dep = tokens.dep[role]
        verb = syntax.clause_of(tokens, role)
        return Syntax(
            subject=dep in SUBJECTS,
            object=dep in ("dobj", "dative"),
            after_preposition=dep == "pobj",
            possessor=dep == "poss",
            predicate=dep in ("attr", "oprd", "appos"),
            in_main_clause=tokens.dep[verb] in ("ROOT", "conj"),
            with_speech_verb=tokens.lower[verb] in syntax.SPEECH_VERBS,
            coordinated=self._is_coordinated(i),
            vocative=syntax.is_vocative(tokens, first, i),
            in_dialogue=tokens.quote[i] > 0,
            possessed=bool(tokens.children(i, "poss")),
            indefinite=any(tokens.lower[d] in ("a", "an") for d in tokens.children(role, "det")),
            with_verb_towards_another=tokens.lower[verb] in _cues("towards_another"),
        )

    def _is_coordinated(self, i: int) -> bool:
        tokens = self.tokens
        partners = [
            *tokens.children(i, "conj"),
            *([tokens.head[i]] if tokens.dep[i] == "conj" else []),
        ]
        return any(tokens.tag[j].startswith(("NN", "PRP")) for j in partners)

    @cached_property
    def mention_syntax(self) -> Columns:
        """A row for each mention, and a last one that stands for no mention."""
        rows = map(self.syntax_of, self._first.tolist(), self.at.tolist())
        return columns_of([*rows, Syntax()], Syntax._fields)

    @cached_property
    def genders(self) -> Array:
        """For each person, what titles and nouns convey: 1 feminine, -1 masculine, else 0."""
        return np.array([person.gender(self.tokens) for person in self.cast])

    @cached_property
    def person_features(self) -> Columns:
        cast = self.cast
        counts = np.bincount(self.who, minlength=len(self.cast))
        named = np.array([bool(person.names) for person in cast], dtype=bool)
        mentions = {name: column[:-1] for name, column in self.mention_syntax.items()}
        subject = mentions["subject"]
        towards_another = mentions["with_verb_towards_another"]

        def total(values: Array) -> Array:
            return np.bincount(self.who, values, len(cast))

        kinds = ("named", "animal", "indefinite", "guess")
        columns: dict[str, Any] = {
            **{kind: [person.kind == kind for person in cast] for kind in kinds},
            "titled": [any(name.titles for name in person.names) for person in cast],
            "has_epithet": [bool(person.epithets) for person in cast],
            "log_mentions": np.log1p(np.minimum(counts, 40)) / 2,
            "prominence": np.minimum(counts / counts[named].max(initial=1), 1),
            "named_first": named & (np.arange(len(cast)) == 0),
            "announced_they": self._announced(named),
            "share_as_subject": total(subject) / np.maximum(counts, 1),
            "ever_coordinated": total(mentions["coordinated"]) > 0,
            "helps": total(towards_another * subject) > 0,
            "is_helped": total(towards_another * (1 - subject)) > 0,
            **columns_of(
                list(map(self._thing_like, cast)), ["with_article", "as_place", "as_modifier"]
            ),
            "name_doubt": [2 * min((n.doubt for n in person.names), default=0) for person in cast],
            "named_once": named & (counts == 1),
            "unnamed_definite": list(map(self._enters_with_the, cast)),
        }
        return {name: np.asarray(column, np.float32) for name, column in columns.items()}

    def _announced(self, named: Array) -> Array:
        """Which people stand nearest to words such as "nonbinary" and "they/them"."""
        tokens = self.tokens
        announced = np.zeros(len(self.cast))
        for i, word in enumerate(tokens.lower):
            if not word.startswith(("non", "gender", "agender", "they", "mx")):
                continue
            if len(self.at) and _ANNOUNCEMENT.match(" ".join(tokens.lower[i : i + 3])):
                distance = np.abs(self.at - i) + 5 * (self.at > i + 4) + 15 * ~named[self.who]
                announced[self.who[distance.argmin()]] = 1
        return announced

    def _enters_with_the(self, person: Person) -> bool:
        if person.names or not person.nouns:
            return False
        articles = self.tokens.children(person.nouns[0], "det")
        return any(self.tokens.lower[article] == "the" for article in articles)

    def _thing_like(self, person: Person) -> Array:
        """How often a name is used as that of an inn or a town is. The name finder may miss it."""
        tokens = self.tokens
        uses = [
            (
                tokens.at(name.first - 1) in ("the", "a")
                or bool(tokens.children(name.last, "det")),
                tokens.at(name.first - 1) in ("in", "at", "from", "of")
                and tokens.at(name.last + 1) != "'s",
                tokens.dep[name.last] in ("compound", "amod", "nmod", "intj"),
            )
            for name in person.names
        ]
        return np.asarray(np.mean(uses or [(False, False, False)], axis=0))

    @cached_property
    def governors(self) -> Columns:
        """For each pronoun, the fields of `Governors`. No pronoun governs itself."""
        mentions = {**self.person_at, **dict.fromkeys(self.pronouns.tolist(), -1)}
        speakers = syntax.speakers(self.tokens, mentions)
        rows = [self._governors(i, speakers) for i in self.pronouns.tolist()]
        return {
            name: np.where(column == self.pronouns, syntax.NOBODY, column)
            for name, column in columns_of(rows, Governors._fields, int).items()
        }

    def _governors(self, i: int, speakers: dict[int, int]) -> Governors:
        tokens = self.tokens
        nobody = syntax.NOBODY
        verb = syntax.clause_of(tokens, i)
        above = root = syntax.clause_of(tokens, verb)
        while tokens.head[root] != root:
            root = tokens.head[root]
        return Governors(
            subject=syntax.subject_of(tokens, verb),
            subject_above=syntax.subject_of(tokens, above) if above != verb else nobody,
            root_subject=syntax.subject_of(tokens, root),
            object=next(iter(tokens.children(verb, "dobj", "dative")), nobody),
            object_above=next(iter(tokens.children(above, "dobj", "dative")), nobody),
            possession=tokens.head[i] if tokens.dep[i] == "poss" else nobody,
            speaker=speakers.get(tokens.quote[i], nobody),
        )

    def _use(self, i: int) -> PronounUse:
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
        )

    @cached_property
    def pronoun_features(self) -> Columns:
        at = self.pronouns.tolist()
        they = self.sets == THEY
        columns = columns_of([self.syntax_of(i, i) for i in at], Syntax._fields)
        for of_nouns_only in ("possessed", "indefinite", "with_verb_towards_another"):
            del columns[of_nouns_only]
        columns |= columns_of(list(map(self._use, at)), PronounUse._fields)
        columns["they"] = they
        for kind, positions in self.plurals.items():
            near = self.nearness(self.pronouns, _last_before(positions, self.pronouns))
            columns |= {f"they_after_{kind}.{name}": they * value for name, value in near.items()}
        columns["they_with_plural_subject"] = they * [
            s >= 0 and (self.tokens.tag[s] == "NNS" or self._is_coordinated(s))
            for s in self.governors["subject"].tolist()
        ]
        return columns

    @cached_property
    def plurals(self) -> Columns:
        """Where the things are that a plural "they" could stand for, by kind."""
        tokens = self.tokens
        people = wordlists.section_of("words/people")
        collective = wordlists.sections("words/people")["collective"]
        nouns = [i for i, tag in enumerate(tokens.tag) if tag in ("NNS", "NNPS")]
        crowds = [
            i
            for i in nouns
            if tokens.lower[i][:-1] in people
            or tokens.lower[i].endswith(("men", "children", "people", "ers", "ors", "ies"))
        ]
        mentions = sorted([*self.at.tolist(), *self.pronouns.tolist()])
        kinds = {
            "plural": nouns,
            "crowd": crowds,
            "plural_subject": [i for i in nouns if tokens.dep[i] in SUBJECTS],
            "collective": [
                i
                for i, word in enumerate(tokens.lower)
                if word in collective or word in ("together", "both")
            ],
            "pair": [i for i in mentions if self._is_coordinated(i)],
        }
        return {kind: np.array(positions, dtype=int) for kind, positions in kinds.items()}

    def nearness(self, here: Array, there: Array) -> Columns:
        """How close two tokens are. `there` is -1 where there is none."""
        exists = there >= 0
        sentences = np.where(exists, np.abs(self.sentence[here] - self.sentence[there]), FAR)
        return {
            "closeness": exists / np.sqrt(1 + np.abs(here - there) / 4),
            "same_sentence": sentences == 0,
            "next_sentence": sentences == 1,
        }


def _last_before(positions: Array, at: Array) -> Array:
    return np.append(positions, -1)[np.searchsorted(positions, at) - 1]
