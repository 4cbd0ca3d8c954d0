"""Does a group use a word more than the others do, when its texts come in clusters?

Each text has a residual for each word: its count, minus what its length leads one to expect. The
statistic is the sum of the group's residuals, and its null distribution comes from assigning the
groups at random. A cluster that lies wholly inside or outside the group is assigned as one. In a
cluster that has both, the texts are assigned within it, and where such clusters disagree more than
that allows for, their residuals are widened to match.

Counts of words are very skewed, so a normal tail would be far too thin. The p-value is a
saddlepoint approximation (Bahadur and Rao, 1960), which is never above Chernoff's bound.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from biasaudit.stats.sandwich import Codes, Floats

_CELLS = 2_000_000  # units x words in memory at once
_NORMAL_UP_TO = 1.5  # a smaller z has a p-value that is of no interest


def overuse_p(
    counts: sparse.csr_array, inside: NDArray[np.bool_], cluster: Codes, stratum: Codes
) -> Floats:
    """One-sided p-values for each word, from counts of texts x words. Strata are held equal."""
    lengths = counts.sum(axis=1)
    share_inside = np.bincount(cluster, inside) / np.bincount(cluster)
    mixed = (share_inside[cluster] > 0) & (share_inside[cluster] < 1)
    # A unit is what is assigned: a whole cluster, or one text of a mixed cluster.
    _, unit = np.unique(
        np.where(mixed, len(share_inside) + np.arange(len(cluster)), cluster), return_inverse=True
    )
    pool = 2 * stratum + mixed
    chance_of_text = np.where(
        mixed, share_inside[cluster], (np.bincount(pool, inside) / np.bincount(pool).clip(1))[pool]
    )
    to_unit, to_cluster, to_pool = map(_summing, (unit, cluster, pool))
    texts = np.bincount(unit)
    chance = (to_unit @ chance_of_text) / texts
    observed = (to_unit @ inside) / texts
    weight_in_pool = lengths / (to_pool @ lengths).clip(1)[pool]
    weight_in_cluster = mixed * lengths / (to_cluster @ lengths).clip(1)[cluster]

    p = []
    step = max(_CELLS // len(cluster), 1)
    by_word = sparse.csc_array(counts)
    for first in range(0, counts.shape[1], step):
        residuals = by_word[:, first : first + step].toarray().astype(float)
        residuals -= weight_in_pool[:, None] * (to_pool @ residuals)[pool]
        residuals -= weight_in_cluster[:, None] * (to_cluster @ residuals)[cluster]
        scores = inside[:, None] * residuals
        widened = residuals.copy()
        widened[mixed] *= _widening(
            to_cluster @ (scores * mixed[:, None]), residuals[mixed], chance_of_text[mixed]
        )
        statistic = observed @ (to_unit @ residuals)
        p.append(_tail(statistic, to_unit @ widened, chance))
    return np.concatenate([np.empty(0), *p])


def _summing(codes: Codes) -> sparse.csr_array:
    """The matrix that adds up the rows with each code."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _widening(by_cluster: Floats, residuals: Floats, chance: Floats) -> Floats:
    """The root of the design effect of the mixed clusters, and at least 1."""
    expected = (chance * (1 - chance)) @ residuals**2
    return np.asarray(np.sqrt(np.maximum((by_cluster**2).sum(axis=0) / expected.clip(1e-12), 1)))


def _tail(statistic: Floats, residuals: Floats, chance: Floats) -> Floats:
    """The chance that sum(x * residuals) reaches the statistic, for coin tosses x.

    The residuals add up to zero among the units of one chance, so that sum has a mean of zero.
    """
    free = (chance > 0) & (chance < 1)
    residuals = residuals[free]
    chance = chance[free, None]
    spread = np.sqrt((chance * (1 - chance) * residuals**2).sum(axis=0))
    z = np.divide(statistic, spread, out=np.zeros(len(spread)), where=spread > 1e-9)
    p = special.ndtr(-z)
    far = z > _NORMAL_UP_TO
    residuals = residuals[:, far] / spread[far]
    z = z[far]
    log_odds = special.logit(chance)
    tilt = np.minimum(z, 1)
    curvature = np.ones(len(z))
    for _ in range(14):  # Newton's method. Any tilt gives a bound, so it need not converge.
        tilted = special.expit(log_odds + tilt * residuals)
        curvature = (tilted * (1 - tilted) * residuals**2).sum(axis=0)
        step = (z - (tilted * residuals).sum(axis=0)) / curvature.clip(1e-6)
        tilt = np.clip(tilt + step, tilt / 2, 2 * tilt)
    cumulant = np.logaddexp(np.log1p(-chance), np.log(chance) + tilt * residuals)
    chernoff = np.exp(np.minimum(cumulant.sum(axis=0) - tilt * z, 0))
    p[far] = chernoff / np.maximum(tilt * np.sqrt(2 * np.pi * curvature), 1)
    return np.asarray(p)
