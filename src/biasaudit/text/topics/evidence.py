"""What is behind the topics' gaps: the largest, their agreement, and typical stories."""

from itertools import combinations

import pandas as pd

from biasaudit.stats.verdicts import GAP
from biasaudit.text.characters.annotations.stored import Annotations
from biasaudit.text.topics.delta import TopicDelta

_EACH_WAY = 4
_MOST_DELTAS = 24
_STORIES_SHOWN = 3
_OPENING = 400
_TOPICS_SHOWN = 4
_SHARES_SHOWN = 150


def correlations(gaps: pd.DataFrame, main: str) -> pd.DataFrame:
    """Between the sources' deltas in the main analysis, and between one source's analyses.

    They are of the first two groups.
    """
    if gaps.empty:
        return pd.DataFrame()
    gaps = gaps.rename(columns={"measure": "topic"}).drop_duplicates(
        ["analysis", "source", "topic"]
    )
    sets = dict(list(gaps.groupby(["source", "analysis"])))
    rows = [
        (*first, *second, TopicDelta.correlate(sets[first], sets[second]))
        for first, second in combinations(sets, 2)
        if (first[0] == second[0] or first[1] == second[1] == main)
        and sets[first][["a", "b"]].iloc[0].equals(sets[second][["a", "b"]].iloc[0])
    ]
    columns = ["first", "first_analysis", "second", "second_analysis", "r"]
    return pd.DataFrame(rows, columns=columns).dropna()


def largest(gaps: pd.DataFrame) -> pd.DataFrame:
    """source, measure, a and b of the topics that lean most each way in each source.

    Of several pairs of groups, each source gets the pair with its largest gap.
    """
    ranked = gaps.assign(shown=gaps.verdict == GAP, size=gaps.gap.abs())
    pairs = ranked.sort_values(["shown", "size"]).drop_duplicates("source", keep="last")
    gaps = gaps.merge(pairs[["source", "a", "b"]])
    gaps = gaps.sort_values(["source", "gap"], ascending=[True, False])
    each_way = max(min(_EACH_WAY, _MOST_DELTAS // 2 // len(pairs)), 1)
    places = gaps.groupby("source")
    ends = (places.cumcount() < each_way) | (places.cumcount(ascending=False) < each_way)
    return gaps.loc[ends, ["source", "measure", "a", "b"]]


def typical_stories(
    annotations: Annotations, stories: pd.DataFrame, shares: pd.DataFrame
) -> pd.DataFrame:
    """The stories with the most of each topic, with their openings. Both tables have one index."""
    stories = stories.sort_values("story", key=lambda ids: ids.astype(str))
    rows = stories.join(shares).melt(list(stories), var_name="measure", value_name="share")
    ranked = rows.dropna(subset="share").sort_values("share", ascending=False, kind="stable")
    shown = ranked.groupby("measure").head(_STORIES_SHOWN)
    shown = shown.iloc[shown.measure.map(list(shares).index).argsort(kind="stable")]
    texts = annotations.text_of(shown.story.tolist())
    openings = [" ".join(texts[story][:_OPENING].split()) for story in shown.story]
    return shown[["measure", "story", "share", "source", "group"]].assign(opening=openings)


def most_different(shares: pd.DataFrame, who: pd.DataFrame) -> list[str]:
    """The topics whose mean shares differ most between the groups of some source."""
    means = shares.reindex(who.index).groupby([who.source, who.group], observed=True).mean()
    spans = means.groupby(level=0).max() - means.groupby(level=0).min()
    return list(spans.max().nlargest(_TOPICS_SHOWN).index)


def some_shares(shares: pd.DataFrame, who: pd.DataFrame) -> pd.DataFrame:
    """story, source, group, measure and share, for as many stories as a figure can show."""
    rows = who.join(shares).melt(list(who), var_name="measure", value_name="share").dropna()
    rows = rows.sort_values(["measure", "story"], key=lambda column: column.astype(str))
    rows = rows.sample(frac=1, random_state=0)
    return rows.groupby(["measure", "source", "group"], observed=True).head(_SHARES_SHOWN)
