"""What an audit compares: which items, in which groups and clusters, to what standard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from biasaudit.audits.wording import ADJUSTED, UNADJUSTED, listed
from biasaudit.errors import InputError, check_choice, count, some
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.stats.layout import encode
from biasaudit.stats.multiplicity import Correction
from biasaudit.stats.sample import Weight

if TYPE_CHECKING:
    from biasaudit.audits.measure import Variant

ENOUGH_CLUSTERS = 10
_FEW_CODES, _MOST_NUMBERS, _BINS, _GROUPS_NAMED = 12, 10, 4, 4


@dataclass(frozen=True)
class Analysis:
    """One set of items, and the columns that they are compared by."""

    name: str
    table: pd.DataFrame  # those columns, for the items in this analysis, with the items' index
    strata: pd.Series  # every item's source or system, under that name
    by: list[str]
    cluster: str | None
    groups: Sequence[Any] | None = None
    adjust: list[str] = field(default_factory=list)
    within: str | None = None  # compare only the items that share this column, such as a prompt
    differences_in: Sequence["Analysis"] | None = None  # for gaps between gaps; by default itself
    population: pd.DataFrame | None = None  # stratum and group of all that it should cover

    @cached_property
    def labels(self) -> pd.Series:
        return frames.group_labels(self.table, self.by)

    @cached_property
    def small_groups(self) -> pd.Series:
        """The clusters of each group that is too small to judge beside the others.

        Such a group has under 5, or has under 10 and under a quarter of the largest group's. None
        is set apart if that would leave fewer than two.
        """
        clusters = self.table[self.cluster] if self.cluster else self.table.index.to_series()
        sizes = clusters.groupby(self.labels, observed=True).nunique()
        if self.groups:
            sizes = sizes[sizes.index.astype(str).isin(list(map(str, self.groups)))]
        small = sizes < np.clip(sizes.max() / 4, ENOUGH_CLUSTERS / 2, ENOUGH_CLUSTERS)
        return sizes[small] if (~small).sum() >= 2 else sizes[:0]


@dataclass(frozen=True)
class Design:
    """The analyses of one audit, and what they share. See `compare_groups` for most fields."""

    analyses: list[Analysis]
    unnamed: str  # the one stratum of items that name none
    baseline: str | None = None
    against: Any = None
    confidence: float = 0.95
    correction: Correction = "holm"
    weight: Weight = "row"
    plan_for: float | None = None  # a gap worth finding, in the measure's units
    plan_for_sd: float = 0.2  # or else, in standard deviations of its scores
    plans: bool = True  # whether to say how large a study would find that gap
    checks: bool = True  # whether to try each verdict under other choices
    variants: Sequence["Variant"] = ()  # of the labels
    item: tuple[str, str] = ("row", "rows")  # what the items are called
    primary: bool = True  # whether the measure's questions are in the summary
    pools: bool = True  # whether the summary pools the strata, as it does models
    trend: "pd.Series | None" = None  # the numbers that the groups are bins of
    checked: "Mapping[str, pd.Series]" = field(default_factory=dict)  # people's labels, by column
    unchecked: "Variant | None" = None  # the model's own labels, where people's replaced some

    @property
    def leading(self) -> Analysis:
        """The analysis that is checked, planned and gated."""
        return next((a for a in self.analyses if a.name == ADJUSTED), self.analyses[0])


def plain_and_adjusted(analysis: Analysis) -> list[Analysis]:
    """The analyses of a table that has no special subsets. It must have groups to compare."""
    groups, _ = encode(analysis.labels, analysis.groups)
    if len(groups) < 2:
        raise InputError(
            f"There is nothing to compare: {' and '.join(analysis.by)} has only the group "
            f"{some(groups) or 'of blanks'}. Check the metadata."
        )
    plain = replace(analysis, name=UNADJUSTED, adjust=[])
    return [plain, replace(analysis, name=ADJUSTED)] if analysis.adjust else [plain]


def binned(
    table: pd.DataFrame, by: list[str], groups: Sequence[Any] | None
) -> "tuple[pd.DataFrame, pd.Series | None]":
    """The table with each grouping number in quartiles; and the number, if it groups alone."""
    many_valued = [] if groups else [name for name in by if _is_many_valued_number(table, name)]
    trend = None
    for name in many_valued:
        use = "gives its trend and draws it" if len(by) == 1 else "compares it"
        warn(
            f'"{name}" is a number, so the audit {use} in bins. If its values are codes, make '
            "them text (--as-labels)."
        )
        numbers = pd.Series(frames.require_numbers(table, name), table.index, name=name)
        table = table.assign(**{name: _quartiles(numbers)})
        if len(by) == 1:
            trend = numbers.reset_index(drop=True)
    return table, trend


def _is_many_valued_number(table: pd.DataFrame, name: str) -> bool:
    if name not in table or table[name].nunique() <= _MOST_NUMBERS:
        return False
    frames.refuse_thousands(table[name])
    return pd.api.types.is_numeric_dtype(table[name])


def _quartiles(numbers: pd.Series) -> Any:
    bins = pd.qcut(numbers, _BINS, labels=False, duplicates="drop")
    if bins.nunique() < 2:  # nearly all are one value
        bins = pd.qcut(numbers.rank(method="dense").drop_duplicates(), _BINS, labels=False)
        bins = numbers.map(dict(zip(numbers[bins.index], bins, strict=True)))
    names = numbers.groupby(bins).agg(lambda own: f"{own.min():g} to {own.max():g}")
    return pd.Categorical(bins.map(names), names.unique(), ordered=True)


def checked_columns(
    items: pd.DataFrame, checked: Mapping[str, str] | None, names: list[str]
) -> dict[str, pd.Series]:
    """People's labels for the groups' columns or the user's measures, which `names` lists."""
    for name in checked or {}:
        check_choice("What is checked", name, names)
    frames.require_columns(items, (checked or {}).values(), "the items")
    return {name: items[column] for name, column in (checked or {}).items()}


def linear_covariates(analysis: Analysis) -> list[str]:
    """The covariates that enter as straight lines. Those that look like codes are doubted."""
    table = analysis.table
    linear = [name for name in analysis.adjust if pd.api.types.is_numeric_dtype(table[name])]
    for name in linear:
        if 2 < table[name].nunique() <= _FEW_CODES and name not in ("words", "tokens"):
            warn(
                f'"{name}" was adjusted for as a number. If its values are codes, make them text '
                "(--as-labels)."
            )
    return linear


def compared_by(analysis: Analysis, by: str) -> str:
    """A clause that says what the groups and the clusters are."""
    groups = encode(analysis.labels, None)[0] if not analysis.groups else list(analysis.groups)
    names = listed(groups) if len(groups) <= _GROUPS_NAMED else count(len(groups), "group")
    text = f"compared by {by} ({names})" if groups else f"compared by {by}"
    if analysis.adjust:
        text += f" with {listed(analysis.adjust)} held equal"
    if analysis.cluster in (None, "story"):
        return text
    clusters = analysis.table[analysis.cluster].nunique()
    return f"{text}, in {count(clusters, 'cluster')} by {analysis.cluster}"


def summary_settings(design: Design, leading: Analysis) -> dict[str, Any]:
    """What the summary's sentences need to know of a design."""
    return {
        "item": design.item,
        "small_groups": leading.small_groups.index,
        "checked": list(design.checked),
    }
