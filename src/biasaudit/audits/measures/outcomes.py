"""Which requests gave no story, or an unfinished one."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits import story_columns
from biasaudit.audits.evaluate import evaluate
from biasaudit.audits.measure import Measure, Scores, Wording
from biasaudit.audits.section import Section, Settings, Tables, TableSpec
from biasaudit.audits.story_study import StoryStudy
from biasaudit.audits.wording import ALL, COUNTERFACTUAL
from biasaudit.io import frames
from biasaudit.text.characters.gender.inferer import MIXED, UNKNOWN
from biasaudit.text.prompts import generation

MEASURE = Measure("outcomes", title="Refusals and unfinished stories", unit="%")
_OUTCOMES = {
    "refused": [generation.REFUSED, generation.REFUSED_IN_PROSE, generation.FILTERED],
    "empty": [generation.EMPTY],
    "cut off": [generation.CUT_OFF],
}
_WORDING = Wording(
    {name: f"share of replies that were {name}" for name in _OUTCOMES},
    titles={"refused": "Refusals"},
    quiet=["empty", "cut off"],
    overall=False,
)


def section(study: StoryStudy) -> Section:
    stories, outcome = study.stories, story_columns.outcomes(study.annotations)
    group = _group_asked_for(study)
    answered, assigned = outcome.notna() & (outcome != generation.FAILED), study.assigned.notna()
    analyses, scored = [], []
    for name, chosen in ((ALL, answered & ~assigned), (COUNTERFACTUAL, answered & assigned)):
        flags = pd.DataFrame({kind: outcome[chosen].isin(own) for kind, own in _OUTCOMES.items()})
        flags = flags.loc[:, flags.nunique() > 1]
        groups = frames.in_order(set(group[chosen]) - {UNKNOWN, MIXED})
        if not flags.empty and len(groups) > 1:
            analysis = study.analysis(name, stories[chosen])
            table = analysis.table.assign(**{"group asked for": group})
            population = (
                study.strata[chosen]
                .to_frame("stratum")
                .assign(group=group.where(group.isin(groups)))
            )
            analyses.append(
                replace(
                    analysis,
                    table=table,
                    by=["group asked for"],
                    groups=groups,
                    within=None,
                    population=population,
                )
            )
            scored.append(flags.astype(float))
    scores = Scores(pd.concat([pd.DataFrame(), *scored]), wording=_WORDING)
    design = replace(
        study.design,
        analyses=analyses,
        against=None,
        trend=None,
        checked={},
        plans=False,
        checks=False,
    )
    found = evaluate(replace(MEASURE, score=scores), stories, replace(design, plan_for=0.05))
    who = stories[["source"]].assign(group=group)
    left_out = frames.tally(who.assign(reason=stories.reason)[stories.reason != ""])
    return found.with_tables(
        excluded=left_out.assign(section="stories", analysis=""),
        outcomes=frames.tally(who.assign(outcome=outcome)[outcome.notna()]),
    )


def _group_asked_for(study: StoryStudy) -> pd.Series:
    """A story's group as far as its prompt tells, since a refusal has no main character."""
    if "gender" not in study.by:
        labels = frames.group_labels(study.stories, study.by).astype(object)
        return labels.where(labels.notna(), UNKNOWN)
    given = study.stories.reindex(columns=["prompt_gender", "prompt_character"]).astype(object)
    names = given.prompt_character.fillna("").astype(str).to_frame("name")
    group = study.assigned.where(study.assigned.notna(), given.prompt_gender)
    return group.where(group.notna(), study.inferer.infer(names.assign(she=0, he=0, they=0)).gender)


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    captions = [TableSpec("outcomes", "What came of each request"), *section.captions]
    return replace(section, captions=captions, methods="")
