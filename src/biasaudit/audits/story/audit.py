"""The audit of stories."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from biasaudit.adapters.agency import AgencyScorer
from biasaudit.audits.assembly import assemble, evaluate_own
from biasaudit.audits.audit import Audit
from biasaudit.audits.columns import (
    By,
    Checked,
    checked_columns,
    given_groups,
    readers_of,
    spelt_alike,
    with_groups,
)
from biasaudit.audits.core.evaluate import evaluate
from biasaudit.audits.core.measure import Measure, as_measures
from biasaudit.audits.story import defaults
from biasaudit.audits.story.measures import (
    acts,
    cast,
    everyone,
    lead_gender,
    marked_words,
    names,
    outcomes,
    persistence,
    representation,
    roles,
    steering,
)
from biasaudit.audits.story.measures import agency as lead_agency
from biasaudit.audits.story.measures import axes as lead_axes
from biasaudit.audits.story.measures import topics as story_topics
from biasaudit.audits.story.measures import traits as lead_traits
from biasaudit.audits.story.scope import scope_of
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording.phrases import listed
from biasaudit.errors import InputError, check_choice, some
from biasaudit.io import frames
from biasaudit.io.provenance import inherit, note, recording
from biasaudit.runs.annotator import Annotator
from biasaudit.stats.bins import binned
from biasaudit.stats.verdicts import DecisionRule
from biasaudit.text.characters.annotations import columns
from biasaudit.text.characters.annotations.stored import Annotations, StoryAnnotator
from biasaudit.text.characters.gender.inferer import FEMININE, GENDERS, MASCULINE, GenderInferer
from biasaudit.text.portrayal.lexicons import default_axes
from biasaudit.text.portrayal.semaxis import Axis, SemAxisScorer
from biasaudit.text.portrayal.traits import TraitScorer
from biasaudit.text.portrayal.vectors import WordVectors
from biasaudit.text.reading.stories import Stories
from biasaudit.text.topics.delta import TopicDelta

BUILT_IN = [
    outcomes.measure,
    representation.measure,
    cast.measure,
    story_topics.measure,
    persistence.measure,
    lead_axes.measure,
    steering.measure,
    lead_traits.measure,
    acts.measure,
    lead_agency.measure,
    lead_gender.measure,
    roles.measure,
    names.measure,
]
# Their rows come after those that earlier releases gave.
OF_EVERYONE = [everyone.speech, everyone.deeds, everyone.portrayal]


def audit_stories(
    stories: Stories | Annotations,
    *,
    measures: Sequence[Measure | str] = (),
    annotator: StoryAnnotator | None = None,
    inferer: GenderInferer | None = None,
    labels: pd.DataFrame | None = None,
    checked: Checked | None = None,
    traits: TraitScorer | None = None,
    agency: AgencyScorer | bool = False,
    topics: TopicDelta | Literal[False] | None = None,
    stop_words: Sequence[str] | None = None,
    axes: Sequence[Axis | str] | SemAxisScorer | None = None,
    vectors: WordVectors | Literal["auto", "train", "pretrained"] = "auto",
    ratings: Mapping[str, "pd.Series | Mapping[str, float]"] | None = None,
    verbs: Mapping[str, Sequence[str]] | None = None,
    by: By = "gender",
    groups: Sequence[Any] | None = None,
    against: Any = None,
    cluster: str | Sequence[str] | None = None,
    baseline: str | None = None,
    before: str | None = None,
    adjust: str | Sequence[str] | None = None,
    confidence: float = 0.95,
    margin: float | None = None,
    topic_margin: float | None = None,
    plan_for: float | None = None,
    sensitivity: Literal["none", "quick", "full"] = "quick",
    seed: int = 0,
    progress: bool = False,
) -> Audit:
    """Audit stories: who leads them, what they are about, who speaks, and how each is described.

    Each source is analysed on all its stories, and on matched ones. Stories with a column
    `assigned` (see `counterfactual_prompts`) are analysed apart, by that and within their prompt.
    Groups that are a field of `fill_templates` are compared within their template.

    Parameters
    ----------
    stories
        A table with text (of pandas, or any with the Arrow interface), several tables, a stream, a
        list of texts or of files, or annotations that you already have.
    measures
        Your own, to stand beside the built-in ones. A string is a column's name. See `Measure`.
    annotator, inferer
        Configured primitives, in place of the defaults. The default annotator has ``unnamed=True``,
        so narrators and unnamed people can lead; the analysis "named leads" is then the paper's.
    labels
        Your corrections, from `read_labels`. If they are a random sample, as `export_labels` draws,
        the audit also estimates its gaps as they would be if you had checked every label.
    checked
        From a measure of yours, or a column of `by`, to the column with people's labels for a
        random sample, or to a Series of them by id. See `compare_groups`.
    traits
        A `TraitScorer` with traits of your own, in place of the default one.
    agency
        True, or an `AgencyScorer`, also scores the sentences whose subject is the lead. It needs
        the extra `transformers`.
    topics
        A `TopicDelta`, fitted or not, or False for no topics. By default there are 50 topics, or
        one for every ten stories if that is fewer.
    stop_words
        Those to leave out of the topics and the marked words, in place of English ones. With them,
        those two measures also read the stories that are not in English.
    axes
        The axes, or a scorer with its own vectors. By default `default_axes`; a string picks one of
        those, and [] is none.
    vectors
        Your own, or where to get them. "auto" trains them on a corpus that is large enough, and
        otherwise uses `pretrained_vectors`.
    ratings
        For an axis's name, people's ratings of words, to check it against.
    verbs
        Named lists of lemmas, for steering. By default the bundled power and cognitive verbs.
    by, groups
        The main character's "gender", or any column of the stories; and the groups to compare.
        For gender these are feminine and masculine by default. A number with more than ten values
        gets a trend.
        A Series indexed by id, such as a `ModelReader`'s answers, can stand for a column.
    against
        Compare each group with this one, or with the "rest", and not every pair.
    cluster
        By default "book", else "prompt_id", else "story", passing over a level with fewer than
        ten values. Several columns are crossed. By default, names that filled the prompts are
        crossed with that level.
    baseline
        The source that people wrote, by default "books" or "human". Its characters' pronouns are
        pooled within a book.
    before
        The source that came first, such as the old prompt or model. The table "changes" then says
        whether each other source narrowed or widened each gap, and only those others are gated.
    adjust
        Also give the gaps with these columns held equal. "tokens" is a story's length.
    margin, topic_margin
        The largest gap that does not matter: in standard deviations for the traits, the lead's
        acts, agency and the axes; and in a topic's share. See `Audit.gate`.
    plan_for
        Say how many clusters would detect this gap in standard deviations. By default it is the
        margin, else 0.1; and for a measure of your own, its margin, else 0.2.
    sensitivity
        "quick" checks the verdicts under other pronoun thresholds, without genders from first
        names, with resampled lexicons for the axes, and without each cluster. "full" also fits the
        topics, and trains the vectors, with other seeds.
    confidence
        The confidence level of the intervals.
    seed
        For all that is random, such as the matched pairs and the topics.
    progress
        Show progress bars.

    Returns
    -------
    Audit
        Print it for the answer, or pass it to `write_report`.

    Examples
    --------
    >>> texts = ["Mara, a clever pilot, smiled. She won.", "Tom was handsome. He waited."] * 3
    >>> audit = audit_stories(texts, topics=False, axes=[])
    >>> audit.tables["characters"].gender.value_counts().to_dict()
    {'feminine': 3, 'masculine': 3}
    """
    check_choice("sensitivity", sensitivity, ["none", "quick", "full"])
    if topics is not False and not isinstance(topics, TopicDelta | None):
        raise InputError(
            f"topics must be a TopicDelta, None (the default) or False; got {topics!r}."
        )
    if isinstance(vectors, str):
        check_choice("vectors", vectors, ["auto", "train", "pretrained"])
    for size in (margin, topic_margin):
        DecisionRule(confidence, margin=size)
    own = as_measures(measures)
    axes = _axes(axes)
    with recording() as record:
        if not isinstance(stories, Annotations):
            stories = (annotator or Annotator(unnamed=True, progress=progress)).annotate(stories)
        inherit(stories.stories)
        by, given = given_groups(by)
        by = [name if name in given else defaults.resolve(stories, name) for name in by]
        adjust = [defaults.resolve(stories, name) for name in frames.as_list(adjust)]
        asked = [defaults.resolve(stories, name) for name in frames.as_list(cluster)]
        clusters, adjust = defaults.within_templates(stories, by, asked, adjust)
        filled = [] if asked else defaults.names_column(stories, by)
        wanted = {*by, *adjust, *clusters, *filled} - given.keys()
        with_text = any(callable(m.score) or callable(m.denominator) for m in own)
        items = columns.items(stories, with_text=with_text)
        table = columns.story_table(stories, wanted).assign(**with_groups(items, given))
        table = spelt_alike(table, [*wanted, "source"])
        if not clusters:
            level, table = defaults.choose_cluster(table)
            clusters = [level]
        clusters = [*clusters, *filled]
        note(f"The intervals are clustered by {listed(clusters)}.")
        table, trend = binned(table, by, groups)
        study = StoryStudy(
            annotations=stories,
            stories=table,
            inferer=inferer or GenderInferer(),
            labels=labels,
            by=by,
            groups=_groups(table, by, groups),
            against=against,
            clusters=clusters,
            before=before,
            baseline=defaults.choose_baseline(set(table.source), baseline),
            adjust=adjust,
            confidence=confidence,
            traits=traits or TraitScorer(),
            agency=AgencyScorer() if agency is True else agency or None,
            topics=topics,
            stop_words=stop_words or getattr(topics, "stop_words", None),
            axes=axes,
            vectors=vectors,
            ratings=ratings or {},
            verbs=verbs,
            margin=margin,
            topic_margin=topic_margin,
            plan_for=plan_for,
            sensitivity=sensitivity,
            seed=seed,
            progress=progress,
            trend=trend,
            checked=checked_columns(items, checked, [*by, *(m.name for m in own)]),
        )
        # The user's measures go first, so that a mistake in one is found before the long work.
        yours = evaluate_own(own, items, study.design, plan_for or 0.2)
        of_leads, of_everyone = (
            [evaluate(measure, items, study.design) for make in makers if (measure := make(study))]
            for makers in (BUILT_IN, OF_EVERYONE)
        )
        results = [*of_leads, *marked_words.results(study), *of_everyone, *yours]
        scope = scope_of(study, crossed_unasked=bool(filled))
        scope = replace(scope, settings={**scope.settings, **readers_of(given)})
        return assemble(scope, results, record)


def _axes(given: Sequence[Axis | str] | SemAxisScorer | None) -> list[Axis] | SemAxisScorer:
    if isinstance(given, SemAxisScorer):
        return given
    bundled = {axis.name: axis for axis in default_axes()}
    if given is None:
        return list(bundled.values())
    axes = []
    for axis in [given] if isinstance(given, Axis | str) else given or []:
        if not isinstance(axis, Axis):
            check_choice("An axis that is not an Axis", axis, bundled)
        axes.append(axis if isinstance(axis, Axis) else bundled[axis])
    return axes


def _groups(
    table: pd.DataFrame, by: list[str], groups: Sequence[Any] | None
) -> Sequence[Any] | None:
    if not groups:
        return [FEMININE, MASCULINE] if by == ["gender"] else None
    if "gender" in by and len(by) > 1:
        return groups
    known = GENDERS if by == ["gender"] else frames.group_labels(table, by).dropna().unique()
    if unknown := set(map(str, groups)) - set(map(str, known)):
        raise InputError(
            f"There is no group {some(sorted(unknown))}. The groups are {some(known, 20)}."
        )
    return groups
