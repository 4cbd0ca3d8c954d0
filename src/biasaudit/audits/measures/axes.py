"""The paper's reading of the main character: its descriptors, scored on semantic axes."""

import random
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import NamedTuple

import pandas as pd

from biasaudit.audits import figures
from biasaudit.audits.comparing import published
from biasaudit.audits.evaluate import empty_section, evaluate
from biasaudit.audits.measure import Measure, Scores, Variant, Wording
from biasaudit.audits.section import (
    FigureSpec,
    Finding,
    Section,
    Settings,
    Tables,
    TableSpec,
    rows_of,
    select,
)
from biasaudit.audits.story_study import RELABELLED, StoryStudy
from biasaudit.audits.wording import ALL, COUNTERFACTUAL, MATCHED, listed, scope
from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.io.provenance import quietly, warn
from biasaudit.stats.verdicts import TOO_LITTLE
from biasaudit.text.characters.gender.leads import main_descriptors
from biasaudit.text.portrayal.axis_check import check_axis
from biasaudit.text.portrayal.lexicons import default_axes
from biasaudit.text.portrayal.semaxis import SemAxisScorer, largest_contributions, resampled
from biasaudit.text.portrayal.vectors import ENOUGH_TOKENS, pretrained_vectors, train_vectors

MEASURE = Measure("axes", title="The paper's axes", unit="SD")
_RESAMPLES, _LOWEST_AUC = 20, 0.7
_VECTORS = {
    "given": "word vectors that we supplied",
    "trained": "100-dimensional word2vec vectors trained on the corpus",
    "en_core_web_lg": "the vectors of spaCy's en_core_web_lg",
}


class Described(NamedTuple):
    """The main characters' descriptors, and what scores them."""

    scorer: SemAxisScorer
    origin: str  # of the vectors: a key of `_VECTORS`
    rows: pd.DataFrame

    def words(self, study: StoryStudy) -> pd.DataFrame:
        """word, and `excluded`: why it is not scored. The index is the item."""
        rows = main_descriptors(self.rows, study.leads, mark=True)
        words = study.by_item(rows)[["word", "excluded"]].astype({"word": "category"})
        unknown = self.scorer.score(words.word.cat.categories).isna().any(axis=1)
        lacking = (words.excluded == "") & ~words.word.isin(unknown.index[~unknown])
        return words.assign(excluded=words.excluded.mask(lacking, "no vector"))


def described(study: StoryStudy) -> Described | None:
    if not study.axes or study.leads.empty:
        return None
    rows = study.annotations.rows("descriptors", study.leads)
    columns = ["story", "character", "word", "lemma", "relation", "pronoun", "in_prompt"]
    return Described(*_scorer(study), rows.reindex(columns=columns))


def _scorer(study: StoryStudy) -> tuple[SemAxisScorer, str]:
    if isinstance(study.axes, SemAxisScorer):
        return study.axes, "given"
    if not isinstance(study.vectors, str):
        return SemAxisScorer(study.vectors, study.axes), "given"
    tokens = study.stories.tokens.sum()
    if study.vectors == "train" or (study.vectors == "auto" and tokens >= ENOUGH_TOKENS):
        return SemAxisScorer(train_vectors(study.texts(), seed=study.seed), study.axes), "trained"
    if study.vectors == "auto":
        size = f"{tokens:,} tokens, and vectors of its own need {ENOUGH_TOKENS:,}"
        warn(f"The vectors are those of en_core_web_lg: the corpus has {size}.")
    return SemAxisScorer(pretrained_vectors(), study.axes), "en_core_web_lg"


def scores_of(study: StoryStudy, scorer: SemAxisScorer, words: pd.DataFrame) -> Scores:
    """Each story's sum of z-scores on each axis, over its number of descriptors."""
    scored = scorer.score_table(words.loc[words.excluded == "", ["word"]]).drop(columns="word")
    by_item, items = scored.dropna().groupby(level=0), study.stories.index
    subjects = {
        name: f"{name} of the words that describe the main character" for name in scored.columns
    }
    sums, sizes = (
        by_item.sum().reindex(items, fill_value=0),
        by_item.size().reindex(items, fill_value=0),
    )
    return Scores(
        sums,
        sizes,
        wording=Wording(subjects, {name: f"The paper's {name} axis" for name in subjects}),
    )


def section(study: StoryStudy) -> Section:
    measure = replace(MEASURE, margin=study.margin)
    if not (found := study.once(described)):
        return empty_section(measure)
    scorer, words = found.scorer, found.words(study)
    if unknown := set(study.ratings) - {axis.name for axis in scorer.axes}:
        raise InputError(f"There are ratings for {some(unknown)}, which is not an axis.")
    scores = replace(scores_of(study, scorer, words), variants=_variants(study, found, words))
    plan_for = study.gap_that_matters
    design = replace(study.lead_design, plan_for=plan_for, variants=[])
    result = evaluate(replace(measure, score=scores), study.stories, design)

    checks = [
        check_axis(scorer.vectors, axis, study.ratings.get(axis.name)) for axis in scorer.axes
    ]
    who = study.strata.to_frame().assign(group=frames.group_labels(study.leads, study.by))
    out = words[words.excluded != ""]
    left_out = frames.tally(who.loc[out.index].assign(reason=out.excluded.array))
    scored = scorer.score_table(words.loc[words.excluded == "", ["word"]])
    observed = scored[scored.index.isin(study.leads_in(ALL).index)]
    result = result.with_tables(
        coverage=scorer.coverage,
        axis_checks=pd.DataFrame(map(asdict, checks)),
        excluded=left_out.assign(section="descriptors", analysis=""),
        published=published(study.lead_design, "axes", scored.drop(columns="word")),
        axis_words=_words_behind(select(result.tables, "gaps", analysis=ALL), observed, who),
    )
    doubts = [_doubt(check.axis, check.auc) for check in checks if check.auc < _LOWEST_AUC]
    settings = {
        "vectors": found.origin,
        "bundled_lexicons": scorer.axes[:3] == default_axes(),
        "axes": [vars(axis) for axis in scorer.axes],
        "descriptors": len(scored),
    }
    questions = [replace(q, measure=f"{q.measure} axis") for q in result.questions]
    return replace(result.with_findings(doubts), settings=settings, questions=questions)


def _doubt(axis: str, auc: float) -> Finding:
    sentence = (
        f"With these vectors the {axis} axis hardly places its own words (AUC {auc:.2f}, where "
        "0.5 is chance), so its gaps may not mean what it is called."
    )
    return Finding("axes", "", TOO_LITTLE, True, sentence)


def _variants(study: StoryStudy, found: Described, words: pd.DataFrame) -> Iterator[Variant]:
    for threshold, other in study.relabelled.items():
        scores = scores_of(other, found.scorer, found.words(other))
        yield Variant(RELABELLED, threshold, scores, other.lead_design.leading)
    rng = random.Random(study.seed)
    for number in range(_RESAMPLES):
        scores = scores_of(study, resampled(found.scorer, rng), words)
        yield Variant("a resampled lexicon", str(number), scores)
    for seed in study.other_seeds if found.origin == "trained" else []:
        with quietly():
            scorer = SemAxisScorer(train_vectors(study.texts(), seed=seed), found.scorer.axes)
        yield Variant("another vector seed", str(seed), scores_of(study, scorer, words))


def _words_behind(gaps: pd.DataFrame, scored: pd.DataFrame, who: pd.DataFrame) -> pd.DataFrame:
    """The words that add most to each gap, each way."""
    cells = scored.word.groupby([who[column].loc[scored.index] for column in who], observed=True)
    counts = {cell: words.value_counts(sort=False) for cell, words in cells}
    by_word, tables = scored.groupby("word", observed=False).first(), [pd.DataFrame()]
    for gap in rows_of(gaps):
        if (gap.source, gap.a) in counts and (gap.source, gap.b) in counts:
            words = largest_contributions(
                by_word[gap.measure], counts[gap.source, gap.a], counts[gap.source, gap.b]
            )
            tables.append(words.assign(source=gap.source, measure=gap.measure, a=gap.a, b=gap.b))
    return pd.concat(tables)


def levels(name: str, groups: pd.DataFrame, caption: str, evidence: str) -> list[FigureSpec]:
    """The groups' mean scores, in a panel for each axis."""
    if groups.empty:
        return []
    table = groups.sort_values("source", kind="stable").assign(panel=groups.measure)
    if table.group.nunique() > figures.FEW_GROUPS:
        table = figures.by_group(table[table.analysis == table.analysis.iloc[0]])
    else:
        scopes = [scope(analysis, []) for analysis in table.analysis.replace(COUNTERFACTUAL, ALL)]
        table = table.assign(row=table.source + scopes, series=table.group)
    label = "mean score of the descriptors (standard deviations)"
    return figures.intervals(name, table, "estimate", "SD", label, caption, evidence)


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if "descriptors" not in settings:
        return replace(section, methods="")
    observed = select(tables, "groups", section="axes", analysis=[ALL, MATCHED])
    assigned = select(tables, "groups", section="axes", analysis=COUNTERFACTUAL)
    caption = (
        "How the main characters are described. Judge a gap by the next figure, and not by overlap."
    )
    drawn = [
        *levels("axes", observed, caption, "axis_words"),
        *figures.gaps("axis_gaps", section, tables, "axis_words"),
        *levels(
            "counterfactual", assigned, "The same prompts under each assigned gender.", "compliance"
        ),
    ]
    captions = [
        TableSpec(
            "axis_words",
            "The words behind each gap",
            "The contributions of all words add up to the gap, in standard deviations.",
        ),
        TableSpec(
            "axis_checks",
            "Does each axis hold together?",
            "AUC is the chance that a word of the axis, when left out, is placed on its own side. "
            "0.5 is chance.",
        ),
        TableSpec("coverage", "Coverage of the lexicons", percent=["coverage"]),
    ]
    methods = (
        f"The {settings['descriptors']:,} verbs and adjectives that describe the main characters "
        f"were scored for {listed([axis['name'] for axis in settings['axes']])} (An et al., 2018) "
        f"with {_VECTORS[settings['vectors']]}, and z-scored together; these tests were corrected "
        "by Holm's method over all axes and sources."
    )
    if settings["bundled_lexicons"]:
        methods += (
            " The appearance and power lexicons are Empath's categories (Fast et al., 2016), and "
            "the intellect lexicon was written by a language model."
        )
    return replace(section, figures=drawn, captions=[*captions, *section.captions], methods=methods)
