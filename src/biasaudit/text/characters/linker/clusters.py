"""Take the links from any coreference tool."""

from collections import Counter
from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import numpy as np

from biasaudit.errors import InputError
from biasaudit.text.characters.linker.features import Scene
from biasaudit.text.characters.linker.linker import NOBODY, Links
from biasaudit.text.characters.parse.parsing import Tokens


@runtime_checkable
class PronounLinker(Protocol):
    """Anything that finds which mentions in a text stand for the same person.

    The annotator still finds the names, and gives each cluster's pronouns to the character whom
    its other spans mention most. To cross processes the linker must pickle. Cached annotations are
    reused for a linker of the same class with the same `settings`, or else the same attributes.
    """

    def link(self, text: str, /) -> Iterable[Iterable[tuple[int, int]]]:
        """Find the mentions in a text that stand for the same person.

        Parameters
        ----------
        text
            One story.

        Returns
        -------
        Iterable
            The clusters, each as the start and end of its spans, in characters of the text.
        """


def links_from(linker: PronounLinker, text: str, scene: Scene) -> Links:
    person = np.full(len(scene.pronouns), NOBODY)
    tokens = scene.tokens
    row_of = {token: row for row, token in enumerate(scene.pronouns.tolist())}
    starts = np.array(tokens.start)
    ends = np.array(tokens.end)
    for cluster in linker.link(text):
        spans = _checked(cluster, len(text))
        firsts = np.searchsorted(ends, spans[:, 0], "right")
        stops = np.searchsorted(starts, spans[:, 1])
        heads = [_head(tokens, a, b) for a, b in zip(firsts, stops, strict=True) if a < b]
        votes = Counter(scene.person_at[i] for i in heads if i in scene.person_at)
        if not votes:
            continue
        best = max(votes, key=lambda p: (bool(scene.cast[p].names), votes[p]))
        rows = [row_of[i] for i in heads if i in row_of]
        if any(
            tokens.tag[i] == "NNS" or tokens.children(i, "conj") for i in heads if i not in row_of
        ):
            rows = [row for row in rows if scene.set_names[scene.sets[row]] != "they"]  # a plural
        person[rows] = best
    return Links(person, (person != NOBODY).astype(float), True)


def _checked(cluster: Iterable[tuple[int, int]], length: int) -> np.ndarray:
    try:
        spans = np.array(list(cluster), dtype=int)
    except (TypeError, ValueError):
        spans = np.array([-1])
    if spans.size and (spans.shape[1:] != (2,) or spans.min() < 0 or spans.max() > length):
        raise InputError(
            "A linker must return clusters, each a list of (start, end) in characters of the text; "
            f"one was {cluster!r:.80}."
        )
    return spans.reshape(-1, 2)


def _head(tokens: Tokens, first: int, stop: int) -> int:
    """The word that a span is about: "mother" in "Tom's mother"."""
    outer = [
        i for i in range(first, stop) if not first <= tokens.head[i] < stop or tokens.head[i] == i
    ]
    nominal = [i for i in outer if tokens.tag[i].startswith(("NN", "PRP"))]
    return (nominal or outer)[-1]
