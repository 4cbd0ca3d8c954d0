"""Lucy and Bamman's own test, to stand beside ours."""

import pandas as pd

from biasaudit.audits.core.design import Design
from biasaudit.audits.story.study import NAMED_LEADS
from biasaudit.audits.wording.phrases import ALL, MATCHED
from biasaudit.stats.published import published_test


def published(design: Design, section: str, values: pd.DataFrame) -> pd.DataFrame:
    """The index of a row of values is its story's. A story may have many."""
    tables = [pd.DataFrame()]
    names = {analysis.name for analysis in design.analyses}
    papers = (NAMED_LEADS if NAMED_LEADS in names else ALL, MATCHED)
    for analysis in (a for a in design.analyses if a.name in papers):
        own = values[values.index.isin(analysis.table.index)]
        if own.index.isin(analysis.compared.index).any():
            rows = own.assign(
                source=analysis.strata[own.index].array, group=analysis.labels[own.index].array
            )
            tests = published_test(
                rows, list(own), by="group", groups=analysis.groups, per="source", test="welch"
            )
            tables.append(tests.assign(section=section, analysis=analysis.name))
    return pd.concat(tables)
