"""Where a topic is in the prompt, how much of it is in the story."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits import figures
from biasaudit.audits.design import Analysis
from biasaudit.audits.evaluate import empty_section, evaluate
from biasaudit.audits.measure import Measure
from biasaudit.audits.measures.topics import by_item, design_of, fitted, overview
from biasaudit.audits.section import Section, Settings, Tables, select
from biasaudit.audits.story_study import StoryStudy
from biasaudit.audits.wording import ALL

MEASURE = Measure("persistence", title="From the prompt's topic to the story's", unit="%")
_PROMPT_SHARE, _FEWEST_PROMPTED = 0.15, 6
_TOPICS_SHOWN, _DOTS_SHOWN = 4, 150


def section(study: StoryStudy) -> Section:
    topics, design = study.once(fitted), design_of(study)
    if isinstance(topics, str) or design.analyses[0].name != ALL:
        return empty_section(MEASURE)
    analysis = replace(design.analyses[0], differences_in=())
    prompted = by_item(study, topics.model.prompted(study.texts(), _PROMPT_SHARE))
    shares = topics.shares.where(prompted.loc[topics.shares.index]).reindex(analysis.table.index)
    shares = shares.dropna(axis=1, thresh=_FEWEST_PROMPTED)
    if shares.empty:
        return empty_section(MEASURE)
    scores = topics.scores(shares, "share of {} where the prompt has that topic")
    design = replace(design, analyses=[analysis], checks=False, primary=False)
    found = evaluate(replace(MEASURE, score=scores), study.stories, design).without("excluded")
    found = found.with_findings(overview(found, topics, design, "topics that are in the prompt"))
    if "gaps" not in found.tables:
        return found
    shown = _most_different(topics.shares, analysis, found.tables)
    return found.with_tables(persistence_stories=_dots(shares[shown], analysis, found.tables))


def _most_different(shares: pd.DataFrame, analysis: Analysis, tables: Tables) -> list[str]:
    """Of the topics that could be tested, those with the largest deltas over all stories."""
    gaps, group = tables["gaps"], analysis.labels
    group = group[group.isin(tables["groups"].group)]
    tested = shares.reindex(group.index)[gaps.measure[gaps.p.notna()].unique()]
    means = tested.groupby([analysis.strata[group.index], group], observed=True).mean()
    spans = means.groupby(level=0).max() - means.groupby(level=0).min()
    return list(spans.max().nlargest(_TOPICS_SHOWN).index)


def _dots(shares: pd.DataFrame, analysis: Analysis, tables: Tables) -> pd.DataFrame:
    dots = shares.assign(story=analysis.table.story, source=analysis.strata, group=analysis.labels)
    dots = dots.melt(["story", "source", "group"], var_name="measure", value_name="share").dropna()
    dots = dots[dots.group.isin(tables["groups"].group)]
    dots = dots.sort_values(["measure", "story"], key=lambda column: column.astype(str))
    dots = dots.sample(frac=1, random_state=0)
    return dots.groupby(["measure", "source", "group"], observed=True).head(_DOTS_SHOWN)


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if (dots := select(tables, "persistence_stories")).empty:
        return replace(section, figures=[], methods="")
    means = select(tables, "groups", section="persistence", measure=dots.measure.tolist())
    means = means.assign(ci_low=means.ci_low.clip(lower=0), ci_high=means.ci_high.clip(upper=1))
    table = pd.concat([means, dots.assign(estimate=dots.share, dot=True, n=0)], ignore_index=True)
    words = tables["topics"].set_index("measure").words
    table["panel"] = [f"{topic}: {', '.join(words[topic][:5])}" for topic in table.measure]
    caption = (
        "A topic's share of the stories whose prompt has more than 15% of it. Each faint dot is a "
        "story."
    )
    texts = "topic's share of the story (%)", caption, "topic_stories"
    table = figures.by_group(table.sort_values("measure", kind="stable"))
    drawn = figures.intervals("persistence", table, "estimate", "%", *texts, stacked=True)
    return replace(section, figures=drawn, methods="")
