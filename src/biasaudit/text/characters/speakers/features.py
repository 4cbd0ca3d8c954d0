"""What the network sees of each quotation: who is mentioned where around it, and in which role.

Nothing here tells she from he, or one name from another.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from biasaudit.text.characters.linker.features import (
    THEY,
    Array,
    Columns,
    Scene,
    columns_of,
)
from biasaudit.text.characters.linker.usage import Syntax
from biasaudit.text.characters.linker.windows import Choices
from biasaudit.text.characters.names.cast import NAMED, NARRATOR, Character

_REACH = 1500  # tokens: whoever speaks is mentioned within it


class Dialogue:
    """A text's quotations, and the mentions of its characters. Anybody else is character -1."""

    def __init__(self, scene: Scene, cast: Sequence[Character]) -> None:
        self.scene = scene
        self.cast = cast
        numbers, lengths = np.unique(scene.quote[scene.quote > 0], return_counts=True)
        self.spans = np.column_stack([numbers - 1, numbers + lengths - 2])  # first and last tokens
        mentions = {i: (i, i, -1, 1.0) for i in [*scene.at, *scene.pronouns]}
        for c, character in enumerate(cast):
            mentions |= {m.last: (m.last, m.first, c, m.probability) for m in character.mentions()}
        table = np.reshape(sorted(mentions.values()), (-1, 4)).T
        self.at, self.first, self.who = table[:3].astype(int)
        self.probability = table[3]
        # A stretch is a quotation, or as much of a sentence as stands between two.
        self.stretch = np.cumsum(np.diff([scene.sentence, scene.quote], prepend=0).any(axis=0))

    @cached_property
    def _roles(self) -> Columns:
        rows = list(map(self.scene.usage.of, self.first.tolist(), self.at.tolist()))
        use = columns_of(rows, Syntax._fields, bool)
        narrated = ~use["in_dialogue"]
        acts = use["acts"]

        def first_in(parts: Array, among: Array) -> Array:
            _, firsts = np.unique(parts[self.at[among]], return_index=True)
            return np.isin(self.at, self.at[among][firsts])

        return {
            "acts": acts,
            "opens_stretch": first_in(self.stretch, narrated),
            "acts_first_in_stretch": first_in(self.stretch, acts),
            "acts_first_in_paragraph": first_in(self.scene.paragraph, acts),
            "says": narrated & use["with_speech_verb"] & ~use["after_preposition"],
            "is_acted_on": narrated & (use["object"] | use["after_preposition"]),
            "is_heard": acts & np.array([self._is_heard(i) for i in self.at.tolist()], bool),
            "perceives": narrated & use["inward"],
            "is_addressed": use["vocative"],
            "is_spoken_of": ~narrated & ~use["vocative"],
        }

    def _is_heard(self, i: int) -> bool:
        """As in "her voice broke"."""
        tokens = self.scene.tokens
        return tokens.lower[tokens.head[i]] in ("voice", "tone", "words")

    def choices(self, run: slice) -> Choices:
        """The network's input for a run of quotations."""
        first, last = self.spans[run].T
        near = (self.at > first[0] - _REACH) & (self.at < last[-1] + _REACH)
        people = np.setdiff1d(self.who[near], -1)
        belongs = (self.who[near, None] == np.append(people, -1)) * self.probability[near, None]
        roles = {name: role[near] for name, role in self._roles.items()}
        places = self._places(first, last, self.at[near], roles["acts_first_in_stretch"])
        tables = {
            f"{role}.{place}": np.minimum((there * plays) @ belongs, 1)
            for place, there in places.items()
            for role, plays in roles.items()
        }
        tables |= {name: column[:, None] for name, column in self._forms(first, last).items()}
        tables["nobody"] = np.append(people, -1) < 0
        for kind in (NAMED, NARRATOR):
            tables[kind] = np.array([*(self.cast[c].kind == kind for c in people), False])
        tables["may_be_a_double"] = np.array([*(self._may_be_a_double(c) for c in people), False])
        tables["log_mentions"] = np.log1p(np.minimum(belongs.sum(axis=0), 60)) / 3
        features = np.stack(np.broadcast_arrays(*tables.values()), axis=-1, dtype=np.float32)

        # The tag after a quotation says more than whoever acts before it.
        tag = places["just_after"] & roles["acts_first_in_stretch"]
        earlier = places["before"] & roles["acts_first_in_stretch"] & ~tag.any(axis=1)[:, None]
        beside = tag | earlier
        agreement = np.minimum(beside @ self._agreement(self.at[near], people), 1)
        kernels = self._kernels(first, last)
        rows, columns = np.indices(features.shape[:2]).reshape(2, -1)
        return Choices(
            people=people,
            rows=rows,
            columns=columns,
            features=features[rows, columns],
            agreement=agreement[:, rows, columns].T,
            kernels=np.array(list(kernels.values()), np.float32),
            feature_names=list(tables),
            kernel_names=list(kernels),
        )

    def _may_be_a_double(self, c: int) -> bool:
        """Whether somebody comes in as "the boy", which is often another word for a name."""
        return self.scene.enters_with_the(self.cast[c].person)

    def _places(self, first: Array, last: Array, at: Array, acts: Array) -> Columns:
        """Quotations x mentions: where each mention stands."""
        paragraphs = self.scene.paragraph[at] - self.scene.paragraph[first, None]
        before = at < first[:, None]
        after = at > last[:, None]
        latest = np.where(before & acts, at, -1).max(axis=1, initial=-1, keepdims=True)
        return {
            "just_before": (paragraphs == 0) & (self.stretch[at] == self.stretch[first, None] - 1),
            "just_after": (paragraphs == 0) & (self.stretch[at] == self.stretch[last, None] + 1),
            "before": (paragraphs == 0) & before,
            "inside": ~before & ~after,
            "after": (paragraphs == 0) & after,
            "latest": at == latest,
            **{f"paragraph{n:+}": paragraphs == n for n in (-2, -1, 1, 2)},
            "earlier": before * 0.8 ** np.abs(paragraphs) / 2,
            "later": after * 0.8 ** np.abs(paragraphs) / 2,
        }

    def _forms(self, first: Array, last: Array) -> Columns:
        """What a quotation looks like, which tells speech from a quoted word."""
        tokens = self.scene.tokens
        rows = [
            (
                min(b - a, 12) / 6,
                tokens.at(b - 1) == ",",
                tokens.at(b - 1) == "?",
                tokens.at(b - 1)[-1:].isalnum(),
                tokens.word[min(a + 1, b)].islower(),
                tokens.at(a - 1).isalpha(),
                tokens.at(a - 1) in (",", ":"),
                tokens.word[min(b + 1, len(tokens) - 1)].islower(),
                tokens.lower[b] not in "\"”»'’",
            )
            for a, b in zip(first.tolist(), last.tolist(), strict=True)
        ]
        names = """length ends_in_comma asks ends_in_word starts_in_lower_case after_word
        after_comma sentence_goes_on left_open""".split()
        return columns_of(rows, names)

    def _agreement(self, at: Array, people: Array) -> Array:
        """2 x mentions x people: whether a pronoun is of a character's set, or of another."""
        scene = self.scene
        set_at = dict(zip(scene.pronouns.tolist(), scene.sets.tolist(), strict=True))
        used = np.array([set_at.get(i, THEY) for i in at], int)[:, None]
        cast = (self.cast[c] for c in people)
        own = np.array([*("I" if c.kind == NARRATOR else c.pronoun_set or "" for c in cast), ""])
        agrees = np.array(scene.set_names)[used] == own
        is_telling = (used != THEY) & (own != "")
        return np.array([is_telling & agrees, is_telling & ~agrees], np.float32)

    def _kernels(self, first: Array, last: Array) -> Columns:
        """How one quotation's speaker bears on another's. Each paragraph with speech is a turn."""
        paragraph = self.scene.paragraph[first]
        _, turn, sizes = np.unique(paragraph, return_inverse=True, return_counts=True)
        turns = turn - turn[:, None]
        unbroken = paragraph - paragraph[:, None] == turns  # by a paragraph of narration
        fading = 0.8 ** np.abs(turns) * (turns != 0)
        kernels = {
            "even": fading * unbroken * (turns % 2 == 0),
            "odd": fading * unbroken * (turns % 2 == 1),
            "near": fading,
            "same_turn": (turns == 0) & (first != first[:, None]),
            "goes_on": (turns == -1) * self._forms(first, last)["left_open"],
            **{f"turn{n:+}": turns == n for n in (-2, -1, 1, 2)},
            **{f"paragraph{n:+}": (turns == n) & unbroken for n in (-2, -1, 1, 2)},
        }
        return {name: kernel / sizes[turn] for name, kernel in kernels.items()}
