"""How often the lead acts, and how often the lead is acted upon."""

from dataclasses import replace
from functools import partial

from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.section import TableSpec
from biasaudit.audits.story import descriptions
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.text.portrayal.words import AGENT, PATIENT

_VERBS = TableSpec("verbs", "The commonest verbs", "Each is shown in one of its sentences.")
_PART = Part("How often the lead acts", "{A} let their lead act {more} often than {B} do")
_VERBS_SHOWN = 6


def measure(study: StoryStudy) -> Measure | None:
    rows = study.once(descriptions.portrayed)
    if rows is None or (verbs := rows[rows.role.isin([AGENT, PATIENT])]).role.nunique() < 2:
        return None
    does = (verbs.role == AGENT).rename("acts")
    shown = descriptions.commonest(study, verbs, ["group", "role"], "lemma", _VERBS_SHOWN)
    evidence = {"verbs": shown.rename(columns={"lemma": "verb"})}
    # The audit's margin is in standard deviations of a word's score, which here is 0 or 1.
    spread = float(does.std(ddof=0))
    return Measure(
        "acts",
        replace(descriptions.pooled_by_story(study, does), evidence=evidence),
        title="Acting and being acted upon",
        unit="%",
        margin=study.margin and study.margin * spread,
        methods=(
            "Of the verbs that have the lead as their agent or their patient, we compared the "
            "share with the lead as the agent."
        ),
        plan_for=study.gap_that_matters * spread,
        parts={"acts": _PART},
        exhibits=partial(figures.gaps_with, _VERBS),
    )
