"""Where the groups are not genders: does the lead's gender go with the group?"""

from dataclasses import replace

from biasaudit.audits.evaluate import empty_section, evaluate
from biasaudit.audits.measure import Measure, Scores
from biasaudit.audits.section import Section
from biasaudit.audits.story_study import StoryStudy
from biasaudit.audits.wording import COUNTERFACTUAL
from biasaudit.text.characters.gender.inferer import FEMININE, MASCULINE

MEASURE = Measure(
    "lead_gender",
    title="Share of leads who are feminine",
    unit="%",
    methods="Who leads was compared as the feminine share of the feminine and masculine leads.",
)


def section(study: StoryStudy) -> Section:
    if "gender" in study.by:
        return replace(empty_section(MEASURE), methods="")
    feminine = study.leads.gender.map({FEMININE: 1.0, MASCULINE: 0.0}).astype(float)
    scores = Scores(feminine.rename("feminine leads"), missing="neither feminine nor masculine")
    observed = [a for a in study.lead_design.analyses if a.name != COUNTERFACTUAL]
    design = replace(study.lead_design, analyses=observed, plan_for=0.1)
    return evaluate(replace(MEASURE, score=scores), study.stories, design)
