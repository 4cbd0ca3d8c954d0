"""What a measure makes of the items."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import pandas as pd

from biasaudit.audits.core.design import Design, Variant
from biasaudit.audits.core.tables import Tables
from biasaudit.errors import InputError
from biasaudit.io import frames


@dataclass(frozen=True, eq=False)
class Scores:
    """A measure's values, with all that a built-in measure can say about them.

    Give it to `Measure` as its score, with values that are indexed by id; or return it from a
    score's function, with a value for each row.

    Parameters
    ----------
    values
        A Series; or a DataFrame with a column for each part, such as each trait.
    denominator
        Numbers, or a column's name. The values are then numerators, and a group's estimate is a
        ratio of sums, as a word error rate is.
    missing
        Why an item may lack a value, or have a denominator of 0. The table "excluded" gives it as
        the reason.
    one_question
        The columns are many, as topics are, and the summary asks only whether any has a gap.
    highest_is_worst
        A high value is bad. The worst of several groups is then named, and a group that gets worse
        from one system to the next can fail the gate.
    variants
        From the name of a check, such as "another word list", to the scores under it. The summary
        says which checks overturn a verdict.
    evidence
        Tables to keep in the audit, by name, such as the sentences behind the scores. It can be a
        function of the measure's own tables.
    cautions
        Sentences to stand beside the answer, on what could not be measured.
    settings
        How the scores were made, for `Audit.settings`.
    design
        What is compared, where that is not the audit's own items and groups. The values then have
        the index of its tables.

    Examples
    --------
    >>> import biasaudit as ba
    >>> letters = pd.DataFrame({"gender": ["f", "m"] * 2, "text": ["So kind!", "Ok", "Kind!", "?"]})
    >>> def marks(rows):
    ...     counts = {mark: rows.text.str.count(f"[{mark}]") for mark in "!?"}
    ...     return Scores(pd.DataFrame(counts), denominator=rows.text.str.len())
    >>> ba.audit_table(letters, [ba.Measure("marks", marks)]).summary.measure.tolist()
    ['!', '?']
    """

    values: "pd.Series | pd.DataFrame"
    denominator: Any = None
    _: KW_ONLY
    missing: str = ""
    one_question: bool = False
    highest_is_worst: bool = False
    variants: Mapping[str, Any] | Iterable[Variant] = field(default_factory=dict)
    evidence: Tables | Callable[[Tables], Tables] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    design: Design | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.missing, str):
            raise InputError(
                "missing is one reason, in words. Give NaN to the items that it is for."
            )
        object.__setattr__(self, "cautions", frames.as_list(self.cautions))

    @property
    def table(self) -> pd.DataFrame:
        """The values as a DataFrame."""
        return self.values.to_frame() if isinstance(self.values, pd.Series) else self.values


def nothing(*cautions: str) -> Scores:
    """The scores of a measure that could not be taken."""
    return Scores(pd.DataFrame(), cautions=cautions, design=Design([]))
