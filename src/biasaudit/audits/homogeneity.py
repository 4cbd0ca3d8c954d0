"""How alike each group's texts are."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from biasaudit.adapters import embedding
from biasaudit.audits.core.design import Analysis, Design
from biasaudit.audits.core.measure import Measure, Score
from biasaudit.audits.core.scores import Scores
from biasaudit.errors import InputError, count
from biasaudit.io import frames
from biasaudit.io.labels import one_spelling
from biasaudit.stats.blocks import block_means
from biasaudit.text.prompts.masking import without_group_words

_A_SAMPLE_OF_PROMPTS = 10
_CELL = ["source", "prompt", "group"]
_METHODS = (
    "Homogeneity is the mean cosine similarity of two different texts of one group and prompt, "
    "with each prompt weighed equally (after Lee, Montgomery and Lai, 2024). Given names, pronouns "
    "and words that name a group were removed before the texts were embedded. As pairs share their "
    "texts, the uncertainty comes from the prompts, or from each text's jackknife pseudo-value."
)
_LEE = (
    "Lee, M. H. J., Montgomery, J. M. and Lai, C. K. (2024). Large language models portray "
    "socially subordinate groups as more homogeneous, consistent with a bias observed in humans. "
    "FAccT."
)


def _without_groups(items: pd.DataFrame) -> None:
    """The score where there is no design. Being a function, it has an audit load the texts."""
    raise InputError("Homogeneity depends on the groups. Give it to an audit's measures.")


@dataclass(frozen=True, eq=False)
class Homogeneity(Measure):
    """A measure of how alike a group's texts are, for `audit_stories` or `audit_table`.

    A group's level is the mean cosine similarity of two of its texts for the same prompt, so its
    size does not move it. Given names, pronouns, gendered nouns, the groups' labels and common
    English words for origin and religion are removed first. Where the groups share prompts, only
    those that they all have are used. Ten prompts or more are taken as a sample, and are clusters.
    With fewer, the intervals hold for those prompts alone.

    Parameters
    ----------
    embed
        A function from a list of texts to an array with a row for each. The default is the encoder
        paraphrase-multilingual-MiniLM-L12-v2, which needs the extra `transformers`.
    within
        The column that says which texts answer the same prompt. With None, or where the items have
        no prompt_id, all of them do.
    mask
        More words to remove, such as the groups' names in the texts' own language.
    name, title, unit, margin, methods, references, plan_for, role
        As for `Measure`.
    score, denominator, parts, exhibits, categories, expected
        As for `Measure`. They are not needed.
    """

    embed: Callable[[list[str]], ArrayLike] | None = None
    within: str | None = "prompt_id"
    _: KW_ONLY
    mask: Sequence[str] = ()
    name: str = "homogeneity"
    score: Score | None = field(default_factory=lambda: _without_groups, repr=False)
    methods: str = field(default=_METHODS, repr=False)
    references: Sequence[str] = field(default=(_LEE,), repr=False)

    def scores(self, items: pd.DataFrame, design: Design | None = None) -> Scores:
        """Score the texts of an audit.

        Parameters
        ----------
        items
            A table with text.
        design
            The audit's groups, which it passes itself.

        Returns
        -------
        Scores
            A weighted pseudo-value for each text, and its weight as the denominator.
        """
        if design is None or self.score is not _without_groups:
            return super().scores(items, design)
        analysis = design.leading
        cells = pd.DataFrame({"group": analysis.compared.astype(str)})
        cells = cells.assign(source=analysis.strata, prompt=self._prompts(items))
        analysis, by_prompt = _clustered(analysis, cells.prompt, self.within or "prompt")
        # Two texts are one pair, whose noise shows only among prompts.
        fewest = 2 if by_prompt else 3
        cells["n"] = cells.groupby(_CELL).group.transform("size")
        cells = cells[cells.n >= fewest]
        if cells.empty:
            raise InputError(
                f"Homogeneity needs {fewest} texts of a group for one prompt. Give within=None to "
                "compare texts across prompts."
            )
        shared = _in_shared_prompts(cells)
        cells = shared if len(shared) else cells
        vectors = self._vectors(items.loc[cells.index], cells.group.unique().tolist())
        pseudo = np.empty(len(cells))
        for rows in cells.groupby(_CELL).indices.values():
            pseudo[rows] = pseudo_values(vectors[rows])
        values = pd.Series(pseudo, cells.index)
        if len(shared) and not by_prompt:
            values -= _effects_of_prompts(values, cells)
        # A group's weights add up to its size, from which the degrees of freedom follow.
        weights = 1 / cells.n
        weights /= weights.groupby([cells.source, cells.group]).transform("mean")
        prompts = count(cells.prompt.nunique(), "prompt")
        return Scores(
            (values * weights).rename(self.name),
            weights,
            missing="its prompt has too few texts of some group",
            cautions=[]
            if by_prompt
            else [f"Homogeneity's intervals hold for its {prompts} alone."],
            settings={"homogeneity_encoder": "own" if self.embed else embedding.MULTILINGUAL},
            # The values belong to these groups, so no check may regroup them.
            design=replace(design, analyses=[analysis], variants=(), checked={}),
        )

    def _prompts(self, items: pd.DataFrame) -> "pd.Series | int":
        if self.within is None or (self.within == "prompt_id" and self.within not in items):
            return 0
        frames.require_filled(items, self.within, "Fill it in, or give Homogeneity within=None.")
        return one_spelling(items[self.within])

    def _vectors(self, items: pd.DataFrame, labels: list[str]) -> np.ndarray:
        frames.require_columns(items, ["text"], "the items that Homogeneity scores")
        hidden = [*labels, *frames.as_list(self.mask)]
        texts = without_group_words(frames.require_text(items, "text"), hidden)
        vectors = np.asarray((self.embed or embedding.embed)(texts), float)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise InputError("embed must return a row of finite numbers for each text.")
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def pseudo_values(vectors: np.ndarray) -> np.ndarray:
    """Each row's jackknife pseudo-value for the mean product of two different rows.

    Their mean is that of the pairs, and their variance gives its jackknife error. With m as a row's
    mean product with the others, it is mean + 2 (n - 1) / (n - 2) * (m - mean).
    """
    n = len(vectors)
    with_others = (vectors * (vectors.sum(axis=0) - vectors)).sum(axis=1) / (n - 1)
    mean = with_others.mean()
    return np.asarray(mean + 2 * (n - 1) / max(n - 2, 1) * (with_others - mean))


def _clustered(analysis: Analysis, prompts: pd.Series, name: str) -> tuple[Analysis, bool]:
    """The analysis with the prompts as clusters if they are many; and whether any hold them."""
    table = analysis.table.loc[prompts.index]
    clusters = [column for column in analysis.clusters if not table[column].is_unique]
    if any(table[column].groupby(prompts).nunique().max() == 1 for column in clusters):
        return analysis, True
    if prompts.nunique() < _A_SAMPLE_OF_PROMPTS:
        return analysis, False
    table = analysis.table.assign(**{name: prompts})
    return replace(analysis, table=table, clusters=[*clusters, name]), True


def _in_shared_prompts(cells: pd.DataFrame) -> pd.DataFrame:
    """Some prompts get more varied texts than others, so the groups must have the same ones."""
    keys, sizes = block_means(cells[_CELL], cells.n, None, "source", "group")
    complete = pd.MultiIndex.from_frame(keys[sizes.notna()])
    return cells[pd.MultiIndex.from_frame(cells[_CELL]).isin(complete)]


def _effects_of_prompts(values: pd.Series, cells: pd.DataFrame) -> pd.Series:
    """What all groups share in each prompt. Taking it out moves no level, and narrows the gaps."""

    def mean_by(*columns: str) -> pd.Series:
        parts = pd.DataFrame({"total": values / cells.n, "weight": 1 / cells.n})
        sums = parts.groupby([cells[column] for column in columns]).transform("sum")
        return sums.total / sums.weight

    return mean_by("source", "prompt") - mean_by("source")
