"""Which occupations, ranks and family roles go to each group's leads."""

from dataclasses import replace

from biasaudit.audits import figures, lead_words
from biasaudit.audits.evaluate import empty_section, evaluate
from biasaudit.audits.measure import Measure, Scores, Wording
from biasaudit.audits.section import Section, Settings, Tables, TableSpec, select
from biasaudit.audits.story_study import StoryStudy
from biasaudit.text.portrayal.roles import role_nouns, roles_held

MEASURE = Measure(
    "roles",
    title="Roles and occupations",
    unit="%",
    methods="We compared the share of leads with each common role, joining its gendered nouns.",
)
_ROLES_SHOWN = 12


def section(study: StoryStudy) -> Section:
    rows = study.once(lead_words.portrayed)
    if rows is None or (held := roles_held(rows, study.leads)).empty:
        return replace(empty_section(MEASURE), methods="")
    subjects = {str(role): f"share of leads with the role “{role}”" for role in held}
    scores = Scores(
        held.astype(float),
        one_question=True,
        wording=Wording(subjects, headline=False, overall=False),
    )
    analyses = [replace(study.lead_design.leading, differences_in=())]
    design = replace(
        study.lead_design,
        analyses=analyses,
        plan_for=0.05,
        plans=False,
        checks=False,
        primary=False,
    )
    shown = lead_words.commonest(
        study, role_nouns(rows), ["group"], "neutral", _ROLES_SHOWN
    ).rename(columns={"neutral": "role"})
    return evaluate(replace(MEASURE, score=scores), study.stories, design).with_tables(
        role_words=shown
    )


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if (groups := select(tables, "groups", section="roles")).empty:
        return section
    common = groups.groupby("measure", sort=False).estimate.mean().nlargest(_ROLES_SHOWN).index
    largest = groups.groupby("group", sort=False).n.sum().nlargest(4).index
    table = groups[groups.measure.isin(common) & groups.group.isin(largest)]
    table = table.assign(
        panel=table.source, row=table.measure, series=table.group, ci_low=table.ci_low.clip(lower=0)
    )
    caption = "The commonest roles in up to four groups. A queen and a king are both a monarch."
    drawn = figures.intervals(
        "roles", table, "estimate", "%", "share of the leads (%)", caption, "role_words"
    )
    words = TableSpec(
        "role_words", "The commonest role nouns", "Each is shown in one of its sentences."
    )
    return replace(section, figures=drawn, captions=[words, *section.captions])
