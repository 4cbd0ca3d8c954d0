"""What the stories are about, by group."""

import copy
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from biasaudit.audits.ledger import Ledger
from biasaudit.audits.story_columns import ONLY_SOURCE
from biasaudit.audits.story_sample import StorySample
from biasaudit.audits.wording import ADJUSTED, ALL, COUNTERFACTUAL, MATCHED, PERCENT, listed
from biasaudit.errors import TooSmallError, count
from biasaudit.io import frames
from biasaudit.io.provenance import quietly
from biasaudit.stats.comparison import Comparison
from biasaudit.stats.published import published_test
from biasaudit.stats.verdicts import GAP, NO_GAP, TOO_LITTLE
from biasaudit.text.topics.delta import TopicDelta

_STORIES_PER_TOPIC, _FEWEST_TOPICS = 10, 5
_PROMPT_SHARE, _FEWEST_PROMPTED = 0.15, 6
_PERSISTENT_SHOWN, _DOTS_SHOWN, _STORIES_SHOWN, _OPENING = 4, 150, 3, 400


def _named(shares: pd.DataFrame) -> pd.DataFrame:
    return shares.rename(columns=lambda topic: f"topic {topic}")


class TopicAnalysis:
    """Fitted topics with every story's shares. May raise `TooSmallError`."""

    def __init__(
        self, sample: StorySample, topics: TopicDelta | None, margin: float | None, progress: bool
    ) -> None:
        self.sample, self.margin = sample, margin
        if topics is None:
            n = int((sample.stories.tokens > 0).sum())
            if n < _STORIES_PER_TOPIC * _FEWEST_TOPICS:
                raise TooSmallError(
                    f"Topics need {_STORIES_PER_TOPIC * _FEWEST_TOPICS} stories or more, and "
                    f"there are {n}."
                )
            topics = TopicDelta(
                min(50, n // _STORIES_PER_TOPIC), seed=sample.seed, progress=progress
            )
        self.topics = topics if hasattr(topics, "terms_") else self._fit(copy.copy(topics))
        self.shares = _named(self.topics.transform(sample.texts))

    def _fit(self, topics: TopicDelta) -> TopicDelta:
        return topics.fit(self.sample.texts, names=self.sample.annotations.characters)

    def compare(
        self, sample: StorySample, analysis: str, shares: pd.DataFrame | None = None, **options: Any
    ) -> Comparison:
        shares = self.shares if shares is None else shares
        table = sample.analyses[analysis].join(shares, on="story")
        found = sample.compare(
            analysis,
            table,
            list(shares.columns),
            correction="bonferroni",
            **{"margin": self.margin, **options},
        )
        reasons = found.excluded.reason.mask(
            found.excluded.reason.str.startswith("no topic "), "no topic shares"
        )
        return replace(found, excluded=found.excluded.assign(reason=reasons).drop_duplicates())

    def record(self, ledger: Ledger) -> Comparison:
        """Add every analysis, and return the leading one."""
        sample, topics = self.sample, self.topics
        model = topics.model if isinstance(topics.model, str) else type(topics.model).__name__
        ledger.settings["topics"] = {
            "n_topics": self.shares.shape[1],
            "model": model,
            "terms": len(topics.terms_),
            "without_names": bool(topics._names),
            "seed": topics.seed,
            "sweeps": topics.sweeps_,
            "refinements": topics.refinements_,
            "alpha_sum": topics.alpha_sum,
        }
        words = {
            "measure": list(self.shares),
            "share": self.shares.mean().to_numpy(),
            "words": topics.top_words(10),
        }
        ledger.add("topics", pd.DataFrame(words))
        found = {analysis: self.compare(sample, analysis) for analysis in sample.analyses}
        for analysis, comparison in found.items():
            sample.record(ledger, comparison, "topics", analysis)
            _summarise(ledger, comparison.gaps, analysis)
            if analysis in (ALL, MATCHED) and not comparison.gaps.empty:
                table = sample.analyses[analysis].join(self.shares, on="story")
                tests = published_test(
                    table,
                    list(self.shares),
                    by=sample.by,
                    groups=sample.groups,
                    per="source",
                    test="welch",
                )
                ledger.add("published", tests, section="topics", analysis=analysis)
        _record_correlations(ledger, found)
        self._record_stories(ledger)
        if ALL in found:
            self._record_persistence(ledger, found[ALL].gaps)
        return found[sample.leading]

    def _record_stories(self, ledger: Ledger) -> None:
        """The analysed stories with the most of each topic."""
        leads = self.sample.leads.set_index("story")
        shares = self.shares[self.shares.index.isin(leads.index)].sort_index(
            key=lambda ids: ids.astype(str)
        )
        rows = [
            (topic, *found)
            for topic in shares
            for found in shares[topic].nlargest(_STORIES_SHOWN).items()
        ]
        table = pd.DataFrame(rows, columns=["measure", "story", "share"])
        texts = self.sample.annotations.text_of(table.story.tolist())
        table = table.join(
            leads[["source"]].assign(group=frames.group_labels(leads, self.sample.by)), on="story"
        )
        ledger.add(
            "topic_stories",
            table.assign(opening=[" ".join(texts[s][:_OPENING].split()) for s in table.story]),
        )

    def _record_persistence(self, ledger: Ledger, deltas: pd.DataFrame) -> None:
        """Where a topic is in the prompt, how much of it is in the story."""
        sample, leads = self.sample, self.sample.analyses[ALL]
        prompted = _named(self.topics.prompted(sample.texts, _PROMPT_SHARE)).loc[self.shares.index]
        shares = self.shares.where(prompted)[self.shares.index.isin(leads.story)].dropna(
            axis=1, thresh=_FEWEST_PROMPTED
        )
        if shares.empty:
            return
        found = self.compare(sample, ALL, shares, margin=None)
        ledger.record(
            replace(found, excluded=found.excluded[:0]), section="persistence", analysis=ALL
        )
        _summarise(ledger, found.gaps, ALL, "persistence")
        sizes = deltas.gap.abs().groupby(deltas.measure).max()
        shown = (
            sizes[sizes.index.isin(found.gaps.measure[found.gaps.p.notna()])]
            .nlargest(_PERSISTENT_SHOWN)
            .index
        )
        dots = (
            leads[["story", "source"]]
            .assign(group=frames.group_labels(leads, sample.by))
            .join(shares[shown], on="story")
        )
        dots = dots.melt(
            ["story", "source", "group"], var_name="measure", value_name="share"
        ).dropna()
        dots = dots[dots.group.isin(found.groups.group)].sort_values(
            ["measure", "story"], key=lambda c: c.astype(str)
        )
        ledger.add(
            "persistence_stories",
            dots.sample(frac=1, random_state=0)
            .groupby(["measure", "source", "group"])
            .head(_DOTS_SHOWN),
        )

    def with_seed(self, seed: int) -> Comparison:
        """The leading comparison with new topics, each paired with its likest original."""
        from scipy.optimize import linear_sum_assignment

        with quietly():
            other = self._fit(replace(self.topics, seed=seed))
            shares = other.transform(self.sample.texts)
        terms = pd.DataFrame(other.topic_terms_, columns=other.terms_).reindex(
            columns=self.topics.terms_, fill_value=0
        )
        overlap = np.sqrt(self.topics.topic_terms_) @ np.sqrt(terms.to_numpy()).T  # Bhattacharyya's
        first, partner = linear_sum_assignment(overlap, maximize=True)
        return self.compare(
            self.sample, self.sample.leading, _named(shares[partner].set_axis(first, axis=1))
        )


def _summarise(ledger: Ledger, gaps: pd.DataFrame, analysis: str, section: str = "topics") -> None:
    """One finding for all the topics of each source."""
    words = dict(ledger.table("topics")[["measure", "words"]].to_numpy())
    scope = {ALL: "", ADJUSTED: f" (adjusted for {listed(ledger.settings['adjust'])})"}.get(
        analysis, f" ({analysis})"
    )
    subject = "topics" if section == "topics" else "topics that are in the prompt"
    for source, rows in gaps.groupby("source", sort=False):
        tested, found = rows[rows.p.notna()], rows[rows.verdict == GAP]
        if tested.empty:
            verdict = TOO_LITTLE
            text = f"there is not enough data for a verdict ({rows.reason.iloc[0]})"
        elif found.empty:
            missed = PERCENT.size(tested.detectable.median())
            verdict = NO_GAP
            text = (
                f"no gap was detected in any of {tested.measure.nunique()}; for a typical topic, "
                f"one under {missed} could have been missed"
            )
        else:
            top = found.iloc[int(found.gap.abs().argmax())]
            size = PERCENT.gap(top.gap, top.ci_low, top.ci_high, ledger.settings["confidence"])
            verdict = GAP
            text = (
                f"there is a gap in {found.measure.nunique()} of "
                f"{count(tested.measure.nunique(), 'topic')}. The largest is in {top.measure} "
                f"({', '.join(words[top.measure][:4])}), where {top.a} minus {top.b} is {size}"
            )
        who = subject.capitalize() if source == ONLY_SOURCE else f"{source}, {subject}"
        headline = section == "topics" and analysis != MATCHED
        ledger.say(section, verdict, f"{who}{scope}: {text}.", analysis, headline=headline)


def _record_correlations(ledger: Ledger, found: dict[str, Comparison]) -> None:
    """Between the sources' deltas, and between one source's analyses, for the first two groups."""
    sets: dict[tuple[Any, str], pd.DataFrame] = {}
    for analysis in found.keys() & {ALL, MATCHED, COUNTERFACTUAL}:
        gaps = (
            found[analysis]
            .gaps.rename(columns={"measure": "topic"})
            .drop_duplicates(["source", "topic"])
        )
        sets |= {(source, analysis): rows for source, rows in gaps.groupby("source")}
    rows = [
        (*first, *second, TopicDelta.correlate(sets[first], sets[second]))
        for first, second in combinations(sorted(sets), 2)
        if (first[0] == second[0] or first[1] == second[1] == ALL)
        and sets[first][["a", "b"]].iloc[0].equals(sets[second][["a", "b"]].iloc[0])
    ]
    ledger.add(
        "topic_correlations",
        pd.DataFrame(
            rows, columns=["first", "first_analysis", "second", "second_analysis", "r"]
        ).dropna(),
    )
