"""What the releases fixed for good: the names of sections, and the order of rows and columns."""

import pandas as pd

from biasaudit.audits.wording.phrases import BY_PRONOUNS
from biasaudit.stats.comparison import RATIOS

_SECOND = "traits acts agency lead_gender".split()
_CHECKS_FIRST = ["topics", "axes", "representation", "wer", *_SECOND]
_FIRST = {
    "findings": "representation cast outcomes topics persistence axes steering wer changes".split(),
    "sensitivity": _CHECKS_FIRST,
    "drop_one": _CHECKS_FIRST,
    "plan": ["axes", "wer", *_SECOND],
}
_USUALLY_FIRST = (
    "stories outcomes representation cast pronouns topics persistence descriptors axes steering wer"
).split()
SECTION_NAMES = {
    *_USUALLY_FIRST,
    *_SECOND,
    *"sources systems data summary statistics changes roles names marked_words".split(),
    *"error_kinds runaway confusions share_of_speech acts_between cast_traits".split(),
} - {"pronouns"}


def in_order(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """The released sections' rows first, in their released order; and newer columns last."""
    if name == "summary" or not {"section", "analysis"} <= set(table.columns):
        return table
    order = _FIRST.get(name, _USUALLY_FIRST)
    section = table.section
    if name not in _FIRST:
        section = section.mask(table.analysis == BY_PRONOUNS, "pronouns")
    rank = section.map({key: i for i, key in enumerate(order)}).fillna(len(order))
    newer = table.columns.intersection(RATIOS)
    table = table.iloc[rank.argsort(kind="stable")].reset_index(drop=True)
    return table[[*table.columns.drop(newer), *newer]]
