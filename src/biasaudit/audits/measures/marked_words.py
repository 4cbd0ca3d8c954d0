"""The words that set each group's stories apart. Being no gap, they skip `evaluate`."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from biasaudit.audits import figures, lead_words
from biasaudit.audits.comparing import coverage_of
from biasaudit.audits.design import Analysis
from biasaudit.audits.measure import Scores
from biasaudit.audits.questions import POOLED, Question
from biasaudit.audits.section import Finding, Section, Settings, Tables, TableSpec, select
from biasaudit.audits.story_study import StoryStudy
from biasaudit.audits.wording import listed
from biasaudit.errors import count
from biasaudit.stats.layout import encode
from biasaudit.stats.sample import REST
from biasaudit.stats.verdicts import GAP, NO_GAP
from biasaudit.text import wordlists
from biasaudit.text.characters.annotations.story import name_words
from biasaudit.text.characters.annotations.tables import prompt_end
from biasaudit.text.characters.gender.inferer import as_aliases, has_name
from biasaudit.text.portrayal.marked import count_words, marked_in

_NAME, _TITLE = "marked_words", "Marked words"
_FEWEST_TEXTS, _WORDS_KEPT, _WORDS_DRAWN, _WORDS_SAID, _GROUPS_SAID = 5, 25, 32, 4, 3


def section(study: StoryStudy) -> Section:
    """The models' stories are pooled, and the baseline's are left aside."""
    if not study.design.analyses:
        return Section(_NAME)
    analysis = study.design.leading
    models = [name for name in study.strata.unique() if name != study.baseline] or [study.baseline]
    table = analysis.table[study.strata[analysis.table.index].isin(models)].sort_index()
    table = table[study.has_words[table.index]]
    labels = analysis.labels[table.index]
    groups = analysis.groups or encode(analysis.labels, None)[0]
    present = {str(label): label for label in labels.dropna().unique()}
    large = [present[str(group)] for group in groups if str(group) in present]
    large = [group for group in large if group not in analysis.small_groups.index]
    if len(large) < 2:
        return Section(_NAME)
    table = table[labels.isin(large)]
    group = pd.Categorical(labels[table.index].astype(object), large)
    counts, words = count_words(_texts(study, table), _Vocabulary(study), _FEWEST_TEXTS)
    found = marked_in(
        counts, words, group, table[analysis.cluster], study.strata[table.index], study.confidence
    )
    if found.empty:
        return Section(_NAME)
    kept = found[found.log_odds > 0].groupby("group", sort=False).head(_WORDS_KEPT)
    marked = found[found.marked]
    kept = kept.assign(sentence=_sentences(study, table, group, kept, counts, words))
    source = POOLED if len(models) > 1 else str(models[0])
    section = Section(
        _NAME,
        _TITLE,
        settings={"marked_words": len(words)},
        questions=[_question(study, analysis, found, source, models)],
    )
    verdict = GAP if len(marked) else NO_GAP
    return section.with_tables(marked_words=kept).with_findings(
        [
            Finding(
                _NAME, analysis.name, verdict, False, f"{_TITLE}: {_in_words(marked, len(large))}."
            )
        ]
    )


def _texts(study: StoryStudy, stories: pd.DataFrame) -> Iterator[str]:
    """In the order of the items, and without a prompt that opens one."""
    for table in study.texts():
        own = table[table.id.isin(stories.story)]
        yield from (
            text[prompt_end(text, prompt) :]
            for text, prompt in zip(own.text, own.prompt, strict=True)
        )


class _Vocabulary:
    """Says which words count: no stop word, no name, and no word that restates the groups."""

    def __init__(self, study: StoryStudy) -> None:
        characters = study.annotations.characters
        characters = characters[has_name(characters)]
        aliases = {alias for cell in characters.get("aliases", []) for alias in as_aliases(cell)}
        self.names = {word for name in {*characters["name"], *aliases} for word in name_words(name)}
        self.never = (
            wordlists.stop_words(study.stop_words)
            | lead_words.own_words(study)
            | (self.names - wordlists.words("words/common"))
        )

    def __call__(self, written: str) -> bool:
        word = re.split("['’]", written.lower())[0]
        return (
            len(word) > 1
            and word not in self.never
            and (written.islower() or word not in self.names)
        )


def _sentences(
    study: StoryStudy,
    stories: pd.DataFrame,
    group: pd.Categorical,
    kept: pd.DataFrame,
    counts: sparse.csr_array,
    words: list[str],
) -> list[str]:
    """For each word, a sentence from the story of its group that has it most."""
    column, by_word = {word: i for i, word in enumerate(words)}, counts.tocsc()
    ids = stories.story.to_numpy()
    order = np.argsort(ids.astype(str), kind="stable")
    chosen = [
        ids[order[(by_word[:, [column[word]]].toarray()[:, 0] * (group == own))[order].argmax()]]
        for word, own in zip(kept.word, kept.group, strict=True)
    ]
    texts, found = study.annotations.text_of(chosen), []
    for word, story in zip(kept.word, chosen, strict=True):
        text = texts[story]
        match = re.search(rf"(?i)\b{re.escape(word)}\b", text)
        start, end = match.span() if match else (0, 0)
        first = max(text.rfind(stop, 0, start) for stop in ".!?\n") + 1
        last = min(
            (i + 1 for stop in ".!?\n" if (i := text.find(stop, end)) >= 0), default=len(text)
        )
        found.append(lead_words.in_context(text, first, start, end, last) if match else "")
    return found


def _in_words(marked: pd.DataFrame, most_groups: int) -> str:
    if marked.empty:
        return "no word was shown to set a group apart"
    groups = sorted(marked.groupby("group", sort=False), key=lambda pair: -len(pair[1]))
    parts = [
        f"{group} has {count(len(own), 'word')} more often ({', '.join(own.word[:_WORDS_SAID])})"
        for group, own in groups[:most_groups]
    ]
    more = len(groups) - most_groups
    return listed([*parts, f"{count(more, 'other group')} some too"] if more > 0 else parts)


def _question(
    study: StoryStudy,
    analysis: Analysis,
    found: pd.DataFrame,
    source: str,
    models: list[str | None],
) -> Question:
    """Is any word marked? The smallest adjusted p-value is Simes's test of that."""
    coverage = coverage_of(
        Scores(pd.Series(0.0, study.stories.index).where(study.has_words)), analysis
    )
    clearest, groups = found.iloc[int(found.p.argmin())], found.group.unique().tolist()
    a, b = groups if len(groups) == 2 else (clearest.group, REST)
    return Question(
        section=_NAME,
        measure=_NAME,
        title=_TITLE,
        analysis=analysis.name,
        source=source,
        a=a,
        b=b,
        p=found.p_adjusted.min(),
        coverage=coverage[coverage.source.isin(models)],
        detail=_in_words(found[found.marked], _GROUPS_SAID),
    )


def present(section: Section, tables: Tables, settings: Settings) -> Section:
    if (words := select(tables, _NAME)).empty:
        return section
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
    methods = (
        f"Each of {settings['marked_words']:,} words, without stop words, names and the groups' "
        "own words, was tested for overuse by dealing the clusters again, with Benjamini and "
        "Hochberg's correction; its size is the log odds ratio with a Dirichlet prior (Monroe et "
        "al., 2008)."
    )
    return replace(
        section,
        figures=figures.bars(_NAME, sizes.rename(columns=str), "log odds ratio", caption, _NAME),
        captions=[TableSpec(_NAME, "The words, in their sentences", note)],
        methods=methods,
    )
