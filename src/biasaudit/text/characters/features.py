"""What the linker sees of each pronoun, mention and person.

Nothing here tells she from he, apart from whether a pronoun agrees with a title or a noun, and
nothing depends on which name a character has.
"""

import re
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasaudit.text import wordlists
from biasaudit.text.characters import syntax
from biasaudit.text.characters.cast import Person
from biasaudit.text.characters.parsing import SUBJECTS, Tokens

Array = NDArray[Any]

FAR = 10**6
_ROLES = [SUBJECTS, {"dobj", "dative"}, {"pobj"}, {"poss"}, {"attr", "oprd", "appos"}]
_ANNOUNCEMENT = re.compile(
    r"non ?-? ?binary|genderqueer|genderfluid|agender|they / them|they/them|\bmx\b"
)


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
        self.tokens, self.cast = tokens, cast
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

    def _syntax(self, first: int, i: int) -> list[float]:
        tokens, role = self.tokens, self._role(i)
        dep, verb = tokens.dep[role], syntax.clause_of(tokens, role)
        return [
            *(dep in deps for deps in _ROLES),
            tokens.dep[verb] in ("ROOT", "conj"),
            tokens.lower[verb] in syntax.SPEECH_VERBS,
            self._is_coordinated(i),
            syntax.is_vocative(tokens, first, i),
            tokens.quote[i] > 0,
            bool(tokens.children(i, "poss")),
            any(tokens.lower[d] in ("a", "an") for d in tokens.children(role, "det")),
            tokens.lower[verb] in _cues("towards_another"),
        ]

    def _is_coordinated(self, i: int) -> bool:
        tokens = self.tokens
        partners = [
            *tokens.children(i, "conj"),
            *([tokens.head[i]] if tokens.dep[i] == "conj" else []),
        ]
        return any(tokens.tag[j].startswith(("NN", "PRP")) for j in partners)

    @cached_property
    def mention_syntax(self) -> Array:
        rows = [
            self._syntax(a, b) for a, b in zip(self._first.tolist(), self.at.tolist(), strict=True)
        ]
        return np.array([*rows, [0] * 13], dtype=np.float32)  # the last row is for no mention

    @cached_property
    def person_features(self) -> Array:
        """Rows of features by person. The last is the gender that titles and nouns convey."""
        tokens, counts = self.tokens, np.bincount(self.who, minlength=len(self.cast))
        announced = np.zeros(len(self.cast))
        for i, word in enumerate(tokens.lower):
            if word.startswith(("non", "gender", "agender", "they", "mx")) and _ANNOUNCEMENT.match(
                " ".join(tokens.lower[i : i + 3])
            ):
                distance = np.abs(self.at - i) + 5 * (self.at > i + 4)
                distance = distance + 15 * np.array(
                    [not self.cast[p].names for p in self.who], dtype=int
                )
                announced[self.who[distance.argmin()] if len(distance) else []] = 1
        named = np.array([bool(person.names) for person in self.cast], dtype=bool)
        top = counts[named].max(initial=1)
        used = self.mention_syntax[:-1]
        subject, paired, helps, helped = (
            np.bincount(self.who, column, len(self.cast))
            for column in (
                used[:, 0],
                used[:, 7],
                used[:, 12] * used[:, 0],
                used[:, 12] * (1 - used[:, 0]),
            )
        )
        rows = [
            [
                *(person.kind == kind for kind in ("named", "animal", "indefinite", "guess")),
                any(name.titles for name in person.names),
                bool(person.epithets),
                np.log1p(min(counts[p], 40)) / 2,
                min(counts[p] / top, 1),
                p == 0 and named[p],
                announced[p],
                subject[p] / max(counts[p], 1),
                paired[p] > 0,
                helps[p] > 0,
                helped[p] > 0,
                *self._thing_like(person),
                2 * min((name.doubt for name in person.names), default=0),
                named[p] and counts[p] == 1,
                any(
                    tokens.lower[d] == "the"
                    for i in person.nouns[:1] * (not named[p])
                    for d in tokens.children(i, "det")
                ),
                person.gender(tokens),
            ]
            for p, person in enumerate(self.cast)
        ]
        return np.array(rows, dtype=np.float32).reshape(-1, 21)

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
    def governors(self) -> Array:
        """For each pronoun, the tokens that syntax ties it to."""
        tokens, rows = self.tokens, []
        speakers = syntax.speakers(
            tokens, {**self.person_at, **dict.fromkeys(self.pronouns.tolist(), -1)}
        )
        for i in self.pronouns.tolist():
            verb = syntax.clause_of(tokens, i)
            above = root = syntax.clause_of(tokens, verb)
            while tokens.head[root] != root:
                root = tokens.head[root]
            objects = [tokens.children(v, "dobj", "dative") for v in (verb, above)]
            tied = [
                syntax.subject_of(tokens, verb),
                syntax.subject_of(tokens, above) if above != verb else syntax.NOBODY,
                syntax.subject_of(tokens, root),
                *(found[0] if found else syntax.NOBODY for found in objects),
                tokens.head[i] if tokens.dep[i] == "poss" else syntax.NOBODY,
                speakers.get(tokens.quote[i], syntax.NOBODY),
            ]
            rows.append([syntax.NOBODY if token == i else token for token in tied])
        return np.array(rows, dtype=int)

    @cached_property
    def pronoun_features(self) -> Array:
        tokens, at = self.tokens, self.pronouns
        rows = [
            [
                *self._syntax(i, i)[:10],
                tokens.lower[i].endswith(("self", "selves")),
                tokens.lower[i] == "themself",
                tokens.opens_sentence(i),
                i == 0 or tokens.paragraph[i - 1] != tokens.paragraph[i],
                tokens.dep[i] == "poss" and tokens.tag[tokens.head[i]] == "NNS",
                *(
                    tokens.dep[i] == "poss" and tokens.lower[tokens.head[i]] in _cues(kind)
                    for kind in ("one_each", "shared", "given", "gained")
                ),
                tokens.dep[i] == "poss" and tokens.dep[tokens.head[i]] in SUBJECTS,
                tokens.dep[i] == "poss" and tokens.dep[tokens.head[i]] == "dobj",
                tokens.lower[syntax.clause_of(tokens, i)] in _cues("towards_another"),
                any(tokens.at(j) in _cues("together") for j in range(i - 2, i + 6)),
                tokens.dep[i] in SUBJECTS
                and any(
                    tokens.tag[a] == "NN"
                    and tokens.lower[a] in wordlists.section_of("words/people")
                    for a in tokens.children(tokens.head[i], "attr")
                ),
            ]
            for i in at.tolist()
        ]
        they = self.sets == 2
        plural = [
            they * f
            for positions in self.plurals
            for f in self.nearness(at, _last_before(positions, at))
        ]
        subject = self.governors[:, 0]
        plural.append(
            they
            * np.array(
                [
                    s >= 0 and (tokens.tag[s] == "NNS" or self._is_coordinated(s))
                    for s in subject.tolist()
                ]
            )
        )
        return np.column_stack([np.array(rows), they, *plural]).astype(np.float32)

    @cached_property
    def plurals(self) -> list[Array]:
        """Where the things are that a plural "they" could stand for, by kind."""
        tokens, people = self.tokens, wordlists.section_of("words/people")
        collective = wordlists.sections("words/people")["collective"]
        nouns = [i for i, tag in enumerate(tokens.tag) if tag in ("NNS", "NNPS")]
        crowds = [
            i
            for i in nouns
            if tokens.lower[i][:-1] in people
            or tokens.lower[i].endswith(("men", "children", "people", "ers", "ors", "ies"))
        ]
        kinds = [
            nouns,
            crowds,
            [i for i in nouns if tokens.dep[i] in SUBJECTS],
            [
                i
                for i, word in enumerate(tokens.lower)
                if word in collective or word in ("together", "both")
            ],
            [
                i
                for i in sorted([*self.at.tolist(), *self.pronouns.tolist()])
                if self._is_coordinated(i)
            ],
        ]
        return [np.array(positions, dtype=int) for positions in kinds]

    def nearness(self, here: Array, there: Array) -> list[Array]:
        """How close two tokens are. `there` is -1 where there is none."""
        exists = there >= 0
        sentences = np.where(exists, np.abs(self.sentence[here] - self.sentence[there]), FAR)
        return [exists / np.sqrt(1 + np.abs(here - there) / 4), sentences == 0, sentences == 1]


def _last_before(positions: Array, at: Array) -> Array:
    return np.append(positions, -1)[np.searchsorted(positions, at) - 1]
