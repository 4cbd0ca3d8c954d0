"""Find the doubles: "the boy" who is Tom, or "the old man" who is "her father".

Each unnamed person picks a named character, an earlier unnamed one, or nobody. The pronouns are
linked by then, so it is known who shares a set with whom. Nothing here tells she from he.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from biasaudit.text import wordlists
from biasaudit.text.characters.linker import network
from biasaudit.text.characters.linker.features import FAR, Array, Columns, Scene, columns_of
from biasaudit.text.characters.linker.usage import Syntax
from biasaudit.text.characters.linker.windows import Choices
from biasaudit.text.characters.names.candidates import is_introduced
from biasaudit.text.characters.names.cast import Character
from biasaudit.text.characters.parse.syntax import clause_of

_SURE = 0.6  # a wrong join costs more than a missed one
_STRIDE = 60  # unnamed people in a window
_REACH = 2000  # tokens around their first mentions


def join_doubles(doubles: "Doubles", weights: network.Weights | None = None) -> list[Character]:
    """The cast, once each double has been absorbed by the one that it is."""
    weights = weights or network.weights("doubles")
    cast = doubles.cast
    same_as = {}
    for unnamed, choices in doubles.windows():
        network.require_inputs(weights, "features", choices.feature_names)
        chances = network.link_passes(weights, choices, choices.agreement, 0)[-1].mean(axis=0)
        for c, own in zip(unnamed, chances[:, :-1], strict=True):
            if own.max() > _SURE:
                same_as[c] = choices.people[own.argmax()]
    for c in reversed(same_as):  # a later one first, since it may have picked an earlier double
        cast[same_as[c]].absorb(cast[c])
    return [character for c, character in enumerate(cast) if c not in same_as]


class Doubles:
    """The mentions of a cast. `trust` is -1 if the text's pronouns go against its nouns, else 1."""

    def __init__(self, scene: Scene, cast: Sequence[Character], trust: int) -> None:
        self.scene = scene
        self.cast = cast
        rows = [(m.last, m.first, c) for c, own in enumerate(cast) for m in own.mentions()]
        self.at, first, self.who = np.array(sorted(rows), int).reshape(-1, 3).T
        uses = list(map(scene.usage.of, first.tolist(), self.at.tolist()))
        self.use = columns_of(uses, Syntax._fields)
        self.is_pronoun = np.isin(self.at, scene.pronouns)
        self.clause = np.array([clause_of(scene.tokens, i) for i in self.at.tolist()])
        self.first = self.at[np.unique(self.who, return_index=True)[1]]
        self.sets = np.array([own.pronoun_set or "" for own in cast])
        self.conveyed = trust * np.array([own.person.gender(scene.tokens) for own in cast])

    def windows(self) -> Iterator[tuple[Array, Choices]]:
        """The unnamed people in their order, a run at a time, with the network's input."""
        unnamed = [c for c in np.argsort(self.first) if not self.cast[c].person.names]
        for start in range(0, len(unnamed), _STRIDE):
            run = np.array(unnamed[start : start + _STRIDE])
            yield run, self._choices(run)

    def _choices(self, run: Array) -> Choices:
        low = self.first[run[0]] - _REACH
        high = self.first[run[-1]] + _REACH
        near = np.flatnonzero((self.at > low) & (self.at < high))
        people = np.unique(self.who[near])
        own = np.searchsorted(people, run)
        traits = self._traits(people, near)
        tables = {f"other.{name}": values[None] for name, values in traits.items()}
        tables |= self._relations(run, people, near) | self._likeness(run, people)
        itself = {f"own.{name}": values[own, None] for name, values in traits.items()}

        is_earlier = self.first[people] < self.first[run, None]
        may_pick = (traits["named"] > 0) | (is_earlier & (tables["mean.close_before"] > 0.1))
        rows, columns = np.nonzero(np.pad(may_pick, [(0, 0), (0, 1)], constant_values=True))
        is_somebody = columns < len(people)
        pairs = (rows, columns * is_somebody)

        def of_pairs(table: Array) -> Array:
            return np.broadcast_to(table, may_pick.shape)[pairs]

        features = [of_pairs(table) * is_somebody for table in tables.values()]
        features += [*map(of_pairs, itself.values()), ~is_somebody]
        agreement = of_pairs(self._agreement(run, people)) * is_somebody
        others = ~np.eye(len(run), dtype=bool)
        kernels = {
            name: (tables[name][:, own] > 0) * others
            for name in ("same_noun", "mean.same_clause", "same_set", "other_set")
        }
        return Choices(
            people=people,
            rows=rows,
            columns=columns,
            features=np.column_stack(features).astype(np.float32),
            agreement=np.column_stack([agreement > 0, agreement < 0]).astype(np.float32),
            kernels=np.array(list(kernels.values()), np.float32),
            feature_names=[*tables, *itself, "nobody"],
            kernel_names=list(kernels),
        )

    def _traits(self, people: Array, near: Array) -> Columns:
        """What is known of each person alone."""
        belongs = self.who[near, None] == people
        counts = belongs.sum(axis=0)
        firsts = near[belongs.argmax(axis=0)]
        rows = [self._entrance(self.cast[c]) for c in people]
        shares = ("acts", "in_dialogue", "inward", "outward", "possessed", "vocative")
        entrances = ("acts", "in_dialogue", "possessed", "indefinite", "vocative", "predicate")
        return {
            **columns_of([list(row.values()) for row in rows], list(rows[0])),
            **{f"share.{name}": self.use[name][near] @ belongs / counts for name in shares},
            **{f"first.{name}": self.use[name][firsts] for name in entrances},
            "log_mentions": np.log1p(np.minimum(counts, 60)) / 2,
            "log_pronouns": np.log1p(np.minimum(self.is_pronoun[near] * 1 @ belongs, 30)) / 2,
            "prominence": counts / counts.max(),
        }

    def _entrance(self, character: Character) -> dict[str, bool]:
        tokens = self.scene.tokens
        person = character.person
        noun = -1 if person.names else person.nouns[0]
        word = tokens.at(noun)
        described = {tokens.lower[i] for i in tokens.children(noun, "amod", "compound")}
        cues = wordlists.sections("words/cues")
        return {
            **{kind: person.kind == kind for kind in ("named", "animal", "indefinite", "guess")},
            "titled": any(name.titles for name in person.names),
            "introduced": any(is_introduced(tokens, name) for name in person.names[:2]),
            "has_epithet": bool(person.epithets),
            "with_the": self.scene.enters_with_the(person),
            "anybody": word in cues["anybody"],
            "kin": word in wordlists.sections("portrayal/roles")["family"],
            "described": bool(described),
            "set_apart": bool(described & cues["setting_apart"]),
            "explained": bool(tokens.children(noun, "prep", "relcl", "acl")),
            "they": character.pronoun_set == "they",
        }

    def _relations(self, run: Array, people: Array, near: Array) -> Columns:
        """Unnamed x people: where the other stands to the first noun, and to the mean noun."""
        nouns = near[np.isin(self.who[near], run) & ~self.is_pronoun[near]]
        of_noun = self._places(nouns, people, near) | self._distances(nouns, people, near)
        whose = run[:, None] == self.who[nouns]
        shares = whose / whose.sum(axis=1, keepdims=True)
        return {
            **{f"first.{name}": table[whose.argmax(axis=1)] for name, table in of_noun.items()},
            **{f"mean.{name}": shares @ table for name, table in of_noun.items()},
        }

    def _places(self, nouns: Array, people: Array, near: Array) -> Columns:
        """Nouns x people: whether the other shares its clause, leads the next paragraph, etc."""
        scene = self.scene
        at = self.at[near]
        here = self.at[nouns, None]
        paragraphs = scene.paragraph[at] - scene.paragraph[here]
        leads = np.isin(at, list(scene.leaders.values()))
        is_addressed = self.use["vocative"][near] > 0
        stands = {
            "same_sentence": (scene.sentence[at] == scene.sentence[here]) & (scene.quote[at] == 0),
            "same_clause": self.clause[near] == self.clause[nouns, None],
            "owns_it": np.array([scene.tokens.head[i] for i in at.tolist()]) == here,
            **{f"leads{n:+}": (paragraphs == n) & leads for n in range(-2, 3)},
            **{f"addressed{n:+}": (paragraphs == n) & is_addressed for n in (-1, 0, 1)},
        }
        belongs = (self.who[near, None] == people).astype(np.float32)
        return {name: np.minimum(table @ belongs, 1) for name, table in stands.items()}

    def _distances(self, nouns: Array, people: Array, near: Array) -> Columns:
        """Nouns x people: how near the other's last and next mentions are, beside everybody's."""
        belongs = self.who[near, None] == people
        at = self.at[near, None]
        rows = nouns - near[0]
        before = np.maximum.accumulate(np.where(belongs, at, -FAR))[rows]
        after = np.minimum.accumulate(np.where(belongs, at, FAR)[::-1])[::-1][rows]
        own = self.who[nouns]
        others = own[:, None] != people
        fits = (self._agreement(own, people) >= 0) & ~self._likeness(own, people)["other_set"]
        rivals = {
            "nearest": others,
            "nearest_named": others & [bool(self.cast[c].person.names) for c in people],
            "nearest_to_fit": others & fits & (self.sets[people] != ""),
        }
        columns = {}
        for side, distance in (("before", at[rows] - before), ("after", after - at[rows])):
            columns[f"close_{side}"] = 1 / np.sqrt(1 + distance / 4)
            for name, among in rivals.items():
                least = np.where(among, distance, FAR).min(axis=1, keepdims=True)
                columns[f"{name}_{side}"] = among & (distance == least) & (distance < FAR)
        return columns | {"not_yet_seen": before < 0, "seen_no_more": after >= FAR}

    def _likeness(self, run: Array, people: Array) -> Columns:
        """Unnamed x people: whether they share a set of pronouns, or a noun."""
        lower = self.scene.tokens.lower
        words = []
        for person in (self.cast[c].person for c in people):
            titles = {title for name in person.names for title in name.titles}
            words.append(titles | {lower[i] for i in person.nouns + person.epithets})
        nouns = (lower[self.cast[c].person.nouns[0]] for c in run)
        both = (self.sets[run, None] != "") & (self.sets[people] != "")
        return {
            "same_set": both & (self.sets[run, None] == self.sets[people]),
            "other_set": both & (self.sets[run, None] != self.sets[people]),
            "same_noun": np.array([[noun in own for own in words] for noun in nouns]),
        }

    def _agreement(self, run: Array, people: Array) -> Array:
        """Unnamed x people: 1 if a noun or a title agrees with the other's gender, -1 if not."""
        spoken = (self.sets == "she") * 1 - (self.sets == "he")
        gender = np.where(spoken, spoken, self.conveyed)
        by_noun = (self.conveyed[run, None] != 0) | (self.conveyed[people] != 0)
        return np.asarray(gender[run, None] * gender[people] * by_noun)
