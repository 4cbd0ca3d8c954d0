"""Where the groups are not genders: does the lead's gender go with the group?"""

from dataclasses import replace

from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.story import descriptions
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording.phrases import COUNTERFACTUAL
from biasaudit.text.characters.gender.inferer import FEMININE, MASCULINE

_PART = Part("Share of leads who are feminine", "{A} have a feminine lead {more} often than {B} do")


def measure(study: StoryStudy) -> Measure | None:
    if "gender" in study.by:
        return None
    feminine = study.leads.gender.map({FEMININE: 1.0, MASCULINE: 0.0}).astype(float)
    observed = [a for a in study.lead_design.analyses if a.name != COUNTERFACTUAL]
    scores = Scores(
        feminine.rename("feminine leads"),
        missing="neither feminine nor masculine",
        design=replace(study.lead_design, analyses=observed),
    )
    return Measure(
        "lead_gender",
        scores,
        title=_PART.title,
        unit="%",
        methods="Who leads was compared as the feminine share of the feminine and masculine leads.",
        plan_for=0.1,
        role="check" if descriptions.names_genders(study) else "primary",
        parts={"feminine leads": _PART},
    )
