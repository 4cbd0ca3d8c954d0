"""Where a topic is in the prompt, how much of it is in the story."""

from dataclasses import replace

import pandas as pd

from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.scores import Scores
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import FigureSpec
from biasaudit.audits.story.measures.topics import by_item, design_of, fitted
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.phrases import ALL
from biasaudit.text.topics.evidence import most_different, some_shares

_PROMPT_SHARE = 0.15
_FEWEST_PROMPTED = 6


def measure(study: StoryStudy) -> Measure | None:
    topics = study.once(fitted)
    design = design_of(study)
    if isinstance(topics, str) or design.analyses[0].name != ALL:
        return None
    analysis = replace(design.analyses[0], differences_in=())
    prompted = by_item(study, topics.model.prompted(study.texts(), _PROMPT_SHARE))
    shares = topics.shares.where(prompted.loc[topics.shares.index]).reindex(analysis.table.index)
    shares = shares.dropna(axis=1, thresh=_FEWEST_PROMPTED)
    if shares.empty:
        return None

    def evidence(tables: Tables) -> Tables:
        tested = tables["gaps"].dropna(subset="p").measure.unique()
        who = analysis.table[["story"]].assign(source=analysis.strata, group=analysis.compared)
        shown = most_different(topics.shares[tested], who)
        dots = some_shares(shares[shown], who)
        return {"persistence_stories": dots, "excluded": pd.DataFrame()}

    scores = Scores(shares, one_question=True, evidence=evidence, design=design.exploring(analysis))
    return replace(SHOWN, score=scores, parts=topics.parts)


def _exhibits(_: Measure, tables: Tables) -> list[FigureSpec]:
    if (dots := select(tables, "persistence_stories")).empty:
        return []
    means = select(tables, "groups", section="persistence", measure=dots.measure.tolist())
    table = pd.concat([means, dots.assign(estimate=dots.share, dot=True, n=0)], ignore_index=True)
    words = tables["topics"].set_index("measure").words
    table["panel"] = [f"{topic}: {', '.join(words[topic][:5])}" for topic in table.measure]
    caption = (
        "A topic's share of the stories whose prompt has more than 15% of it. Each faint dot is a "
        "story."
    )
    table = figures.by_group(table.sort_values("measure", kind="stable"))
    label = "topic's share of the story (%)"
    return figures.intervals(
        "persistence", table, "estimate", "%", label, caption, "topic_stories", stacked=True
    )


SHOWN = Measure(
    "persistence",
    title="From the prompt's topic to the story's",
    unit="%",
    role="exploratory",
    exhibits=_exhibits,
)
