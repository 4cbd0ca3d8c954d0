"""The labelled stories of one audit, and the designs that they allow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import pandas as pd

from biasaudit.adapters.agency import AgencyScorer
from biasaudit.audits.columns import replacing
from biasaudit.audits.core.design import ADJUSTED, Analysis, Design, Variant
from biasaudit.audits.wording.phrases import ALL, COUNTERFACTUAL, MATCHED
from biasaudit.io import frames
from biasaudit.stats.verdicts import DecisionRule
from biasaudit.text.characters.annotations import columns
from biasaudit.text.characters.annotations.stored import Annotations
from biasaudit.text.characters.annotations.story import NOT_ENGLISH
from biasaudit.text.characters.gender.inferer import (
    FEMININE,
    GENDERS,
    MASCULINE,
    MIXED,
    UNKNOWN,
    GenderInferer,
    is_named,
)
from biasaudit.text.characters.gender.labels import apply_labels
from biasaudit.text.characters.gender.matching import match_stories
from biasaudit.text.portrayal.semaxis import Axis, SemAxisScorer
from biasaudit.text.portrayal.traits import TraitScorer
from biasaudit.text.portrayal.vectors import WordVectors
from biasaudit.text.prompts.generation import NOT_STORIES
from biasaudit.text.topics.delta import TopicDelta

Result = TypeVar("Result")

_THRESHOLD = "another pronoun threshold"
WITHOUT_NAMES = "the removal of genders that rest on a name"
NAMED_LEADS = "named leads"
_THRESHOLDS = (0.6, 0.75, 0.9)
_OTHER_SEEDS = 2
_OWN = [
    "story",
    "character",
    "name",
    "aliases",
    "called",
    "is_main",
    "mentions",
    "she",
    "he",
    "they",
    "other",
    "character_kind",
]
_GAP_TO_PLAN_FOR = 0.1


@dataclass(frozen=True, kw_only=True)
class StoryStudy:
    """The arguments of `audit_stories`, with its defaults chosen. Items are rows of `stories`."""

    annotations: Annotations
    stories: pd.DataFrame
    inferer: GenderInferer
    labels: pd.DataFrame | None
    by: list[str]
    groups: Sequence[Any] | None
    against: Any
    clusters: list[str]
    before: str | None
    baseline: str | None
    adjust: list[str]
    confidence: float
    traits: TraitScorer
    agency: AgencyScorer | None
    topics: TopicDelta | Literal[False] | None
    stop_words: Sequence[str] | None
    axes: list[Axis] | SemAxisScorer
    vectors: WordVectors | str
    ratings: Mapping[str, Any]
    verbs: Mapping[str, Sequence[str]] | None
    margin: float | None
    topic_margin: float | None
    plan_for: float | None
    sensitivity: str
    seed: int
    progress: bool
    trend: "pd.Series | None"
    checked: "Mapping[str, pd.Series]"
    _done: dict[Any, Any] = field(init=False, default_factory=dict)

    @property
    def gap_that_matters(self) -> float:
        """The gap that studies are planned for, in standard deviations."""
        return self.plan_for or self.margin or _GAP_TO_PLAN_FOR

    def once(self, step: Callable[["StoryStudy"], Result]) -> Result:
        """The result of a step that several measures need."""
        if step not in self._done:
            self._done[step] = step(self)
        result: Result = self._done[step]
        return result

    @cached_property
    def inferred(self) -> pd.DataFrame:
        """All characters with their inferred labels, and their story's columns."""
        table = self.annotations.characters
        table = table[table.columns.intersection(_OWN)].merge(self.stories, on="story")
        # A book's excerpts are about the same people. A model's stories are not.
        if self.pools_books:
            table["baseline's book"] = table.book.where(table.source == self.baseline)
        table["is_main"] = table.is_main.astype(bool) & (table.reason == "")
        return self.inferer.infer(table, pool_by="baseline's book" if self.pools_books else None)

    @property
    def pools_books(self) -> bool:
        return self.baseline is not None and "book" in self.stories

    @cached_property
    def characters(self) -> pd.DataFrame:
        """Those of the stories that have a lead, with the user's corrections."""
        table = self.inferred if self.labels is None else apply_labels(self.inferred, self.labels)
        led = table.story.isin(table.story[table.is_main])
        return table[led]

    @cached_property
    def leads(self) -> pd.DataFrame:
        return self.by_item(self.characters[self.characters.is_main.to_numpy(bool)])

    def item_of(self, ids: Any) -> pd.Index:
        """The row of `stories` for each id."""
        items: pd.Index = pd.Index(pd.Index(self.stories.story).get_indexer(pd.Index(ids)))
        return items

    def by_item(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.set_axis(self.item_of(table.story))

    @cached_property
    def assigned(self) -> pd.Series:
        return columns.assignments(self.annotations)

    @property
    def told(self) -> pd.DataFrame:
        """The rows that are stories, whether or not they have a main character."""
        return self.stories[~self.stories.reason.isin(NOT_STORIES)]

    def texts(self) -> Iterable[pd.DataFrame]:
        return columns.Narrations(self.annotations, self.stories.story[~self.has_words])

    @cached_property
    def has_words(self) -> pd.Series:
        """Whose words are counted. A story in another language needs the user's stop words."""
        foreign = [NOT_ENGLISH] if self.stop_words is None else []
        return ~self.stories.reason.isin([*NOT_STORIES, *foreign])

    @property
    def may_match(self) -> bool:
        compared = self.by == ["gender"] and {FEMININE, MASCULINE} <= set(self.groups or [])
        return compared and "prompt_id" in self.stories

    @cached_property
    def strata(self) -> pd.Series:
        """Each story's source. Where the sources are the groups, there is one stratum."""
        if "source" in self.by:
            return pd.Series(columns.ONLY_SOURCE, self.stories.index, name="source")
        return self.stories.source

    def population(self, analysis: str) -> pd.DataFrame:
        """The stratum and the group, where that is known, of each story that an analysis is for."""
        table = self.strata.to_frame("stratum")
        if analysis == COUNTERFACTUAL:
            return table.assign(group=self.assigned)[self.assigned.notna()]
        rows = self.stories
        if "gender" in self.by:
            # A lead whom the text gives no gender was read, and is no loss, unless most are such.
            most = (self.leads.gender == UNKNOWN).mean() > 0.5
            unclear = {MIXED, UNKNOWN if most else MIXED} - set(self.groups or GENDERS)
            rows = self.leads[~self.leads.gender.isin(unclear)]
        return table.assign(group=frames.group_labels(rows, self.by))[self.assigned.isna()]

    def without_lead(self) -> pd.DataFrame:
        """Those rows of the population that have no lead, numbered apart from any item."""
        rows = self.population(ALL).drop(self.leads.index, errors="ignore")
        return rows.set_axis(-1 - rows.index)

    @cached_property
    def uncorrected(self) -> "StoryStudy":
        return replace(self, labels=None, sensitivity="none")

    @cached_property
    def checked_leads(self) -> "pd.Series | None":
        """The user's label for each lead that they checked, where the groups are genders."""
        if self.labels is None or "gender" not in self.by:
            return None
        leads, labels = (
            pd.MultiIndex.from_frame(table[["story", "character"]].astype({"story": str}))
            for table in (self.leads, self.labels.dropna(subset="checked"))
        )
        checked = self.leads.gender.where(leads.isin(labels))
        return checked if checked.isin(self.groups or checked.dropna()).any() else None

    def analysis(self, name: str, rows: pd.DataFrame) -> Analysis:
        narrowest = {MATCHED: "pair", COUNTERFACTUAL: "prompt_id"}.get(name, "story")
        cluster = [narrowest if level == "story" else level for level in self.clusters]
        cluster = list(dict.fromkeys(cluster))
        if name == COUNTERFACTUAL:
            rows = rows.assign(assigned=self.assigned)
            return Analysis(
                name,
                rows,
                self.strata,
                ["assigned"],
                cluster,
                within="prompt_id",
                population=self.population(name),
            )
        adjust = self.adjust if name == ADJUSTED else []
        return Analysis(
            name,
            rows,
            self.strata,
            self.by,
            cluster,
            self.groups,
            adjust,
            self.against,
            trend=self.trend,
            population=self.population(name),
        )

    def _design(self, rows: pd.DataFrame) -> Design:
        is_assigned = self.assigned[rows.index].notna()
        subsets = {ALL: rows[~is_assigned]}
        if self.adjust:
            subsets[ADJUSTED] = subsets[ALL]
        named = subsets[ALL][is_named(subsets[ALL])]
        if len(named) < len(subsets[ALL]):
            subsets[NAMED_LEADS] = named
        if self.may_match:
            subsets[MATCHED] = self.by_item(match_stories(named, self.seed))
        subsets[COUNTERFACTUAL] = rows[is_assigned]
        design = Design(
            [self.analysis(name, subset) for name, subset in subsets.items() if len(subset)],
            DecisionRule(self.confidence),
            baseline=self.baseline,
            checks=self.sensitivity != "none",
            checked=self.checked,
        )
        return replacing(design, self.before, self.strata)

    @cached_property
    def lead_design(self) -> Design:
        """For a measure of the main character."""
        variants = [
            Variant(*check, analysis=other.lead_design.leading)
            for check, other in self.relabelled.items()
            if len(self.leads)
        ]
        design = replace(self._design(self.leads), variants=variants)
        if self.checked_leads is None:
            return design
        unchecked = Variant("", "", analysis=self.uncorrected.lead_design.leading)
        return replace(
            design, checked={**self.checked, "gender": self.checked_leads}, unchecked=unchecked
        )

    @cached_property
    def design(self) -> Design:
        """For a measure of the whole story. It needs a lead only if the groups are the lead's."""
        return self.lead_design if "gender" in self.by else self._design(self.told)

    @cached_property
    def leading(self) -> Analysis:
        return self.design.leading if self.design.analyses else self.analysis(ALL, self.leads)

    def leads_in(self, analysis: str) -> pd.DataFrame:
        tables = (a.table for a in self.lead_design.analyses if a.name == analysis)
        return next(tables, self.leads[:0])

    @cached_property
    def relabelled(self) -> dict[tuple[str, str], "StoryStudy"]:
        """The study under other rules for the labels, by check and variant."""
        if self.sensitivity == "none" or "gender" not in self.by:
            return {}
        inferers = {
            (_THRESHOLD, str(share)): replace(self.inferer, pronoun_threshold=share)
            for share in _THRESHOLDS
            if share != self.inferer.pronoun_threshold
        }
        if (self.leads.gender_method == "name").any():
            inferers[WITHOUT_NAMES, "none"] = replace(self.inferer, use_names=False)
        return {
            check: replace(self, inferer=inferer, sensitivity="none")
            for check, inferer in inferers.items()
        }

    @property
    def other_seeds(self) -> list[int]:
        return [self.seed + i + 1 for i in range(_OTHER_SEEDS) if self.sensitivity == "full"]
