"""Score words on semantic axes."""

import copy
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biasaudit.errors import InputError, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.text.portrayal.vectors import WordVectors

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Axis:
    """A direction in the space of word vectors, named by the words at its ends.

    With both poles, a word's score is its cosine to mean(positive) - mean(negative), as in
    SemAxis (An, Kwak and Ahn, 2018). With no negative pole it is its mean cosine to the positive
    words.

    Parameters
    ----------
    name
        What tables and figures call the axis.
    positive
        The words at its high end.
    negative
        The words at its low end, if it has one.
    """

    name: str
    positive: Sequence[str]
    negative: Sequence[str] = ()

    def __post_init__(self) -> None:
        for pole in ("positive", "negative"):
            words = getattr(self, pole)
            words = [] if words is None else words if isinstance(words, str) else list(words)
            if isinstance(words, str) or not all(isinstance(word, str) for word in words):
                raise InputError(f'The {pole} pole of "{self.name}" must be a list of words.')
            object.__setattr__(self, pole, tuple(dict.fromkeys(words)))
        if not self.positive:
            raise InputError(f'The axis "{self.name}" needs at least one positive word.')


def look_up(vectors: WordVectors, words: Iterable[str]) -> tuple[list[str], Matrix]:
    """The words that have a vector, as written or else in lower case, and those vectors."""
    found = {}
    for word in words:
        for form in (word, word.lower()):
            if form in vectors and np.any(vector := vectors[form]) and np.isfinite(vector).all():
                found[word] = vector
                break
    if len(shapes := {np.shape(vector) for vector in found.values()}) > 1:
        raise InputError(
            f"The vectors must all have one length, but have the shapes {some(shapes)}."
        )
    return list(found), np.array(list(found.values()), dtype=float)


def unit(matrix: Matrix) -> Matrix:
    return np.asarray(matrix / np.linalg.norm(matrix, axis=-1, keepdims=True))


def direction(positive: Matrix, negative: Matrix) -> Matrix:
    """The vector whose product with a word's unit vector is the word's score."""
    if not len(negative):
        return np.asarray(unit(positive).mean(axis=0))
    return unit(positive.mean(axis=0) - negative.mean(axis=0))


def poles(vectors: WordVectors, axis: Axis) -> tuple[list[Matrix], list[tuple[object, ...]]]:
    """The vectors of both poles, and a row of coverage for each pole that the axis has."""
    shared = {w.lower() for w in axis.positive} & {w.lower() for w in axis.negative}
    matrices = []
    coverage: list[tuple[object, ...]] = []
    for pole, listed in (("positive", axis.positive), ("negative", axis.negative)):
        words = [word for word in listed if word.lower() not in shared]
        found, matrix = look_up(vectors, words)
        matrices.append(matrix)
        if listed and not found:
            raise InputError(
                f'No word of the {pole} pole of "{axis.name}" ({some(listed)}) both has a vector '
                "and is absent from the other pole. Add words, or use other vectors."
            )
        if listed:
            missing = [word for word in words if word not in found]
            coverage.append(
                (
                    axis.name,
                    pole,
                    len(words),
                    len(found),
                    len(found) / len(words),
                    missing,
                    sorted(shared),
                )
            )
    if len(matrices[1]) and np.allclose(*(matrix.mean(axis=0) for matrix in matrices)):
        raise InputError(
            f'The poles of "{axis.name}" have the same mean vector. Choose other words.'
        )
    return matrices, coverage


class SemAxisScorer:
    """Score words on some axes. A word without a vector is tried in lower case.

    Parameters
    ----------
    vectors
        gensim's KeyedVectors, or any mapping from a word to an array.
    axes
        Each with a name of its own. See `default_axes`.

    Attributes
    ----------
    coverage
        axis, pole, words, found, coverage (their ratio), missing, and in_both: the words that were
        in both poles, and are left out of both.

    Examples
    --------
    >>> vectors = {"strong": [1, 0], "weak": [-1, 0], "mighty": [3, 4]}
    >>> scorer = SemAxisScorer(vectors, [Axis("power", ["strong"], ["weak"])])
    >>> scorer.score(["Mighty", "zzz"]).power.tolist()
    [0.6, nan]
    """

    def __init__(self, vectors: WordVectors, axes: Axis | Sequence[Axis]) -> None:
        self.vectors = vectors
        self.axes = [axes] if isinstance(axes, Axis) else list(axes)
        if not self.axes or len({axis.name for axis in self.axes}) < len(self.axes):
            raise InputError("Give at least one axis, and give each a name of its own.")
        found = [poles(vectors, axis) for axis in self.axes]
        self._poles = [matrices for matrices, _ in found]
        self._directions = np.array([direction(*matrices) for matrices in self._poles])
        self.coverage = pd.DataFrame(
            [row for _, rows in found for row in rows],
            columns=["axis", "pole", "words", "found", "coverage", "missing", "in_both"],
        )
        notes = []
        for row in self.coverage.to_dict("records"):
            if missing := row["missing"]:
                notes.append(
                    f'"{row["axis"]}", {row["pole"]} pole: no vector for '
                    f"{count(len(missing), 'word')} ({some(missing)})."
                )
            if row["in_both"] and row["pole"] == "positive":
                notes.append(
                    f'"{row["axis"]}": {some(row["in_both"])} is in both poles, and is left out '
                    "of both."
                )
        warn(*notes)

    def score(self, words: Iterable[str]) -> pd.DataFrame:
        """Score some words on each axis, without standardising.

        Parameters
        ----------
        words
            The words to score.

        Returns
        -------
        DataFrame
            A row for each distinct word and a column for each axis. A word without a vector has
            NaN.
        """
        distinct = list(dict.fromkeys([words] if isinstance(words, str) else words))
        found, matrix = look_up(self.vectors, (word for word in distinct if isinstance(word, str)))
        scores = unit(matrix) @ self._directions.T if found else np.empty((0, len(self.axes)))
        table = pd.DataFrame(
            scores, pd.Index(found, dtype=object), [axis.name for axis in self.axes]
        )
        return table.reindex(pd.Index(distinct, dtype=object, name="word"))

    def score_table(self, descriptors: pd.DataFrame) -> pd.DataFrame:
        """Score a table of words on each axis, in standard deviations.

        Score all the sources that are to be compared in one call, so that they share a scale.

        Parameters
        ----------
        descriptors
            A table with a column `word`, such as `main_descriptors` returns.

        Returns
        -------
        DataFrame
            The same rows, plus a column for each axis, which is z-scored over these rows.
        """
        frames.require_columns(descriptors, ["word"], "the descriptors")
        if taken := [axis.name for axis in self.axes if axis.name in descriptors]:
            raise InputError(
                f"The descriptors have a column {some(taken)} already. Drop or rename it."
            )
        codes, words = pd.factorize(descriptors.word, use_na_sentinel=False)
        raw = self.score(words)
        # The moments come from the distinct words and their counts, which is far faster.
        weights = np.bincount(codes, minlength=len(raw)) * raw.notna().all(axis=1).to_numpy()
        weights = weights / max(weights.sum(), 1)
        centred = raw - weights @ raw.fillna(0)
        spread = np.sqrt(weights @ centred.fillna(0) ** 2)
        scaled = centred / np.where(spread > 1e-12, spread, 1)
        return descriptors.assign(**{str(name): scaled[name].to_numpy()[codes] for name in scaled})


def resampled(scorer: SemAxisScorer, rng: random.Random) -> SemAxisScorer:
    """A bootstrap copy of a scorer: each pole's words are drawn with replacement."""

    def draw(pole: Matrix) -> Matrix:
        return pole[rng.choices(range(len(pole)), k=len(pole))]

    other = copy.copy(scorer)
    other._directions = np.array([direction(*map(draw, both)) for both in scorer._poles])
    return other


def largest_contributions(
    scores: pd.Series, n_a: pd.Series, n_b: pd.Series, each_way: int = 8
) -> pd.DataFrame:
    """The words that add most to a gap in mean score, given each word's score and counts.

    Over all words, the contributions add up to the gap.
    """
    table = pd.DataFrame({"score": scores, "n_a": n_a, "n_b": n_b})
    table["contribution"] = scores * (n_a / n_a.sum() - n_b / n_b.sum())
    table = table[table.contribution.abs() > 0].reset_index(names="word").astype({"word": str})
    table = table.sort_values(["contribution", "word"], ascending=[False, True])
    return pd.concat([table[:each_way], table[each_way:][-each_way:]])
