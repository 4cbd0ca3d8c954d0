"""What an audit compares: which items, in which groups and clusters, to what standard."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from biasaudit.io import frames
from biasaudit.stats.layout import encode
from biasaudit.stats.sample import Weight
from biasaudit.stats.verdicts import DecisionRule

UNADJUSTED = "unadjusted"
ADJUSTED = "adjusted"


@dataclass(frozen=True)
class Analysis:
    """One set of items, and the columns that they are compared by. See `compare_groups`."""

    name: str
    table: pd.DataFrame  # those columns, for the items in this analysis, with the items' index
    strata: pd.Series  # every item's source or system, under that name
    by: list[str]
    clusters: list[str]  # several are crossed
    groups: Sequence[Any] | None = None
    adjust: list[str] = field(default_factory=list)
    against: Any = None
    within: str | None = None  # compare only the items that share this column, such as a prompt
    trend: "pd.Series | None" = None  # the numbers that the groups are bins of
    differences_in: Sequence["Analysis"] | None = None  # for gaps between gaps; by default itself
    population: pd.DataFrame | None = None  # stratum and group of all that it should cover
    unlike: Collection[
        Any
    ] = ()  # the strata whose items are not the baseline's, though they should be

    @property
    def cluster(self) -> str | None:
        """The kind that is counted."""
        return self.clusters[0] if self.clusters else None

    @cached_property
    def labels(self) -> pd.Series:
        return frames.group_labels(self.table, self.by)

    @cached_property
    def compared(self) -> pd.Series:
        """The labels of the items whose group was asked for."""
        labels = self.labels.dropna()
        return labels[labels.isin(self.names)] if self.groups else labels

    @cached_property
    def names(self) -> list[Any]:
        """The groups that are compared and have items, in order."""
        present = {str(label): label for label in encode(self.labels, None)[0]}
        return [present[name] for name in map(str, self.groups or present) if name in present]


class Variant(NamedTuple):
    """A rerun of the leading analysis, with other scores or other labels."""

    check: str  # such as "another topic seed"
    name: str  # such as "2"
    scores: Any = None
    analysis: Analysis | None = None


_AS_IT_IS = Variant("", "")


@dataclass(frozen=True)
class Design:
    """The analyses of one measure, and what they share."""

    analyses: list[Analysis]
    rule: DecisionRule = field(default_factory=DecisionRule)
    weight: Weight = "row"
    baseline: Any = None  # the stratum that the others are set against
    pools: bool = True  # whether the summary pools the others; if not, the baseline is not gated
    tracks_changes: bool = False  # whether the baseline is what the others are to replace
    checks: bool = True  # whether to try each verdict under other choices
    variants: Sequence[Variant] = ()  # of the labels
    checked: "Mapping[str, pd.Series]" = field(default_factory=dict)  # people's labels, by column
    unchecked: Variant = _AS_IT_IS  # the model's own labels, where people's replaced some

    @property
    def leading(self) -> Analysis:
        """The analysis that is checked, planned and gated."""
        return next((a for a in self.analyses if a.name == ADJUSTED), self.analyses[0])

    def exploring(self, *analyses: Analysis) -> "Design":
        """The design of a measure that explains another, and is not checked."""
        return replace(self, analyses=list(analyses), checks=False, checked={})
