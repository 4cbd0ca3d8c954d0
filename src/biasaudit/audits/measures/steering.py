"""The gaps on the axes after prompts with certain verbs, and how they differ from the others'."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits.design import Analysis
from biasaudit.audits.evaluate import empty_section, evaluate
from biasaudit.audits.measure import Measure
from biasaudit.audits.measures.axes import described, levels, scores_of
from biasaudit.audits.section import Section, Settings, Tables, select
from biasaudit.audits.story_study import StoryStudy
from biasaudit.audits.wording import ALL
from biasaudit.text.characters.gender.leads import steered_stories
from biasaudit.text.portrayal.lexicons import lexicon

MEASURE = Measure("steering", title="Steering by the prompt's verb", unit="SD")


def section(study: StoryStudy) -> Section:
    if not (found := study.once(described)):
        return empty_section(MEASURE)
    verbs = study.verbs
    if verbs is None:
        verbs = {
            "power verbs": lexicon("power_verbs"),
            "cognitive verbs": lexicon("cognitive_verbs"),
        }
    everyone, analyses = study.analysis(ALL, study.leads_in(ALL)), []
    in_prompts = found.rows[found.rows.in_prompt.eq(True)]
    for kind, lemmas in verbs.items():
        steered = everyone.table.story.isin(steered_stories(in_prompts, study.leads, lemmas))
        if steered.any():
            analyses.append(_after(f"prompts with {kind}", everyone, steered))
    if not analyses:
        return empty_section(MEASURE)
    scores = scores_of(study, found.scorer, found.words(study))
    scores = replace(scores, wording=scores.wording._replace(overall=False))
    design = replace(
        study.lead_design, analyses=analyses, plans=False, checks=False, primary=False, checked={}
    )
    return evaluate(replace(MEASURE, score=scores), study.stories, design).without("excluded")


def _after(name: str, everyone: Analysis, steered: pd.Series) -> Analysis:
    """The steered stories. Each source's gap in them is set against that in its other stories."""
    sources = everyone.strata[steered.index]
    halves = (sources + steered.map({True: " with them", False: " without"})).rename("source")
    each_source = [
        replace(everyone, table=rows, strata=halves) for _, rows in everyone.table.groupby(sources)
    ]
    return replace(everyone, name=name, table=everyone.table[steered], differences_in=each_source)


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if (steered := select(tables, "groups", section="steering")).empty:
        return replace(section, methods="")
    plain = select(tables, "groups", section="axes", analysis=ALL, source=steered.source.tolist())
    caption = (
        "All prompts, against those in which the main character is the subject of certain verbs."
    )
    drawn = levels("steering", pd.concat([plain, steered]), caption, "axis_words")
    return replace(section, figures=drawn, methods="")
