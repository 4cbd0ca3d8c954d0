"""What the linker sees of each pronoun, mention and person.

Nothing here tells she from he, apart from whether a pronoun agrees with a title or a noun, and
nothing depends on which name a character has.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biasaudit.text import wordlists
from biasaudit.text.characters.linker.usage import PronounUse, Syntax, Usage
from biasaudit.text.characters.names.cast import Person
from biasaudit.text.characters.parse import syntax
from biasaudit.text.characters.parse.parsing import SUBJECTS, Tokens
from biasaudit.text.characters.parse.pronouns import FIRST_PERSON

Array = NDArray[Any]
Columns = dict[str, Array]  # features by name

FAR = 10**6
SHE, HE, THEY = range(3)  # the numbers of the pronoun sets; the user's own come after them
_ANNOUNCEMENT = re.compile(
    r"non ?-? ?binary|genderqueer|genderfluid|agender|they / them|they/them|\bmx\b"
)


class Governors(NamedTuple):
    """The tokens that syntax, or the run of the paragraphs, ties a pronoun to."""

    subject: int
    subject_above: int
    root_subject: int
    object: int
    object_above: int
    possession: int
    speaker: int
    subjects_owner: int
    last_actor: int
    leads_paragraph: int
    leads_last_paragraph: int
    leads_last_paragraph_but_one: int
    leads_next_paragraph: int
    addressed: int
    addressed_before: int


def columns_of(rows: Sequence[Any], names: Sequence[str], dtype: Any = np.float32) -> Columns:
    return dict(zip(names, np.array(rows, dtype).reshape(-1, len(names)).T, strict=True))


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
        self._spans = [(first, last) for last, first, _ in spans]
        self.at, _, self.who = np.array(spans, dtype=int).reshape(-1, 3).T
        self.person_at = {i: p for last, first, p in spans for i in range(first, last + 1)}
        self.person_at |= {i: p for p, person in enumerate(cast) for i in person.epithets}
        self.usage = Usage(tokens, self.person_at)

    @cached_property
    def mention_syntax(self) -> Columns:
        """A row for each mention, and a last one that stands for no mention."""
        rows = starmap(self.usage.of, self._spans)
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
            "unnamed_definite": list(map(self.enters_with_the, cast)),
            "log_acts": np.log1p(np.minimum(total(mentions["acts"]), 20)) / 2,
            "only_spoken_of": total(mentions["in_dialogue"]) == counts,
            "share_possessed": total(mentions["possessed"]) / np.maximum(counts, 1),
            "share_inward": total(mentions["inward"]) / (counts + 2) * 4,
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

    def enters_with_the(self, person: Person) -> bool:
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

    @cached_property
    def actors(self) -> list[int]:
        """For each sentence with narration, the first token that acts in it. It may be "I"."""
        tokens = self.tokens
        own = [i for i, word in enumerate(tokens.lower) if word in FIRST_PERSON]
        mentions = sorted([*self._spans, *((i, i) for i in [*self.pronouns.tolist(), *own])])
        first: dict[int, int] = {}
        for span in mentions:
            if self.usage.of(*span).acts:
                first.setdefault(tokens.sentence[span[1]], span[1])
        return list(first.values())

    @cached_property
    def leaders(self) -> dict[int, int]:
        """The first actor of each paragraph."""
        return {self.tokens.paragraph[i]: i for i in reversed(self.actors)}

    @cached_property
    def _addressed(self) -> dict[int, int]:
        """Who is addressed in each paragraph."""
        spans = (span for span in self._spans if self.usage.of(*span).vocative)
        return {self.tokens.paragraph[last]: last for _, last in spans}

    def _governors(self, i: int, speakers: dict[int, int]) -> Governors:
        tokens = self.tokens
        nobody = syntax.NOBODY
        verb = syntax.clause_of(tokens, i)
        above = root = syntax.clause_of(tokens, verb)
        while tokens.head[root] != root:
            root = tokens.head[root]
        subject = syntax.subject_of(tokens, verb)
        paragraph = tokens.paragraph[i]
        earlier = bisect_left(self.actors, tokens.sentence[i], key=tokens.sentence.__getitem__)
        return Governors(
            subject=subject,
            subject_above=syntax.subject_of(tokens, above) if above != verb else nobody,
            root_subject=syntax.subject_of(tokens, root),
            object=next(iter(tokens.children(verb, "dobj", "dative")), nobody),
            object_above=next(iter(tokens.children(above, "dobj", "dative")), nobody),
            possession=tokens.head[i] if tokens.dep[i] == "poss" else nobody,
            speaker=speakers.get(tokens.quote[i], nobody),
            subjects_owner=next(iter(tokens.children(subject, "poss")), nobody),
            last_actor=self.actors[earlier - 1] if earlier else nobody,
            leads_paragraph=self.leaders.get(paragraph, nobody),
            leads_last_paragraph=self.leaders.get(paragraph - 1, nobody),
            leads_last_paragraph_but_one=self.leaders.get(paragraph - 2, nobody),
            leads_next_paragraph=self.leaders.get(paragraph + 1, nobody),
            addressed=self._addressed.get(paragraph, nobody),
            addressed_before=self._addressed.get(paragraph - 1, nobody),
        )

    @cached_property
    def pronoun_features(self) -> Columns:
        at = self.pronouns.tolist()
        they = self.sets == THEY
        columns = columns_of([self.usage.of(i, i) for i in at], Syntax._fields)
        for of_nouns_only in ("possessed", "indefinite", "with_verb_towards_another"):
            del columns[of_nouns_only]
        columns |= columns_of(list(map(self.usage.of_pronoun, at)), PronounUse._fields)
        columns["they"] = they
        paragraphs = self.paragraph[self.pronouns]
        columns["leads_paragraph"] = np.isin(self.pronouns, list(self.leaders.values()))
        with_speech = np.unique(self.paragraph[self.quote > 0])
        for back in range(3):
            columns[f"speech_{back}_back"] = np.isin(paragraphs - back, with_speech)
        narrated = [self.tokens.lower[i] in FIRST_PERSON for i in self.actors]
        columns["told_by_i"] = np.full(len(at), min(4 * sum(narrated) / (len(narrated) + 1), 1))
        for kind, positions in self.plurals.items():
            near = self.nearness(self.pronouns, _last_before(positions, self.pronouns))
            columns |= {f"they_after_{kind}.{name}": they * value for name, value in near.items()}
        columns["they_with_plural_subject"] = they * [
            s >= 0 and (self.tokens.tag[s] == "NNS" or self.usage.is_coordinated(s))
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
            "pair": [i for i in mentions if self.usage.is_coordinated(i)],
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
