"""Each pronoun and noun picks the mention that it goes back to, by what an encoder saw.

The picks are then followed to the people at their ends. The linker takes that as more evidence.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from biasaudit.text.characters.linker import network
from biasaudit.text.characters.linker.blinding import shown_words
from biasaudit.text.characters.linker.features import HE, SHE, THEY, Array, Columns, Scene

NAME, NOUN, PRONOUN = range(3)
BEFORE, NAMES_AFTER = 40, 3  # the mentions that one may pick
SLOTS = BEFORE + NAMES_AFTER + 1
_FARTHEST_NAME = 100  # tokens ahead
TRUSTS = (0, 1, -1)  # in titles and gendered nouns: none, full, or that they mean the opposite


class Reading(NamedTuple):
    """What an encoder saw of the mentions in one stretch of a text."""

    first: int  # the first mention in sight
    own: range  # the mentions that this stretch, and no other, speaks for
    states: Array  # own mentions x features
    attention: Array  # mentions in sight x the same x heads


class Encoder(Protocol):
    def read(self, words: Sequence[str], mentions: Array, /) -> Iterator[Reading]:
        """Read the words in order. `mentions` are places among them."""


@dataclass(frozen=True)
class Mentions:
    """A scene's names, nouns and pronouns, in order."""

    scene: Scene
    at: Array  # the token of each
    kind: Array
    person: Array  # whom a name or a noun stands for by the rules, else -1
    sets: Array  # a pronoun's set, else -1

    @classmethod
    def of(cls, scene: Scene) -> "Mentions":
        rows = {i: (i, PRONOUN, -1, s) for i, s in zip(scene.pronouns, scene.sets, strict=True)}
        for p, person in enumerate(scene.cast):
            rows |= {i: (i, NOUN, p, -1) for i in person.nouns + person.epithets}
            rows |= {name.last: (name.last, NAME, p, -1) for name in person.names}
        return cls(scene, *np.array(sorted(rows.values()), dtype=int).reshape(-1, 4).T)

    @cached_property
    def is_settled(self) -> Array:
        """Whether a mention is a named character's already, and so picks nothing."""
        named = np.append(self.scene.person_features["named"] > 0, False)
        return np.asarray(named[self.person])

    @cached_property
    def candidates(self) -> Array:
        """Mentions x slots: the mentions that each may pick, or -1."""
        rows = np.arange(len(self.at))
        names = np.flatnonzero(self.kind == NAME)
        before = np.maximum(rows[:, None] - np.arange(1, BEFORE + 1), -1)
        following = np.searchsorted(names, rows, "right")[:, None] + np.arange(NAMES_AFTER)
        after = np.append(names, -1)[np.minimum(following, len(names))]
        after[self.at[after] > self.at[:, None] + _FARTHEST_NAME] = -1
        return np.where(self.is_settled[:, None], -1, np.hstack([before, after]))

    @cached_property
    def _roles(self) -> Columns:
        rows = map(self.scene.usage.of, self.at.tolist(), self.at.tolist())
        names = "subject object possessor coordinated vocative in_dialogue indefinite".split()
        table = np.array([[getattr(row, name) for name in names] for row in rows], np.float32)
        return dict(zip(names, table.reshape(-1, len(names)).T, strict=True))

    def features(self, rows: Array, picks: Array) -> Array:
        """Pairs x features, none of which tells she from he."""
        scene = self.scene
        here = self.at[rows]
        there = self.at[picks]
        pronouns = (self.kind[rows] == PRONOUN) & (self.kind[picks] == PRONOUN)
        apart = np.abs(scene.sentence[here] - scene.sentence[there])
        columns = [
            *(self.kind[side] == kind for side in (rows, picks) for kind in (NAME, NOUN)),
            *(self.sets[side] == THEY for side in (rows, picks)),
            *(role[side] for side in (rows, picks) for role in self._roles.values()),
            pronouns & (self.sets[rows] == self.sets[picks]),
            pronouns & (self.sets[rows] != self.sets[picks]),
            (self.person[rows] == self.person[picks]) & (self.person[rows] >= 0),
            self.is_settled[picks],
            np.append(scene.person_features["prominence"], 0)[self.person[picks]],
            np.append(scene.person_features["announced_they"], 0)[self.person[picks]],
            picks > rows,
            np.log(np.abs(rows - picks)) / 2,
            np.log(np.abs(here - there)) / 3,
            *(apart == n for n in range(3)),
            scene.paragraph[here] == scene.paragraph[there],
            scene.quote[here] == scene.quote[there],
        ]
        return np.column_stack(columns).astype(np.float32)

    def agreement(self, rows: Array, picks: Array, trust: int) -> Array:
        """Pairs x 2: whether a title or a noun agrees with the other mention, or disagrees."""
        conveyed = np.append(self.scene.genders, 0)[self.person]
        gender = trust * conveyed + (self.sets == SHE).astype(int) - (self.sets == HE)
        either = (conveyed[rows] != 0) | (conveyed[picks] != 0)
        product = gender[rows] * gender[picks] * either
        return np.column_stack([product > 0, product < 0]).astype(np.float32)


class Pairs(NamedTuple):
    """The network's input for a stretch: each pair is a mention and one of its candidates."""

    own: range
    states: Array
    rows: Array
    slots: Array
    picks: Array
    features: Array  # the rules', and then the encoder's attention in both directions


def pairs_in(mentions: Mentions, encoder: Encoder) -> Iterator[Pairs]:
    for seen in encoder.read(shown_words(mentions.scene), mentions.at):
        rows, slots = np.nonzero(mentions.candidates[seen.own] >= 0)
        rows += seen.own.start
        picks = mentions.candidates[rows, slots]
        visible = (picks >= seen.first) & (picks < seen.first + len(seen.attention))
        a, b = rows - seen.first, np.where(visible, picks - seen.first, 0)
        attention = np.hstack([seen.attention[a, b], seen.attention[b, a]]) * visible[:, None]
        features = [mentions.features(rows, picks), visible[:, None], np.sqrt(attention) * 4]
        yield Pairs(
            seen.own, seen.states, rows, slots, picks, np.hstack(features, dtype=np.float32)
        )


def pick(
    mentions: Mentions, stretches: Iterable[Pairs], weights: network.Weights
) -> "dict[int, Picks]":
    """The picks under each of `TRUSTS`. Only two stretches' pairs are ever in memory."""
    chances = {trust: np.zeros((len(mentions.at), SLOTS), np.float32) for trust in TRUSTS}
    members, _, width = weights["view"].shape
    views = np.zeros((members, len(mentions.at), width), np.float32)

    def score(pairs: Pairs) -> None:
        for trust in TRUSTS:
            agreement = mentions.agreement(pairs.rows, pairs.picks, trust)
            if trust == 0 or agreement.any():
                logs = network.antecedent_logs(weights, views, pairs, agreement, SLOTS)
                chances[trust][pairs.own] = np.exp(logs).mean(axis=0)
            else:
                chances[trust][pairs.own] = chances[0][pairs.own]

    waiting: list[Pairs] = []  # a name that follows may be in the next stretch
    for pairs in stretches:
        views[:, pairs.own] = network.mention_views(weights, pairs.states)
        if waiting:
            score(waiting.pop())
        waiting.append(pairs)
    score(waiting.pop())
    return {trust: Picks(mentions, chances[trust]) for trust in TRUSTS}


@dataclass(frozen=True)
class Picks:
    mentions: Mentions
    chances: Array  # mentions x slots; the last slot is for none

    def evidence(self, pronouns: Array, people: Array) -> tuple[Columns, Columns]:
        """For some pronouns' tokens: tables of pronouns x people, and of pronouns x pronouns.

        The people's last column is for nobody.
        """
        mentions = self.mentions
        rows = np.searchsorted(mentions.at, pronouns)
        first = max(rows[0] - 4 * BEFORE, 0)
        span = np.arange(first, rows[-1] + 1)
        column = np.full(len(mentions.scene.cast) + 1, len(people))
        column[people] = range(len(people))
        own = np.eye(len(people) + 1, dtype=np.float32)[column[mentions.person[span]]]
        steps = np.zeros((len(span), len(span)), np.float32)  # from a mention to an earlier one
        ends = own * self.chances[span, -1:]  # where a pick leads no further
        source, slot = np.nonzero(mentions.candidates[span] >= 0)
        target = mentions.candidates[span][source, slot]
        chance = self.chances[span][source, slot]
        inside = (target >= first) & (target < span[source])
        steps[source[inside], target[inside] - first] = chance[inside]
        np.add.at(
            ends, (source[~inside], column[mentions.person[target[~inside]]]), chance[~inside]
        )
        chains = np.linalg.inv(np.eye(len(span), dtype=np.float32) - steps)
        here = rows - first
        nouns = mentions.kind[span] != PRONOUN
        direct = ends[here] + steps[here][:, nouns] @ own[nouns]
        between = steps[np.ix_(here, here)]
        chained = np.tril(chains[np.ix_(here, here)], -1)
        return (
            {"followed": chains[here] @ ends, "direct": direct},
            {
                "picked": between,
                "picked_by": between.T,
                "chained": chained,
                "chained_by": chained.T,
            },
        )
