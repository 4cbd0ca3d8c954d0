"""The traits that the words about the lead show: appearance, intellect, power and warmth."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.scores import Scores, nothing
from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.story import lead_words
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import listed
from biasaudit.io.provenance import note
from biasaudit.text.characters.annotations.stored import ANNOTATE_AGAIN
from biasaudit.text.characters.gender.examples import marked_stories
from biasaudit.text.portrayal.traits import Traits
from biasaudit.text.portrayal.words import AGENT, PATIENT

_TITLE = "How the lead is portrayed"
_CLAIMS = {
    "appearance": "{A} describe their lead's looks {more} often than {B} do",
    "intellect": "{A} speak of their lead's mind {more} often than {B} do",
    "power": "{A} show their lead as {more} powerful than {B} do",
    "competence": "{A} show their lead as {more} competent than {B} do",
    "warmth": "{A} show their lead as {more} warm than {B} do",
}
_WORDS_SHOWN = 6


def measure(study: StoryStudy) -> Measure | None:
    if not study.annotations.has_portrayal:
        return Measure(
            "traits", nothing(f"Traits were not measured. {ANNOTATE_AGAIN}"), title=_TITLE
        )
    if (rows := study.once(lead_words.portrayed)) is None:
        return Measure("traits", nothing(), title=_TITLE, margin=study.margin)
    words = study.traits.score_table(rows[["word", "lemma", "role", "noun", "negated"]])
    values = words[study.traits.names]
    # "Went" and "said" tell nothing of a character, so a verb counts only if it shows a trait.
    counts = ~words.role.isin([AGENT, PATIENT]) | (values[list(Traits._fields)] != 0).any(axis=1)
    if unshown := [name for name in values if not values[name].fillna(0).any()]:
        note(f"No word about a lead shows {listed(unshown)}, so that was not compared.")
        values = values.drop(columns=unshown)
    if values.empty:
        return None
    stories = lead_words.groups_of(study).to_frame("group").join(study.stories.story)
    scores = replace(
        _scores(study, values, counts),
        evidence={
            "trait_words": _evidence(study, rows, values),
            "marked_stories": marked_stories(study.annotations, stories, study.seed),
        },
        settings={"traits": list(values), "trait_words": counts.sum()},
    )
    return Measure(
        "traits",
        scores,
        title=_TITLE,
        unit="SD",
        margin=study.margin,
        methods=(
            f"The {counts.sum():,} adjectives, role nouns and telling verbs that the narration "
            f"gives the leads were found by rules over the parse, scored for {listed(values)} with "
            "a model-written word list, and z-scored together."
        ),
        plan_for=study.gap_that_matters,
        parts={str(name): _part(str(name), own[counts.to_numpy()]) for name, own in values.items()},
        exhibits=_exhibits,
    )


def _part(name: str, scores: pd.Series) -> Part:
    if name not in Traits._fields:
        return Part(f"{name} of the lead")
    words = "words about the lead" + (", net" if scores.min() < 0 else "")
    shares = scores.mean(), scores.std(ddof=0), words
    return Part(f"{name} of the lead", _CLAIMS.get(name, ""), shares=shares)


def _scores(study: StoryStudy, values: pd.DataFrame, counts: pd.Series) -> Scores:
    """Each story's sum of z-scores, over its number of words.

    A trait of the user's has a value for other words, so its mean over those is weighted alike.
    """
    values = values.copy()
    built_in = values.columns.intersection(list(Traits._fields))
    values.loc[~counts.to_numpy(), built_in] = None
    spread = values.std(ddof=0)
    scaled = (values - values.mean()) / spread.where(spread > 0, 1)
    sizes = counts.groupby(level=0).sum().reindex(study.stories.index, fill_value=0)
    sums = scaled.groupby(level=0).mean().reindex(study.stories.index).mul(sizes, axis=0)
    return Scores(sums, sizes, missing="no word describes the lead", design=study.lead_design)


def _evidence(study: StoryStudy, rows: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Each group's commonest words for each trait, with a sentence for each."""
    shown = pd.concat(
        rows.assign(measure=str(trait), score=scores.array)[scores.fillna(0).ne(0).to_numpy()]
        for trait, scores in values.items()
    )
    shown["word_and_sign"] = shown.lemma.mask(shown.negated, "not " + shown.lemma.astype(str))
    shown["way"] = np.where(shown.score > 0, "more", "less")
    table = lead_words.commonest(
        study, shown, ["measure", "group", "way"], "word_and_sign", _WORDS_SHOWN
    )
    return table.rename(columns={"word_and_sign": "word"})


def _exhibits(measure: Measure, tables: Tables) -> list[Exhibit]:
    return [
        TableSpec(
            "trait_words", "The words behind each trait", "Each is shown in one of its sentences."
        ),
        TableSpec(
            "marked_stories",
            "One story of each group, marked",
            "Blue words mention a character. Orange words are said of one. Long stories are cut.",
        ),
        *figures.gaps("traits", measure, tables, "trait_words"),
    ]
