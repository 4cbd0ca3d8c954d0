"""Topic models, and the inference that all of them share."""

import warnings
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from biasaudit.io.progress import progress_bar

Matrix = NDArray[np.floating]

BETA = 0.01
_CELLS = 20_000  # of the counts at a time, to stay in the cache
_STEP = 25  # sweeps between updates of the progress bar
_MAX_ROUNDS = 200
_SETTLED = 1e-4
_LARGE_STORIES = 50  # for each topic
_LARGE_TERMS = 10_000


class TopicModel(Protocol):
    """A model in scikit-learn's manner, such as its LatentDirichletAllocation."""

    random_state: Any
    components_: Any  # after fitting: topics x terms, in proportion to each term's probability

    def fit(self, counts: Any, /) -> Any:
        """Learn the topics.

        Parameters
        ----------
        counts
            A sparse matrix with a row for each document and a column for each term.

        Returns
        -------
        object
            Anything. It is not used.
        """


def schedule(counts: sparse.csr_matrix, n_topics: int, sweeps: int | None) -> tuple[int, int]:
    """How many Gibbs sweeps to run, and how many rounds of EM after them.

    EM is a short cut for a large corpus only. On a small one it fits each topic to a few stories,
    whose shares then vary so much that real gaps go undetected: see docs/speed.md.
    """
    large = counts.shape[0] >= _LARGE_STORIES * n_topics and counts.sum() >= _LARGE_TERMS * n_topics
    return (250, 10) if large and sweeps is None else (sweeps or 1_000, 0)


@dataclass
class GibbsLDA:
    """LDA by collapsed Gibbs sampling in tomotopy, with MALLET's fixed priors, on one thread."""

    n_topics: int
    alpha: float
    sweeps: int
    refinements: int
    random_state: int
    progress: bool

    def fit(self, counts: sparse.csr_matrix) -> "GibbsLDA":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of its own types, on import
            import tomotopy

        model = tomotopy.LDAModel(
            k=self.n_topics, alpha=self.alpha, eta=BETA, seed=self.random_state
        )
        model.optim_interval = 0
        labels = np.arange(counts.shape[1]).astype(str).astype(object)
        for start, stop in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
            model.add_doc(
                labels[counts.indices[start:stop]].repeat(counts.data[start:stop]).tolist()
            )
        with progress_bar(self.progress, "Fitting topics", self.sweeps) as bar:
            for done in range(0, self.sweeps, _STEP):
                model.train(sweeps := min(_STEP, self.sweeps - done), workers=1)
                bar.update(sweeps)
        self.components_: Matrix = np.zeros((self.n_topics, counts.shape[1]))
        used = list(map(int, model.used_vocabs))
        self.components_[:, used] = [model.get_topic_word_dist(k) for k in range(self.n_topics)]
        shares = np.array([document.get_topic_dist() for document in model.docs])
        self.components_ = _refined(
            counts, shares, self.components_.T, self.alpha, self.refinements
        ).T
        return self


def _refined(
    counts: sparse.csr_matrix, shares: Matrix, by_term: Matrix, alpha: float, rounds: int
) -> Matrix:
    """Improve one Gibbs sample by EM: the update of `infer_shares`, for the topics too.

    A sample is noisy, and the sampler is slow to settle. These rounds raise the topics' coherence
    as much as hundreds of further sweeps, in the time of ten.
    """
    shares, by_term = (np.ascontiguousarray(m, np.float32) for m in (shares, by_term))
    ratios = counts.astype(np.float32)
    rows = np.repeat(np.arange(len(shares)), np.diff(counts.indptr))
    for _ in range(rounds):
        for first in range(0, len(rows), _CELLS):
            part = slice(first, first + _CELLS)
            expected = np.einsum("ij,ij->i", shares[rows[part]], by_term[counts.indices[part]])
            ratios.data[part] = counts.data[part] / expected
        shares, by_term = shares * (ratios @ by_term) + alpha, by_term * (ratios.T @ shares) + BETA
        shares = shares / shares.sum(axis=1, keepdims=True)
        by_term = by_term / by_term.sum(axis=0)
    return by_term


def infer_shares(
    by_term: NDArray[np.float64], counts: NDArray[np.intp], alpha: float
) -> NDArray[np.float64]:
    """One document's topic shares, from its terms' probabilities (terms x topics) and counts.

    This is the fixed point of ``share_k = (alpha + expected words of topic k) / (K alpha + N)``,
    which a Gibbs sampler estimates with noise. It depends on no seed and no other document.

    >>> infer_shares(np.array([[1.0, 0.0]]), np.array([8]), alpha=1)
    array([0.9, 0.1])
    """
    total = by_term.shape[1] * alpha + counts.sum()
    shares = np.full(by_term.shape[1], 1 / by_term.shape[1])
    for _ in range(_MAX_ROUNDS):
        before = shares
        shares = (alpha + shares * ((counts / (by_term @ shares)) @ by_term)) / total
        if np.abs(shares - before).max() < _SETTLED:
            break
    return shares
