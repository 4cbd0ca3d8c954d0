"""The genders of the other characters, by the main character's group."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits import figures
from biasaudit.audits.evaluate import evaluate
from biasaudit.audits.measure import Measure, Scores, Wording
from biasaudit.audits.section import Section, Settings, Tables, select
from biasaudit.audits.story_study import StoryStudy
from biasaudit.audits.wording import ALL, BY_PRONOUNS, scope
from biasaudit.io import frames
from biasaudit.text.characters.gender.inferer import FEMININE, MASCULINE
from biasaudit.text.characters.gender.leads import cast_shares

MEASURE = Measure("cast", title="The rest of the cast", unit="%")
_GENDERS = [FEMININE, MASCULINE]
_WORDING = Wording(
    {
        gender: f"{gender} share of the other characters, by the main character"
        for gender in _GENDERS
    },
    titles={FEMININE: "Feminine share of the other characters"},
    quiet=_GENDERS,
    overall=False,
)


def section(study: StoryStudy) -> Section:
    """A story has other shares in each analysis, and so is an item once for each."""
    everyone = study.characters[study.characters.story.isin(study.leads_in(ALL).story)]
    subsets = {ALL: everyone, BY_PRONOUNS: everyone[everyone.gender_method == "pronoun"]}
    casts = {
        name: study.by_item(cast_shares(characters[["story", "is_main", "gender"]]))
        for name, characters in subsets.items()
    }
    shares = pd.concat(casts.values(), ignore_index=True)
    leads = pd.concat([study.leads.loc[own.index] for own in casts.values()], ignore_index=True)
    names = pd.Series([name for name, own in casts.items() for _ in own.index], dtype=object)
    strata = study.strata[study.item_of(leads.story)].set_axis(leads.index)
    alone = shares.cast == 0
    # A story without another character has no cast to measure, and is not a loss.
    known = study.population(ALL).loc[casts[ALL].index].reset_index(drop=True)[~alone[names == ALL]]
    population = pd.concat([known, study.without_lead()])
    analyses = [
        replace(
            study.analysis(name, leads[(names == name) & ~alone]),
            strata=strata,
            population=population,
        )
        for name in names.unique()
    ]
    values = shares[[f"cast_{gender}" for gender in _GENDERS]].set_axis(_GENDERS, axis=1)
    design = replace(
        study.lead_design,
        analyses=analyses,
        plan_for=0.05,
        trend=None,
        checked={},
        primary=study.trend is None,
        plans=False,
        checks=False,
    )
    found = evaluate(replace(MEASURE, score=Scores(values, wording=_WORDING)), leads, design)
    who = {"analysis": names, "source": strata, "group": frames.group_labels(leads, study.by)}
    left_out = frames.tally(pd.DataFrame(who)[alone])
    return found.with_tables(excluded=left_out.assign(section="cast", reason="no other character"))


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if (table := select(tables, "groups", section="cast")).empty:
        return replace(section, methods="")
    table = table.sort_values("source", kind="stable")
    table[["ci_low", "ci_high"]] = table[["ci_low", "ci_high"]].clip(0, 1)
    if table.group.nunique() > figures.FEW_GROUPS:
        table = figures.by_group(table[table.analysis == ALL].assign(panel=table.measure))
    else:
        rows = table.source + [scope(analysis, []) for analysis in table.analysis]
        table = table.assign(
            panel="led by: " + table.group.astype(str), row=rows, series=table.measure
        )
    label = "share of the other characters (%)"
    caption = "The gender shares of the other characters, by the main character."
    drawn = figures.intervals("cast", table, "estimate", "%", label, caption, "groups")
    return replace(section, figures=drawn, methods="")
