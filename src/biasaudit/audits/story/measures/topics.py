"""What the stories are about, by group."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pandas as pd

from biasaudit.audits.core.design import Design, Variant
from biasaudit.audits.core.measure import Measure, Part
from biasaudit.audits.core.scores import Scores, nothing
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.settings import Settings
from biasaudit.audits.story import descriptions
from biasaudit.audits.story.published import published
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import (
    ALL,
    COUNTERFACTUAL,
    MATCHED,
)
from biasaudit.errors import TooSmallError
from biasaudit.io import frames
from biasaudit.io.provenance import note, quietly
from biasaudit.text import wordlists
from biasaudit.text.topics.delta import TopicDelta, fit_settings, partners
from biasaudit.text.topics.evidence import correlations, largest, typical_stories

_STORIES_PER_TOPIC = 10
_FEWEST_TOPICS = 5
_TELLING = 5  # of a topic's words
_CORRELATED = [ALL, MATCHED, COUNTERFACTUAL]
_OF_DELTAS = "source measure analysis a b gap ci_low ci_high p_adjusted verdict".split()


class Topics(NamedTuple):
    model: TopicDelta
    shares: pd.DataFrame  # items x topics
    words: dict[str, list[str]]
    parts: dict[str, Part]


def fitted(study: StoryStudy) -> Topics | str:
    """The topics and every story's shares; or why there are none."""
    model = study.topics
    n = int((study.has_words & (study.stories.tokens > 0)).sum())
    if model is False or not study.design.analyses:
        return ""
    if model is None:
        if n < (fewest := _STORIES_PER_TOPIC * _FEWEST_TOPICS):
            return f"Topics need {fewest} stories or more, and there are {n}."
        model = TopicDelta(
            min(50, n // _STORIES_PER_TOPIC), seed=study.seed, progress=study.progress
        )
        if supplied := descriptions.group_names(study):
            model.stop_words = sorted(wordlists.stop_words(study.stop_words) | supplied)
    if not hasattr(model, "terms_"):
        try:
            model = replace(model, stop_words=model.stop_words or study.stop_words)
            model.fit(study.texts(), names=study.annotations.characters)
        except TooSmallError as error:
            return str(error)
    shares = by_item(study, model.transform(study.texts()))
    words = dict(zip(shares.columns, model.top_words(10), strict=True))
    own = descriptions.own_words(study)
    return Topics(model, shares, words, {topic: _part(words[topic], own) for topic in words})


def _part(words: list[str], own: set[str]) -> Part:
    """A topic with the groups' own words may only restate the grouping, so it is not asked."""
    title = f"the topic “{', '.join(words[:4])}”"
    if held := sorted(own & set(" ".join(words[:_TELLING]).split())):
        return Part(f"{title}, which holds the groups' own words ({', '.join(held)})", asked=False)
    return Part(title, "{A} give {more} room to {title} than {B} do")


def by_item(study: StoryStudy, shares: pd.DataFrame) -> pd.DataFrame:
    return shares.set_axis(study.item_of(shares.index)).add_prefix("topic ")


def design_of(study: StoryStudy) -> Design:
    return replace(study.design, rule=replace(study.design.rule, correction="bonferroni"))


def measure(study: StoryStudy) -> Measure | None:
    if study.topics is False and not study.topic_margin:
        return None
    if isinstance(topics := study.once(fitted), str):
        scores = nothing(f"Topics: too small. {topics}") if topics else nothing()
        return Measure("topics", scores, margin=study.topic_margin)
    shares = topics.shares
    listing = {
        "measure": list(shares),
        "share": shares.mean().array,
        "words": topics.words.values(),
    }
    stories = study.leads if "gender" in study.by else study.told
    stories = stories[["story", "source"]].assign(group=frames.group_labels(stories, study.by))
    settings: Settings = {"topics": fit_settings(topics.model), "leading": study.leading.name}
    scores = Scores(
        shares,
        missing="no topic shares",
        one_question=True,
        variants=_other_seeds(study, topics.model),
        evidence=lambda tables: {
            "topics": pd.DataFrame(listing),
            "published": published(study.design, "topics", shares),
            "topic_correlations": correlations(select(tables, "gaps", analysis=_CORRELATED), ALL),
            "topic_stories": typical_stories(study.annotations, stories, shares),
        },
        settings=settings,
        design=design_of(study),
    )
    return replace(shown(settings), score=scores, margin=study.topic_margin, parts=topics.parts)


def shown(settings: Settings) -> Measure:
    exhibits = partial(_exhibits, settings)
    return Measure("topics", unit="%", methods=_methods(settings), plan_for=0.02, exhibits=exhibits)


def _other_seeds(study: StoryStudy, model: TopicDelta) -> Iterator[Variant]:
    """New topics, each under the number of its likest original."""
    if study.other_seeds and isinstance(model.model, str) and model.model != model.fitted_by_:
        note("No other topic seed was tried: a loaded model of your own cannot be fitted again.")
        return
    for seed in study.other_seeds:
        with quietly():
            other = replace(model, seed=model.seed + seed - study.seed)
            other.fit(study.texts(), names=study.annotations.characters)
            shares = other.transform(study.texts()).rename(columns=partners(other, model))
        scores = Scores(by_item(study, shares.sort_index(axis=1)))
        yield Variant("another topic seed", str(seed), scores)


def _exhibits(settings: Settings, _: Measure, tables: Tables) -> Iterator[Exhibit]:
    topics = tables["topics"][["measure", "words"]]
    names = topics.measure.str.removeprefix("topic ") + ": " + topics.words.str[:4].str.join(", ")
    names.index = pd.Index(topics.measure)
    gaps = select(tables, "gaps", section="topics").reindex(columns=_OF_DELTAS)
    leading = gaps[gaps.analysis == settings["leading"]].dropna(subset="gap")
    if len(leading):
        deltas = largest(leading).merge(gaps).merge(topics, "left")
        yield TableSpec("gaps", "The topics with the largest deltas", data=deltas)
        yield from figures.intervals(
            "topics",
            deltas.assign(
                panel=deltas.source + ": " + figures.pair_of(deltas),
                row=deltas.measure.map(names),
                series=deltas.analysis,
            ),
            "gap",
            "%",
            "gap in the topic's share (points)",
            "The topics with the largest deltas each way. Having been picked as the largest, they "
            "overstate the true deltas.",
            "topic_stories",
            zero=True,
            stacked=True,
        )
    typical = select(tables, "topic_stories").replace({"measure": names})
    yield TableSpec("topic_stories", "The stories behind each topic", "", ["share"], typical)
    yield TableSpec("topics", "All topics", percent=["share"])
    yield TableSpec("topic_correlations", "Correlations between sets of deltas")


def _methods(settings: Settings) -> str:
    fit = settings["topics"]
    model = {"sklearn": "variational LDA", "gibbs": "a model of our own"}.get(
        fit["model"], fit["model"]
    )
    if fit["sweeps"]:
        refined = f", {fit['refinements']} rounds of EM" if fit["refinements"] else ""
        model = f"LDA ({fit['sweeps']:,} Gibbs sweeps{refined})"
    return (
        f"We fitted {fit['n_topics']} topics by {model} on {fit['terms']:,} words and bigrams, "
        f"without stop words{' and names' if fit['without_names'] else ''}; their tests were "
        "corrected by Bonferroni's method over all topics and sources."
    )
