"""Pick rows of an audit's tables."""

from typing import Any

import pandas as pd

from biasaudit.audits.audit import Audit

_EACH_WAY = 4


def select(audit: Audit, name: str, **wanted: Any) -> pd.DataFrame:
    """The rows that have a value, or one of a list, in each column. A missing table has none."""
    table = audit.tables.get(name, pd.DataFrame(columns=list(wanted)))
    for column, values in wanted.items():
        table = table[table[column].isin(values if isinstance(values, list) else [values])]
    return table


def largest_deltas(audit: Audit) -> pd.DataFrame:
    """For each source, the topics that lean most each way between the first two groups, with
    their words, and their deltas in every analysis."""
    gaps = select(audit, "gaps", section="topics")
    leading = (
        gaps[gaps.analysis == audit.settings["leading"]].dropna(subset="gap") if len(gaps) else gaps
    )
    if leading.empty:
        return leading
    pair = {"a": leading.a.iloc[0], "b": leading.b.iloc[0]}
    leading = leading[(leading.a == pair["a"]) & (leading.b == pair["b"])]
    ranked = leading.sort_values(["source", "gap"], ascending=[True, False]).groupby("source")
    ends = (ranked.cumcount() < _EACH_WAY) | (ranked.cumcount(ascending=False) < _EACH_WAY)
    chosen = leading.loc[ends.index[ends], ["source", "measure"]]
    rows: pd.DataFrame = chosen.merge(select(audit, "gaps", section="topics", **pair))
    return rows.merge(audit.tables["topics"][["measure", "words"]], "left")
