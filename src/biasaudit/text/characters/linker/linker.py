"""Link each pronoun to the person that it stands for."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from biasaudit.text.characters.linker import antecedents, network
from biasaudit.text.characters.linker.features import THEY, Array, Scene
from biasaudit.text.characters.linker.windows import Window, window_of, with_picks

NOBODY = -1
_STRIDE, _OVERLAP = 160, 30  # pronouns in a window, and on each side of it
_MAX_ELSEWHERE = 15  # no more links from the rest of a book count than training texts have
_SURE = 0.4
_CERTAIN = 0.9
_CONTRADICTION = 0.5


@dataclass(frozen=True)
class Links:
    person: Array  # for each of the scene's pronouns, or NOBODY
    probability: Array
    trust_nouns: bool


def link_with_encoder(scene: Scene, encoder: antecedents.Encoder) -> Links:
    """`link`, with the antecedents that the encoder suggests as more evidence."""
    if not len(scene.pronouns) or not scene.cast:
        return link(scene)
    mentions = antecedents.Mentions.of(scene)
    file = network.ENCODER_FILE
    stretches = antecedents.pairs_in(mentions, encoder)
    picks = antecedents.pick(mentions, stretches, network.weights("antecedents", file))
    return link(scene, network.weights("links", file), picks)


def link(
    scene: Scene,
    weights: network.Weights | None = None,
    picks: Mapping[int, antecedents.Picks] | None = None,
) -> Links:
    """Link a text's pronouns, a window at a time.

    Titles and gendered nouns count as evidence, unless the text's pronouns go against them: a
    story may well call Mr. Hale "she". So a first round links without them, and finds that out.
    If they do, the second round reads them the other way round, so that exchanging she and he
    throughout a text exchanges the labels. The first round also tells each window of a long text
    which pronouns a character has in the others.

    `picks` has the encoder's for each of `antecedents.TRUSTS`.
    """
    weights = weights or network.weights("links")
    n = len(scene.pronouns)
    person = np.full(n, NOBODY)
    probability = np.zeros(n)
    if not n or not scene.cast:
        return Links(person, probability, True)
    single = n <= _STRIDE + 2 * _OVERLAP
    spans = [(0, n)] if single else [(i, min(i + _STRIDE, n)) for i in range(0, n, _STRIDE)]
    only = window_of(scene, 0, n) if single else None
    support = np.zeros(len(scene.cast))

    def run(trust: int) -> None:
        before = person.copy()
        for start, stop in spans:
            low, high = max(start - _OVERLAP, 0), min(stop + _OVERLAP, n)
            window = only or window_of(scene, low, high)
            if picks:
                window = with_picks(window, scene.pronouns[low:high], picks[trust])
            network.require_inputs(weights, "features", window.feature_names)
            network.require_inputs(weights, "kernels", window.kernel_names)
            outside = np.r_[0:low, high:n]
            elsewhere = _elsewhere(scene, window, before[outside], scene.sets[outside])
            gendered = window.sets[window.rows] < THEY
            agreement = window.agreement * abs(trust)
            if trust < 0:
                agreement = np.where(gendered[:, None], agreement[:, ::-1], agreement)
            links = network.link_passes(weights, window, agreement, elsewhere)[-1].mean(axis=0)
            evidence = (
                gendered * (window.agreement @ [1, -1]) * links[window.rows, window.columns] ** 4
            )
            np.add.at(support, np.append(window.people, 0)[window.columns], evidence)
            own = _one_set_each(links, window.sets)[start - low : stop - low]
            probability[start:stop] = own.max(axis=1)
            best = np.append(window.people, NOBODY)[own.argmax(axis=1)]
            person[start:stop] = np.where(probability[start:stop] > _SURE, best, NOBODY)

    if only and not only.agreement.any():
        run(1)
        return Links(person, probability, True)
    run(0)
    trust = bool(np.clip(support, -1, 1).sum() > -_CONTRADICTION)
    run(1 if trust else -1)
    return Links(person, probability, trust)


def _one_set_each(links: Array, sets: Array) -> Array:
    """Rule out a person's links to all but their likeliest set, unless a link is nearly certain."""
    leading = (np.eye(sets.max() + 1)[sets].T @ links**2).argmax(axis=0)
    allowed = (sets[:, None] == leading) | (links > _CERTAIN)
    allowed[:, -1] = True
    kept = links * allowed
    return np.asarray(kept / np.maximum(kept.sum(axis=1, keepdims=True), _SURE))


def _elsewhere(scene: Scene, window: Window, linked: Array, sets: Array) -> Array:
    """What the links outside a window add to its first two kernels."""
    extra = np.zeros((*window.kernels.shape[:2], len(window.people) + 1), dtype=np.float32)
    counts = np.zeros((len(scene.set_names), len(scene.cast)))
    np.add.at(counts, (sets[linked != NOBODY], linked[linked != NOBODY]), 1)
    counts = counts[:, window.people]
    counts *= _MAX_ELSEWHERE / np.maximum(counts.sum(axis=0), _MAX_ELSEWHERE)
    counts[THEY] = 0  # most of the "they" that a long text links are errors
    extra[0, :, :-1] = counts[window.sets]
    extra[1, :, :-1] = counts.sum(axis=0) - counts[window.sets]
    return extra
