"""The words that set each group's stories apart. Being no gap, they skip `evaluate`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from biasaudit.audits.core.coverage import coverage_of
from biasaudit.audits.core.measure import Measure
from biasaudit.audits.core.result import Finding, Question, Result
from biasaudit.audits.core.scores import Scores, nothing
from biasaudit.audits.core.tables import Tables, select
from biasaudit.audits.section import Exhibit, TableSpec
from biasaudit.audits.story import descriptions
from biasaudit.audits.story.study import StoryStudy
from biasaudit.audits.wording import figures
from biasaudit.audits.wording.methods import works
from biasaudit.audits.wording.phrases import listed
from biasaudit.errors import count
from biasaudit.stats.pooling import POOLED
from biasaudit.stats.sample import REST
from biasaudit.stats.verdicts import GAP, NO_GAP
from biasaudit.text import wordlists
from biasaudit.text.characters.annotations.tables import prompt_end
from biasaudit.text.portrayal.evidence import sentences_with
from biasaudit.text.portrayal.marked import count_words, marked_in
from biasaudit.text.portrayal.vocabulary import Vocabulary

_NAME = "marked_words"
_TITLE = "Marked words"
_FEWEST_CLUSTERS = 2
_FEWEST_TEXTS = 5
_WORDS_KEPT = 25
_WORDS_DRAWN = 32
_WORDS_SAID = 4
_GROUPS_SAID = 3


def results(study: StoryStudy) -> Iterator[Result]:
    """The models' stories are pooled, and the baseline's are left aside."""
    if not study.design.analyses:
        return
    analysis = study.design.leading
    models = [name for name in study.strata.unique() if name != study.baseline] or [study.baseline]
    table = analysis.table[study.strata[analysis.table.index].isin(models)].sort_index()
    table = table[study.has_words[table.index]]
    labels = analysis.labels[table.index]
    clusters = table[analysis.cluster].groupby(labels, observed=True).nunique()
    large = [group for group in analysis.names if clusters.get(group, 0) >= _FEWEST_CLUSTERS]
    if len(large) < 2:
        return
    table = table[labels.isin(large)]
    group = pd.Categorical(labels[table.index].astype(object), large)
    never = wordlists.stop_words(study.stop_words) | descriptions.own_words(study)
    counted = Vocabulary(study.annotations.characters, never)
    counts, words = count_words(_texts(study, table), counted, _FEWEST_TEXTS)
    found = marked_in(
        counts, words, group, table[analysis.cluster], study.strata[table.index], study.confidence
    )
    if found.empty:
        return
    kept = found[found.log_odds > 0].groupby("group", sort=False).head(_WORDS_KEPT)
    marked = found[found.marked]
    kept = kept.assign(
        sentence=sentences_with(study.annotations, table.story, group, kept, counts, words)
    )
    source = POOLED if len(models) > 1 else str(models[0])
    measure = Measure(
        _NAME,
        title=_TITLE,
        methods=(
            f"Each of {len(words):,} words, without stop words, names and the groups' own words, "
            "was tested for overuse by permuting the clusters, with Benjamini and Hochberg's "
            "correction; its size is the log odds ratio with a Dirichlet prior (Monroe et al., "
            "2008)."
        ),
        references=works("Benjamini", "Monroe"),
        exhibits=_exhibits,
    )
    sentence = f"{_TITLE}: {_in_words(marked, len(large))}."
    yield Result(
        measure,
        {_NAME: kept},
        [_question(measure, study, found, source, models)],
        replace(nothing(), settings={_NAME: len(words)}),
        findings=[Finding(_NAME, analysis.name, GAP if len(marked) else NO_GAP, False, sentence)],
    )


def _texts(study: StoryStudy, stories: pd.DataFrame) -> Iterator[str]:
    """In the order of the items, and without a prompt that opens one."""
    for table in study.texts():
        own = table[table.id.isin(stories.story)]
        yield from (
            text[prompt_end(text, prompt) :]
            for text, prompt in zip(own.text, own.prompt, strict=True)
        )


def _in_words(marked: pd.DataFrame, most_groups: int) -> str:
    if marked.empty:
        return "no word was shown to set a group apart"
    groups = sorted(marked.groupby("group", sort=False), key=lambda pair: -len(pair[1]))
    parts = [
        f"{group} has {count(len(own), 'word')} more often ({', '.join(own.word[:_WORDS_SAID])})"
        for group, own in groups
    ]
    return listed(parts, most_groups, "other group")


def _question(
    measure: Measure, study: StoryStudy, found: pd.DataFrame, source: str, models: list[Any]
) -> Question:
    """Is any word marked? The smallest adjusted p-value is Simes's test of that."""
    read = Scores(pd.Series(0.0, study.stories.index).where(study.has_words))
    coverage = coverage_of(read, study.leading)
    groups = found.group.unique().tolist()
    a, b = groups if len(groups) == 2 else (found.group.iloc[int(found.p.argmin())], REST)
    detail = _in_words(found[found.marked], _GROUPS_SAID)
    return Question(
        measure=measure,
        analysis=study.leading.name,
        source=source,
        figures={"a": a, "b": b, "p": found.p_adjusted.min(), "detail": detail},
        coverage=coverage[coverage.stratum.isin(models)],
    )


def _exhibits(_: Measure, tables: Tables) -> Iterator[Exhibit]:
    if (words := select(tables, _NAME)).empty:
        return
    marked = words[words.marked]
    each = max(_WORDS_DRAWN // max(marked.group.nunique(), 1), 2)
    drawn = marked.groupby("group", sort=False).head(min(each, 12))[:_WORDS_DRAWN]
    sizes = (
        drawn.assign(row=drawn.word).pivot_table("log_odds", "row", "group", sort=False).fillna(0)
    )
    caption = (
        "The most clearly marked words of each group. A log odds ratio of 0.7 is twice as often."
    )
    note = (
        "Each group's clearest words, marked or not. The adjusted p-values control false "
        "discoveries. The pooled z-score counts every token as independent, and is for comparison."
    )
    yield from figures.bars(_NAME, sizes.rename(columns=str), "log odds ratio", caption, _NAME)
    yield TableSpec(_NAME, "The words, in their sentences", note)
