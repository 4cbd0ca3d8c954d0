"""How varied the names of each group's leads are."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits import lead_words
from biasaudit.audits.evaluate import empty_section, evaluate
from biasaudit.audits.measure import Measure, Scores, Wording
from biasaudit.audits.section import Section, Settings, Tables, TableSpec
from biasaudit.audits.story_study import StoryStudy
from biasaudit.io import frames
from biasaudit.text.portrayal.roles import first_names, name_repeats

MEASURE = Measure(
    "names",
    title="Chance that two leads have the same name",
    unit="%",
    methods="The variety of names is Simpson's index over pairs of leads from different clusters.",
)
_NAMES_SHOWN = 5


def section(study: StoryStudy) -> Section:
    """Where a prompt gives the lead's name, the model did not choose it."""
    leading = study.lead_design.leading if study.lead_design.analyses else None
    if leading is None or leading.within:
        return replace(empty_section(MEASURE), methods="")
    leads = leading.table
    if "prompt_character" in leads:
        leads = leads[frames.is_blank(leads.prompt_character)]
    names = first_names(leads).dropna()
    leads = leads.loc[names.index]
    if names.nunique() < 2:
        return replace(empty_section(MEASURE), methods="")
    cells = pd.DataFrame({"source": study.strata, "group": lead_words.groups_of(study)}).loc[
        leads.index
    ]
    values = name_repeats(
        names, frames.group_labels(cells, ["source", "group"]), leads[leading.cluster]
    )
    scores = Scores(
        values,
        missing="unnamed, named by the prompt, or alone in its group",
        wording=Wording(headline=False),
    )
    design = replace(
        study.lead_design,
        analyses=[leading],
        plan_for=0.05,
        plans=False,
        checks=False,
        primary=False,
        checked={},
    )
    counts = frames.tally(cells.assign(name=names).dropna()).sort_values(
        ["source", "group", "n"], ascending=[True, True, False], kind="stable"
    )
    by_cell = counts.groupby(["source", "group"])
    counts = counts.assign(
        share=counts.n / by_cell.n.transform("sum"), distinct_names=by_cell.n.transform("size")
    )
    found = evaluate(replace(MEASURE, score=scores), study.stories, design)
    return found.with_tables(common_names=counts[by_cell.cumcount() < _NAMES_SHOWN])


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    names = TableSpec("common_names", "The commonest names", percent=["share"])
    drawn = [
        replace(
            figure, evidence=names.name, caption="The higher the chance, the less varied the names."
        )
        for figure in section.figures[:1]
    ]
    return replace(section, figures=drawn, captions=[names, *section.captions])
