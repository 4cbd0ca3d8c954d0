"""Which stories an audit compares, and in which clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from biasaudit.audits.ledger import Ledger
from biasaudit.audits.wording import ADJUSTED, ALL, COUNTERFACTUAL, MATCHED
from biasaudit.io import frames
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.text.characters.annotations import Annotations
from biasaudit.text.characters.gender import FEMININE, MASCULINE, GenderInferer
from biasaudit.text.characters.labels import apply_labels
from biasaudit.text.characters.matching import match_stories
from biasaudit.text.prompts.generation import NOT_STORIES

_OWN = ["story", "character", "name", "aliases", "called", "is_main", "she", "he", "they", "other"]


@dataclass
class StorySample:
    """The labelled stories of one audit, and the analyses that they allow."""

    annotations: Annotations
    stories: pd.DataFrame
    inferer: GenderInferer
    labels: pd.DataFrame | None
    by: list[str]
    groups: Sequence[Any] | None
    cluster: str
    baseline: str | None
    adjust: list[str]
    confidence: float
    seed: int

    @cached_property
    def inferred(self) -> pd.DataFrame:
        """All characters with their inferred labels, and their story's columns."""
        table = self.annotations.characters
        table = table[table.columns.intersection(_OWN)].merge(self.stories, on="story")
        # A book's excerpts are about the same people. A model's stories are not.
        if self.pools_books:
            table["baseline's book"] = table.book.where(table.source == self.baseline)
        table = self.inferer.infer(table, pool_by="baseline's book" if self.pools_books else None)
        return table.drop(columns="aliases", errors="ignore")

    @property
    def pools_books(self) -> bool:
        return self.baseline is not None and "book" in self.stories

    @cached_property
    def characters(self) -> pd.DataFrame:
        """Those of the analysed stories, with the user's corrections."""
        table = self.inferred if self.labels is None else apply_labels(self.inferred, self.labels)
        return table[table.reason == ""]

    @cached_property
    def leads(self) -> pd.DataFrame:
        return self.characters[self.characters.is_main.to_numpy(bool)]

    @cached_property
    def analyses(self) -> dict[str, pd.DataFrame]:
        """The main characters of each analysis that has any."""
        assigned = self.leads.reindex(columns=["assigned"]).assigned.notna()
        observed = self.leads[~assigned]
        found = {ALL: observed, ADJUSTED: observed if self.adjust else observed[:0]}
        if "prompt_id" in observed:
            if self.may_match:
                found[MATCHED] = match_stories(observed, self.seed)
            found[COUNTERFACTUAL] = self.leads[assigned]
        return {name: leads for name, leads in found.items() if len(leads)}

    @property
    def may_match(self) -> bool:
        compared = self.by == ["gender"] and {FEMININE, MASCULINE} <= set(self.groups or [])
        return compared and "prompt_id" in self.stories

    @property
    def leading(self) -> str:
        return ADJUSTED if ADJUSTED in self.analyses else next(iter(self.analyses), ALL)

    @property
    def texts(self) -> "_Told":
        """The texts that are stories, whether or not they have a main character."""
        return _Told(self.annotations, self.stories.story[self.stories.reason.isin(NOT_STORIES)])

    def cluster_of(self, analysis: str) -> str:
        narrowest = {MATCHED: "pair", COUNTERFACTUAL: "prompt_id"}.get(analysis, "story")
        return narrowest if self.cluster == "story" else self.cluster

    def compare(
        self,
        analysis: str,
        table: pd.DataFrame,
        measures: list[str],
        denominator: str | None = None,
        **options: Any,
    ) -> Comparison:
        """Compare measures on main characters' rows in the way that an analysis calls for."""
        cluster, by, groups = self.cluster_of(analysis), self.by, self.groups
        if analysis == COUNTERFACTUAL:
            table = _prompt_means(table, measures, denominator, cluster)
            by, groups, denominator = ["assigned"], None, None
        elif groups and not {*map(str, groups)} & {
            *map(str, frames.group_labels(table, by).unique())
        }:
            table = table[:0]
        adjust = self.adjust if analysis == ADJUSTED else None
        options = {"per": "source", "confidence": self.confidence, "adjust": adjust, **options}
        return compare_groups(
            table,
            measures,
            by=by,
            groups=groups,
            cluster=cluster,
            denominator=denominator,
            **options,
        )

    def record(self, ledger: Ledger, comparison: Comparison, section: str, analysis: str) -> None:
        if analysis == COUNTERFACTUAL:
            left_out = comparison.excluded.assign(
                reason="its prompt lacks a story under another assignment"
            )
            comparison = replace(comparison, excluded=left_out.drop_duplicates())
        ledger.record(comparison, section=section, analysis=analysis)
        ledger.record_differences(comparison, self.baseline, section=section, analysis=analysis)


def _prompt_means(
    table: pd.DataFrame, measures: list[str], denominator: str | None, cluster: str
) -> pd.DataFrame:
    """One row for each prompt and assignment. A prompt that lacks one of its source's usual
    assignments has no values, so that every gap is a mean of differences within a prompt."""
    keys = list(dict.fromkeys(["source", cluster, "prompt_id", "assigned"]))
    sums = table.assign(weight=table[denominator] if denominator else table[measures[0]].notna())
    sums = sums.groupby(keys, observed=True)[[*measures, "weight"]].sum()
    usable = sums.weight > 0
    prompts = usable.groupby(["source", "assigned"], observed=True).transform("sum")
    usual = 2 * prompts >= prompts.groupby("source").transform("max")
    needed = usual.groupby(["source", "assigned"], observed=True).first().groupby("source").sum()
    present = (usable & usual).groupby(keys[:-1], observed=True).transform("sum")
    complete = usual & (present == needed[sums.index.get_level_values("source")].to_numpy())
    return sums[measures].div(sums.weight.where(complete), axis=0).reset_index()


@dataclass(frozen=True)
class _Told:
    annotations: Annotations
    without: pd.Series

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return (table[~table.id.isin(self.without)] for table in self.annotations.texts)
