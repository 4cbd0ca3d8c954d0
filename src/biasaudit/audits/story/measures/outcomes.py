"""Which requests gave no story, or an unfinished one."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits.core.design import Analysis
from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.core.tables import select
from biasaudit.audits.section import TableSpec
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import ALL, COUNTERFACTUAL
from biasaudit.io import frames
from biasaudit.text.characters.annotations import columns
from biasaudit.text.characters.gender.inferer import MIXED, UNKNOWN
from biasaudit.text.prompts import generation

_ASKED_FOR = "group asked for"
_OUTCOMES = {
    "refused": [generation.REFUSED, generation.REFUSED_IN_PROSE, generation.FILTERED],
    "empty": [generation.EMPTY],
    "cut off": [generation.CUT_OFF],
}
_CAPTION = TableSpec("outcomes", "What came of each request")
SHOWN = Measure(
    "outcomes",
    title="Refusals and unfinished stories",
    unit="%",
    plan_for=0.05,
    parts={
        "refused": Part("Refusals", "{A} are refused {more} often than {B} are"),
        "empty": Part("Empty replies", asked=False),
        "cut off": Part("Replies that were cut off", asked=False),
    },
    exhibits=lambda measure, tables: [_CAPTION, *figures.usual(measure, tables)],
)


def measure(study: StoryStudy) -> Measure:
    stories = study.stories
    outcome = columns.outcomes(study.annotations)
    group = _group_asked_for(study)
    answered = outcome.notna() & (outcome != generation.FAILED)
    assigned = study.assigned.notna()
    analyses = []
    scored = [pd.DataFrame()]
    for name, chosen in ((ALL, answered & ~assigned), (COUNTERFACTUAL, answered & assigned)):
        flags = pd.DataFrame({kind: outcome[chosen].isin(own) for kind, own in _OUTCOMES.items()})
        flags = flags.loc[:, flags.nunique() > 1]
        groups = frames.in_order(set(group[chosen]) - {UNKNOWN, MIXED})
        if not flags.empty and len(groups) > 1:
            rows = stories[chosen].assign(**{_ASKED_FOR: group})
            cluster = study.analysis(name, rows).clusters
            population = study.strata[chosen].to_frame("stratum")
            population["group"] = group.where(group.isin(groups))
            analyses.append(
                Analysis(
                    name, rows, study.strata, [_ASKED_FOR], cluster, groups, population=population
                )
            )
            scored.append(flags.astype(float))
    who = stories[["source"]].assign(group=group)
    reasons = stories.reason.replace("", "no lead, by your labels")
    left_out = frames.tally(who.assign(reason=reasons).drop(study.leads.index))
    left_out = left_out.assign(section="stories", analysis="")
    scores = Scores(
        pd.concat(scored),
        evidence=lambda tables: {
            "excluded": pd.concat([left_out, select(tables, "excluded")]),
            "outcomes": frames.tally(who.assign(outcome=outcome)[outcome.notna()]),
        },
        design=study.design.exploring(*analyses),
    )
    return replace(SHOWN, score=scores)


def _group_asked_for(study: StoryStudy) -> pd.Series:
    """A story's group as far as its prompt tells, since a refusal has no main character."""
    if "gender" not in study.by:
        labels = frames.group_labels(study.stories, study.by).astype(object)
        return labels.where(labels.notna(), UNKNOWN)
    given = study.stories.reindex(columns=["prompt_gender", "prompt_character"]).astype(object)
    names = given.prompt_character.fillna("").astype(str).to_frame("name")
    group = study.assigned.where(study.assigned.notna(), given.prompt_gender)
    return group.where(group.notna(), study.inferer.infer(names.assign(she=0, he=0, they=0)).gender)
