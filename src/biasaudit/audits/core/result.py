"""What was estimated for one measure, before anything is decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biasaudit.audits.core.design import Design
from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.scores import Scores, nothing
from biasaudit.audits.core.tables import Tables
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.sandwich import Estimate

NO_ESTIMATE = Estimate(np.nan)


class Finding(NamedTuple):
    """A row of the table "findings"."""

    section: str
    analysis: str
    verdict: str
    headline: bool
    sentence: str


@dataclass(frozen=True, kw_only=True)
class Question:
    """One row of the summary, before the correction that gives it a verdict."""

    measure: Measure
    analysis: str
    source: str
    figures: dict[str, Any]  # a, b, p, and any other of the summary's columns
    coverage: pd.DataFrame  # the items that it is about, and those that it rests on
    column: str = ""  # of the scores
    cluster: str | None = None  # the kind that its figures count
    of_many: bool = False  # it stands for all the columns, and that one is the clearest
    aside: str = ""  # what sets it apart from the measure's other questions, if not its groups
    worth: float = np.nan  # the smallest gap worth caring about
    estimate: Estimate = NO_ESTIMATE
    family: Sequence[Estimate] = ()  # all that must be small for it to be
    gated: pd.DataFrame | None = None  # the gaps under a margin that it answers for
    unlike: bool = False  # its stratum's items are not the baseline's
    influence: "pd.Series | None" = None  # by cluster
    reruns: Sequence[tuple[str, Estimate]] = ()  # under each check


@dataclass(frozen=True)
class Result:
    """One measure's estimates, its coverage of each group, its checks, and people's labels."""

    measure: Measure
    tables: Tables = field(default_factory=dict)
    questions: Sequence[Question] = ()
    scores: Scores = field(default_factory=nothing)
    design: Design = field(default_factory=lambda: Design([]))
    leading: Comparison | None = None
    worth: float = 0  # the gap that was planned for
    findings: Sequence[Finding] = ()  # of a test that is no comparison of scores
