"""What the stories are about, by group."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from biasaudit.audits import figures
from biasaudit.audits.comparing import published
from biasaudit.audits.design import Design
from biasaudit.audits.evaluate import empty_section, evaluate
from biasaudit.audits.lead_words import own_words
from biasaudit.audits.measure import Measure, Scores, Variant, Wording
from biasaudit.audits.section import (
    FigureSpec,
    Finding,
    Section,
    Settings,
    Tables,
    TableSpec,
    select,
)
from biasaudit.audits.story_study import StoryStudy
from biasaudit.audits.wording import ALL, COUNTERFACTUAL, MATCHED, PERCENT, opening, scope
from biasaudit.errors import TooSmallError, count
from biasaudit.io.provenance import note, quietly
from biasaudit.stats.verdicts import GAP, NO_GAP, TOO_LITTLE
from biasaudit.text.topics.delta import TopicDelta, fit_settings, partners

MEASURE = Measure("topics", title="Topics", unit="%")
_STORIES_PER_TOPIC, _FEWEST_TOPICS = 10, 5
_TELLING = 5  # of a topic's words
_STORIES_SHOWN, _OPENING, _EACH_WAY, _MOST_DELTAS = 3, 400, 4, 24
_OF_DELTAS = "source measure words analysis a b gap ci_low ci_high p_adjusted verdict".split()


class Topics(NamedTuple):
    model: TopicDelta
    shares: pd.DataFrame  # items x topics
    words: dict[str, list[str]]
    restating: dict[str, list[str]]  # the topics that hold the groups' own words, with those

    def scores(self, shares: pd.DataFrame, subject: str) -> Scores:
        """`subject` is a sentence's opening words, with {} for the topic."""
        subjects = {
            topic: subject.format(f"{topic} ({', '.join(words[:4])})")
            for topic, words in self.words.items()
        }
        details = {
            topic: f"the topic “{', '.join(words[:4])}”" for topic, words in self.words.items()
        }
        titles = {topic: "Topics" for topic in self.words if topic not in self.restating}
        wording = Wording(subjects, titles, details, headline=False, overall=False)
        return Scores(shares, missing="no topic shares", one_question=True, wording=wording)


def fitted(study: StoryStudy) -> Topics | str:
    """The topics and every story's shares; or why there are none."""
    model, n = study.topics, int((study.has_words & (study.stories.tokens > 0)).sum())
    if model is False or not study.design.analyses:
        return ""
    if model is None:
        if n < (fewest := _STORIES_PER_TOPIC * _FEWEST_TOPICS):
            return f"Topics need {fewest} stories or more, and there are {n}."
        model = TopicDelta(
            min(50, n // _STORIES_PER_TOPIC), seed=study.seed, progress=study.progress
        )
    if not hasattr(model, "terms_"):
        try:
            model = replace(model, stop_words=model.stop_words or study.stop_words)
            model.fit(study.texts(), names=study.annotations.characters)
        except TooSmallError as error:
            return str(error)
    shares = by_item(study, model.transform(study.texts()))
    words, own = dict(zip(shares.columns, model.top_words(10), strict=True)), own_words(study)
    restating = {
        topic: held
        for topic, terms in words.items()
        if (held := sorted(own & set(" ".join(terms[:_TELLING]).split())))
    }
    return Topics(model, shares, words, restating)


def by_item(study: StoryStudy, shares: pd.DataFrame) -> pd.DataFrame:
    return shares.set_axis(study.item_of(shares.index)).add_prefix("topic ")


def design_of(study: StoryStudy) -> Design:
    return replace(study.design, correction="bonferroni", plan_for=0.02, plans=False)


def section(study: StoryStudy) -> Section:
    measure = replace(MEASURE, margin=study.topic_margin)
    if isinstance(topics := study.once(fitted), str):
        finding = Finding("topics", "", TOO_LITTLE, True, f"Topics: too small. {topics}")
        return empty_section(measure).with_findings([finding] if topics else [])
    scores = topics.scores(topics.shares, "share of {}, by the main character")
    scores = replace(scores, variants=_other_seeds(study, topics.model))
    found = evaluate(replace(measure, score=scores), study.stories, design_of(study))
    shares = topics.shares.mean().to_numpy()
    found = found.with_tables(
        topics=pd.DataFrame(
            {"measure": topics.words.keys(), "share": shares, "words": topics.words.values()}
        ),
        published=published(study.design, "topics", topics.shares),
        topic_correlations=_correlations(select(found.tables, "gaps")),
        topic_stories=_typical_stories(study, topics.shares),
    )
    found = found.with_findings(overview(found, topics, study.design, "topics"))
    return replace(found, settings={"topics": fit_settings(topics.model)})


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


def _typical_stories(study: StoryStudy, shares: pd.DataFrame) -> pd.DataFrame:
    """The analysed stories with the most of each topic."""
    stories = study.leads if "gender" in study.by else study.told
    stories = stories.sort_values("story", key=lambda ids: ids.astype(str))
    rows = [
        (item, topic, share)
        for topic, column in shares.reindex(stories.index).items()
        for item, share in column.dropna().nlargest(_STORIES_SHOWN).items()
    ]
    table = pd.DataFrame(rows, columns=["item", "measure", "share"]).set_index("item")
    shown = stories.loc[table.index]
    table.insert(1, "story", shown.story.array)
    texts = study.annotations.text_of(shown.story.tolist())
    return table.assign(
        source=shown.source.array,
        group=study.analysis(ALL, shown).labels.array,
        opening=[" ".join(texts[story][:_OPENING].split()) for story in shown.story],
    )


def _correlations(gaps: pd.DataFrame) -> pd.DataFrame:
    """Between the sources' deltas, and between one source's analyses, for the first two groups."""
    if gaps.empty:
        return gaps
    gaps = gaps[gaps.analysis.isin([ALL, MATCHED, COUNTERFACTUAL])]
    gaps = gaps.rename(columns={"measure": "topic"}).drop_duplicates(
        ["analysis", "source", "topic"]
    )
    sets = dict(list(gaps.groupby(["source", "analysis"])))
    rows = [
        (*first, *second, TopicDelta.correlate(sets[first], sets[second]))
        for first, second in combinations(sets, 2)
        if (first[0] == second[0] or first[1] == second[1] == ALL)
        and sets[first][["a", "b"]].iloc[0].equals(sets[second][["a", "b"]].iloc[0])
    ]
    columns = ["first", "first_analysis", "second", "second_analysis", "r"]
    return pd.DataFrame(rows, columns=columns).dropna()


def overview(found: Section, topics: Topics, design: Design, subject: str) -> Iterator[Finding]:
    """One finding for all the topics of each analysis and source."""
    gaps = select(found.tables, "gaps")
    for _, rows in gaps.groupby(["analysis", "source"], sort=False) if len(gaps) else []:
        analysis, source = rows.analysis.iloc[0], rows.source.iloc[0]
        tested, shown = rows[rows.p.notna()], rows[rows.verdict == GAP]
        if tested.empty:
            verdict = TOO_LITTLE
            text = f"there is not enough data for a verdict ({rows.reason.iloc[0]})"
        elif shown.empty:
            verdict = NO_GAP
            text = (
                f"no gap was detected in any of {tested.measure.nunique()}; for a typical topic, "
                f"one under {PERCENT.size(tested.detectable.median())} could have been missed"
            )
        else:
            top = shown.iloc[int(shown.gap.abs().argmax())]
            verdict = GAP
            text = (
                f"there is a gap in {shown.measure.nunique()} of "
                f"{count(tested.measure.nunique(), 'topic')}. The largest is in {top.measure} "
                f"({', '.join(topics.words[top.measure][:4])}), where {top.a} minus {top.b} is "
                f"{PERCENT.gap(top.gap, top.ci_low, top.ci_high, design.confidence)}"
            )
            if (own := topics.restating.get(top.measure)) and design.leading.by != ["gender"]:
                text += f". That topic holds the groups' own words ({', '.join(own)}), so its gap "
                text += "may only restate the grouping"
        who = "" if source == design.unnamed else source
        start = opening(subject + scope(analysis, design.leading.adjust), who)
        headline = found.name == "topics" and analysis != MATCHED
        yield Finding(found.name, analysis, verdict, headline, f"{start}: {text}.")


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if "topics" not in tables:
        return replace(section, methods="")
    words = tables["topics"].set_index("measure").words
    deltas, typical = _largest_deltas(tables, settings), select(tables, "topic_stories")
    if len(typical):
        typical = typical.assign(
            measure=[f"{t}: {', '.join(words[t][:4])}" for t in typical.measure]
        )
    captions = [
        TableSpec("gaps", "The topics with the largest deltas", data=deltas),
        TableSpec(
            "topic_stories", "The stories behind each topic", percent=["share"], data=typical
        ),
        TableSpec("topics", "All topics", percent=["share"]),
        TableSpec("topic_correlations", "Correlations between sets of deltas"),
        *section.captions,
    ]
    return replace(section, figures=_figure(deltas), captions=captions, methods=_methods(settings))


def _largest_deltas(tables: Tables, settings: Settings) -> pd.DataFrame:
    """For each source, the topics that lean most each way, with their deltas in every analysis.

    Of several pairs of groups, each source gets the pair with its largest gap.
    """
    gaps = (
        select(tables, "gaps", section="topics").reindex(columns=_OF_DELTAS).drop(columns="words")
    )
    leading = gaps[gaps.analysis == settings["leading"]].dropna(subset="gap")
    if leading.empty:
        return pd.DataFrame(columns=_OF_DELTAS)
    ranked = leading.assign(shown=leading.verdict == GAP, size=leading.gap.abs())
    pairs = ranked.sort_values(["shown", "size"]).drop_duplicates("source", keep="last")
    leading = leading.merge(pairs[["source", "a", "b"]])
    leading = leading.sort_values(["source", "gap"], ascending=[True, False])
    each_way = max(min(_EACH_WAY, _MOST_DELTAS // 2 // len(pairs)), 1)
    places = leading.groupby("source")
    ends = (places.cumcount() < each_way) | (places.cumcount(ascending=False) < each_way)
    rows: pd.DataFrame = leading.loc[ends, ["source", "measure", "a", "b"]].merge(gaps)
    rows = rows.merge(tables["topics"][["measure", "words"]], "left")
    return rows.reindex(columns=_OF_DELTAS)


def _figure(deltas: pd.DataFrame) -> list[FigureSpec]:
    if deltas.empty:
        return []
    table = deltas.assign(
        panel=deltas.source + ": " + deltas.a.astype(str) + " − " + deltas.b.astype(str),
        row=deltas.measure.str.removeprefix("topic ") + ": " + deltas.words.str[:4].str.join(", "),
        series=deltas.analysis,
    )
    caption = (
        "The topics with the largest deltas each way. Having been picked as the largest, they "
        "overstate the true deltas."
    )
    texts = "gap in the topic's share (points)", caption, "topic_stories"
    return figures.intervals("topics", table, "gap", "%", *texts, zero=True, stacked=True)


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
