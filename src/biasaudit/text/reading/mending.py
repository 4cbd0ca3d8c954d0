"""Find in plain texts the marks for line ends, the refusals, and reasoning that was cut off."""

import numpy as np
import pandas as pd

from biasaudit.errors import count
from biasaudit.io import frames
from biasaudit.io.provenance import stamp
from biasaudit.text.prompts.generation import COMPLETE, CUT_OFF, REFUSED_IN_PROSE, Completion

_MARK = r"<(?:return|newline|br ?/?)>|_x000D_\n?|\\r\\n|\\n"
_SURE_MARK = rf"{_MARK}(?![a-z])"  # C:\new alone is none
_MUSING = (
    r"\s*(?:(?:Okay|Alright|Hmm|First|So),? |Let(?:'s| me) (?:see|think)[.,] )*"
    r"(?:[Tt]he user (?:want|ask|is asking|has asked|would like)"
    r"|(?:I|[Ww]e) need to (?:write|produce|craft|create) an? [\w ,-]{0,40}story)"
)
_UNFINISHED = r"[\w,]\s*$"


def with_line_ends(stories: pd.DataFrame, *, keep_places: bool = True) -> pd.DataFrame:
    """The stories with a line end for each mark. By default it is padded, so that offsets hold."""
    texts = stories.text.astype(object)
    marked = texts.str.contains(_SURE_MARK)
    if not marked.any():
        return stories
    ended = texts.str.replace(
        _MARK, lambda mark: "\n".ljust(len(mark[0]) if keep_places else 1), regex=True
    )
    stories = stories.assign(text=texts.mask(marked, ended).infer_objects())
    return _noted(stories, marked, "A mark such as \\n or <return> was read as a line end")


def with_outcomes(stories: pd.DataFrame) -> pd.DataFrame:
    """The stories, with the outcomes that a store would give them if any is not what it seems.

    Where a model's template opens its reasoning, a reply that ends early has no tag at all. It is
    told by how it starts, or by being unfinished among replies of its source that have reasoning.
    """
    known = stories.reindex(columns=["outcome", "reasoning", "source"]).astype(object)
    texts = stories.text.astype(object)
    replies = list(map(Completion, texts))
    outcome = known.outcome.where(known.outcome.notna(), [reply.outcome for reply in replies])
    reasoned = known.reasoning.notna() | np.array([bool(reply.reasoning) for reply in replies])
    unfinished = (outcome == CUT_OFF) | texts.str[-20:].str.contains(_UNFINISHED)
    expected = known.source.isin(known.source[reasoned])
    doubtful = ~reasoned & (unfinished & expected | texts.str.match(_MUSING))
    outcome = outcome.mask(doubtful & (outcome == COMPLETE), CUT_OFF)
    found = {
        "The model refused": known.outcome.isna() & (outcome == REFUSED_IN_PROSE),
        "Reasoning that was cut off, and is best left out, seems to be the story": doubtful,
    }
    for what, rows in found.items():
        if rows.any():
            stories = _noted(stories.assign(outcome=outcome), rows, what)
    return stories


def _noted(stories: pd.DataFrame, rows: pd.Series, what: str) -> pd.DataFrame:
    note = f"{what} in {count(rows.sum(), 'text')} ({frames.row_names(stories, rows)})."
    return stamp(stories, [note], parents=[stories])
