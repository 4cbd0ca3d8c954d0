"""What an audit was of, as its sentences need to know it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from biasaudit.audits.core.design import Analysis, Design
from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import Section
from biasaudit.audits.wording.phrases import listed
from biasaudit.errors import count

_GROUPS_NAMED = 4


@dataclass(frozen=True)
class Scope:
    kind: str  # of the audit
    item: tuple[str, str]  # what one item is called, and several
    unnamed: str  # the one stratum of items that name none
    name_group: Callable[[Any], str]  # as the subject of a sentence: "female speakers"
    design: Design
    leading: Analysis
    section: Section  # on the data
    tables: Tables
    settings: Mapping[str, Any]  # those of this kind of audit
    caveats: Sequence[str] = ()  # clauses on what every verdict rests on


def compared_by(analysis: Analysis, by: str, total: int, copies: int = 1) -> str:
    """A clause that says what the groups and the clusters are, and how many items they have.

    Of the `total` items, each may be there in several `copies`, as once for each system.
    """
    groups = analysis.groups or analysis.names
    if any(" " in str(group) for group in groups):
        groups = [f"“{group}”" for group in groups]
    names = listed(groups) if len(groups) <= _GROUPS_NAMED else count(len(groups), "group")
    text = f"compared by {by} ({names})" if groups else f"compared by {by}"
    if len(analysis.compared) < total:
        text = f"of which {len(analysis.compared) // copies:,} are {text}"
    if analysis.adjust:
        text += f" with {listed(analysis.adjust)} held equal"
    rows = analysis.table.loc[analysis.compared.index]
    kinds = [
        f"{count(rows[name].nunique(), 'cluster')} by {name.removeprefix('story_')}"
        for name in analysis.clusters
        if analysis.clusters != ["story"]
    ]
    return f"{text}, in {' crossed with '.join(kinds)}" if kinds else text
