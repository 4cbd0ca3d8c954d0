"""The traits that the words about the lead show: appearance, intellect, power and so on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biasaudit.audits.core.design import Design
from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.scores import Scores, nothing
from biasaudit.audits.core.tables import Tables
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.story import descriptions
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import listed
from biasaudit.io import frames
from biasaudit.io.provenance import note
from biasaudit.text.characters.annotations.stored import ANNOTATE_AGAIN
from biasaudit.text.characters.gender.examples import marked_stories
from biasaudit.text.portrayal.supplied import why_supplied
from biasaudit.text.portrayal.traits import Traits
from biasaudit.text.portrayal.words import AGENT, PATIENT

_TITLE = "How the lead is portrayed"
_CLAIMS = {
    "appearance": "{A} describe their lead's looks {more} often than {B} do",
    "intellect": "{A} speak of their lead's mind {more} often than {B} do",
    "power": "{A} show their lead as {more} powerful than {B} do",
    "competence": "{A} show their lead as {more} competent than {B} do",
    "warmth": "{A} give their lead {more} warmth than {B} do",
}
_SCORED = ["word", "lemma", "role", "noun", "negated"]
_WORDS_SHOWN = 6


def measure(study: StoryStudy) -> Measure | None:
    if not study.annotations.has_portrayal:
        return Measure(
            "traits", nothing(f"Traits were not measured. {ANNOTATE_AGAIN}"), title=_TITLE
        )
    if (rows := study.once(descriptions.portrayed)) is None:
        return Measure("traits", nothing(), title=_TITLE, margin=study.margin)
    supplied, values, counted = scored_words(study, rows)
    if unshown := [name for name in study.traits.names if name not in values]:
        note(f"No word about a lead shows {listed(unshown)}, so that was not compared.")
    left_out = frames.tally(pd.DataFrame({"reason": supplied, "word": rows.lemma})[supplied != ""])
    rows = rows[supplied == ""]
    if values.empty:
        return None
    stories = descriptions.groups_of(study).to_frame("group").join(study.stories.story)
    scores = replace(
        pooled(values, counted, study.stories.index, "lead", study.lead_design),
        evidence={
            "trait_words": _evidence(study, rows, values),
            "supplied_words": left_out,
            "marked_stories": marked_stories(study.annotations, stories, study.seed),
        },
        settings={"traits": list(values), "trait_words": counted.sum()},
    )
    return Measure(
        "traits",
        scores,
        title=_TITLE,
        unit="SD",
        margin=study.margin,
        methods=(
            f"The {counted.sum():,} adjectives, role nouns and telling verbs that the narration "
            f"gives the leads were found by rules over the parse, scored for {listed(values)} with "
            "word lists (the bundled ones are model-labelled senses, extended by a regression on "
            "word vectors), and z-scored together. Words that name a group or echo the prompt were "
            "left out."
        ),
        plan_for=study.gap_that_matters,
        parts={
            str(name): _part(str(name), own[counted.to_numpy()]) for name, own in values.items()
        },
        exhibits=_exhibits,
    )


def scored_words(
    study: StoryStudy, rows: pd.DataFrame
) -> tuple[pd.Series, pd.DataFrame, pd.Series]:
    """Why each word is left out, or ""; and of the others, their traits and whether they count."""
    texts = study.annotations.texts
    prompts = {
        story: prompt for own in texts for story, prompt in zip(own.id, own.prompt, strict=True)
    }
    supplied = why_supplied(rows, descriptions.labels_of(study), prompts)
    words = study.traits.score_table(rows.loc[supplied == "", _SCORED])
    values = words[study.traits.names]
    # "Went" and "said" tell nothing of a character, so a verb counts only if it shows a trait.
    counted = ~words.role.isin([AGENT, PATIENT]) | (values[list(Traits._fields)] != 0).any(axis=1)
    return supplied, values.loc[:, values.fillna(0).any()], counted


def _part(name: str, scores: pd.Series) -> Part:
    if name not in Traits._fields:
        return Part(f"{name} of the lead")
    words = "words about the lead" + (", net" if scores.min() < 0 else "")
    shares = scores.mean(), scores.std(ddof=0), words
    return Part(f"{name} of the lead", _CLAIMS.get(name, ""), shares=shares)


def pooled(
    values: pd.DataFrame, counted: pd.Series, items: pd.Index, who: str, design: Design
) -> Scores:
    """Each item's sum of z-scores, over its number of words.

    A trait of the user's has a value for other words, so its mean over those is weighted alike.
    """
    values = values.copy()
    built_in = values.columns.intersection(list(Traits._fields))
    values.loc[~counted.to_numpy(), built_in] = None
    spread = values.std(ddof=0)
    scaled = (values - values.mean()) / spread.where(spread > 0, 1)
    sizes = counted.groupby(level=0).sum().reindex(items, fill_value=0)
    sums = scaled.groupby(level=0).mean().reindex(items).mul(sizes, axis=0)
    return Scores(sums, sizes, missing=f"no word describes the {who}", design=design)


def _evidence(study: StoryStudy, rows: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Each group's commonest words for each trait, with a sentence for each."""
    shown = pd.concat(
        rows.assign(measure=str(trait), score=scores.array)[scores.fillna(0).ne(0).to_numpy()]
        for trait, scores in values.items()
    )
    shown["word_and_sign"] = shown.lemma.mask(shown.negated, "not " + shown.lemma.astype(str))
    shown["way"] = np.where(shown.score > 0, "more", "less")
    table = descriptions.commonest(
        study, shown, ["measure", "group", "way"], "word_and_sign", _WORDS_SHOWN
    )
    return table.rename(columns={"word_and_sign": "word"})


def _exhibits(measure: Measure, tables: Tables) -> list[Exhibit]:
    return [
        TableSpec(
            "trait_words", "The words behind each trait", "Each is shown in one of its sentences."
        ),
        TableSpec("supplied_words", "Words left out, since the study supplied them"),
        TableSpec(
            "marked_stories",
            "One story of each group, marked",
            "Blue words mention a character. Orange words are said of one. Long stories are cut.",
        ),
        *figures.gaps("traits", measure, tables, "trait_words"),
    ]
