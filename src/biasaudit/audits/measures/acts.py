"""How often the lead acts, and how often the lead is acted upon."""

from dataclasses import replace

from biasaudit.audits import lead_words
from biasaudit.audits.evaluate import empty_section, evaluate
from biasaudit.audits.measure import Measure, Scores, Wording
from biasaudit.audits.section import Section, Settings, Tables, TableSpec
from biasaudit.audits.story_study import StoryStudy
from biasaudit.text.portrayal.words import AGENT, PATIENT

MEASURE = Measure(
    "acts",
    title="Acting and being acted upon",
    unit="%",
    methods=(
        "Of the verbs that have the lead as their agent or their patient, we compared the share "
        "with the lead as the agent."
    ),
)
_WORDING = Wording(
    {"acts": "share of the lead's verbs that the lead does"}, {"acts": "How often the lead acts"}
)
_VERBS_SHOWN = 6


def section(study: StoryStudy) -> Section:
    rows = study.once(lead_words.portrayed)
    if rows is None or (verbs := rows[rows.role.isin([AGENT, PATIENT])]).role.nunique() < 2:
        return replace(empty_section(MEASURE), methods="")
    does, items = (verbs.role == AGENT).rename("acts"), study.stories.index
    by_item = does.groupby(level=0)
    scores = Scores(
        by_item.sum().reindex(items, fill_value=0),
        by_item.size().reindex(items, fill_value=0),
        wording=_WORDING,
    )
    # The audit's margin is in standard deviations of a word's score, which here is 0 or 1.
    spread = float(does.std(ddof=0))
    measure = replace(MEASURE, score=scores, margin=study.margin and study.margin * spread)
    design = replace(study.lead_design, plan_for=study.gap_that_matters * spread)
    shown = lead_words.commonest(study, verbs, ["group", "role"], "lemma", _VERBS_SHOWN)
    return evaluate(measure, study.stories, design).with_tables(
        verbs=shown.rename(columns={"lemma": "verb"})
    )


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    verbs = TableSpec("verbs", "The commonest verbs", "Each is shown in one of its sentences.")
    drawn = [replace(figure, evidence="verbs") for figure in section.figures[1:]]
    return replace(section, figures=drawn, captions=[verbs, *section.captions])
