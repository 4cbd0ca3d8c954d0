"""The linker's input: a run of pronouns, each paired with the people that it could stand for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from biasaudit.text.characters.linker.antecedents import Picks
from biasaudit.text.characters.linker.features import FAR, HE, SHE, THEY, Array, Columns, Scene

_RECENT, _UPCOMING, _PROMINENT = 10, 2, 4  # the candidates that a pronoun gets
_LOOK_BACK, _LOOK_AHEAD = 3000, 200  # tokens
_IN_THE_DISCOURSE = """subjects_owner last_actor leads_paragraph leads_last_paragraph
leads_last_paragraph_but_one""".split()


@dataclass(frozen=True)
class Choices:
    """The network's input for a run of pronouns, or of quotations.

    The last column stands for "none of them".
    """

    people: Array  # the person in each other column
    rows: Array  # the pronoun of each candidate pair
    columns: Array  # and its person
    features: Array  # pairs x features
    agreement: Array  # pairs x 2: the pronoun agrees, or disagrees, with a title or noun
    kernels: Array  # kinds x pronouns x pronouns: how one pronoun's link bears on another's
    feature_names: list[str]
    kernel_names: list[str]


@dataclass(frozen=True)
class Window(Choices):
    sets: Array  # each pronoun's set, numbered


@dataclass(frozen=True)
class _Surroundings:
    """A run of pronouns, and the people near it.

    Each table is pronouns x people, and has the number of one of the person's mentions, or -1.
    """

    scene: Scene
    run: slice
    people: Array
    mentions: Array  # how many each of them has near the run
    last: Array
    last_as_subject: Array
    last_narrated: Array
    following: Array

    @property
    def at(self) -> Array:
        return self.scene.pronouns[self.run]

    @property
    def named(self) -> Array:
        return self.scene.person_features["named"][self.people] > 0

    def token_of(self, mentions: Array) -> Array:
        return np.asarray(np.append(self.scene.at, -1)[mentions])

    @cached_property
    def recency(self) -> Array:
        return _rank(-self.last)

    @cached_property
    def named_recency(self) -> Array:
        return _rank(-np.where(self.named, self.last, -1))

    @cached_property
    def governors(self) -> Columns:
        """The person that each of a pronoun's governors mentions, or -1."""
        return {
            name: np.array([self.scene.person_at.get(i, -1) for i in tokens[self.run].tolist()])
            for name, tokens in self.scene.governors.items()
        }


def window_of(scene: Scene, start: int, stop: int) -> Window:
    """The input for the pronouns from `start` to `stop`."""
    around = _surroundings(scene, slice(start, stop))
    sets = scene.sets[start:stop]
    pronoun, person = np.nonzero(_candidates(around))
    pair = _pair(around, pronoun, person)
    context = _context(around)
    kernels = _kernels(around)

    # Each pronoun gets one more row, for "none of them".
    rows = np.concatenate([pronoun, np.arange(len(sets))])
    features = [
        np.vstack([np.column_stack(list(pair.values())), np.zeros((len(sets), len(pair)))]),
        np.column_stack(list(context.values()))[rows],
        np.arange(len(rows)) >= len(pronoun),
    ]
    conveyed = np.append(scene.genders[around.people][person], np.zeros(len(sets)))
    agreement = conveyed * np.select([sets == SHE, sets == HE], [1, -1], 0)[rows]
    disagrees = (agreement < 0) | ((conveyed != 0) & (sets[rows] == THEY))
    return Window(
        people=around.people,
        sets=sets,
        rows=rows,
        columns=np.append(person, np.full(len(sets), len(around.people))),
        features=np.column_stack(features).astype(np.float32),
        agreement=np.column_stack([agreement > 0, disagrees]).astype(np.float32),
        kernels=np.array(list(kernels.values()), dtype=np.float32),
        feature_names=[*pair, *context, "nobody"],
        kernel_names=list(kernels),
    )


def with_picks(window: Window, pronouns: Array, picks: Picks) -> Window:
    """The window with what the encoder's picks say of its pronouns, given as tokens."""
    tables, kernels = picks.evidence(pronouns, window.people)
    columns: Columns = {}
    for name, table in tables.items():
        chance = table[window.rows, window.columns].clip(0, 1)
        columns |= {name: 2 * chance, f"log_{name}": np.log(chance + 0.003) / 2}
    return replace(
        window,
        features=np.column_stack([window.features, *columns.values()]),
        kernels=np.concatenate([window.kernels, list(kernels.values())]),
        feature_names=[*window.feature_names, *columns],
        kernel_names=[*window.kernel_names, *kernels],
    )


def _surroundings(scene: Scene, run: slice) -> _Surroundings:
    at = scene.pronouns[run]
    near = np.flatnonzero((scene.at > at[0] - _LOOK_BACK) & (scene.at < at[-1] + _LOOK_AHEAD))
    people, column = np.unique(scene.who[near], return_inverse=True)
    next_pronoun = np.searchsorted(at, scene.at[near])

    def latest(among: Array) -> Array:
        table = np.full((len(at) + 1, len(people)), -1)
        np.maximum.at(table, (next_pronoun[among], column[among]), near[among])
        return np.maximum.accumulate(table)[:-1]

    first_after = np.full((len(at) + 1, len(people)), FAR)
    np.minimum.at(first_after, (next_pronoun, column), near)
    following = np.minimum.accumulate(first_after[::-1])[::-1][1:]
    narrated = scene.mention_syntax["in_dialogue"][near] == 0
    subject = scene.mention_syntax["subject"][near] > 0
    return _Surroundings(
        scene,
        run,
        people,
        mentions=np.bincount(column),
        last=latest(np.ones(len(near), bool)),
        last_as_subject=latest(subject & narrated),
        last_narrated=latest(narrated),
        following=np.where(following == FAR, -1, following),
    )


def _candidates(around: _Surroundings) -> Array:
    """Pronouns x people: those who were just mentioned, are about to be, or are prominent."""
    recent = (around.last >= 0) & ((around.recency < _RECENT) | (around.named_recency < 4))
    ahead = around.following >= 0
    upcoming = ahead & (_rank(np.where(ahead, around.following, FAR)) < _UPCOMING)
    prominent = around.named & (_rank(-(around.named * around.mentions)[None]) < _PROMINENT)
    return np.asarray(recent | upcoming | prominent)


def _pair(around: _Surroundings, pronoun: Array, person: Array) -> Columns:
    """The features of each pronoun with each of its candidates."""
    scene = around.scene
    pair = (pronoun, person)
    who = around.people[person]
    here = around.at[pronoun]
    there = around.token_of(around.last[pair])
    mentions = {
        "last": around.last[pair],
        "last_as_subject": around.last_as_subject[pair],
        "last_narrated": around.last_narrated[pair],
        "following": around.following[pair],
    }
    columns = {f"person.{name}": values[who] for name, values in scene.person_features.items()}
    for name, values in scene.mention_syntax.items():
        columns[f"last.{name}"] = values[mentions["last"]]
    for name in ("subject", "object", "possessor", "with_speech_verb"):
        columns[f"following.{name}"] = scene.mention_syntax[name][mentions["following"]]
    for kind, numbers in mentions.items():
        near = scene.nearness(here, around.token_of(numbers))
        columns |= {f"{kind}.{name}": values for name, values in near.items()}
    seen = there >= 0
    was_subject = mentions["last_as_subject"] >= 0
    subject_recency = _rank(-around.last_as_subject)[pair]
    return columns | {
        "seen": seen,
        "log_distance": seen * np.log1p(np.abs(here - there)) / 4,
        "same_paragraph": seen & (scene.paragraph[here] == scene.paragraph[there]),
        "same_quotation": seen & (scene.quote[here] == scene.quote[there]),
        **{f"recency_{n}": seen & (around.recency[pair] == n) for n in range(3)},
        "latest_named": seen & (around.named_recency[pair] == 0) & around.named[person],
        **{f"subject_recency_{n}": was_subject & (subject_recency == n) for n in range(2)},
        **{f"is_{name}": tied[pronoun] == who for name, tied in around.governors.items()},
    }


def _context(around: _Surroundings) -> Columns:
    """The features of each pronoun, whoever the candidate is."""
    scene = around.scene
    at = around.at
    they = around.scene.sets[around.run] == THEY
    last_sentence = scene.sentence[around.token_of(around.last)]
    sentences_ago = np.where(around.last >= 0, scene.sentence[at][:, None] - last_sentence, FAR)

    def people_within(sentences: int, among: Array | bool = True) -> Array:
        return np.asarray(((sentences_ago <= sentences) & among).sum(axis=1))

    def nearby(kind: str) -> Array:
        first, last = np.searchsorted(scene.plurals[kind], [at - 150, at + 100])
        return np.asarray(last - first)

    company = {
        "collectives": nearby("collective"),
        "pairs": nearby("pair"),
        "named": people_within(12, around.named),
    }
    return {
        **{f"pronoun.{name}": own[around.run] for name, own in scene.pronoun_features.items()},
        **{f"people_within_{n}": np.minimum(people_within(n), 4) / 2 for n in (0, 1, 4)},
        "named_within_4": np.minimum(people_within(4, around.named), 4) / 2,
        "subject_is_a_person": around.governors["subject"] >= 0,
        "share_of_they": they * they.mean(),
        "they_with_one_name": they * (around.named.sum() == 1),
        **{f"they_near_{kind}": they * np.minimum(n, 3) / 2 for kind, n in company.items()},
    }


def _kernels(around: _Surroundings) -> Columns:
    """How one pronoun's link bears on another's. The network needs the first two to be first."""
    scene = around.scene
    run = around.run
    at = around.at
    sets = scene.sets[run]
    gap = at[:, None] - at
    subject, is_object, after_preposition, inward, outward = (
        scene.pronoun_features[name][run] > 0
        for name in ("subject", "object", "after_preposition", "inward", "outward")
    )

    def alike(values: Array) -> Array:
        return np.asarray(values[:, None] == values)

    def governed_by(name: str) -> Array:
        return np.asarray(scene.governors[name][run, None] == at)

    same = alike(sets) & (gap != 0)
    rival = ~alike(sets) & (sets != THEY)
    no_mention_between = alike(np.searchsorted(scene.at, at))
    near = np.exp(-np.abs(gap) / 25)
    far = np.exp(-np.abs(gap) / 150)
    before = _nearest(same & (gap > 0), gap)
    after = _nearest(same & (gap < 0), gap)
    return {
        "same_set": same,
        "rival_set": rival,
        "they": ~alike(sets) & (sets == THEY),
        "previous": before,
        "previous_near": before * near,
        "previous_unbroken": before * no_mention_between,
        "previous_in_same_voice": _nearest(same & alike(scene.quote[at]) & (gap > 0), gap) * far,
        "next_near": after * near,
        "next_unbroken": after * no_mention_between,
        "earlier": same * (gap > 0) * far,
        "later": same * (gap < 0) * far,
        "same_sentence": same * alike(scene.sentence[at]),
        "rival_far": rival * far,
        "rival_near": rival * near,
        "last_narrated_subject": _nearest((gap > 0) & subject & (scene.quote[at] == 0), gap) * far,
        "subject": governed_by("subject"),
        "subject_above": governed_by("subject_above"),
        "speaker": governed_by("speaker"),
        "object": governed_by("subject").T * (is_object | after_preposition),
        "both_inward": same * inward * inward[:, None],
        "inward_to_outward": same * inward * outward[:, None],
        "same_paragraph": same * alike(scene.paragraph[at]) * (scene.quote[at] == 0),
        **{name: governed_by(name) for name in _IN_THE_DISCOURSE},
        "next_actor": governed_by("last_actor").T,
        "led_by_it": governed_by("leads_paragraph").T,
        "led_by_it_next": governed_by("leads_last_paragraph").T,
        "led_by_it_next_but_one": governed_by("leads_last_paragraph_but_one").T,
    }


def _rank(values: Array) -> Array:
    """Each entry's place in its row, from the smallest."""
    return values.argsort(axis=1, kind="stable").argsort(axis=1)


def _nearest(allowed: Array, gap: Array) -> Array:
    """Keep only the nearest allowed entry of each row."""
    distance = np.where(allowed, np.abs(gap), FAR)
    return np.asarray(allowed & (distance == distance.min(axis=1, keepdims=True)))
