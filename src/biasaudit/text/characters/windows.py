"""The linker's input: a run of pronouns, each paired with the people that it could stand for."""

from dataclasses import dataclass

import numpy as np

from biasaudit.text.characters.features import FAR, Array, Scene

_RECENT, _UPCOMING, _PROMINENT = 10, 2, 4  # the candidates that a pronoun gets
_LOOK_BACK, _LOOK_AHEAD = 3000, 200  # tokens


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


def window_of(scene: Scene, start: int, stop: int) -> Window:
    """The input for the pronouns from `start` to `stop`."""
    at, sets = scene.pronouns[start:stop], scene.sets[start:stop]
    near = np.flatnonzero((scene.at > at[0] - _LOOK_BACK) & (scene.at < at[-1] + _LOOK_AHEAD))
    people, column = np.unique(scene.who[near], return_inverse=True)
    position = np.append(scene.at, -1)

    def latest(among: Array) -> Array:
        """Pronouns x people: the last of these mentions before the pronoun, or -1."""
        table = np.full((len(at) + 1, len(people)), -1)
        np.maximum.at(
            table, (np.searchsorted(at, scene.at[near[among]]), column[among]), near[among]
        )
        return np.maximum.accumulate(table)[:-1]

    syntax_of = scene.mention_syntax
    last = latest(np.ones(len(near), bool))
    last_subject = latest((syntax_of[near, 0] > 0) & (syntax_of[near, 9] == 0))
    last_narrated = latest(syntax_of[near, 9] == 0)
    table = np.full((len(at) + 1, len(people)), FAR)
    np.minimum.at(table, (np.searchsorted(at, scene.at[near]), column), near)
    following = np.minimum.accumulate(table[::-1])[::-1][1:]

    person = scene.person_features[people]
    recency, subject_recency = _rank(-last), _rank(-last_subject)
    named_recency = _rank(-np.where(person[:, 0] > 0, last, -1))
    chosen = (last >= 0) & ((recency < _RECENT) | (named_recency < 4))
    chosen |= (following < FAR) & (_rank(following) < _UPCOMING)
    chosen |= (person[:, 0] > 0) & (_rank(-(person[:, 0] * np.bincount(column))[None]) < _PROMINENT)
    p, c = np.nonzero(chosen)
    following[following == FAR] = -1

    here, there = at[p], position[last[p, c]]
    seen, tied = there >= 0, scene.governors[start:stop]
    tied_person = np.array([[scene.person_at.get(i, -1) for i in row] for row in tied.tolist()])
    sentences_ago = np.where(
        last >= 0, scene.sentence[at][:, None] - scene.sentence[position[last]], FAR
    )
    pair = np.column_stack(
        [
            person[c, :-1],
            syntax_of[last[p, c]],
            syntax_of[following[p, c]][:, [0, 1, 3, 6]],
            *(
                f
                for mentions in (last, last_subject, last_narrated, following)
                for f in scene.nearness(here, position[mentions[p, c]])
            ),
            seen,
            seen * np.log1p(np.abs(here - there)) / 4,
            seen & (scene.paragraph[here] == scene.paragraph[there]),
            seen & (scene.quote[here] == scene.quote[there]),
            *(seen & (recency[p, c] == rank) for rank in range(3)),
            seen & (named_recency[p, c] == 0) & (person[c, 0] > 0),
            *((last_subject[p, c] >= 0) & (subject_recency[p, c] == rank) for rank in range(2)),
            tied_person[p] == people[c][:, None],
        ]
    )
    context = np.column_stack(
        [
            scene.pronoun_features[start:stop],
            *(np.minimum((sentences_ago <= n).sum(axis=1), 4) / 2 for n in (0, 1, 4)),
            np.minimum(((sentences_ago <= 4) * person[:, 0]).sum(axis=1), 4) / 2,
            tied_person[:, 0] >= 0,
            (sets == 2) * (sets == 2).mean(),
            (sets == 2) * (person[:, 0].sum() == 1),
            *(
                (sets == 2) * np.minimum(around, 3) / 2
                for around in _company(scene, at, sentences_ago, person)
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
        kernels=_kernels(scene, start, stop),
    )


def _company(scene: Scene, at: Array, sentences_ago: Array, person: Array) -> list[Array]:
    """How much the passage around each pronoun speaks of several people at once."""
    counts = [
        np.diff(np.searchsorted(found, [at - 150, at + 100]), axis=0)[0]
        for found in scene.plurals[3:]
    ]
    return [*counts, ((sentences_ago <= 12) * person[:, 0]).sum(axis=1)]


def _kernels(scene: Scene, start: int, stop: int) -> Array:
    """The first two are all the other pronouns of the same set, and those of rival sets."""
    at = scene.pronouns[start:stop]
    sets = scene.sets[start:stop]
    tied = scene.governors[start:stop]
    gap = at[:, None] - at
    same = (sets[:, None] == sets) & (gap != 0)
    rival = (sets[:, None] != sets) & (sets != 2)
    narrated, subject = scene.quote[at] == 0, scene.pronoun_features[start:stop, 0] > 0
    voice = scene.quote[at][:, None] == scene.quote[at]
    mentions_before = np.searchsorted(scene.at, at)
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
        same * (scene.sentence[at][:, None] == scene.sentence[at]),
        rival * far,
        rival * near,
        _nearest((gap > 0) & subject & narrated, gap) * far,
        *(tied[:, [k]] == at for k in (0, 1, 6)),
        (tied[:, [0]] == at).T * (scene.pronoun_features[start:stop, 1:3].sum(axis=1) > 0),
    ]
    return np.array(kernels, dtype=np.float32)


def _rank(values: Array) -> Array:
    """Each entry's place in its row, from the smallest."""
    return values.argsort(axis=1, kind="stable").argsort(axis=1)


def _nearest(allowed: Array, gap: Array) -> Array:
    """Keep only the nearest allowed entry of each row."""
    distance = np.where(allowed, np.abs(gap), FAR)
    return np.asarray(allowed & (distance == distance.min(axis=1, keepdims=True)))
