"""What an audit compares: which items, in which groups and clusters, to what standard."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from biasaudit.audits.wording import ADJUSTED, UNADJUSTED
from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.io.provenance import warn
from biasaudit.stats.layout import encode
from biasaudit.stats.multiplicity import Correction
from biasaudit.stats.sample import Weight

if TYPE_CHECKING:
    from biasaudit.audits.measure import Variant

_FEW_CODES = 12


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

    @cached_property
    def labels(self) -> pd.Series:
        return frames.group_labels(self.table, self.by)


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
    item: str = "row"  # what an item is called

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
