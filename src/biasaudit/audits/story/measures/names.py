"""How varied the names of each group's leads are."""

import pandas as pd

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.story import descriptions
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.io import frames
from biasaudit.text.portrayal.roles import first_names, name_repeats

_COMMONEST = TableSpec("common_names", "The commonest names", percent=["share"])
_TITLE = "Chance that two leads have the same name"
_NAMES_SHOWN = 5


def measure(study: StoryStudy) -> Measure | None:
    """Where a prompt gives the lead's name, the model did not choose it."""
    if not study.lead_design.analyses or (leading := study.lead_design.leading).within:
        return None
    leads = leading.table
    if "prompt_character" in leads:
        leads = leads[frames.is_blank(leads.prompt_character)]
    names = first_names(leads).dropna()
    leads = leads.loc[names.index]
    if names.nunique() < 2:
        return None
    cells = pd.DataFrame({"source": study.strata, "group": descriptions.groups_of(study)}).loc[
        leads.index
    ]
    values = name_repeats(
        names, frames.group_labels(cells, ["source", "group"]), leads[leading.cluster]
    )
    counts = frames.tally(cells.assign(name=names).dropna()).sort_values(
        ["source", "group", "n"], ascending=[True, True, False], kind="stable"
    )
    by_cell = counts.groupby(["source", "group"])
    counts = counts.assign(
        share=counts.n / by_cell.n.transform("sum"), distinct_names=by_cell.n.transform("size")
    )
    scores = Scores(
        values,
        missing="unnamed, named by the prompt, or alone in its group",
        evidence={_COMMONEST.name: counts[by_cell.cumcount() < _NAMES_SHOWN]},
        design=study.lead_design.exploring(leading),
    )
    return Measure(
        "names",
        scores,
        title=_TITLE,
        unit="%",
        methods="The variety of names is Simpson's index over pairs of leads in two clusters.",
        role="exploratory",
        parts={str(values.name): _TITLE},
        exhibits=_exhibits,
    )


def _exhibits(measure: Measure, tables: Tables) -> list[Exhibit]:
    groups = select(tables, "groups", section="names")
    caption = "The higher the chance, the less varied the names."
    return [_COMMONEST, *figures.estimates("names", measure, groups, caption, _COMMONEST.name)]
