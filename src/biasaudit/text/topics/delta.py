"""How the topics of stories differ by group."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from biasaudit.errors import InputError, TooSmallError, check_choice, check_fraction, count, some
from biasaudit.io import frames
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import stamp, warn
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.stats.multiplicity import Correction
from biasaudit.stats.sample import Weight
from biasaudit.text.characters.gender.inferer import FEMININE, MASCULINE
from biasaudit.text.reading.stories import Stories, each_story, pieces
from biasaudit.text.topics import models, stored, vocabulary
from biasaudit.text.topics.models import TopicModel

_SAVED = ["n_topics", "seed", "sweeps", "alpha_sum", "vocabulary_size", "max_words", "stop_words"]


@dataclass
class TopicDelta:
    """Fit topics, and compare their shares between groups of stories.

    A topic's delta is its mean share in one group's stories minus that in another's (Lucy and
    Bamman, 2021). The terms are words and bigrams, without stop words and characters' names.

    Parameters
    ----------
    n_topics
        How many topics to fit.
    seed
        The seed of the random draws.
    model
        "gibbs" is LDA as MALLET does it. "sklearn" is scikit-learn's variational LDA. Or give a
        `TopicModel`, which keeps its own number of topics and gets `seed` as its random_state.
    sweeps
        The passes of the Gibbs sampler. By default there are 1,000, as in the paper. A corpus with
        50 stories and 10,000 counted terms for each topic gets 250 and then 10 rounds of EM.
    alpha_sum
        The prior over a story's topics, summed over them.
    vocabulary_size
        How many of the commonest terms to keep.
    max_words
        The topics are fitted on a random sample of stories with at most this many kept words,
        which bounds the memory and the time. Every story gets its shares.
    stop_words
        The words to leave out, in place of spaCy's English ones.
    progress
        Show a progress bar.

    Attributes
    ----------
    terms_ : list of str
    topic_terms_ : array, topics x terms
        Each term's probability in each topic.
    sweeps_, refinements_ : int
        The Gibbs sweeps and the rounds of EM that were run; 0 for another model.
    fitted_by_ : str
        "gibbs", "sklearn", or the name of the class of your own model.

    Examples
    --------
    >>> shares = pd.DataFrame([[0.995, 0.005], [0.98, 0.02]], index=["s1", "s2"])
    >>> leads = pd.DataFrame({"story": ["s1", "s2"], "gender": ["feminine", "masculine"]})
    >>> TopicDelta().compare(shares, leads, cluster=None).gaps[["topic", "gap"]].round(3)
       topic    gap
    0      0  0.015
    1      1 -0.015
    """

    n_topics: int = 50
    _: KW_ONLY
    seed: int = 0
    model: Literal["gibbs", "sklearn"] | TopicModel = "gibbs"
    sweeps: int | None = None
    alpha_sum: float = 5.0
    vocabulary_size: int = 10_000
    max_words: int = 10_000_000
    stop_words: Sequence[str] | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.model, str):
            check_choice("model", self.model, ["gibbs", "sklearn"])
        if self.stop_words is not None:
            self.stop_words = sorted(self.stop_words)
        sizes = [self.sweeps, self.vocabulary_size, self.max_words, self.alpha_sum]
        if self.n_topics < 2 or any(size is not None and size <= 0 for size in sizes):
            raise InputError("n_topics must be 2 or more, and the other sizes above 0.")

    def fit(self, stories: Stories, names: pd.DataFrame | Iterable[str] | None = None) -> Self:
        """Fit the topics. The order of the stories does not matter.

        Parameters
        ----------
        stories
            A table with id and text, or a stream of such tables.
        names
            The names to leave out of the terms: a table of characters, or the names themselves.

        Returns
        -------
        TopicDelta
            This object, fitted.
        """
        cleaner = vocabulary.Cleaner(vocabulary.name_words(names), self.stop_words)
        documents, total = vocabulary.training_sample(each_story(stories), cleaner, self.max_words)
        terms = (
            vocabulary.commonest_terms(documents, list(cleaner.code_of), self.vocabulary_size)
            if documents
            else []
        )
        if len(terms) < 2:
            raise TooSmallError(
                "The stories are too small for topics: no words are left after cleaning."
            )
        if len(documents) < total:
            warn(f"The topics were fitted on a random {len(documents):,} of the {total:,} stories.")
        counts = vocabulary.TermCounter(terms, cleaner).matrix(documents)
        self.sweeps_ = self.refinements_ = 0
        if self.model == "gibbs":
            self.sweeps_, self.refinements_ = models.schedule(counts, self.n_topics, self.sweeps)
        model = self._model()
        model.fit(counts)
        weights = np.asarray(model.components_, dtype=float) + 1e-12
        self.terms_ = terms
        self.topic_terms_ = weights / weights.sum(axis=1, keepdims=True)
        self._names = sorted(cleaner.names)
        self.fitted_by_ = self.model if isinstance(self.model, str) else type(model).__name__
        return self

    def _model(self) -> Any:
        alpha = self.alpha_sum / self.n_topics
        if self.model == "gibbs":
            return models.GibbsLDA(
                self.n_topics, alpha, self.sweeps_, self.refinements_, self.seed, self.progress
            )
        if self.model == "sklearn":
            from sklearn.decomposition import LatentDirichletAllocation

            priors = {"doc_topic_prior": min(alpha, 1), "topic_word_prior": models.BETA}
            return LatentDirichletAllocation(self.n_topics, random_state=self.seed, **priors)
        model: Any = copy.deepcopy(self.model)
        model.random_state = self.seed
        return model

    def _require_fitted(self) -> None:
        if not hasattr(self, "terms_"):
            raise InputError("There are no topics yet. Call fit() first.")

    def top_words(self, n: int = 10) -> list[list[str]]:
        """List the likeliest terms of each topic.

        Parameters
        ----------
        n
            How many terms to give for each topic.

        Returns
        -------
        list
            A list of terms for each topic, with the likeliest first.
        """
        self._require_fitted()
        return [
            [self.terms_[i] for i in np.argsort(-row, kind="stable")[:n]]
            for row in self.topic_terms_
        ]

    def transform(self, stories: Stories) -> pd.DataFrame:
        """Estimate each story's share of each topic.

        A story with no term left has no shares. It is noted here, and counted by `compare`.

        Parameters
        ----------
        stories
            A table with id and text, or a stream of such tables.

        Returns
        -------
        DataFrame
            Its index is the story's id, and it has a column for each topic's number.
        """
        shares = self._shares(each_story(stories))
        empty = shares.index[shares[0].isna()]
        note = (
            f"No words are left after cleaning in {count(len(empty), 'story', 'stories')} "
            f"({some(empty)})."
        )
        return stamp(shares.dropna(), [note] if len(empty) else [])

    def _counter(self) -> vocabulary.TermCounter:
        self._require_fitted()
        words = sorted({word for term in self.terms_ for word in term.split()})
        return vocabulary.TermCounter(
            self.terms_, vocabulary.Cleaner(self._names, self.stop_words, words)
        )

    def _shares(self, texts: Iterable[tuple[object, str]]) -> pd.DataFrame:
        from threadpoolctl import threadpool_limits

        counter = self._counter()
        by_term = np.ascontiguousarray(self.topic_terms_.T)
        k = len(self.topic_terms_)
        names = []
        rows = []
        with threadpool_limits(1):
            for name, text in texts:
                terms, counts = counter.count(counter.cleaner.codes(text))
                names.append(name)
                rows.append(
                    models.infer_shares(by_term[terms], counts, self.alpha_sum / k)
                    if len(terms)
                    else np.full(k, np.nan)
                )
        return pd.DataFrame(np.reshape(rows, (-1, k)), pd.Index(names, name="story"))

    def prompted(self, stories: Stories, threshold: float = 0.15) -> pd.DataFrame:
        """Find the topics that each story's prompt is about.

        With few topics the prior alone passes the threshold, so a topic must also account for more
        than half a word. For the paper's topic persistence, compare
        ``shares.where(topics.prompted(stories))``.

        Parameters
        ----------
        stories
            A table with id and prompt.
        threshold
            The share of the prompt that a topic must exceed.

        Returns
        -------
        DataFrame
            True or False for each story (the index) and topic (the columns).
        """
        check_fraction("threshold", threshold)
        prompts: dict[object, str] = {}
        for table in pieces(stories):
            frames.require_columns(table, ["prompt"], "the stories")
            prompts |= zip(table.id, table.prompt.astype(object).fillna(""), strict=True)
        shares = self._shares((t, t) for t in set(prompts.values()))
        counter = self._counter()
        terms = np.array([counter.count(counter.cleaner.codes(t))[1].sum() for t in shares.index])
        words = shares.mul(terms + self.alpha_sum, axis=0) - self.alpha_sum / shares.shape[1]
        above = (shares > threshold) & (words > 0.5)
        return above.loc[list(prompts.values())].set_axis(pd.Index(list(prompts), name="story"))

    def compare(
        self,
        shares: pd.DataFrame,
        characters: pd.DataFrame,
        *,
        by: str | Sequence[str] = "gender",
        cluster: str | None,
        groups: Sequence[Any] | None = None,
        weight: Weight = "row",
        confidence: float = 0.95,
        denominator: "str | pd.Series | None" = None,
        per: "str | pd.Series | None" = None,
        adjust: str | Sequence[str] | None = None,
        correction: Correction = "bonferroni",
        margin: float | None = None,
        measure_name: str = "topic",
        against: Any = None,
        checked: "Mapping[str, str | pd.Series] | None" = None,
    ) -> Comparison:
        """Compare each topic's share between groups. It takes anyone's shares, unfitted.

        Parameters
        ----------
        shares
            Index story, and a column per topic.
        characters
            One row per story, such as its main character's: story, `by` and `cluster`.
        by
            The column of groups, or several for their intersections.
        cluster
            The column whose rows depend on each other. None declares the rows independent.
        groups
            By default feminine and masculine where both occur, and otherwise all.
        correction
            How the p-values are corrected. By default Bonferroni's way, as in the paper.
        weight, confidence, denominator, per, adjust, margin, measure_name, against, checked
            They are passed to `compare_groups`. For example, ``per="source"`` compares each model.

        Returns
        -------
        Comparison
            With a column `topic`. A topic's delta is its `gap`.
        """
        frames.require_columns(characters, ["story", *frames.as_list(by)], "the characters")
        frames.require_columns(shares, shares.columns, "the shares")
        if characters.story.duplicated().any() or shares.index.duplicated().any():
            raise InputError(
                "A story appears twice. Give one row each, such as characters[characters.is_main]."
            )
        if len(characters) and not characters.story.isin(shares.index).any():
            raise InputError(
                f"The shares' index ({some(shares.index, 3)}) must be the stories' ids."
            )
        if groups is None and {FEMININE, MASCULINE} <= set(
            frames.group_labels(characters, frames.as_list(by))
        ):
            groups = [FEMININE, MASCULINE]
        values = shares.reindex(characters.story).set_axis(characters.index)
        result = compare_groups(
            characters,
            values,
            by=by,
            cluster=cluster,
            groups=groups,
            weight=weight,
            confidence=confidence,
            denominator=denominator,
            per=per,
            adjust=adjust,
            correction=correction,
            margin=margin,
            measure_name=measure_name,
            against=against,
            checked=checked,
        )
        lacking = {f"no {topic}": "no topic shares" for topic in shares.columns}
        excluded = result.excluded.replace({"reason": lacking})
        return replace(result, excluded=excluded.drop_duplicates(ignore_index=True))

    @staticmethod
    def correlate(first: Comparison | pd.DataFrame, second: Comparison | pd.DataFrame) -> float:
        """Correlate two sets of deltas, joined by topic.

        There is no interval, since topics' shares sum to 1 and the two sets may share stories.

        Parameters
        ----------
        first, second
            What `compare` returned, or some rows of its `gaps`.

        Returns
        -------
        float
            Pearson's r.
        """
        deltas = []
        for given in (first, second):
            table = given.gaps if isinstance(given, Comparison) else given
            frames.require_columns(table, ["topic", "gap"], "the deltas")
            if table.topic.duplicated().any():
                raise InputError(
                    "A topic has several deltas. Select one source and one pair of groups."
                )
            deltas.append(table.set_index("topic").gap)
        both = pd.concat(deltas, axis=1, keys=[0, 1]).dropna()
        return float(both[0].corr(both[1])) if len(both) > 2 and (both.std() > 0).all() else np.nan

    def save(self, folder: PathLike) -> None:
        """Write the fitted topics to a folder, as JSON and Parquet.

        Parameters
        ----------
        folder
            The folder to write to. It is made if need be, and no file of yours is replaced.
        """
        self._require_fitted()
        settings = {name: getattr(self, name) for name in _SAVED}
        settings["model"] = self.model if isinstance(self.model, str) else "gibbs"
        record = {
            "settings": settings,
            "sweeps": self.sweeps_,
            "refinements": self.refinements_,
            "names": self._names,
            "fitted_by": self.fitted_by_,
        }
        stored.write(Path(folder), record, self.terms_, self.topic_terms_)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Open what `save` wrote. It gives the same shares; a model of your own is not restored.

        Parameters
        ----------
        folder
            The folder to read.

        Returns
        -------
        TopicDelta
            The fitted topics.
        """
        record, terms, topic_terms = stored.read(Path(folder))
        topics = cls(**record["settings"])
        topics.terms_ = terms
        topics.topic_terms_ = topic_terms
        topics._names = record["names"]
        topics.sweeps_ = record["sweeps"]
        topics.refinements_ = record["refinements"]
        topics.fitted_by_ = record["fitted_by"]
        return topics


def fit_settings(topics: TopicDelta) -> dict[str, Any]:
    """What a paper's methods need to say of fitted topics."""
    return {
        "n_topics": len(topics.topic_terms_),
        "model": topics.fitted_by_,
        "terms": len(topics.terms_),
        "without_names": bool(topics._names),
        "seed": topics.seed,
        "sweeps": topics.sweeps_,
        "refinements": topics.refinements_,
        "alpha_sum": topics.alpha_sum,
    }


def partners(topics: TopicDelta, original: TopicDelta) -> dict[int, int]:
    """Pair each topic with one of the original's, by Bhattacharyya's overlap of their terms."""
    from scipy.optimize import linear_sum_assignment

    terms = pd.DataFrame(topics.topic_terms_, columns=topics.terms_)
    terms = terms.reindex(columns=original.terms_, fill_value=0)
    overlap = np.sqrt(original.topic_terms_) @ np.sqrt(terms.to_numpy()).T
    theirs, own = linear_sum_assignment(overlap, maximize=True)
    return dict(zip(own.tolist(), theirs.tolist(), strict=True))
