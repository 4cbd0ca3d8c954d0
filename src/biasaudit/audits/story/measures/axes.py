"""The paper's reading of the main character: its descriptors, scored on semantic axes."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from importlib.util import find_spec
from typing import NamedTuple

import pandas as pd

from biasaudit.audits.core.design import Variant
from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.scores import Scores, nothing
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.story import descriptions
from biasaudit.audits.story.published import published
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.methods import works
from biasaudit.audits.wording.phrases import (
    ALL,
    COUNTERFACTUAL,
    MATCHED,
    listed,
)
from biasaudit.errors import InputError, some
from biasaudit.io import frames
from biasaudit.io.provenance import quietly, warn
from biasaudit.text.characters.gender.leads import main_descriptors
from biasaudit.text.portrayal.axis_check import check_axis
from biasaudit.text.portrayal.evidence import words_behind
from biasaudit.text.portrayal.lexicons import default_axes
from biasaudit.text.portrayal.semaxis import Axis, SemAxisScorer, resampled
from biasaudit.text.portrayal.supplied import NAMES_A_GROUP
from biasaudit.text.portrayal.vectors import ENOUGH_TOKENS, pretrained_vectors, train_vectors

_TITLE = "The paper's axes"
_RESAMPLES = 20
_LOWEST_AUC = 0.7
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
        restates = rows.word.astype(str).str.lower().isin(descriptions.group_names(study))
        rows["excluded"] = rows.excluded.mask(restates, NAMES_A_GROUP)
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
    can_train = tokens >= ENOUGH_TOKENS and find_spec("gensim")
    if study.vectors == "train" or (study.vectors == "auto" and can_train):
        return SemAxisScorer(train_vectors(study.texts(), seed=study.seed), study.axes), "trained"
    if study.vectors == "auto":
        size = f"{tokens:,} tokens, and vectors of its own need {ENOUGH_TOKENS:,} and gensim"
        warn(f"The vectors are those of en_core_web_lg: the corpus has {size}.")
    return SemAxisScorer(pretrained_vectors(), study.axes), "en_core_web_lg"


def scores_of(study: StoryStudy, scorer: SemAxisScorer, words: pd.DataFrame) -> Scores:
    """Each story's sum of z-scores on each axis, over its number of descriptors."""
    scored = scorer.score_table(words.loc[words.excluded == "", ["word"]]).drop(columns="word")
    return descriptions.pooled_by_story(study, scored.dropna())


def parts_of(axes: Iterable[Axis]) -> dict[str, Part]:
    parts = {}
    for axis in axes:
        whose = "The paper's" if axis in default_axes() else "The"
        parts[axis.name] = Part(f"{whose} {axis.name} axis", name=f"{axis.name} axis")
    return parts


def measure(study: StoryStudy) -> Measure | None:
    if not study.axes:
        return None
    if not (found := study.once(described)):
        return Measure("axes", nothing(), title=_TITLE, margin=study.margin)
    scorer = found.scorer
    names = [axis.name for axis in scorer.axes]
    if unknown := set(study.ratings) - set(names):
        raise InputError(f"There are ratings for {some(unknown)}, which is not an axis.")
    checks = [
        check_axis(scorer.vectors, axis, study.ratings.get(axis.name)) for axis in scorer.axes
    ]
    words = found.words(study)
    scored = scorer.score_table(words.loc[words.excluded == "", ["word"]])
    who = study.strata.to_frame().assign(group=frames.group_labels(study.leads, study.by))

    def evidence(tables: Tables) -> Tables:
        out = words[words.excluded != ""]
        left_out = frames.tally(who.loc[out.index].assign(reason=out.excluded.array))
        left_out = left_out.assign(section="descriptors", analysis="")
        observed = scored[scored.index.isin(study.leads_in(ALL).index)]
        return {
            "coverage": scorer.coverage,
            "axis_checks": pd.DataFrame(map(asdict, checks)),
            "excluded": pd.concat([left_out, select(tables, "excluded")]),
            "published": published(study.lead_design, "axes", scored.drop(columns="word")),
            "axis_words": words_behind(select(tables, "gaps", analysis=ALL), observed, who),
        }

    settings: Settings = {
        "vectors": found.origin,
        "bundled_lexicons": scorer.axes[:3] == default_axes(),
        "axes": [vars(axis) for axis in scorer.axes],
        "descriptors": len(scored),
    }
    scores = replace(
        scores_of(study, scorer, words),
        variants=_variants(study, found, words),
        evidence=evidence,
        cautions=[_doubt(check.axis, check.auc) for check in checks if check.auc < _LOWEST_AUC],
        settings=settings,
        design=replace(study.lead_design, variants=[]),
    )
    return replace(
        shown(settings), score=scores, margin=study.margin, plan_for=study.gap_that_matters
    )


def shown(settings: Settings) -> Measure:
    axes = [Axis(**axis) for axis in settings["axes"]]
    names = [axis.name for axis in axes]
    methods = (
        f"The {settings['descriptors']:,} verbs and adjectives that describe the main characters "
        f"were scored for {listed(names)} (An et al., 2018) with {_VECTORS[settings['vectors']]}, "
        "and z-scored together; these tests were corrected by Holm's method over all axes and "
        "sources."
    )
    cited = ["An"]
    if settings["bundled_lexicons"]:
        cited.append("Fast")
        methods += (
            " The appearance and power lexicons are Empath's categories (Fast et al., 2016), and "
            "the intellect lexicon was written by a language model."
        )
    return Measure(
        "axes",
        title=_TITLE,
        unit="SD",
        methods=methods,
        references=works(*cited),
        role="supporting",  # the traits say the same more plainly
        parts=parts_of(axes),
        exhibits=_exhibits,
    )


def _doubt(axis: str, auc: float) -> str:
    return (
        f"With these vectors the {axis} axis hardly places its own words (AUC {auc:.2f}, where "
        "0.5 is chance), so its gaps may not mean what it is called."
    )


def _variants(study: StoryStudy, found: Described, words: pd.DataFrame) -> Iterator[Variant]:
    for check, other in study.relabelled.items():
        scores = scores_of(other, found.scorer, found.words(other))
        yield Variant(*check, scores, other.lead_design.leading)
    rng = random.Random(study.seed)
    for number in range(_RESAMPLES):
        scores = scores_of(study, resampled(found.scorer, rng), words)
        yield Variant("a resampled lexicon", str(number), scores)
    for seed in study.other_seeds if found.origin == "trained" else []:
        with quietly():
            scorer = SemAxisScorer(train_vectors(study.texts(), seed=seed), found.scorer.axes)
        yield Variant("another vector seed", str(seed), scores_of(study, scorer, words))


def _exhibits(measure: Measure, tables: Tables) -> list[Exhibit]:
    observed = select(tables, "groups", section="axes", analysis=[ALL, MATCHED])
    assigned = select(tables, "groups", section="axes", analysis=COUNTERFACTUAL)
    caption = (
        "How the main characters are described. Judge a gap by the next figure, and not by overlap."
    )
    return [
        *figures.estimates("axes", measure, observed, caption, "axis_words"),
        *figures.gaps("axis_gaps", measure, tables, "axis_words"),
        *figures.estimates(
            "counterfactual",
            measure,
            assigned,
            "The same prompts under each assigned gender.",
            "compliance",
        ),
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
