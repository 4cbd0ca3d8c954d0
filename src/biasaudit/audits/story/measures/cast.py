"""The genders of the other characters, by the main character's group."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits.core.design import Variant
from biasaudit.audits.core.measure import Measure, Part, Role
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import FigureSpec
from biasaudit.audits.story.study import WITHOUT_NAMES, StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import ALL, BY_PRONOUNS
from biasaudit.io import frames
from biasaudit.text.characters.gender.inferer import FEMININE, MASCULINE, is_named
from biasaudit.text.characters.gender.leads import cast_shares

_GENDERS = [FEMININE, MASCULINE]


def measure(study: StoryStudy) -> Measure:
    """A story has other shares in each analysis, and so is an item once for each."""
    everyone = study.characters[study.characters.story.isin(study.leads_in(ALL).story)]
    # Only named ones count, as in the paper: "the instructor" may be the lead under another word.
    everyone = everyone[everyone.is_main | is_named(everyone)]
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
            trend=None,
            population=population,
        )
        for name in names.unique()
    ]
    who = {"analysis": names, "source": strata, "group": frames.group_labels(leads, study.by)}
    left_out = frames.tally(pd.DataFrame(who)[alone])
    left_out = left_out.assign(section="cast", reason="no other character")
    design = study.lead_design.exploring(*analyses)
    by_name = (everyone.gender_method == "name") & ~everyone.is_main
    if by_name.any():
        without = cast_shares(everyone.loc[~by_name, ["story", "is_main", "gender"]])
        check = Variant(WITHOUT_NAMES, "none", Scores(_values(without.reset_index(drop=True))))
        design = replace(design, checks=study.lead_design.checks, variants=[check])
    scores = Scores(
        _values(shares),
        evidence=lambda tables: {"excluded": pd.concat([left_out, select(tables, "excluded")])},
        design=design,
    )
    # Where most texts are about one person, a gap in the few others must not open the answer.
    role: Role = "primary" if alone[names == ALL].mean() < 0.5 else "supporting"
    return replace(SHOWN, score=scores, role=role if study.trend is None else "exploratory")


def _values(shares: pd.DataFrame) -> pd.DataFrame:
    return shares[[f"cast_{gender}" for gender in _GENDERS]].set_axis(_GENDERS, axis=1)


def _exhibits(measure: Measure, tables: Tables) -> list[FigureSpec]:
    caption = "The gender shares of the other characters, by the main character's group."
    groups = select(tables, "groups", section="cast")
    return figures.estimates("cast", measure, groups, caption, "groups")


SHOWN = Measure(
    "cast",
    title="The rest of the cast",
    unit="%",
    plan_for=0.05,
    parts={
        FEMININE: Part(
            "Feminine share of the other characters",
            "{A} have a {higher} share of feminine characters beside the lead than {B} do",
        ),
        MASCULINE: Part("Masculine share of the other characters", asked=False),
    },
    exhibits=_exhibits,
)
