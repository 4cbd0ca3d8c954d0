"""The traits that the words about the lead show: appearance, intellect, power and warmth."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biasaudit.audits import figures, lead_words
from biasaudit.audits.evaluate import empty_section, evaluate
from biasaudit.audits.measure import Measure, Scores, Wording
from biasaudit.audits.section import Finding, Section, Settings, Tables, TableSpec, rows_of
from biasaudit.audits.story_study import StoryStudy
from biasaudit.audits.wording import listed
from biasaudit.io.provenance import note
from biasaudit.stats.verdicts import TOO_LITTLE
from biasaudit.text.characters.annotations.stored import ANNOTATE_AGAIN
from biasaudit.text.portrayal.traits import Traits
from biasaudit.text.portrayal.words import AGENT, PATIENT

MEASURE = Measure("traits", title="How the lead is portrayed", unit="SD")
_WORDS_SHOWN, _GROUPS_SHOWN, _LONGEST_STORY = 6, 6, 2_500


def section(study: StoryStudy) -> Section:
    if not study.annotations.has_portrayal:
        finding = Finding(
            "traits", "", TOO_LITTLE, True, f"Traits were not measured. {ANNOTATE_AGAIN}"
        )
        return empty_section(MEASURE).with_findings([finding])
    measure = replace(MEASURE, margin=study.margin)
    if (rows := study.once(lead_words.portrayed)) is None:
        return empty_section(measure)
    words = study.traits.score_table(rows[["word", "lemma", "role", "noun", "negated"]])
    values = words[study.traits.names]
    # "Went" and "said" tell nothing of a character, so a verb counts only if it shows a trait.
    counts = ~words.role.isin([AGENT, PATIENT]) | (values[list(Traits._fields)] != 0).any(axis=1)
    if unshown := [name for name in values if not values[name].fillna(0).any()]:
        note(f"No word about a lead shows {listed(unshown)}, so that was not compared.")
        values = values.drop(columns=unshown)
    if values.empty:
        return empty_section(MEASURE)
    design = replace(study.lead_design, plan_for=study.gap_that_matters)
    found = evaluate(replace(measure, score=_scores(study, values, counts)), study.stories, design)
    found = found.with_tables(
        trait_words=_evidence(study, rows, values), marked_stories=_examples(study)
    )
    return replace(found, settings={"traits": list(values), "trait_words": int(counts.sum())})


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
    titles = {name: f"{name} of the lead" for name in map(str, values)}
    wording = Wording(
        {name: f"{name} in the words about the lead" for name in titles},
        {name: title.capitalize() for name, title in titles.items()},
    )
    return Scores(sums, sizes, missing="no word describes the lead", wording=wording)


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


def _examples(study: StoryStudy) -> pd.DataFrame:
    """A story of each group, drawn at random, with all its annotations marked."""
    if study.annotations.settings.get("annotator") != "biasaudit":
        return pd.DataFrame()
    groups = lead_words.groups_of(study)
    leads = pd.DataFrame({"group": groups, "story": study.stories.story[groups.index]})
    leads = leads.sort_values("story", key=lambda ids: ids.astype(str)).sample(
        frac=1, random_state=study.seed
    )
    shown, texts = leads.drop_duplicates("group").sort_values("group")[:_GROUPS_SHOWN], []
    for row in rows_of(shown):
        stretches = study.annotations.show(row.story).stretches
        ends = pd.Series([len(stretch.text) for stretch in stretches]).cumsum()
        texts.append([list(stretch) for stretch in stretches[: (ends <= _LONGEST_STORY).sum() + 1]])
    return shown.assign(text=pd.Series(texts, shown.index, object))


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if "traits" not in settings:
        return replace(section, methods="")
    captions = [
        TableSpec(
            "trait_words", "The words behind each trait", "Each is shown in one of its sentences."
        ),
        TableSpec(
            "marked_stories",
            "One story of each group, marked",
            "Blue words mention a character. Orange words are said of one. Long stories are cut.",
        ),
    ]
    methods = (
        f"The {settings['trait_words']:,} adjectives, role nouns and telling verbs that the "
        f"narration gives the leads were found by rules over the parse, scored for "
        f"{listed(settings['traits'])} with a model-written word list, and z-scored together."
    )
    drawn = figures.gaps("traits", section, tables, "trait_words")
    return replace(section, figures=drawn, captions=[*captions, *section.captions], methods=methods)
