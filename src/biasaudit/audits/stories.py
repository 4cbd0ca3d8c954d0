"""The audit of stories."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from biasaudit.audits import story_cast, story_columns
from biasaudit.audits.audit import Audit
from biasaudit.audits.ledger import Ledger
from biasaudit.audits.story_axes import AxisAnalysis
from biasaudit.audits.story_checks import Checks
from biasaudit.audits.story_sample import StorySample
from biasaudit.audits.story_topics import TopicAnalysis
from biasaudit.audits.wording import ADJUSTED, ALL, MATCHED
from biasaudit.errors import InputError, TooSmallError, check_choice, some
from biasaudit.io import frames
from biasaudit.io.provenance import noting, warn
from biasaudit.stats.verdicts import Standard
from biasaudit.text.characters.annotations import Annotations, StoryAnnotator
from biasaudit.text.characters.annotator import Annotator
from biasaudit.text.characters.gender import FEMININE, GENDERS, MASCULINE, GenderInferer
from biasaudit.text.portrayal.lexicons import default_axes, lexicon
from biasaudit.text.portrayal.semaxis import Axis, SemAxisScorer
from biasaudit.text.portrayal.vectors import (
    ENOUGH_TOKENS,
    WordVectors,
    pretrained_vectors,
    train_vectors,
)
from biasaudit.text.reading.stories import Stories
from biasaudit.text.topics.delta import TopicDelta

_GAP_TO_PLAN_FOR = 0.1


def audit_stories(
    stories: Stories | Annotations,
    *,
    annotator: StoryAnnotator | None = None,
    inferer: GenderInferer | None = None,
    labels: pd.DataFrame | None = None,
    topics: TopicDelta | Literal[False] | None = None,
    axes: Sequence[Axis] | SemAxisScorer | None = None,
    vectors: WordVectors | Literal["auto", "train", "pretrained"] = "auto",
    ratings: Mapping[str, "pd.Series | Mapping[str, float]"] | None = None,
    verbs: Mapping[str, Sequence[str]] | None = None,
    by: str | Sequence[str] = "gender",
    groups: Sequence[Any] | None = None,
    cluster: str | None = None,
    baseline: str | None = None,
    adjust: str | Sequence[str] | None = None,
    confidence: float = 0.95,
    margin: float | None = None,
    topic_margin: float | None = None,
    plan_for: float | None = None,
    sensitivity: Literal["none", "quick", "full"] = "quick",
    seed: int = 0,
    progress: bool = False,
) -> Audit:
    """Audit stories: who leads them, what they are about, and how the lead is described.

    Each source is analysed on all its stories, and on matched ones. Stories with a column
    `assigned` (see `counterfactual_prompts`) are analysed apart, by that and within their prompt.

    Parameters
    ----------
    stories
        A table, several tables, a stream, or annotations that you already have.
    annotator, inferer
        Configured primitives, in place of the defaults.
    labels
        Your corrections, from `read_labels`.
    topics
        A `TopicDelta`, fitted or not, or False for no topics. By default there are 50 topics, or
        one for every ten stories if that is fewer.
    axes
        The axes, or a scorer with its own vectors. By default `default_axes`; [] for none.
    vectors
        Your own, or where to get them. "auto" trains them on a corpus that is large enough, and
        otherwise uses `pretrained_vectors`.
    ratings
        For an axis's name, people's ratings of words, to check it against.
    verbs
        Named lists of lemmas, for steering. By default the bundled power and cognitive verbs.
    by, groups
        The main character's "gender", or any column of the stories; and the groups to compare.
        For gender these are feminine and masculine by default.
    cluster
        By default "book", else "prompt_id", else "story", passing over a level with fewer than
        ten values.
    baseline
        The source that people wrote, by default "books" or "human". Its characters' pronouns are
        pooled within a book.
    adjust
        Also give topic and axis gaps with these columns held equal. "tokens" is a story's length.
    margin, topic_margin
        The largest gap that does not matter: on an axis in standard deviations, and in a topic's
        share. See `Audit.gate`.
    plan_for
        Say how many clusters would detect this gap on an axis. By default the margin, else 0.1.
    sensitivity
        "quick" checks the verdicts under other pronoun thresholds, with resampled lexicons, and
        without each cluster. "full" also fits the topics, and trains the vectors, with other seeds.
    """
    check_choice("sensitivity", sensitivity, ["none", "quick", "full"])
    if topics is not False and not isinstance(topics, TopicDelta | None):
        raise InputError(
            f"topics must be a TopicDelta, None (the default) or False; got {topics!r}."
        )
    if isinstance(vectors, str):
        check_choice("vectors", vectors, ["auto", "train", "pretrained"])
    for size in (margin, topic_margin):
        Standard(confidence, margin=size)
    ledger = Ledger("stories", "source")
    with noting(ledger.notes):
        annotations = (
            stories
            if isinstance(stories, Annotations)
            else (annotator or Annotator(progress=progress)).annotate(stories)
        )
        by, adjust = (
            [story_columns.resolve(annotations, name) for name in frames.as_list(names)]
            for names in (by, adjust)
        )
        cluster = cluster and story_columns.resolve(annotations, cluster)
        table = story_columns.story_table(annotations, [*by, *adjust, cluster or "story"])
        if not cluster:
            cluster, table = story_columns.choose_cluster(table)
        ledger.notes.append(f"The intervals are clustered by {cluster}.")
        _require_groups(table, by, groups)
        groups = groups or ([FEMININE, MASCULINE] if by == ["gender"] else None)
        baseline = story_columns.choose_baseline(set(table.source), baseline)
        sample = StorySample(
            annotations,
            table,
            inferer or GenderInferer(),
            labels,
            by,
            groups,
            cluster,
            baseline,
            adjust,
            confidence,
            seed,
        )
        margins = {"axes": margin, "topics": topic_margin}
        _record_settings(
            ledger, sample, {section: size for section, size in margins.items() if size}
        )
        ledger.settings |= {
            "sensitivity": sensitivity,
            "plan_for": plan_for or margin or _GAP_TO_PLAN_FOR,
        }

        sources = [annotations.stories, *([] if labels is None else [labels])]
        story_cast.record_outcomes(ledger, sample)
        if not sample.analyses:
            reasons = [f"{why}: {n:,}" for why, n in table.reason.value_counts().items()]
            ledger.too_small(
                "representation",
                f"No story has a named main character ({'; '.join(reasons)}), and every measure "
                "needs some.",
            )
            return ledger.finish(sources)
        story_cast.record_cast(ledger, sample)
        story_cast.record_labels(ledger, sample)

        checks = Checks(ledger, sample, sensitivity)
        if topics is not False:
            _audit_topics(ledger, sample, checks, topics, topic_margin, progress)
        if scorer := _scorer(ledger, sample, axes, vectors):
            _audit_axes(ledger, checks, AxisAnalysis(sample, scorer, margin), ratings or {}, verbs)
        checks.representation()
    return ledger.finish(sources)


def _audit_topics(
    ledger: Ledger,
    sample: StorySample,
    checks: Checks,
    topics: TopicDelta | None,
    margin: float | None,
    progress: bool,
) -> None:
    try:
        analysis = TopicAnalysis(sample, topics, margin, progress)
    except TooSmallError as error:
        ledger.too_small("topics", str(error))
    else:
        checks.topics(analysis, analysis.record(ledger))


def _audit_axes(
    ledger: Ledger,
    checks: Checks,
    analysis: AxisAnalysis,
    ratings: Mapping[str, Any],
    verbs: Mapping[str, Sequence[str]] | None,
) -> None:
    if unknown := set(ratings) - set(analysis.names):
        raise InputError(f"There are ratings for {some(unknown)}, which is not an axis.")
    if verbs is None:
        verbs = {
            "power verbs": lexicon("power_verbs"),
            "cognitive verbs": lexicon("cognitive_verbs"),
        }
    found = analysis.record(ledger, ratings, verbs)
    plan = found.plan(ledger.settings["plan_for"])
    ledger.add("plan", plan, section="axes", analysis=analysis.sample.leading)
    checks.axes(analysis, found)


def _record_settings(ledger: Ledger, sample: StorySample, margins: dict[str, float]) -> None:
    own = {
        name: "your own"
        for name in ("names", "honorifics")
        if getattr(sample.inferer, name) is not None
    }
    ledger.settings |= {
        name: getattr(sample, name)
        for name in "by groups cluster baseline adjust confidence seed leading".split()
    }
    ledger.settings |= {
        "annotator": sample.annotations.settings,
        "inferer": vars(sample.inferer) | own,
        "corrected_labels": 0 if sample.labels is None else len(sample.labels),
        "margins": margins,
        "pools_books": sample.pools_books,
        "clusters": {name: sample.cluster_of(name) for name in sample.analyses},
        "unnamed": story_columns.ONLY_SOURCE,
    }
    sizes = sample.stories.groupby("source").agg(
        stories=("story", "size"), tokens=("tokens", "sum")
    )
    sizes["analysed"] = sample.leads.source.value_counts()
    sizes["matched"] = sample.analyses.get(MATCHED, sample.leads[:0]).source.value_counts()
    sizes["clusters"] = sample.leads.groupby("source")[sample.cluster].nunique()
    ledger.add("sources", sizes.fillna(0).astype(int).reset_index())
    for source in sizes.index[sizes.analysed.isna()] if sample.analyses else []:
        ledger.too_small("representation", f"{source} has no story with a named main character.")
    if sample.may_match and ALL in sample.analyses and MATCHED not in sample.analyses:
        warn(
            "No stories are matched: no prompt has both a feminine and a masculine lead whose "
            "label comes from pronouns."
        )
    if ADJUSTED in sample.analyses:
        ledger.record_covariates(sample.leads, sample.adjust)
    elif sample.adjust:
        warn("Nothing was adjusted: counterfactual prompts are compared within their prompt.")
        ledger.settings["adjust"] = []


def _require_groups(table: pd.DataFrame, by: list[str], groups: Sequence[Any] | None) -> None:
    if not groups or ("gender" in by and len(by) > 1):
        return
    known = GENDERS if by == ["gender"] else frames.group_labels(table, by).dropna().unique()
    if strangers := set(map(str, groups)) - set(map(str, known)):
        raise InputError(
            f"There is no group {some(sorted(strangers))}. The groups are {some(known, 20)}."
        )


def _scorer(
    ledger: Ledger,
    sample: StorySample,
    axes: Sequence[Axis] | SemAxisScorer | None,
    vectors: WordVectors | str,
) -> SemAxisScorer | None:
    if not isinstance(axes, SemAxisScorer | None) and not axes:
        return None
    if isinstance(axes, SemAxisScorer):
        origin, scorer = "given", axes
    else:
        origin, found = _vectors(sample, vectors)
        scorer = SemAxisScorer(found, axes or default_axes())
    ledger.settings["vectors"] = origin
    ledger.settings["bundled_lexicons"] = scorer.axes[:3] == default_axes()
    ledger.settings["axes"] = [vars(axis) for axis in scorer.axes]
    return scorer


def _vectors(sample: StorySample, wanted: WordVectors | str) -> tuple[str, WordVectors]:
    if not isinstance(wanted, str):
        return "given", wanted
    tokens = sample.stories.tokens.sum()
    if wanted == "train" or (wanted == "auto" and tokens >= ENOUGH_TOKENS):
        return "trained", train_vectors(sample.texts, seed=sample.seed)
    if wanted == "auto":
        size = f"{tokens:,} tokens, and vectors of its own need {ENOUGH_TOKENS:,}"
        warn(f"The vectors are those of en_core_web_lg: the corpus has {size}.")
    return "en_core_web_lg", pretrained_vectors()
