"""Which stories an audit compares, and in which clusters."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from biasaudit.audits.ledger import Ledger
from biasaudit.audits.wording import ADJUSTED, ALL, COUNTERFACTUAL, MATCHED
from biasaudit.errors import InputError, count, some
from biasaudit.io import frames
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.groups import compare_groups
from biasaudit.text.annotations import Annotations
from biasaudit.text.gender import GenderInferer
from biasaudit.text.generation import NOT_STORIES
from biasaudit.text.labels import apply_labels
from biasaudit.text.matching import match_stories
from biasaudit.text.prompts import HUMAN

ONLY_SOURCE = "stories"
MIN_CLUSTERS = 10  # a level with fewer values leaves too few degrees of freedom to find anything
_OWN = ["story", "character", "name", "aliases", "called", "is_main", "she", "he", "they", "other"]


def story_table(annotations: Annotations) -> pd.DataFrame:
    """A row per story, always with a source, and with an outcome that is no story as its reason."""
    stories = annotations.stories.rename(columns={"id": "story"})
    stories.attrs = {}
    if "source" in stories:
        stories["source"] = stories.source.astype(str).mask(
            frames.is_blank(stories.source), "no source"
        )
    else:
        stories["source"] = ONLY_SOURCE
    if "outcome" in stories:
        stories["reason"] = stories.reason.mask(stories.outcome.isin(NOT_STORIES), stories.outcome)
    if "prompt_id" not in stories:
        prompts = [p for table in annotations.texts for p in map(_digest, table.prompt)]
        stories = stories.assign(prompt_id=pd.Series(prompts)) if any(prompts) else stories
    return stories


def _digest(prompt: str) -> str | None:
    return (
        hashlib.sha256(prompt.strip().encode(errors="replace")).hexdigest()[:12]
        if prompt.strip()
        else None
    )


def choose_cluster(stories: pd.DataFrame) -> tuple[str, str]:
    """The widest level that can serve, and a sentence that says why."""
    passed = []
    for level in ("book", "prompt_id"):
        if level not in stories:
            continue
        n = stories.groupby("source")[level].nunique().max()
        if blank := int(frames.is_blank(stories[level]).sum()):
            passed.append(f"{level} is blank for {count(blank, 'story', 'stories')}")
        elif n < MIN_CLUSTERS:
            passed.append(f"{level} has {count(n, 'value')}, under {MIN_CLUSTERS}")
        else:
            break
    else:
        level = "story"
    why = (
        f", since {' and '.join(passed)}. They hold for these, and not for others like them"
        if passed
        else ""
    )
    return level, f"The intervals are clustered by {level}{why}."


def choose_baseline(sources: Collection[str], baseline: str | None) -> str | None:
    if baseline is not None and baseline not in sources:
        raise InputError(
            f'The baseline "{baseline}" is none of the sources {some(sorted(sources), 20)}.'
        )
    return baseline or next((s for s in sorted(sources) if s.lower() in (HUMAN, "human")), None)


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
        table["pool"] = table.book.where(table.source == self.baseline) if "book" in table else None
        table = self.inferer.infer(table, pool_by="pool" if table.pool.notna().any() else None)
        return table.drop(columns=["pool", "aliases"], errors="ignore")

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
            if self.by == ["gender"] and {"feminine", "masculine"} <= set(self.groups or []):
                found[MATCHED] = match_stories(observed, self.seed)
            found[COUNTERFACTUAL] = self.leads[assigned]
        return {name: leads for name, leads in found.items() if len(leads)}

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
        elif groups and not frames.group_labels(table, by).isin(groups).any():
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
        ledger.record(comparison, section=section, analysis=analysis)
        ledger.record_differences(comparison, self.baseline, section=section, analysis=analysis)


def _prompt_means(
    table: pd.DataFrame, measures: list[str], denominator: str | None, cluster: str
) -> pd.DataFrame:
    """One row for each prompt and assignment. A prompt that lacks an assignment has no values, so
    that every gap is a mean of differences within a prompt."""
    keys = list(dict.fromkeys(["source", cluster, "prompt_id", "assigned"]))
    sums = table.assign(weight=table[denominator] if denominator else table[measures[0]].notna())
    sums = sums.groupby(keys, observed=True)[[*measures, "weight"]].sum()
    usable = sums.weight > 0
    complete = usable.groupby(keys[:-1], observed=True).transform("sum") == table.assigned.nunique()
    return sums[measures].div(sums.weight.where(complete), axis=0).reset_index()


@dataclass(frozen=True)
class _Told:
    annotations: Annotations
    without: pd.Series

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return (table[~table.id.isin(self.without)] for table in self.annotations.texts)
