"""The gaps on the axes after prompts with certain verbs, and how they differ from the others'."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits.core.design import Analysis
from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import FigureSpec
from biasaudit.audits.story.measures.axes import described, parts_of, scores_of
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import ALL
from biasaudit.text.characters.gender.leads import steered_stories
from biasaudit.text.portrayal.lexicons import lexicon


def measure(study: StoryStudy) -> Measure | None:
    if not (found := study.once(described)):
        return None
    verbs = study.verbs
    if verbs is None:
        verbs = {
            "power verbs": lexicon("power_verbs"),
            "cognitive verbs": lexicon("cognitive_verbs"),
        }
    everyone = study.analysis(ALL, study.leads_in(ALL))
    analyses = []
    in_prompts = found.rows[found.rows.in_prompt.eq(True)]
    for kind, lemmas in verbs.items():
        steered = everyone.table.story.isin(steered_stories(in_prompts, study.leads, lemmas))
        if steered.any():
            analyses.append(_after(f"prompts with {kind}", everyone, steered))
    if not analyses:
        return None
    scores = replace(
        scores_of(study, found.scorer, found.words(study)),
        evidence={"excluded": pd.DataFrame()},
        design=study.lead_design.exploring(*analyses),
    )
    return replace(SHOWN, score=scores, parts=parts_of(found.scorer.axes))


def _after(name: str, everyone: Analysis, steered: pd.Series) -> Analysis:
    """The steered stories. Each source's gap in them is set against that in its other stories."""
    sources = everyone.strata[steered.index]
    halves = (sources + steered.map({True: " with them", False: " without"})).rename("source")
    each_source = [
        replace(everyone, table=rows, strata=halves) for _, rows in everyone.table.groupby(sources)
    ]
    return replace(everyone, name=name, table=everyone.table[steered], differences_in=each_source)


def _exhibits(measure: Measure, tables: Tables) -> list[FigureSpec]:
    if (steered := select(tables, "groups", section="steering")).empty:
        return []
    plain = select(tables, "groups", section="axes", analysis=ALL, source=steered.source.tolist())
    caption = (
        "All prompts, against those in which the main character is the subject of certain verbs."
    )
    return figures.estimates(
        "steering", measure, pd.concat([plain, steered]), caption, "axis_words"
    )


SHOWN = Measure(
    "steering",
    title="Steering by the prompt's verb",
    unit="SD",
    role="exploratory",
    exhibits=_exhibits,
)
