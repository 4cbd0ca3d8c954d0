"""Does an axis measure what its name says?"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biasaudit.errors import InputError
from biasaudit.text import wordlists
from biasaudit.text.portrayal.semaxis import Axis, Matrix, direction, look_up, poles, unit
from biasaudit.text.portrayal.vectors import WordVectors

_BACKGROUND = 5_000


@dataclass(frozen=True)
class AxisCheck:
    """The evidence for an axis with one set of vectors. What could not be measured is NaN.

    Attributes
    ----------
    axis
        The axis's name.
    auc
        The chance that a positive word, left out of the axis, scores above a negative word that is
        left out too; or, with one pole, above a background word. 0.5 is chance. It shows that a
        lexicon hangs together, and not that it means what it is called.
    spearman, ci_low, ci_high, n_rated
        The rank correlation with the ratings, without the axis's own words. The 95% interval is
        Fisher's with the variance of Bonett and Wright (2000), and takes words as independent.
    """

    axis: str
    auc: float
    spearman: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    n_rated: int = 0


def check_axis(
    vectors: WordVectors,
    axis: Axis,
    ratings: "pd.Series | Mapping[str, float] | None" = None,
    *,
    background: Iterable[str] | None = None,
) -> AxisCheck:
    """Check how an axis places its own words when each is left out, and how it agrees with people.

    Parameters
    ----------
    vectors
        The word vectors to check it with.
    axis
        The axis to check.
    ratings
        From each word to its rating, such as ``table.set_index("word").dominance``. A word that is
        rated twice gets its mean.
    background
        The words that a one-pole axis should rank below its own. By default 5,000 ordinary words.

    Returns
    -------
    AxisCheck
        The evidence that the axis measures what it is called.

    Examples
    --------
    >>> vectors = {"big": [2, 1], "huge": [3, 1], "small": [-2, 1], "tiny": [-3, 1]}
    >>> check_axis(vectors, Axis("size", ["big", "huge"], ["small", "tiny"])).auc
    1.0
    """
    from scipy import stats

    (positive, negative), _ = poles(vectors, axis)
    own = {word.lower() for word in (*axis.positive, *axis.negative)}
    whole = direction(positive, negative)

    def scores(words: Iterable[str]) -> pd.Series:
        found, matrix = look_up(vectors, (word for word in words if word.lower() not in own))
        return pd.Series(unit(matrix) @ whole if found else [], found, dtype=float)

    high = [unit(word) @ direction(rest, negative) for word, rest in _left_out(positive)]
    if len(negative):
        low = [unit(word) @ direction(positive, rest) for word, rest in _left_out(negative)]
    else:
        ordinary = wordlists.lines("words/common")
        low = scores(
            ordinary[:: len(ordinary) // _BACKGROUND] if background is None else background
        ).tolist()
    auc = (
        float(stats.mannwhitneyu(high, low).statistic) / len(high) / len(low)
        if high and low
        else np.nan
    )
    if ratings is None:
        return AxisCheck(axis.name, auc)

    rated = pd.Series(ratings).dropna()
    if not pd.api.types.is_numeric_dtype(rated):
        raise InputError("ratings must map each word to a number.")
    rated = rated.groupby(rated.index.astype(str)).mean()
    scored = scores(rated.index)
    if len(scored) < 4:
        raise InputError("Fewer than 4 rated words have a vector. Index the ratings by word.")
    rho = float(stats.spearmanr(scored, rated[scored.index]).statistic)
    with np.errstate(divide="ignore"):
        centre = np.arctanh(rho)
    half = stats.norm.ppf(0.975) * np.sqrt((1 + rho**2 / 2) / (len(scored) - 3))
    return AxisCheck(
        axis.name,
        auc,
        rho,
        float(np.tanh(centre - half)),
        float(np.tanh(centre + half)),
        len(scored),
    )


def _left_out(pole: Matrix) -> list[tuple[Matrix, Matrix]]:
    return [(pole[i], np.delete(pole, i, axis=0)) for i in range(len(pole)) if len(pole) > 1]
