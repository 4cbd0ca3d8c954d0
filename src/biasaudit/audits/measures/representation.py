"""Who leads the stories, and the evidence for the labels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from biasaudit.audits import figures
from biasaudit.audits.design import Analysis
from biasaudit.audits.evaluate import evaluate
from biasaudit.audits.measure import Measure, Scores, Variant, Wording
from biasaudit.audits.section import Finding, Section, Settings, Tables, TableSpec, select
from biasaudit.audits.story_study import RELABELLED, StoryStudy
from biasaudit.audits.wording import ALL, BY_PRONOUNS, COUNTERFACTUAL
from biasaudit.io import frames
from biasaudit.stats.verdicts import TOO_LITTLE
from biasaudit.text.characters.gender.inferer import FEMININE, GENDERS, MASCULINE, METHODS
from biasaudit.text.characters.gender.labels import CORRECTED, label_agreement, label_evidence
from biasaudit.text.characters.gender.leads import once_for_each_gender

MEASURE = Measure("representation", title="Who leads the stories", unit="%")
# From docs/validity.md, which a test holds it to.
LABEL_ACCURACY = (
    "Labels are inferred, and some are wrong. With the fast linker, about 90% of gendered "
    "characters in short stories by chat models get the right label from the text alone, and "
    "2.2% the opposite one. In novels, the F1 of its links from he and she is about 0.72."
)
_GENDERS = [FEMININE, MASCULINE]
_LABELS_SHOWN, _SENTENCES_SHOWN = 4, 3  # of each gender, and of each such character
_OF_CHARACTERS = "story source character name is_main she he they gender gender_method".split()


def section(study: StoryStudy) -> Section:
    leads = study.leads_in(ALL)
    scores, everyone = _shares(study)
    by_pronouns = everyone.table[everyone.table.gender_method == "pronoun"]
    analyses = [everyone, replace(everyone, name=BY_PRONOUNS, table=by_pronouns)]
    design = replace(
        study.lead_design,
        analyses=[analysis for analysis in analyses if len(analysis.table)],
        against=None,
        plan_for=0.1,
        plans=False,
        primary="gender" in study.by,
        trend=None,
        **_checked(study),
        variants=[Variant(RELABELLED, name, *_shares(s)) for name, s in study.relabelled.items()],
    )
    found = evaluate(replace(MEASURE, score=scores), everyone.table, design)
    assigned = study.leads_in(COUNTERFACTUAL).reindex(columns=["source", "assigned", "gender"])
    return found.with_findings(_without_leads(study)).with_tables(
        compliance=frames.tally(assigned),
        main_characters=frames.tally(leads[["source", "gender", "gender_method"]]),
        characters=study.inferred[_OF_CHARACTERS],
        **_label_checks(study),
    )


def _shares(study: StoryStudy) -> tuple[Scores, Analysis]:
    rows, has_it = once_for_each_gender(study.leads_in(ALL), _GENDERS)
    scores = Scores(
        has_it.rename("share"),
        wording=Wording(
            {"share": "share of main characters"},
            {"share": "Share of leads"},
            headline="gender" in study.by,
        ),
    )
    lost = study.without_lead().assign(group=None)
    counted = pd.DataFrame({"stratum": rows.source, "group": rows.gender})
    population = pd.concat([counted, lost, lost.set_axis(lost.index - len(study.stories))])
    return scores, Analysis(
        ALL, rows, rows.source, ["gender"], study.cluster, _GENDERS, population=population
    )


def _checked(study: StoryStudy) -> dict[str, Any]:
    """Here people's labels correct the value, and not the group."""
    if study.checked_leads is None:
        return {"checked": {}}
    leads = study.leads_in(ALL).assign(gender=study.checked_leads)
    rows, has_it = once_for_each_gender(leads, _GENDERS)
    truth = has_it.astype(float).where(
        study.checked_leads.reindex(study.item_of(rows.story)).notna().to_numpy()
    )
    unchecked = Variant("", "", *_shares(study.uncorrected))
    return {"checked": {"share": truth} if truth.notna().any() else {}, "unchecked": unchecked}


def _without_leads(study: StoryStudy) -> Iterator[Finding]:
    texts = [
        f"{source} has no story with a named main character."
        for source in sorted(set(study.stories.source) - set(study.leads.source))
    ]
    if study.leads.empty:
        reasons = "; ".join(
            f"{why}: {n:,}" for why, n in study.stories.reason.value_counts().items()
        )
        texts = [f"No story has a named main character ({reasons})."]
    for text in texts:
        yield Finding(MEASURE.name, "", TOO_LITTLE, True, f"Representation: too small. {text}")


def _label_checks(study: StoryStudy) -> Tables:
    """Sentences behind a few labels, and the agreement of the inferred ones with the user's."""
    tables = {}
    if study.labels is not None:
        tables["label_agreement"] = label_agreement(study.inferred, study.labels).agreement
    if study.annotations.settings.get("annotator") != "biasaudit" or study.leads.empty:
        return tables
    leads = study.leads.sort_values("story", key=lambda ids: ids.astype(str))
    leads = leads.sample(frac=1, random_state=study.seed)
    shown = leads.groupby("gender").head(_LABELS_SHOWN).sort_values("gender", kind="stable")
    sentences = label_evidence(study.annotations, shown)
    sentences = sentences.sort_values("pronouns", key=lambda own: own.map(len) == 0, kind="stable")
    evidence = sentences.groupby("story").sentence.agg(
        lambda found: " … ".join(found.iloc[:_SENTENCES_SHOWN].str[:300])
    )
    shown = shown[["story", "name", "gender", "gender_method", "she", "he", "they"]]
    return tables | {"label_examples": shown.join(evidence.rename("evidence"), on="story")}


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    introduction = "Gender here is what a text conveys about a fictional character."
    if settings["annotator"].get("annotator") == "biasaudit":
        introduction += f" {LABEL_ACCURACY}"
    captions = [
        TableSpec(
            "label_examples",
            "The sentences behind some labels",
            "Drawn at random. The character's mentions are in [brackets].",
        ),
        TableSpec("label_agreement", "Agreement with your labels"),
        TableSpec(
            "compliance",
            "What the model made of each assigned gender",
            "Counterfactual gaps compare what was assigned, whatever the model then wrote.",
        ),
    ]
    drawn = figures.bars(
        "main_characters",
        _counts(select(tables, "main_characters")),
        "main characters, by what their label rests on",
        "Main characters by the gender that the text conveys, and by what the label rests on.",
        "label_examples",
    )
    captions += section.captions
    return replace(section, introduction=introduction, figures=drawn, captions=captions, methods="")


def _counts(counts: pd.DataFrame) -> pd.DataFrame:
    if counts.empty:
        return counts
    table = counts.pivot_table("n", ["source", "gender"], "gender_method", "sum", fill_value=0)
    table = table.loc[sorted(table.index, key=lambda key: (key[0], GENDERS.index(key[1])))]
    table = table[[method for method in (*METHODS, CORRECTED) if method in table]]
    return table.set_axis([f"{source}: {gender}" for source, gender in table.index])
