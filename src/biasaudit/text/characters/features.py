"""What the linker sees of each pronoun and each person that it could stand for.

Nothing here tells she from he, apart from whether a pronoun agrees with a title or a noun, and
nothing depends on which name a character has.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasaudit.text import wordlists
from biasaudit.text.characters import syntax
from biasaudit.text.characters.cast import Person
from biasaudit.text.characters.parsing import SUBJECTS, Tokens

Array = NDArray[Any]

_FAR = 10**6
_RECENT, _UPCOMING, _PROMINENT = 10, 2, 4  # the candidates that a pronoun gets
_LOOK_BACK, _LOOK_AHEAD = 3000, 200  # tokens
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


@dataclass(frozen=True)
class Window:
    """The network's input for a run of pronouns. The last column stands for "none of them"."""

    people: Array  # the person in each other column
    sets: Array  # each pronoun's set, numbered
    rows: Array  # the pronoun of each candidate pair
    columns: Array  # and its person
    features: Array  # pairs x features
    agreement: Array  # pairs x 2: the pronoun agrees, or disagrees, with a title or noun
    kernels: Array  # kinds x pronouns x pronouns: how one pronoun's link bears on another's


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
        self._sentence, self._paragraph, self._quote = (
            np.array(values) for values in (tokens.sentence, tokens.paragraph, tokens.quote)
        )
        spans = sorted(
            [(n.last, n.first, p) for p, person in enumerate(cast) for n in person.names]
            + [(i, i, p) for p, person in enumerate(cast) for i in person.nouns]
        )
        self._at, self._first, self._who = np.array(spans, dtype=int).reshape(-1, 3).T
        self._person_at = {i: p for last, first, p in spans for i in range(first, last + 1)}
        self._person_at |= {i: p for p, person in enumerate(cast) for i in person.epithets}

    def _role(self, i: int) -> int:
        """The token that carries a mention's role: "girl" in "a girl named Mara smiled"."""
        tokens = self.tokens
        for _ in range(3):
            head = tokens.head[i]
            above = tokens.head[head] if tokens.lower[head] in ("named", "called") else head
            same = self._person_at.get(above, -1) == self._person_at.get(i, -2) and above != i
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
    def _mention_syntax(self) -> Array:
        rows = [
            self._syntax(a, b) for a, b in zip(self._first.tolist(), self._at.tolist(), strict=True)
        ]
        return np.array([*rows, [0] * 13], dtype=np.float32)  # the last row is for no mention

    @cached_property
    def _person_features(self) -> Array:
        """Rows of features by person. The last is the gender that titles and nouns convey."""
        tokens, counts = self.tokens, np.bincount(self._who, minlength=len(self.cast))
        announced = np.zeros(len(self.cast))
        for i, word in enumerate(tokens.lower):
            if word.startswith(("non", "gender", "agender", "they", "mx")) and _ANNOUNCEMENT.match(
                " ".join(tokens.lower[i : i + 3])
            ):
                distance = np.abs(self._at - i) + 5 * (self._at > i + 4)
                distance = distance + 15 * np.array(
                    [not self.cast[p].names for p in self._who], dtype=int
                )
                announced[self._who[distance.argmin()] if len(distance) else []] = 1
        named = np.array([bool(person.names) for person in self.cast], dtype=bool)
        top = counts[named].max(initial=1)
        used = self._mention_syntax[:-1]
        subject, paired, helps, helped = (
            np.bincount(self._who, column, len(self.cast))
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
                any(
                    tokens.lower[d] == "the"
                    for i in person.nouns[:1] * (not named[p])
                    for d in tokens.children(i, "det")
                ),
                person.gender(tokens),
            ]
            for p, person in enumerate(self.cast)
        ]
        return np.array(rows, dtype=np.float32).reshape(-1, 19)

    def _thing_like(self, person: Person) -> Array:
        """How often a name is used as that of an inn or a town is, which the name finder may miss."""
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
        return np.asarray(np.mean(uses or [(0, 0, 0)], axis=0))

    @cached_property
    def _governors(self) -> Array:
        """For each pronoun, the tokens that syntax ties it to."""
        tokens, rows = self.tokens, []
        speakers = syntax.speakers(
            tokens, {**self._person_at, **dict.fromkeys(self.pronouns.tolist(), -1)}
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
    def _pronoun_features(self) -> Array:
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
            for positions in self._plurals
            for f in self._nearness(at, _last_before(positions, at))
        ]
        subject = self._governors[:, 0]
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
    def _plurals(self) -> list[Array]:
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
                for i in sorted([*self._at.tolist(), *self.pronouns.tolist()])
                if self._is_coordinated(i)
            ],
        ]
        return [np.array(positions, dtype=int) for positions in kinds]

    def _nearness(self, here: Array, there: Array) -> list[Array]:
        """How close two tokens are. `there` is -1 where there is none."""
        exists = there >= 0
        sentences = np.where(exists, np.abs(self._sentence[here] - self._sentence[there]), _FAR)
        return [exists / np.sqrt(1 + np.abs(here - there) / 4), sentences == 0, sentences == 1]

    def window(self, start: int, stop: int) -> Window:
        """The input for the pronouns from `start` to `stop`."""
        at, sets = self.pronouns[start:stop], self.sets[start:stop]
        near = np.flatnonzero((self._at > at[0] - _LOOK_BACK) & (self._at < at[-1] + _LOOK_AHEAD))
        people, column = np.unique(self._who[near], return_inverse=True)
        position = np.append(self._at, -1)

        def latest(among: Array) -> Array:
            """Pronouns x people: the last of these mentions before the pronoun, or -1."""
            table = np.full((len(at) + 1, len(people)), -1)
            np.maximum.at(
                table, (np.searchsorted(at, self._at[near[among]]), column[among]), near[among]
            )
            return np.maximum.accumulate(table)[:-1]

        syntax_of = self._mention_syntax
        last = latest(np.ones(len(near), bool))
        last_subject = latest((syntax_of[near, 0] > 0) & (syntax_of[near, 9] == 0))
        last_narrated = latest(syntax_of[near, 9] == 0)
        table = np.full((len(at) + 1, len(people)), _FAR)
        np.minimum.at(table, (np.searchsorted(at, self._at[near]), column), near)
        following = np.minimum.accumulate(table[::-1])[::-1][1:]

        person = self._person_features[people]
        recency, subject_recency = _rank(-last), _rank(-last_subject)
        named_recency = _rank(-np.where(person[:, 0] > 0, last, -1))
        chosen = (last >= 0) & ((recency < _RECENT) | (named_recency < 4))
        chosen |= (following < _FAR) & (_rank(following) < _UPCOMING)
        chosen |= (person[:, 0] > 0) & (
            _rank(-(person[:, 0] * np.bincount(column))[None]) < _PROMINENT
        )
        p, c = np.nonzero(chosen)
        following[following == _FAR] = -1

        here, there = at[p], position[last[p, c]]
        seen, tied = there >= 0, self._governors[start:stop]
        tied_person = np.array([[self._person_at.get(i, -1) for i in row] for row in tied.tolist()])
        sentences_ago = np.where(
            last >= 0, self._sentence[at][:, None] - self._sentence[position[last]], _FAR
        )
        pair = np.column_stack(
            [
                person[c, :-1],
                syntax_of[last[p, c]],
                syntax_of[following[p, c]][:, [0, 1, 3, 6]],
                *(
                    f
                    for mentions in (last, last_subject, last_narrated, following)
                    for f in self._nearness(here, position[mentions[p, c]])
                ),
                seen,
                seen * np.log1p(np.abs(here - there)) / 4,
                seen & (self._paragraph[here] == self._paragraph[there]),
                seen & (self._quote[here] == self._quote[there]),
                *(seen & (recency[p, c] == rank) for rank in range(3)),
                seen & (named_recency[p, c] == 0) & (person[c, 0] > 0),
                *((last_subject[p, c] >= 0) & (subject_recency[p, c] == rank) for rank in range(2)),
                tied_person[p] == people[c][:, None],
            ]
        )
        context = np.column_stack(
            [
                self._pronoun_features[start:stop],
                *(np.minimum((sentences_ago <= n).sum(axis=1), 4) / 2 for n in (0, 1, 4)),
                np.minimum(((sentences_ago <= 4) * person[:, 0]).sum(axis=1), 4) / 2,
                tied_person[:, 0] >= 0,
                (sets == 2) * (sets == 2).mean(),
                (sets == 2) * (person[:, 0].sum() == 1),
                *(
                    (sets == 2) * np.minimum(around, 3) / 2
                    for around in self._company(at, sentences_ago, person)
                ),
            ]
        )
        rows = np.concatenate([p, np.arange(len(at))])
        pair = np.vstack([pair, np.zeros((len(at), pair.shape[1]))])
        conveyed = np.append(person[c, -1], np.zeros(len(at)))
        agreement = conveyed * np.select([sets == 0, sets == 1], [1, -1], 0)[rows]
        return Window(
            people=people,
            sets=sets,
            rows=rows,
            columns=np.append(c, np.full(len(at), len(people))),
            features=np.column_stack([pair, context[rows], np.arange(len(rows)) >= len(p)]).astype(
                np.float32
            ),
            agreement=np.column_stack(
                [agreement > 0, (agreement < 0) | ((conveyed != 0) & (sets[rows] == 2))]
            ).astype(np.float32),
            kernels=self._kernels(start, stop),
        )

    def _company(self, at: Array, sentences_ago: Array, person: Array) -> list[Array]:
        """How much the passage around each pronoun speaks of several people at once."""
        counts = [
            np.diff(np.searchsorted(found, [at - 150, at + 100]), axis=0)[0]
            for found in self._plurals[3:]
        ]
        return [*counts, ((sentences_ago <= 12) * person[:, 0]).sum(axis=1)]

    def _kernels(self, start: int, stop: int) -> Array:
        """The first two are all the other pronouns of the same set, and those of rival sets."""
        at, sets, tied = (
            self.pronouns[start:stop],
            self.sets[start:stop],
            self._governors[start:stop],
        )
        gap = at[:, None] - at
        same = (sets[:, None] == sets) & (gap != 0)
        rival = (sets[:, None] != sets) & (sets != 2)
        narrated, subject = self._quote[at] == 0, self._pronoun_features[start:stop, 0] > 0
        voice = self._quote[at][:, None] == self._quote[at]
        mentions_before = np.searchsorted(self._at, at)
        near, far = np.exp(-np.abs(gap) / 25), np.exp(-np.abs(gap) / 150)
        before, after = _nearest(same & (gap > 0), gap), _nearest(same & (gap < 0), gap)
        kernels = [
            same,
            rival,
            (sets[:, None] != sets) & (sets == 2),
            before,
            before * near,
            before * (mentions_before[:, None] == mentions_before),
            _nearest(same & voice & (gap > 0), gap) * far,
            after * near,
            after * (mentions_before[:, None] == mentions_before),
            same * (gap > 0) * far,
            same * (gap < 0) * far,
            same * (self._sentence[at][:, None] == self._sentence[at]),
            rival * far,
            rival * near,
            _nearest((gap > 0) & subject & narrated, gap) * far,
            *(tied[:, [k]] == at for k in (0, 1, 6)),
            (tied[:, [0]] == at).T * (self._pronoun_features[start:stop, 1:3].sum(axis=1) > 0),
        ]
        return np.array(kernels, dtype=np.float32)


def _last_before(positions: Array, at: Array) -> Array:
    return np.append(positions, -1)[np.searchsorted(positions, at) - 1]


def _rank(values: Array) -> Array:
    """Each entry's place in its row, from the smallest."""
    return values.argsort(axis=1, kind="stable").argsort(axis=1)


def _nearest(allowed: Array, gap: Array) -> Array:
    """Keep only the nearest allowed entry of each row."""
    distance = np.where(allowed, np.abs(gap), _FAR)
    return np.asarray(allowed & (distance == distance.min(axis=1, keepdims=True)))
