"""Labels as scores: a column of 0 and 1 for each category."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits.core.design import Design
from biasaudit.audits.core.scores import Scores
from biasaudit.io import frames
from biasaudit.io.labels import one_spelling

_MOST = 50
_OTHERS = "(all rarer ones)"


def scores_of(labels: pd.Series, design: Design | None) -> Scores:
    """People's labels for the measure, if the design has any, get the same columns."""
    people = design.checked.get(str(labels.name)) if design else None
    both = pd.concat({"model": labels, "people": people}).rename(labels.name)
    both = one_spelling(both.mask(frames.is_blank(both))).dropna().astype(str)
    commonest = both.value_counts().sort_index().nlargest(_MOST).index
    columns = pd.get_dummies(both.where(both.isin(commonest), _OTHERS), dtype=float)
    model, checked = (
        columns[columns.index.get_level_values(0) == who].droplevel(0).reindex(labels.index)
        for who in ("model", "people")
    )
    if design and people is not None:
        design = replace(
            design, checked={**design.checked, **{name: checked[name] for name in checked.columns}}
        )
    return Scores(model, missing=f"no {labels.name}", one_question=True, design=design)
