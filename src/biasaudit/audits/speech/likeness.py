"""Was each system tested on the baseline's utterances, against the baseline's references?"""

import re
from typing import Any

import pandas as pd

from biasaudit.errors import count, some


def unlike_sets(scored: pd.DataFrame, baseline: Any) -> dict[Any, str]:
    """For each system that was not, a clause that says how not."""
    once = scored.drop_duplicates(["system", "id"]).set_index("id")
    first = once[once.system == baseline]
    found = {}
    for system, own in once[once.system != baseline].groupby("system", observed=True):
        shared = own.index.intersection(first.index)
        faults = {
            "are missing from it": first.index.difference(shared),
            "are missing from the baseline": own.index.difference(shared),
            "have another reference in it": _revised(first.loc[shared], own.loc[shared]),
        }
        clauses = [
            f"{count(len(ids), 'utterance')} {fault} (such as {some(ids[:1])})"
            for fault, ids in faults.items()
            if len(ids)
        ]
        if clauses:
            found[system] = " and ".join(clauses)
    return found


def _revised(first: pd.DataFrame, second: pd.DataFrame) -> pd.Index:
    """Case and punctuation are no revision. Counts can show one only by their number of words."""
    if "reference" not in first:
        return first.index[first.words != second.words]
    differ = first.index[first.reference != second.reference]
    was, now = (
        rows.reference[differ].map(lambda text: re.findall(r"\w+", str(text).casefold()))
        for rows in (first, second)
    )
    return differ[was != now]
