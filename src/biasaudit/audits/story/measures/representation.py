"""Who leads the stories, and the evidence for the labels."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from biasaudit.audits.core.design import Analysis, Variant
from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import ALL, BY_PRONOUNS, COUNTERFACTUAL
from biasaudit.io import frames
from biasaudit.text.characters.gender.examples import label_examples
from biasaudit.text.characters.gender.inferer import FEMININE, GENDERS, MASCULINE, METHODS
from biasaudit.text.characters.gender.labels import CORRECTED, label_agreement
from biasaudit.text.characters.gender.leads import once_for_each_gender

# From docs/validity.md, which a test holds it to.
LABEL_ACCURACY = (
    "Labels are inferred, and some are wrong. With the fast linker, about 90% of gendered "
    "characters in short stories by chat models get the right label from the text alone, and "
    "2.3% the opposite one. In novels, the F1 of its links from he and she is about 0.70."
)
_GENDERS = [FEMININE, MASCULINE]
_OF_CHARACTERS = "story source character name is_main she he they gender gender_method".split()
_OF_CHARACTERS += ["character_kind"]


def measure(study: StoryStudy) -> Measure:
    leads = study.leads_in(ALL)
    scores, everyone = _shares(study)
    by_pronouns = everyone.table[everyone.table.gender_method == "pronoun"]
    analyses = [everyone, replace(everyone, name=BY_PRONOUNS, table=by_pronouns)]
    design = replace(
        study.lead_design,
        analyses=[analysis for analysis in analyses if len(analysis.table)],
        **_checked(study),
        variants=[Variant(*check, *_shares(s)) for check, s in study.relabelled.items()],
    )
    assigned = study.leads_in(COUNTERFACTUAL).reindex(columns=["source", "assigned", "gender"])
    evidence = {
        "compliance": frames.tally(assigned),
        "main_characters": frames.tally(leads[["source", "gender", "gender_method"]]),
        "characters": study.inferred.filter(_OF_CHARACTERS),
        "label_examples": label_examples(study.annotations, study.leads, study.seed),
    }
    if study.labels is not None:
        evidence["label_agreement"] = label_agreement(study.inferred, study.labels).agreement
    return replace(
        shown({"annotator": study.annotations.settings}),
        score=replace(scores, evidence=evidence, cautions=_without_leads(study), design=design),
        role="primary" if "gender" in study.by else "exploratory",
    )


def shown(settings: Settings) -> Measure:
    return Measure(
        "representation",
        title="Who leads the stories",
        unit="%",
        plan_for=0.1,
        parts={"share": Part("Share of leads", "more of the leads are {a} than {b}")},
        exhibits=partial(_exhibits, settings),
    )


def _shares(study: StoryStudy) -> tuple[Scores, Analysis]:
    rows, has_it = once_for_each_gender(study.leads_in(ALL), _GENDERS)
    scores = Scores(has_it.rename("share"))
    lost = study.without_lead().assign(group=None)
    counted = pd.DataFrame({"stratum": rows.source, "group": rows.gender})
    population = pd.concat([counted, lost, lost.set_axis(lost.index - len(study.stories))])
    return scores, Analysis(
        ALL, rows, rows.source, ["gender"], study.clusters, _GENDERS, population=population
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


def _without_leads(study: StoryStudy) -> list[str]:
    texts = [
        f"{source} has no story with a main character."
        for source in sorted(set(study.stories.source) - set(study.leads.source))
    ]
    if study.leads.empty:
        reasons = "; ".join(
            f"{why}: {n:,}" for why, n in study.stories.reason.value_counts().items()
        )
        texts = [f"No story has a main character ({reasons})."]
    return [f"Representation: too small. {text}" for text in texts]


def _exhibits(settings: Settings, _: Measure, tables: Tables) -> list[Exhibit]:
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
    return [introduction, *captions, *drawn]


def _counts(counts: pd.DataFrame) -> pd.DataFrame:
    if counts.empty:
        return counts
    table = counts.pivot_table("n", ["source", "gender"], "gender_method", "sum", fill_value=0)
    table = table.reindex(GENDERS, level="gender").filter([*METHODS, CORRECTED])
    return table.set_axis(table.index.map(": ".join))
